"""A child with classes: a cumulative or a multinomial logit, by Newton's method.

Rows are taken class by class. The coefficients start with one for each class but one: the
thresholds, or the intercepts. The equations hold minus the Hessian, and below it the gradient.
"""

import math

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.vectors import assign, multiply
from bayesnet._utils.arrays import Ints, Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import feature, line, own_tally, real, whole
from bayesnet.scores.adaptive.forms.links import SORTED_WEIGHTS, cumulative, multinomial
from bayesnet.scores.adaptive.forms.noise import weighted_squares
from bayesnet.scores.adaptive.forms.terms import (
    linear_terms,
    parameters_of_term,
    propose_terms,
    term_cost,
)
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.gaussian.kernels import back_substitute, eliminate

_TOLERANCE = 0.05  # nats


@routine
def logit_fit(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The gain in log likelihood over no parents, less the costs."""
    own, width = own_tally(packed), parameters_of_term(packed, node)
    terms, classes = own[f.TERMS :], whole(packed, node, f.CLASSES)
    length, cost = linear_terms(packed, node, parents, count, False, terms)
    if not length or classes - 1 + (length - 1) * width > f.MOST_COEFFICIENTS:
        return -math.inf
    lists = packed.ints[packed.ints[f.LISTS] + whole(packed, node, f.LIST) :]
    ends, rows = lists[:classes], lists[classes : classes + lists[classes - 1]]
    if own[f.FORM] == f.LEAVING:
        own[f.ENDS], own[f.ENDS + 1] = ends[0], ends[classes - 1]
        ends = own[f.ENDS : f.ENDS + 2]
    elif own[f.FORM] == f.ABOVE:
        for level in range(1, classes):
            own[f.ENDS + level - 1] = ends[level] - ends[0]
        ends, rows = own[f.ENDS : f.ENDS + classes - 1], rows[ends[0] :]
    empty = _start(packed, node, ends, rows)
    _enter(packed, node, len(ends) - 1, rows, terms, 0, length)
    value = _maximise(packed, node, ends, length)
    while count:
        tests = _scale_residuals(packed, node, rows)
        longer = propose_terms(packed, node, parents, count, tests, False, terms, length)
        if longer == length:
            break
        _enter(packed, node, len(ends) - 1, rows, terms, length, longer)
        better = _maximise(packed, node, ends, longer)
        price = (longer - length) * term_cost(packed, node, longer - 1)
        if not better - value > price:
            _maximise(packed, node, ends, length)
            break
        value, cost, length = better, cost + price, longer
    own[f.TERM_COUNT] = length
    packed.work[f.UNEXPLAINED] = math.exp(2 * (empty - value) / real(packed, node, f.N))
    return value - empty - cost


@inline
def _start(packed: PackedScore, node: int, ends: Ints, rows: Ints) -> float:
    """Fit the classes' shares alone, and return that log likelihood."""
    weights, sorted_weights = f.weights_of(packed, node), line(packed, SORTED_WEIGHTS)
    coefficients, n = packed.work[f.COEFFICIENTS :], 0.0
    for place in range(len(rows)):
        sorted_weights[place] = weights[rows[place]]
        n += sorted_weights[place]
    value = below = first = 0.0
    for level in range(len(ends)):
        mass = 0.0
        for place in range(ends[level - 1] if level else 0, ends[level]):
            mass += sorted_weights[place]
        if not level:
            first = mass
        elif own_tally(packed)[f.FORM] == f.MULTINOMIAL:
            coefficients[level - 1] = math.log(mass / first)
        else:
            coefficients[level - 1] = math.log(below / (n - below))
        value += mass * math.log(mass / n)
        below += mass
    return value


@routine
def _enter(
    packed: PackedScore, node: int, offset: int, rows: Ints, terms: Ints, start: int, stop: int
) -> None:
    """Write out some terms in the order of `rows`, and give them coefficients of 0 and priors."""
    width = parameters_of_term(packed, node)
    squares = line(packed, f.SPARE)[: len(rows)]
    for term in range(start, stop):
        values = line(packed, f.DESIGN + term)
        one, other = feature(packed, terms[2 * term]), feature(packed, terms[2 * term + 1])
        for place in range(len(rows)):
            values[place] = one[np.uint64(rows[place])] * other[np.uint64(rows[place])]
        # A standardized term that is rarely far from 0 needs a small slope to do much.
        multiply(squares, values, values)
        kurtosis = weighted_squares(squares, line(packed, SORTED_WEIGHTS)) / real(packed, node, f.N)
        for part in range(width if term else 0):
            place = offset + (term - 1) * width + part
            packed.work[f.COEFFICIENTS + place] = 0.0
            packed.work[f.PRECISIONS + place] = packed.work[f.RIDGE] * max(kurtosis, 1.0)


@routine
def _maximise(packed: PackedScore, node: int, ends: Ints, length: int) -> float:
    work, first = packed.work, len(ends) - 1
    coefficients, step, equations = work[f.COEFFICIENTS :], work[f.STEP :], work[f.EQUATIONS :]
    size = first + (length - 1) * parameters_of_term(packed, node)
    side, best = size + 1, -math.inf
    for _ in range(60):
        own_tally(packed)[f.PASSES] += (size - first + 8) ** 2 // 2
        for entry in range(side * side):
            equations[entry] = 0.0
        if own_tally(packed)[f.FORM] == f.MULTINOMIAL:
            value = multinomial(packed, ends, length, side)
        else:
            value = cumulative(packed, ends, length, side)
        for i in range(first, size):
            precision = work[f.PRECISIONS + i]
            value -= precision / 2 * coefficients[i] ** 2
            equations[i * side + i] += precision
            equations[size * side + i] -= precision * coefficients[i]
        if not value >= best:
            for i in range(size):
                step[i] /= 2
                coefficients[i] -= step[i]
            continue
        best = value
        eliminate(equations, size, 0)
        promised = -equations[size * side + size] / 2
        back_substitute(equations, size)
        for i in range(size):
            step[i] = equations[size * side + i]
            coefficients[i] += step[i]
        if promised < _TOLERANCE:
            return best + promised
    return best


@inline
def _scale_residuals(packed: PackedScore, node: int, rows: Ints) -> int:
    """Put the links' residuals back in the table's order, for score tests. Returns their number."""
    weights = line(packed, SORTED_WEIGHTS)[: len(rows)]
    width = parameters_of_term(packed, node)
    tests = width + 1 if width > 1 else 1
    for number in range(tests):
        residuals, out = (
            line(packed, f.CHANCES + number)[: len(rows)],
            line(packed, f.RESIDUALS + number),
        )
        # One more class than free ones is tested, so each counts a little less.
        factor = math.sqrt(width / tests / max(weighted_squares(residuals, weights), 1.0))
        assign(out, 0.0, feature(packed, 0))
        for place in range(len(rows)):
            out[np.uint64(rows[place])] = factor * weights[place] * residuals[place]
    return tests
