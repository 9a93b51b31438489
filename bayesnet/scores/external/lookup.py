"""The kernel for scores that were computed elsewhere: a binary search by the family's hash."""

import math

from bayesnet._utils.arrays import Parents
from bayesnet.scores.engine.cache import locate
from bayesnet.scores.engine.packing import PackedScore

(
    STARTS,  # [node + 1]: where its families start
    CHECKS,  # [family], ascending within each node
    SCORES,  # [family]
) = range(3)


def listed_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The family's score, or -inf if it is not listed."""
    ints = packed.ints
    check = locate(packed.memo, node, parents, count)[1]
    low, high = ints[ints[STARTS] + node], ints[ints[STARTS] + node + 1] - 1
    while low < high:
        middle = (low + high) >> 1
        if ints[ints[CHECKS] + middle] < check:
            low = middle + 1
        else:
            high = middle
    return packed.reals[ints[SCORES] + low] if ints[ints[CHECKS] + low] == check else -math.inf
