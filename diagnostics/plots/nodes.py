"""Names in boxes, and straight lines from one box to another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.path import Path

from bayesnet._utils.arrays import Floats


def draw_nodes(ax: Axes, names: Sequence[str], places: Floats, font: float) -> list[Patch | None]:
    """Write the names in boxes, and return outlines for edges to stop at."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "size": font, "parse_math": False}
    box = {"boxstyle": "round,pad=0.35", "facecolor": "#fdf6e3", "edgecolor": "0.35", "lw": 0.8}
    outlines: list[Patch | None] = []
    for name, (x, y) in zip(names, places, strict=True):
        ax.text(x, y, name, bbox=box, zorder=4, color="black", **style)
        # A box gets its size only when it is drawn, so a clear copy is drawn before the edges.
        copy = ax.text(x, y, name, bbox=box | {"alpha": 0}, alpha=0, zorder=0, **style)
        copy.set_in_layout(False)
        outlines.append(copy.get_bbox_patch())
    return outlines


def between(places: Floats, boxes: Sequence[Patch | None], a: int, b: int) -> dict[str, Any]:
    """The arguments for a FancyArrowPatch from one node's box to another's."""
    ends = {"posA": places[a], "posB": places[b], "patchA": boxes[a], "patchB": boxes[b]}
    return ends | {"connectionstyle": _straight, "in_layout": False}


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


def _covered(box: Patch, step: Floats) -> float:
    """The share of a step from the centre of a box that lies inside it."""
    corners = box.get_transform().transform(box.get_path().vertices)
    return float((np.ptp(corners, axis=0) / np.abs(step)).min() / 2)
