"""Counting, as the chains run, how often candidates, reserves and extras are wanted as parents."""

import math

import numpy as np

from bayesnet._jit.compiling import routine
from bayesnet._jit.primitives import Stream, below, lowest_bit
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.replica import Lookups, Replica, family_weight, has, list_parents
from bayesnet.scores.engine.scorer import log_family

_STRIDE = 4  # reserves cost a score each, so a sweep looks at those of every fourth node
_PARENT, _FIRST, _LAST, _SUM = range(4)
_PLACES = 6
_GAP = 8  # sweeps for which an extra may be away, as when replicas swap, within one spell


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
    sweep: int,
    tally: Floats,
    family: Parents,
    stream: Stream,
) -> None:
    """Add to `tally[node, place]` the chance that a reserve would join the node's parents."""
    for node in range(sweep % _STRIDE, len(tally), _STRIDE):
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
            if gain > -8.0:
                tally[node, place] += _STRIDE / (1.0 + math.exp(-gain))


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
            elif record[_LAST] < sweep - _GAP:
                record[_FIRST] = sweep
            record[_LAST] = sweep
            record[_SUM] += sweep - record[_FIRST] + 1


def new_followed(nodes: int) -> Ints:
    """Empty records for `follow_extras`."""
    return np.zeros((nodes, _PLACES, 4), np.int64)


def followed_sums(followed: Ints) -> tuple[Ints, Ints]:
    """The parents in the records, and their sums."""
    return followed[..., _PARENT], followed[..., _SUM]
