"""Proposals and tolls for the MAG sampler, learnt from the graphs that all chains have drawn."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.graphs.ancestral.editing import ABSENT, CHILD, PARENT, SPOUSE, Kinds
from bayesnet.samplers.mag.moves import Guide
from bayesnet.samplers.method import State

BLOCK = 16  # consecutive snapshots, whose mean shows how slowly a pair moves
_TWO_STEPS = 0.08  # the odds of an edge between variables two steps apart, in the hottest limit
_STRANGERS = 0.05  # the same for all other variables together
_BIRTH_SHARE = 0.3
_BLIND_BIRTHS = 0.15  # the share of births that take any variable
_LEAST_EFFORT = 0.2  # on an edge that never changes
_FOCUS = 1.0  # visits to slow nodes, for each visit to all nodes
_COMPARISONS, _JUMPS_PER_NODE, _LONGEST_JUMP = 3000, 150, 24
_SPOUSE_TOLL = 0.5  # keeps the districts of hot replicas small, and so cheap


def tune(parents: Parents, spouses: Parents, old: State) -> State:
    """Learn from snapshots, given as lists (snapshot, node, slot) with each chain's together."""
    size = parents.shape[1]
    pairs, kinds = _occurring(parents, spouses)
    shares = np.array([(kinds == kind).mean(axis=0) for kind in range(4)])
    adjacency, change = np.zeros((2, size, size), np.float32)
    for cells in (pairs.T, pairs.T[::-1]):
        adjacency[*cells], change[*cells] = 1 - shares[ABSENT], 1 - shares.max(axis=0)
    slowness, slowest = _slowness(kinds, shares), np.zeros(size)
    np.maximum.at(slowest, pairs, slowness.max(axis=0)[:, None])
    focus = (slowest**2 + 1e-9) / (slowest**2 + 1e-9).sum()
    return _jumps(pairs, kinds, slowness, size, old) | {
        "adjacency": adjacency,
        "change": change,
        "focus": (focus + old.get("focus", focus)) / 2,
    }


def build_guide(tuning: State, rho: float) -> Guide:
    """All that the moves need, from what `tune` returned."""
    adjacency, change = tuning["adjacency"].astype(float), tuning["change"].astype(float)
    size, links = len(adjacency), sparse.csr_array(adjacency)
    near = np.minimum((links @ links).toarray(), 1)
    tolls = -np.log(np.minimum(adjacency + _TWO_STEPS * near + _STRANGERS / size, 1))
    effort = np.where(adjacency > 0.5, np.minimum(_LEAST_EFFORT + 3 * np.sqrt(change), 1), 1.0)
    promise = np.sqrt(adjacency * (1 - adjacency)) + 0.03 * adjacency + 0.1 * near
    partners, log_birth = _births(promise)
    # Heat leaves rho alone: a small one would otherwise fill the hot graphs with bidirected edges.
    spouse_toll = _SPOUSE_TOLL - math.log(rho)
    again = np.diff(np.rint(_FOCUS * size * tuning["focus"].cumsum()), prepend=0).astype(np.int64)
    agenda, jumps = np.arange(size).repeat(1 + again), (tuning["jumps"], tuning["bounds"])
    return Guide(
        agenda if size > 1 else agenda[:0],
        _BIRTH_SHARE,
        partners,
        log_birth,
        effort,
        tolls,
        spouse_toll,
        *jumps,
    )


def _births(promise: Floats) -> tuple[Parents, Floats]:
    """For each node a table of partners, in which every other node has at least one slot."""
    size = len(promise)
    others = ~np.eye(size, dtype=np.bool_)
    if size == 1:
        return np.zeros((1, 0), np.int16), np.zeros((1, 1))
    promise = (promise + 1e-9) * others
    spare = round((size - 1) * (1 / _BLIND_BIRTHS - 1))
    ends = np.rint(spare * promise.cumsum(axis=1) / promise.sum(axis=1, keepdims=True))
    slots = np.diff(ends, prepend=0).astype(np.int64) + others
    partners = np.tile(np.arange(size, dtype=np.int16), size).repeat(slots.ravel())
    return partners.reshape(size, -1), np.log(np.maximum(slots, 1) / (spare + size - 1))


