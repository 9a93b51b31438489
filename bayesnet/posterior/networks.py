"""Draws as graph objects."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Parents
from bayesnet.graphs.ancestral.lists import kinds_of, marks_of
from bayesnet.graphs.mixed_graph import MixedGraph

_BATCH = 64  # draws whose edges are looked up together


class Dags(Sequence[Any]):
    """A read-only list of networkx.DiGraph objects, each built anew when it is asked for."""

    def __init__(self, names: Sequence[str], parents: Parents) -> None:
        self._names = np.array(names, dtype=object)
        self._parents = parents

    def __len__(self) -> int:
        return len(self._parents)

    def __getitem__(self, index: int | slice) -> Any:
        lists = self._parents[index]
        if isinstance(index, slice):
            return Dags(self._names.tolist(), lists)
        return next(self._build(lists[None]))

    def __iter__(self) -> Iterator[Any]:
        for start in range(0, len(self), _BATCH):
            yield from self._build(self._parents[start : start + _BATCH])

    def _build(self, parents: Parents) -> Iterator[Any]:
        import networkx as nx

        draws, targets, slots = np.nonzero(parents >= 0)
        sources, names = parents[draws, targets, slots], self._names.tolist()
        edges = zip(self._names[sources].tolist(), self._names[targets].tolist(), strict=True)
        for count in np.bincount(draws, minlength=len(parents)).tolist():
            graph = nx.DiGraph()
            graph.add_nodes_from(names)
            graph.add_edges_from(islice(edges, count))
            yield graph

    def __repr__(self) -> str:
        return f"<{len(self)} DAGs on {len(self._names)} variables>"


class Mags(Sequence[MixedGraph]):
    """A read-only list of MAGs, each built anew when it is asked for."""

    def __init__(self, names: Sequence[str], parents: Parents, spouses: Parents) -> None:
        self._names, self._parents, self._spouses = names, parents, spouses

    def __len__(self) -> int:
        return len(self._parents)

    def __getitem__(self, index: int | slice) -> Any:
        parents, spouses = self._parents[index], self._spouses[index]
        if isinstance(index, slice):
            return Mags(self._names, parents, spouses)
        return MixedGraph(self._names, marks_of(kinds_of(parents[None], spouses[None])[0]))

    def __repr__(self) -> str:
        return f"<{len(self)} MAGs on {len(self._names)} variables>"
