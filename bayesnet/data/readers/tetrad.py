"""Tetrad's covariance files: the sample size, the names, then the lower triangle."""

import csv
import re

import numpy as np

from bayesnet.data.covariance import Covariance
from bayesnet.data.limits import check_size
from bayesnet.data.readers.sniffing import decimal_mark, is_number

_MOST_TITLES = 4
_PADDING = ',;" \t\n'


def holds_covariance(head: list[str]) -> bool:
    """Whether a file's first lines are those of a covariance file."""
    lines = _content(head)
    if len(lines) < 3 or not _is_size(lines[0]):
        return False
    separator = _separator(lines[1])
    names, first = _fields(lines[1], separator), _fields(lines[2], separator)
    # A number as the title of a plain table is followed by neither a triangle nor a square.
    square = len(lines) - 2 == len(names) or len(names) > len(head) - 3
    return len(names) > 1 and not is_number(names[0]) and (len(first) == 1 or square)


def read_covariance(lines: list[str]) -> Covariance:
    """Read a lower triangle or a whole matrix."""
    size, header, *rest = _content(lines)
    names = _fields(header, _separator(header))
    check_size(len(names), len(names))
    if len(rest) != len(names):
        raise ValueError(f"the covariance matrix has {len(names)} names but {len(rest)} rows.")
    separator = _separator(rest[-1])
    rows = [_fields(line.replace("\N{MINUS SIGN}", "-"), separator) for line in rest]
    foreign = "." if decimal_mark(rows, separator) == "," else ","
    triangle = len(rows[0]) == 1
    matrix = np.zeros((len(names), len(names)))
    for index, row in enumerate(rows):
        width = index + 1 if triangle else len(names)
        if wrong := [cell for cell in row if foreign in cell or not is_number(cell)]:
            raise ValueError(
                f"the covariances of {names[index]!r} include {wrong[0]!r}. Write plain numbers, "
                "with one decimal mark and no thousands separators."
            )
        if len(row) != width:
            raise ValueError(f"the covariances of {names[index]!r} number {len(row)}, not {width}.")
        matrix[index, :width] = [float(cell.replace(",", ".")) for cell in row]
    if triangle:
        matrix += np.tril(matrix, -1).T
    return Covariance(matrix, float(size.strip(_PADDING)), names)


def _content(lines: list[str]) -> list[str]:
    """The lines other than blanks, comments, the optional "/covariance" and a title."""
    filled = [line for line in lines if line.strip(_PADDING)[:1] not in ("", "/", "#")]
    sizes = (place for place, line in enumerate(filled[: _MOST_TITLES + 1]) if _is_size(line))
    return filled[next(sizes, 0) :]


def _is_size(line: str) -> bool:
    return re.fullmatch(r"\d+(\.\d*)?([eE]\+?\d+)?", line.strip(_PADDING)) is not None


def _separator(line: str) -> str:
    return next((mark for mark in "\t;," if mark in line.strip()), " ")


def _fields(line: str, separator: str) -> list[str]:
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]
