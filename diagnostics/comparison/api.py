"""The posterior beside the single graphs that searches return."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.validation import check_probability
from bayesnet.diagnostics.attachments import COMPARISON, attached, attachment
from bayesnet.diagnostics.comparison.agreement import (
    Pairs,
    Posterior,
    estimate_metrics,
)
from bayesnet.diagnostics.comparison.classes import CPDAG, DAG, PAG, Classes, kind_of
from bayesnet.diagnostics.comparison.metrics import calibration
from bayesnet.diagnostics.comparison.record import ComparisonRecord
from bayesnet.diagnostics.comparison.text import as_html, as_text
from bayesnet.graphs.marks import NONE, Marks
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.api import adjacency_probabilities
from bayesnet.posterior.mixing.kernels import ADJACENCY, EDGE
from bayesnet.posterior.schema import Result, names_of, settings_of
from bayesnet.posterior.summaries import consensus

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Comparison(ComparisonRecord):
    """What `compare` found. Print it to read it.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each estimate and each pair that any draw, estimate or the truth joins, the
        likeliest first: ``estimate``, ``source``, ``marks`` ("" for no edge), ``target``,
        ``status``, ``adjacency``, ``marks_probability`` (NaN if no DAG has such marks), their
        ``*_mcse``, the ``likeliest_marks`` with their probability, and ``true_marks``.
    metrics : pandas.DataFrame or None
        With a truth: a row for the posterior in each notation, and one for each estimate.
    calibration : pandas.DataFrame or None
        With a truth: how often the adjacencies in each tenth of probability are true.
    estimates : dict of MixedGraph
        Each as it was compared: a DAG has become its CPDAG.
    kinds : dict
        "CPDAG" or "PAG", for each estimate.
    truth : MixedGraph or None
    threshold : float
    notes : tuple of str
    converged : bool
    posteriors : dict of arrays
        For each estimate that is the consensus of another run, that run's probabilities of
        adjacency. ``table`` has them as ``own_adjacency``.
    """

    def plot(self, most: int = 40, *, ax: Axes | None = None) -> Axes:
        """Draw each likely or asserted adjacency's probability, beside every estimate's marks.

        Of more than `most` pairs, the disputed ones are kept.
        """
        from bayesnet.diagnostics.comparison.plot import plot_pairs

        return plot_pairs(self, most, ax)

    def plot_calibration(self, *, ax: Axes | None = None) -> Axes:
        """Draw how often adjacencies are true against their probability. It needs a truth."""
        from bayesnet.diagnostics.comparison.plot import plot_calibration

        return plot_calibration(self, ax)

    def __repr__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return as_html(self)


def compare(idata: Result, pag: Any, truth: Any = None, *, threshold: float = 0.5) -> Comparison:
    """Set the posterior beside one or several point estimates, and optionally the true graph.

    Each draw is mapped to its equivalence class, of the same kind as the estimate: a PAG for a PAG
    or a MAG, and a CPDAG for a CPDAG or a DAG. Beside a run with `confounders`, all are PAGs.

    Parameters
    ----------
    idata : result of `sample`
    pag : graph, list of graphs, or mapping from names to graphs
        Each a MixedGraph or a networkx graph on the run's variables, such as the result of `bfci`,
        `boss` or `pc`. Another result of `sample` stands for its consensus, and its own
        probabilities of adjacency are shown and judged too.
    truth : MixedGraph or networkx.DiGraph, optional
        Matched by name. Nodes that the run lacks are latent.
    threshold : float
        The posterior doubts an adjacency below this probability, and supports one above it.

    Returns
    -------
    Comparison
        It prints as a summary, and has ``table``, ``doubted``, ``missed``, ``confounding``,
        ``metrics``, ``calibration`` and ``plot()``.

    Raises
    ------
    ValueError
        If a graph lacks one of the run's variables, or an estimate has another.

    Examples
    --------
    >>> data, truth = bn.simulate(8, 200, latents=1, seed=1)
    >>> print(bn.compare(bn.sample(data), [bn.bfci(data), bn.boss(data)], truth))
    """
    check_probability("threshold", threshold)
    sample, given = Sample.of(idata, mags=True), _named(pag)
    runs = {name: x for name, x in given.items() if _is_run(x)}
    graphs = given | {name: consensus(run, threshold) for name, run in runs.items()}
    estimates = {name: (as_mixed(graphs[name]), _kind(x)) for name, x in given.items()}
    check_graphs(sample.names, graphs, truth)
    order = {"source": list(sample.names), "target": list(sample.names)}
    others = {name: adjacency_probabilities(run).sel(order).values for name, run in runs.items()}
    notes = [f"{x} has NOT CONVERGED." for x in runs if not settings_of(runs[x]).get("converged")]
    true = None if truth is None else as_mixed(truth)
    return _compare(sample, estimates, true, threshold, notes, others)


def with_comparison(idata: Result, comparison: Comparison) -> Result:
    """The result with the graphs of `comparison` in a group of their own.

    `save` keeps that group, and `report` shows it.

    Parameters
    ----------
    idata : result of `sample`
        It is left as it is.
    comparison : result of `compare`
    """
    truth = comparison.truth
    check_graphs(names_of(idata), comparison.estimates, truth)
    contents = {
        "estimates": [
            (name, comparison.kinds[name], graph.edge_list())
            for name, graph in comparison.estimates.items()
        ],
        "truth": truth and (truth.edge_list(), truth.names),
        "selection": truth and truth.selection,
        "threshold": float(comparison.threshold),
        "notes": comparison.notes,
        "posteriors": {name: x.tolist() for name, x in comparison.posteriors.items()},
    }
    return attached(idata, COMPARISON, contents)


def stored_comparison(idata: Result) -> Comparison | None:
    """The comparison that `with_comparison` stored, computed again from the draws.

    Returns
    -------
    Comparison or None
        None if the result holds no comparison.
    """
    if (stored := attachment(idata, COMPARISON)) is None:
        return None
    sample = Sample.of(idata, mags=True)
    estimates = {
        name: (MixedGraph.from_edges(edges, sample.names), kind)
        for name, kind, edges in stored["estimates"]
    }
    truth = stored["truth"] and MixedGraph.from_edges(*stored["truth"])
    if truth:
        truth.selection = tuple(stored.get("selection", ()))
    check_graphs(sample.names, {}, truth)
    others = {name: np.array(x) for name, x in stored.get("posteriors", {}).items()}
    return _compare(sample, estimates, truth, stored["threshold"], stored["notes"], others)


def check_graphs(names: Sequence[str], estimates: Mapping[str, Any], truth: Any) -> None:
    """Refuse graphs that lack one of `names`, and estimates that have other nodes."""
    labelled = {f"The estimate {name!r}": graph for name, graph in estimates.items()}
    for label, graph in (labelled | ({} if truth is None else {"truth": truth})).items():
        nodes = dict.fromkeys(as_mixed(graph).names)
        if absent := [name for name in names if name not in nodes]:
            raise ValueError(
                f"{label} lacks the run's variables {quoted(absent)}; its nodes are "
                f"{quoted(nodes)}. Names must match, and a variable without edges must be listed."
            )
        if label in labelled and (others := sorted(set(nodes) - set(names))):
            raise ValueError(f"{label} has nodes that the run lacks: {quoted(others)}.")


def _compare(
    sample: Sample,
    estimates: dict[str, tuple[MixedGraph, str]],
    truth: MixedGraph | None,
    threshold: float,
    notes: Sequence[str],
    others: dict[str, Floats],
) -> Comparison:
    classes = Classes(sample)
    marks, notations = {}, {}
    for name, (graph, kind) in estimates.items():
        marks[name], notations[name] = classes.of_estimate(graph.reordered(sample.names), kind)
    distinct = list(dict.fromkeys(notations.values()))
    true = {each: classes.of_truth(truth, each) for each in distinct} if truth else {}
    pairs = _pairs(sample, [*marks.values(), *true.values()])
    posteriors = {each: Posterior(classes, each, pairs) for each in distinct}
    tables = {name: posteriors[notations[name]].table(marks[name], threshold) for name in marks}
    for name, adjacency in others.items():
        tables[name]["own_adjacency"] = adjacency[pairs.source, pairs.target]
    metrics = bins = None
    if truth:
        rows = {f"posterior as {x}": posteriors[x].metrics(true[x], threshold) for x in distinct}
        for name, notation in notations.items():
            symbols = pairs.symbols(true[notation])
            if notation.kind == CPDAG and len(truth.names) == len(sample.names):
                symbols[symbols == "o-o"] = "---"
            tables[name]["true_marks"] = symbols
            rows[name] = estimate_metrics(marks[name], notation, true[notation], others.get(name))
        metrics = pd.DataFrame.from_dict(rows, orient="index")
        upper = ~np.tri(len(sample.names), dtype=bool)
        bins = calibration(pairs.adjacency[upper], true[distinct[0]][upper] != NONE)
    table = pd.concat(tables, names=["estimate"]).reset_index("estimate")
    table = table.sort_index(kind="stable").rename_axis("pair")
    return Comparison(
        table if sample.converged else table.assign(converged=False),
        metrics,
        bins,
        {name: MixedGraph(sample.names, marks[name]) for name in marks},
        {name: notation.kind for name, notation in notations.items()},
        truth,
        threshold,
        tuple(notes),
        sample.converged,
        others,
    )


def _pairs(sample: Sample, graphs: list[Marks]) -> Pairs:
    """The pairs that a draw or one of `graphs` joins, the likeliest first."""
    edge = sample.matrix("edge", sample.pack(EDGE)).values
    adjacency = sample.matrix("adjacency", sample.pack(ADJACENCY), symmetric=True)
    chance = adjacency.values
    a, b = np.nonzero(np.triu((chance > 0) | np.any(graphs, axis=0)))
    order = np.argsort(-chance[a, b], kind="stable")
    source, target = np.where(edge[a, b] >= edge[b, a], (a, b), (b, a))[:, order]
    return Pairs(source, target, chance, adjacency["mcse"].values)


def _named(given: Any) -> dict[str, Any]:
    if isinstance(given, Mapping) and not _is_run(given):
        named = {str(name): graph for name, graph in given.items()}
    else:
        named = {}
        for graph in given if isinstance(given, list | tuple) else [given]:
            name = _default_name(graph)
            named[f"{name} {len(named) + 1}" if name in named else name] = graph
    if not named:
        raise ValueError("pag must hold at least one graph.")
    return named


def _is_run(given: Any) -> bool:
    """Under either ArviZ a result is a mapping of groups, with attributes of its own."""
    return isinstance(given, Mapping) and hasattr(given, "attrs")


def _default_name(graph: Any) -> str:
    return _origin(graph)[0] or _kind(graph)


def _kind(graph: Any) -> str:
    return _origin(graph)[1] or kind_of(as_mixed(graph))


def _origin(graph: Any) -> tuple[str, str]:
    """Which of our searches found a graph, if any, and its kind, which the marks may not tell."""
    from bayesnet.search.bfci.result import BfciResult
    from bayesnet.search.boss.result import ScoredDag
    from bayesnet.search.pc import PcResult

    if _is_run(graph):
        mags = settings_of(graph).get("graph") == "mag"
        return ("MAG posterior", PAG) if mags else ("DAG posterior", CPDAG)
    if isinstance(graph, BfciResult):
        return "BfciScoreCheck" if graph.settings["use_score_check"] else "Bfci", PAG
    return {PcResult: ("PC", CPDAG), ScoredDag: ("BOSS", DAG)}.get(type(graph), ("", ""))
