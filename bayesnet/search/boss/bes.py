"""Backward equivalence search (Chickering 2002): delete edges from any DAG of the class."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import combinations

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.graphs.equivalence import cpdag_marks, extend
from bayesnet.graphs.marks import TAIL
from bayesnet.graphs.mixed_graph import (
    both_ends,
    directed_edges,
    edge_matrix,
    parent_lists,
)
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.target import Target
from bayesnet.search.boss.best_parents import TOLERANCE

Weigh = Callable[[int, frozenset[int]], float]
# A deletion turns at most this many of an edge's common neighbours into colliders.
_MOST_COLLIDERS = 4


def graph_weight(target: Target, parents: Parents) -> float:
    """The score plus log prior of a DAG."""
    return _total(_weigher(target), parents)


def backward_search(
    target: Target, parents: Parents, order: list[int], stop: Callable[[], bool]
) -> Parents:
    """Apply the best deletion until none raises the weight, or `stop()` is true.

    Each new DAG is weighed whole, because knowledge, interventions and some scores tell apart
    the DAGs of one class. Ties go to the nodes that come first in `order`.
    """
    weigh = _weigher(target)
    while not stop():
        weight = _total(weigh, parents)
        for edges in _deletions(target, parents, weigh, order, stop):
            smaller = parent_lists(edges)
            if _total(weigh, smaller) > weight + TOLERANCE:
                padding = ((0, 0), (0, target.max_parents - smaller.shape[1]))
                parents = np.pad(smaller, padding, constant_values=-1)
                break
        else:
            break
    return parents


def _weigher(target: Target) -> Weigh:
    scorer, weight = target.scorer(), np.empty(1)

    @cache
    def weigh(node: int, parents: frozenset[int]) -> float:
        weigh_families(scorer, node, np.array([list(parents)], np.int16), weight)
        target.raise_pending()
        return float(weight[0])

    return weigh


def _total(weigh: Weigh, parents: Parents) -> float:
    return sum(weigh(node, frozenset(row) - {-1}) for node, row in enumerate(parents.tolist()))


def _deletions(
    target: Target, parents: Parents, weigh: Weigh, order: list[int], stop: Callable[[], bool]
) -> Iterator[Flags]:
    """A DAG for each deletion that promises a gain, the best first. `order` breaks ties."""
    marks = cpdag_marks(parents)
    known = edge_matrix(parents) & (target.required | target.forbidden.T)
    directed = directed_edges(marks) | known
    undirected = both_ends(marks, TAIL) & ~known & ~known.T
    adjacent, nodes = marks > 0, np.array(order)
    options = []
    for y in order:
        if stop():
            return
        fixed = frozenset(np.flatnonzero(directed[:, y]).tolist())
        for x in nodes[(directed[:, y] | undirected[y])[nodes]].tolist():
            common = nodes[(undirected[y] & adjacent[x])[nodes]].tolist()
            for colliders in _collider_sets(common, adjacent):
                rest = fixed.union(set(common) - set(colliders))
                gain = weigh(y, rest - {x}) - weigh(y, rest | {x})
                if gain > TOLERANCE:
                    options.append((round(gain, 6), x, y, colliders))
    for _, x, y, colliders in sorted(options, key=lambda option: -option[0]):
        edges, stuck = extend(*_deleted(directed, undirected, x, y, colliders), order)
        if not stuck:
            yield edges


def _collider_sets(common: list[int], adjacent: Flags) -> Iterator[tuple[int, ...]]:
    """The subsets of `common` that leave a clique."""
    gaps = [(a, b) for a, b in combinations(common, 2) if not adjacent[a, b]]
    for size in range(min(len(common), _MOST_COLLIDERS) + 1):
        for chosen in combinations(common, size):
            if all(a in chosen or b in chosen for a, b in gaps):
                yield chosen


def _deleted(
    directed: Flags, undirected: Flags, x: int, y: int, colliders: Iterable[int]
) -> tuple[Flags, Flags]:
    directed, undirected = directed.copy(), undirected.copy()
    directed[x, y] = undirected[x, y] = undirected[y, x] = False
    for collider in colliders:
        for end in (x, y):
            directed[end, collider] |= undirected[end, collider]
            undirected[end, collider] = undirected[collider, end] = False
    return directed, undirected
