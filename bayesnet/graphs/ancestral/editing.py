"""A graph of directed and bidirected edges that kernels can edit, with each node's ancestors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Ints, Parents

# kinds[a, b] is what b is to a. Bit 0 is an arrowhead at b, and bit 1 an arrowhead at a.
ABSENT, CHILD, PARENT, SPOUSE = range(4)
Kinds = NDArray[np.int8]


class Mag(NamedTuple):
    """The lists are ascending, so that nothing depends on the order of earlier edits."""

    kinds: Kinds
    relatives: Parents  # [kind - 1, node, slot]
    counts: Ints  # [kind, node]; the row of ABSENT holds the degrees
    ancestors: Ints  # [node, word], as bits
    signatures: Ints  # a hash of each node's parents and spouses


def empty_mag(size: int, *copies: int) -> Mag:
    """A graph with no edges, or a stack of them."""
    return Mag(
        np.zeros((*copies, size, size), np.int8),
        np.empty((*copies, 3, size, size), np.int16),
        np.zeros((*copies, 4, size), np.int64),
        np.zeros((*copies, size, -(-size // 64)), np.int64),
        np.zeros((*copies, size), np.int64),
    )


@inline
def mirrored(kind: int) -> int:
    """The same edge, seen from its other end."""
    return (kind & 1) << 1 | kind >> 1


@inline
def stir(word: int) -> int:
    """A hash of 64 bits, which is 0 only for 0."""
    bits = np.uint64(word) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return np.int64(bits ^ bits >> np.uint64(32))  # type: ignore[return-value]


@inline
def is_ancestor(mag: Mag, source: int, target: int) -> int:
    """1 if a directed path leads from `source` to `target`, else 0."""
    return mag.ancestors[target, source >> 6] >> (source & 63) & 1


@inline
def neighbour(mag: Mag, node: int, place: int) -> int:
    """One of the node's children, parents and spouses, counted in that order."""
    kind = CHILD
    while place >= mag.counts[kind, node]:
        place -= mag.counts[kind, node]
        kind += 1
    return int(mag.relatives[kind - 1, node, place])


@routine
def set_edge(mag: Mag, a: int, b: int, kind: int) -> None:
    """Make `b` a relative of `a` of the given kind. The ancestors are left as they were."""
    _set_end(mag, a, b, kind)
    _set_end(mag, b, a, mirrored(kind))


@inline
def _set_end(mag: Mag, node: int, other: int, kind: int) -> None:
    old, counts, relatives = int(mag.kinds[node, other]), mag.counts, mag.relatives
    mag.kinds[node, other] = kind
    pair = (node << 16 | other) << 2
    mag.signatures[node] ^= stir((pair | old) * (old >> 1)) ^ stir((pair | kind) * (kind >> 1))
    if old != ABSENT:
        counts[ABSENT, node] -= 1
        counts[old, node] -= 1
        for slot in range(counts[old, node]):
            if relatives[old - 1, node, slot] >= other:
                relatives[old - 1, node, slot] = relatives[old - 1, node, slot + 1]
    if kind != ABSENT:
        slot = counts[kind, node]
        while slot > 0 and relatives[kind - 1, node, slot - 1] > other:
            relatives[kind - 1, node, slot] = relatives[kind - 1, node, slot - 1]
            slot -= 1
        relatives[kind - 1, node, slot] = other
        counts[ABSENT, node] += 1
        counts[kind, node] += 1


@inline
def list_descendants(
    mag: Mag, start: int, found: Ints, count: int, visits: Ints, visit: int, path: Ints
) -> int:
    """Add `start` and its descendants to `found[:count]`, children first. Returns -1 for a cycle.

    `visits` holds `visit` for a node on the current path, and one more for a node that is listed.
    """
    if visits[start] > visit:
        return count
    depth = 0
    path[0, 0], path[0, 1], visits[start] = start, 0, visit
    while depth >= 0:
        node, slot = path[depth, 0], path[depth, 1]
        if slot == mag.counts[CHILD, node]:
            found[count], visits[node] = node, visit + 1
            count += 1
            depth -= 1
            continue
        path[depth, 1] += 1
        child = int(mag.relatives[CHILD - 1, node, slot])
        if visits[child] == visit:
            return -1
        if visits[child] < visit:
            depth += 1
            path[depth, 0], path[depth, 1], visits[child] = child, 0, visit
    return count


@inline
def inherit(mag: Mag, node: int) -> None:
    """Set the ancestors of a node from those of its parents."""
    ancestors = mag.ancestors
    for word in range(ancestors.shape[1]):
        bits = 0
        for slot in range(mag.counts[PARENT, node]):
            parent = np.int64(mag.relatives[PARENT - 1, node, slot])
            bits |= ancestors[parent, word] | np.int64(parent >> 6 == word) << (parent & 63)
        ancestors[node, word] = bits


@inline
def list_district(mag: Mag, start: int, members: Ints, visits: Ints, visit: int) -> int:
    """List the nodes that bidirected edges join to `start`, lowest first, and return how many."""
    counts, relatives = mag.counts, mag.relatives
    members[0], visits[start] = start, visit
    count, done, lowest = 1, 0, 0
    while done < count:
        node = members[done]
        lowest = done if node < members[lowest] else lowest
        done += 1
        for slot in range(counts[SPOUSE, node]):
            spouse = int(relatives[SPOUSE - 1, node, slot])
            if visits[spouse] != visit:
                members[count], visits[spouse] = spouse, visit
                count += 1
    members[0], members[lowest] = members[lowest], members[0]
    return count
