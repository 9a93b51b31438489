"""Exact inference among categories, by variable elimination, for many rows at once."""

import math

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.scores.network import Network

MOST_STATES = 2**16  # of one factor, for each row
_BLOCK_CELLS = 2**22

# The nodes of a factor, and its values with one axis for each, then one for the rows.
Factor = tuple[list[int], Floats]


class TooWide(Exception):
    """The unknown nodes are joined too closely for exact inference."""


def eliminate(network: Network, target: int, table: Floats, unknown: Flags) -> Floats:
    """`[level, row]`: the distribution of `target`, summed over the other `unknown[node, row]`.

    The unknown cells must be all that are joined to the target, and be categories.
    """
    summed = unknown.any(axis=1)
    scopes = {
        node: [x for x in (node, *parents) if summed[x]]
        for node, parents in network.parents.items()
        if summed[[node, *parents]].any()
    }
    order, states = _order(list(scopes.values()), target, network.levels)
    chances, step = np.empty((network.levels[target], table.shape[1])), _BLOCK_CELLS // states
    for start in range(0, table.shape[1], step):
        rows = np.arange(start, min(start + step, table.shape[1]))
        factors = [_family(network, x, own, table, unknown, rows) for x, own in scopes.items()]
        for node in np.flatnonzero(summed).tolist():  # in some rows it may be known
            seen = table[node, rows] == np.arange(network.levels[node])[:, None]
            factors.append(([node], (seen | unknown[node, rows]).astype(float)))
        for node in order:
            joined = _product([factor for factor in factors if node in factor[0]])
            factors = [factor for factor in factors if node not in factor[0]]
            rest = [x for x in joined[0] if x != node]
            factors.append((rest, joined[1].sum(axis=joined[0].index(node))))
        chances[:, rows] = _product(factors)[1]
    return chances / chances.sum(axis=0)


def _order(scopes: list[list[int]], target: int, levels: Ints) -> tuple[list[int], int]:
    """Each time the node that makes the smallest factor; and the size of the largest."""
    linked: dict[int, set[int]] = {}
    for scope in scopes:
        for node in scope:
            linked.setdefault(node, set()).update(scope)
    counts, order, largest = levels.tolist(), [], int(levels[target])
    while len(linked) > 1:
        states, node = min(
            (math.prod(counts[x] for x in own), node)
            for node, own in linked.items()
            if node != target
        )
        if states > MOST_STATES:
            raise TooWide
        others = linked.pop(node) - {node}
        for other in others:
            linked[other] = (linked[other] | others) - {node}
        order.append(node)
        largest = max(largest, states)
    return order, largest


def _family(
    network: Network, node: int, scope: list[int], table: Floats, unknown: Flags, rows: Ints
) -> Factor:
    """A family's factor. It is 1 in the rows where it has no say about the unknown cells."""
    members, shape = [node, *network.parents[node]], tuple(network.levels[scope])
    states = np.indices(shape).reshape(len(scope), -1)
    distinct = rows if len(scope) < len(members) else rows[:1]
    values = np.repeat(table[np.ix_(members, distinct)][:, None], states.shape[1], axis=1)
    values[[members.index(x) for x in scope]] = states[:, :, None]
    values = values.reshape(len(members), 1, -1)
    logs = network.parameters[node].given(values[1:]).log_density(values[0])
    logs = np.maximum(logs, -1e12).reshape(-1, len(distinct))
    # The floor keeps evidence that the parameters rule out from making 0 / 0.
    chances = np.maximum(np.exp(logs - logs.max(axis=0)), 1e-100)
    counts = unknown[np.ix_(members, rows)].any(axis=0)
    if network.natural is not None:
        counts &= network.natural[node, rows]
    return scope, np.where(counts, chances, 1.0).reshape(*shape, len(rows))


def _product(factors: list[Factor]) -> Factor:
    nodes = sorted({node for scope, _ in factors for node in scope})
    product = np.ones(1)
    for scope, values in factors:
        ordered = values.transpose(*np.argsort(scope).astype(int), len(scope))
        absent = tuple(axis for axis, node in enumerate(nodes) if node not in scope)
        product = product * np.expand_dims(ordered, absent)
        product /= product.max(axis=tuple(range(len(nodes))))
    return nodes, product
