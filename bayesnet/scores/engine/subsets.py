"""Weights of many families at once, under any score."""

import math

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import bit_count, lowest_bit
from bayesnet._jit.references import reference
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.scores.engine.scorer import Scorer, log_family


@kernel
def weigh_families(scorer: Scorer, node: int, parents: Parents, weights: Floats) -> None:
    """Fill `weights` with `log_family` of each row of `parents`."""
    shared = reference(scorer)
    for family in range(len(parents)):
        count = 0
        while count < parents.shape[1] and parents[family, count] >= 0:
            count += 1
        weights[family] = log_family(shared, node, parents[family], count)


@inline
def next_subset(mask: int, room: int) -> int:
    """The next larger mask with at most `room` bits, where `mask` has at most that many."""
    return mask + 1 if bit_count(mask) < room else mask + (mask & -mask)


@kernel
def weigh_subsets(
    scorer: Scorer,
    node: int,
    candidates: Ints,
    parents: Parents,
    only_gaps: bool,
    prune: float,
    weights: Floats,
    peaks: Floats,
    exact: Flags,
) -> None:
    """Fill in `weights` for every subset of `candidates` within the parent limit.

    `parents` holds the required parents, then room for the candidates. With `only_gaps`, just the
    entries that are NaN are filled. `peaks` and `exact` are used only if `prune` is finite.
    """
    required = len(parents) - len(candidates)
    room = len(scorer.size_terms) - 1 - required
    shared, pruning = reference(scorer), prune < math.inf
    mask = 0
    while mask < len(weights):
        peak, lowest, hopeful = _below(weights, peaks, prune, mask) if pruning else (0.0, 0.0, True)
        if not hopeful:
            # Each further parent costs a factor of K, so the guesses' total stays small.
            weights[mask] = min(lowest, peak - prune) - math.log(len(candidates))
            exact[mask] = False
        elif not only_gaps or math.isnan(weights[mask]):
            count, rest = required, mask
            while rest:
                parents[count] = candidates[lowest_bit(rest)]
                count += 1
                rest &= rest - 1
            weights[mask] = log_family(shared, node, parents, count)
        if pruning:
            peaks[mask] = max(peak, weights[mask])
        mask = next_subset(mask, room) if room else len(weights)


@inline
def _below(weights: Floats, peaks: Floats, prune: float, mask: int) -> tuple[float, float, bool]:
    """The best weight of a proper subset, the worst one bit down, and whether to score `mask`.

    Sets of up to three are always scored, since parents can help where none does alone.
    """
    peak, lowest, hopeful = -math.inf, math.inf, bit_count(mask) <= 3
    rest = mask
    while rest:
        subset = mask ^ (rest & -rest)
        peak = max(peak, peaks[subset])
        if weights[subset] > -math.inf:
            lowest = min(lowest, weights[subset])
        hopeful |= not -math.inf < weights[subset] < peaks[subset] - prune
        rest &= rest - 1
    return peak, lowest, hopeful
