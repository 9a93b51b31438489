"""An arrow rests on the data or on stated knowledge, and says which."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import bayesnet as bn
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.directions import directions_of
from tests.posterior.test_features import mixture
from tests.support.handmade import result_of, wandering

EXACT = {"method": "exact", "seed": 1, "progress": False}


def arrows(result):
    graph, table = bn.consensus(result), bn.edge_table(result, 0.5)
    listed = {(x.source, x.target): x.directed_by for x in table.itertuples()}
    assert graph.directed_by == {edge: why for edge, why in listed.items() if why != "nothing"}
    assert set(graph.directed_by) == {(a, b) for a, mark, b in graph.edge_list() if mark == "-->"}
    return {a + b: why for (a, b), why in graph.directed_by.items()}


@pytest.fixture(scope="module")
def chain():
    noise = np.random.default_rng(0).normal(size=(2000, 7))
    return pd.DataFrame(noise.cumsum(axis=1), columns=list("abcdefg"))


@pytest.mark.parametrize("order_prior", [False, True])
def test_a_gaussian_chain_gets_no_arrow_from_the_count_of_its_dags(chain, order_prior):
    result = bn.sample(chain, "bge", order_prior=order_prior, **EXACT)
    table = bn.edge_table(result, 0.5)
    assert len(table) == 6
    assert table.forward.max() > 0.8
    assert table.identified.max() < 0.1
    assert arrows(result) == {}


def test_knowledge_directs_its_edge_and_those_that_follow(chain):
    result = bn.sample(chain, "bge", knowledge=bn.Knowledge(required=[("d", "e")]), **EXACT)
    assert arrows(result) == dict.fromkeys(["de", "ef", "fg"], "knowledge")
    soft = bn.Knowledge(probabilities={("e", "f"): 0.99, ("f", "e"): 0.01})
    result = bn.sample(chain, "bge", knowledge=soft, **EXACT)
    assert arrows(result) == dict.fromkeys(["ef", "fg"], "knowledge")
    result = bn.sample_given_order(chain[list("abc")], list("cba"), score="bge", seed=1)
    assert arrows(result) == dict.fromkeys(["cb", "ba"], "knowledge")


def test_v_structures_and_interventions_are_named():
    result = mixture(("ac bc cd ef", 10), names="abcdef", intervention_targets=[[], [4]])
    assert arrows(result) == dict.fromkeys(["ac", "bc", "cd"], "v-structures") | {
        "ef": "interventions"
    }


def test_a_v_structure_that_tiers_enforce_is_knowledge():
    known = bn.Knowledge([["a", "b"], ["c"]]).describe()
    assert arrows(mixture(("ac bc", 10), knowledge=known)) == {"ac": "knowledge", "bc": "knowledge"}


def star(bonus):
    """A score of a star around h, in which a --> h is worth `bonus` more than h --> a."""

    def score(name, parents):
        if len(parents) > 1 or (parents and "h" not in (name, *parents)):
            return -np.inf
        return 20.0 * len(parents) + bonus * (name == "h" and "a" in parents)

    return bn.CustomScore(score)


@pytest.mark.parametrize(
    ("bonus", "expected"),
    [(0, []), (-0.5, []), (-6, ["ha"]), (8, ["ah", "hb", "hc", "hd", "he", "hf", "hg"])],
)
def test_the_form_directs_only_what_the_score_clearly_tells_apart(chain, bonus, expected):
    result = bn.sample(chain.assign(h=chain.a**2), star(bonus), **EXACT)
    assert bn.edge_table(result, 0.5).forward.min() > 0.8
    assert arrows(result) == dict.fromkeys(expected, "form")


def test_a_score_that_differs_only_by_its_penalty_directs_nothing():
    assert arrows(mixture(("ab", 100), score={"name": "mixed-bic"})) == {}
    assert arrows(mixture(("ab", 100), score={"name": "adaptive"})) == {"ab": "form"}


@pytest.mark.parametrize("seed", range(4))
def test_a_direction_is_fixed_if_every_equivalent_dag_that_knowledge_allows_has_it(seed):
    rng, names = np.random.default_rng(seed), [f"x{node}" for node in range(5)]
    for dense in wandering(1, 12, 5, flip=1, density=0.8, seed=seed)[0]:
        edges = np.argwhere(dense)
        given = rng.random(len(edges)) < 0.25
        always = dense.copy()
        for flips in product(*([False] if known else [False, True] for known in given)):
            other = np.zeros_like(dense)
            other[*np.where(np.array(flips, bool)[:, None], edges[:, ::-1], edges).T] = True
            if colliders(other) == colliders(dense) and nx.is_directed_acyclic_graph(
                nx.DiGraph(other)
            ):
                always &= other
        known = bn.Knowledge(required=[(names[a], names[b]) for a, b in edges[given]])
        result = result_of(dense[None, None], knowledge=known.describe())
        np.testing.assert_array_equal(directions_of(Sample.of(result)).identified, always)


def colliders(dense):
    apart = np.triu(~(dense | dense.T), 1)
    return np.argwhere(dense[:, None] & dense[None] & apart[..., None]).tolist()


def test_consensus_keeps_an_adjacency_whose_direction_is_open():
    result = mixture(("ab cb", 45), ("ba cb", 45), ("bc", 10), intervention_targets=[[], [2]])
    assert bn.consensus(result).edge_strings() == ["a --- b", "c --> b"]
    assert bn.consensus(result, 0.95).edge_strings() == ["b --- c"]


def test_consensus_breaks_a_cycle_at_its_weakest_edge():
    result = mixture(("ab bc", 40), ("bc ca", 32), ("ca ab", 28), intervention_targets=[[0], [1]])
    assert bn.consensus(result).edge_strings() == ["a --> b", "a --- c", "b --> c"]
