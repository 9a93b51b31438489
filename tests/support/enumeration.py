"""Exact posteriors by listing every DAG, and a test of draws against them.

Nothing here uses the samplers' code. A DAG is one bit mask of parents for each node.

    posterior = enumerate_posterior(target)
    assert_follows(parents, posterior)  # parents: (chain, draw, node, slot) or (draw, node, slot)
"""

from functools import cache
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from bayesnet.scores.engine.subsets import weigh_families

SIGNIFICANCE = 1e-4
SMALLEST_CELL = 10
LARGEST_AUTOCORRELATION = 0.1


class SlowChainsError(AssertionError):
    pass


class Posterior(NamedTuple):
    dags: np.ndarray  # (dag, node) parent masks, in the order of their codes
    probabilities: np.ndarray
    log_scores: np.ndarray  # the sums of the family weights
    log_total: float  # the log of the normalising constant

    def edges(self):
        return np.tensordot(self.probabilities, adjacency(self.dags), 1)

    def blankets(self):
        edge = adjacency(self.dags)
        related = (edge + edge.swapaxes(1, 2) + edge @ edge.swapaxes(1, 2)) > 0
        return np.tensordot(self.probabilities, related, 1) * (1 - np.eye(edge.shape[1]))


class Fit(NamedTuple):
    p_value: float  # of the chi-squared test on whole DAGs
    edge_p_value: float  # of the worst edge, times the number of edges tested
    cells: int
    draws: int  # left after thinning
    thin: int

    @property
    def passed(self):
        return min(self.p_value, self.edge_p_value) > SIGNIFICANCE


def adjacency(dags):
    """(dag, source, target) indicators."""
    return dags[..., None, :] >> np.arange(dags.shape[-1])[:, None] & 1


def codes(dags):
    size = dags.shape[-1]
    return (dags << size * np.arange(size)).sum(axis=-1)


def dags_of_order(order):
    choices = [None] * len(order)
    before = 0
    for node in order:
        choices[node] = [mask for mask in range(before + 1) if not mask & ~before]
        before |= 1 << node
    return np.array(list(product(*choices)))


@cache
def all_dags(size):
    """Every DAG on `size` nodes, and how many orders each agrees with."""
    assert size <= 5
    listed = np.concatenate([dags_of_order(order) for order in permutations(range(size))])
    _, first, orders = np.unique(codes(listed), return_index=True, return_counts=True)
    return listed[first], orders


def family_weight(target, node, parents):
    weight = np.empty(1)
    weigh_families(target.scorer(), node, np.array([parents], np.int16), weight)
    return weight[0]


def family_weights(target):
    """(node, parent mask) log weights, asked for one at a time."""
    size = target.size
    weights = np.full((size, 2**size), -np.inf)
    for node, mask in product(range(size), range(2**size)):
        if not mask >> node & 1:
            parents = np.flatnonzero(mask >> np.arange(size) & 1)
            weights[node, mask] = family_weight(target, node, parents)
    return weights


def enumerate_posterior(target, *, order_prior=False, order=None):
    """The posterior of a Target, or of a table like that of `family_weights`.

    `order_prior` weighs a DAG by its number of orders. `order` keeps the DAGs that agree with it.
    """
    weights = target if isinstance(target, np.ndarray) else family_weights(target)
    dags, orders = all_dags(len(weights))
    log_scores = weights[np.arange(len(weights)), dags].sum(axis=1)
    log_mass = log_scores + (np.log(orders) if order_prior else 0)
    if order is not None:
        log_mass = np.where(np.isin(codes(dags), codes(dags_of_order(order))), log_scores, -np.inf)
    return Posterior(dags, special.softmax(log_mass), log_scores, special.logsumexp(log_mass))


