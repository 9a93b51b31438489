"""The state of one replica: birth times, and parent sets split into a table part and extras."""

from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline
from bayesnet._jit.primitives import lowest_bit
from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.tables import Tables
from bayesnet.scores.engine.scorer import Scorer, log_family


class Replica(NamedTuple):
    """Arrays over the nodes. A chain holds the same tuple with a leading axis of replicas."""

    time: Floats
    latest: Floats  # the latest time among the node's parents, or 0
    allowed: Ints  # the mask of its earlier candidates
    part: Ints  # the mask of the candidates that are its parents
    gain: Floats  # log f(all parents) less the table's weight of `part`
    extras: Parents  # its other parents, the required ones first
    extra_count: Ints


class Lookups(NamedTuple):
    """What the moves read but do not change."""

    tables: Tables
    scorer: Scorer
    required_count: Ints
    births: bool  # False for Friedman and Koller's prior, whose times are uniform on (0, 1)


class Scratch(NamedTuple):
    """Working space. Moves unpack the rows, each longer than the number of nodes."""

    ints: Ints
    floats: Floats
    family: Parents
    children: Parents  # (slot, node); only the first few rows are ever touched


def new_scratch(nodes: int, slots: int) -> Scratch:
    """Allocate working space for one thread."""
    length = nodes * (slots + 1) + 64
    return Scratch(
        np.zeros((8, length), np.int64),
        np.zeros((6, nodes + 64)),
        np.zeros(slots + 64, np.int16),
        np.empty((nodes, nodes), np.int16),
    )


@inline
def replica_of(chain: Replica, index: int) -> Replica:
    """A view of one of a chain's replicas."""
    return Replica(
        chain.time[index],
        chain.latest[index],
        chain.allowed[index],
        chain.part[index],
        chain.gain[index],
        chain.extras[index],
        chain.extra_count[index],
    )


@inline
def list_parents(tables: Tables, replica: Replica, node: int, part: int, out: Parents) -> int:
    """Write the parents that `node` has with table part `part`, and return their number."""
    count = replica.extra_count[node]
    for slot in range(count):
        out[slot] = replica.extras[node, slot]
    while part:
        out[count] = tables.candidates[node, lowest_bit(part)]
        part &= part - 1
        count += 1
    return count


@inline
def has(parents: Parents, count: int, node: int) -> bool:
    """Whether `node` is among `parents[:count]`."""
    found = False
    for slot in range(count):
        found |= parents[slot] == node
    return found


@inline
def gain_of(lookups: Lookups, replica: Replica, node: int, part: int, family: Parents) -> float:
    """The gain that `node` would have with table part `part`."""
    entry = lookups.tables.start[node] + part
    if replica.extra_count[node] == lookups.required_count[node] and lookups.tables.exact[entry]:
        return 0.0
    count = list_parents(lookups.tables, replica, node, part, family)
    return log_family(lookups.scorer, node, family, count) - lookups.tables.weight[entry]


@inline
def family_weight(tables: Tables, replica: Replica, node: int) -> float:
    """The log weight of the parents that `node` has."""
    return tables.weight[tables.start[node] + replica.part[node]] + replica.gain[node]


@inline
def heated(gain: float, beta: float) -> float:
    """Only positive gains are heated, which keeps hot graphs sparse."""
    return beta * gain if gain > 0.0 else gain


@inline
def latest_parent(tables: Tables, replica: Replica, node: int, part: int) -> float:
    """The latest time among the parents that `node` would have with table part `part`."""
    latest = 0.0
    for slot in range(replica.extra_count[node]):
        latest = max(latest, replica.time[replica.extras[node, slot]])
    while part:
        latest = max(latest, replica.time[tables.candidates[node, lowest_bit(part)]])
        part &= part - 1
    return latest


@inline
def earlier_candidates(tables: Tables, time: Floats, node: int) -> int:
    """The mask of the candidates of `node` that are born before it."""
    mask = 0
    for bit in range(tables.size[node]):
        mask |= int(time[tables.candidates[node, bit]] < time[node]) << bit
    return mask
