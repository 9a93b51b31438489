"""Every function that takes a result is right for one with lags, or refuses it."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from tests.support.series import dynamic, stacked

DATA = dynamic(300).drop(columns="g")
RUN = {"score": "bic", "time": "t", "seed": 1, "progress": False, "cores": 1}
pytestmark = pytest.mark.filterwarnings("ignore:.*(converged|max_parents)")


@pytest.fixture(scope="module")
def result():
    return bn.sample(DATA, lags=2, **RUN)


@pytest.fixture(scope="module")
def diffuse():
    return bn.sample(DATA[:25], lags=2, prior="uniform", sweeps=600, draws=60, **RUN)


def edges_of(dag):
    """Each as (source, target, lag)."""
    return {(a[0], b, int(a[4]) if len(a) > 1 else 0) for a, b in dag.edges}


def shares(result, holds):
    dags = [edges_of(dag) for dag in bn.dags(result)]
    return [[np.mean([holds(x, a, b) for x in dags]) for b in "abcd"] for a in "abcd"]


def test_the_true_edges_are_found_at_their_lags(result):
    chances = bn.lag_probabilities(result)
    assert chances.dims == ("source", "target", "lag")
    assert list(chances["lag"]) == [0, 1, 2]
    found = set(chances.to_series().loc[lambda x: x > 0.5].index)
    assert found == {("a", "a", 1), ("a", "b", 1), ("b", "c", 0), ("d", "d", 1)}
    assert edges_of(bn.best_dag(result)) == found


def test_the_matrices_mean_at_any_lag(diffuse):
    def edge(edges, a, b):
        return any((a, b, lag) in edges for lag in range(3))

    def path(edges, a, b):
        graph = nx.DiGraph([x[:2] for x in edges])
        return a in graph and b in graph and any(nx.has_path(graph, x, b) for x in graph[a])

    expected = {
        bn.edge_probabilities: edge,
        bn.adjacency_probabilities: lambda x, a, b: edge(x, a, b) or edge(x, b, a),
        bn.path_probabilities: path,
    }
    for feature, holds in expected.items():
        np.testing.assert_allclose(feature(diffuse), shares(diffuse, holds))
    for lag in range(3):
        at_lag = shares(diffuse, lambda x, a, b, lag=lag: (a, b, lag) in x)
        np.testing.assert_allclose(bn.lag_probabilities(diffuse).sel(lag=lag), at_lag)
    drawn = bn.edge_draws(diffuse, [("a", "b"), ("a[t-2]", "b")]).mean(("chain", "draw"))
    assert drawn[0] == pytest.approx(float(bn.edge_probabilities(diffuse)[0, 1]))
    assert drawn[1] == pytest.approx(float(bn.lag_probabilities(diffuse)[0, 1, 2]))


def test_v_structures_allow_for_edges_at_earlier_steps(diffuse):
    table = bn.v_structure_probabilities(diffuse, 0).set_index(["left", "collider", "right"])

    def holds(edges):
        shielded = ("a", "a", 1) in edges
        return {("a", "b", 1), ("a", "b", 2)} <= edges and not shielded

    expected = np.mean([holds(edges_of(dag)) for dag in bn.dags(diffuse)])
    assert 0 < expected == pytest.approx(table.loc[("a[t-1]", "b", "a[t-2]"), "probability"])


def test_tables_and_graphs_show_the_lags(result):
    table = bn.edge_table(result, 0.5).set_index(["source", "target", "lag"])
    assert table.loc[("a", "b", 1), "directed_by"] == "time"
    assert table.loc[("a", "b", 1), "sign"] == 1
    assert table.loc[("b", "c", 0), "sign"] == -1
    assert table.loc[("b", "c", 0), "directed_by"] == "v-structures"
    edges = {"a[t-1] --> a", "a[t-1] --> b", "b --> c", "d[t-1] --> d"}
    assert set(bn.consensus(result).edge_strings()) == edges
    assert set(bn.best_cpdag(result).edge_strings()) == edges
    assert bn.compelled_probabilities(result).sel(source="d", target="d") > 0.9
    assert bn.parent_sets(result, "b")["parents"][0] == ("a[t-1]",)
    assert bn.markov_blankets(result, "b")["blanket"][0] == ("a", "c")


def test_plots_the_report_and_the_checks_take_lags(result):
    drawn = {text.get_text() for text in bn.plot_graph(result, 0.5).texts}
    assert {"a[t-1]", "d[t-1]", "c"} <= drawn
    assert "c[t-2]" not in drawn
    assert bn.plot_heatmap(result).images[0].get_array()[0, 0] > 0.9
    assert bn.check(result).converged
    found = bn.check_model(result, DATA)
    assert found.adequate
    page = bn.report(result, model_check=found)
    assert "<td>a[t-1]</td><td>b</td>" in page
    assert "up to 2 steps before" in page


def test_what_would_be_wrong_is_refused(result):
    for call in (
        lambda: bn.d_separation_probability(result, "a", "d"),
        lambda: bn.compare(result, bn.boss(DATA, "bic", lags=2, time="t")),
        lambda: bn.log_marginal_likelihood(DATA, lags=1),
        lambda: bn.pc(DATA, lags=1),
    ):
        with pytest.raises(ValueError, match="lags"):
            call()


def test_a_run_with_lags_is_saved_and_continued(diffuse, tmp_path):
    bn.save(diffuse, tmp_path / "run.nc")
    assert bn.lag_probabilities(bn.load(tmp_path / "run.nc")).equals(bn.lag_probabilities(diffuse))
    again = {"resume": tmp_path / "run.nc", "sweeps": 90, "draws": 60, "progress": False}
    assert bn.settings_of(bn.sample(DATA[:25], **again))["lags"] == 2
    with pytest.raises(ValueError, match="otherwise than `lags`"):
        bn.sample(DATA[:25], lags=1, **again)


def test_knowledge_names_a_lag_or_all_of_them():
    known = bn.Knowledge(
        tiers=[["d"], ["c"]],
        required=[("c[t-2]", "a"), ("a", "b", 2)],
        forbidden=[("a", "b"), ("b[t]", "c"), ("d", "d")],
    )
    chances = bn.lag_probabilities(bn.sample(DATA, lags=2, knowledge=known, sweeps=100, **RUN))
    assert chances.loc["a", "b"].values.tolist() == [0, 0, 1]
    assert chances.loc["c", "a", 2] == 1
    assert not chances.loc[["c", "d"], "d"].any()
    assert chances.loc["b", "c", 0] == 0
    assert chances.loc["b", "c", 1:].any()
    for edge, message in ((("a", "b", 3), "needs lags=3"), (("a", "b[t-1]"), "end in the present")):
        with pytest.raises(ValueError, match=message):
            bn.sample(DATA, lags=2, knowledge=bn.Knowledge(required=[edge]), **RUN)


def test_gaps_in_a_series_are_imputed():
    data = DATA.mask((np.random.default_rng(0).random(DATA.shape) < 0.05) & (DATA.columns != "t"))
    found = bn.lag_probabilities(bn.sample(data, lags=1, imputations=2, sweeps=100, **RUN))
    assert found.loc["a", "b", 1] > 0.9 > found.loc["a", "d"].max()


def test_the_levels_of_categories_are_no_variables_of_the_result():
    data = stacked(30, 10, 3).assign(a=lambda x: x["a"] > 0)
    result = bn.sample(data, groups="g", seed=1, progress=False)
    assert list(bn.edge_probabilities(result)["source"]) == list(bn.best_dag(result)) == list("abc")
    assert "own level in each group of g" in bn.report(
        result, model_check=bn.check_model(result, data)
    )


def test_the_command_shows_lags(tmp_path, capsys):
    days = pd.date_range("2024-01-01", periods=300)
    DATA.assign(t=days).to_csv(tmp_path / "series.csv", index=False)
    arguments = ["--lags", "auto", "--time", "t", "--score", "bic", "--seed", "1"]
    assert main(["sample", str(tmp_path / "series.csv"), *arguments]) == 0
    lines = [line.split() for line in capsys.readouterr().out.splitlines()]
    assert ["source", "target", "lag"] in [x[:3] for x in lines]
    assert ["a", "b", "1", "1.000"] in [x[:4] for x in lines]
