"""Find columns that would give a misleading graph."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are, listing, quoted
from bayesnet.data.artefacts import numbers_in
from bayesnet.data.columns import Typing
from bayesnet.data.dataset import Dataset
from bayesnet.data.names import IDENTIFIER_NAME

# With fewer rows than this, distinct values and exact partitions happen by chance.
_TELLING_ROWS = 30


def row_numbers(frame: pd.DataFrame, declared: Collection[str]) -> list[str]:
    """The columns that count the rows, other than those declared as variables."""
    # The first rows settle nearly every column.
    head = frame.iloc[:_TELLING_ROWS].select_dtypes("number", exclude=["complex", "timedelta"])
    values = head.to_numpy(np.float64, na_value=np.nan)
    ruled_out = (values[1:] == values[:-1]).any(axis=0) | (np.floor(values) < values).any(axis=0)
    settled = {*declared, *head.columns[ruled_out]}
    return [name for name in frame.columns if name not in settled and _counts(frame[name])]


def _counts(column: pd.Series) -> bool:
    """Whole numbers that only rise or only fall, often by 1. Sorted measurements have ties."""
    numbers = numbers_in(column)
    steps = np.diff(numbers[np.isfinite(numbers)])
    if np.count_nonzero(abs(steps) == 1) < max(_TELLING_ROWS // 2 - 1, len(column) / 4):
        return False
    return not (steps % 1).any() and bool((steps > 0).all() or (steps < 0).all())


def check_columns(dataset: Dataset, declared: Collection[str], typing: Typing) -> list[str]:
    """Refuse columns that cannot be used, and return notes on those that are only suspect.

    The user has vouched for the `declared` columns. `typing` is how the others were read.
    """
    _refuse_matrix(dataset)
    low, high = np.fmin.reduce(dataset.table), np.fmax.reduce(dataset.table)
    notes = []
    _refuse_extreme_scales(dataset, np.maximum(-low, high))
    for name, labels, column in zip(dataset.names, dataset.levels, dataset.table.T, strict=True):
        if name not in declared:
            _refuse_identifier(name, labels, column)
        if labels and len(set(map(_spelling, labels))) < len(labels):
            notes.append(f"Levels of {name!r} differ only in how they are typed: {quoted(labels)}.")
    if len(dataset.table) >= _TELLING_ROWS and not dataset.continuous.all():
        for names in _one_hot_sets(dataset):
            problem = f"Columns {quoted(names, 12)} are a one-hot set: each row has exactly one 1."
            if typing in ("kinds", "auto") and not set(names) <= set(declared):
                raise ValueError(f"{problem} Merge them into one, or declare them categorical.")
            notes.append(f"{problem} Edges among them say nothing else.")
        notes += _check_copies(dataset, refuse_numbers=typing != "kinds")
    return notes[:10]


def _spelling(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().strip().rstrip(".")


def _refuse_matrix(dataset: Dataset) -> None:
    values = dataset.table
    square = values.shape[0] == values.shape[1] and dataset.continuous.all()
    if square and np.allclose(values, values.T, atol=0):
        raise ValueError(
            "The table is symmetric, like a covariance matrix. Pass Covariance(matrix, n), or a "
            "file with the sample size on its first line, the names on its second, then the matrix."
        )


def _refuse_extreme_scales(dataset: Dataset, size: Floats) -> None:
    extreme = np.flatnonzero(dataset.continuous & ((size > 1e100) | (size < 1e-100) & (size > 0)))
    if len(extreme):
        raise ValueError(
            f"{columns_are(dataset.names[index] for index in extreme)} too large or too small to "
            "square. Choose units that put the values between 1e-100 and 1e100."
        )


def _refuse_identifier(name: str, labels: tuple[str, ...] | None, column: Floats) -> None:
    if labels is None and not (IDENTIFIER_NAME.search(name) and not (column % 1 > 0).any()):
        return
    if labels is not None and len(labels) < _TELLING_ROWS // 2:
        return
    seen = column[~np.isnan(column)]
    distinct = len(pd.unique(seen))
    if distinct == len(seen) or (labels and distinct > max(_TELLING_ROWS, len(seen) / 2)):
        raise ValueError(
            f"Column {name!r} has {distinct} different values in {len(seen)} rows, like an "
            f"identifier{' or a measurement' if labels else ''}. Leave it out, or declare its type."
        )


def _one_hot_sets(dataset: Dataset) -> list[list[str]]:
    """Sets of three or more indicators that split the rows between them."""
    indicators = [
        index
        for index, labels in enumerate(dataset.levels)
        if labels in (("0", "1"), ("False", "True"))
    ]
    if len(indicators) < 3:
        return []
    ones = np.array([dataset.table[:, index] == 1 for index in indicators], dtype=np.float32)
    together = ones @ ones.T
    counts, rows = np.diag(together).astype(np.float64), ones.shape[1]
    apart = (together == 0) & (counts > 0)
    sets = set()
    for first in np.flatnonzero((counts > 0) & (counts + apart @ counts >= rows)):
        members, free = [first], apart[first].copy()
        while free.any():
            members.append((free * counts).argmax())
            free &= apart[members[-1]]
        if len(members) > 2 and counts[members].sum() == rows:
            sets.add(tuple(sorted(members)))
    return [[dataset.names[indicators[member]] for member in members] for members in sorted(sets)]


def _check_copies(dataset: Dataset, refuse_numbers: bool) -> list[str]:
    """Columns that are a category under other labels. Networks do have deterministic nodes."""
    most = max(len(labels) for labels in dataset.levels if labels)
    # Few columns change in the same places and split the first rows alike. Only they are compared
    # in full.
    head = dataset.table[:2000].T
    alike: dict[object, list[int]] = defaultdict(list)
    for index, changes in enumerate(np.packbits(head[:, 1:] != head[:, :-1], axis=1)):
        alike[changes.tobytes()].append(index)
    for rows in (slice(2000), slice(None)):
        groups, alike = alike.values(), defaultdict(list)
        for index in (index for group in groups if len(group) > 1 for index in group):
            codes, distinct = pd.factorize(dataset.table[rows, index])
            if len(distinct) <= min(most, len(dataset.table) / 2):
                alike[hash(codes.tobytes())].append(index)
    copies = []
    for group in sorted(alike.values()):
        names = [dataset.names[index] for index in group]
        if len(group) < 2 or np.nanmin(first := dataset.table[:, group[0]]) == np.nanmax(first):
            continue
        if refuse_numbers and len(set(dataset.continuous[group])) == 2:
            raise ValueError(
                f"Columns {quoted(names)} are duplicates: a category and a number that stands for "
                "it. Leave one of them out."
            )
        if not dataset.continuous[group].all():
            copies.append(" = ".join(names))
    if not copies:
        return []
    return [f"Duplicate columns, which share their edges between them: {listing(copies, 4)}."]
