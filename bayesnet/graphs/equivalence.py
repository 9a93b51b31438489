"""Markov equivalence of DAGs: from a DAG to its CPDAG and back."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.graphs.ancestry import (
    ancestor_matrix,
    edge_pairs,
    find_cycle,
    neighbour_sets,
    path_text,
)
from bayesnet.graphs.compelled import compelled_slots
from bayesnet.graphs.marks import NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import (
    MixedGraph,
    as_mixed,
    both_ends,
    edge_matrix,
    name_order,
    parent_lists,
)

if TYPE_CHECKING:
    import networkx as nx


def cpdag(
    dag: nx.DiGraph | MixedGraph, targets: Iterable[Hashable | Iterable[Hashable]] = ()
) -> MixedGraph:
    """The CPDAG of a DAG: an edge is directed only if every equivalent DAG agrees.

    Parameters
    ----------
    dag : networkx.DiGraph or MixedGraph
    targets : list, optional
        Interventions, each a node or a list of nodes set together. The result is then the
        interventional essential graph.

    Raises
    ------
    ValueError
        If the graph is not a DAG.
    """
    graph = as_dag(dag)
    targets = [targets] if isinstance(targets, str) else targets
    numbered = [graph.indices(target) for target in targets]
    return MixedGraph(graph.names, cpdag_marks(parent_lists(graph.directed), numbered))


def cpdag_marks(parents: Parents, targets: Sequence[Sequence[int]] = ()) -> Marks:
    """The marks of the CPDAG of one DAG, given as parent lists."""
    edges = edge_matrix(parents)
    compelled = edge_matrix(np.where(compelled_slots(parents[None], targets)[0], parents, -1))
    return (edges | edges.T).astype(np.int8) + compelled


def cpdag_to_dag(graph: MixedGraph | nx.DiGraph) -> nx.DiGraph:
    """One DAG of the class: direct the undirected edges without a cycle or a new v-structure.

    Parameters
    ----------
    graph : MixedGraph
        A CPDAG, or any graph of directed and undirected edges.

    Raises
    ------
    ValueError
        If no such DAG exists.
    """
    import networkx as nx

    mixed = as_mixed(graph)
    undirected = both_ends(mixed.marks, TAIL)
    _refuse_other_edges(mixed, mixed.directed | undirected, "a CPDAG")
    edges, stuck = extend(mixed.directed, undirected, name_order(mixed.names))
    if stuck:
        names = [mixed.names[node] for node in stuck]
        raise ValueError(f"the edges among {names} force a cycle or a new v-structure")
    dag = nx.DiGraph()
    dag.add_nodes_from(mixed.names)
    dag.add_edges_from((mixed.names[i], mixed.names[j]) for i, j in np.argwhere(edges))
    return dag


def extend(directed: Flags, undirected: Flags, order: Iterable[int]) -> tuple[Flags, list[int]]:
    """Direct the undirected edges by removing sinks, the last of `order` first (Dor and Tarsi).

    Returns the directed edges, and the nodes that could not be removed: none on success.
    """
    edges = directed.copy()
    children, loose = neighbour_sets(directed), neighbour_sets(undirected)
    adjacent = neighbour_sets(directed | directed.T | undirected)
    waiting = [node for node in order if adjacent[node]]
    while waiting:
        node = waiting.pop()
        if children[node] or any(len(adjacent[node] - adjacent[k]) > 1 for k in loose[node]):
            continue
        for other in adjacent[node]:
            edges[other, node] = True
            for links in (children, loose, adjacent):
                links[other].discard(node)
        waiting.extend(sorted(adjacent[node]))
        adjacent[node], loose[node] = set(), set()
    return edges, [node for node, rest in enumerate(adjacent) if rest]


def apply_meek_rules(graph: MixedGraph | nx.DiGraph) -> MixedGraph:
    """Direct each undirected edge whose other direction gives a cycle or a new v-structure.

    These are the four rules of Meek (1995). An edge that they would direct both ways, or round a
    cycle, stays undirected, so the result does not depend on the order of the nodes.

    Raises
    ------
    ValueError
        If an edge is neither directed nor undirected.
    """
    mixed = as_mixed(graph)
    undirected = both_ends(mixed.marks, TAIL)
    _refuse_other_edges(mixed, mixed.directed | undirected, "partially directed")
    directed = meek_closure(mixed.directed, undirected, mixed.marks != NONE)
    return MixedGraph.from_directed(mixed.names, directed | (undirected & ~directed.T))


def meek_closure(directed: Flags, undirected: Flags, adjacent: Flags) -> Flags:
    """The directed edges once Meek's rules have been applied to the `undirected` ones."""
    neighbours = neighbour_sets(adjacent)
    while True:
        undirected = undirected & ~directed & ~directed.T
        parents, loose = neighbour_sets(directed.T), neighbour_sets(undirected)
        forced = np.zeros_like(directed)
        for a, b in edge_pairs(undirected):
            beside = parents[b] & loose[a]
            forced[a, b] = (
                not parents[a] <= neighbours[b]
                or any(a in parents[c] for c in parents[b])
                or any(len(beside - neighbours[c]) > 1 for c in beside)
                or any(parents[c] & loose[a] - neighbours[b] for c in parents[b] & neighbours[a])
            )
        forced &= ~forced.T
        forced &= ~ancestor_matrix(directed | forced)
        if not forced.any():
            return directed
        directed = directed | forced


def as_dag(dag: nx.DiGraph | MixedGraph) -> MixedGraph:
    """Accept a DAG in either form, and refuse any other graph."""
    graph = as_mixed(dag)
    _refuse_other_edges(graph, graph.directed, "a DAG")
    if cycle := find_cycle(graph.directed):
        raise ValueError(
            f"the graph is not a DAG: it has the cycle {path_text(graph.names, cycle)}"
        )
    return graph


def _refuse_other_edges(graph: MixedGraph, allowed: Flags, kind: str) -> None:
    others = np.argwhere((graph.marks != NONE) & ~allowed & ~allowed.T)
    if len(others):
        edge = " ".join(graph.edge(*others[0]))
        raise ValueError(f"the graph is not {kind}: it has the edge {edge}")
