"""Graphviz's DOT language: nodes, edges and the attributes that give an edge its marks."""

import re
from collections import deque
from collections.abc import Mapping
from itertools import pairwise

from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import SYMBOLS, MixedGraph, open_two_cycles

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
        style = {} if symbol == "-->" else {"dir": "both", "arrowtail": near, "arrowhead": far}
        known = graph.edge_attributes.get((source, target), {})
        if "probability" in known:
            style["label"] = f"{known['probability']:.2f}"
        lines.append(
            f"  {_quoted(source)} -> {_quoted(target)}{attribute_text({**style, **known})};"
        )
    return "\n".join(["digraph {", *lines, "}", ""])


def attribute_text(attributes: Mapping[str, float | str]) -> str:
    """The list in square brackets that follows an edge, if it has any attributes."""
    pairs = (
        f"{key}={value if str(value).isidentifier() else _quoted(str(value))}"
        for key, value in attributes.items()
    )
    return f" [{', '.join(pairs)}]" if attributes else ""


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
    return MixedGraph.from_edges(open_two_cycles(edges), dict.fromkeys(names))


def _statement(tokens: deque[str]) -> tuple[list[str], dict[str, str]]:
    """The chain of nodes and the attributes. The graph's closing brace always stays in `tokens`."""
    chain = [word(tokens)]
    if take(tokens, "="):
        chain = []
        word(tokens)
    while take(tokens, "->", "--"):
        chain.append(word(tokens))
    attributes = attribute_list(tokens)
    take(tokens, ";")
    return chain, attributes


def attribute_list(tokens: deque[str]) -> dict[str, str]:
    """Read any attributes in square brackets."""
    attributes = {}
    while take(tokens, "["):
        while not take(tokens, "]"):
            key = word(tokens)
            attributes[key] = word(tokens) if take(tokens, "=") else ""
            take(tokens, ",", ";")
    return attributes


def take(tokens: deque[str], *wanted: str) -> bool:
    """Remove the next token if it is one of those wanted."""
    return tokens[0] in wanted and bool(tokens.popleft())


def word(tokens: deque[str], escaped: str = '"\\') -> str:
    """Read a name. In quotes, a backslash stands before each of the `escaped` characters."""
    token = tokens.popleft()
    if not token:
        raise ValueError("it ends before its closing brace")
    if not _WORD.fullmatch(token) or token.lower() == "subgraph":
        raise ValueError(f"expected a name, not {token!r}; subgraphs, ports and HTML are not read")
    return re.sub(rf"\\([{re.escape(escaped)}])", r"\1", token[1:-1]) if token[0] == '"' else token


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
