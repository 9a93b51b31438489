"""Decide the kind of each column, and turn it into numbers."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import for_caller
from bayesnet.data.declarations import Declaration
from bayesnet.data.limits import MAX_LEVELS
from bayesnet.data.variables import Kind, Variable

# How a score takes the columns: by all four kinds, as measurements and categories, or all alike.
Typing = Literal["kinds", "auto", "numbers", "categories"]

# Whole numbers with no more distinct values than this are taken for codes.
MAX_CODES = 12
# Codes from 0 are a count if they have this many values, of which the last is this rare.
_FEWEST_COUNTED, _THIN_TAIL = 5, 0.02
# Such as "$5", "<0.1", "1,234.5" and "12 kg".
_DRESSED_NUMBER = "[^0-9A-Za-z]{0,2}[0-9][0-9.,' \N{NO-BREAK SPACE}]*[^0-9]{0,8}"
_IF_LABELS = "If the values are labels, declare the column categorical."


def encode(
    name: str, column: pd.Series, declared: Declaration, typing: Typing = "kinds"
) -> tuple[Floats, Variable]:
    """One column as numbers or codes, with NaN for missing cells, and what it is."""
    if column.dtype.kind in "mMc":
        raise ValueError(
            f"Column {name!r} holds {column.dtype} values. Convert them to real numbers, or leave "
            "the column out."
        )
    if types.infer_dtype(column).startswith("mixed") and not all(map(types.is_hashable, column)):
        raise ValueError(f"Column {name!r} holds lists or the like. Give each cell one value.")
    category = declared.category
    if category is None and typing in ("numbers", "categories"):
        if typing == "numbers" and isinstance(column.dtype, pd.CategoricalDtype):
            raise ValueError(f"Column {name!r} is categorical, but this score needs numbers.")
        category = typing == "categories"
    if category is None:
        category = _holds_categories(name, column)
    kind = declared.kind or ("nominal" if category else "continuous")
    if typing == "kinds" and declared.kind is None:
        kind = _finer_kind(column, category, declared.category is None)
    if kind in ("continuous", "count"):
        return _measured(name, column, kind), Variable(name, kind)
    levels = declared.levels
    if kind == "ordinal" and levels is None and not isinstance(column.dtype, pd.CategoricalDtype):
        column = _in_order(name, column)
    codes, labels = _codes(name, column, levels)
    return codes, Variable(name, kind, labels)


def _finer_kind(column: pd.Series, category: bool, undeclared: bool) -> Kind:
    """Tell ratings and counts from names and measurements."""
    if isinstance(column.dtype, pd.CategoricalDtype) and category:
        return "ordinal" if column.dtype.ordered else "nominal"
    if not undeclared:
        return "nominal" if category else "continuous"
    counts = column.value_counts() if category else None
    distinct = column if counts is None else counts.index.to_series()
    values = pd.to_numeric(distinct, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    if counts is None:
        values = values[~np.isnan(values)]
        whole = len(values) > 0 and 0 <= values.min() <= 1 and (values == np.rint(values)).all()
        return "count" if whole and values.mean() > 1.1 * np.median(values) else "continuous"
    if len(values) < 3 or np.isnan(values).any():
        return "nominal"
    tail = counts.to_numpy()[values.argmax()] / counts.sum()
    counted = values.min() == 0 and len(values) >= _FEWEST_COUNTED and tail < _THIN_TAIL
    return "count" if counted else "ordinal"


def _measured(name: str, column: pd.Series, kind: Kind) -> Floats:
    numbers = as_numbers(name, column)
    if kind == "count" and (wrong := (numbers < 0) | (numbers % 1 > 0)).any():
        raise ValueError(f"Column {name!r} is a count, but has {_first_cell(column[wrong])}.")
    return numbers


def _in_order(name: str, column: pd.Series) -> pd.Series:
    """The column as numbers, since words have no order of their own."""
    numbers = pd.to_numeric(column, errors="coerce")
    if numbers.count() < column.count():
        raise ValueError(
            f"Column {name!r} is ordinal, but its words have no order. List its levels from low "
            f"to high in {for_caller('`types`', '--levels')}."
        )
    return numbers


def as_numbers(name: str, column: pd.Series) -> Floats:
    """The column as doubles, naming the first cell that is not a finite number."""
    if column.dtype.kind not in "biuf":
        parsed = pd.to_numeric(column.astype(object), errors="coerce")
        words = column[parsed.isna().to_numpy() & column.notna().to_numpy()]
        if len(words):
            raise ValueError(
                f"Column {name!r} must hold numbers here, but has {_first_cell(words)}. Correct "
                "the cell, leave it empty if it is missing, or use a score for categories."
            )
        column = parsed
    numbers = column.to_numpy(dtype=np.float64)
    if (infinite := np.isinf(numbers)).any():
        raise ValueError(f"Column {name!r} has an infinite value: {_first_cell(column[infinite])}.")
    return numbers


def _first_cell(cells: pd.Series) -> str:
    return f"{str(cells.iloc[0])!r} in {cells.index.name or 'row'} {cells.index[0]}"


def _holds_categories(name: str, column: pd.Series) -> bool:
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return True
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(dtype=np.float64)
        # The first rows settle nearly every measurement.
        return _look_like_codes(numbers[:100]) and _look_like_codes(numbers)
    return _text_holds_categories(name, column)


def _look_like_codes(numbers: Floats) -> bool:
    distinct = pd.unique(numbers)
    distinct = distinct[~np.isnan(distinct)]
    return len(distinct) <= MAX_CODES and bool((distinct == np.rint(distinct)).all())


def _text_holds_categories(name: str, column: pd.Series) -> bool:
    """Text is categories, unless it is numbers stored as text. A mixture is refused."""
    counts = column.value_counts()
    numbers = pd.to_numeric(counts.index.to_numpy(dtype=object), errors="coerce").astype(float)
    numeric = ~np.isnan(numbers)
    if numeric.all():
        stored_as_text = types.infer_dtype(counts.index) == "string"
        return len(counts) <= MAX_CODES if stored_as_text else _look_like_codes(numbers)
    dressed = counts.index[~numeric].astype(str).str.fullmatch(_DRESSED_NUMBER)
    if len(counts) > MAX_CODES and dressed.mean() > 0.5:
        cells = column[column.isin(counts.index[~numeric][dressed])]
        raise ValueError(
            f"Column {name!r} has {_first_cell(cells)}. Write plain numbers, with one decimal mark "
            f"and no units or thousands separators. {_IF_LABELS}"
        )
    words = counts[~numeric].sum()
    # Among codes, a frequent word such as "3+" is one more level; a rare one is a slip.
    if _look_like_codes(numbers):
        stray = words <= max(1, 0.02 * counts.sum()) and words < counts.sum() / 2
    else:
        stray = numeric.sum() > (~numeric).sum()
    if stray:
        raise ValueError(
            f"Column {name!r} holds numbers, but also "
            f"{_first_cell(column[column.isin(counts.index[~numeric])])}. Correct the cell, or "
            f"leave it empty if it is missing. {_IF_LABELS}"
        )
    return True


def label(value: object) -> str:
    """The text of a level. A code reads the same whether it was stored as 2 or as 2.0."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value)


