"""A run as one page of HTML that needs no other file."""

import hashlib
import os
import re
from base64 import b64encode
from dataclasses import replace
from html import escape
from pathlib import Path
from string import Template

import numpy as np
import pandas as pd

from bayesnet import __version__
from bayesnet._utils.safe_files import check_writable, replacing
from bayesnet._utils.terminal import printable
from bayesnet.diagnostics.comparison.api import Comparison, stored_comparison
from bayesnet.diagnostics.comparison.text import as_html
from bayesnet.diagnostics.plots.looks import LABELLED_UP_TO
from bayesnet.diagnostics.report.figures import (
    THRESHOLD,
    comparison_figure,
    graph_figure,
    trace_figures,
)
from bayesnet.diagnostics.report.listings import blanket_listing, edge_listing
from bayesnet.diagnostics.report.settings import data_section, overview, settings_list
from bayesnet.diagnostics.verdict import Verdict, check
from bayesnet.posterior.draws import Sample, verdict_shown
from bayesnet.posterior.features.api import edge_table, markov_blanket_probabilities
from bayesnet.posterior.schema import Result, names_of, settings_of

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
_LOWEST = 0.05
_MOST_PAIRS = 4000  # more only if they reach the graph's first threshold


class Page(str):
    """The HTML of a report, which a notebook shows in a frame."""

    def __repr__(self) -> str:
        return f"<report, {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # Without a base of its own, the page's links to its sections would lead to the notebook.
        framed = self.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe srcdoc="{escape(framed)}" sandbox="allow-scripts allow-downloads" '
            'title="bayesnet report" style="width: 100%; height: 700px; border: 0"></iframe>'
        )


def report(
    idata: Result,
    path: str | os.PathLike[str] | None = None,
    comparison: Comparison | None = None,
) -> Page:
    """Make one page with the verdict, graph, edges, Markov blankets, traces and settings.

    The page loads nothing from anywhere. If the run has not converged, every part of it says so.

    Parameters
    ----------
    idata : result of `sample`
    path : path, optional
        Write the page to this file, whose name must end in .html or .htm.
    comparison : result of `compare` on the same run, optional
        By default, the one that the run holds, if any.

    Returns
    -------
    str
        The page. A notebook displays it.

    Raises
    ------
    ValueError
        If `path` cannot be written, or `comparison` is from another run.

    Examples
    --------
    >>> bn.report(idata, "report.html", bn.compare(idata, bn.boss(data)))
    """
    if path is not None:
        check_page_path(path)
    Sample.of(idata)  # warns
    page = render(idata, check(idata), comparison)
    if path is not None:
        write_page(page, path)
    return page


def check_page_path(path: str | os.PathLike[str]) -> None:
    """Refuse a path that cannot be written, or whose name is not a page's, such as a run's."""
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"path must be the name of a file, not a {type(path).__name__}.")
    if check_writable(path).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"Cannot write a report to {path}: name a file that ends in .html.")


def write_page(page: str, path: str | os.PathLike[str]) -> None:
    """Write a page, leaving any earlier file whole if that fails."""
    with replacing(path) as partial:
        partial.write_text(page, "utf-8", newline="")


def render(idata: Result, verdict: Verdict, comparison: Comparison | None = None) -> Page:
    """The page for a run and its verdict, which says all that the features would warn of."""
    with verdict_shown():
        edges = edge_table(idata, _LOWEST)
        if comparison is None:
            comparison = stored_comparison(idata)
        else:
            _check_comparison(comparison, edges)
        parts = _results(idata, verdict, edges) | _compared(comparison, verdict.converged)
    parts = {name: _CONTROL.sub(lambda x: printable(x[0]), text) for name, text in parts.items()}
    script = _asset("js")
    parts |= {
        "status": "converged" if verdict.converged else "unconverged",
        "mark": "" if verdict.converged else ' <span class="mark">NOT CONVERGED</span>',
        "title": "" if verdict.converged else "NOT CONVERGED: ",
        "verdict": _CONTROL.sub(lambda x: printable(x[0]), verdict._repr_html_()),
        "version": __version__,
        "style": _asset("css"),
        "script": script,
        "script_digest": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }
    return Page(Template(_asset("html")).substitute(parts))


def _asset(suffix: str) -> str:
    return Path(__file__).with_name(f"page.{suffix}").read_text("utf-8")


def _results(idata: Result, verdict: Verdict, edges: pd.DataFrame) -> dict[str, str]:
    names, settings, lowest = names_of(idata), settings_of(idata), _LOWEST
    if len(edges) > _MOST_PAIRS:
        lowest = min(np.floor(100 * edges["adjacency"][_MOST_PAIRS] + 1) / 100, THRESHOLD)
        edges = edges[edges["adjacency"] >= lowest]
    shown = np.count_nonzero(edges["adjacency"] >= THRESHOLD)
    return {
        "overview": overview(settings, len(names)),
        "lowest": f"{lowest:.2f}",
        "threshold": f"{THRESHOLD:.2f}",
        "labelled": "labelled" if shown <= LABELLED_UP_TO else "",
        "options": "".join(f"<option>{escape(name)}</option>" for name in names),
        "graph": graph_figure(names, edges),
        "edges": edge_listing(edges, verdict.edges),
        "blankets": blanket_listing(markov_blanket_probabilities(idata)),
        "traces": trace_figures(idata, verdict.converged),
        "settings": settings_list(settings, names),
        "data": data_section(settings),
    }


def _compared(comparison: Comparison | None, converged: bool) -> dict[str, str]:
    if comparison is None:
        return {"comparison": "", "comparison_hidden": " hidden"}
    marked = replace(comparison, converged=converged)
    return {
        "comparison": comparison_figure(marked) + as_html(marked),
        "comparison_hidden": "",
    }


def _check_comparison(comparison: Comparison, edges: pd.DataFrame) -> None:
    if not isinstance(comparison, Comparison):
        raise ValueError(
            f"comparison must be the result of compare, not a {type(comparison).__name__}."
        )
    likely = (table[table["adjacency"] >= _LOWEST] for table in (comparison.table, edges))
    theirs, ours = (set(map(tuple, x[["source", "target", "adjacency"]].values)) for x in likely)
    if theirs != ours:
        raise ValueError("comparison was made from another run. Call compare on this one.")
