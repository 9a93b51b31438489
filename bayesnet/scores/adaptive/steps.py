"""The adaptive score of a family, as a chain of steps that each add one parent.

The weakest parent is taken off until what is left is known or jointly Gaussian. A step that the
gate finds hopeless gains what the moments say. Any other gains what the best form with the parent
has over the best form without it, evened out so that a slightly better fit directs no edge.
"""

import math

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.references import reference
from bayesnet._jit.vectors import view
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.choosing import SCORE, best_form, look_up, store
from bayesnet.scores.adaptive.coarseness import leaked_gain
from bayesnet.scores.adaptive.fields import crowding, edge_cost, member, real, whole
from bayesnet.scores.adaptive.formulas import as_ingredients, formula_score
from bayesnet.scores.adaptive.gate import (
    FEW_CLASSES,
    Weakest,
    helps_jointly,
    linear_gain,
    weakest_parent,
)
from bayesnet.scores.engine.packing import PackedScore

# The shape of the noise can add at most this many times what a step gains under normal noise.
_SHAPE_FACTOR = 2.0
# Where less than this share of a variable's variance is left, the rest is largely the error of
# approximating its relation. A further parent must then explain a real share of what is left and,
# beside a curve, of the whole.
_TIGHT, _OF_THE_REST, _OF_THE_WHOLE = 0.1, 0.03, 0.005
# A step is taken as linear if that is within this many times the root of its gain, up to a limit.
_LINEAR_ROOTS, _LINEAR_NATS = 1.5, 12.0
# No form quite fits what a floor hides, so at one the forms would direct edges wrongly. There the
# linear gain has this much wider margin.
_FLOORED_SHARE = 0.6
# A step is lifted to its reverse by up to a few nats, plus a share of its gain that is at most
# this much a row. Later steps give the lift back, at the same share of their gains.
_LIFT_NATS, _LIFT_SHARE, _LIFT_A_ROW = 3.0, 0.25, 0.03
# Moments stand in for a logit between two ratings, and otherwise up to this gain. They cannot if a
# column is nearly all one value, or few rows could show the two columns' other values together.
_MODERATE_NATS, _LEAST_SPREAD, _LEAST_JOINT_ROWS = 60.0, 0.1, 10.0
# Nor is a parent of one term fitted that shows no curve, and falls short by this share of its cost.
_SHORTFALL = 0.2
# BMI and weight say what height and weight say. Up to this share of the gain, a better fit on the
# first pair is put down to approximation.
_RESTATED_SHARE = 0.05


