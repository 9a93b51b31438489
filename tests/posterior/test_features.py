import pickle
from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.posterior.draws import ConvergenceWarning, ParentLimitWarning
from bayesnet.posterior.features import indicators
from bayesnet.posterior.features.api import edge_draws, expectation
from tests.posterior.test_mixing import by_arviz
from tests.support.handmade import result_of, score_of, wandering

pytestmark = pytest.mark.filterwarnings("error")

NAMES = list("abcdefg")
FEATURES = {
    "edges": bn.edge_probabilities,
    "adjacencies": bn.adjacency_probabilities,
    "blanket pairs": bn.markov_blanket_probabilities,
    "paths": bn.path_probabilities,
    "compelled": bn.compelled_probabilities,
    "reversible": bn.reversible_probabilities,
    "table": bn.edge_table,
    "v-structures": bn.v_structure_probabilities,
    "parent sets": lambda result: bn.parent_sets(result, "x1"),
    "blankets": lambda result: bn.markov_blankets(result, "x1"),
    "separation": lambda result: bn.d_separation_probability(result, "x0", "x1"),
    "predicate": lambda result: bn.probability(result, nx.is_forest),
    "expectation": lambda result: expectation(result, len),
    "dags": bn.dags,
    "consensus": bn.consensus,
    "best dag": bn.best_dag,
    "best class": bn.best_cpdag,
}
every_feature = pytest.mark.parametrize("feature", FEATURES.values(), ids=FEATURES)


@pytest.fixture(scope="module")
def dense():
    return wandering(chains=2, draws=131, size=7, density=0.45)


@pytest.fixture(scope="module")
def result(dense):
    return result_of(dense, NAMES)


@pytest.fixture(scope="module")
def graphs(dense):
    flat = dense.reshape(-1, 7, 7)
    return [nx.from_numpy_array(x, create_using=nx.DiGraph, nodelist=NAMES) for x in flat]


def expected(values):
    """The mean and ArviZ's standard error of one value for each draw."""
    series = np.reshape(values, (2, -1))
    return pytest.approx((series.mean(), by_arviz(series)[2]))


def blanket(graph, node):
    return set(nx.moral_graph(graph)[node])


def mixture(*weighted, names="abc", **settings):
    """A result with each list of edges, such as "ab bc", in a given number of draws."""
    dense = []
    for edges, count in weighted:
        matrix = np.zeros((len(names), len(names)), bool)
        for source, target in edges.split():
            matrix[names.index(source), names.index(target)] = True
        dense += [matrix] * count
    return result_of(np.array([dense]), list(names), **settings)


@pytest.mark.parametrize(
    ("feature", "pairs"),
    [
        (bn.edge_probabilities, lambda g: g),
        (bn.adjacency_probabilities, nx.Graph),
        (bn.markov_blanket_probabilities, nx.moral_graph),
        (bn.path_probabilities, nx.transitive_closure_dag),
    ],
)
def test_matrices_and_their_errors_match_networkx_and_arviz(result, graphs, feature, pairs):
    found, related = feature(result), [pairs(graph) for graph in graphs]
    assert found.dims == ("source", "target")
    for source in NAMES:
        for target in NAMES:
            cell = found.sel(source=source, target=target)
            truth = expected([graph.has_edge(source, target) for graph in related])
            assert (float(cell), float(cell.mcse)) == truth


def test_paths_across_several_blocks_of_sources():
    dense = wandering(chains=1, draws=3, size=130, density=0.03)
    closures = [nx.transitive_closure_dag(nx.DiGraph(draw)) for draw in dense[0]]
    truth = np.mean([nx.to_numpy_array(graph) for graph in closures], axis=0)
    np.testing.assert_allclose(bn.path_probabilities(result_of(dense)), truth)


def test_a_matrix_behaves_like_any_data_array(result, dense):
    edges = bn.edge_probabilities(result)
    assert edges.to_pandas().loc["a", "g"] == dense[:, :, 0, 6].mean()
    assert edges.to_dataframe().columns.tolist() == ["mcse", "edge"]
    difference = bn.adjacency_probabilities(result) - edges
    np.testing.assert_allclose(difference, edges.values.T, atol=1e-12)
    assert "mcse" not in difference.coords


def test_compelled_and_reversible_edges_follow_each_draws_cpdag(result, graphs):
    compelled = np.mean([bn.cpdag(graph).directed for graph in graphs], axis=0)
    np.testing.assert_allclose(bn.compelled_probabilities(result), compelled)
    rest = bn.adjacency_probabilities(result).values - compelled - compelled.T
    np.testing.assert_allclose(bn.reversible_probabilities(result), rest, atol=1e-12)


def test_interventions_compel_edges():
    observed, tried = (mixture(("ab bc", 4), intervention_targets=x) for x in ([], [[], [0]]))
    assert bn.compelled_probabilities(observed).sum() == 0
    assert bn.compelled_probabilities(tried).sum() == 2
    assert bn.best_cpdag(observed).edge_strings() == ["a --- b", "b --- c"]
    assert bn.best_cpdag(tried).edge_strings() == ["a --> b", "b --> c"]


@pytest.mark.parametrize("threshold", [0, 0.1])
def test_v_structures(result, graphs, threshold, monkeypatch):
    monkeypatch.setattr(indicators, "_BLOCK_EVENTS", 300)
    each = [
        {
            (a, node, b)
            for node in graph
            for a, b in combinations(sorted(graph.pred[node]), 2)
            if not graph.has_edge(a, b) and not graph.has_edge(b, a)
        }
        for graph in graphs
    ]
    counts = Counter(triple for triples in each for triple in triples)
    table = bn.v_structure_probabilities(result, threshold)
    assert len(table) == sum(count >= threshold * len(graphs) for count in counts.values()) > 0
    for *triple, probability, mcse in table.itertuples(index=False):
        assert (probability, mcse) == expected([tuple(triple) in triples for triples in each])


