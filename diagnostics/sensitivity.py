"""Which edges survive when the run's assumptions are changed."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import listing
from bayesnet._utils.option_names import OptionError, option
from bayesnet._utils.terminal import say
from bayesnet._utils.validation import check_flag, check_probability
from bayesnet.data.dataset import Dataset
from bayesnet.diagnostics.attachments import model_of
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.posterior.draws import ConvergenceWarning, Sample, verdict_shown
from bayesnet.posterior.features.api import adjacency_probabilities, edge_probabilities
from bayesnet.posterior.features.confounding import pag_table
from bayesnet.posterior.schema import Result
from bayesnet.posterior.settings import Settings
from bayesnet.queries.run_data import run_dataset
from bayesnet.samplers.api import sample
from bayesnet.scores.adaptive.score import Adaptive
from bayesnet.scores.categorical.score import DiscreteBIC
from bayesnet.scores.gaussian.score import BIC
from bayesnet.scores.priors import EdgePenalty, prior_from_description
from bayesnet.scores.registry import SCORES, score_from_description

_LIKELY = 0.5
_PRECISION = 0.05  # enough to tell which side of one half a probability lies on
_BLOCKS = 40  # of neighbouring rows, which are resampled together
_SPLITS = 2  # of the rows into two halves
_FEWEST_ROWS = 20
_HIDDEN = "hidden_confounders"
# Stand-ins for the scores that cannot weigh graphs with hidden causes.
_EQUIVALENT = {
    "bdeu": "discrete-bic",
    "mixed-bic": "adaptive",
    "poisson": "bic",
    "zhang-shen": "bic",
}

Changes = dict[str, Any]  # to the arguments of `sample`


def sensitivity(
    idata: Result,
    data: Any,
    threshold: float = 0.5,
    *,
    interventions: Any = None,
    weights: Any = None,
    time_limit: float | None = 600,
    cores: int | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Sample again under other assumptions, and mark the adjacencies that survive them all.

    Parameters
    ----------
    idata : result of `sample`
    data : DataFrame, 2-D array, path or Covariance
        The data that the run was made from.
    threshold : float
        List the pairs that are at least this likely in the run or in some variation.
    interventions, weights : optional
        As they were given to `sample`.
    time_limit : float or None
        In seconds, for each of the runs. There are about ten.
    cores : int, optional
    progress : bool
        Name each variation on standard error as it starts.

    Returns
    -------
    pandas.DataFrame
        ``source`` and ``target``; the run's own ``adjacency``; its probability under a
        ``sparser_prior``, a ``denser_prior``, a ``simpler_score`` (or, if the run's was not the
        adaptive one, a ``flexible_score``), ``hidden_confounders``, ``resampled_rows`` and
        ``less_evidence``; the ``lowest`` of these; and ``robust``, which is true if that is above
        one half. A variation that the data do not allow is left out.

    Warns
    -----
    ConvergenceWarning
        If a variation has not converged. The table then has a column ``converged`` that is false.

    Examples
    --------
    >>> table = bn.sensitivity(idata, data, progress=False)
    >>> robust = table[table.robust]
    """
    check_probability("threshold", threshold)
    check_flag("progress", progress)
    run = Sample.of(idata, mags=True, lags=True)
    if run.settings["score"]["name"] not in SCORES:
        raise ValueError("A score of your own cannot be varied, so the run has no sensitivity.")
    dataset = run_dataset(idata, data, interventions, weights)
    options = _options(run.settings) | {"data": dataset, "time_limit": time_limit, "cores": cores}
    with verdict_shown():
        chances = {"adjacency": adjacency_probabilities(idata).values}
        edge = edge_probabilities(idata).values
    unconverged = []
    for name, runs in _variations(dataset, run.settings):
        if progress:
            say(f"Sampling again: {name.replace('_', ' ')}.")
        try:
            found = [_rerun(options | changes, name == _HIDDEN) for changes in runs]
        except OptionError:
            raise
        except ValueError as error:
            warnings.warn(f"The variation {name} is left out. {error}", stacklevel=2)
            continue
        chances[name] = np.mean([chance for chance, _ in found], axis=0)
        unconverged += [name] * (not all(converged for _, converged in found))
    if len(chances) == 1:
        raise ValueError("No variation could be run, so no edge can be called robust.")
    if unconverged:
        message = f"These variations have not converged: {listing(unconverged)}."
        warnings.warn(f"{message} Raise {option('time_limit')}.", ConvergenceWarning, 2)
    table = _table(run, chances, edge, threshold)
    table.attrs = {"converged": run.converged and not unconverged, "run": model_of(run.settings)}
    return table.assign(converged=False) if unconverged else table


