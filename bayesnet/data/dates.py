"""Columns of dates, however they are stored or written."""

import re

import pandas as pd

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = r"(?:\d{4}|\d\d)"
_DAY_AND_MONTH = rf"(\d\d?)([-/.])(\d\d?)\2{_YEAR}"
_SPELLINGS = (
    _DAY_AND_MONTH,
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"(?:19|20)\d\d[-/](?:0[1-9]|1[0-2])",
    r"(?:0[1-9]|1[0-2])[-/](?:19|20)\d\d",
    rf"\d\d?[-./ ]*{_MONTH}[-./, ]*{_YEAR}",
    rf"{_MONTH}[-./ ]+(?:\d\d?[-,/ ]+)?{_YEAR}",
)
_DATE = re.compile(rf"(?:[a-z]+, )?(?:{'|'.join(_SPELLINGS)})(?:[T, ]+\d\d?:\d\d.*)?", re.I)
_ROWS_JUDGED = 100
# Excel counts days from here. The range is from 1927 to 2064, and a few cells may be codes.
_EXCEL_ORIGIN, _SERIALS, _MOST_CELLS = "1899-12-30", (10_000, 60_000), 0.9
_DATE_NAME = re.compile(
    r"(?<!\bto )\b(?:(?:birth|start|end|visit|due|event|order)?dates?|date(?:time|of\w+))\b"
    r"|\b(?:dob|birthday|timestamp|fecha|\w*datum)\b"
)
_PERIODS = ("day", "week", "month")  # only as a whole name: day1 and day2 are measurements


def _named_like_a_date(name: str) -> bool:
    """Whether a word of the name is such as "date" or "DOB"."""
    # Words end at anything but a letter, and before a capital.
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)
    return name.lower() in _PERIODS or _DATE_NAME.search(" ".join(words).lower()) is not None


def holds_serial_dates(name: str, column: pd.Series) -> bool:
    """Whether the column is named like a date, and has the numbers that Excel stores dates as."""
    if column.dtype.kind not in "iufOU" or not _named_like_a_date(name):
        return False
    return bool(_serials(column).count() > _MOST_CELLS * column.count())


def _serials(column: pd.Series) -> pd.Series:
    numbers = pd.to_numeric(column.astype(str), errors="coerce")
    return numbers.where(numbers.between(*_SERIALS))


def holds_dates(column: pd.Series) -> bool:
    """Whether the column has a type for dates, or most of its first cells read as dates."""
    if column.dtype.kind not in "OU":
        return column.dtype.kind == "M"
    if isinstance(column.dtype, pd.PeriodDtype):
        return True
    cells = column.dropna().iloc[:_ROWS_JUDGED].tolist()
    return sum(bool(_DATE.fullmatch(str(cell).strip())) for cell in cells) > len(cells) / 2


def as_dates(name: str, column: pd.Series) -> pd.Series | None:
    """The column as times in UTC, with NaT for missing cells; None if it does not hold dates.

    Raises
    ------
    ValueError
        If a cell is no date, or nothing says whether the day or the month comes first.
    """
    if holds_serial_dates(name, column) and (days := _serials(column)).count() == column.count():
        return pd.to_datetime(days, unit="D", origin=_EXCEL_ORIGIN, utc=True).dt.round("ms")
    if not holds_dates(column):
        return None
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.start_time
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True)
    codes, distinct = pd.factorize(column)
    cells = pd.Series([str(cell).strip() for cell in distinct], dtype=object)
    # On its own, "Jan-24" would be read as a day of the year 1.
    spelt = cells.str.replace(r"^([A-Za-z]+)[-./ ]+(\d\d)$", r"1 \1 \2", regex=True)
    day_first = _day_comes_first(name, cells)
    dates = pd.to_datetime(spelt, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    if len(wrong := cells[dates.isna() | ~cells.map(_DATE.fullmatch).astype(bool)]):
        raise ValueError(f"Column {name!r} holds dates, but also {wrong.iloc[0]!r}.")
    return pd.Series(dates.array.take(codes, allow_fill=True), column.index)


def _day_comes_first(name: str, cells: pd.Series) -> bool:
    """Decided once for the column: pandas would turn round only the dates that do not fit."""
    parts = cells.str.extract(f"^{_DAY_AND_MONTH}").dropna()
    if parts.empty:
        return False
    day_first = bool((parts[0].astype(int) > 12).any() or (parts[1] == ".").all())
    month_first = bool((parts[2].astype(int) > 12).any())
    if day_first == month_first or len(parts) < cells.map(_DATE.fullmatch).count():
        raise ValueError(
            f"Column {name!r} has dates such as {cells[parts.index[0]]!r}, and does not show "
            "whether the day or the month comes first. Write them all like 2024-01-31."
        )
    return day_first
