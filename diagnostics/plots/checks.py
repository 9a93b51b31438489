"""Plots of a model check, and of a sensitivity analysis."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bayesnet._utils.validation import check_count
from bayesnet.diagnostics.plots.style import SHADES, finish, new_axes
from bayesnet.graphs.drawing.labels import distinct_labels

Curves = Mapping[str, Sequence[Sequence[float]]]


def plot_residuals(curves: Curves, ax: Axes | None) -> Axes:
    """Binned residuals against ranks. Under a right model every line is near zero."""
    ax = ax or new_axes(8, 3.8)
    ax.axhline(0, color="0.6", linewidth=0.8)
    _draw_curves(ax, curves, marker="o", markersize=3.5)
    reach = max(0.6, *np.abs(ax.get_ylim()))
    ax.set(xlim=(0, 1), ylim=(-reach, reach), xlabel="rank, from lowest to highest")
    ax.set_ylabel("departure, in standard deviations")
    ax.set_title("The residuals that depart most")
    return ax


def plot_generated(curves: Curves, ax: Axes | None) -> Axes:
    """Cumulative shares. Under a right model every line is near the diagonal."""
    ax = ax or new_axes(6.2, 4.6)
    ax.plot([0, 1], [0, 1], color="0.6", linewidth=0.8)
    _draw_curves(ax, curves)
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), aspect="equal")
    ax.set(xlabel="share of real values below a point", ylabel="share of generated values")
    ax.set_title("Generated against real columns")
    return ax


def _draw_curves(ax: Axes, curves: Curves, **style: Any) -> None:
    lines = [ax.plot(x, y, linewidth=1.4, **style)[0] for x, y in curves.values()]
    place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    legend = ax.legend(lines, list(curves), frameon=False, fontsize="small", **place)
    for text in legend.get_texts():
        text.set_parse_math(False)


def plot_sensitivity(table: pd.DataFrame, most: int = 40, *, ax: Axes | None = None) -> Axes:
    """Show each pair's probability of adjacency under each variation. Robust pairs are in bold.

    Parameters
    ----------
    table : result of `sensitivity`
    most : int
        Of more pairs, those that the run itself finds likely but are not robust come first.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_count("most", most, 1)
    if not isinstance(table, pd.DataFrame) or "robust" not in table:
        raise ValueError("table must be the result of sensitivity.")
    fragile = (table["adjacency"] > 0.5) & ~table["robust"]
    rows = table.iloc[np.sort(np.argsort(~fragile.to_numpy(), kind="stable")[:most])]
    chances = rows.loc[:, "adjacency":"lowest"].drop(columns="lowest")
    names = list(dict.fromkeys(table[["source", "target"]].values.ravel()))
    shown = dict(zip(names, distinct_labels(names), strict=True))
    labels = [f"{shown[a]}, {shown[b]}" for a, b in rows[["source", "target"]].values]
    width = 1 + 0.8 * chances.shape[1] + 0.07 * max(map(len, labels), default=0)
    ax = ax or new_axes(width, 1.4 + 0.22 * len(rows))
    ax.pcolormesh(chances.to_numpy(float), cmap=SHADES, vmin=0, vmax=1, edgecolor="white")
    cell: dict[str, Any] = {"ha": "center", "va": "center", "size": 7.5, "in_layout": False}
    for (y, x), chance in np.ndenumerate(chances.to_numpy(float)):
        ax.text(x + 0.5, y + 0.5, f"{chance:.2f}", c="white" if chance > 0.55 else "black", **cell)
    headings = ["the run", *(name.replace("_", "\n") for name in chances.columns[1:])]
    ax.set_xticks(np.arange(len(headings)) + 0.5, headings, size=8.5)
    ax.set_yticks(np.arange(len(rows)) + 0.5, labels, size=8.5, parse_math=False)
    for label, robust in zip(ax.get_yticklabels(), rows["robust"], strict=True):
        label.set_fontweight("bold" if robust else "normal")
    ax.set_ylim(max(len(rows), 1), 0)
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    part = f" ({len(rows)} of {len(table)} pairs)" if len(rows) < len(table) else ""
    return finish(ax, f"Adjacency under other assumptions{part}", "converged" not in table)
