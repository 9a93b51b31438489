"""Whether exact sums are cheap enough to make or check a run. No answer depends on the clock."""

import math
from collections.abc import Sequence

from bayesnet.scores.target import Target

ALWAYS = 12  # variables, on which a sampler's own tables hold a good part of the small families
_TABULATED = 8  # variables, on which they hold most of the large ones too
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
    first, share = targets[0], BUDGET / len(targets)
    size, given = first.children, first.parent_only
    if given:
        cheap = size <= ALWAYS and given <= MOST_GIVEN and _with_given(first) <= share / 4
    else:
        cheap = size <= ALWAYS or _microseconds(first, order_prior) <= share
    return cheap and _fits_within(first, share)


def is_quick(target: Target, order_prior: bool, time_limit: float | None) -> bool:
    """Whether to sum at once, and not only to check chains that have draws to show meanwhile."""
    allowed = min(BUDGET, 1e6 * (time_limit or math.inf) / _MARGIN)
    cheap = not target.parent_only and _microseconds(target, order_prior) <= allowed
    return cheap and _fits_within(target, allowed)


def _microseconds(target: Target, order_prior: bool) -> float:
    size = target.size
    if size > MOST_VARIABLES:
        return math.inf
    sums = _ORDER_STEP * size * 2**size + (0 if order_prior else _DAG_STEP * 3**size)
    return float(sums + _FAMILY * family_count(target) * target.fitted.costliness)


def _with_given(target: Target) -> float:
    """The sums are repeated for each edge from a parent-only node."""
    size, given = target.children, target.parent_only
    places = _PLACE * size * 2.0**size + size * given * (_SUMS + _DAG_STEP * 3.0**size)
    return places + 2 * _FAMILY * family_count(target) * target.fitted.costliness


def _fits_within(target: Target, microseconds: float) -> bool:
    """Whether the large families are quick enough too."""
    if target.size <= _TABULATED:
        return True
    each = microseconds / family_count(target)
    return target.fitted.large_fit_microseconds(each) <= each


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
