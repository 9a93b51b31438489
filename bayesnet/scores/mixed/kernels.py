"""The kernel of the score for mixed data."""

import math

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.counting import CELLS, LEVELS
from bayesnet.scores.categorical.kernels import PENALTIES, table_score
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.mixed.cells import COUNTS, MOST_COEFFICIENTS, sort_rows
from bayesnet.scores.mixed.linear import linear_fit
from bayesnet.scores.mixed.logistic import WORK_SIZE, logistic_fit


def scratch_sizes(rows: int) -> tuple[int, int]:
    """The lengths of `work` and `tally`."""
    return WORK_SIZE + 3 * rows, counting.tally_size(rows) + MOST_COEFFICIENTS


def mixed_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The penalized log likelihood. The categorical parents are listed at the start of `tally`."""
    ints, tally = packed.ints, packed.tally
    levels = ints[ints[LEVELS] + node]
    # The gap before the counts has room for the continuous parents.
    measured = tally[CELLS - 32 : CELLS].view(np.int16)
    categories, slopes, configurations = 0, 0, 1.0
    for position in range(count):
        parent = parents[position]
        if ints[ints[LEVELS] + parent]:
            tally[categories] = parent
            categories += 1
            configurations *= ints[ints[LEVELS] + parent]
        else:
            measured[slopes] = parent
            slopes += 1
    if levels and not slopes:
        return table_score(packed, node, parents, count)
    parameters = (levels - 1) * (slopes + 1) * (slopes + 2) // 2 if levels else slopes + 2
    penalty = packed.reals[ints[PENALTIES] + node] * configurations * parameters
    if packed.reals[ints[COUNTS] + node] == 0.0:
        return -penalty
    if not levels:
        return linear_fit(packed, node, measured, slopes, categories) - penalty
    if parameters > MOST_COEFFICIENTS:
        return -math.inf
    total, first = 0.0, 0
    for cell in range(sort_rows(packed, node, categories)):
        total += logistic_fit(packed, node, measured, slopes, first, tally[CELLS + cell])
        first = tally[CELLS + cell]
    return total - penalty
