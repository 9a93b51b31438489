"""Graphviz's DOT language: nodes, edges and the attributes that give an edge its marks."""

import re
from collections import deque
from itertools import pairwise

from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import SYMBOLS, MixedGraph

_SHAPES = {TAIL: "none", ARROW: "normal", CIRCLE: "odot"}
_TOKEN = re.compile(
    r'/\*.*?\*/|//[^\n]*|^\s*#[^\n]*|("(?:[^"\\]|\\.)*"|-[->]|-?[\w.]+|\S)',
    re.DOTALL | re.MULTILINE,
)
_WORD = re.compile(r'".+"|""|-?[\w.]+', re.DOTALL)


def write_dot(graph: MixedGraph) -> str:
    """A digraph in which both ends of every edge are drawn."""
    lines = [f"  {_quoted(name)};" for name in graph.names]
    for source, symbol, target in graph.edge_list():
        near, far = (_SHAPES[mark] for mark in SYMBOLS[symbol])
        style = "" if symbol == "-->" else f" [dir=both, arrowtail={near}, arrowhead={far}]"
        lines.append(f"  {_quoted(source)} -> {_quoted(target)}{style};")
    return "\n".join(["digraph {", *lines, "}", ""])


def read_dot(text: str) -> MixedGraph:
    """Read a graph without subgraphs or ports. Nodes are named by their ids."""
    tokens = deque(filter(None, _TOKEN.findall(text)))
    heading = []
    while tokens and (token := tokens.popleft()) != "{":
        heading.append(token.lower())
    if not {"graph", "digraph"}.intersection(heading[:2]) or not tokens or tokens[-1] != "}":
        raise ValueError("DOT text looks like 'digraph { a -> b }'")
    defaults = {"dir": "forward" if "digraph" in heading else "none"}
    names: list[str] = []
    edges = []
    while len(tokens) > 1:
        keyword = tokens[0].lower()
        chain, attributes = _statement(tokens)
        if keyword == "edge":
            defaults |= attributes
        elif keyword not in ("node", "graph"):
            names += chain
            edges += [(a, _symbol(defaults | attributes), b) for a, b in pairwise(chain)]
    # As in networkx, two opposite arcs are one undirected edge.
    arcs = {(a, b) for a, symbol, b in edges if symbol == "-->"}
    edges = [(a, "---" if {(a, b), (b, a)} <= arcs else symbol, b) for a, symbol, b in edges]
    return MixedGraph.from_edges(edges, dict.fromkeys(names))


def _statement(tokens: deque[str]) -> tuple[list[str], dict[str, str]]:
    """The chain of nodes and the attributes. The graph's closing brace always stays in `tokens`."""
    chain, attributes = [_word(tokens)], {}
    if _take(tokens, "="):
        chain = []
        _word(tokens)
    while _take(tokens, "->", "--"):
        chain.append(_word(tokens))
    while _take(tokens, "["):
        while not _take(tokens, "]"):
            key = _word(tokens)
            attributes[key] = _word(tokens) if _take(tokens, "=") else ""
            _take(tokens, ",", ";")
    _take(tokens, ";")
    return chain, attributes


def _take(tokens: deque[str], *wanted: str) -> bool:
    return tokens[0] in wanted and bool(tokens.popleft())


def _word(tokens: deque[str]) -> str:
    token = tokens.popleft()
    if not _WORD.fullmatch(token) or token.lower() == "subgraph":
        raise ValueError(f"expected a name, not {token!r}; subgraphs, ports and HTML are not read")
    return re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token.startswith('"') else token


def _symbol(attributes: dict[str, str]) -> str:
    def mark(end: str, direction: str) -> int:
        shape = (
            attributes.get(end, "normal") if attributes["dir"] in (direction, "both") else "none"
        )
        return TAIL if shape == "none" else CIRCLE if shape in ("odot", "dot") else ARROW

    ends = mark("arrowtail", "back"), mark("arrowhead", "forward")
    return next(symbol for symbol, marks in SYMBOLS.items() if marks == ends)


def _quoted(name: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", name) + '"'
