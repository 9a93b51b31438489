"""Read a table of delimited text."""

import re
import unicodedata
import warnings
from typing import TextIO

import numpy as np
import pandas as pd

from bayesnet.data.artefacts import counts_levels, refuse_swallowed_rows
from bayesnet.data.limits import check_size
from bayesnet.data.names import IDENTIFIER_NAME, checked_names, default_names
from bayesnet.data.readers.sniffing import (
    COMMA_NUMBER,
    MISSING,
    POINT_NUMBER,
    FileLayout,
    find_layout,
    split_rows,
)

_NAMES_A_ROW = re.compile(r"#|n[or]\.?|row|obs|case|record|sample|subject|patient|name", re.I)


def read_delimited(
    text: TextIO, head: list[str], least_lines: int, separator: str | None = None
) -> pd.DataFrame:
    """Read a seekable file whose first lines are `head`."""
    layout = find_layout(head, separator)
    check_size(least_lines - len(head), len(layout.sample[0]), spare=3)
    frame = _parse(text, layout)
    _refuse_stray_quotes(frame, layout)
    for place, dtype in frame.dtypes.items():
        if dtype.kind == "O":
            frame[place] = _tidy(frame[place], layout.decimal)
    empty = frame.isna()
    unused = empty.all().to_numpy()
    notes = _notes(layout)
    frame = _named(frame, layout, unused, notes)
    if empty[np.flatnonzero(~unused)[-1]].any():
        _refuse_short_rows(text, layout, np.flatnonzero(~unused)[-1] + 1)
    if (blank := empty.all(axis=1).to_numpy()).any():
        frame = frame[~blank].reset_index(drop=True) if _unlabelled(frame) else frame[~blank]
    _refuse_second_header(frame)
    if layout.header and counts_levels(frame):
        frame = frame.iloc[1:].reset_index(drop=True) if _unlabelled(frame) else frame.iloc[1:]
        notes.append("The row below the header is left out: it holds the numbers of levels.")
    if notes:
        frame.attrs["notes"] = notes
    return frame


def _parse(text: TextIO, layout: FileLayout) -> pd.DataFrame:
    text.seek(0)
    for _ in range(layout.start):
        text.readline()
    width = max(map(len, [*layout.sample, layout.header or []]))
    # Words take a tenth of the memory as categories.
    words = {
        place: "category"
        for place, cells in enumerate(zip(*layout.sample, strict=False))
        if any(cell not in MISSING for cell in cells) and all(map(_is_word, cells))
    }
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            return pd.read_csv(
                text,
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal,
                header=None,
                names=range(width),
                dtype=words,
                na_values=MISSING,
                keep_default_na=False,
                skipinitialspace=True,
            )
    except pd.errors.ParserError as error:
        cause = str(error).split("C error: ")[-1].strip()
        raise ValueError(f"{cause} (counting lines from the first row of data).") from None


def _is_word(cell: str) -> bool:
    return cell in MISSING or (cell[0].isalpha() and cell.lower() not in ("true", "false"))


def _plain(text: str) -> str:
    """One spelling for texts that look the same."""
    return unicodedata.normalize("NFC", text).replace("\N{NO-BREAK SPACE}", " ").strip()


def _tidy(column: pd.Series, decimal: str) -> pd.Series:
    """Trim the cells of a column that did not parse, and see if it is numbers after all."""
    codes, distinct = pd.factorize(column)
    cells = [_plain(str(cell)) for cell in distinct]
    if decimal == ",":
        # pandas parses a long file in pieces, so some cells may be numbers already.
        texts = (cell.strip() for cell in distinct if isinstance(cell, str))
        if point := next(filter(POINT_NUMBER.fullmatch, texts), None):
            raise ValueError(
                f"{point!r} in column {column.name + 1} has a point, but the file has semicolons "
                "or decimal commas. Use one decimal mark and no thousands separators."
            )
        cells = [cell.replace(",", ".") if COMMA_NUMBER.fullmatch(cell) else cell for cell in cells]
    # The last entry serves the missing cells, whose code is -1.
    tidied = pd.Series([None if cell in MISSING else cell for cell in [*cells, ""]], dtype=object)
    numbers = pd.to_numeric(tidied.str.replace("\N{MINUS SIGN}", "-"), errors="coerce")
    if numbers.count() == tidied.count():
        tidied = numbers
    elif set(cells) <= {"True", "False"}:
        tidied = tidied.map({"True": True, "False": False})
    elif isinstance(column.dtype, pd.CategoricalDtype):
        tidied = tidied.astype("category")
    return pd.Series(tidied.array.take(codes), index=column.index)


