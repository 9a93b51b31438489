"""The exact posterior of a target, with or without nodes that are only parents."""

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.exact.given import GivenParents, check_families
from bayesnet.samplers.exact.sums import all_weights, check_size, sum_dags
from bayesnet.samplers.shared.subset_tables import subset_sums
from bayesnet.scores.target import Target

# A share of a family's weight below this is lost in the rounding of a difference.
_ROUNDING = 1e-12


def check_target(target: Target, order_prior: bool) -> None:
    """Refuse a target that is too large for exact sums."""
    check_size(target.children, order_prior)
    check_families(target)


def variable_weights(target: Target, mapper: Mapper) -> tuple[Floats, float]:
    """As `all_weights`, over the variables alone."""
    if not target.parent_only:
        return all_weights(target, mapper)
    weights = GivenParents(target).weights(mapper)
    best = weights.max(axis=1, keepdims=True)
    return weights - best, float(best.sum()) + given_weight(target)


def given_weight(target: Target) -> float:
    """The log weight of the nodes that are only parents, which is the same in every graph."""
    return sum(target.subset_weights(x, [])[0] for x in range(target.children, target.size))


def edges_from_copies(target: Target, weights: Floats, order_prior: bool, mapper: Mapper) -> Floats:
    """(parent-only node, variable): the probability of each edge."""
    shares = GivenParents(target).shares(1 << np.arange(target.parent_only), mapper)
    return _chances(weights, shares, order_prior, mapper)


def edges_at_any_lag(
    target: Target, lags: int, weights: Floats, order_prior: bool, mapper: Mapper
) -> Floats:
    """(source, target): the probability of an edge within a step or from any earlier one."""
    count = target.children
    copies: Ints = (1 << np.arange(lags * count)).reshape(lags, count).sum(axis=0)
    shares, masks = GivenParents(target).shares(copies, mapper), np.arange(weights.shape[1])
    for node in range(count):
        for bit, source in enumerate(np.delete(np.arange(count), node)):
            shares[node, source, masks >> bit & 1 > 0] = 1
    return _chances(weights, shares, order_prior, mapper)


def _chances(weights: Floats, shares: Floats, order_prior: bool, mapper: Mapper) -> Floats:
    """[event, node]: one less the share of the sum that is left without each event's families."""

    def log_total(changed: Floats) -> float:
        return sum_dags(subset_sums(changed, map), order_prior, map).log_total

    def chance(place: tuple[int, ...]) -> float:
        changed, share = weights.copy(), shares[place]
        if share.max() < _ROUNDING:
            return 0.0
        # The floor keeps some DAG possible, which the sums need.
        changed[place[0]] += np.log(np.maximum(1 - share, _ROUNDING**2))
        return max(-np.expm1(log_total(changed) - whole), 0.0)

    whole = log_total(weights.copy())
    return np.reshape(list(mapper(chance, np.ndindex(shares.shape[:2]))), shares.shape[:2]).T
