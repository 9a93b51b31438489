"""The pictures of a report. The charts are the package's own plots."""

import io
import warnings
from base64 import b64encode
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesnet.diagnostics.comparison.api import Comparison
from bayesnet.diagnostics.comparison.text import notable_rows
from bayesnet.diagnostics.model_check.record import ModelCheck
from bayesnet.diagnostics.plots.api import plot_chains, plot_trace
from bayesnet.diagnostics.plots.links import among, posterior_links
from bayesnet.diagnostics.plots.style import UNCONVERGED, finish
from bayesnet.graphs.drawing.picture import LABELLED_UP_TO, compose
from bayesnet.graphs.drawing.svg import svg_graph, svg_key
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.schema import Result, log_score_of

THRESHOLD = 0.3
_DIGITS = 3  # of a probability in the edge table
_COMPARED_PAIRS = 40
# Text stays text, for the browser's fonts to draw, and the same run gives the same bytes.
_STYLE: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": "bayesnet", "savefig.dpi": 150}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False}


class Graph(NamedTuple):
    svg: Markup
    key: Markup
    labelled: bool
    names: list[str]


class Chart(NamedTuple):
    title: str
    base64: str  # of its SVG


def graph_figure(idata: Result, lowest: float) -> Graph:
    """Every edge of probability `lowest`, of which the likely ones show and set the layout."""
    # Rounded as in the table, so that the threshold keeps exactly the edges that the table says.
    links = [
        x._replace(chance=round(x.chance or 0, _DIGITS)) for x in posterior_links(idata, lowest)
    ]
    sample = Sample.of(idata, warn=False, mags=True, lags=True)
    names, links = among(sample, list(range(len(sample.variables))), links, THRESHOLD)
    picture = compose(names, links, THRESHOLD)
    shown = sum((link.chance or 0) >= THRESHOLD for link in links)
    return Graph(svg_graph(picture, THRESHOLD), svg_key(picture), shown <= LABELLED_UP_TO, names)


def charts(
    idata: Result, comparison: Comparison | None, model_check: ModelCheck | None, converged: bool
) -> dict[str, Chart]:
    """The charts that this run has, by name."""
    plots: dict[str, tuple[Callable[..., Axes], float, float]] = {
        "trace": (partial(plot_trace, idata), 8, 3.2)
    }
    if log_score_of(idata).size > 1:
        plots["chains"] = partial(plot_chains, idata), 5.8, 4.6
    if comparison is not None:
        pairs = notable_rows(comparison, _COMPARED_PAIRS)[0].index.nunique()
        width = max(9, 5 + 1.2 * len(comparison.estimates))
        plots["comparison"] = partial(comparison.plot, _COMPARED_PAIRS), width, 2 + 0.2 * pairs
    if model_check is not None:
        plots["residuals"] = model_check.plot_residuals, 6.5, 3.4
        plots["generated"] = model_check.plot_generated, 5.8, 4.2
    return {name: _chart(*plot, converged) for name, plot in plots.items()}


def _chart(plot: Callable[..., Axes], width: float, height: float, converged: bool) -> Chart:
    image = io.BytesIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((width, height))
        ax = plot(ax=figure.subplots())
        # The report's verdict is fresh, and can be worse than the one that the run recorded.
        finish(ax, ax.get_title().removesuffix(UNCONVERGED), converged)
        figure.savefig(image, format="svg", metadata={"Date": None}, bbox_inches="tight")
    return Chart(ax.get_title(), b64encode(image.getvalue()).decode())
