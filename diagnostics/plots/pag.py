"""Drawing a graph with a circle, an arrowhead or a tail at each end of an edge."""

from collections.abc import Hashable, Iterable
from typing import Any

from matplotlib.axes import Axes

from bayesnet.diagnostics.plots.graph import paint_graph
from bayesnet.graphs.drawing.picture import compose, plain_links
from bayesnet.graphs.mixed_graph import as_mixed, name_order


def plot_pag(
    graph: Any, *, nodes: Iterable[Hashable] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a PAG, a MAG, a CPDAG or a DAG. Bidirected edges are in colour.

    Parameters
    ----------
    graph : MixedGraph or networkx graph
    nodes : list of names, optional
        Draw only these, with the edges among them.
    ax : matplotlib axes, optional

    Returns
    -------
    matplotlib axes
    """
    mixed = as_mixed(graph)
    chosen = list(mixed.names) if nodes is None else [mixed.names[k] for k in mixed.indices(nodes)]
    if not chosen:
        raise ValueError("There are no nodes to draw.")
    mixed = mixed.reordered(chosen[position] for position in name_order(chosen))
    return paint_graph(compose(mixed.names, plain_links(mixed.marks)), False, ax)
