"""Moving one node to another place in the order."""

import math

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, accept, accept_scaled, exponential, rough_exp, uniform
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    gain_of,
    heated,
    latest_parent,
)
from bayesnet.samplers.order.tables import Neighbours, Tables, draw_part, log_total

_MOVES = DIALS.moves


@routine
def relocate_all(
    lookups: Lookups,
    neighbours: Neighbours,
    replica: Replica,
    beta: float,
    scratch: Scratch,
    stream: Stream,
) -> int:
    """Try to relocate each node in turn, and return how many moved."""
    first_link, next_link, linked_child = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    nodes = lookups.tables.children
    for node in range(len(replica.time)):
        first_link[node] = -1
    links = 0
    for child in range(nodes):
        for slot in range(replica.extra_count[child]):
            parent = replica.extras[child, slot]
            linked_child[links], next_link[links] = child, first_link[parent]
            first_link[parent] = links
            links += 1
    changed = scratch.ints[3]
    moved = 0
    for node in range(nodes):
        extra_children, link = 0, first_link[node]
        while link >= 0:
            changed[extra_children] = linked_child[link]
            extra_children += 1
            link = next_link[link]
        moved += _relocate(
            lookups, neighbours, replica, node, extra_children, beta, scratch, stream
        )
    return moved


@inline
def _relocate(
    lookups: Lookups,
    neighbours: Neighbours,
    replica: Replica,
    node: int,
    extra_children: int,
    beta: float,
    scratch: Scratch,
    stream: Stream,
) -> bool:
    """Choose an interval from the tables alone, and only then pay for the rest of the ratio."""
    changed, cutters = scratch.ints[3], scratch.ints[4]
    cuts, level = scratch.floats[0], scratch.floats[1]
    time = replica.time[node]
    end = math.inf if lookups.births else 1.0
    for child in changed[:extra_children]:
        end = min(end, replica.time[child])
    begin = latest_parent(lookups.tables, replica, node, 0)
    count = _cut_axis(neighbours, replica.time, node, begin, end, cuts, cutters, scratch)
    if count == 0:
        return False
    here, top = _fill_levels(lookups.tables, neighbours, replica, node, count, cuts, cutters, level)
    there = _choose_interval(cuts, level, top, beta, count + 1, here, scratch.floats[2], stream)
    if there == here:
        return False
    left, right = cuts[there], cuts[there + 1]
    step = exponential(stream) if right == math.inf else uniform(stream) * (right - left)
    new_time = left + step
    if not left < new_time < right:
        return False
    log_ratio = _log_density(cuts, here, time) - _log_density(cuts, there, new_time)
    if lookups.births:
        log_ratio -= new_time - time
    return _move(
        lookups,
        neighbours,
        replica,
        node,
        new_time,
        extra_children,
        log_ratio,
        beta,
        scratch,
        stream,
    )


@inline
def _cut_axis(
    neighbours: Neighbours,
    time: Floats,
    node: int,
    begin: float,
    end: float,
    cuts: Floats,
    cutters: Ints,
    scratch: Scratch,
) -> int:
    """Sort the neighbours born between `begin` and `end`. Interval i is cuts[i] to cuts[i + 1]."""
    entries, times = scratch.ints[5], scratch.floats[3]
    count = 0
    for entry in range(neighbours.start[node], neighbours.start[node + 1]):
        entries[count], times[count] = entry, time[neighbours.node[entry]]
        count += (begin < times[count]) & (times[count] < end)
    # Ranking by counting has no branch to mispredict, which beats insertion on short lists.
    for i in range(count):
        rank = 0
        for j in range(count):
            rank += (times[j] < times[i]) | ((times[j] == times[i]) & (j < i))
        cutters[rank], cuts[rank + 1] = entries[i], times[i]
    cuts[0], cuts[count + 1] = begin, end
    return count


@inline
def _fill_levels(
    tables: Tables,
    neighbours: Neighbours,
    replica: Replica,
    node: int,
    count: int,
    cuts: Floats,
    cutters: Ints,
    level: Floats,
) -> tuple[int, float]:
    """Fill each interval's log mass; return the node's interval and the largest mass."""
    allowed = replica.allowed[node]
    here = 0
    for i in range(count):
        allowed &= ~neighbours.own_bit[cutters[i]]
        here += cuts[i + 1] < replica.time[node]
    top = level[0] = log_total(tables, node, allowed)
    lost = 0.0
    for i in range(count):
        entry = cutters[i]
        other, bit = neighbours.node[entry], neighbours.their_bit[entry]
        allowed |= neighbours.own_bit[entry]
        lost += log_total(tables, other, replica.allowed[other] | bit)
        lost -= log_total(tables, other, replica.allowed[other] & ~bit)
        level[i + 1] = log_total(tables, node, allowed) - lost
        top = max(top, level[i + 1])
    return here, top


