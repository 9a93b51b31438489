"""A child with classes, whose parents all have few levels: a full table.

Each cell's Dirichlet prior is centred on the child's overall shares, so a rare level stays rare
where there are few rows. How far cells differ is averaged over a few concentrations.
"""

import math

from bayesnet._jit.compiling import routine
from bayesnet._jit.primitives import log_add
from bayesnet._utils.arrays import Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import real, whole
from bayesnet.scores.categorical.counting import (
    BIT_STARTS,
    BLOCKS,
    CELLS,
    LEVELS,
    MOST_BIT_CELLS,
    MOST_DENSE_CELLS,
    ROWS,
    count_by_bits,
    count_densely,
)
from bayesnet.scores.engine.packing import PackedScore

_MOST_CELLS_A_ROW = 10
_SPENT = 1.4  # about the least that a degree of freedom must add to chi-squared for a table to win
_CONCENTRATIONS = (0.4, 2.0, 10.0, 50.0)


@routine
def count_family(
    packed: PackedScore, node: int, parents: Parents, count: int, first: int, most: float
) -> int:
    """Count rows by the node, then `parents[first]`, then the rest. Returns the number of cells.

    That is 0 if some member has no codes, or if there would be more than `most`.
    """
    ints, tally = packed.ints, packed.tally
    size, sliced = 1.0, ints[BLOCKS] > 0
    for place in range(count + 1):
        member = f.member(parents, (first + place - 1) % count) if place else node
        if not whole(packed, member, f.TABULAR if place else f.CLASSES):
            return 0
        tally[place] = member
        size *= ints[ints[LEVELS] + member]
        sliced = sliced and ints[ints[BIT_STARTS] + member] >= 0
    if size > min(most, MOST_DENSE_CELLS):
        return 0
    cells, group = int(size), whole(packed, node, f.GROUP)
    if sliced and cells <= MOST_BIT_CELLS and 2 * cells * ints[BLOCKS] < ints[ROWS]:
        count_by_bits(ints, tally, group, count + 1, cells)
    else:
        count_densely(ints, tally, group, count + 1, cells)
    return cells


@routine
def table_fit(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The log Bayes factor against no parents. Leaves the best concentration in `work`."""
    n, work = real(packed, node, f.N), packed.work
    cells = count_family(packed, node, parents, count, 0, _MOST_CELLS_A_ROW * n) if count else 0
    if not cells:
        return -math.inf
    levels, unit = packed.ints[packed.ints[LEVELS] + node], packed.reals[packed.ints[f.UNIT]]
    counts, shares, contexts = packed.tally[CELLS:], work[f.SHARES :], cells // levels
    likelihood, seen = 0.0, 0
    for level in range(levels):
        shares[level] = 0.0
        for context in range(contexts):
            shares[level] += counts[level * contexts + context] * unit / n
        likelihood += n * shares[level] * math.log(max(shares[level], 1e-300))
        seen += shares[level] > 0.0
    total = best = -math.inf
    for concentration in _CONCENTRATIONS:
        origin = math.lgamma(concentration)
        # The shares were fitted too, so the table need not pay for one cell's worth of them.
        gain = (seen - 1) / 2 * math.log1p(n / contexts / (concentration + seen)) - likelihood
        for level in range(levels):
            prior = concentration * shares[level]
            empty = math.lgamma(prior) if prior else 0.0
            for context in range(contexts):
                mass = counts[level * contexts + context] * unit
                gain += math.lgamma(prior + mass) - empty if mass else 0.0
        for context in range(contexts):
            mass = 0.0
            for level in range(levels):
                mass += counts[level * contexts + context] * unit
            gain -= math.lgamma(concentration + mass) - origin if mass else 0.0
        if gain > best:
            best, work[f.CONCENTRATION] = gain, concentration
        total = log_add(total, gain)
    work[f.UNEXPLAINED] = 1.0
    return total - math.log(len(_CONCENTRATIONS)) - f.EDGE_COST * count


@routine
def table_surprise(
    packed: PackedScore, node: int, parents: Parents, count: int, tested: int
) -> float:
    """Pearson's statistic for `parents[tested]` given the rest, in deviations above its cost.

    It is NaN if the family has no table with enough rows.
    """
    cells = count_family(packed, node, parents, count, tested, real(packed, node, f.N) / 2)
    if not cells:
        return math.nan
    ints, counts, margins = packed.ints, packed.tally[CELLS:], packed.work[f.SHARES :]
    levels, others = ints[ints[LEVELS] + node], ints[ints[LEVELS] + parents[tested]]
    strata, statistic, freedom = cells // (levels * others), 0.0, 0
    for stratum in range(strata):
        total, columns, rows = 0.0, -1, -1
        for other in range(others):
            margins[other] = 0.0
            for level in range(levels):
                margins[other] += counts[(level * others + other) * strata + stratum]
            total += margins[other]
            columns += margins[other] > 0.0
        for level in range(levels if columns > 0 else 0):
            mass = squares = 0.0
            for other in range(others):
                cell = float(counts[(level * others + other) * strata + stratum])
                mass += cell
                squares += cell * cell / max(margins[other], 1.0)
            statistic += total * squares / mass - mass if mass else 0.0
            rows += mass > 0.0
        freedom += max(rows, 0) * max(columns, 0)
    return (statistic * packed.reals[ints[f.UNIT]] - _SPENT * freedom - 2) / math.sqrt(
        2 * freedom + 1
    )
