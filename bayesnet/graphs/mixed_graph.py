"""One labelled graph type for DAGs, CPDAGs, MAGs and PAGs."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks

if TYPE_CHECKING:
    import networkx as nx

MARK_NAMES = {TAIL: "tail", ARROW: "arrow", CIRCLE: "circle"}
_LEFT = {TAIL: "-", ARROW: "<", CIRCLE: "o"}
_RIGHT = {TAIL: "-", ARROW: ">", CIRCLE: "o"}
# For example "o->": (CIRCLE, ARROW).
SYMBOLS = {f"{_LEFT[near]}-{_RIGHT[far]}": (near, far) for near in _LEFT for far in _RIGHT}
_SYMBOL = re.compile(r"(?<= )[-<o]-[->o](?= )")
_RIGHTWARDS = {TAIL: 0, CIRCLE: 1, ARROW: 2}

Edge = tuple[str, str, str]


class MixedGraph:
    """A graph with at most one edge per pair, and a tail, arrowhead or circle at each end.

    Two graphs are equal if they have the same nodes and edges, in any order.

    Parameters
    ----------
    names : sequence of str
    marks : array of shape (p, p)
        ``marks[i, j]`` is the mark at j's end of the edge between i and j: 0 for no edge, 1 for a
        tail, 2 for an arrowhead and 3 for a circle. The graph keeps a read-only copy.

    Attributes
    ----------
    latent, selection : tuple of str
        The nodes that a file marked as unmeasured, and as deciding which rows were sampled.
    edge_attributes : mapping
        From (source, target) to what is known of that edge, such as its probability. Files and
        `to_networkx` carry it.

    Examples
    --------
    >>> MixedGraph.from_edge_strings(["b <-o a", "b <-> c"]).edge_strings()
    ['a o-> b', 'b <-> c']
    """

    latent: tuple[str, ...] = ()
    selection: tuple[str, ...] = ()
    edge_attributes: Mapping[tuple[str, str], Mapping[str, float | str]] = MappingProxyType({})

    def __init__(self, names: Iterable[Hashable], marks: ArrayLike) -> None:
        self.names = tuple(map(str, names))
        self._numbers = {name: number for number, name in enumerate(self.names)}
        if len(self._numbers) < len(self.names):
            repeated = [name for name, count in Counter(self.names).items() if count > 1]
            raise ValueError(f"node names are repeated: {repeated}")
        self.marks = _checked_marks(self.names, np.asarray(marks))

    @staticmethod
    def from_edges(
        edges: Iterable[tuple[Hashable, str, Hashable]], names: Iterable[Hashable] | None = None
    ) -> MixedGraph:
        """Build a graph from triples such as ``("a", "o->", "b")``.

        `names` lists all nodes in order. By default they are those of the edges.
        """
        triples = [(str(a), symbol, str(b)) for a, symbol, b in edges]
        if names is None:
            names = dict.fromkeys(name for a, _, b in triples for name in (a, b))
        names = list(names)
        marks = np.zeros((len(names), len(names)), np.int8)
        empty = MixedGraph(names, marks)
        for a, symbol, b in triples:
            if symbol not in SYMBOLS:
                raise ValueError(f"{symbol!r}, between {a!r} and {b!r}, is not a kind of edge")
            i, j = empty.index(a), empty.index(b)
            if marks[i, j] and (marks[j, i], marks[i, j]) != SYMBOLS[symbol]:
                raise ValueError(f"there are two different edges between {a!r} and {b!r}")
            marks[j, i], marks[i, j] = SYMBOLS[symbol]
        return MixedGraph(names, marks)

    @staticmethod
    def from_edge_strings(
        edges: Iterable[str], names: Iterable[Hashable] | None = None
    ) -> MixedGraph:
        """Build a graph from strings such as ``"a o-> b"``. `names` is as for `from_edges`."""
        return MixedGraph.from_edges(map(_split_edge, edges), names)

    @staticmethod
    def from_directed(names: Iterable[Hashable], edges: Flags) -> MixedGraph:
        """Build a graph from a [source, target] matrix. An edge set both ways is undirected."""
        marks = (edges | edges.T).astype(np.int8)
        marks[edges & ~edges.T] = ARROW
        return MixedGraph(names, marks)

    @staticmethod
    def from_networkx(graph: nx.Graph) -> MixedGraph:
        """Convert a networkx graph. Node names become text.

        A pair of opposite arcs is one undirected edge. The edge attributes ``source_mark`` and
        ``target_mark``, which `to_networkx` writes, override this.
        """
        codes = {name: code for code, name in MARK_NAMES.items()}
        edges = []
        for a, b, attributes in graph.edges(data=True):
            near = attributes.get("source_mark", "tail")
            far = attributes.get("target_mark", "tail" if graph.has_edge(b, a) else "arrow")
            if near not in codes or far not in codes:
                raise ValueError(f"the edge from {a!r} to {b!r} has marks {near!r} and {far!r}")
            edges.append((a, f"{_LEFT[codes[near]]}-{_RIGHT[codes[far]]}", b))
        return MixedGraph.from_edges(open_two_cycles(edges), graph.nodes)

    def to_networkx(self) -> nx.DiGraph:
        """Convert to a networkx.DiGraph, in which only ``a --> b`` is a single arc.

        Any other edge becomes two opposite arcs. Every arc has the attributes ``source_mark`` and
        ``target_mark``, each "tail", "arrow" or "circle".
        """
        import networkx as nx

        graph = nx.DiGraph()
        graph.add_nodes_from(self.names)
        for i, j in np.argwhere((self.marks != NONE) & ~self.directed.T):
            near, far = MARK_NAMES[self.marks[j, i]], MARK_NAMES[self.marks[i, j]]
            arc = self.names[i], self.names[j]
            known = self.edge_attributes.get(arc, {})
            graph.add_edge(*arc, source_mark=near, target_mark=far, **known)
        return graph

    @property
    def directed(self) -> Flags:
        """The [source, target] matrix of the edges ``source --> target``."""
        return directed_edges(self.marks)

    def index(self, name: Hashable) -> int:
        """The position of a node in `names`."""
        if str(name) not in self._numbers:
            raise ValueError(f"the graph has no node {name!r}")
        return self._numbers[str(name)]

    def indices(self, names: Hashable | Iterable[Hashable]) -> list[int]:
        """The positions of one node or of several. None stands for no node."""
        if names is None:
            return []
        if isinstance(names, str) or not isinstance(names, Iterable):
            return [self.index(names)]
        return [self.index(name) for name in names]

    def reordered(self, names: Iterable[Hashable]) -> MixedGraph:
        """The graph on `names`, in that order, with the edges among them."""
        order = self.indices(list(names))
        return MixedGraph([self.names[i] for i in order], self.marks[np.ix_(order, order)])

    def edge(self, i: int, j: int) -> Edge:
        """The edge between the nodes at two positions, read from the first to the second."""
        return self.names[i], edge_symbol(self.marks, i, j), self.names[j]

    def edge_list(self) -> list[Edge]:
        """The edges as triples such as ``("a", "o->", "b")``, in the order of `edge_strings`."""
        order = name_order(self.names)
        edges = []
        for first, second in np.argwhere(np.triu(self.marks[np.ix_(order, order)])):
            i, j = order[first], order[second]
            backwards = _RIGHTWARDS[self.marks[j, i]] > _RIGHTWARDS[self.marks[i, j]]
            edges.append(self.edge(j, i) if backwards else self.edge(i, j))
        return edges

    def edge_strings(self) -> list[str]:
        """The edges as text, such as ``["a o-> b", "b <-> c", "c --> d", "d --- e"]``.

        Arrows point right, and the list does not depend on the order of `names`.
        """
        return [" ".join(edge) for edge in self.edge_list()]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, MixedGraph):
            return NotImplemented
        return set(self.names) == set(other.names) and self.edge_list() == other.edge_list()

    def __hash__(self) -> int:
        return hash(tuple(self.edge_list()))

    def __repr__(self) -> str:
        edges = self.edge_strings()
        shown = ", ".join(edges[:20] + ["..."] * (len(edges) > 20))
        return f"<{type(self).__name__}, {len(self.names)} nodes, {len(edges)} edges: {shown}>"

    def _repr_svg_(self) -> str | None:
        from bayesnet.graphs.drawing.svg import notebook_svg

        ordered = self.reordered(by_name(self.names))
        return notebook_svg(ordered.names, ordered.marks)


def as_mixed(graph: Any) -> MixedGraph:
    """Accept a MixedGraph or a networkx graph."""
    if isinstance(graph, MixedGraph):
        return graph
    if not hasattr(graph, "has_edge"):
        raise ValueError(f"expected a MixedGraph or a networkx graph, not {type(graph).__name__}")
    return MixedGraph.from_networkx(graph)


def open_two_cycles(edges: Sequence[Edge]) -> list[Edge]:
    """With an undirected edge for each pair of opposite arcs: adjacent, but in no one direction."""
    arcs = {(a, b) if mark == "-->" else (b, a) for a, mark, b in edges if mark in ("-->", "<--")}
    cyclic = {(a, b) for a, b in arcs if (b, a) in arcs}
    return [
        (a, "---" if (a, b) in cyclic and symbol in ("-->", "<--") else symbol, b)
        for a, symbol, b in edges
    ]


def directed_edges(marks: Marks) -> Flags:
    """The [source, target] matrix of the edges with a tail and an arrowhead."""
    return (marks == ARROW) & (marks.T == TAIL)


def both_ends(marks: Marks, mark: int) -> Flags:
    """The edges that have `mark` at both ends."""
    return (marks == mark) & (mark == marks.T)


def edge_symbol(marks: Marks, i: int, j: int) -> str:
    """The edge between two nodes, such as ``o->``, read from i to j."""
    return f"{_LEFT[marks[j, i]]}-{_RIGHT[marks[i, j]]}"


def parent_lists(edges: Flags) -> Parents:
    """Turn a [source, target] matrix into padded parent lists."""
    targets, sources = np.divmod(np.flatnonzero(edges.T), len(edges))
    slots = np.arange(len(targets)) - np.searchsorted(targets, targets)
    parents = np.full((len(edges), slots.max(initial=0) + 1), -1, np.int16)
    parents[targets, slots] = sources
    return parents


def edge_matrix(parents: Parents) -> Flags:
    """Turn one DAG's padded parent lists into a [source, target] matrix."""
    edges = np.zeros((len(parents), len(parents)), np.bool_)
    edges[parents[parents >= 0], np.nonzero(parents >= 0)[0]] = True
    return edges


