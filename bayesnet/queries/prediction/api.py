"""`predict`: the distribution of one column, given any of the others."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count, check_number
from bayesnet.graphs.sorting import topological_orders
from bayesnet.queries.graph_draws import Edges, flagged
from bayesnet.queries.model import Copy, Model, open_model
from bayesnet.queries.prediction.inference import Inference, Options
from bayesnet.queries.run_data import opened
from bayesnet.queries.values import level_values, read_column, to_data, to_model
from bayesnet.scores.categorical.score import level_counts
from bayesnet.scores.network import Network
from bayesnet.scores.posterior import Parameters

# Each is the least and the most that is used. Few rows get the most.
_DRAWS, _POINTS, _PARTICLES = (30, 200), (16, 256), (2, 256)
_WORK = 2**21  # values of the target that are weighed, unless the least is more
_BLOCK_VALUES = 2**23


def predict(
    idata: Any,
    data: Any,
    rows: Any,
    target: Any,
    *,
    probability: float = 0.95,
    draws: int | None = None,
    interventions: Any = None,
    weights: Any = None,
    seed: int | None = None,
    **reading: Any,
) -> pd.DataFrame:
    """The distribution of `target` in each new row, averaged over graphs and parameters.

    This conditions on what was seen. For what would follow from setting a value, see `effect`.

    Parameters
    ----------
    idata : result of `sample`, DAG or CPDAG
    data, interventions, weights, seed, **reading
        As in `effect`.
    rows : DataFrame, mapping or path
        Any of the other columns, with any cells empty. A mapping of single values is one row. The
        target's own column, and columns that are not variables, are ignored.
    target : name
    probability : float
        Of the interval for a number, which leaves equal tails.
    draws : int, optional
        How many draws to average over: by default 200, and down to 30 for very many rows.

    Returns
    -------
    pandas.DataFrame
        Indexed like `rows`. A number gets its ``mean``, and an interval from ``low`` to ``high``
        for the value itself. A category gets a column of probabilities for each level.

    Raises
    ------
    ValueError
        If the data are not the run's, or a cell is not a value of its column.

    Examples
    --------
    >>> data = bn.example_data()
    >>> idata = bn.sample(data, seed=1, progress=False)
    >>> list(bn.predict(idata, data, {"salt": 9}, "blood_pressure"))
    ['mean', 'low', 'high']
    """
    check_number("probability", probability, 0, 1)
    model = open_model(idata, data, interventions, weights, reading)
    model.require_rows("Prediction")
    model.require_plain_rows("Prediction")
    node, rng = model.target(target), model.rng(seed)
    index, evidence = _evidence(model, rows, node)
    distinct, which = _distinct(evidence)
    count, levels = distinct.shape[1], len(model.dataset.levels[node] or ())
    if draws is None:
        draws = int(np.clip(_WORK // (count * (levels or _POINTS[0])), *_DRAWS))
    networks = list(_networks(model, node, np.isnan(distinct), check_count("draws", draws, 1), rng))
    points = int(np.clip(_WORK // (count * len(networks)), *_POINTS))
    particles = int(np.clip(_WORK // (count * len(networks) * 8), *_PARTICLES))
    inference = Inference(networks, node, points, particles, rng)
    columns = level_values(model, node) or ["mean", "low", "high"]
    answers = np.empty((count, len(columns)))
    step = max(_BLOCK_VALUES // (len(networks) * max(points, particles * (levels or 8))), 1)
    for start in range(0, count, step):
        gaps = np.isnan(block := distinct[:, start : start + step])
        table = np.where(gaps, model.copies[0].table[:, :1], block)
        for own, options in inference.routes(table, gaps):
            answers[start + own] = _summary(model, node, options, probability)
    answer = pd.DataFrame(answers[which], index, columns)
    answer.attrs["converged"] = model.converged
    return answer


def _evidence(model: Model, rows: Any, target: int) -> tuple[pd.Index, Floats]:
    """The rows' labels, and their values `[node, row]` with NaN for all that is unknown."""
    if isinstance(rows, Mapping | pd.Series) and not any(map(np.ndim, dict(rows).values())):
        rows = pd.DataFrame([dict(rows)])
    frame = opened(rows)
    if not isinstance(frame, pd.DataFrame) or not len(frame):
        raise OptionError("rows", "must hold at least one row.")
    if frame.shape[1] and not frame.columns.isin(model.names).any():
        raise OptionError("rows", f"holds none of the variables: {quoted(model.names)}.")
    unknown = [x for x in frame if x not in model.names and not _in_the_data(model, x)]
    lacking = [name for name in model.names if name not in frame and name != model.names[target]]
    for name in unknown:
        if close := get_close_matches(name.lower(), [x.lower() for x in lacking], 1, 0.8):
            meant = next(x for x in lacking if x.lower() == close[0])
            raise OptionError("rows", f"has a column {name!r}. Rename it {meant!r}, or drop it.")
    values = np.full((len(model.names), len(frame)), np.nan)
    for node, name in enumerate(model.names):
        if name in frame and node != target and not model.dataset.idle[node]:
            values[node] = to_model(
                model.dataset, node, read_column(model.dataset, node, frame[name])
            )
    return frame.index, values


def _in_the_data(model: Model, name: str) -> bool:
    return model.frame is not None and name in model.frame


def _distinct(evidence: Floats) -> tuple[Floats, np.ndarray]:
    rows = np.ascontiguousarray(evidence.T)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return evidence[:, first], which


class _OnDemand(dict[int, Parameters]):
    """A network's parameters. Most families are too far from the target ever to be fitted."""

    def __init__(self, copy: Copy, parents: dict[int, list[int]], rng: np.random.Generator) -> None:
        self._copy, self._parents, self._rng = copy, parents, rng

    def __missing__(self, node: int) -> Parameters:
        self[node] = self._copy.posterior(node, self._parents[node]).for_one_row(self._rng)
        return self[node]


def _networks(
    model: Model, target: int, gaps: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[Network]:
    """Only the nodes that lead to the target or to evidence, in some draw, are kept."""
    wanted = flagged(model.parents, [target, *np.flatnonzero(~gaps.all(axis=1))])
    edges, kept = Edges.of(model.parents), np.zeros(len(gaps), np.bool_)
    while not np.array_equal(reached := edges.ancestors(wanted | kept).any(axis=0), kept):
        kept = reached
    levels = level_counts(model.dataset)
    for copy, draws in model.thinned(count, rng):
        lists: Parents = model.parents[draws]
        for graph, order in zip(lists.tolist(), topological_orders(lists).tolist(), strict=True):
            parents = {x: sorted(own for own in graph[x] if own >= 0) for x in order if kept[x]}
            yield Network(parents, _OnDemand(copy, parents, rng), levels)


def _summary(model: Model, node: int, options: list[Options], probability: float) -> Floats:
    """`[row, column]`."""
    if levels := len(model.dataset.levels[node] or ()):
        rows = options[0][1].shape[1]
        total = sum(chances.reshape(levels, -1, rows).sum(axis=1) for _, chances in options)
        return np.transpose(total) / len(options)
    values, chances = (np.concatenate(part).T.copy() for part in zip(*options, strict=True))
    values, chances = to_data(model.dataset, node, values), chances / len(options)
    order = values.argsort(axis=1)
    totals, rows = np.take_along_axis(chances, order, 1).cumsum(axis=1), np.arange(len(values))
    tails = (1 - probability) / 2, (1 + probability) / 2
    ends = [values[rows, order[rows, (totals[:, :-1] < tail).sum(axis=1)]] for tail in tails]
    return np.column_stack([(values * chances).sum(axis=1), *ends])
