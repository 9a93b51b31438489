import _thread
import itertools
import pickle
import signal

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.graphs.ancestry import find_cycle, topological_order
from bayesnet.graphs.mixed_graph import MixedGraph, edge_matrix
from bayesnet.scores.target import build_target
from bayesnet.search.boss import run as boss_run
from bayesnet.search.boss.api import best_parents
from bayesnet.search.boss.bes import backward_search, graph_weight
from tests.support.enumeration import family_weight

SCORES = [bn.BIC(), bn.BGe(), bn.PoissonPrior(), bn.ZhangShen(), bn.BDeu(), bn.DiscreteBIC()]


def simulate(score, size, seed, rows=400, degree=3):
    kind = "discrete" if score.columns == "categories" else "gaussian"
    return bn.simulate(size, rows, kind=kind, mean_degree=degree, seed=seed)[0]


def best_weight(target):
    """The optimum over all DAGs, by dynamic programming over subsets."""
    nodes = range(target.size)
    subsets = [
        frozenset(s) for k in range(target.size + 1) for s in itertools.combinations(nodes, k)
    ]
    within, best = {}, {}
    for subset in subsets:
        for node in set(nodes) - subset:
            smaller = [within[node, subset - {u}] for u in subset]
            within[node, subset] = max([family_weight(target, node, sorted(subset)), *smaller])
        sinks = [best[subset - {v}] + within[v, subset - {v}] for v in subset]
        best[subset] = max(sinks, default=0.0)
    return best[subsets[-1]]


def padded(target, edges):
    parents = np.full((target.size, target.max_parents), -1, np.int16)
    for node, name in enumerate(target.names):
        sources = [target.names.index(a) for a, b in edges if b == name]
        parents[node, : len(sources)] = sources
    return parents


def assert_legal(target, parents):
    edges = edge_matrix(parents)
    assert parents.shape == (target.size, target.max_parents)
    assert parents.dtype == np.int16
    assert edges.sum() == (parents >= 0).sum()
    assert not find_cycle(edges)
    assert not (edges & target.forbidden).any()
    assert edges[target.required].all()
    assert np.isfinite(graph_weight(target, parents))


def constrained(score, size, seed):
    rng = np.random.default_rng(seed)
    rank = rng.permutation(size)
    required = (rank[:, None] < rank) & (rng.random((size, size)) < 0.6 / size)
    forbidden = (rng.random((size, size)) < 0.2) & ~required
    fitted, limit = score.fit(simulate(score, size, seed)), int(max(2, required.sum(axis=0).max()))
    return build_target(fitted, max_parents=limit, forbidden=forbidden, required=required)


@pytest.mark.parametrize("score", SCORES, ids=lambda score: score.name)
@pytest.mark.parametrize("limit", [2, None])
def test_finds_the_exact_optimum(score, limit):
    for seed in range(3):
        target = build_target(score.fit(simulate(score, 7, seed)), max_parents=limit)
        parents = best_parents(target, np.random.default_rng(seed))
        assert graph_weight(target, parents) == pytest.approx(best_weight(target), abs=1e-5)


@pytest.mark.parametrize("score", [bn.BIC(), bn.BDeu()], ids=lambda score: score.name)
def test_finds_the_exact_optimum_under_constraints(score):
    for seed in range(5):
        target = constrained(score, 7, seed)
        parents = best_parents(target, np.random.default_rng(seed))
        assert_legal(target, parents)
        assert graph_weight(target, parents) == pytest.approx(best_weight(target), abs=1e-5)


@pytest.mark.parametrize("score", [bn.BIC(), bn.BGe(), bn.BDeu()], ids=lambda score: score.name)
def test_no_single_change_of_a_parent_helps(score):
    target = build_target(score.fit(simulate(score, 35, 1, degree=4)))
    edges = edge_matrix(best_parents(target, np.random.default_rng(0)))
    order = topological_order(edges)
    for at, node in enumerate(order):
        parents = set(np.flatnonzero(edges[:, node]))
        weight = family_weight(target, node, sorted(parents))
        for u in order[:at]:
            assert family_weight(target, node, sorted(parents ^ {u})) < weight + 1e-5


