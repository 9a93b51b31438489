"""Graphs to and from text, in the formats of Tetrad, bnlearn and GraphML."""

import re

import numpy as np

from bayesnet.graphs.equivalence import as_dag
from bayesnet.graphs.mixed_graph import Edge, MixedGraph, open_two_cycles

# After resampling, "..." joins a pair that has an edge in some of the graphs, but not in this one.
_TETRAD_EDGE = re.compile(r"(?:[0-9]+\.\s+)?(\S+)\s+([-<o]-[->o]|\.\.\.)\s+(\S+)(\s.*)?")
_FAMILY = re.compile(r"\s*\[([^\[\]|:]+)(?:\|([^\[\]|]+))?\]\s*")


def write_tetrad(graph: MixedGraph) -> str:
    """Tetrad's graph text."""
    marked = {name: f"({name})" for name in graph.latent}
    marked |= {name: f"[{name}]" for name in graph.selection}
    nodes = ";".join(marked.get(name, name) for name in graph.names)
    edges = [f"{number}. {edge}" for number, edge in enumerate(graph.edge_strings(), 1)]
    return "\n".join(["Graph Nodes:", nodes, "", "Graph Edges:", *edges, ""])


def read_tetrad(text: str) -> MixedGraph:
    """Read the nodes and edges. Edge properties and other sections are skipped."""
    nodes: list[str] = []
    edges, section, seen = [], "", set()
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        edge = _TETRAD_EDGE.fullmatch(line)
        if line.endswith(":") and " " in line and not edge:
            section = " ".join(line.lower().split())
            seen.add(section)
        elif section == "graph nodes:":
            nodes += re.findall(r"[^\s;,]+", line)
        elif section == "graph edges:" and line:
            if edge is None:
                raise ValueError(f"line {number} is not an edge such as '1. a --> b': {line!r}")
            edges.append((edge[1], edge[2], edge[3]))
    if not seen >= {"graph nodes:", "graph edges:"}:
        raise ValueError("Tetrad's graph text needs the lines 'Graph Nodes:' and 'Graph Edges:'")
    return _marked_graph(nodes, edges)


def _marked_graph(nodes: list[str], edges: list[Edge]) -> MixedGraph:
    """(L) is latent and [S] selects, unless the edges show that the brackets are in the name."""
    ends = {name for a, _, b in edges for name in (a, b)}
    latent, selection = (
        {node: node[1:-1] for node in nodes if node[0] + node[-1] == brackets and node not in ends}
        for brackets in ("()", "[]")
    )
    present = [edge for edge in edges if edge[1] != "..."]
    names = [latent.get(node, selection.get(node, node)) for node in nodes]
    graph = MixedGraph.from_edges(open_two_cycles(present), names)
    graph.latent, graph.selection = tuple(latent.values()), tuple(selection.values())
    return graph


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
    """The arcs of `to_networkx`: networkx cannot read a file with two kinds of edge."""
    import networkx as nx

    lines = nx.generate_graphml(graph.to_networkx())
    return "\n".join(['<?xml version="1.0" encoding="utf-8"?>', *lines, ""])


def read_graphml(text: str) -> MixedGraph:
    """Nodes are named by their ids or, if all have one (as from igraph), by their name."""
    import networkx as nx

    try:
        graph = nx.parse_graphml(text.strip())
    except (nx.NetworkXError, SyntaxError, KeyError) as error:
        raise ValueError(f"this is not GraphML: {error}") from None
    mixed, names = MixedGraph.from_networkx(graph), nx.get_node_attributes(graph, "name")
    return MixedGraph(names.values(), mixed.marks) if len(names) == len(graph) else mixed
