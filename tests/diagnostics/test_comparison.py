import warnings
from html.parser import HTMLParser

import networkx as nx
import numpy as np
import pytest
from scipy.stats import mannwhitneyu

import bayesnet as bn
from bayesnet.diagnostics.comparison.api import stored_comparison, with_comparison
from bayesnet.graphs.equivalence import apply_meek_rules
from tests.support.handmade import result_of, wandering

NAMES = list("abcd")


def graph(*edges, names=NAMES):
    return bn.MixedGraph.from_edge_strings(edges, names)


def run_of(*weighted, names=NAMES, **settings):
    """A result in which each DAG, given as edge strings, has so many draws."""
    dense = [graph(*edges, names=names).directed for edges, count in weighted for _ in range(count)]
    return result_of(np.reshape(dense, (2, -1, len(names), len(names))), names, **settings)


def edge_of(graph, row):
    i, j = graph.indices([row.source, row.target])
    return graph.edge(i, j)[1] if graph.marks[i, j] else ""


def pairs_of(rows):
    return [{row.source, row.target} for row in rows.itertuples()]


@pytest.fixture(scope="module")
def wander():
    return result_of(wandering(chains=2, draws=60, size=7, density=0.45))


@pytest.mark.parametrize("to_class", [bn.cpdag, bn.dag_to_pag])
def test_marks_and_expected_shd_equal_a_count_over_the_draws(wander, to_class):
    dags = bn.dags(wander)
    classes = [to_class(dag) for dag in dags]
    found = bn.compare(wander, classes[5], truth=dags[70])
    for row in found.table.itertuples():
        edges = [edge_of(each, row) for each in classes]
        assert row.marks == edge_of(classes[5], row)
        assert row.true_marks == edge_of(classes[70], row)
        assert row.marks_probability == pytest.approx(edges.count(row.marks) / len(edges))
        assert row.adjacency == pytest.approx(1 - edges.count("") / len(edges))
        most = max(edges.count(edge) for edge in set(edges) - {""})
        assert edges.count(row.likeliest_marks) == most
    differing = [each.marks != classes[70].marks for each in classes]
    distances = [np.triu(each | each.T).sum() for each in differing]
    assert found.metrics["expected_shd"].tolist() == pytest.approx(
        [np.mean(distances), distances[5]]
    )


def test_forecasts_are_scored_over_all_pairs(wander):
    truth = bn.dags(wander)[0]
    found = bn.compare(wander, truth, truth)
    upper = np.triu_indices(7, 1)
    chance = bn.adjacency_probabilities(wander).values[upper]
    true = nx.to_numpy_array(truth.to_undirected())[upper] > 0
    area = mannwhitneyu(chance[true], chance[~true]).statistic / true.sum() / (~true).sum()
    posterior, perfect = found.metrics.iloc[0], found.metrics.loc["DAG"]
    assert posterior["auroc"] == pytest.approx(area)
    assert posterior["brier"] == pytest.approx(np.mean((chance - true) ** 2))
    assert perfect[["shd", "brier", "auroc", "adjacency_recall"]].tolist() == [0, 0, 1, 1]
    bins = found.calibration
    assert bins["pairs"].sum() == 21
    assert bins["pairs"] @ bins["frequency"] == pytest.approx(true.sum())


def test_doubted_missed_and_confounded_edges():
    idata = run_of((["a --> b", "b --> c"], 18), (["a --> b", "c --> d"], 2))
    found = bn.compare(idata, graph("a <-> b", "c o-o d"))
    assert pairs_of(found.doubted) == [{"c", "d"}]
    assert pairs_of(found.missed) == [{"b", "c"}]
    assert pairs_of(found.confounding) == [{"a", "b"}]
    assert found.confounding["marks_probability"].isna().all()
    assert "Possible confounding, which a posterior over DAGs cannot express: a <-> b" in str(found)
    assert found.metrics is None
    assert bn.compare(idata, graph("c o-o d"), threshold=0.05).doubted.empty


