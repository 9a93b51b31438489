"""Marginalising variables out of a DAG: to a MAG, or to a minimal I-map."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet.graphs.ancestry import ancestor_matrix, components
from bayesnet.graphs.equivalence import as_dag
from bayesnet.graphs.marks import ARROW, TAIL
from bayesnet.graphs.mixed_graph import MixedGraph
from bayesnet.graphs.trails import Trails

if TYPE_CHECKING:
    import networkx as nx


def dag_to_mag(
    dag: nx.DiGraph | MixedGraph,
    latent: Iterable[Hashable] | None = None,
    selection: Iterable[Hashable] | None = None,
) -> MixedGraph:
    """The MAG with exactly the independences that a DAG implies among its observed variables.

    Two variables are adjacent if no set of the others separates them. An end has a tail if it is an
    ancestor of the other end or of a selection variable, and otherwise an arrowhead.

    Parameters
    ----------
    dag : networkx.DiGraph or MixedGraph
    latent : list of nodes, optional
        Unmeasured variables.
    selection : list of nodes, optional
        Unmeasured variables that decide which rows were sampled.
    """
    graph = as_dag(dag)
    hidden, selected = set(graph.indices(latent)), set(graph.indices(selection))
    if both := hidden & selected:
        raise ValueError(f"{graph.names[min(both)]!r} is listed as both latent and selection")
    trails = Trails(graph.marks)
    ancestors = [trails.ancestors({node, *selected}) for node in range(len(graph.names))]
    marks = np.zeros_like(graph.marks)
    for a, b in _close_pairs(graph.directed, hidden, selected):
        if graph.marks[a, b] or trails.find(
            {a}, {b}, (ancestors[a] | ancestors[b]) - hidden - {a, b}
        ):
            marks[a, b] = TAIL if b in ancestors[a] else ARROW
            marks[b, a] = TAIL if a in ancestors[b] else ARROW
    observed = [name for node, name in enumerate(graph.names) if node not in hidden | selected]
    return MixedGraph(graph.names, marks).reordered(observed)


def minimal_imap(
    dag: nx.DiGraph | MixedGraph,
    latent: Iterable[Hashable] | None = None,
    order: Sequence[Hashable] | None = None,
) -> nx.DiGraph:
    """A DAG on the observed variables that claims no false independence and has no spare edge.

    Each variable's parents are the smallest set that separates it from its other predecessors.

    Parameters
    ----------
    dag : networkx.DiGraph or MixedGraph
    latent : list of nodes, optional
        The variables to marginalise out.
    order : list of nodes, optional
        The observed variables, first to last. By default, a topological order of `dag`.
    """
    graph = as_dag(dag)
    observed = sorted(set(range(len(graph.names))) - set(graph.indices(latent)))
    if order is None:
        depth = ancestor_matrix(graph.directed).sum(axis=1)
        sequence = sorted(observed, key=lambda node: (depth[node], graph.names[node]))
    elif sorted(sequence := graph.indices(order)) != observed:
        raise ValueError("order must list each observed variable once")
    trails = Trails(graph.marks)
    edges = np.zeros(graph.marks.shape, np.bool_)
    for position, node in enumerate(sequence):
        edges[list(trails.boundary(node, set(sequence[:position]))), node] = True
    imap = MixedGraph.from_directed(graph.names, edges)
    return imap.reordered(graph.names[node] for node in observed).to_networkx()


def _close_pairs(edges: Flags, hidden: set[int], selected: set[int]) -> set[tuple[int, int]]:
    """The observed pairs that an inducing path could join.

    The inside of such a path is held together by edges that leave latent variables.
    """
    from_latent = edges & np.isin(np.arange(len(edges)), list(hidden))[:, None]
    pairs: set[tuple[int, int]] = set()
    for group in components(from_latent):
        near = {*group, *np.nonzero(edges[:, group])[0].tolist()} - hidden - selected
        pairs.update(combinations(sorted(near), 2))
    return pairs
