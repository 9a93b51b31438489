"""The columns that a table is sorted by. Order that they explain has cost the rows nothing."""

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.layout import joint_codes
from bayesnet.data.rows.projection import Projection

_MOST_KNOTS, _ROWS_PER_KNOT, _ROWS_PER_CELL = 20, 15, 10


def sort_keys(dataset: Dataset) -> list[int]:
    """The first key, then the key within its ties, and so on. Names need only stay together."""
    keys: list[int] = []
    starts = np.zeros(len(dataset.table) - 1, np.bool_)
    if dataset.intervened is not None:
        starts = np.diff(joint_codes(dataset.intervened.T.astype(np.int64))) != 0
    while True:
        splits = {
            column: changes
            for column in range(len(dataset.names))
            if column not in keys and (changes := _changes(dataset, column, starts)) is not None
        }
        if not splits:
            return keys
        keys.append(min(splits, key=lambda column: splits[column].sum()))
        starts = starts | splits[keys[-1]]


def key_effects(dataset: Dataset, keys: list[int]) -> tuple[Projection, Projection]:
    """Fits on the keys: as far as any score can follow them, and as closely as the rows allow.

    Rows that intervene on the same variables count as one level of a first key.
    """
    rows = len(dataset.table)
    flags = np.empty((0, rows)) if dataset.intervened is None else dataset.intervened.T
    cells = named = joint_codes(flags.astype(np.int64))
    factors, terms = [], [np.empty((0, rows))]
    for key in keys:
        column, nominal = dataset.table[:, key], dataset.variables[key].kind == "nominal"
        if not nominal and len(pd.unique(column)) > _MOST_KNOTS:
            terms.append(_hats(column))
            continue
        finer = joint_codes(np.array([cells, column]))
        if finer.max() * _ROWS_PER_CELL < rows:
            cells = finer
        else:
            factors.append(joint_codes(column[None]))
        if nominal and key == keys[0]:
            named = finer
    return Projection.of(named[None]), Projection.of(np.array([cells, *factors]), np.vstack(terms))


def _changes(dataset: Dataset, column: int, starts: Flags) -> Flags | None:
    """Where a column changes, if it is in order between the `starts` and splits those runs."""
    values = dataset.table[:, column]
    missing = np.isnan(values)
    changes = (values[1:] != values[:-1]) & ~(missing[1:] & missing[:-1]) & ~starts
    steps = np.diff(values)[changes]
    if not len(steps):
        return None
    # Missing values are sorted to one end.
    if np.isnan(steps).sum() <= starts.sum() + 1 and not ((steps < 0).any() and (steps > 0).any()):
        return changes
    if dataset.variables[column].kind != "nominal":
        return None
    runs = np.append(0, starts.cumsum())
    together = joint_codes(np.array([runs, values])).max() == runs[-1] + len(steps)
    return changes if together else None


def _hats(column: Floats) -> Floats:
    """A basis of the functions that are linear between quantiles."""
    seen = column[~np.isnan(column)]
    count = int(np.clip(len(seen) // _ROWS_PER_KNOT, 3, _MOST_KNOTS))
    # Knots crowd towards the ends, where the values thin out.
    knots = np.unique(np.quantile(seen, (1 - np.cos(np.linspace(0, np.pi, count))) / 2))
    return np.nan_to_num([np.interp(column, knots, peak) for peak in np.eye(len(knots))])
