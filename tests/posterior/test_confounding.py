"""The features of MAGs, against the same questions put to each draw."""

from itertools import permutations

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.cli.main import main
from bayesnet.diagnostics.plots.links import posterior_links
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE
from bayesnet.graphs.mixed_graph import both_ends, edge_symbol
from bayesnet.posterior.features.pags import PAG_EDGES
from tests.support.mags import confounded
from tests.support.runs import UNCONVERGED

pytestmark = pytest.mark.filterwarnings(UNCONVERGED)
SPARSE = bn.EdgePenalty(4)
QUIET = {"score": "bge", "seed": 1, "progress": False, "cores": 1}


@pytest.fixture(scope="module")
def diffuse():
    data = bn.simulate(7, 150, mean_degree=2.5, latents=3, seed=3)[0]
    return bn.sample(data, confounders=3.0, sweeps=400, draws=40, chains=2, **QUIET)


@pytest.fixture(scope="module")
def sure():
    return bn.sample(
        confounded(), prior=SPARSE, confounders=True, method="exact", draws=100, **QUIET
    )


def blanket(mag):
    """Those that all other variables do not separate."""
    names = mag.names
    return [
        [a != b and not bn.is_separated(mag, a, b, sorted(set(names) - {a, b})) for b in names]
        for a in names
    ]


def visible(mag):
    """Zhang's definition, by trying every path."""
    marks, found = mag.marks, np.zeros(mag.marks.shape, bool)
    for a, b in np.argwhere(mag.directed):
        for c in np.flatnonzero(marks[b] == NONE):
            for path in nx.all_simple_paths(nx.Graph(marks), c, a) if c != b else ():
                heads = marks[path[:-1], path[1:]].tolist() + marks[path[2:], path[1:-1]].tolist()
                found[a, b] |= set(heads) == {ARROW} and mag.directed[path[1:], b].all()
    return found


@pytest.mark.parametrize(
    ("feature", "of_one"),
    [
        (bn.edge_probabilities, lambda mag: mag.directed),
        (bn.adjacency_probabilities, lambda mag: mag.marks != NONE),
        (bn.confounding_probabilities, lambda mag: both_ends(mag.marks, ARROW)),
        (
            bn.path_probabilities,
            lambda mag: nx.to_numpy_array(nx.transitive_closure(nx.DiGraph(mag.directed))),
        ),
        (bn.markov_blanket_probabilities, blanket),
        (bn.visible_probabilities, visible),
    ],
)
def test_a_matrix_is_the_mean_over_the_draws(diffuse, feature, of_one):
    expected = np.mean([of_one(mag) for mag in bn.mags(diffuse)], axis=0)
    assert ((expected > 0) & (expected < 1)).any()
    np.testing.assert_allclose(feature(diffuse), expected)


def test_separations_and_blankets(diffuse):
    for x, y, *given in list(permutations(bn.mags(diffuse)[0].names, 4))[::97]:
        expected = bn.probability(diffuse, lambda mag: bn.is_separated(mag, x, y, given))  # noqa: B023
        assert bn.d_separation_probability(diffuse, x, y, given) == pytest.approx(expected)
    sets = bn.markov_blankets(diffuse, "X2", top=None)
    for other, chance in bn.markov_blanket_probabilities(diffuse)[2].to_series().items():
        assert sets["probability"][[other in x for x in sets["blanket"]]].sum() == pytest.approx(
            chance
        )


def test_the_pags_are_those_of_the_draws(diffuse):
    pags = [bn.mag_to_pag(mag) for mag in bn.mags(diffuse)]
    for row in bn.pag_table(diffuse, 0).to_dict("records"):
        a, b = pags[0].indices([row["source"], row["target"]])
        drawn = [edge_symbol(pag.marks, a, b) for pag in pags if pag.marks[a, b]]
        assert [row[x] * len(pags) for x in PAG_EDGES] == pytest.approx(
            [*map(drawn.count, PAG_EDGES)]
        )
    listed = bn.likeliest_pags(diffuse, None)
    assert [pags.count(x) for x in listed["pag"]] == pytest.approx(
        listed["probability"] * len(pags)
    )
    bidirected = np.array([both_ends(pag.marks, ARROW) for pag in pags])
    assert 0 < bn.hidden_cause_probability(diffuse) == pytest.approx(bidirected.any((1, 2)).mean())
    assert bn.hidden_cause_probability(diffuse, "X1") == pytest.approx(
        bidirected[:, 1].any(1).mean()
    )
    edges = bn.edge_table(diffuse)
    np.testing.assert_allclose(
        edges[["forward", "backward", "confounded"]].sum(axis=1), edges["adjacency"]
    )
    assert (edges["visible"] <= edges["forward"]).all()