@pytest.mark.parametrize(
    ("feature", "members"),
    [(bn.parent_sets, nx.DiGraph.predecessors), (bn.markov_blankets, blanket)],
)
def test_likeliest_sets(result, graphs, feature, members):
    each = [tuple(sorted(members(graph, "e"))) for graph in graphs]
    table = feature(result, "e", top=None)
    assert table.probability.sum() == pytest.approx(1)
    assert table.probability.is_monotonic_decreasing
    for names, probability, mcse in table.itertuples(index=False):
        assert (probability, mcse) == expected([names == own for own in each])
    assert feature(result, "e", top=2).equals(table.head(2))


@pytest.mark.parametrize("seed", range(12))
def test_d_separation(result, graphs, seed):
    rng = np.random.default_rng(seed)
    cuts = np.cumsum([*rng.integers(1, 3, 2), rng.integers(4)])
    x, y, given = (set(part.tolist()) for part in np.split(rng.permutation(NAMES), cuts)[:3])
    found = bn.d_separation_probability(result, x, y, given)
    assert (found, found.mcse) == expected([nx.is_d_separator(g, x, y, given) for g in graphs])


def test_any_predicate_or_number(result, graphs):
    found = bn.probability(result, lambda g: g.in_degree("e") > 1)
    assert isinstance(found, float)
    assert (found, found.mcse) == expected([g.in_degree("e") > 1 for g in graphs])
    assert pickle.loads(pickle.dumps(found)).mcse == found.mcse
    mean = expectation(result, nx.number_of_edges)
    assert (mean, mean.mcse) == expected([g.number_of_edges() for g in graphs])


def test_dags_and_edge_draws(result, graphs, dense):
    dags = bn.dags(result)
    assert [set(dag.edges) for dag in dags] == [set(graph.edges) for graph in graphs]
    assert list(dags[-1]) == NAMES
    assert [set(dag.edges) for dag in dags[::131]] == [set(g.edges) for g in graphs[::131]]
    drawn = edge_draws(result, [("a", "g"), ("g", "a")])
    np.testing.assert_array_equal(drawn.sel(edge="a -> g"), dense[:, :, 0, 6])


def test_edge_table_keeps_adjacency_and_direction_apart():
    table = bn.edge_table(mixture(("ab cb", 50), ("ba", 20), ("ba bc ac", 1), ("ab", 29)))
    assert table[["source", "target", "adjacency", "forward", "backward"]].values.tolist() == [
        ["a", "b", 1.0, 0.79, 0.21],
        ["c", "b", 0.51, 0.5, 0.01],
    ]
    assert table.adjacency_mcse[0] == 0 < table.forward_mcse[0]


def test_best_dag(result, graphs, dense):
    best = bn.best_dag(result)
    assert set(best.edges) == set(graphs[score_of(dense).argmax()].edges)
    assert best.graph["log_score"] == score_of(dense).max()
    assert bn.best_cpdag(result) == bn.cpdag(best)


@every_feature
def test_every_feature_warns_its_caller_of_a_run_that_has_not_converged(feature):
    with pytest.warns(ConvergenceWarning) as caught:
        found = feature(result_of(wandering(draws=10), converged=False))
    assert [warning.filename for warning in caught] == [__file__]
    if hasattr(found, "to_csv"):
        assert "converged" in found.to_csv()


@every_feature
def test_every_feature_warns_of_a_parent_limit_that_binds(feature):
    chain = np.broadcast_to(np.eye(3, k=1, dtype=bool), (2, 6, 3, 3))
    with pytest.warns(ParentLimitWarning, match="max_parents=1 is reached by x1"):
        feature(result_of(chain, max_parents=1))


def test_a_limit_that_is_seldom_reached_or_excludes_nothing_is_silent():
    assert bn.edge_probabilities(mixture(("ab", 1), ("", 99), max_parents=1)).sum() == 0.01
    assert bn.edge_probabilities(mixture(("ac bc", 4), max_parents=2)).sum() == 2


@every_feature
@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (2, 8)])
def test_every_feature_takes_few_and_empty_draws(feature, shape):
    assert feature(result_of(np.zeros((*shape, 2, 2), bool))) is not None


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda r: bn.parent_sets(r, "z"), "no variable 'z'"),
        (lambda r: bn.parent_sets(r, "a", top=0), "top"),
        (lambda r: bn.edge_table(r, 5), "threshold"),
        (lambda r: bn.consensus(r, direction=80), "direction"),
        (lambda r: bn.d_separation_probability(r, "a", "b", ["c", "a"]), "share 'a'"),
        (lambda r: bn.d_separation_probability(r, [], "b"), "at least one"),
        (lambda r: bn.probability(r, len), "expectation"),
        (lambda r: bn.probability(r, lambda g: None), "None"),
        (lambda r: edge_draws(r, ("a", "b")), "pairs"),
        (lambda r: bn.edge_probabilities("run.nc"), "not a whole result"),
        (lambda r: bn.edge_probabilities(r["posterior"]), "not a whole result"),
        (lambda r: bn.edge_probabilities(r.isel(draw=slice(0))), "no draws"),
    ],
)
def test_bad_input_is_named(result, call, words):
    with pytest.raises(ValueError, match=words):
        call(result)
