"""Exact sums and closed forms against enumeration, closed-form counts and each other."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import bayesnet as bn
from bayesnet.posterior.schema import log_score_of, parents_of, settings_of
from bayesnet.samplers.exact import fixed_order
from bayesnet.samplers.exact.method import Exact
from bayesnet.samplers.exact.sums import DagSums, OrderSums
from bayesnet.samplers.shared.subset_tables import subset_sums
from tests.support.enumeration import assert_follows, enumerate_posterior, family_weights
from tests.support.sampling import NAMES, run_method, table, target_of

KNOWLEDGE = bn.Knowledge(
    required=[("d", "b")], forbidden=[("a", "c")], probabilities={("c", "e"): 0.9}
)
CASES = {
    "default": (table(5), {}),
    "limit": (table(5), {"score": "bic", "prior": "uniform", "max_parents": 2}),
    "one parent": (table(5), {"max_parents": 1}),
    "categories": (table(5, kind="categories"), {"prior": bn.EdgePenalty(0.5)}),
    "knowledge": (table(5), {"knowledge": KNOWLEDGE, "max_parents": 3}),
    "thousands of nats": (table(5, rows=5000, strength=2), {"score": "bic"}),
    "two variables": (table(2), {}),
    "one variable": (table(1), {}),
}


def priors(size):
    order = [node for node in (3, 0, 4, 1, 2) if node < size]
    return [
        ({}, {}),
        ({"order_prior": True}, {"order_prior": True}),
        ({"order": [NAMES[node] for node in order]}, {"order": order}),
    ]


def summed(method, weights):
    """Run a dynamic programme on a (node, parent mask) table."""
    masks = np.arange(weights.shape[1])
    others = np.array([row[masks >> node & 1 == 0] for node, row in enumerate(weights)])
    sums = subset_sums(others, map)
    return OrderSums(sums) if method is OrderSums else DagSums(sums, map)


@pytest.mark.parametrize("case", CASES)
def test_edges_and_marginal_likelihood_equal_enumeration(case):
    data, options = CASES[case]
    target = target_of(data, **options)
    weights = family_weights(target)
    log_prior = weights.copy()
    for node, mask in np.argwhere(np.isfinite(weights)):
        parents = [name for bit, name in enumerate(target.names) if mask >> bit & 1]
        log_prior[node, mask] -= target.fitted.local(target.names[node], parents)
    for asked, enumerated in priors(target.size):
        posterior = enumerate_posterior(weights, **enumerated)
        edges = bn.exact_edge_probabilities(data, **options, **asked)
        np.testing.assert_allclose(edges, posterior.edges(), rtol=0, atol=1e-10)
        expected = posterior.log_total - enumerate_posterior(log_prior, **enumerated).log_total
        found = bn.log_marginal_likelihood(data, **options, **asked)
        assert found == pytest.approx(expected + target.fitted.omitted_constant(), rel=0, abs=1e-10)
    blankets = bn.exact_markov_blanket_probabilities(data, **options, **asked)
    np.testing.assert_allclose(blankets, posterior.blankets(), rtol=0, atol=1e-10)
    assert edges.dims == blankets.dims == ("source", "target")
    assert list(edges.source.values) == list(edges.target.values) == list(data.columns)


@pytest.mark.parametrize("spread", [1, 30, 1e3, 1e5])
@pytest.mark.parametrize("method", [DagSums, OrderSums])
def test_random_weights_with_ties_and_holes(method, spread):
    rng = np.random.default_rng(1)
    for _ in range(5):
        weights = spread * rng.integers(-2, 1, (5, 32)) + rng.normal(size=(5, 32))
        weights[:, 1:][rng.random((5, 31)) < 0.3] = -np.inf
        posterior = enumerate_posterior(weights, order_prior=method is OrderSums)
        found = summed(method, weights)
        np.testing.assert_allclose(found.edges(map), posterior.edges(), rtol=0, atol=1e-10)
        assert found.log_total == pytest.approx(posterior.log_total, rel=1e-14, abs=1e-12)


def test_a_million_rows_lose_no_more_than_the_scores_rounding():
    covariance = bn.Covariance(table(5, rows=10**5, strength=2).cov(), 10**6)
    expected = enumerate_posterior(target_of(covariance)).edges()
    np.testing.assert_allclose(bn.exact_edge_probabilities(covariance), expected, atol=1e-8)


@pytest.mark.parametrize("edge_weight", [Fraction(1), Fraction(1, 1000)])
def test_fourteen_nodes_match_robinsons_recurrence(edge_weight):
    """Nearly empty graphs have the most sources, and so cancel the most."""
    size, totals = 14, [Fraction(1)]
    for n in range(1, size + 1):
        terms = (
            math.comb(n, k) * (-1) ** (k + 1) * (1 + edge_weight) ** (k * (n - k)) * totals[n - k]
            for k in range(1, n + 1)
        )
        totals.append(sum(terms))
    row = np.bitwise_count(np.arange(2**size)) * math.log(edge_weight)
    found = summed(DagSums, np.tile(row, (size, 1)))
    assert found.log_total == pytest.approx(math.log(totals[-1]), rel=0, abs=1e-10)
    assert np.ptp(found.edges(map)[~np.eye(size, dtype=bool)]) < 1e-10


@pytest.mark.parametrize("order_prior", [False, True])
def test_unconnected_blocks_with_a_huge_spread_keep_their_own_posteriors(order_prior):
    blocks = [table(5, rows=20_000, strength=2, seed=seed).add_suffix(seed) for seed in range(3)]
    data = pd.concat(blocks, axis=1).sort_index(axis=1)
    apart = [(a, b) for a in data for b in data if a[1] != b[1]]
    options = {"score": "bic", "prior": "uniform"}
    edges = bn.exact_edge_probabilities(
        data, knowledge=bn.Knowledge(forbidden=apart), order_prior=order_prior, **options
    )
    for block in blocks:
        expected = enumerate_posterior(target_of(block, **options), order_prior=order_prior)
        found = edges.sel(source=list(block), target=list(block))
        np.testing.assert_allclose(found, expected.edges(), rtol=0, atol=1e-9)


@pytest.mark.parametrize("order_prior", [False, True])
@pytest.mark.parametrize("case", ["limit", "knowledge", "thousands of nats", "two variables"])
def test_draws_follow_the_posterior(case, order_prior):
    target = target_of(CASES[case][0], **CASES[case][1])
    parents, log_score = run_method(Exact(target, order_prior), draws=10_000)
    assert_follows(parents, enumerate_posterior(target, order_prior=order_prior), log_score)


@pytest.mark.parametrize("order_prior", [False, True])
def test_draws_on_thirteen_nodes_have_the_exact_edge_probabilities(order_prior):
    data, _ = bn.simulate(13, 60, seed=2)
    parents, _ = run_method(Exact(target_of(data), order_prior), draws=2000)
    exact = bn.exact_edge_probabilities(data, order_prior=order_prior).values
    found = (parents[..., None] == np.arange(13)).any(axis=3).mean(axis=(0, 1)).T
    assert (np.abs(found - exact) <= 4.5 * np.sqrt(exact * (1 - exact) / 4000) + 1e-3).all()


def test_constraints_are_exactly_certain():
    edges = bn.exact_edge_probabilities(table(5), knowledge=KNOWLEDGE).to_pandas()
    assert (edges.loc["d", "b"], edges.loc["b", "d"], edges.loc["a", "c"]) == (1, 0, 0)


@pytest.mark.filterwarnings("ignore:The limit max_parents")
def test_a_fixed_order_in_many_batches(monkeypatch):
    monkeypatch.setattr(fixed_order, "BATCH", 3)
    data, options = CASES["knowledge"]
    posterior = enumerate_posterior(target_of(data, **options), order=[3, 0, 4, 1, 2])
    blankets = bn.exact_markov_blanket_probabilities(data, list("daebc"), **options)
    np.testing.assert_allclose(blankets, posterior.blankets(), rtol=0, atol=1e-10)
    result = bn.sample_given_order(data, list("daebc"), draws=5000, seed=1, **options)
    assert_follows(parents_of(result), posterior, log_score_of(result))
    assert settings_of(result)["order"] == list("daebc")
    assert bn.edge_probabilities(result).sel(source="d", target="b") == 1
    again = bn.sample_given_order(data, [3, 0, 4, 1, 2], draws=5000, seed=1, cores=1, **options)
    np.testing.assert_array_equal(parents_of(again), parents_of(result))


def test_a_fixed_order_on_many_variables():
    data, _ = bn.simulate(80, 100, seed=1)
    edges = bn.exact_edge_probabilities(data, "bic", "uniform", 2, order=reversed(data.columns))
    fitted, (child, *earlier) = bn.BIC().fit(data), data.columns
    sets = [{a, b} for a in earlier for b in earlier if a <= b] + [set()]
    scores = np.array([fitted.local(child, parents) for parents in sets])
    shares = np.exp(scores - logsumexp(scores))
    expected = [shares[[name in parents for parents in sets]].sum() for name in earlier]
    np.testing.assert_allclose(edges[1:, 0], expected, rtol=0, atol=1e-10)
    assert not np.triu(edges).any()


def test_too_large_a_problem_is_refused_with_advice():
    data, _ = bn.simulate(60, 200, seed=1)
    for size, order_prior in ((23, False), (25, True)):
        with pytest.raises(ValueError, match=rf'have {size}\. .*method="order"'):
            bn.exact_edge_probabilities(data.iloc[:, :size], order_prior=order_prior)
    with pytest.raises(ValueError, match="limited to 22"):
        Exact(target_of(data))
    with pytest.raises(ValueError, match="Set max_parents=5"):
        bn.log_marginal_likelihood(data, order=data.columns, max_parents=9)


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (list("dabc"), "leaves out 'e'"),
        (list("dabcea"), "repeats 'a'"),
        (list("dabcx"), "no column named 'x'"),
        (list("abcde"), "required edge d --> b"),
        ("dabce", "list of all the column names"),
        (None, "only given an order"),
    ],
)
def test_a_bad_order_is_named(order, message):
    with pytest.raises(ValueError, match=message):
        bn.exact_markov_blanket_probabilities(table(5), order, knowledge=KNOWLEDGE)