def _factorize(cells: Any) -> tuple[Ints, list[Any]]:
    """Each cell's place among the sorted values, or -1 if it is missing, and those values."""
    plain = isinstance(cells, np.ndarray)
    if (
        plain
        and cells.dtype.kind == "i"
        and 0 <= cells.min(initial=0) <= cells.max(initial=0) <= MAX_LEVELS
    ):
        occurs = np.bincount(cells) > 0
        return (occurs.cumsum() - 1).take(cells), occurs.nonzero()[0].tolist()
    codes, seen = pd.factorize(cells, sort=True)
    return codes, seen.tolist() if plain else list(seen)


def _codes(
    name: str, column: pd.Series, declared: Sequence[Any] | None = None
) -> tuple[Floats, tuple[str, ...]]:
    codes, seen = _factorize(column.values)
    if declared is None:
        declared = column.cat.categories if isinstance(column.dtype, pd.CategoricalDtype) else seen
    if len(declared) > MAX_LEVELS:
        raise ValueError(
            f"Column {name!r} has {len(declared):,} levels; the limit is {MAX_LEVELS:,}. Leave it "
            "out if it is an identifier, and group its values or take it as numbers otherwise."
        )
    if column.dtype.kind == "f":
        as_numbers(name, column)
    levels = tuple(dict.fromkeys(map(label, declared)))
    position = {level: code for code, level in enumerate(levels)}
    labels = [label(value) for value in seen]
    if undeclared := [text for text in labels if text not in position]:
        raise ValueError(
            f"Column {name!r} holds {quoted(undeclared)}, outside its levels {quoted(levels)}."
        )
    # factorize gives -1 for a missing cell, which picks the NaN at the end.
    return np.array([*map(position.get, labels), np.nan]).take(codes), levels
