"""Residual iterative conditional fitting (Drton and Richardson 2004) of one district.

The district's k nodes come first in every array, followed by their other parents.
"""

import math

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.graphs.walks import degree

# Planes of `square`, each k by k: the error covariance, its inverse, the residuals' covariance.
ERRORS, PRECISION, RESIDUALS = range(3)
# Planes of `wide`, each k by all: coefficients, and the residuals' covariance with the variables.
SLOPES, CROSS = range(2)

SINGULAR, UNCONVERGED = -1, -2
_TINY = 1e-13


@kernel
def fit_district(
    sample: Floats,
    parents: Parents,
    spouses: Parents,
    square: Floats,
    wide: Floats,
    gram: Floats,
    row: Floats,
    tolerance: float,
    max_sweeps: int,
) -> tuple[int, float]:
    """Fit to the correlation matrix `sample`, from zero coefficients and independent errors.

    `square` and `wide` arrive as zeros. Returns the number of sweeps, or SINGULAR or UNCONVERGED,
    and log det(errors) + trace(precision residuals).
    """
    size = len(parents)
    for i in range(size):
        square[ERRORS, i, i] = square[PRECISION, i, i] = 1.0
    for i in range(size):
        _update_residuals(sample, parents, square, wide, i)
    deviance = 0.0
    for sweep in range(max_sweeps):
        change = 0.0
        for i in range(size):
            deviance += math.log(_drop_from_precision(square[PRECISION], row, i))
            count = _fill_gram(sample, parents, spouses, square, wide, gram, row, i)
            variance = _regress(gram, count)
            if not variance > _TINY:
                return SINGULAR, math.nan
            deviance += math.log(variance)
            change += _store(parents, spouses, square, wide, gram, row, i, count)
            _update_residuals(sample, parents, square, wide, i)
        if change < tolerance or size == 1:
            for i in range(size):
                for j in range(size):
                    deviance += square[PRECISION, i, j] * square[RESIDUALS, i, j]
            return sweep + 1, deviance
    return UNCONVERGED, math.nan


@inline
def _drop_from_precision(precision: Floats, row: Floats, i: int) -> float:
    """Leave the inverse of the other nodes' error covariance. Returns i's old precision."""
    for j in range(len(row)):
        row[j] = precision[i, j]
    for j in range(len(row)):
        factor = row[j] / row[i]
        for other in range(len(row)):
            precision[j, other] -= factor * row[other]
    return row[i]


@inline
def _fill_gram(
    sample: Floats,
    parents: Parents,
    spouses: Parents,
    square: Floats,
    wide: Floats,
    gram: Floats,
    row: Floats,
    i: int,
) -> int:
    """The upper triangle of the covariance of i's parents, its pseudo-variables, and i itself."""
    first = degree(parents, i)
    count = first + degree(spouses, i)
    gram[count, count] = 1.0
    for a in range(first):
        gram[a, count] = sample[parents[i, a], i]
        for b in range(a, first):
            gram[a, b] = sample[parents[i, a], parents[i, b]]
    for a in range(first, count):
        spouse = spouses[i, a - first]
        gram[a, count] = _dot(square[PRECISION, spouse], wide[CROSS, :, i])
        for b in range(first):
            gram[b, a] = _dot(square[PRECISION, spouse], wide[CROSS, :, parents[i, b]])
        for j in range(len(row)):
            row[j] = _dot(square[PRECISION, spouse], square[RESIDUALS, j])
        for b in range(a, count):
            gram[a, b] = _dot(square[PRECISION, spouses[i, b - first]], row)
    return count


@inline
def _regress(gram: Floats, count: int) -> float:
    """Put the slopes of the last variable in the last column, and return its residual variance."""
    for pivot in range(count):
        if not gram[pivot, pivot] > _TINY:
            return 0.0
        for a in range(pivot + 1, count + 1):
            factor = gram[pivot, a] / gram[pivot, pivot]
            for b in range(a, count + 1):
                gram[a, b] -= factor * gram[pivot, b]
    for a in range(count - 1, -1, -1):
        for b in range(a + 1, count):
            gram[a, count] -= gram[a, b] * gram[b, count]
        gram[a, count] /= gram[a, a]
    return gram[count, count]


@inline
def _store(
    parents: Parents,
    spouses: Parents,
    square: Floats,
    wide: Floats,
    gram: Floats,
    row: Floats,
    i: int,
    count: int,
) -> float:
    """Take over i's new parameters, and return how far they moved."""
    first, change = degree(parents, i), 0.0
    for a in range(first):
        change += abs(gram[a, count] - wide[SLOPES, i, parents[i, a]])
        wide[SLOPES, i, parents[i, a]] = gram[a, count]
    # `row` becomes the regression of i's error on the other errors.
    for j in range(len(row)):
        row[j] = 0.0
        for a in range(first, count):
            row[j] += gram[a, count] * square[PRECISION, spouses[i, a - first], j]
    total = variance = gram[count, count]
    for a in range(first, count):
        spouse = spouses[i, a - first]
        change += 2 * abs(gram[a, count] - square[ERRORS, i, spouse])
        square[ERRORS, i, spouse] = square[ERRORS, spouse, i] = gram[a, count]
        total += gram[a, count] * row[spouse]
    change += abs(total - square[ERRORS, i, i])
    square[ERRORS, i, i], row[i] = total, -1.0
    for j in range(len(row)):
        factor = row[j] / variance
        for other in range(len(row)):
            square[PRECISION, j, other] += factor * row[other]
    return change


@inline
def _update_residuals(
    sample: Floats, parents: Parents, square: Floats, wide: Floats, i: int
) -> None:
    for other in range(len(sample)):
        wide[CROSS, i, other] = sample[i, other]
    for slot in range(degree(parents, i)):
        parent = parents[i, slot]
        for other in range(len(sample)):
            wide[CROSS, i, other] -= wide[SLOPES, i, parent] * sample[parent, other]
    for j in range(len(parents)):
        entry = wide[CROSS, i, j]
        for slot in range(degree(parents, j)):
            entry -= wide[SLOPES, j, parents[j, slot]] * wide[CROSS, i, parents[j, slot]]
        square[RESIDUALS, i, j] = square[RESIDUALS, j, i] = entry


@inline
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for position in range(len(first)):
        total += first[position] * second[position]
    return total
