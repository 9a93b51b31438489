"""Swaps between a chain's replicas."""

import math
from typing import NamedTuple

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, uniform
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.order.replica import Replica
from bayesnet.samplers.order.tables import Tables, log_total

_WAS_COLD, _THEN_HOT = 1, 2


class Ladder(NamedTuple):
    """Which replica is on which rung, coldest first, and the record of their travels."""

    replica_at: Ints
    journey: Ints  # by replica
    swaps: Floats  # (2, rung): the summed probability of acceptance, and the number of tries
    round_trips: Ints  # one count


@inline
def _energy(tables: Tables, chain: Replica, replica: int) -> float:
    energy = 0.0
    for node in range(len(tables.size)):
        energy += log_total(tables, node, chain.allowed[replica, node])
        energy += max(chain.gain[replica, node], 0.0)
    return energy


@routine
def swap_replicas(
    tables: Tables, chain: Replica, ladder: Ladder, betas: Floats, parity: int, stream: Stream
) -> None:
    """Try to swap the even or the odd pairs of rungs."""
    for rung in range(parity, len(betas) - 1, 2):
        cold, hot = ladder.replica_at[rung], ladder.replica_at[rung + 1]
        difference = _energy(tables, chain, hot) - _energy(tables, chain, cold)
        probability = math.exp(min((betas[rung] - betas[rung + 1]) * difference, 0.0))
        ladder.swaps[0, rung] += probability
        ladder.swaps[1, rung] += 1.0
        if uniform(stream) < probability:
            ladder.replica_at[rung], ladder.replica_at[rung + 1] = hot, cold
    coldest, hottest = ladder.replica_at[0], ladder.replica_at[len(betas) - 1]
    if ladder.journey[coldest] == _THEN_HOT:
        ladder.round_trips[0] += 1
    ladder.journey[coldest] = _WAS_COLD
    if ladder.journey[hottest] == _WAS_COLD:
        ladder.journey[hottest] = _THEN_HOT
