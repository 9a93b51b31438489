"""Friedman and Koller's two proposals on whole orders: the flip and the cut."""

import math

from bayesnet._jit.compiling import routine
from bayesnet._jit.primitives import Stream, accept, below, uniform
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    earlier_candidates,
    gain_of,
    heated,
)
from bayesnet.samplers.order.tables import draw_part, log_total

_MOVES = DIALS.moves


@routine
def shuffle_order(
    lookups: Lookups, replica: Replica, beta: float, scratch: Scratch, stream: Stream
) -> None:
    """Swap two nodes' times, or turn all times round the unit circle, which cuts the deck.

    Both are symmetric under the order prior. `latest` is left stale: that prior does not use it.
    """
    tables, nodes = lookups.tables, lookups.tables.children
    time, gain = scratch.floats[0], scratch.floats[1]
    allowed, part = scratch.ints[0], scratch.ints[1]
    turn = uniform(stream) if uniform(stream) < _MOVES.cut_share else 0.0
    for node in range(len(replica.time)):
        time[node] = replica.time[node] + turn * (node < nodes)
        time[node] -= math.floor(time[node])
    if turn == 0.0:
        first, second = below(stream, nodes), below(stream, nodes)
        time[first], time[second] = time[second], time[first]
    log_ratio = 0.0
    for node in range(nodes):
        for slot in range(replica.extra_count[node]):
            if time[replica.extras[node, slot]] >= time[node]:
                return
        before, part[node], gain[node] = (
            replica.allowed[node],
            replica.part[node],
            replica.gain[node],
        )
        allowed[node] = earlier_candidates(tables, time, node)
        if allowed[node] != before:
            part[node] = draw_part(tables, node, allowed[node], -1, part[node], stream)
            if part[node] < 0:
                return
            gain[node] = gain_of(lookups, replica, node, part[node], scratch.family)
            log_ratio += heated(gain[node], beta) - heated(replica.gain[node], beta)
            log_ratio += beta * log_total(tables, node, allowed[node])
            log_ratio -= beta * log_total(tables, node, before)
    if accept(stream, log_ratio):
        for node in range(nodes):
            replica.time[node], replica.gain[node] = time[node], gain[node]
            replica.allowed[node], replica.part[node] = allowed[node], part[node]
