"""Kernels for sums over all DAGs, by inclusion and exclusion (Tian and He 2009), in 3^p steps.

Let a_v(U) be the weight of v's parent sets within U, and R(U) the weight of all ways to give the
nodes outside U parents without a cycle. Call such a node a source if its parents lie in U. Then

    sum over sets T outside U of (-1)^|T| R(U + T) prod_{v in T} a_v(U) = 0,

because each term is the weight of the graphs in which all of T are sources. So no term exceeds
R(U), and a relative error in R(U) reaches the results multiplied by a probability. What remains
is to keep each term's relative error at the rounding unit. Logarithms would not, as theirs grows
with the score: a weight is held here as a mantissa and a whole power of two.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._jit.primitives import Stream, uniform
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.exact.orders import NEGLIGIBLE
from bayesnet.samplers.shared.subset_kernels import (
    SubsetTables,
    credit_edges,
    draw_subset,
    share_using,
    without_slot,
)

LOG_TWO = math.log(2.0)
MANTISSA, POWER = 0, 1
LOWEST_POWER = -400  # smaller terms are rounded up to it: subnormal numbers are slow
INNER_NODES = 7


class SourceScratch(NamedTuple):
    """Sets T of possible sources are listed as the product of an inner and an outer half."""

    nodes: Ints  # the possible sources; bit i of a term's number stands for nodes[i]
    shares: Floats  # (node,)
    members: Ints  # (half, set)
    powers: Ints  # (half, set), of the product of -a_v(U)
    mantissas: Floats  # (half, set)
    terms: Floats


def new_scratch(size: int) -> SourceScratch:
    """Working space for one thread."""
    halves = (2, 1 << max(INNER_NODES, size - INNER_NODES))
    return SourceScratch(
        nodes=np.empty(size, np.int64),
        shares=np.empty(size),
        members=np.zeros(halves, np.int64),
        powers=np.zeros(halves, np.int64),
        mantissas=np.ones(halves),
        terms=np.empty(1 << size),
    )


@kernel
def list_terms(sums: Floats, rest: Floats, placed: int, scratch: SourceScratch) -> int:
    """List the terms of the sum for U = `placed`, and return the number of possible sources.

    `rest` holds R as (set, mantissa and power). Terms are in units of R(U)'s power of two.
    """
    count = _list_factors(sums, placed, scratch)
    inner = 1 << min(count, INNER_NODES)
    members, powers, mantissas = scratch.members[0], scratch.powers[0], scratch.mantissas[0]
    for outer in range((1 << count) // inner):
        base = placed | scratch.members[1, outer]
        base_power = scratch.powers[1, outer] - int(rest[placed, POWER])
        base_mantissa = scratch.mantissas[1, outer]
        terms = scratch.terms[outer * inner :]
        for index in range(inner):
            larger = np.uint64(base | members[index])  # unsigned: no test for a negative index
            power = max(base_power + powers[index] + int(rest[larger, POWER]), LOWEST_POWER)
            scale = np.int64((power + 1023) << 52).view(np.float64)
            terms[index] = base_mantissa * mantissas[index] * rest[larger, MANTISSA] * scale
    return count


@inline
def _list_factors(sums: Floats, placed: int, scratch: SourceScratch) -> int:
    count = 0
    for node in range(len(sums)):
        bits = sums[node, without_slot(placed, node)] / LOG_TWO
        if placed >> node & 1 or bits == -np.inf:
            continue
        power = math.floor(bits)
        mantissa = -math.exp((bits - power) * LOG_TWO)
        half = int(count >= INNER_NODES)
        listed = 1 << (count - half * INNER_NODES)
        members, powers = scratch.members[half], scratch.powers[half]
        mantissas = scratch.mantissas[half]
        for index in range(listed):
            members[listed + index] = members[index] | 1 << node
            powers[listed + index] = powers[index] + power
            mantissas[listed + index] = mantissas[index] * mantissa
        scratch.nodes[count] = node
        count += 1
    return count


@routine
def _fold(terms: Floats, bit: int, factor: float) -> None:
    """Add `factor` times each term whose highest bit is `bit` to the term without it."""
    upper = terms[1 << bit :]
    for index in range(1 << bit):
        terms[index] += factor * upper[index]


@inline
def _total(terms: Floats, bits: int) -> float:
    """Sum in place, pairwise, which both vectorises and rounds little."""
    for bit in range(bits - 1, -1, -1):
        _fold(terms, bit, 1.0)
    return terms[0]


@kernel
def complete_dags(sums: Floats, rest: Floats, sets: Ints, scratch: SourceScratch) -> None:
    """Find the mantissa of R for each of `sets`, given those of all larger sets."""
    for placed in sets:
        count = list_terms(sums, rest, placed, scratch)
        scratch.terms[0] = 0.0
        rest[placed, MANTISSA] = -_total(scratch.terms, count)


@kernel
def credit_dags(
    sums: Floats,
    rest: Floats,
    sets: Ints,
    reach: Floats,
    onward: Floats,
    edges: Floats,
    scratch: SourceScratch,
) -> None:
    """Pass `reach`, the probability that a set holds all its own parents, on to larger sets.

    If v is the only source, U is the set of v's non-descendants, and v chooses freely within it.
    """
    for position, placed in enumerate(sets):
        if reach[position] < NEGLIGIBLE:
            continue
        count = list_terms(sums, rest, placed, scratch)
        unit = -reach[position] / rest[placed, MANTISSA]
        inner, members = 1 << min(count, INNER_NODES), scratch.members[0]
        for outer in range((1 << count) // inner):
            base = placed | scratch.members[1, outer]
            terms = scratch.terms[outer * inner :]
            for index in range(inner):
                onward[np.uint64(base | members[index])] += unit * terms[index]
        for bit in range(count - 1, -1, -1):
            _fold(scratch.terms, bit, 1.0)
            only_source = unit * _total(scratch.terms[1 << bit :], bit)
            credit_edges(sums, scratch.nodes[bit], placed, only_source, edges)


@kernel
def draw_by_layers(
    tables: SubsetTables,
    rest: Floats,
    root_sets: Ints,
    cumulative: Floats,
    stream: Stream,
    subsets: Ints,
    scratch: SourceScratch,
) -> None:
    """Draw a DAG for each row, roots first (Talvitie, Vuoksenmaa and Koivisto 2019)."""
    drawn = 0
    while drawn < len(subsets):
        first, last, point = 0, len(cumulative) - 1, uniform(stream)
        while first < last:
            middle = (first + last) >> 1
            first, last = (middle + 1, last) if cumulative[middle] < point else (first, middle)
        drawn += _draw_below(tables, rest, root_sets[first], stream, subsets[drawn], scratch)


@inline
def _draw_below(
    tables: SubsetTables,
    rest: Floats,
    roots: int,
    stream: Stream,
    subsets: Ints,
    scratch: SourceScratch,
) -> bool:
    """Draw layer by layer. Each node has a parent in the layer before its own.

    Returns False if rounding led to a dead end, which is about as likely as its error is large.
    """
    placed, previous, layer = 0, 0, roots
    while layer:
        for node in range(len(subsets)):
            if layer >> node & 1:
                allowed, needed = without_slot(placed, node), without_slot(previous, node)
                subsets[node] = draw_subset(tables, node, allowed, needed, stream)
                if subsets[node] < 0:
                    return False
        placed, previous = placed | layer, layer
        layer = _draw_layer(tables.sums, rest, placed, previous, stream, scratch)
    return placed == len(rest) - 1


@inline
def _draw_layer(
    sums: Floats, rest: Floats, placed: int, previous: int, stream: Stream, scratch: SourceScratch
) -> int:
    """Draw the set of sources, given that each has a parent in the `previous` layer.

    A node's factors for the terms without and with it are (1, 1) if it is no source, (0, -share)
    if it is one, and their sum while that is open. So the nodes can be decided one at a time.
    """
    count = list_terms(sums, rest, placed, scratch)
    for bit in range(count - 1, -1, -1):
        node = scratch.nodes[bit]
        share = share_using(sums, node, without_slot(placed, node), without_slot(previous, node))
        scratch.shares[bit] = share
        _fold(scratch.terms, bit, 1.0 - share)
    layer, total, factor = 0, scratch.terms[0], 1.0
    for bit in range(count):
        start = 1 << bit
        for decided in range(bit - 1, -1, -1):
            if layer >> scratch.nodes[decided] & 1:
                start += 1 << decided
            else:
                _fold(scratch.terms[start:], decided, 1.0)
        as_source = -scratch.shares[bit] * factor * scratch.terms[start]
        if uniform(stream) * total < as_source:
            layer |= 1 << scratch.nodes[bit]
            total, factor = as_source, -scratch.shares[bit] * factor
        else:
            total -= as_source
    return layer
