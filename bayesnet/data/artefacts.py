"""Rows and cells that look like observations, but come from how the table was typed or saved."""

import re
from collections.abc import Collection, Hashable, Iterable

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.dates import holds_dates, holds_serial_dates

GROUPED_BY_POINTS = re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+")
_UNGROUPED = re.compile(r"[-+]?\d{1,3}")
_SUMMARY_LABEL = re.compile(r"((grand|sub)[- ]?)?totals?:?|(sum|mean|average|median):?", re.I)
# Such as 99, -999, 9998, -888 and 999.9.
_MISSING_CODE = re.compile(r"-9|-?(99+(\.9+)?|99+[78]|777+|888+)|-(77|88|98)")
# In a shorter table, a row can be the sum or the maximum of the others by chance.
_FEWEST_ROWS = 10
# Totals may have been taken before the cells were rounded.
_ROUNDING = 1e-3
_COLUMNS_SUMMED = 50


def check_artefacts(frame: pd.DataFrame, declared: Collection[str]) -> list[str]:
    """Refuse what is not data. In the `declared` columns, a doubtful cell gets only a note."""
    if frame.empty:
        return []
    refuse_swallowed_rows(frame, ",;\t|")
    if counts_levels(frame):
        raise ValueError(
            "The first row holds each column's number of levels, as in Benchpress's files. "
            "Remove it, or pass the file's path."
        )
    _refuse_summary_row(frame)
    for name in frame.columns:
        if name not in declared and holds_serial_dates(name, frame[name]):
            raise ValueError(
                f"Column {name!r} holds dates, as Excel's serial numbers. Leave it out, or "
                "declare its type to use the numbers."
            )
    for name, column in _not_numeric(frame):
        if name not in declared and holds_dates(column):
            raise ValueError(
                f"Column {name!r} holds dates. Leave it out, or turn it into numbers, such as "
                "days since the start."
            )
        refuse_thousands_points(repr(name), map(str, column.iloc[:100].dropna()))
    return _check_missing_codes(frame, declared)


def numbers_in(column: pd.Series) -> Floats:
    """The cells as doubles, also if they are stored as text. NaN for what is no number."""
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    codes, cells = _texts(column)
    # The last entry serves the missing cells, whose code is -1.
    numbers = pd.to_numeric(np.array([*cells, ""], dtype=object), errors="coerce")
    return np.asarray(numbers, np.float64).take(codes)


def counts_levels(frame: pd.DataFrame) -> bool:
    """Whether the first row gives the number of levels of each column of codes from 0."""
    if len(frame) < _FEWEST_ROWS or any(dtype.kind not in "iuf" for dtype in frame.dtypes):
        return False
    exact = 0
    for _, column in frame.items():
        numbers = numbers_in(column.iloc[:1000])
        counted, codes = numbers[0], numbers[1:][~np.isnan(numbers[1:])]
        if counted % 1 or not ((codes >= 0) & (codes < counted) & (codes % 1 == 0)).all():
            return False
        exact += counted == codes.max(initial=0) + 1 and len(set(codes)) < len(codes) / 2
    return exact >= max(2, frame.shape[1] / 4) and bool(
        (frame.iloc[1:].max() < frame.iloc[0]).all()
    )


def refuse_swallowed_rows(frame: pd.DataFrame, separators: str) -> None:
    """Refuse a cell or name whose lines have as many separators as whole rows do."""

    for name, column in [(None, frame.columns), *_not_numeric(frame)]:
        codes, cells = _texts(column)
        for code, cell in enumerate(cells):
            breaks = len(re.findall(r"\n\s*", cell)) if "\n" in cell else 0
            if breaks and max(map(cell.count, separators)) >= max(frame.shape[1] - 1, 1) * breaks:
                row = int((codes == code).argmax())
                place = "the header" if name is None else f"column {name!r}, {_row(frame, row)}"
                raise ValueError(
                    f"In {place}, {breaks + 1} lines have run together, from {cell[:30]!r}. "
                    "Look for a stray quotation mark there."
                )


def refuse_thousands_points(column: str, cells: Iterable[str]) -> None:
    """Refuse 811 beside 1.240: what writes 811 for 811.000 would write 1.24."""
    distinct = dict.fromkeys(cells)
    grouped = [cell for cell in distinct if GROUPED_BY_POINTS.fullmatch(cell)]
    bare = [cell for cell in distinct if _UNGROUPED.fullmatch(cell)]
    padded = [cell for cell in grouped if cell.endswith("0")]
    if padded and any(map(int, bare)) and len(grouped) + len(bare) == len(distinct):
        raise ValueError(
            f"Column {column} has {padded[0]!r} beside {max(bare, key=int)!r}, so its points seem "
            "to separate thousands. Write plain numbers, with no thousands separators."
        )