@pytest.mark.parametrize("score", [bn.BIC(), bn.BDeu()], ids=lambda score: score.name)
def test_scores_as_well_as_the_truth(score):
    kind = "discrete" if score.columns == "categories" else "gaussian"
    data, truth = bn.simulate(40, 2000, kind=kind, mean_degree=3, seed=2)
    dag, fitted = bn.boss(data, score, prior="uniform", restarts=4), score.fit(data)
    assert dag.graph["score"] == pytest.approx(sum(fitted.local(v, dag.pred[v]) for v in dag))
    assert dag.graph["score"] > sum(fitted.local(v, truth.pred[v]) for v in truth) - 1e-5


def test_finds_parents_that_help_only_together():
    data = pd.DataFrame(np.random.default_rng(0).integers(2, size=(500, 20))).add_prefix("X")
    data["X2"] = data["X0"] ^ data["X1"]
    assert bn.boss(data, "bdeu").subgraph(["X0", "X1", "X2"]).number_of_edges() == 2


@pytest.mark.parametrize("score", [bn.BIC(), bn.BDeu(), None], ids=["bic", "bdeu", "missing"])
def test_depends_on_the_seed_alone(score, monkeypatch):
    data = simulate(score or bn.BIC(), 32, 3)
    if score is None:
        data = data.mask(np.random.default_rng(0).random(data.shape) < 0.02)
    options = {"restarts": 2, "kicks": 1, "bes": True}
    expected = bn.boss(data, score, cores=1, **options)
    monkeypatch.setattr(boss_run, "_SECONDS_PER_CALL", 1e-3)
    shuffled = data.sample(frac=1, axis=1, random_state=0)
    found = bn.boss(shuffled, score, cores=2, **options)
    assert list(found) == list(shuffled)
    assert found.edge_strings() == expected.edge_strings()
    assert found.graph["score"] == pytest.approx(expected.graph["score"])


def test_more_restarts_never_score_worse():
    data = simulate(bn.BIC(), 25, 4, degree=7)
    options = {"max_parents": 3, "kicks": 0, "seed": 1}
    scores = [bn.boss(data, "bic", restarts=r, **options).graph["score"] for r in (1, 3, 12)]
    assert scores == sorted(scores)
    assert scores[0] < scores[-1]


def test_obeys_knowledge():
    data = simulate(bn.BIC(), 16, 5)
    early, late = list(data)[:8], list(data)[8:]
    required = [("X3", "X2"), ("X2", "X1"), ("X1", "X12")]
    knowledge = bn.Knowledge(tiers=[early, late], required=required)
    dag = bn.boss(data, knowledge=knowledge, bes=True)
    assert nx.is_directed_acyclic_graph(dag)
    assert set(required) <= set(dag.edges)
    assert not any(a in late and b in early for a, b in dag.edges)


def test_edge_probabilities_count():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 15))).add_prefix("X")
    knowledge = bn.Knowledge(probabilities={("X9", "X2"): 0.99999})
    assert bn.boss(data, bn.BIC(3), knowledge=knowledge).edge_strings() == ["X9 --> X2"]


def test_interventions_direct_an_edge():
    rng = np.random.default_rng(0)
    cause, set_effect = rng.normal(size=600), np.arange(600) < 300
    effect = np.where(set_effect, 0, cause) + rng.normal(size=600)
    data = pd.DataFrame({"a": effect, "b": cause, "set": np.where(set_effect, "a", "none")})
    for seed in range(4):
        assert bn.boss(data, "bic", interventions="set", seed=seed).edge_strings() == ["b --> a"]


def test_result_is_a_digraph_that_copies_and_prints():
    dag = bn.boss(bn.example_data())
    assert isinstance(dag, nx.DiGraph)
    assert dag.edge_strings() == MixedGraph.from_networkx(dag).edge_strings()
    assert dag.edge_strings()[0] in repr(dag)
    for copy in (dag.copy(), pickle.loads(pickle.dumps(dag))):
        assert (copy.edge_strings(), copy.graph) == (dag.edge_strings(), dag.graph)


def test_more_variables_than_rows():
    dag = bn.boss(simulate(bn.BIC(), 40, 0, rows=15), "bic", kicks=1)
    assert nx.is_directed_acyclic_graph(dag)
    assert max(degree for _, degree in dag.in_degree) <= dag.graph["max_parents"]
    assert np.isfinite(dag.graph["score"])


