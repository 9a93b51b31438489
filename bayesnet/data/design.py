"""How the rows came about: their weights, and the variables that experiments set."""

import re
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.data.columns import as_numbers, label
from bayesnet.data.names import checked_names, require_columns

_OBSERVATIONAL = ("", "none")


def split_weights(frame: pd.DataFrame, weights: Any) -> tuple[pd.DataFrame, Floats | None]:
    """The table without any column of weights, and the weights."""
    if weights is None:
        return frame, None
    if isinstance(weights, str):
        require_columns([weights], frame.columns, "weights")
        name, column, frame = weights, frame[weights], frame.drop(columns=weights)
    elif np.shape(weights) == (len(frame),):
        name, column = "weights", pd.Series(_aligned(weights, frame))
    else:
        raise ValueError(f"weights must be a column name or {len(frame)} numbers, one a row.")
    numbers = as_numbers(name, column)
    if not (numbers >= 0).all():
        raise ValueError(f"The weights in {name!r} must not be missing or negative.")
    return frame, numbers.copy()


def split_interventions(frame: pd.DataFrame, targets: Any) -> tuple[pd.DataFrame, Flags | None]:
    """The table without any column of targets, and which of its cells were set."""
    if targets is None:
        return frame, None
    if isinstance(targets, str):
        require_columns([targets], frame.columns, "interventions")
        frame, targets = frame.drop(columns=targets), frame[targets]
    if isinstance(targets, list | tuple):
        flags = all(np.asarray(row).dtype == bool for row in targets)
        targets = np.array(targets) if flags else np.fromiter(targets, dtype=object)
    if np.shape(targets)[:1] != (len(frame),):
        raise ValueError(
            f"interventions must be a column name, or a boolean frame of {len(frame)} rows."
        )
    targets = _aligned(targets, frame)
    if np.ndim(targets) == 1:
        return frame, _from_names(pd.Series(targets), frame.columns)
    if not isinstance(targets, pd.DataFrame):
        if np.shape(targets) != frame.shape:
            raise ValueError(f"An array of interventions must have the shape {frame.shape}.")
        targets = pd.DataFrame(targets, columns=frame.columns)
    return frame, _from_flags(targets, frame.columns)


def _aligned(values: Any, frame: pd.DataFrame) -> Any:
    """Match rows by label where both sides have the same labels, as pandas would."""
    if isinstance(values, pd.Series | pd.DataFrame):
        index = values.index
        if index.is_unique and frame.index.is_unique and index.isin(frame.index).all():
            return values.loc[frame.index]
    return values


def _from_names(column: pd.Series, names: pd.Index) -> Flags:
    several = list | tuple | set | frozenset | np.ndarray
    if column.dtype == object:
        column = column.map(lambda cell: tuple(cell) if isinstance(cell, several) else cell)
    codes, cells = pd.factorize(column)
    # The spare last row serves the empty cells, whose code is -1.
    patterns = np.zeros((len(cells) + 1, len(names)), dtype=bool)
    for pattern, cell in zip(patterns, cells, strict=False):
        targets = _targets_in(cell, names)
        require_columns(targets, names, 'interventions ("none" marks an observational row)')
        pattern[names.get_indexer(targets)] = True
    return patterns[codes]


def _targets_in(cell: object, names: pd.Index) -> list[str]:
    if isinstance(cell, tuple):
        return [label(name) for name in cell]
    if (text := label(cell)) in names:
        return [text]
    parts = [part.strip() for part in re.split("[,;+|]", text)]
    return [part for part in parts if part.lower() not in _OBSERVATIONAL]


def _from_flags(flags: pd.DataFrame, names: pd.Index) -> Flags:
    targets = checked_names(flags.columns)
    require_columns(targets, names, "interventions")
    intervened = np.zeros((len(flags), len(names)), dtype=bool)
    for name, (_, column) in zip(targets, flags.items(), strict=True):
        if not column.isin([0, 1, False, True]).all():
            raise ValueError(f"interventions: column {name!r} must hold only True and False.")
        intervened[:, names.get_loc(name)] = column.to_numpy(dtype=bool)
    return intervened
