"""Work out from a text file's first lines how its table is laid out."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from bayesnet.data.artefacts import GROUPED_BY_POINTS, refuse_thousands_points

# "none" and "None" are not here: they are common levels.
MISSING = ("", "*", "?", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null")
COMMA_NUMBER = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
POINT_NUMBER = re.compile(r"[-+]?(\d*\.\d+([eE][-+]?\d+)?|\d{1,3}(\.\d{3})+(,\d+)?)")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Row = list[str]


@dataclass(frozen=True)
class FileLayout:
    """Where a table is in its file, and how it is written."""

    separator: str
    decimal: str
    titles: int  # filled lines above the table
    start: int  # lines above the first row of data
    header: Row | None
    sample: list[Row]  # the first rows of data
    quoted: bool  # whether the first of them starts with a quotation mark


def is_number(cell: str) -> bool:
    """Whether text is a plain number, with a decimal point or comma."""
    return _NUMBER.fullmatch(cell) is not None


def split_rows(lines: Iterable[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Each row that is not blank, with the number of the line on which it ends."""
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if "".join(row).strip())


def find_layout(head: list[str], separator: str | None = None) -> FileLayout:
    """Find the separator, the header and the decimal mark."""
    separator = separator or _separator(head)
    numbered = list(split_rows(head, separator))
    rows = [[cell.strip() for cell in row] for _, row in numbered]
    width = max((sum(map(bool, row)) for row in rows[len(rows) // 2 :]), default=0)
    if width < 2:
        raise ValueError("found no columns separated by commas, semicolons, tabs, bars or spaces.")
    titles = next(index for index, row in enumerate(rows) if not _is_title(row, width))
    has_header = _is_header(rows[titles], rows[titles + 1 :])
    first = titles + has_header
    if first == len(rows):
        raise ValueError("there is a header but no rows.")
    for place, cells in enumerate(zip(*rows[first:], strict=False), 1):
        refuse_thousands_points(str(place), (cell for cell in cells if cell not in MISSING))
    return FileLayout(
        separator=separator,
        decimal=decimal_mark(rows[first:], separator),
        titles=titles,
        start=numbered[first - 1][0] if first else 0,
        header=rows[titles] if has_header else None,
        sample=rows[first:],
        quoted=head[numbered[first][0] - 1].lstrip().startswith('"'),
    )


def _separator(head: list[str]) -> str:
    """The mark that splits the most lines into the same number of fields."""
    agreement = {}
    for mark in "\t;,|":
        if any(mark in line for line in head):
            widths = Counter(len(row) for _, row in split_rows(head, mark))
            width, count = max(widths.items(), key=lambda item: item[::-1], default=(0, 0))
            if width > 1:
                agreement[mark] = count
    return max(agreement, key=agreement.__getitem__, default=" ")


def _is_title(row: Row, width: int) -> bool:
    filled = [cell for cell in row if cell]
    if filled[0].startswith(("#", "//")) and len(filled) != width:
        return True
    return len(filled) <= width // 2 and (len(row) == 1 or not is_number(filled[0]))


def _is_header(row: Row, body: list[Row]) -> bool:
    """A first row is the header unless it is like the rows below it."""
    if len(set(row)) == len(row):
        body = [other for other in body if other != row]  # joined files repeat their header
    below = [{other[index] for other in body if index < len(other)} for index in range(len(row))]
    cells = [pair for pair in zip(row, below, strict=True) if pair[0] not in MISSING]
    names = [cell for cell, _ in cells]
    if not all(cell in column or is_number(cell) for cell, column in cells):
        return True
    if len(set(names)) < len(names) or len(names) < 2:
        return False
    if not any(map(is_number, names)):
        return set(names) <= cells[0][1]  # columns A and B, both with levels A and B
    if not all(name.isdecimal() for name in names) or all(cell in rest for cell, rest in cells):
        return False
    # Numbers can be names: pandas' 0, 1, 2, or gene numbers above measurements.
    counting = [int(name) - index for index, name in enumerate(names)]
    fractions = (
        sum(not cell.lstrip("-").isdecimal() for cell in rest) > 0.8 * len(rest) > 2
        for _, rest in cells
    )
    return set(counting) in ({0}, {1}) or all(fractions)


def decimal_mark(rows: list[Row], separator: str) -> str:
    """A comma where it cannot separate thousands, or between semicolons if points could."""
    cells = {cell for row in rows for cell in row}
    commas = [cell for cell in cells if "," in cell and COMMA_NUMBER.fullmatch(cell)]
    dotted = [cell for cell in cells if "." in cell and is_number(cell)]
    points = sum(not GROUPED_BY_POINTS.fullmatch(cell) for cell in dotted)
    certain = any(not _THOUSANDS.fullmatch(cell) for cell in commas)
    return "," if (certain and len(commas) > points) or (separator == ";" and not points) else "."
