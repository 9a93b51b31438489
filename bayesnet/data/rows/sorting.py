"""The columns that a table is sorted by. Order that they explain has cost the rows nothing."""

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.features import standardized
from bayesnet.data.rows.layout import joint_codes
from bayesnet.data.rows.projection import Projection

# A freer curve would also follow the steps between stacked groups, which no score can.
_MOST_KNOTS, _ROWS_PER_KNOT = 12, 30
_MOST_LEVELS, _ROWS_PER_CELL = 20, 10
_FEW_LEVELS = 8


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


def stiff_fit(dataset: Dataset, keys: list[int], shifts: int) -> Projection:
    """The closest fit on the keys, but unable to follow a few `shifts` along the first.

    A key with few levels stays free: a score can fit it, and each level may differ from the next.
    """
    first = dataset.table[:, keys[0]]
    levels = len(pd.unique(first))
    if levels <= max(_FEW_LEVELS, 2 * shifts):
        return key_effects(dataset, keys)[-1]
    rest = key_effects(dataset, keys[1:])[-1]
    curve = hats(first, min(levels // 2, _MOST_KNOTS))
    return Projection.of(rest.factors, np.vstack((rest.terms, curve)))


def key_effects(dataset: Dataset, keys: list[int]) -> tuple[Projection, ...]:
    """Ever closer fits on the keys: on a name, also on a line in a few levels, and on them all.

    Rows with the same intervention count as one level of a first key.
    """
    rows = len(dataset.table)
    cells = named = _experiments(dataset)
    factors, terms, lines = [], [np.empty((0, rows))], None
    for key in keys:
        column, nominal = dataset.table[:, key], dataset.variables[key].kind == "nominal"
        if not nominal and len(pd.unique(column)) > _MOST_LEVELS:
            terms.append(hats(column))
            continue
        finer = joint_codes(np.array([cells, column]))
        if finer.max() * _ROWS_PER_CELL < rows:
            cells = finer
        else:
            factors.append(joint_codes(column[None]))
        if key == keys[0] and nominal:
            named = finer
        elif key == keys[0]:
            lines = standardized(column[None])
    return (
        Projection.of(named[None]),
        Projection.of(named[None], lines),
        Projection.of(np.array([cells, *factors]), np.vstack(terms)),
    )


def _experiments(dataset: Dataset) -> Ints:
    """A code for which variables each row sets and, if they are categories, to what."""
    if dataset.intervened is None:
        return np.zeros(len(dataset.table), np.int64)
    set_to = np.where(dataset.continuous, 0, dataset.table)
    return joint_codes(np.where(dataset.intervened, set_to, -1).T[dataset.intervened.any(axis=0)])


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


def hats(column: Floats, most: int = _MOST_KNOTS) -> Floats:
    """A basis of the functions that are linear between quantiles."""
    seen = column[~np.isnan(column)]
    count = max(min(len(seen) // _ROWS_PER_KNOT, most), 3)
    # Knots crowd towards the ends, where the values thin out.
    knots = np.unique(np.quantile(seen, (1 - np.cos(np.linspace(0, np.pi, count))) / 2))
    return np.nan_to_num([np.interp(column, knots, peak) for peak in np.eye(len(knots))])
