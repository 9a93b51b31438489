"""Reversing covered edges: those whose ends have the same other parents (Chickering 1995).

Such a reversal never makes a cycle, and under most scores it leaves the weight as it is. The times
are marginalised here, so the move is for beta = 1 and the times must be redrawn after.
"""

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, accept, below
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    family_weight,
    gain_of,
    list_parents,
)
from bayesnet.samplers.order.tables import Neighbours
from bayesnet.scores.engine.cache import extend, locate

_MOVES = DIALS.moves


@routine
def reverse_covered(
    lookups: Lookups, neighbours: Neighbours, replica: Replica, scratch: Scratch, stream: Stream
) -> None:
    """Pass over the edges a few times, and try to reverse each one that is covered.

    The edges come in a fixed order, which leads a tree's root round the tree without turning back.
    The number of passes is random, or that tour could fall in step with the draws.
    """
    # A parent set's signature is its check in the cache of scores: an XOR of its members' keys.
    signature, key = scratch.ints[0], scratch.ints[1]
    owners, entries = scratch.ints[2], scratch.ints[3]
    cache, edges = lookups.scorer.cache, 0
    for node in range(lookups.tables.children):
        key[node] = extend(cache, 0, 0, node)[1]
        count = list_parents(lookups.tables, replica, node, replica.part[node], scratch.family)
        signature[node] = locate(cache, 0, scratch.family, count)[1]
        for entry in range(neighbours.start[node], neighbours.start[node + 1]):
            owners[edges], entries[edges] = node, entry
            edges += _is_listed(neighbours, replica, node, entry)
    for _ in range(1 + below(stream, _MOVES.most_passes)):
        for edge in range(edges):
            node, entry = owners[edge], entries[edge]
            other = neighbours.node[entry]
            difference = signature[node] ^ signature[other]
            covered = (difference == key[node]) | (difference == key[other])
            if covered and _reverse(lookups, neighbours, replica, node, entry, scratch, stream):
                signature[node] ^= key[other]
                signature[other] ^= key[node]


@inline
def _is_listed(neighbours: Neighbours, replica: Replica, node: int, entry: int) -> bool:
    """Whether the pair has an edge that both tables can hold. Its direction must not matter."""
    other = neighbours.node[entry]
    own, their = neighbours.own_bit[entry], neighbours.their_bit[entry]
    linked = (replica.part[node] & own | replica.part[other] & their) != 0
    return linked & (node < other) & (own != 0) & (their != 0)


@inline
def _reverse(
    lookups: Lookups,
    neighbours: Neighbours,
    replica: Replica,
    node: int,
    entry: int,
    scratch: Scratch,
    stream: Stream,
) -> bool:
    tables, other = lookups.tables, neighbours.node[entry]
    own = replica.part[node] ^ neighbours.own_bit[entry]
    their = replica.part[other] ^ neighbours.their_bit[entry]
    own_gain = gain_of(lookups, replica, node, own, scratch.family)
    their_gain = gain_of(lookups, replica, other, their, scratch.family)
    before = family_weight(tables, replica, node) + family_weight(tables, replica, other)
    after = tables.weight[tables.start[node] + own] + tables.weight[tables.start[other] + their]
    if not accept(stream, after + own_gain + their_gain - before):
        return False
    replica.part[node], replica.gain[node] = own, own_gain
    replica.part[other], replica.gain[other] = their, their_gain
    return True
