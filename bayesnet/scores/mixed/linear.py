"""A measurement given parents of both kinds: a linear regression in each cell."""

import math

import numpy as np

from bayesnet._jit.compiling import inline
from bayesnet._jit.simd import LINE, triple_product
from bayesnet._utils.arrays import Parents
from bayesnet.scores.categorical.counting import CELLS
from bayesnet.scores.engine.packing import PARENT_LIMIT, PackedScore
from bayesnet.scores.gaussian import kernels as regression
from bayesnet.scores.gaussian.kernels import LOG_SCALES, SINGULAR, eliminate, error_of_row, regress
from bayesnet.scores.mixed.cells import (
    COUNTS,
    EQUATIONS,
    FEATURES,
    OWN,
    RESOLUTIONS,
    SQUARES,
    WEIGHT,
    load_lines,
    row_at,
    sort_rows,
    weight_of,
)

# Each cell's weight, degrees of freedom and sum of squares.
_FITS = OWN + PARENT_LIMIT + 2


@inline
def linear_fit(
    packed: PackedScore, node: int, measured: Parents, slopes: int, categories: int
) -> float:
    """The log likelihood of a measurement, with unbiased variances as in bnlearn."""
    ints, reals, work = packed.ints, packed.reals, packed.work
    n = reals[ints[COUNTS] + node]
    weakest, _, residual = regress(packed, node, measured, slopes)
    if not min(weakest, residual) >= SINGULAR or n - 1 - slopes <= 0:
        return -math.inf
    squares = residual * reals[ints[SQUARES] + node]
    overall = squares / (n - 1 - slopes)
    total = -n * reals[ints[LOG_SCALES] + node]
    if not categories:
        return total + _normal(n, squares, overall)
    cells = sort_rows(packed, node, categories)
    first, all_squares, all_degrees = 0, 0.0, 0.0
    for cell in range(cells):
        last = packed.tally[CELLS + cell]
        weight, degrees, squares = _fit_cell(packed, node, measured, slopes, first, last)
        if degrees >= 1.0:
            all_squares, all_degrees = all_squares + squares, all_degrees + degrees
        else:
            # The cell would be fitted perfectly, so it keeps the regression of all the rows.
            for position in range(first, last):
                row = row_at(packed, position)
                error = error_of_row(packed, node, measured, slopes, row)
                share = weight_of(packed, node, row)
                total += _normal(share, share * error * error, overall)
        fit = _FITS + 3 * cell
        work[fit], work[fit + 1], work[fit + 2] = weight, degrees, squares
        first = last
    within = max(all_squares / max(all_degrees, 1.0), overall * _trust(all_degrees))
    for fit in range(_FITS, _FITS + 3 * cells, 3):
        weight, degrees, squares = work[fit], work[fit + 1], work[fit + 2]
        if degrees >= 1.0:
            floor = max(within * _trust(degrees), reals[ints[RESOLUTIONS] + node])
            total += _normal(weight, squares, max(squares / degrees, floor))
    return total


@inline
def _trust(degrees: float) -> float:
    """How far below its peers a variance is believed: 100-fold for each degree of freedom."""
    return math.exp(-math.log(100.0) * min(degrees, 20.0))


@inline
def _normal(weight: float, squares: float, variance: float) -> float:
    return -0.5 * (weight * math.log(2 * math.pi * variance) + squares / variance)


@inline
def _fit_cell(
    packed: PackedScore, node: int, measured: Parents, slopes: int, first: int, last: int
) -> tuple[float, float, float]:
    """A cell's weight, residual degrees of freedom and residual sum of squares."""
    work, side = packed.work, slopes + 2
    equations = work[EQUATIONS:WEIGHT]
    for entry in range(side * side):
        equations[entry] = 0.0
    for start in range(first, last, LINE):
        length = min(LINE, last - start)
        load_lines(packed, node, measured, slopes, start, length)
        for j in range(1, side):
            # Values are taken relative to the cell's first, so that a constant is exactly zero.
            if start == first:
                work[OWN + j] = work[FEATURES + j * LINE]
            origin = work[OWN + j]
            for i in range(LINE):
                work[np.uint64(FEATURES + j * LINE + i)] -= origin
        for i in range(side):
            for j in range(i + 1):
                a, b = FEATURES + i * LINE, FEATURES + j * LINE
                equations[i * side + j] += triple_product(work, a, b, WEIGHT)
    weight = equations[0]
    if weight == 0.0:
        return 0.0, 0.0, 0.0
    for entry in range(side * side):
        equations[entry] /= weight
    eliminate(equations, side - 1, packed.ints[regression.BAYES])
    degrees = weight
    for j in range(side - 1):
        degrees -= equations[j * (side + 1)] >= SINGULAR
    return weight, degrees, max(equations[side * side - 1], 0.0) * weight
