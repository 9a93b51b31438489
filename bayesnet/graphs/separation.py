"""d-separation and m-separation, with an active trail as the witness."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from bayesnet.graphs.ancestral.pag import pag_to_mag
from bayesnet.graphs.ancestry import find_cycle, path_text
from bayesnet.graphs.equivalence import cpdag_to_dag
from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed, both_ends
from bayesnet.graphs.trails import Trails

if TYPE_CHECKING:
    import networkx as nx

Nodes = Hashable | Iterable[Hashable]


def active_trail(
    graph: nx.DiGraph | MixedGraph, x: Nodes, y: Nodes, given: Nodes = ()
) -> list[str] | None:
    """A shortest trail from `x` to `y` that is active given `given`, or None if there is none.

    On an active trail every collider is in `given` or has a descendant there, and no other node is.

    Parameters
    ----------
    graph : networkx.DiGraph or MixedGraph
        A DAG or a MAG. A CPDAG or a PAG stands for one member of its class.
    x, y, given : a node or a list of nodes
        They must not overlap.

    Examples
    --------
    >>> active_trail(MixedGraph.from_edge_strings(["a --> c", "b --> c"]), "a", "b", ["c"])
    ['a', 'c', 'b']
    """
    member = class_member(graph)
    sources, targets, fixed = (set(member.indices(nodes)) for nodes in (x, y, given))
    if shared := (sources & targets) | ((sources | targets) & fixed):
        raise ValueError(f"{member.names[min(shared)]!r} is in more than one of x, y and given")
    trail = Trails(member.marks).find(sorted(sources), targets, fixed)
    return [member.names[node] for node in trail] or None


def is_separated(graph: nx.DiGraph | MixedGraph, x: Nodes, y: Nodes, given: Nodes = ()) -> bool:
    """Whether `given` separates `x` from `y`: d-separation in a DAG, m-separation in a MAG.

    The arguments are those of `active_trail`, which gives the witness when they are not separated.
    """
    return active_trail(graph, x, y, given) is None


def class_member(graph: nx.DiGraph | MixedGraph) -> MixedGraph:
    """A graph with the same separations, in which they can be read off the marks."""
    mixed = as_mixed(graph)
    marks = mixed.marks
    if cycle := find_cycle(mixed.directed):
        raise ValueError(f"the graph has the cycle {path_text(mixed.names, cycle)}")
    if (marks == CIRCLE).any():
        return pag_to_mag(mixed)
    if (both_ends(marks, TAIL).any(axis=0) & (marks == ARROW).any(axis=0)).any():
        return as_mixed(cpdag_to_dag(mixed))
    return mixed
