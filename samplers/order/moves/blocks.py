"""Resampling the parents of several linked nodes at once, summing over all their orders.

The times are marginalised here, so the move is for beta = 1 and the times must be redrawn after.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import (
    Stream,
    accept,
    any_bit,
    bit_count,
    lowest_bit,
    rough_exp,
    uniform,
)
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.moves.times import list_ancestors
from bayesnet.samplers.order.replica import Lookups, Replica, Scratch, gain_of, list_parents
from bayesnet.samplers.order.tables import Neighbours, Tables, draw_part, log_total

_IMPOSSIBLE = -1e300  # finite, so that differences are never NaN
_MOVES = DIALS.moves
_ROUGH_LOG_TWO = 0.693
_LOG_SUM_REACH = 5.5  # beyond this gap, the log of a sum of two is taken as that of the larger


class BlockPlan(NamedTuple):
    """How blocks are chosen. None of it depends on the state, so the choice needs no correction."""

    seed_cdf: Floats  # by node
    link_weight: Floats  # by entry of `Neighbours`
    size_weight: Floats  # by number of nodes
    per_sweep: float


class Block(NamedTuple):
    """Working space. Sets of members are bit masks over their places in `node`."""

    node: Ints
    needs: Ints  # the members that must come earlier, because a fixed parent descends from them
    pinned: Ints  # 1 for a member that keeps all its parents
    usable: Ints  # (member, half of a set, its value): candidates that descend from none in it
    rest: Floats  # for each set of members, about the log weight of placing them last
    reach: Ints  # for each node of the graph, the members that it is or descends from
    part: Ints  # (2, member): the current and the proposed table parts
    gain: Floats
    above: Ints  # the members that each member descends from, in the graph being weighed
    placed: Ints
    level: Floats
    share: Floats


def new_block(nodes: int, size: int) -> Block:
    """Allocate working space for one thread and blocks of up to `size` nodes."""
    node, needs, pinned, above, placed = np.zeros((5, size), np.int64)
    return Block(
        node=node,
        needs=needs,
        pinned=pinned,
        usable=np.empty((size, 2, 2 << size // 2), np.int64),
        rest=np.empty(1 << size),
        reach=np.zeros(nodes, np.int64),
        part=np.zeros((2, size), np.int64),
        gain=np.zeros((2, size)),
        above=above,
        placed=placed,
        level=np.zeros(size),
        share=np.zeros(size),
    )


@routine
def resample_blocks(
    lookups: Lookups,
    neighbours: Neighbours,
    plan: BlockPlan,
    replica: Replica,
    block: Block,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """Make one sweep's block moves."""
    visited = scratch.ints[0]
    for node in range(len(replica.time)):
        visited[node] = -1
    for visit in range(int(plan.per_sweep + uniform(stream))):
        size = _choose_block(neighbours, plan, block, visit, scratch, stream)
        _describe_block(lookups, replica, block, size, visit, scratch, stream)
        _sum_orders(lookups.tables, block, size)
        current = _IMPOSSIBLE
        # The sums are the costly part for a large block, so it makes several proposals from them.
        proposals = _MOVES.least_proposals + (1 << size) // _MOVES.sums_per_proposal
        for attempt in range(min(proposals, _MOVES.most_proposals)):
            weight = _weigh_order(lookups, replica, block, size, min(attempt, 1), scratch, stream)
            if attempt == 0:
                current = weight
            elif accept(stream, weight - current):
                current = weight
                for member in range(size):
                    replica.part[block.node[member]] = block.part[1, member]
                    replica.gain[block.node[member]] = block.gain[1, member]


@inline
def _pick(weights: Floats, count: int, total: float, stream: Stream) -> int:
    """Draw an index below `count` by weight. Rounding never selects a weight of zero."""
    left = uniform(stream) * total
    chosen = -1
    for index in range(count):
        if weights[index] > 0.0:
            chosen = index
            left -= weights[index]
            if left < 0.0:
                break
    return chosen


