"""The log likelihoods of the two logits, with their derivatives. `logit.py` gives the layout.

Each leaves its residuals in the lines of chances.
"""

import math

from bayesnet._jit.compiling import routine
from bayesnet._jit.vectors import add, assign, dot, exp, log, multiply, vectorised, view
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.engine.packing import PackedScore

_FIRST, _SECOND, _THIRD, _FOURTH, SORTED_WEIGHTS = range(f.SPARE + 2, f.SPARE + 7)


@view
def _part(packed: PackedScore, number: int, start: int, stop: int) -> Floats:
    return f.line(packed, number)[start:stop]


@routine
def cumulative(packed: PackedScore, ends: Ints, length: int, side: int) -> float:
    """P(class <= c) = logistic(threshold c - the sum of the terms)."""
    coefficients, equations = packed.work[f.COEFFICIENTS :], packed.work[f.EQUATIONS :]
    cuts, rows, gradient = len(ends) - 1, ends[len(ends) - 1], equations[(side - 1) * side :]
    residuals, weights = _part(packed, f.CHANCES, 0, rows), _part(packed, SORTED_WEIGHTS, 0, rows)
    assign(residuals, 0.0, weights)
    for term in range(1, length):
        add(residuals, coefficients[cuts + term - 1], f.line(packed, f.DESIGN + term))
    value = 0.0
    for level in range(cuts + 1):
        value += _add_class(packed, level, ends[level - 1] if level else 0, ends, length, side)
    curvatures, weighted = _part(packed, _FIRST, 0, rows), _part(packed, _THIRD, 0, rows)
    add(curvatures, 1.0, f.line(packed, _SECOND))
    multiply(weighted, residuals, weights)
    for term in range(1, length):
        gradient[cuts + term - 1] = dot(weighted, f.line(packed, f.DESIGN + term))
    for term in range(1, length):
        multiply(weighted, curvatures, f.line(packed, f.DESIGN + term))
        for other in range(1, term + 1):
            entry = (cuts + term - 1) * side + cuts + other - 1
            equations[entry] = dot(weighted, f.line(packed, f.DESIGN + other))
    return value


@routine
def _add_class(
    packed: PackedScore, level: int, start: int, ends: Ints, length: int, side: int
) -> float:
    """A class's chance is F(upper) (1 - F(lower)) (1 - exp(lower - upper)), for the logistic F."""
    thresholds, equations = packed.work[f.COEFFICIENTS :], packed.work[f.EQUATIONS :]
    cuts, stop, gradient = len(ends) - 1, ends[level], equations[(side - 1) * side :]
    above, below = _part(packed, _FIRST, start, stop), _part(packed, _SECOND, start, stop)
    top = exp(-thresholds[level]) if level < cuts else 0.0
    bottom = exp(thresholds[level - 1]) if level else 0.0
    weights = _part(packed, SORTED_WEIGHTS, start, stop)
    value, mass, up, down = _class_rows(
        _part(packed, f.CHANCES, start, stop), weights, top, bottom, above, below
    )
    ratio = top * bottom
    if not ratio < 1.0:
        return -math.inf
    pull, bend = mass * ratio / (1 - ratio), mass * ratio / (1 - ratio) ** 2
    for cut in range(max(level - 1, 0), min(level + 1, cuts)):
        curvatures = above if cut == level else below
        gradient[cut] += up + pull if cut == level else -down - pull
        equations[cut * side + cut] += bend + dot(curvatures, f.feature(packed, 0))
        for term in range(1, length):
            values = _part(packed, f.DESIGN + term, start, stop)
            equations[(cuts + term - 1) * side + cut] -= dot(curvatures, values)
    if 0 < level < cuts:
        equations[level * side + level - 1] = -bend
    return value + mass * math.log1p(-ratio)


