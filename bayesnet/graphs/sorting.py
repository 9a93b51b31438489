"""Topological orders of many DAGs at once, by a depth-first walk to the parents."""

import numpy as np

from bayesnet._jit.compiling import kernel
from bayesnet._utils.arrays import Ints, Parents


def topological_orders(parents: Parents) -> Parents:
    """The nodes of each draw, parents first, as (draw, position)."""
    orders = np.empty(parents.shape[:2], np.int16)
    stack, next_slot = np.empty((2, parents.shape[1]), np.int64)
    _sort_draws(parents, orders, stack, next_slot)
    return orders


@kernel
def _sort_draws(parents: Parents, orders: Parents, stack: Ints, next_slot: Ints) -> None:
    for draw in range(parents.shape[0]):
        next_slot[:] = -1
        placed = 0
        for root in range(parents.shape[1]):
            if next_slot[root] >= 0:
                continue
            top, stack[0], next_slot[root] = 0, root, 0
            while top >= 0:
                node = stack[top]
                slot = next_slot[node]
                parent = parents[draw, node, slot] if slot < parents.shape[2] else -1
                next_slot[node] += 1
                if parent < 0:
                    orders[draw, placed] = node
                    placed, top = placed + 1, top - 1
                elif next_slot[parent] < 0:
                    top += 1
                    stack[top], next_slot[parent] = parent, 0
