"""Graph files: the formats, and which one a file is in."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from bayesnet._utils.safe_files import reading, replacing
from bayesnet.graphs.formats import dagitty, matrices
from bayesnet.graphs.formats import text as formats
from bayesnet.graphs.formats.dot import read_dot, write_dot
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed

if TYPE_CHECKING:
    import networkx as nx

_CONTROL = r"[\x00-\x1f\x7f\ufffe\uffff]"


class _Format(NamedTuple):
    suffixes: tuple[str, ...]
    write: Callable[[MixedGraph], str]
    read: Callable[[str], MixedGraph]
    # A pattern for the names that the format cannot hold, and the same in words.
    unfit: str = _CONTROL
    unfit_words: str = "control characters"


FORMATS = {
    "tetrad": _Format(
        (".txt",),
        formats.write_tetrad,
        formats.read_tetrad,
        r"[\s;,]|^\(.*\)$|^\[.*\]$",
        "spaces, commas, semicolons or enclosing brackets",
    ),
    "dot": _Format((".dot", ".gv"), write_dot, read_dot),
    "graphml": _Format((".graphml",), formats.write_graphml, formats.read_graphml),
    "bnlearn": _Format(
        (".bnlearn",), formats.write_model, formats.read_model, r"[\[\]|:]", "[, ], | or :"
    ),
    "dagitty": _Format(
        (".dagitty",),
        dagitty.write_dagitty,
        dagitty.read_dagitty,
        r"^(graph|node)$|\\$",
        "a backslash at the end, or be 'graph' or 'node'",
    ),
    "csv": _Format((".csv",), matrices.write_table, matrices.read_table),
    "benchpress": _Format((), matrices.write_benchpress, matrices.read_table),
    "amat.pag": _Format(
        (".pag",), matrices.write_amat, matrices.read_amat, r'[\s"]', "spaces or quotation marks"
    ),
}


def write_graph(
    graph: MixedGraph | nx.DiGraph, path: str | os.PathLike[str], format: str | None = None
) -> None:
    """Write a graph to a UTF-8 file. An existing file is replaced only once the new one is whole.

    Parameters
    ----------
    graph : MixedGraph or networkx graph
    path : path
    format : str, optional
        "tetrad", "dot", "graphml", "bnlearn", "dagitty", "csv", "amat.pag" or "benchpress". By
        default from the extension: .txt, .dot or .gv, .graphml, .bnlearn, .dagitty, .csv, .pag.

    Raises
    ------
    ValueError
        If the format cannot hold a node's name or an edge. The message names it.
    """
    text = graph_text(graph, choose_format(path, format))
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def graph_text(graph: MixedGraph | nx.DiGraph, format: str) -> str:
    """What `write_graph` would write."""
    mixed = as_mixed(graph)
    check_names(mixed.names, format)
    return FORMATS[format].write(mixed)


def read_graph(path: str | os.PathLike[str], format: str | None = None) -> MixedGraph:
    """Read a graph from a UTF-8 file.

    Parameters
    ----------
    path : path
    format : str, optional
        As for `write_graph`. A .txt file may hold Tetrad text, a bnlearn model string,
        dagitty's text or an amat.pag.

    Returns
    -------
    MixedGraph
        Its ``to_networkx()`` gives a networkx.DiGraph. Two opposite arcs are one undirected edge.

    Raises
    ------
    ValueError
        If the file is not in that format. The message says where.
    """
    chosen = choose_format(path, format)
    with reading(path, RecursionError) as file:
        text = file.read_text(encoding="utf-8-sig")
        return FORMATS[format or _known_by_content(text, chosen)].read(text)


def _known_by_content(text: str, by_suffix: str) -> str:
    if by_suffix == "tetrad" and text.lstrip().startswith("["):
        return "bnlearn"
    if dagitty.HEADING.match(text):
        return "dagitty"
    return "amat.pag" if matrices.is_amat(text) and "Graph Nodes:" not in text else by_suffix


def choose_format(path: str | os.PathLike[str], format: str | None = None) -> str:
    """The format that was asked for, or else the one that the extension stands for."""
    if format is not None:
        if format not in FORMATS:
            raise ValueError(f"format must be one of {', '.join(FORMATS)}, not {format!r}")
        return format
    by_suffix = {suffix: name for name, each in FORMATS.items() for suffix in each.suffixes}
    if Path(path).suffix.lower() not in by_suffix:
        raise ValueError(
            f"{os.fspath(path)} names no graph format: end it in {', '.join(by_suffix)}"
        )
    return by_suffix[Path(path).suffix.lower()]


def check_names(names: Sequence[str], format: str) -> None:
    """Refuse the names that a format cannot hold. A long job can call this before it starts."""
    chosen = FORMATS[choose_format("", format)]
    for pattern, words in ((_CONTROL, "control characters"), chosen[-2:]):
        if unfit := [name for name in names if not name or re.search(pattern, name)]:
            raise ValueError(
                f"the {format} format cannot hold the names {unfit}: they must not be empty or "
                f"have {words}"
            )
