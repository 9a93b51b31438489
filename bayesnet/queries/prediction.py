"""How well a posterior, or one DAG, predicts rows that it has not seen."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet.data.columns import encode
from bayesnet.data.dataset import Dataset
from bayesnet.data.declarations import Declaration
from bayesnet.data.design import split_interventions
from bayesnet.data.imputation.augmentation import impute
from bayesnet.data.names import require_columns
from bayesnet.data.transforms.maps import log_slope, transformed_values
from bayesnet.graphs.equivalence import cpdag_to_dag
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed, parent_lists
from bayesnet.posterior.draws import Sample
from bayesnet.queries.run_data import RunData, opened, run_data
from bayesnet.scores.gaussian.parameters import Regressions, Tables, distinct_families
from bayesnet.scores.registry import load_data

_BLOCK_CELLS = 2**22
_IMPUTATIONS = 10


def predictive_log_likelihood(
    model: Any,
    data: Any,
    held_out: Any,
    *,
    interventions: Any = None,
    weights: Any = None,
    held_out_interventions: Any = None,
    **reading: Any,
) -> pd.Series:
    """The log density of each held-out row, with the parameters integrated out.

    For a result, the density is averaged over its DAGs. It is in the data's own units whatever was
    transformed, so that any two models can be compared.

    Parameters
    ----------
    model : result of `sample`, DAG or CPDAG
    data : DataFrame, 2-D array or path
        The training rows: for a result, those that it was made from.
    held_out : DataFrame, 2-D array or path
        Complete rows. Columns are matched by name, and others are ignored.
    interventions, weights
        Of the training rows, as in `sample`.
    held_out_interventions : column name or boolean frame, optional
        Values that were set are not predicted. By default the column that `interventions` names,
        if `held_out` has it.
    **reading
        For a single graph: `score`, `categorical`, `missing` and `transform`, as in `sample`.

    Returns
    -------
    pandas.Series
        In nats, indexed like `held_out`. Each row is predicted from the training rows alone.

    Raises
    ------
    ValueError
        If the data mix measurements and categories, or are not the run's, or if a held-out cell is
        missing or holds a new level.

    Examples
    --------
    >>> train, test = data[:150], data[150:]
    >>> idata = bn.sample(train, seed=1)
    >>> averaged = bn.predictive_log_likelihood(idata, train, test)
    >>> single = bn.predictive_log_likelihood(bn.boss(train), train, test)
    >>> (averaged - single).agg(["mean", "sem"])
    """
    if unknown := set(reading) - {"score", "types", "categorical", "missing", "transform"}:
        raise ValueError(f"There is no option {quoted(sorted(unknown))}.")
    if isinstance(model, MixedGraph) or hasattr(model, "has_edge"):
        parents, run = _single(model, data, interventions=interventions, weights=weights, **reading)
    elif reading:
        raise ValueError(f"A result has its own {quoted(reading)}: leave that out.")
    else:
        parents, run = Sample.of(model).parents, run_data(model, data, interventions, weights)
    kind = _kind_of_family(run.dataset)
    frame = opened(held_out)
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise ValueError("held_out must hold at least one row.")
    if held_out_interventions is None and isinstance(interventions, str) and interventions in frame:
        held_out_interventions = interventions
    rows, predicted, log_jacobian = _held_out(frame, held_out_interventions, run.dataset)
    total = np.full(len(rows), -np.inf)
    for dataset, draws in run.copies:
        families, step = kind(dataset, run.score), max(_BLOCK_CELLS // len(draws), 1)
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            summed = _log_sum(families, parents[draws], rows[block], predicted[block])
            total[block] = np.logaddexp(total[block], summed)
    count = sum(len(draws) for _, draws in run.copies)
    return pd.Series(total - np.log(count) + log_jacobian, frame.index, name="log_likelihood")


def _single(graph: Any, data: Any, score: Any = None, **reading: Any) -> tuple[Parents, RunData]:
    """One DAG as a run with a single draw for each imputation."""
    dag = as_mixed(cpdag_to_dag(graph))
    dataset, score = load_data(data, score, **reading)
    if unshared := set(dag.names) ^ set(dataset.names):
        raise ValueError(f"The graph and the data must share {quoted(sorted(unshared))}.")
    copies = impute(dataset, _IMPUTATIONS if dataset.incomplete else 1, np.random.default_rng(0))
    parents = parent_lists(dag.reordered(dataset.names).directed)[None]
    return parents, RunData(dataset, score, [(copy, np.zeros(1, np.int64)) for copy in copies])


def _kind_of_family(dataset: Dataset) -> type[Regressions] | type[Tables]:
    if dataset.values is None:
        raise ValueError("Prediction needs the training rows: a covariance matrix has no means.")
    if dataset.continuous.all():
        return Regressions
    if not dataset.continuous.any():
        return Tables
    raise ValueError(
        "Prediction needs all measurements or all categories, but there are categories in "
        f"{quoted(dataset.names_where(~dataset.continuous))} and measurements in "
        f"{quoted(dataset.names_where(dataset.continuous))}."
    )


def _held_out(frame: pd.DataFrame, targets: Any, dataset: Dataset) -> tuple[Floats, Flags, Floats]:
    """The rows as the model sees them, which cells are to be predicted, and each row's Jacobian."""
    names = list(dataset.names)
    require_columns(names, frame.columns, "held_out")
    column = [targets] if isinstance(targets, str) and targets in frame else []
    frame, intervened = split_interventions(frame[names + column], targets)
    rows = np.column_stack(
        [encode(x.name, frame[x.name], Declaration.of(x))[0] for x in dataset.variables]
    )
    if gaps := dataset.names_where(np.isnan(rows).any(axis=0)):
        raise ValueError(f"held_out has missing values in {quoted(gaps)}. Drop those rows first.")
    predicted = np.ones(rows.shape, np.bool_) if intervened is None else ~intervened
    log_jacobian = np.zeros(len(rows))
    for name, transform in dataset.transforms.items():
        node = names.index(name)
        log_jacobian += predicted[:, node] * log_slope(transform, rows[:, node])
    return transformed_values(rows, dataset.names, dataset.transforms), predicted, log_jacobian


def _log_sum(
    families: Regressions | Tables, parents: Parents, rows: Floats, predicted: Flags
) -> Floats:
    """The log of each row's density summed over the DAGs."""
    joint = np.zeros((len(parents), len(rows)))
    for node in range(parents.shape[1]):
        sets, which = distinct_families(parents[:, node])
        joint += (families.log_densities(node, sets, rows) * predicted[:, node])[which]
    highest = joint.max(axis=0)
    return highest + np.log(np.exp(joint - highest).sum(axis=0))
