"""Read a table or a covariance matrix from a file."""

import csv
import gzip
import io
import os
import zlib
from itertools import islice
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from bayesnet._utils.safe_files import reading
from bayesnet.data.covariance import Covariance
from bayesnet.data.limits import MIN_ROWS, check_size
from bayesnet.data.readers.delimited import read_delimited
from bayesnet.data.readers.tetrad import holds_covariance, read_covariance

_WORKBOOKS = {".xlsx": "openpyxl", ".xlsm": "openpyxl", ".xls": "xlrd", ".ods": "odf"}
_PARQUET = (".parquet", ".pq")
# How many lines the layout of a text file is judged by.
_HEAD = 100
# Besides those of a damaged archive, ImportError: .xls and .ods need another package.
_DAMAGE = (csv.Error, EOFError, zlib.error, BadZipFile, KeyError, ParseError, ImportError)


def read_data(
    path: str | os.PathLike[str], *, sheet: str | None = None
) -> pd.DataFrame | Covariance:
    """Read a local data file, as every function does that is given a path.

    Excel and Parquet files are known by their extension. Anything else is UTF-8 text, gzipped if
    it ends in .gz: a table separated by commas, semicolons, tabs, bars or spaces, or a Tetrad
    covariance file. Titles, empty rows and empty unnamed columns are skipped, and saved row names
    become the index.

    Parameters
    ----------
    path : str or path
    sheet : str, optional
        The sheet of a workbook. By default, the first that holds a table.

    Returns
    -------
    pandas.DataFrame or Covariance
        A table's ``attrs["notes"]`` say what was skipped or assumed.

    Raises
    ------
    ValueError
        If the file is missing, damaged or ambiguous.
    """
    with reading(path, *_DAMAGE) as file:
        if file.suffix.lower() in _WORKBOOKS:
            return _read_workbook(file, sheet)
        if sheet is not None:
            raise ValueError("only a workbook has sheets.")
        if file.suffix.lower() in _PARQUET:
            return _read_parquet(file)
        opener = gzip.open if file.suffix.lower() == ".gz" else open
        with opener(file, "rt", encoding="utf-8-sig") as text:
            # A pipe can be read only once.
            stream = text if file.is_file() else io.StringIO(text.read())
            return _read_commented(stream)


def _read_commented(text: TextIO) -> pd.DataFrame | Covariance:
    """Tetrad allows a comment on any line. Blank lines in their place keep the line numbers."""
    comments = [line.lstrip().startswith("//") for line in text]
    text.seek(0)
    if any(comments):
        lines = ("\n" if comment else line for comment, line in zip(comments, text, strict=True))
        text = io.StringIO("".join(lines))
    data = _read_text(text, len(comments) - sum(comments))
    if any(comments) and isinstance(data, pd.DataFrame):
        data.attrs.setdefault("notes", []).append(f"Comment lines skipped: {sum(comments)}.")
    return data


def _read_text(text: TextIO, lines: int, separator: str | None = None) -> pd.DataFrame | Covariance:
    head = list(islice(text, _HEAD))
    if not "".join(head).strip():
        raise ValueError("the file is empty.")
    if holds_covariance(head):
        return read_covariance([*head, *text])
    return read_delimited(text, head, lines, separator)


def _read_workbook(file: Path, sheet: str | None) -> pd.DataFrame | Covariance:
    with (
        file.open("rb") as binary,
        pd.ExcelFile(binary, _WORKBOOKS[file.suffix.lower()]) as workbook,
    ):
        titles = workbook.sheet_names
        for title in titles if sheet is None else [sheet]:
            cells = pd.read_excel(workbook, title, header=None, dtype=object, na_filter=False)
            if ((cells != "").sum(axis=1) > 1).sum() >= MIN_ROWS:
                break
    # As text, a sheet gets the same treatment of titles, headers and missing cells as a CSV file.
    text = cells.to_csv(header=False, index=False, lineterminator="\n")
    data = _read_text(io.StringIO(text), len(cells), ",")
    if len(titles) > 1 and isinstance(data, pd.DataFrame):
        data.attrs.setdefault("notes", []).append(f"Read sheet {title!r}, one of {len(titles)}.")
    return data


def _read_parquet(file: Path) -> pd.DataFrame:
    from pyarrow import parquet

    with file.open("rb") as binary:
        table = parquet.ParquetFile(binary)
        check_size(table.metadata.num_rows, table.metadata.num_columns, spare=3)
        return table.read().to_pandas()
