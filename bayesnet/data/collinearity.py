"""Refuse continuous columns that are exact linear functions of others."""

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.name_lists import quoted
from bayesnet.data.dataset import Dataset
from bayesnet.data.forward_selection import best_predictors

# The share of a column's variance below which what is left of it is rounding error.
_EXACT = 1e-11
# A fit is taken as exact only with this many more rows than predictors.
_SPARE_ROWS = 5
_CELLS_AT_A_TIME = 4_000_000


def check_collinearity(dataset: Dataset) -> None:
    """Raise ValueError naming a set of continuous columns with an exact linear relation."""
    columns = np.flatnonzero(dataset.continuous)
    if len(columns) < 2:
        return
    if dataset.covariance is not None:
        related = _related(dataset.covariance.correlation(), dataset.n)
    elif dataset.incomplete:
        related = _related_despite_gaps(dataset.table[:, columns])
    else:
        related = _related(_correlation(dataset.table, columns), len(dataset.table))
    if related is None:
        return
    names = quoted((dataset.names[index] for index in np.sort(columns[related])), 12)
    if len(related) == 2:
        cause = "duplicates: each is a linear function of the other, so they are exactly collinear"
    else:
        cause = "exactly collinear, as parts are with their total, or the columns of a one-hot set"
    when = "Once transformed, columns" if dataset.transforms else "Columns"
    raise ValueError(f"{when} {names} are {cause}. Leave one of them out.")


def _correlation(values: Floats, columns: Ints) -> Floats:
    """A constant column comes out as uncorrelated with the rest."""
    low, high = values.min(axis=0)[columns], values.max(axis=0)[columns]
    centre = np.where(high > low, values.mean(axis=0)[columns], low)
    products = np.zeros((len(columns), len(columns)))
    step = max(len(columns), _CELLS_AT_A_TIME // len(columns))
    for start in range(0, len(values), step):
        block = values[start : start + step, columns] - centre
        products += block.T @ block
    scale = 1 / np.sqrt(np.where(high > low, np.diag(products), 1.0))
    products *= scale
    products *= scale[:, None]
    np.fill_diagonal(products, 1.0)
    return products


def _related(correlation: Floats, rows: float) -> Ints | None:
    """Any exact relation if the rows can show it; otherwise one among a few columns."""
    size = len(correlation)
    if rows >= size + _SPARE_ROWS:
        # The ridge lets the factorisation run past a singular column, whose pivot stays tiny.
        try:
            factor = np.linalg.cholesky(correlation + _EXACT / 100 * np.eye(size))
            if np.diag(factor).min() ** 2 > 1e-6:
                return None
        except np.linalg.LinAlgError:
            pass
        if (pair := _duplicates(correlation)) is not None:
            return pair
        values, vectors = np.linalg.eigh(correlation)
        return _smallest_relation(vectors[:, values < _EXACT]) if values[0] < _EXACT else None
    # Among many columns and few rows, some set of three fits almost exactly by chance.
    steps = int(np.clip((rows - _SPARE_ROWS) // 3, 0, min(4, size - 1)))
    chosen, left = best_predictors(correlation, steps)
    for step in range(steps):
        if left[column := left[:, step].argmin(), step] < _EXACT:
            return np.append(chosen[column, : step + 1], column)
    return None


def _duplicates(correlation: Floats) -> Ints | None:
    pairs = np.argwhere(np.triu(correlation**2 > 1 - _EXACT, 1))
    return pairs[0] if len(pairs) else None


def _smallest_relation(null_space: Floats) -> Ints:
    """The columns of one relation, untangled from any others by elimination."""
    relations = null_space.T.copy()
    while len(relations) > 1:
        row, column = np.unravel_index(np.abs(relations).argmax(), relations.shape)
        pivot, relations = relations[row], np.delete(relations, row, axis=0)
        relations -= np.outer(relations[:, column] / pivot[column], pivot)
    sizes = np.abs(relations[0])
    return np.flatnonzero(sizes > 1e-6 * sizes.max())


def _related_despite_gaps(values: Floats) -> Ints | None:
    """Judge by the complete rows, or, if they are few, by the rows that each suspect set has."""
    seen = ~np.isnan(values)
    everything = np.arange(values.shape[1])
    complete = seen.all(axis=1)
    if complete.sum() >= len(everything) + _SPARE_ROWS:
        found = _related(_correlation(values[complete], everything), int(complete.sum()))
        suspects = [] if found is None else [found]
    else:
        filled = np.where(seen, values, np.nanmean(values, axis=0))
        chosen, _ = best_predictors(_correlation(filled, everything), min(4, len(everything) - 1))
        suspects = [np.unique([column, *others]) for column, others in enumerate(chosen)]
    for columns in suspects:
        rows = values[:, columns][seen[:, columns].all(axis=1)]
        # Few rows, or rows with few distinct values, line up by chance.
        if len(rows) >= len(columns) + 4 * _SPARE_ROWS or len(rows) == complete.sum() > 0:
            found = _related(_correlation(rows, np.arange(len(columns))), len(rows))
            if found is not None:
                return columns[found]
    return None
