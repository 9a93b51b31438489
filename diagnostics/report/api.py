"""A run as one page of HTML that needs no other file."""

import hashlib
import os
from base64 import b64encode
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from markupsafe import Markup

from bayesnet import __version__
from bayesnet._utils import templates
from bayesnet._utils.lag_names import lag_name
from bayesnet._utils.safe_files import check_writable, replacing
from bayesnet.diagnostics.attachments import MODEL_CHECK, attachment, model_of, stored_sensitivity
from bayesnet.diagnostics.comparison.api import Comparison, stored_comparison
from bayesnet.diagnostics.model_check.record import ModelCheck
from bayesnet.diagnostics.report.figures import THRESHOLD, charts, graph_figure
from bayesnet.diagnostics.report.settings import (
    listed_settings,
    model_words,
    overview,
    variable_rows,
)
from bayesnet.diagnostics.verdict import Verdict, check
from bayesnet.posterior.draws import Sample, verdict_shown
from bayesnet.posterior.features.api import edge_table, markov_blanket_probabilities
from bayesnet.posterior.features.confounding import hidden_cause_probability
from bayesnet.posterior.features.directions import DIRECTION
from bayesnet.posterior.schema import Result, header_of, log_score_of, settings_of

_LOWEST = 0.05
_LIKELY, _POSSIBLE = 0.5, 0.1  # members of a blanket
_MOST_PAIRS = 4000  # more only if they reach the graph's first threshold
_FRAME = Markup(
    '<iframe srcdoc="{}" sandbox="allow-scripts allow-downloads" title="bayesnet report" '
    'style="width: 100%; height: 700px; border: 0"></iframe>'
)


class Page(str):
    """The HTML of a report, which a notebook shows in a frame."""

    def __repr__(self) -> str:
        return f"<report, {len(self):,} characters of HTML>"

    def _repr_html_(self) -> str:
        # Without a base of its own, the page's links to its sections would lead to the notebook.
        framed = self.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return str(_FRAME.format(framed))


class _Blanket(NamedTuple):
    """A variable, and the members of its blanket as (name, probability, standard error)."""

    name: str
    likely: list[tuple[str, float, float]]
    possible: list[tuple[str, float, float]]


def report(
    idata: Result,
    path: str | os.PathLike[str] | None = None,
    comparison: Comparison | None = None,
    *,
    model_check: ModelCheck | None = None,
    sensitivity: pd.DataFrame | None = None,
) -> Page:
    """Make one page with the verdicts, graph, edges, Markov blankets, traces and methods.

    The page loads nothing from anywhere. If the run has not converged, every part of it says so.

    Parameters
    ----------
    idata : result of `sample`
    path : path, optional
        Write the page to this file, whose name must end in .html or .htm.
    comparison : result of `compare` on the same run, optional
    model_check : result of `check_model` on the same run, optional
    sensitivity : result of `sensitivity` on the same run, optional
        Each of these three is by default the one that a command stored with the run, if any.

    Returns
    -------
    str
        The page. A notebook displays it.

    Raises
    ------
    ValueError
        If `path` cannot be written, or one of those three is from another run.

    Examples
    --------
    >>> bn.report(idata, "report.html", bn.compare(idata, bn.boss(data)))
    """
    if path is not None:
        check_page_path(path)
    Sample.of(idata, mags=True, lags=True)  # warns
    page = render(idata, check(idata), comparison, model_check, sensitivity)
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


def render(
    idata: Result,
    verdict: Verdict,
    comparison: Comparison | None = None,
    model_check: ModelCheck | None = None,
    sensitivity: pd.DataFrame | None = None,
) -> Page:
    """The page for a run and its verdict, which says all that the features would warn of."""
    with verdict_shown():
        edges = edge_table(idata, _LOWEST)
        if comparison is None:
            comparison = stored_comparison(idata)
        else:
            _check_comparison(comparison, edges)
        if comparison is not None:
            comparison = replace(comparison, converged=verdict.converged)
        values = _results(idata, verdict, edges) | _description(idata)
        values |= _checks(idata, model_check, sensitivity)
        values["charts"] = charts(idata, comparison, values["model_check"], verdict.converged)
    script = _asset("js")
    values |= {"style": _asset("css"), "script": script, "version": __version__}
    values["script_digest"] = b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return Page(
        templates.render(__file__, "page.html", verdict=verdict, comparison=comparison, **values)
    )