@inline
def _bisect(cdf: Floats, value: float) -> int:
    low, high = 0, len(cdf) - 1
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if cdf[middle] < value else (low, middle)
    return low


@inline
def _choose_block(
    neighbours: Neighbours,
    plan: BlockPlan,
    block: Block,
    visit: int,
    scratch: Scratch,
    stream: Stream,
) -> int:
    """Grow a block from a seed along weighted links, mark it as visited, and return its size."""
    visited, frontier, place = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    weight = scratch.floats[0]
    wanted = _pick(plan.size_weight, len(plan.size_weight), 1.0, stream)
    node = _bisect(plan.seed_cdf, uniform(stream))
    size = width = 0
    total = 0.0
    while True:
        block.node[size], block.reach[node], visited[node] = node, 1 << size, visit
        size += 1
        if size == wanted:
            return size
        for entry in range(neighbours.start[node], neighbours.start[node + 1]):
            other = neighbours.node[entry]
            if visited[other] != visit:
                if not (0 <= place[other] < width and frontier[place[other]] == other):
                    place[other], frontier[width], weight[width] = width, other, 0.0
                    width += 1
                weight[place[other]] += plan.link_weight[entry]
                total += plan.link_weight[entry]
        chosen = _pick(weight, width, total, stream)
        if chosen < 0:
            return size
        node = frontier[chosen]
        total -= weight[chosen]
        weight[chosen] = 0.0


@inline
def _reach(
    tables: Tables, replica: Replica, block: Block, node: int, visit: int, scratch: Scratch
) -> int:
    """The members that `node` descends from once the edges into the block are cut."""
    visited, stack, found = scratch.ints[0], scratch.ints[1], scratch.ints[2]
    if visited[node] != visit:
        family = scratch.family
        for i in range(
            list_ancestors(tables, replica, node, visit, visited, stack, found, 0, family)
        ):
            mask = 0
            for slot in range(
                list_parents(tables, replica, found[i], replica.part[found[i]], family)
            ):
                mask |= block.reach[family[slot]]
            block.reach[found[i]] = mask
    return block.reach[node]


