"""Rows sorted by the joint value of the categorical parents, and handed out a line at a time."""

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.simd import LINE
from bayesnet._utils.arrays import Parents
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.counting import CELLS, GROUP, label_rows
from bayesnet.scores.categorical.kernels import NUMBERS
from bayesnet.scores.engine.packing import MIXED_FIELDS, PARENT_LIMIT, PackedScore
from bayesnet.scores.gaussian import kernels as regression
from bayesnet.scores.gaussian.kernels import COLUMNS

(
    COUNTS,  # [node]: its sample size
    SQUARES,  # [node]: the sum of squares that a variance of 1 stands for
    RESOLUTIONS,  # [node]: the least variance that its rounding allows
) = range(MIXED_FIELDS, MIXED_FIELDS + 3)

# A logistic regression with more coefficients than this is not fitted.
MOST_COEFFICIENTS = 256

# `work` holds the regression of all the rows, the equations of one cell, a line of weights and one
# for each feature, and from OWN on whatever else the regression needs.
EQUATIONS = (PARENT_LIMIT + 1) ** 2
WEIGHT = EQUATIONS + (MOST_COEFFICIENTS + 1) ** 2
FEATURES = WEIGHT + LINE
OWN = FEATURES + (MOST_COEFFICIENTS + 1) * LINE


@routine
def sort_rows(packed: PackedScore, node: int, categories: int) -> int:
    """List the node's rows cell by cell, for `row_at`. Cell i ends at `tally[CELLS + i]`."""
    ints, tally = packed.ints, packed.tally
    rows = ints[counting.ROWS]
    weights = ints[counting.WEIGHTS] + ints[ints[GROUP] + node] * rows
    cells = label_rows(ints, tally, categories)
    for cell in range(cells):
        tally[CELLS + cell] = 0
    for row in range(rows):
        tally[CELLS + tally[CELLS + rows + row]] += ints[weights + row] > 0
    start = 0
    for cell in range(cells):
        start, tally[CELLS + cell] = start + tally[CELLS + cell], start
    for row in range(rows):
        if ints[weights + row] > 0:
            end = CELLS + tally[CELLS + rows + row]
            tally[CELLS + 2 * rows + tally[end]] = row
            tally[end] += 1
    return cells


@inline
def row_at(packed: PackedScore, position: int) -> int:
    return packed.tally[np.uint64(CELLS + 2 * packed.ints[counting.ROWS] + position)]


@inline
def weight_of(packed: PackedScore, node: int, row: int) -> float:
    ints = packed.ints
    whole = ints[ints[counting.WEIGHTS] + ints[ints[GROUP] + node] * ints[counting.ROWS] + row]
    return whole * packed.reals[ints[NUMBERS] + 1]


@routine
def load_lines(
    packed: PackedScore, node: int, measured: Parents, slopes: int, first: int, length: int
) -> None:
    """Fill the lines of the weights and the features: 1, the continuous parents, and the node."""
    ints, reals, work = packed.ints, packed.reals, packed.work
    for i in range(LINE):
        work[WEIGHT + i], work[FEATURES + i] = 0.0, 1.0
    for i in range(length):
        work[WEIGHT + i] = weight_of(packed, node, row_at(packed, first + i))
    for j in range(slopes + 1):
        column = ints[COLUMNS] + (int(measured[j]) if j < slopes else node) * ints[regression.ROWS]
        line = FEATURES + (j + 1) * LINE
        for i in range(length):
            work[np.uint64(line + i)] = reals[np.uint64(column + row_at(packed, first + i))]
        for i in range(length, LINE):
            work[np.uint64(line + i)] = 0.0
