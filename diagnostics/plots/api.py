"""Plots of a posterior. Each takes optional matplotlib axes and returns those it drew on."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bayesnet._utils.validation import check_probability
from bayesnet.diagnostics.plots.graph import paint_graph
from bayesnet.diagnostics.plots.links import among, posterior_links
from bayesnet.diagnostics.plots.style import SHADES, finish, new_axes
from bayesnet.diagnostics.plots.traces import NEAR, agreement, traces
from bayesnet.graphs.drawing.labels import distinct_labels
from bayesnet.graphs.drawing.picture import LABELLED_UP_TO, compose
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features import api as features
from bayesnet.posterior.features.confounding import confounding_probabilities, visible_probabilities
from bayesnet.posterior.schema import Result, settings_of

_FEATURES = {
    "edge": features.edge_probabilities,
    "adjacency": features.adjacency_probabilities,
    "markov_blanket": features.markov_blanket_probabilities,
    "path": features.path_probabilities,
    "compelled": features.compelled_probabilities,
    "reversible": features.reversible_probabilities,
    "confounding": confounding_probabilities,
    "visible": visible_probabilities,
}
_MOST_NAMES = 80  # along one axis of a heat map


def plot_graph(
    idata: Result,
    threshold: float = 0.3,
    *,
    direction: float = 0.8,
    nodes: Iterable[Hashable] | None = None,
    labels: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the likely adjacencies.

    Strong edges are thick and short, and their colour shows their sign. In a result without
    strengths, the likelier edges are darker and thicker. With `confounders`, each edge has its
    likeliest PAG marks, and the less sure a mark is, the fainter. A lagged edge starts at a node of
    its own, such as ``rain[t-1]``.

    Parameters
    ----------
    idata : result of `sample`
    threshold : float
        Draw the adjacencies whose probability is above this. Those up to one half are dashed.
    direction : float
        Draw an arrowhead if a direction is identified in at least this share of the probability.
        It is solid if it rests on the data, and hollow if on stated knowledge.
    nodes : list of names, optional
        Draw only these variables.
    labels : bool, optional
        Write each adjacency's probability on it. By default, if there are at most 40.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    check_probability("threshold", threshold)
    check_probability("direction", direction)
    sample = Sample.of(idata, warn=False, mags=True, lags=True)
    links = [x for x in posterior_links(idata, threshold, direction) if x.chance != threshold]
    names, links = among(sample, _chosen(sample.at_any_lag(), nodes), links, threshold)
    picture = compose(names, links)
    ax = paint_graph(picture, len(links) <= LABELLED_UP_TO if labels is None else labels, ax)
    return finish(ax, "Probability of adjacency", sample.converged)


def plot_heatmap(
    idata: Result,
    feature: str = "edge",
    *,
    nodes: Iterable[Hashable] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Show the probability of a feature for every pair, with sources as rows.

    Parameters
    ----------
    idata : result of `sample`
    feature : {"edge", "adjacency", "markov_blanket", "path", "compelled", "reversible"}
        With `confounders`, "confounding" and "visible" replace the last two.
    nodes : list of names, optional
        Show only these variables, in this order.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    matrix, converged = _matrix(idata, feature, nodes)
    size, values = len(matrix), matrix.values
    side = float(np.clip(3 + 0.14 * size, 4, 12))
    ticks = range(0, size, -(-size // _MOST_NAMES))
    names = distinct_labels(matrix["source"].values)[:: ticks.step]
    side += min(0.07 * max(map(len, names)), 20)
    ax = ax or new_axes(side + 1, side)
    shown = np.ma.masked_array(values, np.eye(size, dtype=bool) & (not settings_of(idata)["lags"]))
    image = ax.imshow(shown, SHADES.with_extremes(bad="0.9"), vmin=0, vmax=1)
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="probability")
    style: dict[str, Any] = {"fontsize": 9 if size <= 25 else 7, "parse_math": False}
    ax.set_xticks(ticks, names, rotation=90, **style)
    ax.set_yticks(ticks, names, **style)
    ax.set(xlabel="target", ylabel="source")
    if size <= 15:
        cell: dict[str, Any] = {"ha": "center", "va": "center", "size": 7, "in_layout": False}
        for source, target in np.argwhere(values >= 0.05):
            value = values[source, target]
            colour = "white" if value > 0.55 else "black"
            ax.text(target, source, f"{value:.2f}", c=colour, **cell)
    subject = feature.replace("markov_blanket", "Markov-blanket")
    return finish(ax, f"{subject.capitalize()} probabilities", converged)


def plot_trace(idata: Result, *, ax: Axes | None = None) -> Axes:
    """Trace each chain's log score: every draw faintly, and a running mean in bold.

    The bands of a converged run overlap and have no trend. With missing values, the scores of all
    imputations are shifted to one mean.

    Parameters
    ----------
    idata : result of `sample`
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    converged = Sample.of(idata, warn=False, mags=True, lags=True).converged
    ax = ax or new_axes(8, 3.5)
    for name, scores, centres, means in traces(idata):
        (line,) = ax.plot(scores, linewidth=0.5, alpha=0.25, rasterized=len(scores) > 2000)
        ax.plot(centres, means, color=line.get_color(), zorder=3, label=name)
    ax.set(xlabel="draw", ylabel="log score + log prior")
    ax.margins(x=0)
    ax.xaxis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True))
    ax.ticklabel_format(axis="y", style="plain", useOffset=False)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return finish(ax, "Score of each draw", converged)


