"""Kernels of the Gaussian scores, which all have the form

    constant(node, k) - slope(node, k) * log(residual variance) - bayes * log(det(parents)) / 2

on a matrix of second moments with a diagonal near 1. `bayes` is 1 for BGe and 0 for the others.
"""

import math

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import bit_count, lowest_bit
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.scores.engine.packing import MIXED_FIELDS, REGRESSION_FIELDS, PackedScore
from bayesnet.scores.engine.subsets import next_subset

# The fields of the packed score.
(
    SIZE,
    WIDTH,  # family sizes that have a constant
    BAYES,
    PSEUDOINVERSE,
    PRECOMPUTED,
    ROWS,
    GROUP,  # [node]
    CONSTANTS,  # [node, k]
    SLOPES,  # [node], for k = 0
    LOG_SCALES,  # [node]
    RIDGES,  # [node]
    MATRICES,  # [group, node, node], if precomputed
    COLUMNS,  # [node, row]
    WEIGHTS,  # [group, row]
    MEANS,  # [group, node]
    SHIFTS,  # [group, node]: their outer product is added to the moments of the rows
    DIAGONAL,  # [node]: and so is this
) = range(REGRESSION_FIELDS, MIXED_FIELDS)

# A variance below this share of the column's own is zero as far as rounding lets us tell.
SINGULAR = 1e-13
# Below this share, elimination has cancelled half the digits, and the rows are consulted.
SHAKY = 1e-8


def regular_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The score from a precomputed matrix, where there is no ridge and no use for the rows."""
    _copy_moments(packed, node, parents, count)
    weakest, log_determinant = eliminate(packed.work, count, packed.ints[BAYES])
    residual = packed.work[count * (count + 2)]
    return _score(packed, node, parents, count, weakest, log_determinant, residual)


def careful_score(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The score with every option, and accurate where columns are nearly collinear."""
    weakest, log_determinant, residual = regress(packed, node, parents, count)
    return _score(packed, node, parents, count, weakest, log_determinant, residual)


@inline
def regress(
    packed: PackedScore, node: int, parents: Parents, count: int
) -> tuple[float, float, float]:
    """The results of `eliminate` and the residual variance. The coefficients stay in `work`."""
    ints, reals, work = packed.ints, packed.reals, packed.work
    if ints[PRECOMPUTED]:
        _copy_moments(packed, node, parents, count)
    else:
        _sum_moments(packed, node, parents, count)
    for i in range(count):
        work[i * (count + 2)] += reals[ints[RIDGES] + parents[i]]
    weakest, log_determinant = eliminate(work, count, ints[BAYES])
    residual = work[count * (count + 2)]
    coefficients = count * (count + 1)
    back_substitute(work, count)
    for i in range(count):
        # The ridge shapes the coefficients, but is no part of the residual.
        residual -= reals[ints[RIDGES] + parents[i]] * work[coefficients + i] ** 2
    if min(weakest, residual) < SHAKY and ints[ROWS] and not ints[BAYES]:
        residual = _residual_of_rows(packed, node, parents, count)
    return weakest, log_determinant, residual


@inline
def eliminate(work: Floats, count: int, bayes: int) -> tuple[float, float]:
    """Regress the last of `count` + 1 variables on the others, in a row-major lower triangle.

    Dependent regressors are skipped. Returns the least pivot and, if `bayes`, their log product.
    """
    side = count + 1
    weakest, product, log_product = 1.0, 1.0, 0.0
    for j in range(count):
        pivot = work[j * side + j]
        weakest = min(weakest, pivot)
        if pivot < SINGULAR:
            continue
        product *= pivot
        if product < 1e-250:
            product, log_product = 1.0, log_product + math.log(product)
        inverse = 1.0 / pivot
        for i in range(j + 1, side):
            factor = work[i * side + j] * inverse
            for k in range(j + 1, i + 1):
                work[i * side + k] -= factor * work[k * side + j]
    return weakest, log_product + math.log(product) if bayes else 0.0


@inline
def back_substitute(work: Floats, count: int) -> None:
    """After `eliminate`, turn the last row into the regression coefficients."""
    side = count + 1
    for j in range(count - 1, -1, -1):
        total, pivot = work[count * side + j], work[j * side + j]
        for i in range(j + 1, count):
            total -= work[i * side + j] * work[count * side + i]
        work[count * side + j] = total / pivot if pivot >= SINGULAR else 0.0


