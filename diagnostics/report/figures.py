"""The pictures of a report."""

import io
import warnings
from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bayesnet.diagnostics.comparison.api import Comparison
from bayesnet.diagnostics.comparison.text import notable_rows
from bayesnet.diagnostics.plots.looks import line_style, marked_title
from bayesnet.diagnostics.plots.traces import AGREEMENT_TEXTS, TRACE_TEXTS, agreement, traces
from bayesnet.diagnostics.report.charts import agreement_chart, trace_chart
from bayesnet.graphs.drawing.labels import fold, short
from bayesnet.graphs.drawing.positions import node_positions
from bayesnet.graphs.drawing.svg import Link, svg_graph
from bayesnet.graphs.marks import ARROW, TAIL
from bayesnet.posterior.features.directions import KNOWLEDGE, OPEN
from bayesnet.posterior.schema import Result, log_score_of

THRESHOLD = 0.3
_COMPARED_PAIRS = 40
# Text stays text, for the browser's fonts to draw, and the same run gives the same bytes.
_STYLE: dict[str, Any] = {"svg.fonttype": "none", "svg.hashsalt": "bayesnet", "savefig.dpi": 150}
_STYLE |= {"axes.spines.top": False, "axes.spines.right": False}


def graph_figure(names: Sequence[str], edges: pd.DataFrame) -> str:
    """Every row of an edge table as an edge, of which the likely ones show and set the layout."""
    numbers = {name: number for number, name in enumerate(names)}
    links = [_link(row, numbers) for row in edges.itertuples()]
    likely = [link[:2] for link in links[: np.count_nonzero(edges["adjacency"] >= THRESHOLD)]]
    labels = [fold(short(name)) for name in names]
    return svg_graph(labels, node_positions(len(names), likely), links)


def _link(row: Any, numbers: dict[str, int]) -> Link:
    source, target, line = numbers[row.source], numbers[row.target], line_style(row.adjacency)
    hidden = ' display="none"' * (row.adjacency < THRESHOLD)
    return Link(
        source,
        target,
        (TAIL, TAIL if row.directed_by == OPEN else ARROW),
        hollow=row.directed_by == KNOWLEDGE,
        colour=line["color"],
        width=0.4 + 1.1 * line["linewidth"],
        dashed=line["linestyle"] != "-",
        label=f"{row.adjacency:.2f}",
        attributes=f'data-p="{row.adjacency:.6g}" data-ends="{source} {target}"{hidden}',
    )


def trace_figures(idata: Result, converged: bool) -> str:
    """The score of each draw, and each chain against the others."""
    figures = [
        _figure(
            trace_chart(traces(idata), converged),
            marked_title(TRACE_TEXTS[0], converged)[0],
            "Every draw is faint and a running mean is bold. The chains of a converged run "
            "overlap and have no trend.",
        )
    ]
    if log_score_of(idata).size > 1:
        chains = _figure(
            agreement_chart(agreement(idata), converged),
            marked_title(AGREEMENT_TEXTS[0], converged)[0],
            "Each point is an edge in one chain. The points of a converged run lie along the "
            "diagonal; any that are far from it are named.",
        )
        figures.append(chains)
    return "".join(figures)


def comparison_figure(comparison: Comparison) -> str:
    """The comparison's own plot, in which the disagreements are coloured."""
    from matplotlib import style
    from matplotlib.figure import Figure

    pairs = notable_rows(comparison, _COMPARED_PAIRS)[0].index.nunique()
    inches = max(9, 5 + 1.2 * len(comparison.estimates)), 2 + 0.2 * pairs
    image = io.StringIO()
    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure(inches, layout="constrained")
        ax = comparison.plot(_COMPARED_PAIRS, ax=figure.subplots())
        figure.savefig(image, format="svg", metadata={"Date": None})
    return _figure(
        image.getvalue(),
        ax.get_title(),
        "Marks are read from the first variable to the second. A circle (o) is an end that the "
        "search left open, and a dot means no edge. Colour shows where a graph and the posterior "
        "differ.",
    )


def _figure(svg: str, title: str, caption: str) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"
    return f'<figure><img alt="{title}" src="{source}"><figcaption>{caption}</figcaption></figure>'