def plot_chains(idata: Result, *, ax: Axes | None = None) -> Axes:
    """Plot each edge's frequency in each chain against its frequency in the other chains.

    The points of a converged run lie along the diagonal. The edges furthest off it are named. A
    single chain is cut into halves.

    Parameters
    ----------
    idata : result of `sample`
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    sample = Sample.of(idata, warn=False, mags=True, lags=True)
    groups, others, own, named = agreement(idata)
    ax = ax or new_axes(5.5, 5.5)
    ax.fill_between(
        [0, 1], [-NEAR, 1 - NEAR], [NEAR, 1 + NEAR], color="0.93", label=f"within {NEAR}"
    )
    ax.plot([0, 1], [0, 1], color="0.6", linewidth=0.8, zorder=1)
    for group, x, y in zip(groups, others, own, strict=True):
        ax.scatter(x, y, s=16, alpha=0.7, linewidths=0, label=group, rasterized=len(x) > 2000)
    for point in named:
        _name_point(ax, *point)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03), aspect="equal")
    ax.set(xlabel="its frequency in the other chains", ylabel="an edge's frequency in one chain")
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, fontsize="small")
    return finish(ax, "Chain against chain", sample.converged)


def _name_point(ax: Axes, text: str, x: float, y: float) -> None:
    offset, side = ((5, 0), "left") if x < 0.5 else ((-5, 0), "right")
    style: dict[str, Any] = {"ha": side, "va": "center", "size": 7, "parse_math": False}
    ax.annotate(text, (x, y), offset, textcoords="offset points", in_layout=False, **style)


def _matrix(idata: Result, feature: str, nodes: Any) -> tuple[xr.DataArray, bool]:
    if feature not in _FEATURES:
        raise ValueError(f"feature must be one of {', '.join(_FEATURES)}, not {feature!r}.")
    sample = Sample.of(idata, warn=False, mags=True, lags=True)
    kept = _chosen(sample.at_any_lag(), nodes)
    return _FEATURES[feature](idata)[kept, kept], sample.converged


def _chosen(sample: Sample, nodes: Any) -> list[int]:
    kept = list(dict.fromkeys(sample.nodes(sample.names if nodes is None else nodes)))
    if not kept:
        raise ValueError("nodes must name at least one variable.")
    return kept
