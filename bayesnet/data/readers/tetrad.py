"""Tetrad's covariance files: the sample size, the names, then the lower triangle."""

import csv

import numpy as np

from bayesnet.data.covariance import Covariance
from bayesnet.data.limits import check_size
from bayesnet.data.readers.sniffing import is_number


def holds_covariance(head: list[str]) -> bool:
    """Whether a file's first lines are those of a covariance file."""
    lines = _content(head)
    if len(lines) < 3 or len(size := _fields(lines[0])) != 1 or not is_number(size[0]):
        return False
    names, first = _fields(lines[1]), _fields(lines[2])
    # A number as the title of a plain table is followed by neither a triangle nor a square.
    square = len(lines) - 2 == len(names) or len(names) > len(head) - 3
    return not is_number(names[0]) and (len(first) == 1 or square)


def read_covariance(lines: list[str]) -> Covariance:
    """Read a lower triangle or a whole matrix."""
    size, header, *rows = _content(lines)
    names = _fields(header)
    check_size(len(names), len(names))
    if len(rows) != len(names):
        raise ValueError(f"the covariance matrix has {len(names)} names but {len(rows)} rows.")
    triangle = len(_fields(rows[0])) == 1
    matrix = np.zeros((len(names), len(names)))
    for index, row in enumerate(map(_fields, rows)):
        width = index + 1 if triangle else len(names)
        if len(row) != width or not all(map(is_number, row)):
            raise ValueError(f"the covariances of {names[index]!r} must be {width} numbers.")
        matrix[index, :width] = [float(cell) for cell in row]
    if triangle:
        matrix += np.tril(matrix, -1).T
    return Covariance(matrix, float(_fields(size)[0]), names)


def _content(lines: list[str]) -> list[str]:
    """The lines other than blanks, comments and the optional "/covariance"."""
    return [line for line in lines if line.strip(",; \t\n")[:1] not in ("", "/", "#")]


def _fields(line: str) -> list[str]:
    separator = next((mark for mark in "\t;," if mark in line.strip()), " ")
    line = " ".join(line.split()) if separator == " " else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]
