"""Metropolis moves on one replica. Each makes its edits, and `settle` keeps them or not."""

import math
from typing import NamedTuple

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, accept, below, uniform
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.graphs.ancestral.editing import ABSENT, SPOUSE, neighbour
from bayesnet.samplers.mag.replica import (
    EDITS,
    Replica,
    Weigher,
    avoids_districts,
    edit,
    keep,
    rescore_districts,
    rescore_families,
    undo,
)


class Guide(NamedTuple):
    """What warm-up has learnt. Any values leave the posterior unchanged."""

    agenda: Ints  # the nodes that a pass works on: each once, and the slow ones again
    birth_share: float  # of the proposals to add or remove an edge
    partners: Parents  # [node, slot]: a birth picks one of these, each as likely
    log_birth: Floats  # [node, other]: the log probability that a birth picks the other
    effort: Floats  # [node, other]: the probability that an edge, once picked, is worked on
    tolls: Floats  # [node, other]: what an edge costs a replica as beta tends to 0
    spouse_toll: float  # what a bidirected edge costs it on top of that
    jumps: Parents  # (row, 4): two nodes, and the two kinds between which their edge jumps
    bounds: Ints  # (jump, 2): the rows that jump together


class Walker(NamedTuple):
    """All that a move needs beside the replica."""

    weigher: Weigher
    guide: Guide
    stream: Stream


@inline
def toll_change(guide: Guide, replica: Replica) -> float:
    """How much more the edited graph pays in tolls."""
    trial, change = replica.trial, 0.0
    for row in range(trial.tally[EDITS]):
        a, b, old = trial.edits[row, 0], trial.edits[row, 1], trial.edits[row, 2]
        new = replica.mag.kinds[a, b]
        change += (int(new != ABSENT) - int(old != ABSENT)) * guide.tolls[a, b]
        change += (int(new == SPOUSE) - int(old == SPOUSE)) * guide.spouse_toll
    return change


@routine
def settle(walker: Walker, replica: Replica, beta: float, log_hastings: float) -> bool:
    """Keep or undo the edits, for the target weight^beta * exp(-(1 - beta) tolls).

    Away from districts the families nearly always decide, so they are tested first (delayed
    acceptance), and most refusals need no walk through the graph.
    """
    log_ratio = log_hastings + beta * rescore_families(walker.weigher, replica)
    if beta < 1.0:
        log_ratio -= (1.0 - beta) * toll_change(walker.guide, replica)
    if avoids_districts(replica):
        log_ratio = 0.0 if accept(walker.stream, log_ratio) else -math.inf
    if log_ratio > -math.inf:
        log_ratio += beta * rescore_districts(walker.weigher, replica)
        if accept(walker.stream, log_ratio):
            keep(replica)
            return True
    undo(replica)
    return False


@inline
def _pick_edge(walker: Walker, replica: Replica, node: int) -> int:
    """A neighbour of the node whose edge is to be worked on, or -1."""
    degree = replica.mag.counts[ABSENT, node]
    if degree == 0:
        return -1
    other = neighbour(replica.mag, node, below(walker.stream, degree))
    return other if uniform(walker.stream) < walker.guide.effort[node, other] else -1


@routine
def toggle(walker: Walker, replica: Replica, beta: float, node: int) -> bool:
    """Give the node a new edge of any kind, or take one away."""
    guide, stream, mag = walker.guide, walker.stream, replica.mag
    if uniform(stream) < guide.birth_share:
        other = int(guide.partners[node, below(stream, guide.partners.shape[1])])
        if mag.kinds[node, other] != ABSENT:
            return False
        kind, sign, degree = 1 + below(stream, 3), 1.0, mag.counts[ABSENT, node] + 1
    else:
        other = _pick_edge(walker, replica, node)
        if other < 0:
            return False
        kind, sign, degree = ABSENT, -1.0, mag.counts[ABSENT, node]
    log_death = math.log(3 * (1 / guide.birth_share - 1) * guide.effort[node, other] / degree)
    edit(replica, node, other, kind)
    return settle(walker, replica, beta, sign * (log_death - guide.log_birth[node, other]))


@routine
def turn(walker: Walker, replica: Replica, beta: float, node: int) -> bool:
    """Give an edge other marks. Such changes join an equivalence class (Zhang and Spirtes 2005)."""
    other = _pick_edge(walker, replica, node)
    if other < 0:
        return False
    edit(replica, node, other, 1 + (replica.mag.kinds[node, other] + below(walker.stream, 2)) % 3)
    return settle(walker, replica, beta, 0.0)


@routine
def slide(walker: Walker, replica: Replica, beta: float, node: int) -> bool:
    """Move the far end of an edge along another edge, with new marks for one or both of them."""
    mag, stream, effort = replica.mag, walker.stream, walker.guide.effort
    old = _pick_edge(walker, replica, node)
    if old < 0:
        return False
    new = neighbour(mag, old, below(stream, mag.counts[ABSENT, old]))
    if new == node or mag.kinds[node, new] != ABSENT:
        return False
    forward = effort[node, old] / mag.counts[ABSENT, old]
    backward = effort[node, new] / (mag.counts[ABSENT, new] + 1)
    edit(replica, node, old, ABSENT)
    edit(replica, node, new, 1 + below(stream, 3))
    if below(stream, 2):
        edit(replica, old, new, 1 + below(stream, 3))
    return settle(walker, replica, beta, math.log(backward / forward))


@routine
def triangle(walker: Walker, replica: Replica, beta: float, node: int) -> bool:
    """Give two edges at the node new marks, and perhaps redraw the pair of their far ends."""
    mag, stream = replica.mag, walker.stream
    first = _pick_edge(walker, replica, node)
    if first < 0:
        return False
    second = neighbour(mag, node, below(stream, mag.counts[ABSENT, node]))
    if first == second:
        return False
    edit(replica, node, first, 1 + below(stream, 3))
    edit(replica, node, second, 1 + below(stream, 3))
    if below(stream, 2):
        edit(replica, first, second, below(stream, 4))
    return replica.trial.tally[EDITS] > 0 and settle(walker, replica, beta, 0.0)


@inline
def jump(walker: Walker, replica: Replica, beta: float) -> bool:
    """If the graph shows one side of a difference seen between two draws, propose the other."""
    bounds, jumps, kinds = walker.guide.bounds, walker.guide.jumps, replica.mag.kinds
    if len(bounds) == 0:
        return False
    chosen = below(walker.stream, len(bounds))
    first, last = bounds[chosen, 0], bounds[chosen, 1]
    side = 2 if kinds[jumps[first, 0], jumps[first, 1]] == jumps[first, 2] else 3
    for row in range(first, last):
        if kinds[jumps[row, 0], jumps[row, 1]] != jumps[row, side]:
            return False
    for row in range(first, last):
        edit(replica, int(jumps[row, 0]), int(jumps[row, 1]), int(jumps[row, 5 - side]))
    return settle(walker, replica, beta, 0.0)
