"""Cycles, ancestors and other views of a [source, target] matrix of edges."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.graphs.walks import flag_ancestors


def find_cycle(edges: Flags) -> list[int]:
    """The nodes of one directed cycle, the first repeated at the end. Empty if there is none."""
    try:
        topological_order(edges)
    except CycleError as error:
        return list(error.args[1])
    return []


def topological_order(edges: Flags) -> list[int]:
    """The nodes of an acyclic graph, parents first."""
    return list(TopologicalSorter(dict(enumerate(neighbour_sets(edges.T)))).static_order())


def ancestor_matrix(edges: Flags) -> Flags:
    """Row v flags the nodes with a directed path to v. Only a node on a cycle flags itself."""
    ancestors = np.zeros(edges.shape, np.bool_)
    flag_ancestors(parent_lists(edges), ancestors, np.empty(len(edges) + 1, np.int64))
    return ancestors


def components(links: Flags) -> list[list[int]]:
    """The connected components, ignoring direction. Each is sorted."""
    group = [[node] for node in range(len(links))]
    for first, second in edge_pairs(links):
        small, large = sorted((group[first], group[second]), key=len)
        if small is not large:
            large += small
            for node in small:
                group[node] = large
    return [sorted(members) for node, members in enumerate(group) if members[0] == node]


def edge_pairs(edges: Flags) -> list[tuple[int, int]]:
    """The positions of the true entries, row by row."""
    return [divmod(position, len(edges)) for position in np.flatnonzero(edges).tolist()]


def neighbour_sets(edges: Flags) -> list[set[int]]:
    """For each source, the set of its targets."""
    sets: list[set[int]] = [set() for _ in range(len(edges))]
    for source, target in edge_pairs(edges):
        sets[source].add(target)
    return sets


def path_text(names: Sequence[str], path: Sequence[int]) -> str:
    """Write a directed path as ``a --> b --> c``."""
    return " --> ".join(names[node] for node in path)
