"""Stacks of MAGs, as lists of parents and spouses or as matrices."""

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.graphs.ancestral.editing import CHILD, PARENT, SPOUSE, Kinds
from bayesnet.graphs.marks import ARROW, NONE, TAIL, Marks

_MARKS = np.array([NONE, ARROW, TAIL, ARROW], np.int8)  # by kind, at the relative's end


def kinds_of(parents: Parents, spouses: Parents) -> Kinds:
    """Turn lists (graph, node, slot) into matrices of kinds."""
    count, size, _ = parents.shape
    kinds = np.zeros((count, size, size), np.int8)
    for lists, kind, mirrored in ((parents, PARENT, CHILD), (spouses, SPOUSE, SPOUSE)):
        graph, node, slot = np.nonzero(lists >= 0)
        other = lists[graph, node, slot]
        kinds[graph, node, other], kinds[graph, other, node] = kind, mirrored
    return kinds


def marks_of(kinds: Kinds) -> Marks:
    """The same graphs as matrices of marks."""
    return _MARKS[kinds]


def fill_lists(kinds: Kinds, kind: int, lists: Parents) -> None:
    """Write each node's relatives of one kind into `lists`, which must have room."""
    chosen = kinds == kind
    graph, node, other = np.nonzero(chosen)
    lists.fill(-1)
    lists[graph, node, chosen.cumsum(axis=2, dtype=np.int16)[chosen] - 1] = other


def neighbour_lists(parents: Parents, spouses: Parents) -> Parents:
    """Lists that hold every edge at one end or both."""
    return -np.sort(-np.concatenate([parents, spouses], axis=-1))  # padding goes last


def canonical_dags(parents: Parents, spouses: Parents) -> Parents:
    """DAGs with the same separations: each bidirected edge becomes a parent of its two ends."""
    size = parents.shape[1]
    graph, node, slot = np.nonzero(spouses >= 0)
    other = spouses[graph, node, slot]
    codes = (graph * size + np.minimum(node, other)) * size + np.maximum(node, other)
    edges, edge = np.unique(codes, return_inverse=True)
    number = edge - np.searchsorted(edges, graph * size * size)
    hidden = np.full_like(spouses, -1)
    hidden[graph, node, slot] = size + number
    padding = (0, 0), (0, number.max(initial=-1) + 1), (0, 0)
    return np.pad(neighbour_lists(parents, hidden), padding, constant_values=-1)


def blanket_families(parents: Parents, spouses: Parents) -> Parents:
    """Lists whose families, taken as those of DAGs, have the Markov blankets of the MAGs.

    Two nodes are in each other's blanket if a path of colliders joins them, that is, if both lie
    in one district or its parents. So each district's lowest node gets all the rest as its list.
    """
    count, size, _ = parents.shape
    first = np.tile(np.arange(size), (count, 1))
    graph, node, slot = np.nonzero(spouses >= 0)
    other = spouses[graph, node, slot]
    while (first[graph, node] != first[graph, other]).any():
        np.minimum.at(first, (graph, node), first[graph, other])
    lists = neighbour_lists(parents, spouses)
    graph, node, slot = np.nonzero(lists >= 0)
    owner, member = first[graph, node], lists[graph, node, slot]
    codes = ((graph * size + owner) * size + member)[member != owner]
    rows, members = np.divmod(np.unique(codes), size)
    places = np.arange(len(rows)) - np.searchsorted(rows, rows)
    families = np.full((count * size, places.max(initial=0) + 1), -1, np.int16)
    families[rows, places] = members
    return families.reshape(count, size, -1)