@inline
def _describe_block(
    lookups: Lookups,
    replica: Replica,
    block: Block,
    size: int,
    visit: int,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """Reduce acyclicity of the whole graph to constraints among the members."""
    tables, behind = lookups.tables, scratch.ints[3]
    # A new table part often clashes with extras, and one clash would reject the whole block.
    pin = uniform(stream) < _MOVES.pinned_share
    for member in range(size):
        node = block.node[member]
        block.part[0, member], block.gain[0, member] = replica.part[node], replica.gain[node]
        pinned = pin and replica.extra_count[node] > lookups.required_count[node]
        needs = 0
        for other in range(size):
            behind[other] = 0
        for slot in range(replica.extra_count[node] + tables.size[node]):
            bit = slot - replica.extra_count[node]
            parent = replica.extras[node, slot] if bit < 0 else tables.candidates[node, bit]
            reach = _reach(tables, replica, block, int(parent), visit, scratch)
            if bit < 0 or (pinned and replica.part[node] >> bit & 1):
                needs |= reach
            while bit >= 0 and not pinned and reach:
                behind[lowest_bit(reach)] |= 1 << bit
                reach &= reach - 1
        block.needs[member], block.pinned[member] = needs, pinned
        usable = block.usable[member]
        usable[0, 0] = usable[1, 0] = (1 << tables.size[node]) - 1
        for other in range(size):
            row = usable[0] if other < size >> 1 else usable[1]
            filled = 1 << (other if other < size >> 1 else other - (size >> 1))
            for members in range(filled):
                row[filled + members] = row[members] & ~behind[other]


@inline
def _usable(block: Block, size: int, member: int, unplaced: int) -> int:
    """The candidates open to `member` when it is the first of `unplaced`."""
    half = size >> 1
    low = block.usable[member, 0, unplaced & ((1 << half) - 1)]
    return low & block.usable[member, 1, unplaced >> half]


@inline
def _sum_orders(tables: Tables, block: Block, size: int) -> None:
    """Fill `block.rest`. The logarithm of a sum is approximated; `_weigh_order` corrects that."""
    rest, everyone = block.rest, (1 << size) - 1
    for members in range(everyone + 1):
        rest[members] = _IMPOSSIBLE
    rest[0] = 0.0
    for later in range(everyone):
        base, others = rest[later], everyone & ~later
        while others:
            member = lowest_bit(others)
            others &= others - 1
            unplaced = later | 1 << member
            if block.needs[member] & unplaced == 0:
                usable = _usable(block, size, member, unplaced)
                term = base + log_total(tables, block.node[member], usable)
                near = max(1.0 - abs(term - rest[unplaced]) * (1 / _LOG_SUM_REACH), 0.0)
                near *= near
                rest[unplaced] = max(term, rest[unplaced]) + _ROUGH_LOG_TWO * near * near


@inline
def _weigh_order(
    lookups: Lookups,
    replica: Replica,
    block: Block,
    size: int,
    row: int,
    scratch: Scratch,
    stream: Stream,
) -> float:
    """Draw an order for the current parents (row 0), or an order and new parents (row 1).

    Returns the log of target over proposal. The target gives a graph's orders the law of placing
    a uniform choice of the ready members at each step, so that no graph counts more than once.
    """
    tables = lookups.tables
    unplaced = (1 << size) - 1
    if row == 0:
        for member in range(size):
            block.above[member] = _members_above(tables, block, member, block.part[0, member])
    ratio, gain = 1.0, 0.0
    for step in range(size):
        total = _fill_shares(tables, block, size, unplaced)
        if row == 0:
            member = any_bit(_ready(block, size, unplaced), stream)
        else:
            member = _pick(block.share, size, total, stream)
            node, part = block.node[member], block.part[0, member]
            if not block.pinned[member]:
                usable = _usable(block, size, member, unplaced)
                part = draw_part(tables, node, usable, -1, part, stream)
                if part < 0:
                    return -math.inf
            block.part[1, member] = part
            block.above[member] = _members_above(tables, block, member, part)
            block.gain[1, member] = gain_of(lookups, replica, node, part, scratch.family)
        ratio *= total / block.share[member]
        gain += block.level[member]
        block.placed[step] = unplaced
        block.share[member] = 0.0
        unplaced &= ~(1 << member)
    for step in range(size):
        ratio /= bit_count(_ready(block, size, block.placed[step]))
        gain += block.gain[row, step]
    return math.log(ratio) + gain


@inline
def _fill_shares(tables: Tables, block: Block, size: int, unplaced: int) -> float:
    """Weigh each member as the next to be placed, and return the sum, which is close to 1."""
    total = 0.0
    others = unplaced
    while others:
        member = lowest_bit(others)
        others &= others - 1
        level = log_total(tables, block.node[member], _usable(block, size, member, unplaced))
        level += block.rest[unplaced & ~(1 << member)] - block.rest[unplaced]
        ready = block.needs[member] & unplaced == 0
        share = rough_exp(max(level, _MOVES.log_block_floor)) if ready else 0.0
        block.level[member], block.share[member] = level, share
        total += share
    return total


@inline
def _members_above(tables: Tables, block: Block, member: int, part: int) -> int:
    above = block.needs[member]
    while part:
        above |= block.reach[tables.candidates[block.node[member], lowest_bit(part)]]
        part &= part - 1
    return above


@inline
def _ready(block: Block, size: int, unplaced: int) -> int:
    ready = 0
    for member in range(size):
        ready |= int(block.above[member] & unplaced == 0) << member
    return ready & unplaced
