"""Counting, as the chains run, how often candidates, reserves and extras are wanted as parents."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import Stream, below, lowest_bit
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    family_weight,
    has,
    list_parents,
)
from bayesnet.scores.engine.scorer import log_family

_TALLIES = DIALS.tallies
COLD, HOT, HOT_RESERVES = range(3)
ALL, WATCHED = range(2)
_PARENT, _FIRST, _LAST, _SUM = range(4)


class Tallies(NamedTuple):
    """What one chain has counted in the current round."""

    tally: Floats  # (COLD, HOT or HOT_RESERVES, node, place in its list)
    followed: Ints  # see `follow_extras`
    sweeps: Ints  # ALL, and those that were WATCHED


def new_tallies(nodes: int) -> Tallies:
    """Nothing counted yet."""
    return Tallies(
        tally=np.zeros((3, nodes, DIALS.candidates.most)),
        followed=np.zeros((nodes, _TALLIES.followed_extras, 4), np.int64),
        sweeps=np.zeros(2, np.int64),
    )


@inline
def is_watched(turn: int) -> bool:
    """Whether a round's heated sweep of this number counts the hot replicas."""
    return turn < _TALLIES.always_watched or turn % _TALLIES.then_watched_every == 0


@routine
def count_parents(replica: Replica, tally: Floats) -> None:
    """Add 1 to `tally[node, bit]` for each member of each table part."""
    for node in range(len(tally)):
        part = replica.part[node]
        while part:
            tally[node, lowest_bit(part)] += 1.0
            part &= part - 1


@routine
def try_reserves(
    lookups: Lookups,
    reserves: Parents,
    replica: Replica,
    tallies: Tallies,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """Tally, for some of the nodes, the chance that each reserve would join their parents."""
    tally, family, stride = tallies.tally[HOT_RESERVES], scratch.family, _TALLIES.reserve_stride
    for node in range(tallies.sweeps[WATCHED] % stride, len(tally), stride):
        count = list_parents(lookups.tables, replica, node, replica.part[node], family)
        current = family_weight(lookups.tables, replica, node)
        if count == replica.extras.shape[1]:  # at the limit, it must take another's place
            count -= 1
            family[below(stream, count + 1)] = family[count]
        for place in range(reserves.shape[1]):
            family[count] = reserves[node, place]
            if replica.time[family[count]] >= replica.time[node]:
                continue
            held = has(family, count, family[count])
            gain = (
                math.inf if held else log_family(lookups.scorer, node, family, count + 1) - current
            )
            if gain > _TALLIES.least_reserve_gain:
                tally[node, place] += stride / (1.0 + math.exp(-gain))


@routine
def follow_extras(replica: Replica, sweep: int, followed: Ints) -> None:
    """Add to each extra's record the number of sweeps for which it has been held.

    `followed[node, place]` is a parent, the sweeps in which it was first and last seen in its
    current spell, and the sum. That sum grows with the error that the extra causes.
    """
    for node in range(len(followed)):
        for slot in range(replica.extra_count[node]):
            parent, records, place = replica.extras[node, slot], followed[node], 0
            for other in range(len(records)):
                if records[other, _PARENT] == parent:
                    place = other
                    break
                if records[other, _SUM] < records[place, _SUM]:
                    place = other
            record = records[place]
            if record[_PARENT] != parent:
                record[_PARENT], record[_FIRST], record[_SUM] = parent, sweep, 0
            elif record[_LAST] < sweep - _TALLIES.longest_absence:
                record[_FIRST] = sweep
            record[_LAST] = sweep
            record[_SUM] += sweep - record[_FIRST] + 1


def followed_sums(followed: Ints) -> tuple[Ints, Ints]:
    """The parents in the records, and their sums."""
    return followed[..., _PARENT], followed[..., _SUM]