def _occurring(parents: Parents, spouses: Parents) -> tuple[Ints, Kinds]:
    """The pairs that are ever adjacent, and the kind of each in each snapshot."""
    count, size, slots = parents.shape
    lists = np.concatenate([parents, spouses], axis=2)
    snapshot, node, slot = np.nonzero(lists >= 0)
    other = lists[snapshot, node, slot]
    codes = np.minimum(node, other) * size + np.maximum(node, other)
    codes, column = np.unique(codes, return_inverse=True)
    kinds = np.zeros((count, len(codes)), np.int8)
    kinds[snapshot, column] = np.where(slot >= slots, SPOUSE, np.where(node < other, PARENT, CHILD))
    return np.column_stack(np.divmod(codes, size)), kinds


def _jumps(pairs: Ints, kinds: Kinds, slowness: Floats, size: int, old: State) -> State:
    """Jumps drawn from the differences between snapshots, and some of the earlier ones.

    Those keep a mode within reach that no chain has visited lately.
    """
    rng, count = np.random.default_rng(0), _JUMPS_PER_NODE * size
    rows, bounds, weights = _pieces(pairs, kinds, slowness, size, rng)
    if len(bounds):
        bounds = rng.choice(bounds, count, p=weights / weights.sum())
    if len(old.get("bounds", ())):
        earlier = rng.choice(old["bounds"], count // 2)
        rows, bounds = np.vstack((rows, old["jumps"])), np.vstack((bounds, earlier + len(rows)))
    used, chosen = np.unique(bounds, axis=0, return_inverse=True)
    lengths = used[:, 1] - used[:, 0]
    stops = lengths.cumsum()
    kept = np.arange(lengths.sum()) + (used[:, 1] - stops).repeat(lengths)
    return {
        "jumps": rows[kept],
        "bounds": np.column_stack((stops - lengths, stops))[chosen.ravel()],
    }


def _pieces(
    pairs: Ints, kinds: Kinds, slowness: Floats, size: int, rng: np.random.Generator
) -> tuple[Parents, Ints, Floats]:
    """The rows and bounds of connected differences, and weights that favour the slow ones."""
    first, second = rng.integers(len(kinds), size=(2, _COMPARISONS))
    comparison, pair = np.nonzero(kinds[first] != kinds[second])
    ends = pairs[pair].T + size * comparison
    links = sparse.coo_array((np.ones(len(pair)), ends), (size * _COMPARISONS,) * 2)
    piece = connected_components(links, directed=False)[1][ends[0]]
    order = np.argsort(piece, kind="stable")
    comparison, pair = comparison[order], pair[order]
    before, after = kinds[first[comparison], pair], kinds[second[comparison], pair]
    _, starts, lengths = np.unique(piece[order], return_index=True, return_counts=True)
    slow = np.maximum.reduceat(np.minimum(slowness[before, pair], slowness[after, pair]), starts)
    usable = (lengths > 1) & (lengths <= _LONGEST_JUMP)
    # A long jump seldom fits the graph, and costs little when it does not.
    weights = (lengths * slow**2)[usable]
    rows = np.column_stack((pairs[pair], before, after)).astype(np.int16)
    return rows, np.column_stack((starts, starts + lengths))[usable], weights


def _slowness(kinds: Kinds, shares: Floats) -> Floats:
    """[kind, pair]: the share of an indicator's variance that lies between blocks of snapshots."""
    blocks = kinds.reshape(len(kinds) // BLOCK, BLOCK, kinds.shape[1])
    between = np.array([(blocks == kind).mean(axis=1).var(axis=0) for kind in range(4)])
    return np.maximum(between / (shares * (1 - shares) + 0.01), 0.01)
