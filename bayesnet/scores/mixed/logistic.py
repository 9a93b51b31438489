"""A category given parents of both kinds: a multinomial logistic regression in each cell.

The logits are quadratic in the continuous parents, which is what Bayes' rule makes of a Gaussian
for each level. So an edge between a category and a measurement has as many parameters one way as
the other, and counting parameters does not orient it.
"""

import math

import numpy as np

from bayesnet._jit.compiling import inline
from bayesnet._jit.simd import LINE, triple_product
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.scores.categorical.counting import LEVELS, code_of
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.gaussian import kernels as regression
from bayesnet.scores.gaussian.kernels import back_substitute, eliminate
from bayesnet.scores.mixed.cells import (
    EQUATIONS,
    FEATURES,
    MOST_COEFFICIENTS,
    OWN,
    WEIGHT,
    load_lines,
    row_at,
    weight_of,
)

# The precision of a normal prior on standardized slopes. It matters only where the levels separate.
_RIDGE = 1e-4
_TOLERANCE = 1e-7

_PRODUCT, _CLASS, _CHANCES = OWN, OWN + LINE, OWN + 2 * LINE
_COEFFICIENTS = _CHANCES + MOST_COEFFICIENTS * LINE
_STEP = _COEFFICIENTS + MOST_COEFFICIENTS
_TOTALS = _STEP + MOST_COEFFICIENTS
WORK_SIZE = _TOTALS + MOST_COEFFICIENTS