@pytest.mark.parametrize("threshold", [0.2, 0.5, 0.9])
def test_the_consensus_is_a_legal_pag_of_the_likely_adjacencies(diffuse, threshold):
    graph = bn.consensus(diffuse, threshold)
    assert bn.is_legal_pag(graph)
    np.testing.assert_equal(graph.marks != NONE, bn.adjacency_probabilities(diffuse) > threshold)


def test_a_hidden_cause_is_found_and_drawn(sure):
    assert bn.consensus(sure).edge_strings() == ["a o-> b", "b <-> c", "d o-> c"]
    assert bn.hidden_cause_probability(sure) > 0.9 > 0.1 > bn.hidden_cause_probability(sure, "a")
    links = {link[:2]: link for link in posterior_links(sure, 0.5)}
    assert links[0, 1].marks == (CIRCLE, ARROW)
    assert 0.9 < min(links[0, 1].mark_chances) <= 1
    assert bn.plot_graph(sure).has_data()
    assert bn.plot_heatmap(sure, "confounding").images[0].get_array()[1, 2] > 0.9
    page = bn.report(sure)
    assert "maximal ancestral graphs" in page
    assert "&lt;-&gt; 0.9" in page or "&lt;-&gt; 1.00" in page


def test_two_posteriors_and_searches_side_by_side(sure):
    data = confounded()
    dags = bn.sample(data[["d", "c", "b", "a"]], method="exact", **QUIET)
    truth = bn.MixedGraph.from_edge_strings(["a --> b", "b <-> c", "d --> c"])
    comparison = bn.compare(sure, [dags, bn.bfci(data, "bic"), bn.boss(data, "bic")], truth)
    row = comparison.table.query("estimate == 'Bfci' and marks == '<->'").iloc[0]
    assert (row["status"], row["marks_probability"] > 0.9) == ("agreed", True)
    errors = np.triu(bn.adjacency_probabilities(dags).values[::-1, ::-1] - (truth.marks > 0))
    brier = comparison.metrics["brier"]
    assert (
        brier["posterior as PAG"] < brier["DAG posterior"] == pytest.approx((errors**2).sum() / 6)
    )
    assert "DAG posterior's adjacency" in str(comparison)
    assert str(bn.stored_comparison(bn.with_comparison(sure, comparison))) == str(comparison)
    assert "MAG posterior" in bn.compare(dags, sure).estimates


def test_no_function_takes_mags_for_dags(sure):
    data = confounded()
    features = (f"{name}_probabilities" for name in ("compelled", "reversible", "v_structure"))
    calls = dict.fromkeys([*features, "dags", "best_dag", "best_cpdag"], ())
    calls |= {"total_effects": (data,), "generate": (data,), "predict": (data, data, "b")}
    for name, arguments in calls.items():
        with pytest.raises(ValueError, match="confounders"):
            getattr(bn, name)(sure, *arguments)
    with pytest.raises(ValueError, match="pag_table needs a run with confounders"):
        bn.pag_table(bn.sample(data, method="exact", **QUIET))


def test_the_commands(tmp_path, capsys):
    file, run, graph = (str(tmp_path / name) for name in ("data.csv", "run.nc", "pag.txt"))
    confounded().to_csv(file, index=False)
    common = [file, "--score", "bge", "--method", "exact", "--draws", "100", "--edge-penalty", "4"]
    assert main(["sample", *common, "--no-model-check"]) == 0
    assert "assume no hidden common cause" in capsys.readouterr().out
    assert main(["sample", *common, "--confounders", "--graph", graph]) == 0
    assert "need a hidden common cause with probability" in capsys.readouterr().out
    assert "b <-> c" in bn.read_graph(graph).edge_strings()
    assert main(["compare", *common, "--confounders", "1", "-o", run]) == 0
    assert "beside DAG posterior, Bfci, BfciScoreCheck" in capsys.readouterr().out
    assert bn.settings_of(bn.load(run))["confounders"] == 1
    assert "DAG posterior" in bn.report(bn.load(run))