def dag_numbers(parents, posterior):
    """Each draw's row in `posterior`. Fails on a draw that is not a DAG or has no weight."""
    parents = np.asarray(parents).astype(np.int64)
    present = parents >= 0
    assert (present[..., 1:] <= present[..., :-1]).all(), "padding comes before a parent"
    bits = np.where(present, 1 << np.maximum(parents, 0), 0)
    masks = np.bitwise_or.reduce(bits, axis=-1)
    assert (masks == bits.sum(axis=-1)).all(), "a parent is listed twice"
    known, drawn = codes(posterior.dags), codes(masks)
    numbers = np.minimum(np.searchsorted(known, drawn), len(known) - 1)
    assert (posterior.dags[numbers] == masks).all(), "a draw is not a DAG"
    assert np.isfinite(posterior.log_scores[numbers]).all(), "an impossible DAG was drawn"
    assert (posterior.probabilities[numbers] > 0).all(), "an impossible DAG was drawn"
    return numbers


def whole_dag_test(parents, posterior):
    """Compare draws with the exact posterior.

    Chains are thinned until every edge is nearly uncorrelated from one draw to the next, and the
    statistics are divided by the inflation that the remaining correlation causes. Whole DAGs
    reveal any kind of bias; single edges reveal a smooth one from fewer draws.
    """
    numbers = np.atleast_2d(dag_numbers(parents, posterior))
    edges, exact = adjacency(posterior.dags), posterior.edges()
    uncertain = exact * (1 - exact) > max(0.01, 100 / numbers.size)
    errors = (edges[:, uncertain] - exact[uncertain]) / np.sqrt((exact * (1 - exact))[uncertain])
    thin = 1
    while _autocorrelations(errors[numbers[:, ::thin]]).max(initial=0) > LARGEST_AUTOCORRELATION:
        thin += max(1, thin // 2)
        if numbers[:, ::thin].size < 500:
            raise SlowChainsError("the chains mix too slowly to be tested")
    numbers = numbers[:, ::thin]
    variances = _inflation(_autocorrelations(errors[numbers])) / numbers.size
    worst = np.abs(errors[numbers].mean(axis=(0, 1)) / np.sqrt(variances)).max(initial=0)
    edge_p_value = min(1.0, 2 * stats.norm.sf(worst) * max(1, len(variances)))
    p_value, cells = chi_squared(numbers, posterior.probabilities)
    return Fit(p_value, float(edge_p_value), cells, numbers.size, thin)


def assert_follows(parents, posterior, log_score=None):
    """Fail unless the draws follow `posterior`, and `log_score` holds their weights."""
    fit = whole_dag_test(parents, posterior)
    assert fit.passed, fit
    if log_score is not None:
        expected = posterior.log_scores[dag_numbers(parents, posterior)]
        np.testing.assert_allclose(log_score, expected, rtol=1e-9, atol=1e-8)
    return fit


def _autocorrelations(errors):
    """At lag one, about the mean of all chains, so that chains stuck apart count as correlated."""
    centred = errors - errors.mean(axis=(0, 1))
    products = (centred[:, 1:] * centred[:, :-1]).mean(axis=(0, 1))
    return products / np.maximum(centred.var(axis=(0, 1)), 1e-12)


def _inflation(autocorrelation):
    """Capped, so that a chain cannot pass by standing still."""
    capped = np.clip(autocorrelation, 0, LARGEST_AUTOCORRELATION)
    return (1 + capped) / (1 - capped)


def chi_squared(numbers, probabilities):
    cell_of = _pool(probabilities * numbers.size)
    shares = np.bincount(cell_of, probabilities)
    assert len(shares) > 1, "the posterior is too concentrated to be tested"
    cells = cell_of[numbers]
    statistic = stats.chisquare(
        np.bincount(cells.ravel(), minlength=len(shares)), shares * cells.size
    ).statistic
    repeats = ((cells[:, 1:] == cells[:, :-1]) / shares[cells[:, 1:]]).mean()
    inflation = _inflation((repeats - 1) / (len(shares) - 1))
    return float(stats.chi2.sf(statistic / inflation, len(shares) - 1)), len(shares)


def _pool(expected):
    """Number the cells, joining rare DAGs of like probability until each cell is large enough."""
    cell_of = np.empty(len(expected), dtype=int)
    cell, filled = 0, 0.0
    for dag in np.argsort(expected, kind="stable"):
        if filled >= SMALLEST_CELL:
            cell, filled = cell + 1, 0.0
        cell_of[dag] = cell
        filled += expected[dag]
    return cell_of if filled >= SMALLEST_CELL else np.minimum(cell_of, max(cell - 1, 0))
