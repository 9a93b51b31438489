"""Exchanges between neighbouring temperatures, one connected piece of their difference at a time.

A swap of whole graphs is refused ever more often as they grow. A piece keeps its size, so a short
ladder serves any number of variables. An exchange leaves the set of pairs that differ as it was,
and so is its own reverse.
"""

from typing import NamedTuple

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import accept
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.graphs.ancestral.editing import ABSENT, neighbour
from bayesnet.samplers.mag.moves import Walker, toll_change
from bayesnet.samplers.mag.replica import Replica, edit, keep, rescore, undo

_RISING, _FALLING = 1, 2


class Ladder(NamedTuple):
    """The temperatures, and the traffic between them."""

    betas: Floats
    swaps: Floats  # (2, rung): the nodes whose piece was exchanged, and those that were offered
    journeys: (
        Ints  # [rung, node]: which end the node's edges last visited, once they have been cold
    )
    trips: Ints  # for each node, the journeys from cold to hot and back
    piece: Ints  # scratch
    pairs: Ints
    seen: Ints


@routine
def exchange(walker: Walker, ladder: Ladder, rung: int, cold: Replica, hot: Replica) -> None:
    """Offer every piece in which `cold`, at `rung`, differs from `hot`, one rung higher."""
    size = len(ladder.seen)
    for node in range(size):
        ladder.seen[node] = 0
    for start in range(size):
        if ladder.seen[start]:
            continue
        nodes, pairs = _find_piece(ladder, start, cold, hot)
        ladder.swaps[1, rung] += nodes
        if pairs == 0 or _swap(walker, ladder, rung, pairs, cold, hot):
            ladder.swaps[0, rung] += nodes
            for place in range(nodes):
                _travel(ladder, rung, ladder.piece[place])


@inline
def _find_piece(ladder: Ladder, start: int, cold: Replica, hot: Replica) -> tuple[int, int]:
    """List the nodes that differing pairs join to `start`, and those pairs."""
    piece, seen, near, far = ladder.piece, ladder.seen, cold.mag, hot.mag
    piece[0], seen[start] = start, 1
    nodes, pairs, done = 1, 0, 0
    while done < nodes:
        a = piece[done]
        done += 1
        degree = near.counts[ABSENT, a]
        for place in range(degree + far.counts[ABSENT, a]):
            b = neighbour(near, a, place) if place < degree else neighbour(far, a, place - degree)
            listed = place >= degree and near.kinds[a, b] != ABSENT
            if listed or near.kinds[a, b] == far.kinds[a, b]:
                continue
            if a < b:
                ladder.pairs[pairs, 0], ladder.pairs[pairs, 1] = a, b
                pairs += 1
            if not seen[b]:
                piece[nodes], seen[b] = b, 1
                nodes += 1
    return nodes, pairs


@inline
def _swap(
    walker: Walker, ladder: Ladder, rung: int, pairs: int, cold: Replica, hot: Replica
) -> bool:
    for row in range(pairs):
        a, b = ladder.pairs[row, 0], ladder.pairs[row, 1]
        kind = int(cold.mag.kinds[a, b])
        edit(cold, a, b, int(hot.mag.kinds[a, b]))
        edit(hot, a, b, kind)
    near, far = ladder.betas[rung], ladder.betas[rung + 1]
    gain = rescore(walker.weigher, cold)
    # What one replica gains the other nearly always loses, so that is tested first.
    likely = accept(walker.stream, (near - far) * (gain + toll_change(walker.guide, cold)))
    if likely and accept(walker.stream, far * (gain + rescore(walker.weigher, hot))):
        keep(cold)
        keep(hot)
        return True
    undo(cold)
    undo(hot)
    return False


@inline
def _travel(ladder: Ladder, rung: int, node: int) -> None:
    journeys = ladder.journeys
    journeys[rung, node], journeys[rung + 1, node] = journeys[rung + 1, node], journeys[rung, node]
    if rung == 0:
        ladder.trips[node] += journeys[0, node] == _FALLING
        journeys[0, node] = _RISING
    if rung + 2 == len(journeys) and journeys[rung + 1, node] == _RISING:
        journeys[rung + 1, node] = _FALLING
