"""Kernels for sums over all orders (Koivisto and Sood 2004), in p 2^p steps."""

import math

import numpy as np

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import Stream, log_add, uniform
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.shared.subset_kernels import (
    NOTHING,
    SubsetTables,
    credit_edges,
    draw_subset,
    without_slot,
)

# A set reached with a smaller probability changes no result by more than that.
NEGLIGIBLE = 1e-22


@kernel
def complete_orders(sums: Floats, completions: Floats, start: int, stop: int) -> None:
    """Find the log weight of all ways to order the rest after each set, from the larger sets'."""
    for placed in range(stop - 1, start - 1, -1):
        total = 0.0 if placed == len(completions) - 1 else -np.inf
        for node in range(len(sums)):
            if not placed >> node & 1:
                total = log_add(total, _log_next(sums, completions, placed, node))
        completions[placed] = total


@kernel
def credit_orders(
    sums: Floats, completions: Floats, reach: Floats, start: int, stop: int, edges: Floats
) -> None:
    """Pass on `reach`, the probability that a set begins the order, and credit the edges."""
    for placed in range(start, stop):
        if reach[placed] > NEGLIGIBLE:
            for node in range(len(sums)):
                if not placed >> node & 1:
                    log_next = _log_next(sums, completions, placed, node)
                    flow = reach[placed] * math.exp(log_next - completions[placed])
                    if flow > NEGLIGIBLE:
                        reach[placed | 1 << node] += flow
                        credit_edges(sums, node, placed, flow, edges)


@kernel
def draw_by_order(tables: SubsetTables, completions: Floats, stream: Stream, subsets: Ints) -> None:
    """Draw an order node by node, and each node's parents among those before it."""
    placed = 0
    for _ in range(len(subsets)):
        chosen, left = 0, uniform(stream)
        for node in range(len(subsets)):
            if left > 0.0 and not placed >> node & 1:
                log_next = _log_next(tables.sums, completions, placed, node)
                if log_next > -np.inf:
                    chosen = node
                    left -= math.exp(log_next - completions[placed])
        allowed = without_slot(placed, chosen)
        subsets[chosen] = draw_subset(tables, chosen, allowed, NOTHING, stream)
        placed |= 1 << chosen


@inline
def _log_next(sums: Floats, completions: Floats, placed: int, node: int) -> float:
    return sums[node, without_slot(placed, node)] + completions[placed | 1 << node]
