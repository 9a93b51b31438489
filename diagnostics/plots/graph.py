"""Painting a graph with matplotlib: names in boxes, and lines with a mark at each end."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.path import Path

from bayesnet._utils.arrays import Floats
from bayesnet.diagnostics.plots.style import new_axes
from bayesnet.graphs.drawing.picture import Picture, Stroke
from bayesnet.graphs.drawing.positions import label_positions
from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL

_POINTS_PER_PIXEL = 0.75
_CIRCLE_POINTS = 7.0


def paint_graph(picture: Picture, labelled: bool, ax: Axes | None) -> Axes:
    """Paint a picture, with the label of each edge if `labelled`."""
    across = np.sqrt(len(picture.labels))
    font = float(np.clip(13 - 0.6 * across, 5, 11))
    lines = [label.split("\n") for label in picture.labels]
    # Inches for each name, and for a typical one with the gap that an edge needs beside it.
    sizes = font / 72 * np.array([(0.6 * max(map(len, x)) + 2, 1.3 * len(x) + 1) for x in lines])
    inches = (across + 1) * (0.9 + 0.9 * np.percentile(sizes, 90, axis=0))
    inches = inches.clip((6, 4), (30, 24))
    ax = ax or new_axes(*inches)
    boxes = _paint_nodes(ax, picture, font)
    for (a, b), stroke in zip(picture.pairs, picture.strokes, strict=True):
        ends = {"posA": picture.places[a], "posB": picture.places[b]}
        _paint_edge(ax, stroke, **ends, patchA=boxes[a], patchB=boxes[b])
    if labelled:
        _label_edges(ax, picture, font - 2.5)
    x, y = 0.1 / across + 0.6 * sizes.max(axis=0) / inches
    ax.set(xlim=(-x, 1 + x), ylim=(-y, 1 + y))
    ax.set_axis_off()
    if picture.key:
        keys = [_sample(text, stroke) for text, stroke in picture.key.items()]
        place: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "ncols": 3}
        ax.legend(handles=keys, frameon=False, fontsize="small", **place)
    return ax


def _paint_nodes(ax: Axes, picture: Picture, font: float) -> list[Patch | None]:
    """Write the names in boxes, and return outlines for edges to stop at."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": font, "parse_math": False}
    box = {"boxstyle": "round,pad=0.35", "facecolor": "#fdf6e3", "edgecolor": "0.35", "lw": 0.8}
    outlines: list[Patch | None] = []
    for name, (x, y) in zip(picture.labels, picture.places, strict=True):
        ax.text(x, y, name, bbox=box, zorder=4, color="black", **style)
        # A box gets its size only when it is drawn, so a clear copy is drawn before the edges.
        copy = ax.text(x, y, name, bbox=box | {"alpha": 0}, alpha=0, zorder=0, **style)
        copy.set_in_layout(False)
        outlines.append(copy.get_bbox_patch())
    return outlines


def _line_style(stroke: Stroke) -> dict[str, Any]:
    width = _POINTS_PER_PIXEL * stroke.width
    dashes = (0, (4.5 / width, 3 / width))  # in widths of the line
    return {"color": stroke.colour, "lw": width, "ls": dashes if stroke.dashed else "-"}


def _paint_edge(ax: Axes, stroke: Stroke, **ends: Any) -> None:
    ends |= {"connectionstyle": _straight, "in_layout": False}
    head = 6.5 + stroke.width
    gaps = [{TAIL: 0, ARROW: head, CIRCLE: _CIRCLE_POINTS / 2 + 1}[mark] for mark in stroke.marks]
    style: dict[str, Any] = _line_style(stroke) | {
        "shrinkA": gaps[0],
        "shrinkB": gaps[1],
        "capstyle": "butt",
    }
    line = FancyArrowPatch(arrowstyle="-", **style, **ends)
    ax.add_patch(line)
    for end, mark, opacity in zip((0, -1), stroke.marks, stroke.mark_opacities, strict=True):
        if mark == CIRCLE:
            ax.add_line(_Circle(line, end, mec=stroke.colour, alpha=opacity))
        elif mark == ARROW:  # apart from the line, so that it is whole even on a dashed one
            shape = f"{'-|>' if end else '<|-'},head_length={head},head_width={0.4 * head}"
            style = ends | {"connectionstyle": partial(_tip, end), "shrinkA": 0, "shrinkB": 0}
            style |= {"ec": stroke.colour, "fc": "white" if stroke.hollow else stroke.colour}
            ax.add_patch(FancyArrowPatch(arrowstyle=shape, alpha=opacity, lw=0.9, **style))


class _Circle(Line2D):
    """A circle on one end of a line, whose place is known only once the nodes have been drawn."""

    def __init__(self, line: FancyArrowPatch, end: int, **style: Any) -> None:
        super().__init__([], [], marker="o", ms=_CIRCLE_POINTS, mfc="white", mew=1.2, **style)
        self._line, self._end = line, end

    def draw(self, renderer: RendererBase) -> None:
        x, y = np.asarray(self._line.get_path().vertices)[self._end]
        self.set_data([x], [y])
        super().draw(renderer)


def _straight(
    posA: Any, posB: Any, shrinkA: float, shrinkB: float, patchA: Patch, patchB: Patch
) -> Path:
    """In pixels. Matplotlib's own styles find each outline by bisection, which is slow."""
    start, step = np.asarray(posA), np.subtract(posB, posA) + 1e-9
    length = np.hypot(*step)
    shares = np.array([_covered(patchA, step), _covered(patchB, step)])
    shares += np.array([shrinkA, shrinkB]) / length
    shares *= min(1, 0.99 / shares.sum())  # boxes that overlap must not turn the edge round
    first, last = start + shares[0] * step, start + (1 - shares[1]) * step
    return Path([first, (first + last) / 2, last], [Path.MOVETO, Path.CURVE3, Path.CURVE3])


def _tip(end: int, *ends: Any, **outlines: Any) -> Path:
    """The last pixels of `_straight` at one end, so that an arrowhead has no shaft."""
    path = _straight(*ends, **outlines)
    points = np.asarray(path.vertices)
    share = 3 / max(np.hypot(*(points[-1] - points[0])), 3)
    return Path(points[end] + share * (points - points[end]), path.codes)


def _covered(box: Patch, step: Floats) -> float:
    """The share of a step from the centre of a box that lies inside it."""
    corners = box.get_transform().transform(box.get_path().vertices)
    return float((np.ptp(corners, axis=0) / np.abs(step)).min() / 2)


def _label_edges(ax: Axes, picture: Picture, font: float) -> None:
    box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "edgecolor": "none"}
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": font, "in_layout": False}
    spots = label_positions(picture.places, picture.pairs)
    for stroke, (x, y) in zip(picture.strokes, spots, strict=True):
        ax.text(x, y, stroke.label, c="0.2", bbox=box, **style)


def _sample(text: str, stroke: Stroke) -> Line2D:
    """An entry of the legend: a line, or a mark alone."""
    if stroke.marks[1] == TAIL:
        return Line2D([], [], label=text, **_line_style(stroke))
    solid = stroke.marks[1] == ARROW and not stroke.hollow
    style: dict[str, Any] = {"ls": "", "c": stroke.colour, "alpha": stroke.mark_opacities[1]}
    style |= {"marker": ">" if stroke.marks[1] == ARROW else "o", "ms": 8}
    return Line2D([], [], label=text, fillstyle="full" if solid else "none", **style)