def test_truth_with_latents_is_matched_by_name():
    truth = nx.DiGraph([("d", "c"), ("u", "c"), ("u", "b"), ("a", "b")])
    estimates = {
        "right": graph("a o-> b", "b <-> c", "d o-> c", names=list("dcba")),
        "mag": graph("a --> b", "b <-> c", "d --> c"),
        "dag": nx.DiGraph([("a", "b"), ("c", "b"), ("d", "c")]),
    }
    found = bn.compare(run_of((["a --> b"], 8)), estimates, truth)
    assert found.latents == ["u"]
    assert found.metrics.loc[["right", "mag", "dag"], "shd"].tolist() == [0, 0, 3]
    assert found.metrics.loc["dag", "arrowhead_precision"] == 1
    assert found.metrics.loc["dag", "arrowhead_recall"] == 0.5
    assert found.metrics.loc["dag", "tail_precision"] == 0
    assert found.metrics.loc["posterior as PAG", "adjacency_recall"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("to_truth", [bn.cpdag, bn.dag_to_pag, bn.MixedGraph.from_networkx])
def test_truth_may_be_a_class(wander, to_truth):
    dag = bn.dags(wander)[3]
    assert bn.compare(wander, bn.dag_to_pag(dag), to_truth(dag)).metrics.loc["PAG", "shd"] == 0


def test_classes_follow_the_interventions():
    idata = run_of((["a --> b", "c --> d"], 8), intervention_targets=[[], [0]])
    found = bn.compare(idata, graph("a --> b", "d --> c"))
    assert found.estimates["DAG"].edge_strings() == ["a --> b", "c --- d"]
    assert found.table["marks_probability"].tolist() == [1, 1]


def test_an_estimate_that_obeys_the_knowledge_meets_draws_that_do():
    chain = ["a --> b", "b --> c", "c --> d"]
    idata = run_of((chain, 8), knowledge=bn.Knowledge(required=[("b", "c")]).describe())
    estimates = {
        "informed": apply_meek_rules(graph("a --- b", "b --> c", "c --- d")),
        "plain": bn.cpdag(graph(*chain)),
        "informed pag": graph("a o-o b", "b --> c", "c --> d"),
        "plain pag": bn.dag_to_pag(graph(*chain)),
        "dag": graph(*chain),
    }
    found = bn.compare(idata, estimates, graph(*chain))
    assert (found.table["marks_probability"] == 1).all()
    assert (found.metrics["expected_shd"] == 0).all()


def test_searches_name_themselves():
    data = bn.example_data().iloc[:, :5]
    idata = bn.sample(data, method="exact", seed=1, progress=False)
    searches = (bn.bfci, bn.bfci_score_check, bn.pc, bn.pc)
    found = bn.compare(idata, [bn.boss(data), *(each(data, progress=False) for each in searches)])
    assert list(found.kinds.items()) == [
        ("BOSS", "CPDAG"), ("Bfci", "PAG"), ("BfciScoreCheck", "PAG"), ("PC", "CPDAG"),
        ("PC 5", "CPDAG"),
    ]  # fmt: skip


def test_a_comparison_is_saved_with_the_run(wander, tmp_path):
    dags = bn.dags(wander)
    truth = dags[9]
    truth.add_edges_from([("hidden", "x0"), ("hidden", "x1")])
    found = bn.compare(wander, [dags[0], bn.dag_to_pag(dags[1])], truth, threshold=0.3)
    bn.save(with_comparison(wander, found), tmp_path / "run.nc")
    again = stored_comparison(bn.load(tmp_path / "run.nc"))
    assert again.table.equals(found.table)
    assert again.metrics.equals(found.metrics)
    assert stored_comparison(wander) is None


def test_names_stay_text_and_failure_to_converge_shows():
    names = ["<script>x</script>", r"$\oops$", "a & b", "d"]
    idata = run_of(([f"{names[0]} --> {names[1]}"], 8), names=names, converged=False)
    estimate = graph(f"{names[1]} <-> {names[2]}", names=names)
    with pytest.warns(UserWarning, match="not converged"):
        found = bn.compare(idata, {"<i>$\\no$": estimate}, estimate)
    tags, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.add(tag)
    parser.feed(found._repr_html_())
    assert tags == {"div", "h4", "p", "table", "thead", "tbody", "tr", "th", "td"}
    assert str(found).startswith("NOT CONVERGED")
    for ax in (found.plot(), found.plot_calibration()):
        ax.figure.canvas.draw()
        assert "NOT CONVERGED" in ax.get_title()


def test_empty_graphs():
    with warnings.catch_warnings(action="error"):
        found = bn.compare(run_of(([], 8)), graph(), graph())
        assert found.table.empty
        assert found.metrics["shd"].tolist() == [0, 0]
        assert "0 edges" in str(found)
        found.plot().figure.canvas.draw()


@pytest.mark.parametrize(
    ("estimate", "truth", "message"),
    [
        (nx.DiGraph([("a", "b")]), None, "lacks the run's variables 'c', 'd'"),
        (graph(names=list("abcde")), None, "nodes that the run lacks: 'e'"),
        (graph(), graph(names=list("Abcd")), "truth lacks the run's variables 'a'"),
        (graph(), graph("a o-o u", names=list("abcdu")), "must be a DAG to have latent"),
        ([], None, "at least one"),
        ("a --> b", None, "MixedGraph or a networkx graph"),
    ],
)
def test_bad_graphs_are_refused(estimate, truth, message):
    with pytest.raises(ValueError, match=message):
        bn.compare(run_of(([], 8)), estimate, truth)
