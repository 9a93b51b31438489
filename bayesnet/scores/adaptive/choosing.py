"""The best form of a family, and the memo that saves fitting it twice."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import member, real, whole
from bayesnet.scores.adaptive.forms.dispatch import fit_form
from bayesnet.scores.adaptive.gate import moment
from bayesnet.scores.engine.cache import extend, locate, recall, remember
from bayesnet.scores.engine.packing import PackedScore

# The memo holds up to three numbers of each kind for a family.
SCORE, BEST_FORM = range(2)
_NUMBERS = 3
_MOST_UNORDERED = 6  # levels of a column of numbers that may stand for names
# Their order is in doubt if a parent tells this much beyond it: as a chi-squared statistic, and
# as a share of what any parent tells along it.
_UNORDERED, _UNORDERED_SHARE = 15.0, 0.3
_PAID = 0.7  # of the further parameters' cost, which all parents together must then seem to gain


class BestForm(NamedTuple):
    """Weights are log likelihoods less costs, up to a constant for each node."""

    weight: float
    if_normal: float  # the best weight if noise had to be normal
    unexplained: float  # the share of variance left; negative if the form is linear as given


def memo_keys(variables: int) -> int:
    """The number of nodes that the memo needs keys for: the variables, the kinds, the numbers."""
    return 2 * variables + _NUMBERS


@routine
def best_form(packed: PackedScore, node: int, parents: Parents, count: int) -> BestForm:
    """Fit every form that applies. The parents are in ascending order."""
    held, best, if_normal, unexplained = look_up(packed, BEST_FORM, node, parents, count)
    if held:
        return BestForm(best, if_normal, unexplained)
    best, if_normal, unexplained = -math.inf, -math.inf, 1.0
    for form in range(f.FORMS):
        if form != f.MULTINOMIAL or _may_be_unordered(packed, node, parents, count):
            weight = fit_form(packed, node, parents, count, form)
            normal = min(weight, packed.work[f.IF_NORMAL]) if form <= f.ON_GIVEN else weight
            if_normal = max(if_normal, normal)
            if weight > best:
                best, unexplained = weight, packed.work[f.UNEXPLAINED]
                unexplained *= 1.0 if _is_curved(packed, node, parents, count) else -1.0
    store(packed, BEST_FORM, node, parents, count, best, if_normal, unexplained)
    return BestForm(best, if_normal, unexplained)


@inline
def _may_be_unordered(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    """Whether a child is nominal, or has few levels whose order does not tell all."""
    if not whole(packed, node, f.ORDERED):
        return True
    n, classes = real(packed, node, f.N), whole(packed, node, f.CLASSES)
    ordered = unordered = gain = 0.0
    for position in range(count if classes <= _MOST_UNORDERED else 0):
        ordered = max(ordered, moment(packed, node, node, 0, member(parents, position), 0) ** 2)
        for offset in range(1, whole(packed, node, f.GATED)):
            square = moment(packed, node, node, offset, member(parents, position), 0) ** 2
            unordered, gain = max(unordered, square), gain + n * square / 2
    price = count * (f.edge_cost(n, max(classes - 1, 1)) - f.edge_cost(n, 1))
    return unordered > max(_UNORDERED / n, _UNORDERED_SHARE * ordered) and gain > _PAID * price


@inline
def _is_curved(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    """Whether the form just fitted is anything but linear in the values as they were given."""
    own, bent, linear = f.own_tally(packed), f.has_two_scales(packed, node), 1
    for position in range(count):
        bent |= f.has_two_scales(packed, member(parents, position))
        linear += whole(packed, member(parents, position), f.LEAD)
    return own[f.TERM_COUNT] > linear or (bent and own[f.FORM] != f.ON_GIVEN)


@routine
def look_up(
    packed: PackedScore, kind: int, node: int, parents: Parents, count: int
) -> tuple[bool, float, float, float]:
    """Whether the memo holds a family's numbers of this kind, and if so the numbers."""
    memo, size, found = packed.memo, packed.ints[f.SIZE], packed.work[f.RECALLED :]
    slot, check = locate(memo, kind * size + node, parents, count)
    for number in range(_NUMBERS):
        place = extend(memo, slot, check, size + number)
        held, bits = recall(memo, place[0], place[1])
        if not held:
            return False, 0.0, 0.0, 0.0
        found[number] = np.int64(bits).view(np.float64)
    return True, found[0], found[1], found[2]


@routine
def store(
    packed: PackedScore,
    kind: int,
    node: int,
    parents: Parents,
    count: int,
    first: float,
    second: float,
    third: float,
) -> None:
    """Put a family's numbers of one kind in the memo."""
    memo, size = packed.memo, packed.ints[f.SIZE]
    slot, check = locate(memo, kind * size + node, parents, count)
    for number in range(_NUMBERS):
        place, value = extend(memo, slot, check, size + number), (first, second, third)[number]
        remember(memo, place[0], place[1], np.float64(value).view(np.int64))  # type: ignore[arg-type]
