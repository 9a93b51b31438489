"""The graph of the imputation model: a sparse network that fits, found by hill climbing.

It need not be the causal graph, only one that leaves no dependence out and adds few.
"""

from itertools import chain

import numpy as np

from bayesnet.data.imputation.gains import Gains

Graph = list[list[int]]  # the parents of each node

_LEAST_GAIN = 1e-3
_MOVES_PER_NODE = 10


def improve(graph: Graph, gains: Gains, rng: np.random.Generator) -> None:
    """Add, remove and reverse edges while that raises the penalised likelihood."""
    continuous = gains.table.continuous
    # A measurement acts on a category only coarsely, so such edges must win their place anew.
    for child in np.flatnonzero(~continuous):
        graph[child] = [parent for parent in graph[child] if not continuous[parent]]
    _reverse_covered_edges(graph, rng)
    climb = _Climb(graph, gains)
    # The gains are not quite differences of one function, so the climb could go round in circles.
    for _ in range(_MOVES_PER_NODE * len(graph)):
        if not climb.step():
            return


class _Climb:
    def __init__(self, graph: Graph, gains: Gains) -> None:
        self.graph, self.gains = graph, gains
        # toggle[child, parent] is the gain from adding that edge, or from removing it.
        self.toggle = np.empty((len(graph), len(graph)))
        self.cyclic = np.zeros(self.toggle.shape, dtype=bool)
        self.best = np.empty(len(graph))
        self._rescore(*range(len(graph)))

    def step(self) -> bool:
        """Make the best move that leaves no cycle, if any gains."""
        graph = self.graph
        children = np.repeat(np.arange(len(graph)), list(map(len, graph)))
        parents = np.fromiter(chain.from_iterable(graph), dtype=int)
        reversals = self.toggle[children, parents] + self.toggle[parents, children]
        while max(self.best.max(), reversals.max(initial=0)) > _LEAST_GAIN:
            if self.best.max() >= reversals.max(initial=0):
                if self._try_toggle(int(self.best.argmax())):
                    return True
                continue
            edge = reversals.argmax()
            child, parent = int(children[edge]), int(parents[edge])
            if not _has_ancestor(graph, set(graph[child]) - {parent}, parent):
                _reverse(graph, parent, child)
                self._rescore(child, parent)
                return True
            reversals[edge] = -np.inf
        return False

    def _try_toggle(self, child: int) -> bool:
        parent = int(self._open_gains(child).argmax())
        if parent in self.graph[child]:
            self.graph[child].remove(parent)
        elif not _has_ancestor(self.graph, {parent}, child):
            self.graph[child].append(parent)
        else:
            self.cyclic[child, parent] = True
            self.best[child] = self._open_gains(child).max()
            return False
        self._rescore(child)
        return True

    def _open_gains(self, child: int) -> np.ndarray:
        return np.where(self.cyclic[child], -np.inf, self.toggle[child])

    def _rescore(self, *nodes: int) -> None:
        for node in nodes:
            self.toggle[node] = self.gains.of_toggling(node, self.graph[node])
            self.cyclic[node] = False
            self.best[node] = self.toggle[node].max()


def _has_ancestor(graph: Graph, nodes: set[int], ancestor: int) -> bool:
    seen, frontier = set(nodes), nodes
    while frontier and ancestor not in seen:
        frontier = {parent for node in frontier for parent in graph[node]} - seen
        seen |= frontier
    return ancestor in seen


def _reverse(graph: Graph, parent: int, child: int) -> None:
    graph[child].remove(parent)
    graph[parent].append(child)


def _reverse_covered_edges(graph: Graph, rng: np.random.Generator) -> None:
    """Move to an equivalent graph, from which the climb may find a way on."""
    for child in rng.permutation(len(graph)).tolist():
        for parent in graph[child]:
            if set(graph[child]) == {parent, *graph[parent]}:
                _reverse(graph, parent, child)
                break
