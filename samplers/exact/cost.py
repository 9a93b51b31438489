"""Whether exact sums are cheap enough to make or check a run. No answer depends on the clock."""

import math
from collections.abc import Sequence

from bayesnet.scores.target import Target

ALWAYS = 12  # variables, on which a sampler's own tables hold a good part of all families
MOST_VARIABLES = 21  # on more, the sums take too long under any score
MOST_GIVEN = 62  # parent-only nodes, whose sets are bit masks
BUDGET = 4e6  # microseconds, as are the costs below
_FAMILY = 2.0  # under a score of costliness 1
_ORDER_STEP = 0.1  # of the p 2^p in the sums over subsets and over orders
_DAG_STEP = 0.0045  # of the 3^p in the sum over DAGs
_MARGIN = 5  # by which a time limit must exceed the sums' cost, as they give nothing until done
_PLACE, _SUMS = 150.0, 500.0  # of Python's part in one table of lagged parents, and in one sum


def is_affordable(targets: Sequence[Target], order_prior: bool) -> bool:
    """Whether to sum all of `targets`, which are the imputations of one table."""
    size, given = targets[0].children, targets[0].parent_only
    if sum(family_count(x) * x.fitted.large_fit_microseconds for x in targets) > BUDGET:
        return False
    if given and size <= ALWAYS:
        # The sums are repeated for each edge from a parent-only node.
        places = _PLACE * size * 2.0**size + size * given * (_SUMS + _DAG_STEP * 3.0**size)
        costs = (_FAMILY * family_count(x) * x.fitted.costliness for x in targets)
        return given <= MOST_GIVEN and sum(places + 2 * cost for cost in costs) <= BUDGET / 4
    if given or not ALWAYS < size <= MOST_VARIABLES:
        return size <= ALWAYS
    return sum(_microseconds(target, order_prior) for target in targets) <= BUDGET


def is_quick(target: Target, order_prior: bool, time_limit: float | None) -> bool:
    """Whether to sum at once, and not only to check chains that have draws to show meanwhile."""
    allowed = min(BUDGET, 1e6 * (time_limit or math.inf) / _MARGIN)
    affordable = not target.parent_only and is_affordable([target], order_prior)
    return affordable and _microseconds(target, order_prior) <= allowed


def _microseconds(target: Target, order_prior: bool) -> float:
    size, fitted = target.size, target.fitted
    family = max(_FAMILY * fitted.costliness, fitted.large_fit_microseconds)
    sums = _ORDER_STEP * size * 2**size + (0 if order_prior else _DAG_STEP * 3**size)
    return float(sums + family * family_count(target))


def family_count(target: Target, limit: int | None = None) -> int:
    """How many parent sets the limit and the knowledge allow."""
    free = (~target.forbidden & ~target.required).sum(axis=0).tolist()
    limit = target.max_parents if limit is None else limit
    rooms = (limit - target.required.sum(axis=0)).tolist()
    return sum(
        math.comb(choices, count)
        for choices, room in zip(free, rooms, strict=True)
        for count in range(room + 1)
    )
