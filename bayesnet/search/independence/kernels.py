"""The inner loops of the independence tests."""

import math

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Floats, Ints, Parents

# A residual variance below this share of the total is rounding error.
TINY = 1e-12

# Planes of the work array. Row l of each is conditional on the first l chosen variables.
_FACTOR, _VARIANCE, _WITH_X, _WITH_Y = range(4)


@kernel
def scan_subsets(
    correlation: Floats,
    pool: Ints,
    fixed: int,
    chosen: Ints,
    best: Ints,
    bound: float,
    budget: int,
    work: Floats,
) -> tuple[float, bool]:
    """Seek a subset that brings the squared partial correlation of x and y below `bound`.

    `pool` ends with x and y. Subsets are positions in it, taken in lexicographic order from
    `chosen` on, and all keep its first `fixed` entries. A hit is written to `best` and lowers the
    bound. Returns the bound and whether the scan is over. If not, it has tried about `budget`
    subsets and can go on from `chosen`.
    """
    x, y, last = len(pool) - 2, len(pool) - 1, len(chosen) - 1
    for other in range(len(pool)):
        work[_VARIANCE, 0, other] = 1.0
        work[_WITH_X, 0, other] = correlation[pool[x], pool[other]]
        work[_WITH_Y, 0, other] = correlation[pool[y], pool[other]]
    changed = 0
    while budget > 0:
        for level in range(changed, last):
            _condition(correlation, pool, chosen[level], level, work)
        for other in range(chosen[last], x):
            variance = work[_VARIANCE, last, other]
            with_x, with_y = work[_WITH_X, last, other], work[_WITH_Y, last, other]
            # These three are multiplied by `variance`, which saves a division.
            xx = work[_WITH_X, last, x] * variance - with_x * with_x
            yy = work[_WITH_Y, last, y] * variance - with_y * with_y
            xy = work[_WITH_X, last, y] * variance - with_x * with_y
            if xy * xy < bound * xx * yy and variance > TINY and min(xx, yy) > TINY * variance:
                bound = xy * xy / (xx * yy)
                for level in range(last):
                    best[level] = chosen[level]
                best[last] = other
        budget -= x - chosen[last]
        changed = last - 1
        while changed >= fixed and chosen[changed] + last - changed == x - 1:
            changed -= 1
        if changed < fixed:
            return bound, True
        chosen[changed] += 1
        for level in range(changed, last):
            chosen[level + 1] = chosen[level] + 1
    return bound, False


@inline
def _condition(correlation: Floats, pool: Ints, pivot: int, level: int, work: Floats) -> None:
    """One step of Cholesky's method, on the variables after `pivot`."""
    variance = work[_VARIANCE, level, pivot]
    scale = 1 / math.sqrt(variance) if variance > TINY else 0.0
    on_x, on_y = work[_WITH_X, level, pivot] * scale, work[_WITH_Y, level, pivot] * scale
    for other in range(pivot + 1, len(pool)):
        entry = correlation[pool[pivot], pool[other]]
        for earlier in range(level):
            entry -= work[_FACTOR, earlier, pivot] * work[_FACTOR, earlier, other]
        entry *= scale
        work[_FACTOR, level, other] = entry
        work[_VARIANCE, level + 1, other] = work[_VARIANCE, level, other] - entry * entry
        work[_WITH_X, level + 1, other] = work[_WITH_X, level, other] - entry * on_x
        work[_WITH_Y, level + 1, other] = work[_WITH_Y, level, other] - entry * on_y


@kernel
def g_squared(
    codes: Parents, weights: Floats, levels: Ints, nodes: Ints, cells: Ints, counts: Floats
) -> tuple[float, int]:
    """G-squared of the last two of `nodes` given the others, and its degrees of freedom.

    A level that does not occur in a stratum does not count there. `cells` (one per row) and
    `counts` (the table, then a row of it) arrive as zeros.
    """
    for node in nodes:
        for row in range(len(cells)):
            cells[row] = cells[row] * levels[node] + codes[node, row]
    for row in range(len(cells)):
        counts[cells[row]] += weights[row]
    height, width = levels[nodes[-2]], levels[nodes[-1]]
    margin = len(counts) - width
    statistic, freedom = 0.0, 0
    for start in range(0, margin, height * width):
        total, rows, columns = 0.0, 0, 0
        for j in range(width):
            counts[margin + j] = 0.0
            for i in range(height):
                counts[margin + j] += counts[start + i * width + j]
            total += counts[margin + j]
            columns += counts[margin + j] > 0
        for i in range(height):
            across = 0.0
            for j in range(width):
                across += counts[start + i * width + j]
            rows += across > 0
            for j in range(width):
                count = counts[start + i * width + j]
                if count > 0:
                    statistic += 2 * count * math.log(count * total / (across * counts[margin + j]))
        freedom += max(rows - 1, 0) * max(columns - 1, 0)
    return max(statistic, 0.0), freedom
