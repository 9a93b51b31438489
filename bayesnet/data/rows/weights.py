"""How many observations the rows stand for, given their weights and any copies among them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet._utils.option_names import option
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.counts import why_no_table
from bayesnet.data.rows.layout import Layout, joint_codes

# A row cannot recur if the table is expected to hold fewer others like it by chance than this.
_CHANCE = 1e-3
# Columns are related, so only a row's few rarest values are multiplied, and no common one.
_RAREST, _COMMON = 5, 0.1
# Fewer copies than this share of the rows can be chance, and change nothing.
_FEW_COPIES = 0.01
_SOME_ROWS, _MANY_ROWS = 30, 100


class Weighing(NamedTuple):
    """The weight that each row deserves."""

    weights: Floats | None
    kind: str | None  # of the weights that were given
    originals: Flags  # the rows that are no copy of an earlier one
    notes: list[str]


def weigh_rows(dataset: Dataset, layout: Layout) -> Weighing:
    """Count copies of measurements once, and scale sampling weights to what they are worth."""
    options = layout.options
    weights, kind, notes = dataset.weights, options.weight_kind, []
    originals = np.ones(len(dataset.table), np.bool_)
    if weights is not None and kind is None:
        reason = _why_not_counts(dataset, weights, layout)
        kind = "counts" if reason is None else "sampling"
        if reason is not None:
            notes.append(
                f"The weights are taken for sampling weights, since {reason}. If they are numbers "
                f"of independent observations, set {option('weight_kind', 'counts')}."
            )
    labels = np.arange(len(originals))
    if options.lags != 0 and options.weight_kind != "counts":
        labels = _originals_of(dataset)
        originals = labels == np.arange(len(labels))
    if not originals.all():
        weights = dataset.row_weights / np.bincount(labels)[labels]
        notes.append(
            f"{np.count_nonzero(~originals):,} rows are exact copies of other rows' measurements, "
            f"so each counts once. If they are separate observations, set {option('lags', 0)}."
        )
    if weights is not None and kind == "sampling":
        shares = np.bincount(labels, weights / weights.sum())
        worth = 1 / (shares @ shares)  # Kish (1965)
        weights = weights / weights.sum() * worth
        notes.append(f"With these weights, the {len(weights):,} rows are worth {worth:,.0f}.")
    return Weighing(weights, kind, originals, notes)


def _why_not_counts(dataset: Dataset, weights: Floats, layout: Layout) -> str | None:
    if (np.abs(weights - np.rint(weights)) > 1e-9 * weights).any():
        return "they are not whole numbers"
    if layout.options.lags == 0 or weights.max() == 1:
        return None
    labels = joint_codes(dataset.table.T)
    first = np.unique(labels, return_index=True)[1]
    unrepeatable = _cannot_recur(dataset.table[first][:, dataset.continuous])[labels]
    if unrepeatable[weights > 1].mean() > 0.5:
        return "measurements as fine as these do not recur"
    # A table has a row for a pattern in each experiment, group and time.
    design = [*layout.groups, *layout.subjects.values()]
    design += [] if layout.options.time is None else [layout.clock]
    design += [] if dataset.intervened is None else [joint_codes(dataset.intervened.T * 1)]
    return why_no_table(np.vstack([dataset.table.T, *design]), weights)


def _originals_of(dataset: Dataset) -> Ints:
    """For each row, the earliest row of which it is a copy, or itself."""
    table, rows = dataset.table, np.arange(len(dataset.table))
    measured = np.flatnonzero(dataset.continuous)
    # One column without ties settles nearly every table.
    if not len(measured) or len(pd.unique(table[:, measured[0]])) == len(table):
        return rows
    labels = pd.factorize(pd.util.hash_pandas_object(pd.DataFrame(table), index=False))[0]
    first = np.unique(labels, return_index=True)[1]
    if len(first) > (1 - _FEW_COPIES) * len(rows):
        return rows
    copied = _cannot_recur(table[first][:, measured])[labels] & (first[labels] != rows)
    return np.where(copied, first[labels], rows) if copied.mean() >= _FEW_COPIES else rows


def _cannot_recur(distinct: Floats) -> Flags:
    """Which rows hold values that other rows share too seldom for chance to repeat them."""
    size = len(distinct)
    rates = np.ones((distinct.shape[1] + 1, size))
    for rate, column in zip(rates, distinct.T, strict=False):
        codes = pd.factorize(column, use_na_sentinel=False)[0]
        others = np.bincount(codes)[codes] - 1
        # A value that happens to be alone is no rarer than the column's rounding allows.
        shared = (others + np.mean(others > 0)) / size
        rate[:] = np.where((shared < _COMMON) & ~np.isnan(column), shared, 1)
    # Among a few rows, even coarse values can all differ.
    enough = np.where((rates < 1).sum(axis=0) >= 3, _SOME_ROWS, _MANY_ROWS)
    fine = (distinct % 1 > 0).any(axis=1) | (size >= enough)
    return fine & (size * np.sort(rates, axis=0)[:_RAREST].prod(axis=0) < _CHANCE)
