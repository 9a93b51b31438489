"""The second verdict: whether the data contradict the model that the run assumed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.data.dataset import Dataset
from bayesnet.diagnostics.attachments import model_of
from bayesnet.diagnostics.model_check import departures as tests
from bayesnet.diagnostics.model_check import wording
from bayesnet.diagnostics.model_check.curves import generated_curves, residual_curves
from bayesnet.diagnostics.model_check.departures import Departure, Examination
from bayesnet.diagnostics.model_check.features import Features
from bayesnet.diagnostics.model_check.record import COLUMNS, ModelCheck
from bayesnet.diagnostics.model_check.residuals import Fit
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.mixing.kernels import ADJACENCY
from bayesnet.posterior.schema import Result, log_score_of, stat_of
from bayesnet.queries.run_data import run_dataset
from bayesnet.scores.adaptive.score import Adaptive
from bayesnet.scores.registry import SCORES, score_from_description
from bayesnet.search.imputation.imputer import impute

_OTHER_GRAPHS = 2  # that must fail too, if the best one fails only on independences


def check_model(
    idata: Result, data: Any, *, interventions: Any = None, weights: Any = None
) -> ModelCheck:
    """Test whether the data contradict the model: the score's forms, and independent rows.

    `check` says only that the sampler did its job. This fits the likely graphs and tests the
    independences that they imply, curvature, interactions and unequal spread in the residuals,
    dependence between neighbouring rows, outliers, and whether generated columns resemble the real
    ones. It allows for the number of tests, and ignores departures too small to matter.

    Parameters
    ----------
    idata : result of `sample`
    data : DataFrame, 2-D array or path
        The data that the run was made from.
    interventions, weights : optional
        As they were given to `sample`.

    Returns
    -------
    ModelCheck
        It has ``adequate``, ``problems``, ``plot_residuals()`` and ``plot_generated()``, and prints
        what is wrong, the edges that may be artefacts, and what to do.

    Raises
    ------
    ValueError
        If these are not the run's data, or the run was made from a covariance matrix or with a
        score that has no parameters.

    Examples
    --------
    >>> bn.check_model(idata, data).adequate
    True
    """
    sample = Sample.of(idata, mags=True, lags=True, contexts=True)
    if sample.settings["score"]["name"] not in SCORES:
        raise ValueError("The model cannot be checked: a score of your own has no residuals.")
    if sample.settings["data"]["rows"] is None:
        raise ValueError("The model cannot be checked: that takes rows, not a covariance matrix.")
    # The command has the data as the run read them.
    read = isinstance(data, Dataset)
    return _check(idata, sample, data if read else run_dataset(idata, data, interventions, weights))


def _check(idata: Result, sample: Sample, dataset: Dataset) -> ModelCheck:
    score, seed = score_from_description(sample.settings["score"]), sample.settings["seed"]
    rng = np.random.default_rng(seed)
    fit = Fit(dataset, impute(dataset, score, 1, seed)[0], score, rng)
    features, graphs = Features(fit.dataset), _likely_graphs(idata, sample, rng)
    best = next(graphs)
    shown = examination = Examination(fit, features, *best)
    # Each graph may lack some weak edge, so the model stands if another graph fits.
    for graph in graphs:
        if {problem.check for problem in examination.problems} == {tests.INDEPENDENCE}:
            examination = Examination(fit, features, *graph)
    shown = shown if examination.problems else examination
    return ModelCheck(
        _problem_table(shown.problems, sample, best[0]),
        len(fit.dataset.table),
        model_of(sample.settings),
        isinstance(score, Adaptive) and (not score.linear or sample.spouses is not None),
        residual_curves(shown),
        generated_curves(shown),
    )


def _likely_graphs(
    idata: Result, sample: Sample, rng: np.random.Generator
) -> Iterator[tuple[Parents, Parents]]:
    """The parents and spouses of the best draw, then of a few others; all on one imputation."""
    scores, imputation = log_score_of(idata), stat_of(idata, "imputation")
    first = np.broadcast_to(True if imputation is None else imputation == 0, scores.shape)
    draws = np.flatnonzero(first) if first.any() else np.arange(scores.size)
    spouses = sample.parents[..., :0] if sample.spouses is None else sample.spouses
    for draw in (draws[scores.flat[draws].argmax()], *rng.choice(draws, _OTHER_GRAPHS)):
        yield sample.parents[draw], spouses[draw]


def _problem_table(problems: list[Departure], sample: Sample, graph: Parents) -> pd.DataFrame:
    if not problems:
        return pd.DataFrame([], columns=COLUMNS)
    pairs, mixing = sample.pairs(ADJACENCY)
    likely = pairs[np.argsort(-mixing.mean, kind="stable")[: np.count_nonzero(mixing.mean > 0.5)]]
    serial = [problem.node for problem in problems if problem.check == tests.ROWS]
    known = Knowledge.from_description(sample.settings.get("knowledge") or {})
    forbidden = known.masks(sample.names)[0]
    full = (graph >= 0).sum(axis=1) >= sample.settings["max_parents"]
    rows = [
        (
            problem.check,
            sample.names[problem.node],
            tuple(sample.names[other] for other in problem.others),
            problem.size,
            problem.p_value,
            tuple(map(tuple, sample.labels(likely[_suspect(problem, likely, serial)]))),
            _cause(problem, forbidden, full),
        )
        for problem in sorted(problems, key=lambda x: (x.p_value, -x.size))
    ]
    return pd.DataFrame(rows, columns=COLUMNS)


def _suspect(problem: Departure, pairs: Ints, serial: list[int]) -> Flags:
    """Other variables stand in for what a family lacks, and drift joins two that drift."""
    beside = (pairs == problem.node).any(axis=1)
    return beside & np.isin(pairs, serial).all(axis=1) if problem.check == tests.ROWS else beside


def _cause(problem: Departure, forbidden: Flags, full: Flags) -> str:
    if problem.check != tests.INDEPENDENCE:
        causes = {tests.ROWS: wording.DEPENDENT_ROWS, tests.OUTLIERS: wording.WILD_ROWS}
        return causes.get(problem.check, wording.FORM)
    (other,) = problem.others
    if forbidden[other, problem.node] and forbidden[problem.node, other]:
        return wording.KNOWLEDGE
    return wording.PARENT_LIMIT if full[problem.node] else wording.UNEXPLAINED
