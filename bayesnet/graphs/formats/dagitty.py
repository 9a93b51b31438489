"""The text of dagitty, a relative of DOT with a symbol for each kind of edge."""

import re
from collections import deque
from itertools import product

from bayesnet.graphs.formats.dot import attribute_list, attribute_text, take, word
from bayesnet.graphs.marks import ARROW, CIRCLE, TAIL
from bayesnet.graphs.mixed_graph import Edge, MixedGraph, both_ends, open_two_cycles

HEADING = re.compile(r"\s*(?:strict\s+)?(?:dag|pdag|mag|pag)(?:\s+[^{\n]*)?\s*\{", re.I)

# Ours, by dagitty's.
_SYMBOLS = {
    "@->": "o->", "<-@": "<-o", "--@": "--o", "@--": "o--", "@-@": "o-o",
    "<->": "<->", "->": "-->", "<-": "<--", "--": "---",
}  # fmt: skip
_TOKEN = re.compile(rf'"(?:\\"|[^"])*"|{"|".join(_SYMBOLS)}|-?[\w.]+|[^\s;]')
_ROLES = {"latent": {"latent", "l", "unobserved", "u"}, "selection": {"selected", "s"}}


def write_dagitty(graph: MixedGraph) -> str:
    """The text that dagitty.net and R's dagitty() take, as a dag, pdag, mag or pag."""
    roles = dict.fromkeys(graph.latent, " [latent]") | dict.fromkeys(graph.selection, " [selected]")
    lines = [_quoted(name) + roles.get(name, "") for name in graph.names]
    theirs = {ours: symbol for symbol, ours in _SYMBOLS.items()}
    for a, symbol, b in graph.edge_list():
        attributes = attribute_text(graph.edge_attributes.get((a, b), {}))
        lines.append(f"{_quoted(a)} {theirs[symbol]} {_quoted(b)}{attributes}")
    return "\n".join([f"{_kind(graph)} {{", *lines, "}", ""])


def read_dagitty(text: str) -> MixedGraph:
    """Read the nodes and edges, and which nodes are latent or selected."""
    heading, brace, body = text.partition("{")
    if not brace or not re.search(r"(?i)\b(p?dag|mag|pag|digraph|graph)\b", heading):
        raise ValueError("dagitty's text looks like 'dag { a -> b }'")
    # The spare token ends every loop that looks for a closing bracket.
    tokens = deque([*_TOKEN.findall(body), ""])
    nodes: dict[str, set[str]] = {}
    edges: list[Edge] = []
    _block(tokens, nodes, edges)
    if tokens[0]:
        raise ValueError(f"{tokens[0]!r} comes after the graph's closing brace")
    graph = MixedGraph.from_edges(open_two_cycles(edges), nodes)
    graph.latent, graph.selection = (
        tuple(name for name, given in nodes.items() if given & words) for words in _ROLES.values()
    )
    return graph


def _block(tokens: deque[str], nodes: dict[str, set[str]], edges: list[Edge]) -> list[str]:
    """Read statements up to a closing brace. Returns the nodes that they mention."""
    mentioned: list[str] = []

    def group() -> list[str]:
        found = _block(tokens, nodes, edges) if take(tokens, "{") else [word(tokens, '"')]
        nodes.update({name: nodes.get(name, set()) for name in found})
        mentioned.extend(found)
        return found

    while not take(tokens, "}"):
        if take(tokens, "graph"):
            attribute_list(tokens)
        elif len(tokens) > 3 and tokens[1] == "=":  # such as the bounding box
            for _ in range(3):
                tokens.popleft()
        else:
            left, alone = group(), tokens[0] not in _SYMBOLS
            while tokens[0] in _SYMBOLS:
                symbol, right = _SYMBOLS[tokens.popleft()], group()
                edges += product(left, [symbol], right)
                left = right
            attributes = attribute_list(tokens)
            for name in left if alone else ():
                nodes[name].update(attributes)
    return mentioned


def _kind(graph: MixedGraph) -> str:
    if (graph.marks == CIRCLE).any():
        return "pag"
    if both_ends(graph.marks, ARROW).any():
        return "mag"
    return "pdag" if both_ends(graph.marks, TAIL).any() else "dag"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '\\"') + '"'
