"""The graphs that structure chains start from."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.data.names import require_columns
from bayesnet.graphs.ancestry import find_cycle, path_text, topological_order
from bayesnet.scores.target import Target

if TYPE_CHECKING:
    import networkx as nx

RANDOM_PARENTS = 3


def random_parents(target: Target, rng: np.random.Generator) -> Parents:
    """A sparse DAG of positive weight that owes nothing else to the data."""
    shuffled = rng.permutation(target.size)
    order = shuffled[topological_order(target.required[np.ix_(shuffled, shuffled)])]
    edges = target.required.copy()
    for position, node in enumerate(order):
        earlier = order[:position]
        free = earlier[~target.forbidden[earlier, node] & ~target.required[earlier, node]]
        offered = rng.choice(free, min(len(free), RANDOM_PARENTS), replace=False)
        subset = rng.choice(np.flatnonzero(np.isfinite(target.subset_weights(node, offered))))
        edges[offered, node] = subset >> np.arange(len(offered)) & 1
    return _parent_lists(edges, target.max_parents)


def given_parents(target: Target, graph: nx.DiGraph) -> Parents:
    """Check a user's starting graph. Variables that it leaves out start with no edges."""
    import networkx as nx

    if not isinstance(graph, nx.DiGraph):
        raise ValueError(
            f"start must be a networkx.DiGraph or one for each chain, not {type(graph).__name__}."
        )
    names = target.names
    require_columns(map(str, graph), names, "start")
    number = {name: node for node, name in enumerate(names)}
    edges = np.zeros((target.size, target.size), dtype=bool)
    for source, child in graph.edges():
        edges[number[str(source)], number[str(child)]] = True
    edges[target.children :] |= target.required[target.children :]  # a user cannot name contexts
    if cycle := find_cycle(edges):
        raise ValueError(f"start has a cycle: {path_text(names, cycle)}.")
    faults = {
        "has the forbidden edge": edges & target.forbidden,
        "lacks the required edge": target.required & ~edges,
    }
    for fault, wrong in faults.items():
        if wrong.any():
            raise ValueError(f"start {fault} {path_text(names, np.argwhere(wrong)[0].tolist())}.")
    counts = edges.sum(axis=0)
    if counts.max() > target.max_parents:
        raise ValueError(
            f"start gives {names[counts.argmax()]!r} {counts.max()} parents, "
            f"but max_parents is {target.max_parents}."
        )
    return _parent_lists(edges, target.max_parents)


def _parent_lists(edges: Flags, slots: int) -> Parents:
    parents = np.full((len(edges), slots), -1, np.int16)
    for row, column in zip(parents, edges.T, strict=True):
        row[: column.sum()] = np.flatnonzero(column)
    return parents
