"""Which parents the large moves of structure MCMC should be able to choose."""

import numpy as np
from scipy import sparse

from bayesnet._utils.arrays import Floats, Parents
from bayesnet.graphs.ancestry import topological_order
from bayesnet.samplers.method import State
from bayesnet.samplers.order.tuning.evidence import pair_gains
from bayesnet.samplers.shared.survey import promise_of, survey
from bayesnet.scores.target import Target

_PROMISE = 0.1  # where being a parent is worth 1
_SURVEYED_NODES = 400  # over all chains: each costs a few scores for every other variable


def parent_relevance(target: Target, states: list[State]) -> Floats:
    """(node, other): how useful the other is as a candidate parent.

    The graphs seen so far say nothing of the parents that a node has in a mode that no chain has
    found, so the score is asked too.
    """
    seen = _nearness(np.concatenate([state["snapshots"] for state in states]))
    return seen + _PROMISE * _promise(target, states)


def _nearness(graphs: Parents) -> Floats:
    """How often the other was the node's parent or child, or a little, two steps away."""
    graph, node, slot = np.nonzero(graphs >= 0)
    size = graphs.shape[1]
    shares = np.full(len(node), 1 / len(graphs))
    parent = sparse.csr_array((shares, (node, graphs[graph, node, slot])), shape=(size, size))
    adjacent = parent + parent.T
    return (
        parent + 0.7 * parent.T + 0.1 * parent.T @ parent + 0.03 * adjacent @ adjacent
    ).toarray()


def _promise(target: Target, states: list[State]) -> Floats:
    """Up to 1 for a variable that would help the node if it lost parents."""
    size, scorer = target.size, target.scorer()
    chance, promise = np.zeros((2, size, size), np.float32)
    nodes, family = np.arange(size), np.empty(target.max_parents + 2, np.int16)
    toll, scores = np.empty((2, size))
    for state in states[: max(1, _SURVEYED_NODES // size)]:
        parents, edges = state["parents"], np.zeros((size + 1, size), bool)
        edges[parents, nodes[:, None]] = True  # padding lands in the last row
        order = np.array(topological_order(edges[:-1]), np.int64)
        survey(scorer, parents, order, nodes, 1.0, chance, promise, toll, scores, family)
    if size**2 < sum(state["sweeps"][0] for state in states):
        promise = np.maximum(promise, promise_of(pair_gains(target, map)))
    return promise.astype(float)