def _table(run: Sample, chances: dict[str, Any], edge: Any, threshold: float) -> pd.DataFrame:
    every = np.array(list(chances.values()))
    a, b = np.nonzero(np.triu(every.max(axis=0) >= threshold, 1))
    lowest = every.min(axis=0)[a, b]
    order = np.argsort(-lowest, kind="stable")
    source, target = np.where(edge[a, b] >= edge[b, a], (a, b), (b, a))[:, order]
    columns = {"source": run.labels(source), "target": run.labels(target)}
    columns |= {name: chance[source, target] for name, chance in chances.items()}
    columns |= {"lowest": lowest[order], "robust": lowest[order] > _LIKELY}
    return run.table(columns, by="robust")


def _rerun(options: dict[str, Any], direct: bool) -> tuple[Floats, bool]:
    """The probabilities of adjacency, and whether the run converged.

    If `direct`, a pair does not count in the draws that need a hidden cause to join it.
    """
    with verdict_shown():
        idata = sample(**options, precision=_PRECISION, draws=300, progress=False)
        run = Sample.of(idata, mags=True, lags=True)
        chance = adjacency_probabilities(idata).values
        if direct:
            table = pag_table(idata, 0)
            a, b = run.nodes(table["source"]), run.nodes(table["target"])
            chance[a, b] = chance[b, a] = (chance[a, b] - table["<->"].to_numpy()).clip(0)
    return chance, run.converged


def _options(settings: Settings) -> dict[str, Any]:
    """The arguments of `sample` that made the run's posterior."""
    known = settings["knowledge"]
    if order := settings.get("order"):
        known = known | {
            "tiers": [[x] for x in order],
            "forbidden_within": [],
            "only_next_tier": [],
        }
    return {
        "score": score_from_description(settings["score"]),
        "prior": prior_from_description(settings["prior"]),
        "knowledge": Knowledge.from_description(known),
        "max_parents": settings["max_parents"],
        "order_prior": settings["order_prior"],
        "confounders": settings.get("confounders") or False,
        "seed": settings["seed"],
    }


def _variations(dataset: Dataset, settings: Settings) -> Iterator[tuple[str, list[Changes]]]:
    """Each variation, with the runs whose mean it is."""
    # The default prior charges a first parent log(p) nats.
    usual = settings["prior"].get("penalty", float(np.log(len(dataset.names))))
    yield "sparser_prior", [{"prior": EdgePenalty(usual + 3)}]
    if settings["prior"]["name"] != "uniform":
        yield "denser_prior", [{"prior": EdgePenalty(usual / 2)}]
    if settings["score"]["name"] == "adaptive":
        yield "simpler_score", [_simpler(dataset)]
    elif dataset.values is not None:
        yield "flexible_score", [{"score": "adaptive"}]
    if not settings.get("confounders") and dataset.intervened is None and not dataset.lags:
        allowed: Changes = {"confounders": True, "order_prior": False}
        suitable = _EQUIVALENT.get(settings["score"]["name"])
        yield _HIDDEN, [allowed | ({"score": suitable} if suitable else {})]
    if dataset.n < 2 * _FEWEST_ROWS:
        return
    if dataset.values is not None:
        rng = np.random.default_rng(settings["seed"])
        halves = [half for _ in range(_SPLITS) for half in _halves(dataset, rng)]
        yield "resampled_rows", [{"data": half} for half in halves]
    yield "less_evidence", [_discounted(dataset, settings["score"])]


def _simpler(dataset: Dataset) -> Changes:
    """Plain tables if all columns are names, and otherwise straight lines."""
    if all(x.kind == "nominal" for x in dataset.variables):
        return {"score": DiscreteBIC()}
    if any(x.kind == "nominal" and len(x.levels or ()) > 2 for x in dataset.variables):
        return {"score": Adaptive(linear=True)}
    variables = tuple(replace(x, kind="continuous", levels=None) for x in dataset.variables)
    return {"data": replace(dataset, variables=variables), "score": BIC()}


def _halves(dataset: Dataset, rng: np.random.Generator) -> list[Dataset]:
    """Two halves that share no observation. A bootstrap's repeated rows would make edges."""
    weights = dataset.weights
    if weights is not None and (weights % 1 == 0).all():
        first = rng.binomial(weights.astype(np.int64), 0.5).astype(float)
        parts = (replace(dataset, weights=half) for half in (first, weights - first))
        return [part.take(np.flatnonzero(part.row_weights)) for part in parts]
    size = len(dataset.table)
    chosen = (rng.permutation(_BLOCKS) % 2 == 0)[np.arange(size) * _BLOCKS // size]
    return [dataset.take(np.flatnonzero(half)) for half in (chosen, ~chosen)]


def _discounted(dataset: Dataset, score: dict[str, Any]) -> Changes:
    """The same data, counted as fewer rows. Slight misfit makes edges only when rows are many."""
    before = score.get("effective_sample_size") or dataset.n
    n = min(before / 2, 10 * np.sqrt(before))
    if "effective_sample_size" in score:
        return {"score": score_from_description(score | {"effective_sample_size": n})}
    return {"data": replace(dataset, weights=dataset.row_weights * (n / dataset.n))}
