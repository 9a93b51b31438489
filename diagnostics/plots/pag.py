"""Drawing a graph with a circle, an arrowhead or a tail at each end of an edge."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from bayesnet.diagnostics.plots.nodes import between, draw_nodes
from bayesnet.diagnostics.plots.style import new_axes
from bayesnet.graphs.drawing.labels import fold, short
from bayesnet.graphs.drawing.positions import node_positions
from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import SYMBOLS, as_mixed, name_order

_INK, _CONFOUNDED = "0.2", "#c2541b"
_CIRCLE_POINTS = 7.0
# How many points short of the node the line stops.
_GAP = {TAIL: 0.0, ARROW: 6.0, CIRCLE: _CIRCLE_POINTS / 2 + 1}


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
    edges = [
        (mixed.index(a), mixed.index(b), SYMBOLS[symbol]) for a, symbol, b in mixed.edge_list()
    ]
    places = node_positions(len(chosen), [edge[:2] for edge in edges])
    labels = [fold(short(name)) for name in mixed.names]
    across = np.sqrt(len(chosen))
    letters = max(len(line) for label in labels for line in label.split("\n"))
    width = float(np.clip((across + 1) * (1.2 + 0.07 * letters), 5, 30))
    ax = ax or new_axes(width, 0.8 * width)
    boxes = draw_nodes(ax, labels, places, float(np.clip(13 - 0.6 * across, 6, 11)))
    for a, b, marks in edges:
        _draw_edge(ax, marks, **between(places, boxes, a, b))
    margin = (0.3 + 0.05 * letters) / width
    ax.set(xlim=(-margin, 1 + margin), ylim=(-0.2 / across, 1 + 0.2 / across))
    ax.set_axis_off()
    return ax


def _draw_edge(ax: Axes, marks: tuple[int, int], **ends: Any) -> None:
    colour = _CONFOUNDED if marks == (ARROW, ARROW) else _INK
    gaps: dict[str, Any] = {"shrinkA": _GAP[marks[0]], "shrinkB": _GAP[marks[1]]}
    line = FancyArrowPatch(arrowstyle="-", color=colour, linewidth=1.2, **gaps, **ends)
    ax.add_patch(line)
    for end, mark, head in ((0, marks[0], "<|-"), (-1, marks[1], "-|>")):
        if mark == CIRCLE:
            ax.add_line(_Circle(line, end))
        elif mark == ARROW:
            style: dict[str, Any] = {"mutation_scale": 22, "shrinkA": 1, "shrinkB": 1, "lw": 0}
            ax.add_patch(FancyArrowPatch(arrowstyle=head, color=colour, **style, **ends))


class _Circle(Line2D):
    """A circle on one end of a line, whose place is known only once the nodes have been drawn."""

    def __init__(self, line: FancyArrowPatch, end: int) -> None:
        super().__init__([], [], marker="o", ms=_CIRCLE_POINTS, mfc="white", mec=_INK, mew=1.2)
        self._line, self._end = line, end

    def draw(self, renderer: RendererBase) -> None:
        x, y = np.asarray(self._line.get_path().vertices)[self._end]
        self.set_data([x], [y])
        super().draw(renderer)
