"""What a family's second moments alone say about each parent. No pass over the rows is needed."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.vectors import dot, multiply
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fields import crowding, edge_cost, feature, real, whole
from bayesnet.scores.adaptive.forms.table import table_surprise
from bayesnet.scores.engine.packing import PackedScore
from bayesnet.scores.gaussian.kernels import SINGULAR, eliminate

_MOST_RESPONSES = 3  # of an ordered child
# A gain is promising at this many deviations above its mean under chance, plus this many nats.
_LEAD_FEATURES, _ANY_FEATURE = (1.6, 0.4), (2.6, 3.0)
FEW_CLASSES = 4  # which may be the codes of names
_DEPENDENT = 1e-9
_SURPRISE = 3.5  # deviations


@routine
def moment(packed: PackedScore, node: int, a: int, a_offset: int, b: int, b_offset: int) -> float:
    """The covariance of a feature of `a` and one of `b`, in the rows that speak of `node`."""
    ints = packed.ints
    if ints[f.STORED]:
        row = whole(packed, node, f.GROUP) * ints[f.SIDE] + whole(packed, a, f.AT_GATE) + a_offset
        column = whole(packed, b, f.AT_GATE) + b_offset
        return packed.reals[ints[f.MOMENTS] + row * ints[f.SIDE] + column]
    n, weights, weighted = (
        real(packed, node, f.N),
        f.weights_of(packed, node),
        f.line(packed, f.SPARE),
    )
    one = feature(packed, whole(packed, a, f.FIRST) + a_offset)
    other = feature(packed, whole(packed, b, f.FIRST) + b_offset)
    multiply(weighted, one, weights)
    return (dot(weighted, other) - dot(weights, one) * dot(weights, other) / n) / n


@routine
def _gather(
    packed: PackedScore, node: int, parents: Parents, count: int, column: int, responses: int
) -> int:
    """The moments of the parents' features and then the child's. Returns their number, or 0."""
    ints, matrix, places = packed.ints, packed.work[f.EQUATIONS :], packed.tally
    side = 0
    for position in range(count + 1):
        member = f.member(parents, position) if position < count else node
        for offset in range(whole(packed, member, column) if position < count else responses):
            if side == f.MOST_COEFFICIENTS:
                return 0
            places[3 * side], places[3 * side + 1] = member, offset
            places[3 * side + 2] = whole(packed, member, f.AT_GATE) + offset
            side += 1
    corner = ints[f.MOMENTS] + whole(packed, node, f.GROUP) * ints[f.SIDE] ** 2
    for i in range(side):
        row = corner + places[3 * i + 2] * ints[f.SIDE]
        for j in range(i + 1):
            if ints[f.STORED]:
                entry = packed.reals[np.uint64(row + places[3 * j + 2])]
            else:
                a, b = places[3 * i :], places[3 * j :]
                entry = moment(packed, node, a[0], a[1], b[0], b[1])
            matrix[np.uint64(i * side + j)] = entry
    return side


@routine
def linear_gain(packed: PackedScore, node: int, parents: Parents, count: int) -> float:
    """The gain over no parents if all lead features are jointly Gaussian, less the costs."""
    n, width, matrix = (
        real(packed, node, f.N),
        whole(packed, node, f.LEAD),
        packed.work[f.EQUATIONS :],
    )
    gain, before = 0.0, 0
    for position in range(count):
        lead = whole(packed, f.member(parents, position), f.LEAD)
        gain -= edge_cost(n, lead * width) + crowding(n, before, lead, width)
        before += lead
    for given in range(2):
        side = _gather(packed, node, parents, count * given, f.LEAD, width)
        if not side:
            return -math.inf
        eliminate(matrix, side - 1, 0)
        for i in range(side - width, side):
            gain += (0.5 - given) * n * math.log(max(matrix[i * side + i], SINGULAR))
    return gain


class Weakest(NamedTuple):
    """The parent that adds least to the rest. Its figures are in nats."""

    position: int  # -1 if the family is too large to judge
    promise: float  # positive if its gain, linear or not, is more than chance often gives
    linear: float  # the gain of its lead features
    curved: float  # that of its other features, beyond what chance often gives
    rival: int  # the position of the parent with the least linear gain


@routine
def weakest_parent(packed: PackedScore, node: int, parents: Parents, count: int) -> Weakest:
    """Judge each parent beside all features of the others."""
    width = whole(packed, node, f.LEAD)
    responses = max(min(whole(packed, node, f.GATED), _MOST_RESPONSES), width)
    if count > 1 and whole(packed, node, f.ORDERED) * whole(packed, node, f.CLASSES) > FEW_CLASSES:
        responses = 1  # no form could use more
    side = _gather(packed, node, parents, count, f.GATED, responses)
    found, least, start = Weakest(-1, math.inf, 0.0, 0.0, 0), math.inf, 0
    if not side:
        return found
    _sweep(packed.work[f.EQUATIONS :], side, side - responses)
    rival = 0
    for position in range(count):
        lead = whole(packed, f.member(parents, position), f.LEAD)
        size = whole(packed, f.member(parents, position), f.GATED)
        linear, every = _drop(packed, node, side, responses, start, lead, size)
        straight = linear - _by_chance(lead * width, _LEAD_FEATURES)
        promise = max(straight, every - _by_chance(size * responses, _ANY_FEATURE))
        if promise < found.promise:
            curved = every - linear - _by_chance(size * responses - lead * width, _ANY_FEATURE)
            found = Weakest(position, promise, linear, curved, 0)
        if straight < least:
            rival, least = position, straight
        start += size
    return Weakest(found.position, found.promise, found.linear, found.curved, rival)


@routine
def helps_jointly(
    packed: PackedScore, node: int, parents: Parents, count: int, tested: int
) -> bool:
    """Whether a parent matters in a way that no moment of a pair shows, as under parity."""
    surprise = table_surprise(packed, node, parents, count, tested)
    if count > 2 or not math.isnan(surprise):
        return surprise > _SURPRISE
    product = f.line(packed, f.SPARE)
    multiply(product, f.weights_of(packed, node), feature(packed, whole(packed, node, f.FIRST)))
    multiply(product, product, feature(packed, whole(packed, f.member(parents, 0), f.FIRST)))
    total = dot(product, feature(packed, whole(packed, f.member(parents, 1), f.FIRST)))
    return total**2 > _SURPRISE**2 * real(packed, node, f.N)


@inline
def _by_chance(freedom: int, bar: tuple[float, float]) -> float:
    return freedom / 2 + bar[0] * math.sqrt(freedom / 2) + bar[1]


@inline
def _sweep(matrix: Floats, side: int, count: int) -> None:
    """Sweep a lower triangle on its first `count` pivots, skipping dependent ones (Goodnight 1979).

    That leaves minus the inverse, the coefficients below it, and the residual moments.
    """
    column = matrix[side * side :]
    for k in range(count):
        pivot = matrix[k * side + k]
        inverse = 1 / pivot if pivot > _DEPENDENT else 0.0
        for i in range(side):
            column[i] = matrix[np.uint64(max(i, k) * side + min(i, k))]
        for i in range(side):
            factor = column[i] * inverse
            for j in range(i + 1):
                matrix[np.uint64(i * side + j)] -= factor * column[np.uint64(j)]
        for i in range(side):
            matrix[np.uint64(max(i, k) * side + min(i, k))] = column[i] * inverse
        matrix[k * side + k] = -inverse


@inline
def _drop(
    packed: PackedScore, node: int, side: int, responses: int, start: int, lead: int, size: int
) -> tuple[float, float]:
    """Half of Wald's statistics for one parent: of its lead features, and of all."""
    matrix, block = packed.work[f.EQUATIONS :], packed.work[f.PRODUCTS :]
    first, width = side - responses, whole(packed, node, f.LEAD)
    for i in range(size + responses):
        row = start + i if i < size else first + i - size
        for j in range(min(i + 1, size)):
            block[i * size + j] = matrix[row * side + start + j] * (-1.0 if i < size else 1.0)
    linear = every = 0.0
    for k in range(size):
        inverse = 1 / block[k * size + k] if block[k * size + k] > 0.0 else 0.0
        for i in range(k + 1, size + responses):
            factor = block[i * size + k] * inverse
            for j in range(k + 1, min(i + 1, size)):
                block[i * size + j] -= factor * block[j * size + k]
        for response in range(responses):
            left = max(matrix[(first + response) * (side + 1)], SINGULAR)
            share = block[(size + response) * size + k] ** 2 * inverse / left
            every += share
            linear += share if k < lead and response < width else 0.0
    return linear * real(packed, node, f.N) / 2, every * real(packed, node, f.N) / 2
