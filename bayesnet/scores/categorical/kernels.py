"""The kernel of the scores for categories.

BDeu and the log likelihood are both g(parents and node) - g(parents), where g sums one term for
each cell of a set's table of counts. Families share these sets, so g is cached. Terms are rounded
to integers, which makes g independent of the order of the cells.
"""

import math

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Ints, Parents
from bayesnet.scores.categorical.counting import (
    BIT_STARTS,
    BLOCKS,
    CELLS,
    GROUP,
    LEVELS,
    MOST_BIT_CELLS,
    MOST_DENSE_CELLS,
    ROWS,
    count_by_bits,
    count_densely,
    count_sparsely,
)
from bayesnet.scores.engine.cache import extend, locate, recall, remember
from bayesnet.scores.engine.packing import (
    MULTINOMIAL_FIELDS,
    PARENT_LIMIT,
    REGRESSION_FIELDS,
    PackedScore,
)

(
    NUMBERS,  # the prior sample size (0 for the likelihood), one unit of weight, units in one nat
    PENALTIES,  # [node]: the cost of a parameter
    TERM_WIDTH,  # counts below this have their term stored
    TERM_ROWS,  # [cells]: where the stored terms of such a table start, from the end of the memo
) = range(MULTINOMIAL_FIELDS, REGRESSION_FIELDS)

MOST_TABULATED_CELLS = 4096
# Larger tables have small counts, and keep their terms in the gap before the counts.
_SPARE_TERMS, _SPARE_WIDTH = PARENT_LIMIT + 1, 64


def count_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """BDeu, or the penalized log likelihood."""
    return table_score(packed, node, parents, count)


@inline
def table_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The score of a category whose parents are categories."""
    ints, reals, memo, tally = packed.ints, packed.reals, packed.memo, packed.tally
    group, levels = ints[ints[GROUP] + node], ints[ints[LEVELS] + node]
    slot, check = locate(memo, group, parents, count)
    joint_slot, joint_check = extend(memo, slot, check, node)
    has_margin, margin = recall(memo, slot, check)
    has_joint, joint = recall(memo, joint_slot, joint_check)
    configurations = 1.0
    tally[0] = node
    for position in range(count):
        tally[position + 1] = parents[position]
        configurations *= ints[ints[LEVELS] + parents[position]]
    if not (has_joint and has_margin):
        if has_joint:
            tally[0] = tally[count]
        whole, part = _tabulate(packed, group, count + 1 - has_joint, has_joint or has_margin)
        if not has_joint:
            joint = whole
            remember(memo, joint_slot, joint_check, joint)
        if not has_margin:
            margin = whole if has_joint else part
            remember(memo, slot, check, margin)
    penalty = reals[ints[PENALTIES] + node] * configurations * (levels - 1)
    return (joint - margin) / reals[ints[NUMBERS] + 2] - penalty


@inline
def _tabulate(packed: PackedScore, group: int, members: int, whole_only: bool) -> tuple[int, int]:
    """g of the set `tally[:members]`, and of that set without its first member."""
    ints, tally = packed.ints, packed.tally
    size, sliced = 1.0, ints[BLOCKS] > 0 and members > 0
    for position in range(members):
        size *= ints[ints[LEVELS] + tally[position]]
        sliced = sliced and ints[ints[BIT_STARTS] + tally[position]] >= 0
    levels = ints[ints[LEVELS] + tally[0]]
    dense = size <= min(MOST_DENSE_CELLS, 8 * ints[ROWS] + 64)
    cells = int(size) if dense else count_sparsely(ints, tally, group, members)
    if dense and sliced and cells <= MOST_BIT_CELLS and 2 * cells * ints[BLOCKS] < ints[ROWS]:
        count_by_bits(ints, tally, group, members, cells)
    elif dense:
        count_densely(ints, tally, group, members, cells)
    whole = _sum_terms(packed, cells, size)
    if whole_only:
        return whole, 0
    if dense:
        cells //= levels
        for level in range(1, levels):
            for cell in range(cells):
                tally[np.uint64(CELLS + cell)] += tally[np.uint64(CELLS + level * cells + cell)]
    else:
        tally[0] = tally[members - 1]
        cells = count_sparsely(ints, tally, group, members - 1)
    return whole, _sum_terms(packed, cells, size / levels)


@routine
def _sum_terms(packed: PackedScore, cells: int, size: float) -> int:
    """g, from the first `cells` counts of a table that has `size` cells in all."""
    ints, reals, tally = packed.ints, packed.reals, packed.tally
    alpha, unit = reals[ints[NUMBERS]] / size, reals[ints[NUMBERS] + 1]
    terms: Ints = packed.memo
    width = ints[TERM_WIDTH]
    index = 1 if alpha == 0.0 else int(size) if size <= MOST_TABULATED_CELLS else 0
    start = len(terms) - ints[ints[TERM_ROWS] + index]
    if start == len(terms):
        terms, start, width = tally, _SPARE_TERMS, min(width, _SPARE_WIDTH)
        for count in range(width):
            terms[start + count] = 0
    # Terms are stored plus one, so that zero can mean "not yet".
    total, empty = -cells, math.nan
    for cell in range(cells):
        count = tally[np.uint64(CELLS + cell)]
        term = terms[np.uint64(start + count)] if count < width else 0
        if term == 0:
            weight = count * unit
            if alpha > 0.0:
                empty = math.lgamma(alpha) if math.isnan(empty) else empty
                nats = math.lgamma(alpha + weight) - empty if count else 0.0
            else:
                nats = weight * math.log(weight) if count else 0.0
            term = int(nats * reals[ints[NUMBERS] + 2]) + 1
            if count < width:
                terms[start + count] = term
        total += term
    return total
