"""The terms of a regression: a linear one for each parent, then curves and products by score tests.

`terms` lists pairs of features. Each term is their product, and term 0 is the constant.
"""

import math

from bayesnet._jit.compiling import routine
from bayesnet._jit.vectors import dot, multiply
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import crowding, edge_cost, feature, line, real, whole
from bayesnet.scores.engine.packing import PackedScore

# What a further term costs beyond its parameters, for having been chosen among many.
_CHOICE_COST = 1.0
# A score test understates a gain among correlated terms, so a term this near its cost is tried.
_BENEFIT_OF_DOUBT = 1.0
_MOST_CROSSED = 5  # lead features of a name that may enter products


@routine
def linear_terms(
    packed: PackedScore, node: int, parents: Parents, count: int, given: bool, terms: Ints
) -> tuple[int, float]:
    """List the constant and the lead features. Returns their number and cost; 0 if too many."""
    n, width = real(packed, node, f.N), parameters_of_term(packed, node)
    terms[0] = terms[1] = 0
    length, cost = 1, 0.0
    for position in range(count):
        parent = f.member(parents, position)
        lead, first = (
            whole(packed, parent, f.LEAD),
            whole(packed, parent, f.GIVEN if given else f.FIRST),
        )
        if length + lead > packed.ints[f.WIDEST]:
            return 0, math.inf
        cost += edge_cost(n, lead * width) + crowding(n, length - 1, lead, width)
        for offset in range(lead):
            terms[2 * length], terms[2 * length + 1] = first + offset, 0
            length += 1
    return length if cost < math.inf else 0, cost


@routine
def parameters_of_term(packed: PackedScore, node: int) -> int:
    """The coefficients that one term has in the form being fitted."""
    multinomial = f.own_tally(packed)[f.FORM] == f.MULTINOMIAL
    return whole(packed, node, f.CLASSES) - 1 if multinomial else 1


@routine
def term_cost(packed: PackedScore, node: int, length: int) -> float:
    """What one more curve or product costs. A PRICE that is set replaces most of it."""
    n, width = real(packed, node, f.N), parameters_of_term(packed, node)
    price = packed.work[f.PRICE] * width or edge_cost(n, width) + _CHOICE_COST
    return price + crowding(n, length - 1, 1, width)


@routine
def propose_terms(
    packed: PackedScore,
    node: int,
    parents: Parents,
    count: int,
    residuals: int,
    for_spread: bool,
    terms: Ints,
    length: int,
) -> int:
    """Append the best product, or the useful features of the best parent. Returns the new length.

    The first `residuals` lines of residuals are weighted, and scaled to make their product with a
    standardized feature a z statistic.
    """
    bar = max(term_cost(packed, node, length) - _BENEFIT_OF_DOUBT, _BENEFIT_OF_DOUBT)
    room = min(packed.ints[f.WIDEST], f.MOST_COEFFICIENTS // parameters_of_term(packed, node) - 24)
    best, end = 0.0, length
    for position in range(count):
        parent = f.member(parents, position)
        first, gains = whole(packed, parent, f.FIRST), packed.work[f.SHARES :]
        start = 0 if for_spread else whole(packed, parent, f.LEAD)
        stop = whole(packed, parent, f.GATED if for_spread else f.COUNT)
        total = 0.0
        for offset in range(start, stop):
            gains[offset] = _gain(packed, feature(packed, first + offset), residuals) - bar
            total += max(gains[offset], 0.0)
        if total > best:
            best, end = total, length
            for offset in range(start, stop):
                if gains[offset] > 0.0 and end < room:
                    terms[2 * end], terms[2 * end + 1] = first + offset, 0
                    end += 1
    if for_spread:
        gain, one, other = _product_gain(packed, node, f.FITTED, 0, 1), f.FITTED, 0
        squared = _product_gain(packed, node, f.FITTED, f.FITTED, 1)
        gain, other = (squared, f.FITTED) if squared > gain else (gain, other)
    else:
        gain, one, other = _best_product(packed, node, parents, count, residuals)
    if gain - bar > best and length < room:
        terms[2 * length], terms[2 * length + 1], end = one, other, length + 1
    return end


@routine
def _best_product(
    packed: PackedScore, node: int, parents: Parents, count: int, residuals: int
) -> tuple[float, int, int]:
    column = f.GIVEN if f.own_tally(packed)[f.FORM] == f.ON_GIVEN else f.FIRST
    best, best_one, best_other = 0.0, 0, 0
    for later in range(count):
        for earlier in range(later):
            a, b = f.member(parents, later), f.member(parents, earlier)
            leads, other_leads = whole(packed, a, f.LEAD), whole(packed, b, f.LEAD)
            for pair in range(leads * other_leads * (max(leads, other_leads) <= _MOST_CROSSED)):
                one = whole(packed, a, column) + pair // other_leads
                other = whole(packed, b, column) + pair % other_leads
                gain = _product_gain(packed, node, one, other, residuals)
                if gain > best:
                    best, best_one, best_other = gain, one, other
    return best, best_one, best_other


@routine
def _product_gain(packed: PackedScore, node: int, one: int, other: int, residuals: int) -> float:
    product, weighted = line(packed, f.SPARE), line(packed, f.SPARE + 1)
    multiply(product, feature(packed, one), feature(packed, other))
    gain = _gain(packed, product, residuals)
    if gain < 1.0:
        return 0.0
    weights, n = f.weights_of(packed, node), real(packed, node, f.N)
    multiply(weighted, product, weights)
    return gain / max(dot(weighted, product) / n - (dot(weights, product) / n) ** 2, 0.1)


@routine
def _gain(packed: PackedScore, candidate: Floats, residuals: int) -> float:
    total = 0.0
    for number in range(residuals):
        total += dot(candidate, line(packed, f.RESIDUALS + number)) ** 2
    return total / 2