@inline
def _choose_interval(
    cuts: Floats,
    level: Floats,
    top: float,
    beta: float,
    count: int,
    here: int,
    sums: Floats,
    stream: Stream,
) -> int:
    """Propose an interval other than `here`, and return it, or `here` if it is refused."""
    away = 0.0
    for i in range(count):
        weight = _length(cuts, i) * _height(level[i], top, beta)
        away += weight if i != here else 0.0
        sums[i] = away
    point = uniform(stream) * away
    there = 0
    for i in range(count - 1):
        there += sums[i] < point
    old, new = _height(level[here], top, beta), _height(level[there], top, beta)
    back = max(away - _length(cuts, there) * new, 0.0) + _length(cuts, here) * old
    factor = away * old / (back * new)
    return there if accept_scaled(stream, beta * (level[there] - level[here]), factor) else here


@inline
def _height(level: float, top: float, beta: float) -> float:
    """There is a floor, as a weight rounded to zero would make the move irreversible."""
    return rough_exp(max(beta * (level - top), _MOVES.log_interval_floor))


@inline
def _length(cuts: Floats, interval: int) -> float:
    length = cuts[interval + 1] - cuts[interval]
    return 1.0 if length == math.inf else min(length, _MOVES.longest_interval)


@inline
def _log_density(cuts: Floats, interval: int, time: float) -> float:
    """The log of the proposal's density of `time` in its interval, times the weighed length."""
    length = cuts[interval + 1] - cuts[interval]
    if length == math.inf:
        return cuts[interval] - time
    return math.log(_MOVES.longest_interval / length) if length > _MOVES.longest_interval else 0.0


@inline
def _move(
    lookups: Lookups,
    neighbours: Neighbours,
    replica: Replica,
    node: int,
    new_time: float,
    extra_children: int,
    log_ratio: float,
    beta: float,
    scratch: Scratch,
    stream: Stream,
) -> bool:
    """Give `node` its new time, change as few parent sets as possible, and accept or undo."""
    changed, new_allowed, new_part = scratch.ints[3], scratch.ints[4], scratch.ints[5]
    new_gain, new_latest = scratch.floats[0], scratch.floats[1]
    count = _list_affected(
        neighbours, replica, node, new_time, extra_children, changed, new_allowed
    )
    old_time, replica.time[node] = replica.time[node], new_time
    for i in range(count):
        other, allowed = changed[i], new_allowed[i]
        before, part, gain = replica.allowed[other], replica.part[other], replica.gain[other]
        if allowed & ~before or part & ~allowed:
            kept = before if allowed & ~before else -1
            part = draw_part(lookups.tables, other, allowed, kept, part, stream)
            if part < 0:
                log_ratio = -math.inf
                break
            if part != replica.part[other]:
                gain = gain_of(lookups, replica, other, part, scratch.family)
                log_ratio += heated(gain, beta) - heated(replica.gain[other], beta)
        new_part[i], new_gain[i] = part, gain
        new_latest[i] = latest_parent(lookups.tables, replica, other, part)
        if lookups.births:
            log_ratio += new_latest[i] - replica.latest[other]
    if not accept(stream, log_ratio):
        replica.time[node] = old_time
        return False
    for i in range(count):
        other = changed[i]
        replica.allowed[other], replica.part[other] = new_allowed[i], new_part[i]
        replica.gain[other], replica.latest[other] = new_gain[i], new_latest[i]
    return True


@inline
def _list_affected(
    neighbours: Neighbours,
    replica: Replica,
    node: int,
    new_time: float,
    count: int,
    changed: Ints,
    new_allowed: Ints,
) -> int:
    """Add to the extra children in `changed` the other children, the nodes passed, and `node`."""
    for i in range(count):
        new_allowed[i] = replica.allowed[changed[i]]
    own = replica.allowed[node]  # a candidate that is no neighbour is always allowed
    for entry in range(neighbours.start[node], neighbours.start[node + 1]):
        other, bit = neighbours.node[entry], neighbours.their_bit[entry]
        earlier = replica.time[other] < new_time
        own = own | neighbours.own_bit[entry] if earlier else own & ~neighbours.own_bit[entry]
        allowed = replica.allowed[other] & ~bit if earlier else replica.allowed[other] | bit
        changed[count], new_allowed[count] = other, allowed
        count += (allowed != replica.allowed[other]) | (replica.part[other] & bit != 0)
    changed[count], new_allowed[count] = node, own
    return count + 1
