"""Partial ancestral graphs: from a DAG or a MAG to its PAG, and back to a MAG."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.graphs.ancestral.certificate import candidate_mag, mag_fault
from bayesnet.graphs.ancestral.legality import is_legal_mag
from bayesnet.graphs.ancestral.marginal import dag_to_mag
from bayesnet.graphs.ancestral.orientation import pag_of_mag
from bayesnet.graphs.marks import Marks
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed, edge_matrix, name_order

if TYPE_CHECKING:
    import networkx as nx

_NODES_AT_ONCE = 128


def dag_to_pag(
    dag: nx.DiGraph | MixedGraph,
    latent: Iterable[Hashable] | None = None,
    selection: Iterable[Hashable] | None = None,
) -> MixedGraph:
    """The PAG of a DAG's observed variables: all that their independences can reveal.

    Parameters
    ----------
    dag : networkx.DiGraph or MixedGraph
    latent : list of nodes, optional
        Unmeasured variables.
    selection : list of nodes, optional
        Unmeasured variables that decide which rows were sampled.
    """
    mag = dag_to_mag(dag, latent, selection)
    return MixedGraph(mag.names, pag_of_mag(mag.marks))


def pag_marks(parents: Parents) -> Marks:
    """The marks of the PAG of one DAG with no latent variables, given as parent lists."""
    edges = edge_matrix(parents).view(np.int8)
    return pag_of_mag(2 * edges + edges.T)


def pag_marks_of_each(dags: Parents) -> Iterator[Marks]:
    """`pag_marks` of each DAG. Small ones are taken side by side as one graph, which is quicker."""
    _, size, slots = dags.shape
    step = max(1, _NODES_AT_ONCE // size)
    for first in range(0, len(dags), step):
        batch = dags[first : first + step]
        starts = size * np.arange(len(batch), dtype=np.int16)
        joined = np.where(batch < 0, batch, batch + starts[:, None, None])
        marks = pag_marks(joined.reshape(-1, slots))
        yield from (marks[k : k + size, k : k + size] for k in starts.tolist())


def mag_to_pag(mag: MixedGraph | nx.DiGraph) -> MixedGraph:
    """The PAG of a MAG, by the complete rules R1 to R10 of Zhang (2008).

    Raises
    ------
    ValueError
        If the graph is not a MAG. The message says why.
    """
    graph = as_mixed(mag)
    if not (legality := is_legal_mag(graph)):
        raise ValueError(f"the graph is not a MAG: {legality.reason}")
    return MixedGraph(graph.names, pag_of_mag(graph.marks))


def pag_to_mag(pag: MixedGraph | nx.DiGraph) -> MixedGraph:
    """Zhang's MAG of a PAG: a member of the class with no ``<->`` or ``---`` beyond the PAG's own.

    Raises
    ------
    ValueError
        If that construction gives no MAG. The message says why.
    """
    graph = as_mixed(pag)
    ordered = graph.reordered(graph.names[node] for node in name_order(graph.names))
    mag, fault = candidate_mag(ordered.marks)
    if fault := fault or mag_fault(mag):
        raise ValueError(f"the graph is not a PAG: {fault.text(ordered.names)}")
    return MixedGraph(ordered.names, mag).reordered(graph.names)


def markov_equivalent(first: nx.DiGraph | MixedGraph, second: nx.DiGraph | MixedGraph) -> bool:
    """Whether two DAGs, or MAGs, on the same nodes imply the same independences.

    Raises
    ------
    ValueError
        If the nodes differ, or a graph is neither a DAG nor a MAG.
    """
    graphs = as_mixed(first), as_mixed(second)
    if unshared := set(graphs[0].names) ^ set(graphs[1].names):
        raise ValueError(f"only one of the graphs has the nodes {sorted(unshared)}")
    return mag_to_pag(graphs[0]) == mag_to_pag(graphs[1])
