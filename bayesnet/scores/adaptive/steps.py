"""The adaptive score of a family, as a chain of steps that each add one parent.

The weakest parent is taken off until what is left is known or jointly Gaussian. A step that the
gate finds hopeless gains what the moments say. Any other gains what the best form with the parent
has over the best form without it.
"""

import math

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.references import reference
from bayesnet._jit.vectors import dot, multiply, view
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.coarseness import leaked_gain
from bayesnet.scores.adaptive.fields import crowding, edge_cost, own_tally, real, whole
from bayesnet.scores.adaptive.forms.dispatch import fit_form
from bayesnet.scores.adaptive.forms.table import table_surprise
from bayesnet.scores.adaptive.gate import linear_gain, moment, weakest_parent
from bayesnet.scores.engine.cache import locate, recall, remember
from bayesnet.scores.engine.packing import PackedScore

# What the memo holds for a family: its score, its best form's weight, and that form's looseness.
_SCORE, _BEST, _LOOSENESS = range(MEMO_KINDS := 3)
# A step may gain this much less than its reverse, in nats and as a share, and not direct its edge.
_EVEN_NATS, _EVEN_SHARE = 3.0, 0.25
# Beside a curve, a parent must explain this share of the child's variance.
_CURVE_ERROR, _TIGHT = 0.005, 0.1
_SURPRISE = 3.5  # deviations
_UNORDERED = 15.0  # a chi-squared statistic