@pytest.mark.parametrize("score", [bn.BIC(), bn.BDeu()], ids=lambda score: score.name)
def test_stopping_returns_the_best_legal_graph_so_far(score, monkeypatch):
    monkeypatch.setattr(boss_run, "_SECONDS_PER_CALL", 0.0)
    target, weights = constrained(score, 32, 0), []
    for polls in (0, 10, 50, 120, 400, 401):
        calls = itertools.count()
        stop = lambda: next(calls) >= polls  # noqa: B023, E731
        parents = best_parents(target, np.random.default_rng(0), restarts=2, stop=stop)
        assert_legal(target, parents)
        assert next(calls) <= polls + 2
        weights.append(graph_weight(target, parents))
    assert np.diff(weights).min() > -1e-5
    assert weights[-1] > weights[0]


@pytest.mark.parametrize("cores", [1, 2])
def test_ctrl_c_ends_an_endless_search(cores):
    target, calls = build_target(bn.BIC().fit(simulate(bn.BIC(), 20, 0))), itertools.count()

    def stop():
        call = next(calls)
        if call == 10:
            _thread.interrupt_main()
        return call > 1000

    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        best_parents(
            target, np.random.default_rng(), restarts=4, kicks=10**9, cores=cores, stop=stop
        )
    signal.signal(signal.SIGINT, handler)
    assert next(calls) < 1000


def test_start_order_is_used_and_repaired(monkeypatch):
    monkeypatch.setattr(boss_run, "_SECONDS_PER_CALL", 0.0)
    data = simulate(bn.BIC(), 12, 0).iloc[:, ::-1]
    required = np.zeros((12, 12), bool)
    required[1, 0] = True
    target, calls = build_target(bn.BIC().fit(data), required=required), itertools.count(1)
    parents = best_parents(
        target, np.random.default_rng(0), start_order=np.arange(12), stop=lambda: next(calls) == 12
    )
    edges = edge_matrix(parents)
    assert edges.sum() > 5
    assert np.argwhere(np.tril(edges)).tolist() == [[1, 0]]
    with pytest.raises(ValueError, match="start_order"):
        best_parents(target, np.random.default_rng(0), start_order=[0, 1])


def test_a_tiny_table_gives_a_good_graph_too(monkeypatch):
    target = build_target(bn.BIC().fit(simulate(bn.BIC(), 25, 0, degree=4)))
    expected = graph_weight(target, best_parents(target, np.random.default_rng(0)))
    monkeypatch.setattr(boss_run, "_MOST_SLOTS", 64)
    parents = best_parents(target, np.random.default_rng(0))
    assert_legal(target, parents)
    assert graph_weight(target, parents) > expected - 10


def test_a_custom_score_and_its_errors():
    data = simulate(bn.BIC(), 5, 0)
    wanted = bn.CustomScore(lambda name, parents: float(parents == ["X1"]) - 0.1 * len(parents))
    assert set(bn.boss(data, wanted, prior="uniform").edges) == {
        ("X1", v) for v in data if v != "X1"
    }
    with pytest.raises(ValueError, match="ZeroDivisionError"):
        bn.boss(data, bn.CustomScore(lambda name, parents: 1 / (2 - len(parents))))


def test_bes_reduces_a_complete_graph_to_the_true_class():
    for seed in range(5):
        truth = bn.simulate(6, 10, mean_degree=2, seed=seed)[1]
        mixing = np.linalg.inv(np.eye(6) - nx.to_numpy_array(truth, weight="coefficient"))
        population = bn.Covariance(mixing.T @ mixing, 10**7, list(truth))
        target = build_target(bn.BIC().fit(population), prior="uniform")
        complete = padded(target, list(itertools.combinations(target.names, 2)))
        edges = edge_matrix(backward_search(target, complete, [*range(target.size)], lambda: False))
        assert bn.cpdag(MixedGraph.from_directed(target.names, edges)) == bn.cpdag(truth)


def test_bes_keeps_required_edges():
    data = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("abcd"))
    required = np.zeros((4, 4), bool)
    required[2, 3] = True
    target = build_target(bn.BIC(2).fit(data), prior="uniform", required=required)
    complete = padded(target, list(itertools.combinations("abcd", 2)))
    assert (
        edge_matrix(backward_search(target, complete, [*range(target.size)], lambda: False))
        == required
    ).all()


@pytest.mark.parametrize(
    "option",
    [
        {"restarts": 0},
        {"restarts": 1.5},
        {"kicks": -1},
        {"cores": 0},
        {"seed": -1},
        {"max_parents": 0},
        {"prior": "flat"},
    ],
    ids=str,
)
def test_bad_options_are_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        bn.boss(bn.example_data(), **option)