def _asset(suffix: str) -> Markup:
    return Markup(Path(__file__).with_name(f"page.{suffix}").read_text("utf-8"))


def _results(idata: Result, verdict: Verdict, edges: pd.DataFrame) -> dict[str, Any]:
    lowest = _LOWEST
    if len(edges) > _MOST_PAIRS:
        lowest = min(np.floor(100 * edges["adjacency"][_MOST_PAIRS] + 1) / 100, THRESHOLD)
        edges = edges[edges["adjacency"] >= lowest]
    if "lag" in edges:
        sources = list(map(lag_name, edges["source"], edges["lag"]))
        edges = edges.assign(source=sources).drop(columns="lag")
    doubts = set(map(frozenset, verdict.edges.query("in_doubt")[["source", "target"]].values))
    in_doubt = [frozenset(pair) in doubts for pair in edges[["source", "target"]].values]
    return {
        "lowest": lowest,
        "threshold": THRESHOLD,
        "direction": DIRECTION,
        "graph": graph_figure(idata, lowest),
        "edges": edges.assign(in_doubt=in_doubt),
        "blankets": _blankets(idata),
        "hidden_cause": hidden_cause_probability(idata) if "confounded" in edges else None,
    }


def _checks(
    idata: Result, model_check: ModelCheck | None, sensitivity: pd.DataFrame | None
) -> dict[str, Any]:
    model = model_of(settings_of(idata))
    if model_check is None:
        stored = attachment(idata, MODEL_CHECK)
        model_check = None if stored is None else ModelCheck.from_description(stored)
    elif not isinstance(model_check, ModelCheck) or model_check.run != model:
        raise ValueError("model_check must be the result of check_model on this run.")
    if sensitivity is None:
        sensitivity = stored_sensitivity(idata)
    elif not isinstance(sensitivity, pd.DataFrame) or sensitivity.attrs.get("run") != model:
        raise ValueError("sensitivity must be the result of sensitivity on this run.")
    variations = [] if sensitivity is None else sensitivity.loc[:, "adjacency":"lowest"].columns
    return {
        "model_check": model_check,
        "sensitivity": sensitivity,
        "variations": [name.replace("_", " ") for name in variations[1:-1]],
    }


def _blankets(idata: Result) -> list[_Blanket]:
    matrix = markov_blanket_probabilities(idata)
    names, rows = matrix["source"].values, []
    for name, chance, error in zip(names, matrix.values, matrix["mcse"].values, strict=True):
        nodes = np.argsort(-chance, kind="stable")[: np.count_nonzero(chance >= _POSSIBLE)]
        members = list(zip(names[nodes], chance[nodes], error[nodes], strict=True))
        likely = np.count_nonzero(chance > _LIKELY)
        rows.append(_Blanket(name, members[:likely], members[likely:]))
    return rows


def _description(idata: Result) -> dict[str, Any]:
    names, settings = (
        Sample.of(idata, warn=False, mags=True, lags=True).variables,
        settings_of(idata),
    )
    chains, draws = log_score_of(idata).shape
    return {
        "names": names,
        "settings": settings,
        "imputations": header_of(idata)["imputations"],
        "chains": chains,
        "draws": draws,
        "sampled_by": idata["posterior"].attrs["inference_library_version"],
        "overview": overview(settings, len(names)),
        "listed_settings": listed_settings(settings, names),
        "variables": variable_rows(settings),
        "model_words": model_words,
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
