"""Features that take more than a look at one edge, as blocks of labels and packed indicators."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.graphs.sorting import topological_orders
from bayesnet.posterior.features.kernels import list_v_structures, mark_paths
from bayesnet.posterior.mixing.kernels import WORD
from bayesnet.posterior.mixing.segments import Timeline

_BLOCK_EVENTS = 2**19


def path_blocks(parents: Parents, timeline: Timeline) -> Iterator[tuple[Ints, Ints]]:
    """The pairs that a directed path ever joins."""
    size = parents.shape[1]
    orders, masks = topological_orders(parents), np.empty(size, np.int64)
    for first in range(0, size, WORD):
        bits = np.zeros((timeline.words, size, WORD), np.int64)
        mark_paths(parents, orders, timeline.positions, first, masks, bits)
        target, source = np.nonzero(np.bitwise_or.reduce(bits, axis=0))
        rows = np.ascontiguousarray(bits.transpose(1, 2, 0)[target, source])
        yield np.column_stack((first + source, target)), rows


def v_structure_blocks(
    parents: Parents, timeline: Timeline, threshold: float
) -> Iterator[tuple[Ints, Ints]]:
    """The v-structures (collider, a, b) in at least the share `threshold` of the draws."""
    size = parents.shape[1]
    # The parent in each slot makes a pair with each earlier one.
    pairs = (parents >= 0).sum(axis=0) @ np.arange(parents.shape[2])
    starts = np.unique(np.cumsum(pairs) // _BLOCK_EVENTS, return_index=True)[1].tolist()
    for start, stop in zip(starts, [*starts[1:], size], strict=True):
        keys, draws = np.empty((2, pairs[start:stop].sum()), np.int64)
        count = list_v_structures(parents, start, stop, keys, draws)
        rows, keys = pd.factorize(keys[:count])
        kept = np.bincount(rows) / timeline.total >= threshold
        events = kept[rows]
        rows = (np.cumsum(kept) - 1)[rows[events]]
        bits = timeline.pack_events(rows, draws[:count][events], int(kept.sum()))
        yield np.column_stack(np.unravel_index(keys[kept], (size, size, size))), bits


def family_members(parents: Parents, node: int, *, blanket: bool) -> Flags:
    """Flag, as (draw, variable), the parents of `node` or its whole Markov blanket."""
    total, size, _ = parents.shape
    members = np.zeros((total, size + 1), np.bool_)  # the padding, -1, falls in the last column
    members[np.arange(total)[:, None], parents[:, node]] = True
    if blanket:
        draws, children, _ = np.unravel_index(np.flatnonzero(parents == node), parents.shape)
        members[draws, children] = True
        members[draws[:, None], parents[draws, children]] = True
        members[:, node] = False
    return members[:, :size]


def commonest_sets(members: Flags, timeline: Timeline, top: int | None) -> tuple[Flags, Ints]:
    """The `top` commonest rows of `members`, and in which draws each occurs."""
    packed = np.packbits(members, axis=1)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, rows, counts = np.unique_all(keys)
    kept = np.argsort(-counts, kind="stable")[:top]
    rank = np.full(len(counts), -1)
    rank[kept] = np.arange(len(kept))
    draws = np.flatnonzero(rank[rows] >= 0)
    return members[first[kept]], timeline.pack_events(rank[rows[draws]], draws, len(kept))


def keep_slots(parents: Parents, kept: Flags) -> Parents:
    """The parent lists with only the flagged slots, moved to the front."""
    kept = kept & (parents >= 0)
    counts = np.einsum("ijk->ij", kept, dtype=np.int16)
    lists = np.full_like(parents, -1)
    lists[np.arange(parents.shape[2], dtype=np.int16) < counts[..., None]] = parents[kept]
    return lists