def adaptive_score(arrays: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The log weight of a family."""
    packed = reference(arrays)
    if real(packed, node, f.N) == 0.0:
        return 0.0
    family, gains = _list(packed, 0), packed.work[f.STEPS :]
    for position in range(count):
        family[position] = parents[position]
    size = count
    while True:
        held, score = _recall(packed, _SCORE, node, family, size)
        if held:
            break
        if _is_plain(packed, node, family, size):
            score = real(packed, node, f.EMPTY) + linear_gain(packed, node, family, size)
            break
        gains[size] = _take_off_weakest(packed, node, family, size)
        size -= 1
    # Adding up from the smallest family makes the rounding the same whatever was remembered.
    for larger in range(size + 1, count + 1):
        score += gains[larger]
        _remember(packed, _SCORE, node, family, larger, score)
    return score - leaked_gain(packed, node, parents, count)


@view
def _list(packed: PackedScore, number: int) -> Parents:
    start = f.FAMILIES + 32 * number
    return own_tally(packed)[start : start + 32].view(np.int16)


@inline
def _is_plain(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    plain = whole(packed, node, f.PLAIN)
    for position in range(count):
        plain &= whole(packed, f.member(parents, position), f.PLAIN)
    return plain == 1 or count == 0


@routine
def _take_off_weakest(packed: PackedScore, node: int, family: Parents, size: int) -> float:
    """Move the weakest parent to the end, keeping the rest in order, and return what it gains."""
    position, promise, linear = weakest_parent(packed, node, family, size)
    if position < 0:
        return -math.inf
    parent, n, width = (
        f.member(family, position),
        real(packed, node, f.N),
        whole(packed, node, f.LEAD),
    )
    lead, before = whole(packed, parent, f.LEAD), 0
    for other in range(size):
        before += whole(packed, f.member(family, other), f.LEAD)
    cost = edge_cost(n, lead * width) + crowding(n, before - lead, lead, width)
    if promise > 0.0 or (size > 1 and _helps_jointly(packed, node, family, size, position)):
        with_parent = _best_form(packed, node, family, size)[0]
    else:
        with_parent = math.nan
    for later in range(position, size - 1):
        family[later] = family[later + 1]
    family[size - 1] = parent
    if math.isnan(with_parent):
        return linear - cost
    without, looseness = _best_form(packed, node, family, size - 1)
    if not min(with_parent, without) > -math.inf:
        return -math.inf
    gain = with_parent - without
    gross = max(gain + min(cost, edge_cost(n, lead)), 0.0)
    if looseness < _TIGHT and -looseness * math.expm1(-2 * gross / n) < _CURVE_ERROR:
        return min(gain, -cost)
    allowance = min(gross, _EVEN_NATS) + _EVEN_SHARE * gross
    if whole(packed, node, f.LUMPED):
        allowance = math.inf
    if allowance > 0.0 and whole(packed, node, f.GROUP) == whole(packed, parent, f.GROUP):
        return max(gain, min(_reverse_gain(packed, node, family, size), gain + allowance))
    return gain


@inline
def _reverse_gain(packed: PackedScore, node: int, family: Parents, size: int) -> float:
    """What the last parent would gain from the node, beside the other parents."""
    parent, swapped = f.member(family, size - 1), _list(packed, 1)
    place = 0
    for position in range(size - 1):
        place += family[position] < node
        swapped[position + (family[position] > node)] = family[position]
    swapped[place] = node
    gain = _best_form(packed, parent, swapped, size)[0]
    gain -= _best_form(packed, parent, family, size - 1)[0]
    return gain if gain < math.inf else -math.inf


@inline
def _helps_jointly(
    packed: PackedScore, node: int, family: Parents, size: int, position: int
) -> bool:
    """Whether the parent matters in a way that no moment of a pair shows, as under parity."""
    if table_surprise(packed, node, family, size, position) > _SURPRISE:
        return True
    if size > 2 or whole(packed, node, f.CLASSES) * whole(
        packed, f.member(family, 0), f.TABULAR
    ) * whole(packed, f.member(family, 1), f.TABULAR):
        return False
    product = f.line(packed, f.SPARE)
    multiply(product, f.weights_of(packed, node), f.feature(packed, whole(packed, node, f.FIRST)))
    multiply(product, product, f.feature(packed, whole(packed, f.member(family, 0), f.FIRST)))
    total = dot(product, f.feature(packed, whole(packed, f.member(family, 1), f.FIRST)))
    return total**2 > _SURPRISE**2 * real(packed, node, f.N)


@routine
def _best_form(packed: PackedScore, node: int, parents: Parents, count: int) -> tuple[float, float]:
    """The best form's weight, and the share of variance that it leaves if it is curved; else 1."""
    held, best = _recall(packed, _BEST, node, parents, count)
    also_held, looseness = _recall(packed, _LOOSENESS, node, parents, count)
    if held and also_held:
        return best, looseness
    best, looseness = -math.inf, 1.0
    for form in range(f.FORMS):
        if form != f.MULTINOMIAL or _may_be_unordered(packed, node, parents, count):
            weight = fit_form(packed, node, parents, count, form)
            if weight > best:
                curved = _is_curved(packed, node, parents, count)
                best, looseness = weight, packed.work[f.UNEXPLAINED] if curved else 1.0
    _remember(packed, _BEST, node, parents, count, best)
    _remember(packed, _LOOSENESS, node, parents, count, looseness)
    return best, looseness


@inline
def _may_be_unordered(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    """Whether a child is nominal, or has few levels whose order does not tell all."""
    if not whole(packed, node, f.ORDERED):
        return True
    strongest = 0.0
    for position in range(count if whole(packed, node, f.TABULAR) else 0):
        for offset in range(1, whole(packed, node, f.GATED)):
            covariance = moment(packed, node, node, offset, f.member(parents, position), 0)
            strongest = max(strongest, covariance**2)
    return strongest * real(packed, node, f.N) > _UNORDERED


@inline
def _is_curved(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    """Whether the form just fitted is anything but linear in the values as they were given."""
    own = own_tally(packed)
    bent = whole(packed, node, f.GIVEN) != whole(packed, node, f.FIRST)
    linear = 1
    for position in range(count):
        parent = f.member(parents, position)
        bent |= whole(packed, parent, f.GIVEN) != whole(packed, parent, f.FIRST)
        linear += whole(packed, parent, f.LEAD)
    return own[f.TERM_COUNT] > linear or (bent and own[f.FORM] != f.ON_GIVEN)


@routine
def _recall(
    packed: PackedScore, kind: int, node: int, parents: Parents, count: int
) -> tuple[bool, float]:
    slot, check = locate(packed.memo, kind * packed.ints[f.SIZE] + node, parents, count)
    held, bits = recall(packed.memo, slot, check)
    return held, np.int64(bits).view(np.float64)


@routine
def _remember(
    packed: PackedScore, kind: int, node: int, parents: Parents, count: int, value: float
) -> None:
    slot, check = locate(packed.memo, kind * packed.ints[f.SIZE] + node, parents, count)
    remember(packed.memo, slot, check, np.float64(value).view(np.int64))  # type: ignore[arg-type]
