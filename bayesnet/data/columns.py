"""Decide whether each column holds measurements or categories, and turn it into numbers."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.name_lists import quoted
from bayesnet.data.dataset import Levels
from bayesnet.data.limits import MAX_LEVELS
from bayesnet.data.names import name_of, require_columns

Typing = Literal["auto", "numbers", "categories"]
# What the user said of one column: a category, a measurement, these levels, or nothing.
Choice = bool | Sequence[Any] | None

# Whole numbers with no more distinct values than this are taken for codes.
MAX_CODES = 12
# Such as "$5", "<0.1", "1,234.5" and "12 kg".
_DRESSED_NUMBER = "[^0-9A-Za-z]{0,2}[0-9][0-9.,' \N{NO-BREAK SPACE}]*[^0-9]{0,8}"
_IF_LABELS = "If the values are labels, declare the column categorical."


def type_choices(categorical: Any, frame: pd.DataFrame) -> tuple[dict[str, Choice], set[str]]:
    """The choice for each column that `categorical` settles, and the columns that it names."""
    names = list(frame.columns)
    implied: dict[str, Choice] = {}
    named: dict[str, Choice] = {}
    if isinstance(categorical, Mapping):
        named = {name_of(key, names): _choice(key, value) for key, value in categorical.items()}
    elif isinstance(categorical, bool):
        implied = dict.fromkeys(names, categorical)
    elif isinstance(categorical, Iterable):
        listed = [categorical] if isinstance(categorical, str) else categorical
        implied = {name: False for name, dtype in frame.dtypes.items() if dtype.kind in "biuf"}
        named = {name_of(key, names): True for key in listed}
    elif categorical is not None:
        raise ValueError(f"categorical must be a list or a mapping of names, not {categorical!r}.")
    require_columns(named, names, "categorical")
    return implied | named, set(named)


def _choice(name: object, value: Any) -> Choice:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise ValueError(f"categorical[{name!r}] must be True, False or a list of levels.")
    return list(value)


def encode(name: str, column: pd.Series, choice: Choice, typing: Typing) -> tuple[Floats, Levels]:
    """One column as numbers or codes, with NaN for missing cells, and the labels of the codes."""
    if column.dtype.kind in "mMc":
        raise ValueError(
            f"Column {name!r} holds {column.dtype} values. Convert them to real numbers, or leave "
            "the column out."
        )
    if types.infer_dtype(column).startswith("mixed") and not all(map(types.is_hashable, column)):
        raise ValueError(f"Column {name!r} holds lists or the like. Give each cell one value.")
    if isinstance(choice, Sequence):
        return _codes(name, column, declared=choice)
    if choice is None and typing != "auto":
        if typing == "numbers" and isinstance(column.dtype, pd.CategoricalDtype):
            raise ValueError(f"Column {name!r} is categorical, but this score needs numbers.")
        choice = typing == "categories"
    if choice or (choice is None and _holds_categories(name, column)):
        return _codes(name, column)
    return as_numbers(name, column), None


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