@inline
def logistic_fit(
    packed: PackedScore, node: int, measured: Parents, slopes: int, first: int, last: int
) -> float:
    """The largest log likelihood of one cell's levels, by Newton's method with step halving."""
    work, width = packed.work, (slopes + 1) * (slopes + 2) // 2
    classes = _number_classes(packed, node, first, last)
    if classes < 2:
        return 0.0
    size = (classes - 1) * width
    equations = work[EQUATIONS:WEIGHT]
    for i in range(size):
        odds = work[_TOTALS + i // width] / work[_TOTALS + classes - 1]
        work[_COEFFICIENTS + i] = 0.0 if i % width else math.log(odds)
    best = -math.inf
    for _ in range(200):
        value = _start_equations(work, classes, width)
        for start in range(first, last, LINE):
            length = min(LINE, last - start)
            load_lines(packed, node, measured, slopes, start, length)
            _add_products(work, slopes)
            value += _predict(packed, node, classes, width, start, length)
            _add_equations(work, classes, width)
        if not value >= best:
            for i in range(size):
                work[_STEP + i] /= 2
                work[_COEFFICIENTS + i] -= work[_STEP + i]
            continue
        best = value
        eliminate(equations, size, packed.ints[regression.BAYES])
        promised = -0.5 * equations[size * (size + 2)]
        if promised < _TOLERANCE:
            return best + promised
        back_substitute(equations, size)
        for i in range(size):
            work[_STEP + i] = equations[size * (size + 1) + i]
            work[_COEFFICIENTS + i] += work[_STEP + i]
    return best


@inline
def _add_products(work: Floats, slopes: int) -> None:
    """Follow the lines of the continuous parents with their squares and products."""
    line = FEATURES + (slopes + 1) * LINE
    for a in range(1, slopes + 1):
        for b in range(1, a + 1):
            one, other = FEATURES + a * LINE, FEATURES + b * LINE
            for i in range(LINE):
                work[np.uint64(line + i)] = work[np.uint64(one + i)] * work[np.uint64(other + i)]
            line += LINE


@inline
def _number_classes(packed: PackedScore, node: int, first: int, last: int) -> int:
    """Number the levels that occur in a cell, for `_class_of`, and total their weights."""
    ints, work, tally = packed.ints, packed.work, packed.tally
    numbers = len(tally) - MOST_COEFFICIENTS
    for level in range(ints[ints[LEVELS] + node]):
        tally[numbers + level] = -1
    classes = 0
    for position in range(first, last):
        row = row_at(packed, position)
        level = code_of(ints, node, row)
        if tally[numbers + level] < 0:
            tally[numbers + level], work[_TOTALS + classes] = classes, 0.0
            classes += 1
        work[_TOTALS + tally[numbers + level]] += weight_of(packed, node, row)
    return classes


@inline
def _class_of(packed: PackedScore, node: int, position: int) -> int:
    level = code_of(packed.ints, node, row_at(packed, position))
    return packed.tally[len(packed.tally) - MOST_COEFFICIENTS + level]


@inline
def _start_equations(work: Floats, classes: int, width: int) -> float:
    """Set the negated Hessian, and below it the gradient, to the prior's. Returns its log density.

    Slopes shrink towards their mean over the classes, so no class is special.
    """
    size = (classes - 1) * width
    value = 0.0
    for i in range(size):
        gradient = 0.0
        for j in range(size):
            related = i % width == j % width and i % width > 0
            curvature = _RIDGE * ((i == j) - 1.0 / classes) if related else 0.0
            work[EQUATIONS + i * (size + 1) + j] = curvature
            gradient -= curvature * work[_COEFFICIENTS + j]
        work[EQUATIONS + size * (size + 1) + i] = gradient
        value += 0.5 * gradient * work[_COEFFICIENTS + i]
    work[EQUATIONS + size * (size + 2)] = 0.0
    return value


@inline
def _predict(
    packed: PackedScore, node: int, classes: int, width: int, first: int, length: int
) -> float:
    """Fill one line of probabilities for each class but the last. Returns the log likelihood."""
    work = packed.work
    for k in range(classes - 1):
        logits = _CHANCES + k * LINE
        for i in range(LINE):
            work[np.uint64(logits + i)] = 0.0
        for j in range(width):
            coefficient, feature = work[_COEFFICIENTS + k * width + j], FEATURES + j * LINE
            for i in range(LINE):
                work[np.uint64(logits + i)] += coefficient * work[np.uint64(feature + i)]
    value = 0.0
    for i in range(LINE):
        work[_CLASS + i] = 0.0
    for i in range(length):
        own, top, chosen = _class_of(packed, node, first + i), 0.0, 0.0
        work[_CLASS + i] = own
        for k in range(classes - 1):
            logit = work[np.uint64(_CHANCES + k * LINE + i)]
            top = max(top, logit)
            chosen += logit * (k == own)
        # Logits are shifted only if they could overflow, which saves an exponential.
        shift, total = (top, math.exp(-top)) if top > 500.0 else (0.0, 1.0)
        for k in range(classes - 1):
            at = np.uint64(_CHANCES + k * LINE + i)
            work[at] = math.exp(work[at] - shift)
            total += work[at]
        for k in range(classes - 1):
            work[np.uint64(_CHANCES + k * LINE + i)] /= total
        value += work[WEIGHT + i] * (chosen - shift - math.log(total))
    return value


@inline
def _add_equations(work: Floats, classes: int, width: int) -> None:
    side = (classes - 1) * width + 1
    for k in range(classes - 1):
        chances = _CHANCES + k * LINE
        for i in range(LINE):
            work[_PRODUCT + i] = (work[_CLASS + i] == k) - work[np.uint64(chances + i)]
        for a in range(width):
            gradient = triple_product(work, FEATURES + a * LINE, WEIGHT, _PRODUCT)
            work[EQUATIONS + (side - 1) * side + k * width + a] += gradient
        for other in range(k + 1):
            for i in range(LINE):
                spread = (other == k) - work[np.uint64(_CHANCES + other * LINE + i)]
                work[_PRODUCT + i] = spread * work[np.uint64(chances + i)] * work[WEIGHT + i]
            corner = EQUATIONS + (k * side + other) * width
            for a in range(width):
                for b in range(a + 1):
                    entry = triple_product(work, FEATURES + a * LINE, FEATURES + b * LINE, _PRODUCT)
                    work[corner + a * side + b] += entry
                    if b < a:
                        work[corner + b * side + a] += entry
