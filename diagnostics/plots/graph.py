"""Drawing a graph whose edges have probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.diagnostics.plots.looks import LABELLED_UP_TO, line_style
from bayesnet.diagnostics.plots.nodes import between, draw_nodes
from bayesnet.diagnostics.plots.style import SHADES, new_axes
from bayesnet.graphs.drawing.labels import fold
from bayesnet.graphs.drawing.positions import label_positions, node_positions
from bayesnet.posterior.features.directions import GROUNDS, KNOWLEDGE, OPEN


def draw_graph(
    names: Sequence[str],
    probability: Floats,
    grounds: Ints,
    threshold: float,
    labels: bool | None,
    ax: Axes | None,
) -> Axes:
    """Draw each adjacency above `threshold`, given the [source, target] edge probabilities."""
    adjacency = probability + probability.T
    a, b = np.nonzero(np.triu(adjacency > threshold, 1))
    pairs = np.where(probability[a, b] >= probability[b, a], (a, b), (b, a)).T
    pairs = pairs[np.argsort(adjacency[a, b])]
    places = node_positions(len(names), pairs)
    across = np.sqrt(len(names))
    names = [fold(name) for name in names]
    font = float(np.clip(13 - 0.6 * across, 5, 11))
    # Inches for a typical name, and for the gap that an edge needs beside it.
    letters = np.percentile([max(map(len, name.split("\n"))) for name in names], 90)
    cell = font / 72 * (0.6 * letters + 2)
    width, height = (across + 1) * (0.9 + 0.9 * cell), (across + 1) * (1 + 0.5 * cell)
    ax = ax or new_axes(float(np.clip(width, 6, 30)), float(np.clip(height, 4, 24)))
    boxes = draw_nodes(ax, names, places, font)
    for source, target in pairs:
        chance = adjacency[source, target]
        ends = between(places, boxes, source, target) | {"shrinkA": 1, "shrinkB": 1}
        _draw_edge(ax, ends | line_style(chance), GROUNDS[grounds[source, target]])
    if len(pairs) <= LABELLED_UP_TO if labels is None else labels:
        _label_edges(ax, places, pairs, adjacency, font - 2.5)
    margin = 0.1 / across + 0.6 * cell / width
    ax.set(xlim=(-margin, 1 + margin), ylim=(-0.2 / across, 1 + 0.2 / across))
    ax.set_axis_off()
    _add_legend(ax, threshold)
    return ax


def _draw_edge(ax: Axes, style: dict[str, Any], ground: str) -> None:
    if ground != OPEN:  # the head is drawn apart, so that it is solid even on a dashed line
        head: dict[str, Any] = dict(style, linewidth=0, linestyle="-", mutation_scale=22)
        if ground == KNOWLEDGE:
            head |= {"edgecolor": head.pop("color"), "facecolor": "white", "linewidth": 1}
            head["zorder"] = 2
        ax.add_patch(FancyArrowPatch(arrowstyle="-|>", **head))
        style = style | {"shrinkB": 8}
    ax.add_patch(FancyArrowPatch(arrowstyle="-", **style))


def _label_edges(ax: Axes, places: Floats, pairs: Ints, adjacency: Floats, font: float) -> None:
    box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
    for pair, (x, y) in zip(pairs, label_positions(places, pairs), strict=True):
        text = f"{adjacency[*pair]:.2f}"
        ax.text(x, y, text, ha="center", va="center", size=font, c="0.2", bbox=box, in_layout=False)


def _add_legend(ax: Axes, threshold: float) -> None:
    chances = [chance for chance in (1.0, 0.7, 0.4, 0.1) if chance > threshold]
    keys = [Line2D([], [], label=f"{chance:.1f}", **line_style(chance)) for chance in chances]
    for source, fill in (("the data", "full"), ("knowledge", "none")):
        head: dict[str, Any] = {"marker": ">", "ls": "", "c": SHADES(0.95), "fillstyle": fill}
        keys.append(Line2D([], [], label=f"directed by {source}", **head))
    place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": len(keys)}
    ax.legend(handles=keys, frameon=False, fontsize="small", **place)
