"""Find the constant and empty columns, which say nothing about any edge."""

from dataclasses import replace

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import columns_are
from bayesnet.data.columns import Typing, encode
from bayesnet.data.dataset import Dataset
from bayesnet.data.declarations import Declaration
from bayesnet.data.variables import Variable


def needless_gaps(frame: pd.DataFrame, declared: dict[str, Declaration]) -> list[str]:
    """The columns with missing cells and at most one value. No row is lost or imputed for them."""
    gappy = frame.columns[frame.isna().to_numpy().any(axis=0)]
    return [x for x in gappy if not declared.get(x, Declaration()).varies and _is_uniform(frame[x])]


def encode_any(
    name: str, column: pd.Series, declared: Declaration, typing: Typing
) -> tuple[Floats, Variable]:
    """`encode`, for a column that may be idle. Every row of one then holds the same number."""
    if declared.varies:
        return encode(name, column, declared, typing)
    if pd.isna(column.values).all():
        return np.zeros(len(column)), Variable(name, idle="empty")
    if typing == "numbers" and column.dtype.kind == "O" and _is_uniform(column):
        typing = "auto"
    values, variable = encode(name, column, declared, typing)
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    # Values that differ only in their last bits come from arithmetic on a constant.
    if high - low > 8 * np.spacing(abs(high)):
        return values, variable
    return np.full(len(values), high), replace(variable, idle="constant")


def idle_notes(dataset: Dataset) -> list[str]:
    """Name the idle columns, and refuse a table that has no others."""
    notes = [
        f"{columns_are(names)} {reason}: kept, with no edges."
        for reason in ("constant", "empty")
        if (names := [each.name for each in dataset.variables if each.idle == reason])
    ]
    if dataset.idle.all():
        raise ValueError(f"{columns_are(dataset.names)} constant or empty: nothing varies.")
    return notes


def _is_uniform(column: pd.Series) -> bool:
    # The first rows settle nearly every column. As text, even cells that hold lists compare.
    return all(cells.dropna().astype(str).nunique() < 2 for cells in (column.iloc[:30], column))
