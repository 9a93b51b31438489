"""Kernels that sum and draw the parent sets within a set. A set is a bit mask."""

import math
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._jit.primitives import Stream, log_add, uniform
from bayesnet._utils.arrays import Floats, Ints

# The empty set. A plain 0 would make Numba compile a second copy of the function it is passed to.
NOTHING = cast(int, np.int64(0))


class SubsetTables(NamedTuple):
    weights: Floats  # (node, set): the log family weight, less a constant for the node
    sums: Floats  # (node, set): the log of the total weight of its subsets
    ranked: NDArray[np.int32]  # (node, rank): the sets worth drawing, heaviest first
    lengths: Ints  # of the rows of `ranked`


@kernel
def sum_subsets(weights: Floats) -> None:
    """Replace each log weight by the log of the total weight of its subsets."""
    step = 1
    while step < len(weights):
        for start in range(0, len(weights), 2 * step):
            for low in range(start, start + step):
                weights[low + step] = log_add(weights[low], weights[low + step])
        step *= 2


@inline
def share_using(sums: Floats, node: int, allowed: int, needed: int) -> float:
    """The share of the weight within `allowed` that lies on sets with a member of `needed`."""
    return max(0.0, -math.expm1(sums[node, allowed & ~needed] - sums[node, allowed]))


@routine
def draw_subset(tables: SubsetTables, node: int, allowed: int, needed: int, stream: Stream) -> int:
    """Draw a subset of `allowed` by weight, with a member of `needed` unless that is empty.

    Returns -1 if there is none.
    """
    total = tables.sums[node, allowed]
    if needed:
        total += math.log(share_using(tables.sums, node, allowed, needed))
    # No set that fits outweighs the total. The margin covers the total's rounding.
    first, last = 0, tables.lengths[node]
    while first < last:
        middle = (first + last) >> 1
        if tables.weights[node, tables.ranked[node, middle]] > total + 0.1:
            first = middle + 1
        else:
            last = middle
    chosen, left = -1, uniform(stream)
    for rank in range(first, tables.lengths[node]):
        subset = tables.ranked[node, rank]
        if not subset & ~allowed and (needed == 0 or subset & needed):
            chosen = subset
            left -= math.exp(tables.weights[node, subset] - total)
            if left <= 0.0:
                break
    return chosen


@inline
def without_slot(nodes: int, node: int) -> int:
    """Renumber a set of nodes as a set of the others of `node`."""
    return nodes & ((1 << node) - 1) | (nodes >> (node + 1)) << node


@routine
def credit_edges(sums: Floats, node: int, allowed: int, probability: float, edges: Floats) -> None:
    """Share out the `probability` that `node` chooses its parents freely within `allowed`.

    The diagonal of `edges` gathers the probabilities themselves.
    """
    edges[node, node] += probability
    others = without_slot(allowed, node)
    for source in range(len(edges)):
        if allowed >> source & 1:
            needed = without_slot(1 << source, node)
            edges[source, node] += probability * share_using(sums, node, others, needed)
