"""Graphs to and from text, in the formats of Tetrad, bnlearn, GraphML and spreadsheets."""

import csv
import io
import re
from itertools import dropwhile

import numpy as np

from bayesnet._utils.spreadsheets import as_text, from_text
from bayesnet.graphs.equivalence import as_dag
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL
from bayesnet.graphs.mixed_graph import MARK_NAMES, SYMBOLS, MixedGraph, both_ends

CONTROL = r"[\x00-\x1f\x7f\ufffe\uffff]"

_TETRAD_EDGE = re.compile(r"(?:[0-9]+\.\s+)?(\S+)\s+([-<o]-[->o])\s+(\S+)(\s.*)?")
_FAMILY = re.compile(r"\s*\[([^\[\]|:]+)(?:\|([^\[\]|]+))?\]\s*")
# pcalg's numbers for the marks of a PAG, by ours. The mapping is its own inverse.
_PAG_CODES = np.array([NONE, CIRCLE, ARROW, TAIL])


def write_tetrad(graph: MixedGraph) -> str:
    """Tetrad's graph text."""
    edges = [f"{number}. {edge}" for number, edge in enumerate(graph.edge_strings(), 1)]
    return "\n".join(["Graph Nodes:", ";".join(graph.names), "", "Graph Edges:", *edges, ""])


def read_tetrad(text: str) -> MixedGraph:
    """Read the nodes and edges. Edge properties and other sections are skipped."""
    names: list[str] = []
    edges, section, seen = [], "", set()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        edge = _TETRAD_EDGE.fullmatch(line)
        if line.endswith(":") and " " in line and not edge:
            section = " ".join(line.lower().split())
            seen.add(section)
        elif section == "graph nodes:":
            # Brackets mark a latent variable.
            names += [re.sub(r"^\((.*)\)$", r"\1", name) for name in re.findall(r"[^\s;,]+", line)]
        elif section == "graph edges:" and line:
            if edge is None:
                raise ValueError(f"line {number} is not an edge such as '1. a --> b': {line!r}")
            edges.append((edge[1], edge[2], edge[3]))
    if not seen >= {"graph nodes:", "graph edges:"}:
        raise ValueError("Tetrad's graph text needs the lines 'Graph Nodes:' and 'Graph Edges:'")
    return MixedGraph.from_edges(edges, names)


def write_model(graph: MixedGraph) -> str:
    """bnlearn's model string, which holds DAGs only."""
    directed = as_dag(graph).directed
    families = []
    for name, column in zip(graph.names, directed.T, strict=True):
        parents = ":".join(graph.names[parent] for parent in np.flatnonzero(column))
        families.append(f"[{name}|{parents}]" if parents else f"[{name}]")
    return "".join(families) + "\n"


def read_model(text: str) -> MixedGraph:
    """Read a string such as ``[A][B][C|A:B]``."""
    families = _FAMILY.findall(text)
    if (stray := _FAMILY.sub("", text)) or not families:
        raise ValueError(f"a model string looks like [A][B][C|A:B], but this has {stray[:40]!r}")
    edges = [(parent, "-->", name) for name, rest in families if rest for parent in rest.split(":")]
    return as_dag(MixedGraph.from_edges(edges, [name for name, _ in families]))


def write_graphml(graph: MixedGraph) -> str:
    """One arc per edge, with its marks as the attributes source_mark and target_mark."""
    import networkx as nx

    arcs = nx.DiGraph()
    arcs.add_nodes_from(graph.names)
    for source, symbol, target in graph.edge_list():
        near, far = (MARK_NAMES[mark] for mark in SYMBOLS[symbol])
        arcs.add_edge(source, target, source_mark=near, target_mark=far)
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *nx.generate_graphml(arcs), ""])


def read_graphml(text: str) -> MixedGraph:
    """Nodes are named by their ids or, if all have one (as from igraph), by their name."""
    import networkx as nx

    try:
        graph = nx.parse_graphml(text.strip())
    except (nx.NetworkXError, SyntaxError, KeyError) as error:
        raise ValueError(f"this is not GraphML: {error}") from None
    mixed, names = MixedGraph.from_networkx(graph), nx.get_node_attributes(graph, "name")
    return MixedGraph(names.values(), mixed.marks) if len(names) == len(graph) else mixed


def write_table(graph: MixedGraph) -> str:
    """A 0/1 matrix with sources as rows, or pcalg's codes under the corner label "pag"."""
    marks = graph.marks
    plain = not ((marks == CIRCLE) | both_ends(marks, ARROW)).any()
    cells = ((marks != NONE) & (marks.T == TAIL)).astype(int) if plain else _PAG_CODES[marks]
    labels = [as_text(name) for name in graph.names]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["" if plain else "pag", *labels])
    writer.writerows([label, *row] for label, row in zip(labels, cells.tolist(), strict=True))
    return text.getvalue()


def read_table(text: str) -> MixedGraph:
    """Read a square table under a row of names. The rows may be labelled too."""
    header, *rows = _cells(text)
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
    codes = codes.reshape(size, size)
    if codes.max(initial=0) > 1 or header[: len(header) - size] == ["pag"]:
        return MixedGraph(names, _PAG_CODES[codes])
    return MixedGraph.from_directed(names, codes == 1)


def _cells(text: str) -> list[list[str]]:
    # The last line ends in numbers, so its last separator is not part of a name.
    separators = re.findall(r"[,;\t]", text.rstrip().rpartition("\n")[2]) or [","]
    try:
        table = list(csv.reader(io.StringIO(text), delimiter=separators[-1]))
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
