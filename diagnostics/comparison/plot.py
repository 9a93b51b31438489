"""Plots of a comparison."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bayesnet._utils.validation import check_count
from bayesnet.diagnostics.comparison import agreement as status
from bayesnet.diagnostics.comparison.record import ComparisonRecord
from bayesnet.diagnostics.comparison.text import marks_text, notable_rows
from bayesnet.diagnostics.plots.style import SHADES, finish, new_axes
from bayesnet.graphs.drawing.labels import distinct_labels

_COLOURS = {
    status.OTHER_MARKS: "#f7efb0",
    status.DOUBTED: "#f4b6a0",
    status.MISSED: "#b5dcf2",
    status.CONFOUNDING: "#dcc3ea",
    status.SELECTION: "#cccccc",
}
_BAR_INCHES, _COLUMN_INCHES, _ROW_INCHES = 2.6, 1.15, 0.22
_TEXT: dict[str, Any] = {"size": 8.5, "parse_math": False}


def plot_pairs(comparison: ComparisonRecord, most: int, ax: Axes | None) -> Axes:
    """A bar for each pair's adjacency, then a column of marks for each estimate and the truth."""
    check_count("most", most, 1)
    rows, left_out = notable_rows(comparison, most)
    first = rows[~rows.index.duplicated()]
    names = next(iter(comparison.estimates.values())).names
    shown = dict(zip(names, distinct_labels(names), strict=True))
    labels = [f"{shown[a]}, {shown[b]}" for a, b in first[["source", "target"]].values]
    headings = [*distinct_labels(comparison.estimates), *["truth"] * ("true_marks" in rows)]
    inches = max(_COLUMN_INCHES, 0.08 * max(map(len, headings)))
    width = _BAR_INCHES + inches * len(headings) + 0.07 * max(map(len, labels), default=0)
    ax = ax or new_axes(max(width + 0.5, 6), 1.7 + _ROW_INCHES * len(labels))
    step, places = inches / _BAR_INCHES, np.arange(len(labels))
    centres = 1.03 + step * (np.arange(len(headings)) + 0.5)
    ax.barh(places, first["adjacency"], 0.7, xerr=first["adjacency_mcse"], color=SHADES(0.6))
    ax.axvline(comparison.threshold, color="0.3", linewidth=0.8, linestyle=":")
    for name, centre in zip(comparison.estimates, centres, strict=False):
        _draw_estimate(ax, rows[rows["estimate"] == name], centre, step)
    for place, marks in enumerate(first.get("true_marks", ())):
        _write(ax, centres[-1], place, marks)
    ax.set(xlim=(0, centres[-1] + step / 2), ylim=(max(len(labels), 1) - 0.5, -0.5))
    ax.set_yticks(places, labels, **_TEXT)
    ax.set_xticks([0, 0.25, 0.5, 0.75, 1], ["0", "", "0.5", "", "1"])
    top = ax.secondary_xaxis("top")
    top.set_xticks([0.5, *centres], ["probability of adjacency", *headings], **_TEXT)
    top.tick_params(length=0)
    keys = [
        Patch(color=x, label=name) for name, x in _COLOURS.items() if name in set(rows["status"])
    ]
    if keys:
        below: dict[str, Any] = {"bbox_to_anchor": (1, 0), "borderaxespad": 2.2}
        ax.legend(
            handles=keys, loc="upper right", ncols=4, frameon=False, fontsize="small", **below
        )
    part = f" ({len(labels)} most disputed of {len(labels) + left_out})" if left_out else ""
    return finish(ax, f"Edges and the probability of their marks{part}", comparison.converged)


def _draw_estimate(ax: Axes, rows: pd.DataFrame, centre: float, step: float) -> None:
    for place, row in enumerate(rows.itertuples()):
        if row.status in _COLOURS:
            ax.barh(place, 0.94 * step, 0.9, centre - 0.47 * step, color=_COLOURS[row.status])
        _write(ax, centre, place, marks_text(row.marks, row.marks_probability))


def _write(ax: Axes, x: float, y: float, text: str) -> None:
    ax.text(x, y, text or "\N{MIDDLE DOT}", ha="center", va="center", family="monospace", **_TEXT)


def plot_calibration(comparison: ComparisonRecord, ax: Axes | None) -> Axes:
    """The share of true adjacencies in each tenth of probability, with the number of pairs."""
    bins = comparison.calibration
    if bins is None:
        raise ValueError("Calibration needs the true graph: pass `truth` to compare.")
    ax = ax or new_axes(4.8, 4.6)
    ax.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
    sizes = 15 + 25 * np.log(bins["pairs"])
    ax.scatter(bins["probability"], bins["frequency"], sizes, color=SHADES(0.8), zorder=3)
    for row in bins.itertuples():
        point = (row.probability, row.frequency)
        ax.annotate(str(row.pairs), point, (0, 9), textcoords="offset points", ha="center", size=8)
    ax.set(xlim=(-0.06, 1.06), ylim=(-0.06, 1.12), ylabel="share that is true")
    ax.set_xlabel("probability of adjacency (labels count the pairs)")
    return finish(ax, "Calibration", comparison.converged)
