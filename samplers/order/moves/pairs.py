"""Resampling the parents of two linked nodes, in either of their two orders.

A block of two needs no sums over orders, so this is far cheaper than a block move. The times are
marginalised here, so the move is for beta = 1 and the times must be redrawn after.
"""

import math

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, accept, lowest_bit, uniform
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.order.replica import Lookups, Replica, Scratch, gain_of, list_parents
from bayesnet.samplers.order.tables import Neighbours, Tables, draw_part, log_total

_LOG_TWO = math.log(2)


@routine
def resample_pairs(
    lookups: Lookups,
    neighbours: Neighbours,
    chances: Floats,
    replica: Replica,
    scratch: Scratch,
    stream: Stream,
) -> tuple[int, int]:
    """Visit each entry of `neighbours` with its chance. Returns the changes and the visits."""
    nodes, child_count = len(replica.time), scratch.ints[3]
    for node in range(nodes):
        scratch.ints[0, node] = scratch.ints[1, node] = child_count[node] = 0
    for node in range(nodes):
        count = list_parents(lookups.tables, replica, node, replica.part[node], scratch.family)
        for slot in range(count):
            parent = scratch.family[slot]
            scratch.children[child_count[parent], parent] = node
            child_count[parent] += 1
    due, changes, visits = uniform(stream), 0, 0
    for node in range(nodes):
        for entry in range(neighbours.start[node], neighbours.start[node + 1]):
            due += chances[entry]
            if due >= 1.0:
                due -= 1.0
                visits += 1
                other = neighbours.node[entry]
                changes += _resample(lookups, replica, node, other, visits, scratch, stream)
    return changes, visits


@inline
def _resample(
    lookups: Lookups,
    replica: Replica,
    one: int,
    other: int,
    visit: int,
    scratch: Scratch,
    stream: Stream,
) -> bool:
    """Propose the opposite order from the tables' sums, and then parents in the order that wins.

    A graph in which neither descends from the other has both orders, so each counts a half.
    """
    tables, below_one, below_other = lookups.tables, scratch.ints[0], scratch.ints[1]
    _mark_descendants(one, other, visit, below_one, scratch)
    _mark_descendants(other, one, visit, below_other, scratch)
    one_free, one_late, one_held = _sort_parents(
        tables, replica, one, visit, below_one, below_other
    )
    other_free, other_late, other_held = _sort_parents(
        tables, replica, other, visit, below_other, below_one
    )
    one_is_last = one_held or replica.part[one] & ~one_free != 0
    ordered = one_is_last or other_held or replica.part[other] & ~other_free != 0
    if not ordered:
        one_is_last = uniform(stream) < 0.5
    if not (one_held or other_held):
        odds = log_total(tables, one, one_late) - log_total(tables, one, one_free)
        odds -= log_total(tables, other, other_late) - log_total(tables, other, other_free)
        one_is_last ^= accept(stream, -odds if one_is_last else odds)
    one_allowed = one_late if one_is_last else one_free
    other_allowed = other_free if one_is_last else other_late
    own = draw_part(tables, one, one_allowed, -1, replica.part[one], stream)
    their = draw_part(tables, other, other_allowed, -1, replica.part[other], stream)
    if min(own, their) < 0 or (own == replica.part[one] and their == replica.part[other]):
        return False
    own_gain = gain_of(lookups, replica, one, own, scratch.family)
    their_gain = gain_of(lookups, replica, other, their, scratch.family)
    now_ordered = one_held or other_held or (own & ~one_free | their & ~other_free) != 0
    log_ratio = own_gain + their_gain - replica.gain[one] - replica.gain[other]
    if not accept(stream, log_ratio + _LOG_TWO * (int(now_ordered) - int(ordered))):
        return False
    _set_part(tables, replica, one, own, own_gain, scratch)
    _set_part(tables, replica, other, their, their_gain, scratch)
    return True


@inline
def _mark_descendants(node: int, cut: int, visit: int, marks: Ints, scratch: Scratch) -> None:
    """Mark `node` and what descends from it, once the edges into `cut` are removed."""
    queue, child_count = scratch.ints[2], scratch.ints[3]
    marks[node] = marks[cut] = visit
    queue[0], head, tail = node, 0, 1
    while head < tail:
        parent = queue[head]
        head += 1
        for slot in range(child_count[parent]):
            queue[tail] = child = scratch.children[slot, parent]
            tail += marks[child] != visit
            marks[child] = visit
    marks[cut] = 0


@inline
def _sort_parents(
    tables: Tables, replica: Replica, node: int, visit: int, own: Ints, partner: Ints
) -> tuple[int, int, bool]:
    """The candidates open to `node` when first and when last, and whether it must be last."""
    late = behind = 0
    for bit in range(tables.size[node]):
        candidate = tables.candidates[node, bit]
        late |= int(own[candidate] != visit) << bit
        behind |= int(partner[candidate] == visit) << bit
    held = False
    for slot in range(replica.extra_count[node]):
        held |= partner[replica.extras[node, slot]] == visit
    return late & ~behind, late, held


@inline
def _set_part(
    tables: Tables, replica: Replica, node: int, part: int, gain: float, scratch: Scratch
) -> None:
    children, child_count = scratch.children, scratch.ints[3]
    changed = part ^ replica.part[node]
    replica.part[node], replica.gain[node] = part, gain
    while changed:
        parent = tables.candidates[node, lowest_bit(changed)]
        count = child_count[parent]
        if part & changed & -changed:
            children[count, parent], child_count[parent] = node, count + 1
        else:
            slot = 0
            while children[slot, parent] != node:
                slot += 1
            children[slot, parent], child_count[parent] = children[count - 1, parent], count - 1
        changed &= changed - 1