def _refuse_summary_row(frame: pd.DataFrame) -> None:
    size = len(frame)
    if size < _FEWEST_ROWS:
        return
    numeric = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind in "iuf"]
    values = frame.iloc[:, numeric[:_COLUMNS_SUMMED]].to_numpy(np.float64, na_value=np.nan)
    labels = [frame.index, *(column.array for _, column in _not_numeric(frame))]
    for row in (size - 3, size - 2, size - 1, 0):
        labelled = any(
            _SUMMARY_LABEL.fullmatch(str(cells[row]).strip()) and (cells == cells[row]).sum() == 1
            for cells in labels
        )
        if labelled or _adds_up(values[row], values[:row] if row else values[1:]):
            raise ValueError(
                f"There are totals or the like in {_row(frame, row)}. Remove that row: it is not "
                "an observation."
            )


def _adds_up(row: Floats, others: Floats) -> bool:
    """Whether most of a row's numbers are the sums of their columns."""
    with np.errstate(invalid="ignore", over="ignore"):
        equal = np.flatnonzero(np.abs(np.nansum(others, axis=0) - row) < _ROUNDING * np.abs(row))
    # A rare event that happens twice is the sum of its other occurrence.
    telling = np.count_nonzero(np.abs(others[:, equal]) > 0, axis=0) >= _FEWEST_ROWS // 2
    # Whole numbers of both signs often add up to one like them.
    telling &= np.abs(row[equal]) > np.nan_to_num(np.abs(others[:, equal])).max(axis=0, initial=0)
    filled = np.count_nonzero(~np.isnan(row))
    # One sum of numbers of both signs can be met by chance.
    sure = telling.sum() > 1 or not (others[:, equal] < 0).any()
    return bool(sure and telling.any() and len(equal) >= filled / 2)


def _check_missing_codes(frame: pd.DataFrame, declared: Collection[str]) -> list[str]:
    notes = []
    ends = zip(frame.min(numeric_only=True).items(), frame.max(numeric_only=True), strict=True)
    clear = {name for (name, low), high in ends if not (_is_code(low) or _is_code(high))}
    for name in (name for name in frame.columns if name not in clear):
        numbers = numbers_in(frame[name])
        if (code := _missing_code(numbers)) is None:
            continue
        first, *others = np.flatnonzero(numbers == code).tolist()
        place = _row(frame, first) + (f" and {len(others)} more" if others else "")
        problem = f"Column {name!r} has {code:.12g}, far from its other values, in {place}."
        if name not in declared:
            raise ValueError(
                f"{problem} If that is a code for a missing value, leave those cells empty. "
                "If it is a real value, declare the column's type."
            )
        notes.append(f"{problem} It is taken as a real value.")
    return notes


def _missing_code(numbers: Floats) -> float | None:
    """A usual code for a missing value, if it lies far outside the rest."""
    for end in (np.fmin.reduce(numbers), np.fmax.reduce(numbers)):
        if not _is_code(end):
            continue
        values = np.unique(numbers[np.isfinite(numbers)])
        # Several codes may stand together, as 998 and 999 do.
        rest = values[[not _is_code(value) for value in values.tolist()]]
        if not len(rest):
            continue
        gap, spread = max(rest[0] - end, end - rest[-1]), rest[-1] - rest[0]
        # A single 99 may be the end of a long tail.
        plain = abs(end) > 99 or end < 0 <= rest[0] or np.count_nonzero(numbers == end) > 1
        if gap > spread * (0.5 if plain else 3) or end <= -99 < 0 <= rest[0]:
            return float(end)
    return None


def _is_code(value: float) -> bool:
    return _MISSING_CODE.fullmatch(str(value).removesuffix(".0")) is not None


def _not_numeric(frame: pd.DataFrame) -> list[tuple[Hashable, pd.Series]]:
    places = [place for place, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
    return [(frame.columns[place], frame.iloc[:, place]) for place in places]


def _texts(column: pd.Series | pd.Index) -> tuple[Ints, list[str]]:
    """Each cell's place among the distinct cells, or -1 if it is missing, and those as text."""
    try:
        codes, distinct = pd.factorize(column)
    except TypeError:  # cells that hold lists are refused when the column is typed
        return np.full(len(column), -1), []
    return codes, list(map(str, distinct.tolist()))


def _row(frame: pd.DataFrame, position: int) -> str:
    return f"{frame.index.name or 'row'} {frame.index[position]}"