def _named(
    frame: pd.DataFrame, layout: FileLayout, unused: np.ndarray, notes: list[str]
) -> pd.DataFrame:
    """Attach the names, drop empty unnamed columns, and make saved row names the index."""
    if unused.all():
        raise ValueError("every value is missing.")
    if (header := layout.header) is None:
        used = np.flatnonzero(~unused)
        frame = frame.iloc[:, used[0] : used[-1] + 1]
        return frame.set_axis(default_names(frame.shape[1]), axis=1)
    names = [_plain(name) for name in header]
    names += [""] * (frame.shape[1] - len(names))
    places = [place for place, name in enumerate(names) if name or not unused[place]]
    names, first = [names[place] for place in places], frame[places[0]].dropna()
    labels = first.dtype.kind != "f" or (first % 1 == 0).all()
    one_short = places[-1] == len(header) and frame[places[-1]].count() > 1
    if one_short and labels and _are_row_names(first, names[0], layout.quoted):
        names = ["", *names[:-1]]
        notes.append(
            "The header is one name short, so column 1 is taken for row names, as R writes them, "
            f"and {names[1]!r} names column 2."
        )
    if not names[0] and labels:
        frame = frame.set_index(places.pop(0)).rename_axis(None)
        names.pop(0)
    if "" in names:
        raise ValueError(
            f"column {places[names.index('')] + 1} has values but no name in the header. "
            "Look for a missing name, a title or second header row, or an unquoted separator."
        )
    return frame[places].set_axis(checked_names(names), axis=1)


def _are_row_names(first: pd.Series, name: str, quoted: bool) -> bool:
    """R writes no name above its row names. But a header may also have lost its last name."""
    if not first.is_unique or IDENTIFIER_NAME.search(name) or _NAMES_A_ROW.fullmatch(name):
        return False
    if first.dtype.kind == "O" or quoted:
        return True
    return any(np.array_equal(first, np.arange(len(first)) + start) for start in (0, 1))


def _refuse_stray_quotes(frame: pd.DataFrame, layout: FileLayout) -> None:
    names = dict(enumerate(layout.header or []))
    shown = frame.rename(columns=lambda place: names.get(place) or place + 1)
    shown.index = pd.RangeIndex(1, len(frame) + 1, name="data row")
    refuse_swallowed_rows(shown, layout.separator)


def _unlabelled(frame: pd.DataFrame) -> bool:
    return isinstance(frame.index, pd.RangeIndex)


def _refuse_short_rows(text: TextIO, layout: FileLayout, width: int) -> None:
    """pandas pads a short row at its end, though the lost cell could be any of them."""
    text.seek(0)
    for line, row in split_rows(text, layout.separator):
        if line > layout.start and len(row) < width:
            raise ValueError(
                f"line {line} has {len(row)} of {width} fields: {row[0][:30]!r}... Remove it if it "
                "is not data, or write NA for its missing values."
            )


def _refuse_second_header(frame: pd.DataFrame) -> None:
    if all(dtype.kind == "O" for dtype in frame.dtypes):
        repeats = np.logical_and.reduce([column == name for name, column in frame.items()])
        if 0 < repeats.sum() < len(frame) / 20:
            raise ValueError(f"the header is repeated in data row {repeats.argmax() + 1}.")


def _notes(layout: FileLayout) -> list[str]:
    notes = []
    if layout.titles:
        notes.append(f"Lines skipped above the table: {layout.titles}.")
    if layout.header is None:
        notes.append("The first row looks like data, so the columns are named X0, X1 and so on.")
    return notes