def adaptive_score(arrays: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The log weight of a family."""
    packed = reference(arrays)
    if real(packed, node, f.N) == 0.0:
        return 0.0
    if not packed.ints[f.SOLUTION_COUNT]:
        return _chained(packed, node, parents, count)
    score = formula_score(packed, node, parents, count)
    if score > -math.inf:
        return score
    score, others = _chained(packed, node, parents, count), _list(packed, 2)
    size = as_ingredients(packed, node, parents, count, others)
    if not size:
        return score
    plain = _chained(packed, node, others, size)
    plain -= (count - size) * edge_cost(real(packed, node, f.N), 1)
    slight = 0.0 < score - plain < _RESTATED_SHARE * (score - real(packed, node, f.EMPTY))
    return plain if slight else score


@routine
def _chained(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    family, steps = _list(packed, 0), packed.work[f.STEPS :]
    for position in range(count):
        family[position] = parents[position]
    size = count
    while True:
        held, score, lifted, _ = look_up(packed, SCORE, node, family, size)
        if held:
            break
        if _is_plain(packed, node, family, size):
            score = real(packed, node, f.EMPTY) + linear_gain(packed, node, family, size)
            break
        steps[2 * size], steps[2 * size + 1] = _take_off_weakest(packed, node, family, size)
        size -= 1
    # Adding up from the smallest family makes the rounding the same whatever was remembered.
    for larger in range(size + 1, count + 1):
        gain, lift = steps[2 * larger], steps[2 * larger + 1]
        # Lifts must not pile up, or a family could gain by taking parents that stand in for others.
        change = lift - min(lifted, _LIFT_SHARE * max(gain, 0.0))
        score, lifted = score + gain + change, lifted + change
        store(packed, SCORE, node, family, larger, score, lifted, 0.0)
    return score - leaked_gain(packed, node, parents, count)


@view
def _list(packed: PackedScore, number: int) -> Parents:
    start = f.FAMILIES + 32 * number
    return f.own_tally(packed)[start : start + 32].view(np.int16)


@inline
def _is_plain(packed: PackedScore, node: int, parents: Parents, count: int) -> bool:
    plain = whole(packed, node, f.PLAIN)
    for position in range(count):
        plain &= whole(packed, member(parents, position), f.PLAIN)
    return plain == 1 or count == 0


@inline
def _take_off_weakest(
    packed: PackedScore, node: int, family: Parents, size: int
) -> tuple[float, float]:
    """Move the weakest parent to the end, keeping the rest in order. Returns its gain and lift."""
    weakest = weakest_parent(packed, node, family, size)
    position, others = weakest.position, _list(packed, 1)
    if position < 0:
        return -math.inf, 0.0
    parent = member(family, position)
    cost = _cost(packed, node, family, size, parent)
    _copy_without(family, size, position, others)
    gain, hopeful = weakest.linear - cost, weakest.promise > 0.0
    if hopeful:
        gain = linear_gain(packed, node, family, size) - linear_gain(packed, node, others, size - 1)
        single = whole(packed, node, f.LEAD) * whole(packed, parent, f.LEAD) == 1
        short = max(gain, weakest.linear - cost) < -_SHORTFALL * cost
        hopeful = not (single and short and weakest.curved < 0.0)
    if hopeful:
        settled = _is_simply_linear(packed, node, parent, weakest, gain + cost)
    else:
        settled = size == 1 or not helps_jointly(packed, node, family, size, position)
    weight = if_normal = 0.0
    if not settled:
        weight, if_normal, _ = best_form(packed, node, family, size)
        if weakest.rival != position:
            without = best_form(packed, node, others, size - 1).weight
            _copy_without(family, size, weakest.rival, others)
            if best_form(packed, node, others, size - 1).weight > without:
                position, parent = weakest.rival, member(family, weakest.rival)
    _copy_without(family, size, position, family)
    family[size - 1] = parent
    return (gain, 0.0) if settled else _step(packed, node, family, size, weight, if_normal)


@inline
def _is_simply_linear(
    packed: PackedScore, node: int, parent: int, weakest: Weakest, gross: float
) -> bool:
    """Whether a logit would only confirm the linear gain, and so need not be fitted."""
    n, own, other = (
        real(packed, node, f.N),
        real(packed, node, f.SPREAD),
        real(packed, parent, f.SPREAD),
    )
    single = whole(packed, node, f.LEAD) * whole(packed, parent, f.LEAD) == 1
    ample = min(own, other) > _LEAST_SPREAD and n * own * other > _LEAST_JOINT_ROWS
    classes, others = whole(packed, node, f.CLASSES), whole(packed, parent, f.CLASSES)
    tabular = whole(packed, node, f.TABULAR) * whole(packed, parent, f.TABULAR) > 0
    if classes == 0 or (tabular and max(classes, others) <= FEW_CLASSES):
        return False
    ratings = tabular and min(classes, others) > FEW_CLASSES and min(own, other) > 0.5
    agreed = abs(weakest.linear - gross) < 2.5 + gross / 3 and weakest.curved < gross / 2
    return single and ample and agreed and (ratings or gross < max(_MODERATE_NATS, _LIFT_A_ROW * n))


@routine
def _cost(packed: PackedScore, node: int, family: Parents, size: int, parent: int) -> float:
    """What the linear terms of one of the parents cost."""
    n, width, lead = (
        real(packed, node, f.N),
        whole(packed, node, f.LEAD),
        whole(packed, parent, f.LEAD),
    )
    before = -lead
    for position in range(size):
        before += whole(packed, member(family, position), f.LEAD)
    return edge_cost(n, lead * width) + crowding(n, before, lead, width)


@inline
def _copy_without(family: Parents, size: int, position: int, out: Parents) -> None:
    for place in range(size - 1):
        out[place] = family[place + (place >= position)]


@inline
def _step(
    packed: PackedScore,
    node: int,
    family: Parents,
    size: int,
    weight: float,
    if_normal: float,
) -> tuple[float, float]:
    """The gain and the lift of the last parent, given the best form of the whole family."""
    parent, n = member(family, size - 1), real(packed, node, f.N)
    without = best_form(packed, node, family, size - 1)
    cost = _cost(packed, node, family, size, parent)
    if not min(weight, without.weight) > -math.inf:
        return -math.inf, 0.0
    normal = if_normal - without.if_normal
    gain = min(weight - without.weight, normal + _SHAPE_FACTOR * max(normal, 0.0))
    gross = max(gain + min(cost, edge_cost(n, whole(packed, parent, f.LEAD))), 0.0)
    share = -math.expm1(-2 * gross / n)
    slight = share < _OF_THE_REST or 0.0 < without.unexplained * share < _OF_THE_WHOLE
    if slight and abs(without.unexplained) < _TIGHT:
        return min(gain, -cost), 0.0
    even = linear_gain(packed, node, family, size) - linear_gain(packed, node, family, size - 1)
    single = whole(packed, node, f.LEAD) * whole(packed, parent, f.LEAD) == 1
    margin = min(_LINEAR_ROOTS * math.sqrt(gross), _LINEAR_NATS)
    if max(whole(packed, node, f.FLOORED), whole(packed, parent, f.FLOORED)) == f.AT_A_LIMIT:
        margin = max(margin, _FLOORED_SHARE * max(gross, even + cost))
    if single and abs(even - gain) < margin:
        return even, 0.0
    allowance = min(gross, _LIFT_NATS) + min(_LIFT_SHARE * gross, _LIFT_A_ROW * n)
    if whole(packed, node, f.LUMPED):
        allowance = math.inf
    if allowance == 0.0 or whole(packed, node, f.GROUP) != whole(packed, parent, f.GROUP):
        return gain, 0.0
    return gain, min(max(_reverse_gain(packed, node, family, size) - gain, 0.0), allowance)


@inline
def _reverse_gain(packed: PackedScore, node: int, family: Parents, size: int) -> float:
    """What the last parent would gain from the node, beside the other parents."""
    parent, swapped = member(family, size - 1), _list(packed, 1)
    place = 0
    for position in range(size - 1):
        place += family[position] < node
        swapped[position + (family[position] > node)] = family[position]
    swapped[place] = node
    gain = best_form(packed, parent, swapped, size).weight
    gain -= best_form(packed, parent, family, size - 1).weight
    return gain if gain < math.inf else -math.inf