@vectorised
def _class_rows(
    sums: Floats, weights: Floats, top: float, bottom: float, above: Floats, below: Floats
) -> tuple[float, float, float, float]:
    """Turn the sums of terms into residuals, and fill in the curvature from each threshold."""
    value = mass = up = down = 0.0
    for i in range(len(sums)):
        odds, weight = exp(sums[i]), weights[i]
        under, over = 1 / (1 + odds * top), odds / (odds + bottom)
        value += weight * log(under * over + 1e-300)
        mass += weight
        up += weight * (1 - under)
        down += weight * (1 - over)
        sums[i] = under - over
        above[i], below[i] = weight * under * (1 - under), weight * over * (1 - over)
    return value, mass, up, down


@routine
def multinomial(packed: PackedScore, ends: Ints, length: int, side: int) -> float:
    """The log odds of each class against the first are a sum of the terms."""
    equations, width, rows = packed.work[f.EQUATIONS :], len(ends) - 1, ends[len(ends) - 1]
    value, weights = _fill_chances(packed, ends, length), _part(packed, SORTED_WEIGHTS, 0, rows)
    curvatures, weighted = _part(packed, _FIRST, 0, rows), _part(packed, _SECOND, 0, rows)
    for one in range(width):
        chances = f.line(packed, f.CHANCES + one + 1)
        for other in range(one + 1):
            _covary(
                curvatures, weights, chances, f.line(packed, f.CHANCES + other + 1), one == other
            )
            for a in range(length):
                multiply(weighted, curvatures, f.line(packed, f.DESIGN + a))
                for b in range(a + 1):
                    entry = dot(weighted, f.line(packed, f.DESIGN + b))
                    equations[(a * width + one) * side + b * width + other] = entry
                    if b < a:
                        equations[(a * width + other) * side + b * width + one] = entry
    for level in range(width + 1):
        residuals = _part(packed, f.CHANCES + level, 0, rows)
        assign(residuals, -1.0, residuals)
        add(residuals[ends[level - 1] if level else 0 : ends[level]], 1.0, f.feature(packed, 0))
        multiply(weighted, residuals, weights)
        for term in range(length if level else 0):
            entry = dot(weighted, f.line(packed, f.DESIGN + term))
            equations[(side - 1) * side + term * width + level - 1] = entry
    return value


@routine
def _fill_chances(packed: PackedScore, ends: Ints, length: int) -> float:
    coefficients, width, rows = packed.work[f.COEFFICIENTS :], len(ends) - 1, ends[len(ends) - 1]
    totals, value = _part(packed, _FIRST, 0, rows), 0.0
    assign(totals, 0.0, f.feature(packed, 0))
    for level in range(width + 1):
        logits = _part(packed, f.CHANCES + level, 0, rows)
        assign(logits, 0.0, totals)
        for term in range(length if level else 0):
            add(logits, coefficients[term * width + level - 1], f.line(packed, f.DESIGN + term))
        _exponentiate(logits, totals)
    for level in range(width + 1):
        start, chances = ends[level - 1] if level else 0, _part(packed, f.CHANCES + level, 0, rows)
        _divide(chances, totals)
        value += _sum_logs(chances[start : ends[level]], _part(packed, SORTED_WEIGHTS, start, rows))
    return value


@vectorised
def _exponentiate(logits: Floats, totals: Floats) -> None:
    for i in range(len(logits)):
        logits[i] = exp(logits[i])
        totals[i] += logits[i]


@vectorised
def _divide(values: Floats, totals: Floats) -> None:
    for i in range(len(values)):
        values[i] /= totals[i]


@vectorised
def _sum_logs(chances: Floats, weights: Floats) -> float:
    total = 0.0
    for i in range(len(chances)):
        total += weights[i] * log(chances[i])
    return total


@vectorised
def _covary(out: Floats, weights: Floats, one: Floats, other: Floats, same: bool) -> None:
    diagonal = 1.0 if same else 0.0
    for i in range(len(out)):
        out[i] = weights[i] * one[i] * (diagonal - other[i])
