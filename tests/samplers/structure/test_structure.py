"""Structure MCMC without the driver: its moves, its starts and its bookkeeping."""

import copy
import pickle

import networkx as nx
import numpy as np
import pytest

import bayesnet as bn
from bayesnet.samplers.structure.method import MOVES, Structure
from tests.support.enumeration import assert_follows, enumerate_posterior, family_weight
from tests.support.sampling import new_draws, run_method, table, target_of

KNOWLEDGE = bn.Knowledge(required=[("d", "b")], forbidden=[("a", "c")])


def started(method, chains=2):
    rngs = np.random.default_rng(0).spawn(chains)
    states = [method.start(chain, rng, lambda: False) for chain, rng in enumerate(rngs)]
    method.adapt(states, map)
    return states


def graph_of(parents):
    graph = nx.empty_graph(len(parents), nx.DiGraph)
    graph.add_edges_from((parents[node, slot], node) for node, slot in np.argwhere(parents >= 0))
    return graph


@pytest.mark.parametrize("move", ["reversal", "blanket"])
@pytest.mark.parametrize("candidates", [1, 2, 4])
@pytest.mark.parametrize("options", [{}, {"knowledge": KNOWLEDGE, "max_parents": 2}])
def test_each_large_move_keeps_the_posterior(move, candidates, options):
    target = target_of(table(5, rows=40, strength=0.7), prior="uniform", **options)
    method = Structure(target, ("edge", move), candidates=candidates)
    parents, log_score = run_method(method, draws=8000, thin=5)
    assert_follows(parents, enumerate_posterior(target), log_score)


def test_the_large_moves_reach_the_exact_answer_on_twelve_variables():
    data, _ = bn.simulate(12, 300, seed=3)
    parents, _ = run_method(Structure(target_of(data), candidates=6), 1000, thin=10, chains=4)
    drawn = (parents[..., None] == np.arange(12)).any(axis=3)
    batches = drawn.reshape(20, -1, 12, 12).mean(axis=1)
    gap = np.abs(batches.mean(axis=0).T - bn.exact_edge_probabilities(data).values)
    assert (gap < 5 * batches.std(axis=0).T / np.sqrt(19) + 0.005).all()


def test_draws_on_many_variables_are_dags_with_their_scores():
    data, _ = bn.simulate(130, 60, seed=1)
    target = target_of(data, max_parents=3)
    parents, log_score = run_method(Structure(target, candidates=6), draws=10)
    for draw, score in zip(parents.reshape(-1, 130, 3), log_score.ravel(), strict=True):
        assert nx.is_directed_acyclic_graph(graph_of(draw))
        weights = [family_weight(target, v, row[row >= 0]) for v, row in enumerate(draw)]
        assert score == pytest.approx(sum(weights), rel=1e-13)


@pytest.mark.parametrize("moves", [MOVES, "edge"])
def test_a_path_depends_on_state_and_tuning_alone(moves):
    target = target_of(bn.simulate(9, 50, seed=1)[0])
    method = Structure(target, moves, candidates=3)
    state = started(method)[1]
    restored, twin = Structure(target, moves, candidates=3), copy.deepcopy(state)
    restored.tuning = copy.deepcopy(method.tuning)
    whole, last = new_draws(target, 30), new_draws(target, 1)
    method.advance(state, 2, whole)
    restored.advance(twin, 13, last)
    pickle.loads(pickle.dumps(restored)).advance(twin, 47, last)
    np.testing.assert_array_equal(whole.parents[-1], last.parents[0])
    np.testing.assert_equal(state, twin)
    assert 0 < whole.acceptance.mean() < 1


def test_default_starts_are_apart_and_obey_the_knowledge():
    data, _ = bn.simulate(10, 200, seed=1)
    first, second, third = data.columns[:3]
    knowledge = bn.Knowledge(required=[(second, first)], forbidden=[(first, third)])
    states = started(Structure(target_of(data, knowledge=knowledge, max_parents=2)), chains=6)
    graphs = [graph_of(state["parents"]) for state in states]
    for graph in graphs:
        assert nx.is_directed_acyclic_graph(graph)
        assert graph.has_edge(1, 0)
        assert not graph.has_edge(0, 2)
    assert len({frozenset(graph.edges) for graph in graphs}) >= 4


def test_chains_start_from_given_graphs():
    target = target_of(table(4))
    graphs = [nx.DiGraph([("a", "b")]), nx.DiGraph([("d", "c"), ("a", "c")])]
    edges = [set(graph_of(x["parents"]).edges) for x in started(Structure(target, start=graphs))]
    assert edges == [{(0, 1)}, {(3, 2), (0, 2)}]
    for state in started(Structure(target, start=graphs[0]), chains=3):
        assert set(graph_of(state["parents"]).edges) == {(0, 1)}
    for chains, message in ((1, "fewer chains"), (3, "more chains")):
        with pytest.raises(ValueError, match=message):
            started(Structure(target, start=graphs), chains)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"start": nx.DiGraph(map(tuple, ["db", "bx"]))}, "no column named 'x'"),
        ({"start": nx.DiGraph(map(tuple, ["db", "bd"]))}, "cycle"),
        ({"start": nx.DiGraph(map(tuple, ["db", "ac"]))}, "forbidden edge a --> c"),
        ({"start": nx.DiGraph(map(tuple, ["ab"]))}, "lacks the required edge d --> b"),
        ({"start": nx.DiGraph(map(tuple, ["db", "ab", "cb"]))}, "'b' 3 parents"),
        ({"start": nx.Graph(map(tuple, ["db"]))}, "DiGraph"),
        ({"moves": ("edge", "swap")}, "'swap'"),
        ({"moves": ("reversal",)}, 'include "edge"'),
        ({"candidates": 0}, "candidates"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        Structure(target_of(table(4), knowledge=KNOWLEDGE, max_parents=2), **options)
