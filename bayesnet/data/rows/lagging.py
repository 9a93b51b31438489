"""Copies of the variables from earlier steps, and how many steps to look back."""

import math
from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.lag_names import lag_name
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import option
from bayesnet.data.dataset import Dataset
from bayesnet.data.limits import MAX_CELLS, MAX_VARIABLES, MIN_ROWS
from bayesnet.data.rows.features import features_of, standardized
from bayesnet.data.rows.layout import Layout
from bayesnet.data.rows.projection import Projection

_MOST_CHOSEN = 8
_ROWS_PER_SLOPE, _STEPS_PER_LAG = 3, 4
_FALSE_LAGS = 0.01
# A series' rows times one less its autocorrelation: about 5 for a random walk, of any length.
# Each fitted term of time adds about as much again.
_FEW_RETURNS, _RETURNS_PER_TERM, _DRIFT_TOLL = 15.0, 5.0, 3.0


def with_lags(dataset: Dataset, layout: Layout, lags: int) -> tuple[Dataset, Ints]:
    """The variables, then all at lag 1, and so on; and the rows that have so many steps before."""
    _check_size(dataset, lags)
    earlier = layout.earlier(lags)
    # In the order of time, so that the order of the table does not matter.
    rows = layout.order[(earlier >= 0).all(axis=0)[layout.order]]
    if len(rows) < MIN_ROWS:
        raise ValueError(
            f"With {option('lags', lags)}, only {len(rows)} rows have enough earlier steps in "
            f"their series, and {MIN_ROWS} are needed. Lower it, or check {option('time')} and "
            f"{option('groups')}: a column of times must be named in {option('time')}."
        )
    copies = [
        replace(variable, name=lag_name(variable.name, lag), lag=lag)
        for lag in range(1, lags + 1)
        for variable in dataset.variables
    ]
    if taken := set(dataset.names) & {copy.name for copy in copies}:
        raise ValueError(f"Rename {quoted(sorted(taken))}: that is the name of a lagged copy.")
    present = dataset.take(rows)
    flags = present.intervened
    first = len(np.unique(layout.series))
    gaps = int(np.count_nonzero(earlier[1] < 0)) - first
    note = (
        f"Edges may come from up to {lags} step{'s' * (lags > 1)} before. {len(rows):,} of "
        f"{len(dataset.table):,} rows have so many before them, in {first:,} series"
        + (f" with {gaps:,} gap{'s' * (gaps > 1)}." if gaps else ".")
    )
    lagged = replace(
        present,
        variables=(*dataset.variables, *copies),
        values=np.asfortranarray(np.hstack([dataset.table[back[rows]] for back in earlier])),
        intervened=None if flags is None else np.pad(flags, ((0, 0), (0, len(copies)))),
        notes=(*dataset.notes, note),
    )
    return lagged, rows


def drift_tolls(dataset: Dataset, terms: int) -> Floats | None:
    """Tolls on the edges between series that hardly return to their means.

    Even given their own pasts, chance relates such series more than the usual test allows for
    (Dickey and Fuller 1979). `dataset` holds the lagged copies, less so many `terms` of time.
    """
    size, (rows, nodes) = len(dataset.own_names), dataset.table.shape
    now, before = np.split(standardized(dataset.table.T[: 2 * size]), 2)
    returns = rows - np.einsum("ij,ij->i", now, before)
    few = _FEW_RETURNS + _RETURNS_PER_TERM * terms
    drift = _DRIFT_TOLL * np.square(few / np.maximum(returns, few))
    pairs = np.minimum.outer(drift, drift).round(1) * ~np.eye(size, dtype=np.bool_)
    pairs[(pairs < _DRIFT_TOLL / 4) | dataset.idle[:size] | dataset.idle[:size, None]] = 0
    tolls = np.tile(pairs, (dataset.lags + 1,) * 2)
    return np.pad(tolls, (0, nodes - len(tolls))) if pairs.any() else None


def _check_size(dataset: Dataset, lags: int) -> None:
    rows, size = dataset.table.shape
    most = min(MAX_VARIABLES // size, MAX_CELLS // (size * rows)) - 1
    if lags > most:
        raise ValueError(
            f"{size:,} variables of {rows:,} rows allow at most {option('lags', most)}: with their "
            f"copies, the limits are {MAX_VARIABLES:,} columns and {MAX_CELLS:,} cells."
        )


def chosen_lags(dataset: Dataset, layout: Layout, terms: Floats) -> int:
    """The number given or, for "auto", the longest lag with a clear linear effect; at least 1.

    A criterion that charges for all the slopes of a lag at once would miss a few strong ones.
    """
    if layout.options.lags != "auto":
        return layout.options.lags or 0
    fit = Projection.of(layout.groups, terms)
    features = standardized(fit.residuals(features_of(dataset)[0]))
    length = np.median(np.bincount(layout.series)[layout.series])
    most = int(min(_MOST_CHOSEN, length // _STEPS_PER_LAG, MAX_VARIABLES // len(features) - 1))
    earlier, chosen = layout.earlier(max(most, 1)), 1
    bound = 2 * math.log(len(features) ** 2 * max(most, 1) / _FALSE_LAGS)
    for lags in range(2, most + 1):
        rows = (earlier[: lags + 1] >= 0).all(axis=0)
        if rows.sum() - fit.parameters < _ROWS_PER_SLOPE * lags * len(features):
            break
        past = np.vstack([features[:, back[rows]] for back in earlier[1 : lags + 1]])
        if _largest_squared_t(features[:, rows], past) > bound:
            chosen = lags
    return chosen


def _largest_squared_t(present: Floats, past: Floats) -> float:
    """Among the slopes on the last lag, by the larger of the plain and the robust errors."""
    count, rows = present.shape
    influence = np.linalg.solve(past @ past.T + 1e-6 * rows * np.eye(len(past)), past)
    slopes = present @ influence.T
    errors = np.square(present - slopes @ past) * rows / (rows - len(past))
    last = np.square(influence[-count:])
    variances = np.maximum(errors @ last.T, np.outer(errors.mean(axis=1), last.sum(axis=1)))
    return float(np.max(np.square(slopes[:, -count:]) / np.maximum(variances, 1e-12)))
