"""How well a posterior, or one DAG, predicts rows that it has not seen."""

from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet.data.dataset import Dataset
from bayesnet.data.design import split_interventions
from bayesnet.data.names import require_columns
from bayesnet.data.transforms.maps import log_slope, transformed_values
from bayesnet.queries.graph_draws import families
from bayesnet.queries.model import Copy, open_model
from bayesnet.queries.run_data import opened
from bayesnet.queries.values import read_column
from bayesnet.scores.distributions import log_sum

_BLOCK_CELLS, _BLOCK_ROWS = 2**23, 5000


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
    data : DataFrame, 2-D array, path or None
        The training rows: for a result, those that it was made from.
    held_out : DataFrame, 2-D array or path
        Complete rows. Columns are matched by name, and others are ignored.
    interventions, weights
        Of the training rows, as in `sample`.
    held_out_interventions : column name or boolean frame, optional
        Values that were set are not predicted. By default the column that `interventions` names,
        if `held_out` has it.
    **reading
        For a single graph: `score`, `types`, `categorical`, `missing` and `transform`.

    Returns
    -------
    pandas.Series
        In nats, indexed like `held_out`. Each row is predicted from the training rows alone.

    Raises
    ------
    ValueError
        If the data are not the run's, or a held-out cell is missing or holds a new level.

    Examples
    --------
    >>> train, test = data[:150], data[150:]
    >>> idata = bn.sample(train, seed=1)
    >>> averaged = bn.predictive_log_likelihood(idata, train, test)
    >>> single = bn.predictive_log_likelihood(bn.boss(train), train, test)
    >>> (averaged - single).agg(["mean", "sem"])
    """
    trained = open_model(model, data, interventions, weights, reading)
    trained.require_plain_rows("Prediction")
    trained.require_rows("Prediction")
    frame = opened(held_out)
    if not isinstance(frame, pd.DataFrame) or frame.empty:
        raise ValueError("held_out must hold at least one row.")
    if held_out_interventions is None and isinstance(interventions, str) and interventions in frame:
        held_out_interventions = interventions
    rows, predicted, log_jacobian = _held_out(frame, held_out_interventions, trained.dataset)
    total, rng = np.full(len(rows), -np.inf), trained.rng(None)
    for copy in trained.copies:
        parents = trained.parents[copy.draws]
        step = int(np.clip(_BLOCK_CELLS // len(parents), 1, _BLOCK_ROWS))
        for block in (slice(start, start + step) for start in range(0, len(rows), step)):
            summed = _log_sum(copy, parents, rows[block].T, predicted[block].T, rng)
            total[block] = np.logaddexp(total[block], summed)
    logs = total - np.log(len(trained.parents)) + log_jacobian
    return pd.Series(logs, frame.index, name="log_likelihood")


def _held_out(frame: pd.DataFrame, targets: Any, dataset: Dataset) -> tuple[Floats, Flags, Floats]:
    """The rows as the model sees them, which cells are to be predicted, and each row's Jacobian."""
    names, idle = list(dataset.names), dataset.idle
    require_columns(dataset.names_where(~idle), frame.columns, "held_out")
    column = [targets] if isinstance(targets, str) and targets in frame else []
    frame, intervened = split_interventions(frame.reindex(columns=names + column), targets)
    rows = np.zeros((len(frame), len(names)))
    for node in np.flatnonzero(~idle).tolist():
        rows[:, node] = read_column(dataset, node, frame[names[node]])
    if gaps := dataset.names_where(np.isnan(rows).any(axis=0)):
        raise ValueError(f"held_out has missing values in {quoted(gaps)}. Drop those rows first.")
    predicted = np.ones(rows.shape, np.bool_) if intervened is None else ~intervened
    log_jacobian = np.zeros(len(rows))
    for name, transform in dataset.transforms.items():
        node = names.index(name)
        log_jacobian += predicted[:, node] * log_slope(transform, rows[:, node])
    return transformed_values(rows, dataset.names, dataset.transforms), predicted, log_jacobian


def _log_sum(
    copy: Copy, parents: Parents, table: Floats, predicted: Flags, rng: np.random.Generator
) -> Floats:
    """The log of the density of each of `table[node, row]`, summed over the DAGs."""
    joint = np.zeros((len(parents), table.shape[1]))
    for node in range(len(table)):
        for family, draws in families(parents[:, node]):
            logs = copy.posterior(node, family).log_predictive(table[node], table[family], rng)
            joint[draws] += np.where(predicted[node], logs, 0)
    return log_sum(joint)
