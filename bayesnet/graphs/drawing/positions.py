"""Where to draw the nodes of a graph. The same graph always gets the same picture."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import cho_factor, cho_solve
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.graphs.drawing.kernels import NODE_GAP, Points, add_pulls, move_nodes

_UNTANGLE_UP_TO = 300  # nodes, and edges
_DENSE, _FEW_EDGES = 1.6, 30  # a graph is dense beyond so many edges for each node, and in all
_LEAST_WEIGHT, _COMMUNITY_GAP = 0.05, 2.0


def node_positions(size: int, edges: ArrayLike, weights: ArrayLike | None = None) -> Floats:
    """Place nodes so that neighbours are near, and edges seldom cross or pass over a node.

    Parameters
    ----------
    size : int
        The number of nodes.
    edges : pairs of node numbers
        Directions and repeats are ignored.
    weights : numbers from 0 to 1, optional
        For each edge, given once. Weighty edges are short, so that they show as clusters.

    Returns
    -------
    array (size, 2)
        Coordinates that fill the unit square. Nodes without an edge are in rows at the bottom.
    """
    ends = np.sort(np.asarray(edges, np.int64).reshape(-1, 2), axis=1)
    pairs, first = np.unique(ends, axis=0, return_index=True)
    pulls = np.ones(len(pairs)) if weights is None else np.asarray(weights, float)[first]
    proper = pairs[:, 0] != pairs[:, 1]
    linked, pairs = np.unique(pairs[proper], return_inverse=True)
    points = np.zeros(size, complex)
    if len(linked):
        points[linked] = _linked_layout(len(linked), pairs.reshape(-1, 2), pulls[proper])
    _shelve(points, np.setdiff1d(np.arange(size), linked))
    plane = _plane(points)
    if size:
        plane -= plane.min(axis=0)
    span = plane.max(axis=0, initial=0)
    return np.divide(plane, span, out=np.full_like(plane, 0.5), where=span > 1e-9)


def label_positions(places: Floats, pairs: Ints) -> Floats:
    """For each edge, a spot on it that is clear of nodes, other edges and earlier labels."""
    if len(pairs) > _UNTANGLE_UP_TO:
        return places[pairs].mean(axis=1)
    points = places @ np.array([1, 1j])
    start, end = points[pairs.T]
    along = start[:, None] + (end - start)[:, None] * np.linspace(0, 1, 21)
    middle = np.array([10, 9, 11, 8, 12, 7, 13, 6, 14])
    taken = list(points)
    room = 0.2 / np.sqrt(len(points))
    for edge, spots in enumerate(along[:, middle]):
        lines = np.abs(spots[:, None] - np.delete(along, edge, axis=0).ravel())
        texts = np.abs(spots[:, None] - np.array(taken)) / 1.5
        taken.append(spots[np.hstack((lines, texts)).min(axis=1).clip(max=room).argmax()])
    return _plane(np.array(taken[len(points) :], complex))


def _plane(points: Points) -> Floats:
    return np.column_stack((points.real, points.imag))


def _linked_layout(size: int, pairs: Ints, weights: Floats) -> Points:
    """A sparse graph is untangled. In a dense one that is hopeless, and would blur the clusters."""
    dense = len(pairs) > max(_DENSE * size, _FEW_EDGES) and np.ptp(weights) > 0
    lengths = np.maximum(weights, _LEAST_WEIGHT) ** -0.5
    lengths /= np.quantile(lengths, 0.25)
    if dense:
        return _separate(_clustered_layout(size, pairs, weights, lengths), clustered=True)
    points = _stress_layout(_distances(size, pairs, lengths))
    if max(size, len(pairs)) > _UNTANGLE_UP_TO:
        return _separate(points, clustered=False)
    return _untangle(points, pairs)


def _clustered_layout(size: int, pairs: Ints, weights: Floats, lengths: Floats) -> Points:
    """Keep each community (Blondel and others 2008) together, and away from the rest."""
    import networkx as nx

    graph = nx.empty_graph(size)
    graph.add_weighted_edges_from(zip(*pairs.T.tolist(), weights + 1e-9, strict=True))
    community = np.empty(size, np.int64)
    for number, members in enumerate(nx.community.louvain_communities(graph, seed=0)):
        community[list(members)] = number
    apart = community[:, None] != community
    return _stress_layout(_distances(size, pairs, lengths) + _COMMUNITY_GAP * apart)


def _distances(size: int, pairs: Ints, lengths: Floats) -> Floats:
    """Along the edges. Capped, so that long paths curl up and separate components stay close."""
    graph = coo_array((lengths, pairs.T.astype(np.int32)), shape=(size, size))
    return np.minimum(shortest_path(graph.tocsr(), directed=False), max(2.0, 0.8 * np.sqrt(size)))


def _stress_layout(hops: Floats) -> Points:
    """Match distances in the plane to those in the graph (Gansner, Koren and North 2004)."""
    size = len(hops)
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    pull = weights * hops
    rng = np.random.default_rng(0)
    starts = 6 if size <= 100 else 1
    laplacian = cho_factor(np.diag(weights.sum(axis=1)) - weights + 1 / size, overwrite_a=True)
    points = np.ascontiguousarray(rng.normal(size=(starts, size, 2)).view(complex)[..., 0].T)
    for _ in range(100 if size <= _UNTANGLE_UP_TO else 40):
        sums = np.zeros_like(points)
        add_pulls(points, pull, sums)
        points.view(float)[:] = cho_solve(laplacian, sums.view(float), check_finite=False)
    return min(points.T, key=lambda x: (weights * (np.abs(x - x[:, None]) - hops) ** 2).sum())


def _untangle(points: Points, pairs: Ints) -> Points:
    """Move one node at a time to the least cluttered of some places nearby, inside a square."""
    points, side = _in_square(points, evenness=0.5)
    rng = np.random.default_rng(0)
    for reach in np.geomspace(1.5, 0.15, int(np.clip(700 // len(points), 4, 30))):
        steps = reach * rng.normal(size=(len(points), 24, 2)).view(complex)[..., 0]
        steps[:, 0] = 0
        move_nodes(points, pairs, steps, side)
    return points


def _separate(points: Points, clustered: bool) -> Points:
    """Push apart the nodes that are too close, inside a square."""
    from scipy.spatial import KDTree

    points, side = _in_square(points, evenness=0 if clustered else 0.5)
    gap = NODE_GAP * (0.8 if clustered else 1.2)
    for _ in range(60):
        a, b = KDTree(_plane(points)).query_pairs(gap, output_type="ndarray").T
        apart = points[a] - points[b] + 1e-9
        push = 0.4 * (gap / np.abs(apart) - 1) * apart
        np.add.at(points, a, push)
        np.subtract.at(points, b, push)
        points = points.real.clip(0, side) + 1j * points.imag.clip(0, side)
    return points


def _in_square(points: Points, evenness: float) -> tuple[Points, float]:
    """The points spread over a square that has room for them, and its side."""
    side = 1.3 * np.sqrt(len(points)) - 0.5
    return side * (_spread(points.real, evenness) + 1j * _spread(points.imag, evenness)), side


def _spread(values: Floats, evenness: float) -> Floats:
    """Scale to (0, 1), and go the share `evenness` of the way to even spacing."""
    ranks = values.argsort().argsort() / (len(values) - 1)
    return evenness * ranks + (1 - evenness) * (values - values.min()) / (np.ptp(values) + 1e-9)


def _shelve(points: Points, lonely: Ints) -> None:
    """Put the `lonely` nodes in rows under the others."""
    if not len(lonely):
        return
    columns = min(len(lonely), int(np.ceil(1.2 * np.sqrt(len(points)))))
    row, column = np.divmod(np.arange(len(lonely)), columns)
    left, width = points.real.min(), np.ptp(points.real) or 1.0
    step = (np.ptp(points.imag) or 1.0) / np.sqrt(max(len(points) - len(lonely), 1))
    across = left + width * (column + 0.5) / columns
    points[lonely] = across + 1j * (points.imag.min() - 0.7 * step * (row + 1))
