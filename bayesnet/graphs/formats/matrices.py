"""Graphs as square tables: spreadsheets, Benchpress's files and pcalg's amat.pag."""

import csv
import io
import re
from itertools import dropwhile
from typing import Any

import numpy as np

from bayesnet._utils.spreadsheets import as_text, from_text
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL
from bayesnet.graphs.mixed_graph import MixedGraph, both_ends

# pcalg's numbers for the marks of a PAG, by ours. The mapping is its own inverse.
_PAG_CODES = np.array([NONE, CIRCLE, ARROW, TAIL])


def write_table(graph: MixedGraph) -> str:
    """A 0/1 matrix with sources as rows, or pcalg's codes under the corner label "pag"."""
    arcs = _arcs(graph)
    cells = _PAG_CODES[graph.marks] if arcs is None else arcs
    labels = [as_text(name) for name in graph.names]
    rows = [[label, *row] for label, row in zip(labels, cells.tolist(), strict=True)]
    return _csv([["pag" if arcs is None else "", *labels], *rows])


def write_benchpress(graph: MixedGraph) -> str:
    """The 0/1 matrix under a row of names, with no row labels."""
    if (arcs := _arcs(graph)) is None:
        edge = next(edge for edge in graph.edge_list() if edge[1] not in ("-->", "---"))
        raise ValueError(f"the benchpress format cannot hold the edge {' '.join(edge)}")
    return _csv([list(map(as_text, graph.names)), *arcs.tolist()])


def write_amat(graph: MixedGraph) -> str:
    """pcalg's codes, as R's write.table and Tetrad lay them out."""
    labels = [f'"{name}"' for name in graph.names]
    cells = _PAG_CODES[graph.marks].astype(str).tolist()
    rows = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    return "".join(" ".join(row) + "\n" for row in [labels, *rows])


def is_amat(text: str) -> bool:
    """Whether the last line is a row of codes between spaces."""
    last = text.rstrip().rpartition("\n")[2].strip()
    return re.fullmatch(r'("[^"]*"|[^\s,;]+)( +[0-3])+', last) is not None


def read_amat(text: str) -> MixedGraph:
    """Read pcalg's codes, separated by spaces."""
    names, codes, _ = _square(_cells(text.replace("\t", " "), " "))
    if codes.max(initial=0) == 1 and (codes != codes.T).any():
        raise ValueError(
            "a table between spaces is read as amat.pag, but this has only 0 and 1, and programs "
            "differ on which way those point. Save it with commas, and with sources as rows"
        )
    return MixedGraph(names, _PAG_CODES[codes])


def read_table(text: str) -> MixedGraph:
    """Read a square table under a row of names. The rows may be labelled too."""
    # The last line ends in numbers, so its last separator is not part of a name.
    separators = re.findall(r"[,;\t]", text.rstrip().rpartition("\n")[2]) or [","]
    names, codes, corner = _square(_cells(text, separators[-1]))
    if codes.max(initial=0) > 1 or corner == ["pag"]:
        return MixedGraph(names, _PAG_CODES[codes])
    return MixedGraph.from_directed(names, codes == 1)


def _arcs(graph: MixedGraph) -> np.ndarray | None:
    """1 from source to target, and both ways if undirected. None if there are other edges."""
    marks = graph.marks
    if ((marks == CIRCLE) | both_ends(marks, ARROW)).any():
        return None
    return ((marks != NONE) & (marks.T == TAIL)).astype(int)


def _csv(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _square(cells: list[list[str]]) -> tuple[list[str], np.ndarray, list[str]]:
    """The names, the codes, and the corner label if there is one."""
    header, *rows = cells
    size = len(rows)
    widths = {len(row) for row in rows}
    if widths not in ({size}, {size + 1}) or len(header) - size not in (0, 1):
        raise ValueError(
            f"an adjacency table is square, under one row of names; this has {len(header)} cells "
            f"in its first row, then {size} rows of {' or '.join(map(str, sorted(widths)))}"
        )
    names = [from_text(cell) for cell in header[len(header) - size :]]
    if widths == {size + 1}:
        labelled = {from_text(row[0]): row[1:] for row in rows}
        if absent := [name for name in names if name not in labelled]:
            raise ValueError(f"no row is labelled {absent[0]!r}")
        rows = [labelled[name] for name in names]
    codes = np.array([_codes(name, row) for name, row in zip(names, rows, strict=True)], np.int8)
    return names, codes.reshape(size, size), header[: len(header) - size]


def _cells(text: str, separator: str) -> list[list[str]]:
    try:
        table = list(csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise ValueError(str(error)) from None
    rows = [[cell.strip() for cell in row] for row in table]
    for row in rows:
        while row and not row[-1]:
            row.pop()
    if not any(rows):
        raise ValueError("it is empty")
    filled = [row for row in rows if row]
    # A title above the table fills one cell.
    return list(dropwhile(lambda row: len(row) == 1 < len(filled[-1]) - 1, filled))


def _codes(name: str, row: list[str]) -> list[int]:
    cells = [{"FALSE": "0", "TRUE": "1"}.get(cell, cell) for cell in map(str.upper, row)]
    if wrong := [cell for cell in cells if not re.fullmatch(r"[0-3]([.,]0+)?(E\+0+)?", cell)]:
        raise ValueError(f"the row of {name!r} has {wrong[0]!r}, not 0 or 1 (for a PAG, 0 to 3)")
    return [int(cell[0]) for cell in cells]