def name_order(names: Sequence[str]) -> list[int]:
    """The positions of `names` in alphabetical order, with X2 before X10."""

    def key(position: int) -> tuple[list[Any], str]:
        parts = re.split(r"([0-9]+)", names[position])
        ranked = [(len(part), part) if k % 2 else part for k, part in enumerate(parts)]
        return ranked, names[position]

    return sorted(range(len(names)), key=key)


def by_name(names: Iterable[str]) -> list[str]:
    """The names themselves, in `name_order`."""
    listed = list(names)
    return [listed[position] for position in name_order(listed)]


def _split_edge(text: str) -> tuple[str, str, str]:
    found = list(_SYMBOL.finditer(text))
    if len(found) != 1:
        raise ValueError(f"{text!r} is not one edge: write it like 'a --> b' or 'a o-> b'")
    return text[: found[0].start()].strip(), found[0][0], text[found[0].end() :].strip()


def _checked_marks(names: tuple[str, ...], given: np.ndarray) -> Marks:
    if given.shape != (len(names), len(names)):
        raise ValueError(f"marks has shape {given.shape}, but there are {len(names)} names")
    marks = given.astype(np.int8, order="C")
    if ((marks != given) | (marks < NONE) | (marks > CIRCLE)).any():
        raise ValueError("marks must be 0 (no edge), 1 (tail), 2 (arrowhead) or 3 (circle)")
    if marks.diagonal().any():
        raise ValueError(f"{names[marks.diagonal().argmax()]!r} has an edge to itself")
    unpaired = (marks == NONE) != (marks.T == NONE)
    if unpaired.any():
        i, j = np.argwhere(unpaired)[0]
        raise ValueError(f"the edge between {names[i]!r} and {names[j]!r} has only one mark")
    marks.flags.writeable = False
    return marks
