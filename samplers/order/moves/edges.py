"""Single-edge moves at beta = 1, for what the tables cannot propose.

Birth times are marginalised. Under the order prior the times are kept, and a reversal swaps two.
"""

import math

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, accept, below
from bayesnet._utils.arrays import Parents
from bayesnet.samplers.order.moves.times import is_ancestor
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    earlier_candidates,
    family_weight,
    gain_of,
    list_parents,
)
from bayesnet.samplers.order.tables import Tables, candidate_bit


@routine
def update_edges(lookups: Lookups, replica: Replica, scratch: Scratch, stream: Stream) -> None:
    """For each node, toggle a candidate if it has extras, then reverse an edge with an extra.

    Extras can make a table's weights poor guesses, and they hold the order in place.
    """
    tables, nodes = lookups.tables, lookups.tables.children
    for node in range(len(replica.time)):
        scratch.ints[0, node] = -1
    for visit in range(2 * nodes):
        node, reverse = below(stream, nodes), visit & 1 == 1
        parent, odds = -1, 0.0
        if reverse:
            parent, odds = _edge_to_reverse(lookups, replica, node, scratch.family, stream)
        elif replica.extra_count[node] > lookups.required_count[node] and tables.size[node]:
            parent = tables.candidates[node, below(stream, tables.size[node])]
        if parent >= 0:
            _change(lookups, replica, node, parent, reverse, visit, odds, scratch, stream)


@inline
def _edge_to_reverse(
    lookups: Lookups, replica: Replica, node: int, family: Parents, stream: Stream
) -> tuple[int, float]:
    """A uniform parent, or -1 if blocks can reverse its edge; and the log Hastings factor."""
    tables = lookups.tables
    count = list_parents(tables, replica, node, replica.part[node], family)
    slot = below(stream, count)
    if lookups.required_count[node] <= slot < count:
        parent = int(family[slot])
        untabled = slot < replica.extra_count[node] or candidate_bit(tables, parent, node) == 0
        if untabled and parent < tables.children:
            back = list_parents(tables, replica, parent, replica.part[parent], family)
            if back < replica.extras.shape[1]:
                return parent, math.log(count / (back + 1))
    return -1, 0.0


@inline
def _change(
    lookups: Lookups,
    replica: Replica,
    node: int,
    parent: int,
    reverse: bool,
    visit: int,
    log_ratio: float,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """Toggle the edge from `parent` to `node`, and if `reverse` its opposite; accept or undo."""
    tables, gains = lookups.tables, scratch.floats[0]
    for side in range(1 + reverse):
        head, tail = (parent, node) if side else (node, parent)
        log_ratio -= family_weight(tables, replica, head)
        added = _toggle(tables, replica, head, tail)
        gains[side] = gain_of(lookups, replica, head, replica.part[head], scratch.family)
        log_ratio += tables.weight[tables.start[head] + replica.part[head]] + gains[side]
    accepted = accept(stream, log_ratio)
    if accepted and added:
        if lookups.births:
            accepted = not is_ancestor(tables, replica, head, tail, visit, scratch)
        elif reverse:
            accepted = _swap_times(tables, replica, head, tail, scratch.family)
        else:
            accepted = replica.time[tail] < replica.time[head]
    for side in range(1 + reverse):
        head, tail = (parent, node) if side else (node, parent)
        if accepted:
            replica.gain[head] = gains[side]
        else:
            _toggle(tables, replica, head, tail)


@inline
def _swap_times(tables: Tables, replica: Replica, first: int, second: int, family: Parents) -> bool:
    """Swap two nodes' times if every parent is then earlier than its child."""
    time = replica.time
    time[first], time[second] = time[second], time[first]
    for node in range(len(time)):
        for slot in range(list_parents(tables, replica, node, replica.part[node], family)):
            if time[family[slot]] >= time[node]:
                time[first], time[second] = time[second], time[first]
                return False
    for node in range(len(time)):
        replica.allowed[node] = earlier_candidates(tables, time, node)
    return True


@inline
def _toggle(tables: Tables, replica: Replica, node: int, parent: int) -> bool:
    """Add or remove a parent, and return whether it was added."""
    bit = candidate_bit(tables, node, parent)
    if bit:
        replica.part[node] ^= bit
        return replica.part[node] & bit != 0
    count = replica.extra_count[node]
    for slot in range(count):
        if replica.extras[node, slot] == parent:
            replica.extras[node, slot] = replica.extras[node, count - 1]
            replica.extra_count[node] = count - 1
            return False
    replica.extras[node, count], replica.extra_count[node] = parent, count + 1
    return True