@inline
def _score(
    packed: PackedScore,
    node: int,
    parents: Parents,
    count: int,
    weakest: float,
    log_determinant: float,
    residual: float,
) -> float:
    ints, reals = packed.ints, packed.reals
    if not residual >= SINGULAR or (weakest < SINGULAR and not ints[PSEUDOINVERSE]):
        return -math.inf
    slope = reals[ints[SLOPES] + node] + 0.5 * ints[BAYES] * count
    score = reals[ints[CONSTANTS] + node * ints[WIDTH] + count] - slope * math.log(residual)
    if ints[BAYES]:
        score -= 0.5 * log_determinant
        for i in range(count):
            score -= reals[ints[LOG_SCALES] + parents[i]]
    return score


@inline
def _copy_moments(packed: PackedScore, node: int, parents: Parents, count: int) -> None:
    ints, reals, work = packed.ints, packed.reals, packed.work
    size = ints[SIZE]
    matrix = ints[MATRICES] + ints[ints[GROUP] + node] * size * size
    for i in range(count + 1):
        member = int(parents[i]) if i < count else node
        row = matrix + member * size
        for j in range(i):
            work[i * (count + 1) + j] = reals[row + parents[j]]
        work[i * (count + 2)] = reals[row + member]


@inline
def _sum_moments(packed: PackedScore, node: int, parents: Parents, count: int) -> None:
    ints, reals, work = packed.ints, packed.reals, packed.work
    rows, group = ints[ROWS], ints[ints[GROUP] + node]
    weights = ints[WEIGHTS] + group * rows
    means, shifts = ints[MEANS] + group * ints[SIZE], ints[SHIFTS] + group * ints[SIZE]
    for i in range(count + 1):
        a = int(parents[i]) if i < count else node
        for j in range(i + 1):
            b = int(parents[j]) if j < count else node
            first, second = ints[COLUMNS] + a * rows, ints[COLUMNS] + b * rows
            total = 0.0
            for row in range(rows):
                deviation = reals[first + row] - reals[means + a]
                total += reals[weights + row] * deviation * (reals[second + row] - reals[means + b])
            work[i * (count + 1) + j] = total + reals[shifts + a] * reals[shifts + b]
        work[i * (count + 2)] += reals[ints[DIAGONAL] + a]


@inline
def _residual_of_rows(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The residual variance, summed over rows. Errors in the coefficients enter only squared."""
    ints, reals = packed.ints, packed.reals
    rows, group = ints[ROWS], ints[ints[GROUP] + node]
    total = 0.0
    for row in range(rows):
        error = error_of_row(packed, node, parents, count, row)
        total += reals[ints[WEIGHTS] + group * rows + row] * error * error
    return total


@inline
def error_of_row(packed: PackedScore, node: int, parents: Parents, count: int, row: int) -> float:
    """One row's residual, under the coefficients that `regress` left."""
    ints, reals, work = packed.ints, packed.reals, packed.work
    values, means = ints[COLUMNS] + row, ints[MEANS] + ints[ints[GROUP] + node] * ints[SIZE]
    error = reals[values + node * ints[ROWS]] - reals[means + node]
    for i in range(count):
        parent = int(parents[i])
        deviation = reals[values + parent * ints[ROWS]] - reals[means + parent]
        error -= work[count * (count + 1) + i] * deviation
    return error


@kernel
def regress_subsets(
    stack: Floats,
    constants: Floats,
    slopes: Floats,
    sizes: Floats,
    odds: Floats,
    ordinary: int,
    bayes: bool,
    weights: Floats,
) -> bool:
    """Weigh every non-empty subset of the candidates, and say whether any was left as NaN.

    `stack[0]` holds the moments of the node (index 0) and the candidates. Subsets come in order of
    their masks, so each is an earlier one plus its lowest bit j. `stack[depth]` is that earlier
    one's Schur complement, of which only the node and the candidates below j are ever needed.
    The running sum of the `odds` and the determinant terms rides in the unused corner [0, 1].
    """
    room = len(constants) - 1
    gaps = False
    mask = 1
    while mask < len(weights):
        depth, last = bit_count(mask), lowest_bit(mask) + 1
        before = depth - 1
        pivot = stack[before, last, last]
        inverse = 1.0 / pivot
        residual = stack[before, 0, 0] - stack[before, last, 0] ** 2 * inverse
        if not min(pivot, residual) >= SHAKY:
            residual, gaps = math.nan, True
        extra = stack[before, 0, 1] + odds[last - 1]
        if bayes:
            extra -= 0.5 * math.log(pivot if pivot > 0.0 else 1.0)
        prior = sizes[bit_count(mask & ordinary)]
        weights[mask] = constants[depth] + prior + extra - slopes[depth] * math.log(residual)
        if last > 1 and depth < room:
            stack[depth, 0, 0], stack[depth, 0, 1] = residual, extra
            for i in range(1, last):
                factor = stack[before, last, i] * inverse
                for k in range(i + 1):
                    stack[depth, i, k] = stack[before, i, k] - factor * stack[before, last, k]
        mask = next_subset(mask, room)
    return gaps
