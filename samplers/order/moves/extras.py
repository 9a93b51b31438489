"""Births and deaths of extra parents: those that a node's table does not hold."""

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.primitives import (
    Stream,
    accept_scaled,
    any_bit,
    below,
    bit_count,
    lowest_bit,
    uniform,
)
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.moves.times import is_ancestor
from bayesnet.samplers.order.replica import (
    Lookups,
    Replica,
    Scratch,
    gain_of,
    has,
    heated,
    latest_parent,
)
from bayesnet.samplers.order.tables import Tables, candidate_bit

_MOVES = DIALS.moves


@routine
def update_extras(
    lookups: Lookups,
    reserves: Parents,
    tries: Floats,
    replica: Replica,
    beta: float,
    timed: bool,
    scratch: Scratch,
    stream: Stream,
) -> None:
    """For each node, propose births or deaths: about `tries[node]` times, or once if heated.

    `reserves` lists each node's likeliest non-candidates. If not `timed`, the times are
    marginalised and cycles are checked for, so that a node can gain a parent born long after it.
    """
    for node in range(len(replica.time)):
        scratch.ints[0, node] = -1
    visit, due = 0, uniform(stream)
    for node in range(lookups.tables.children):
        due += tries[node] if beta == 1.0 else 1.0
        while due >= 1.0:
            due -= 1.0
            visit += 1
            _update(lookups, reserves, replica, node, beta, timed, visit, scratch, stream)


@inline
def _update(
    lookups: Lookups,
    reserves: Parents,
    replica: Replica,
    node: int,
    beta: float,
    timed: bool,
    visit: int,
    scratch: Scratch,
    stream: Stream,
) -> None:
    tables, count = lookups.tables, replica.extra_count[node]
    allowed = replica.allowed[node] if timed else (1 << tables.size[node]) - 1
    part, factor = _propose(lookups, reserves, replica, node, allowed, stream)
    latest = latest_parent(tables, replica, node, part) if timed else 0.0
    if factor > 0.0 and latest < replica.time[node]:
        gain, start = gain_of(lookups, replica, node, part, scratch.family), tables.start[node]
        log_ratio = tables.weight[start + part] - tables.weight[start + replica.part[node]]
        log_ratio += heated(gain, beta) - heated(replica.gain[node], beta)
        if timed and lookups.births:
            log_ratio += latest - replica.latest[node]
        if accept_scaled(stream, log_ratio, factor) and (
            timed or not _closes_cycle(tables, replica, node, part, count, visit, scratch)
        ):
            replica.part[node], replica.gain[node], replica.latest[node] = part, gain, latest
            return
    replica.extra_count[node] = count


@inline
def _closes_cycle(
    tables: Tables, replica: Replica, node: int, part: int, count: int, visit: int, scratch: Scratch
) -> bool:
    """Whether a newcomer to `part`, or an extra beyond the first `count`, descends from `node`."""
    gained, births = part & ~replica.part[node], max(replica.extra_count[node] - count, 0)
    for turn in range(births + (gained != 0)):
        parent = (
            replica.extras[node, count + turn]
            if births
            else tables.candidates[node, lowest_bit(gained)]
        )
        if is_ancestor(tables, replica, node, parent, visit, scratch):
            return True
    return False


@inline
def _propose(
    lookups: Lookups, reserves: Parents, replica: Replica, node: int, allowed: int, stream: Stream
) -> tuple[int, float]:
    """Add or remove one or two extras, sometimes in exchange for a member of the table part.

    Returns the new table part, and the Hastings factor, which is 0 if the proposal fails.
    Restoring `extra_count` undoes it.
    """
    part, count = replica.part[node], replica.extra_count[node]
    optional = count - lookups.required_count[node]
    # Parents that help only together cannot come or go one at a time.
    moved = 1 + (uniform(stream) < _MOVES.double_share)
    birth = optional < moved or uniform(stream) > _MOVES.death_share
    if birth:
        if not _add_extras(lookups.tables, reserves, replica, node, moved, stream):
            return part, 0.0
        optional += moved
    else:
        count = _remove_extras(replica, node, optional, moved, stream)
    factor = _birth_over_death(
        reserves, node, replica.extras[node, count : count + moved], optional
    )
    factor = 1 / factor if birth else factor
    if uniform(stream) > _MOVES.exchange_share:
        return part, factor
    choices, opposite = (part, allowed & ~part) if birth else (allowed & ~part, part)
    factor *= bit_count(choices) / (bit_count(opposite) + 1)
    return part ^ 1 << any_bit(choices, stream) if choices else part, factor


@inline
def _add_extras(
    tables: Tables, reserves: Parents, replica: Replica, node: int, moved: int, stream: Stream
) -> bool:
    from_reserves = uniform(stream) < _MOVES.reserve_share
    for count in range(replica.extra_count[node], replica.extra_count[node] + moved):
        parent = below(stream, reserves.shape[1] if from_reserves else len(reserves))
        parent = int(reserves[node, parent]) if from_reserves else parent
        known = parent == node or candidate_bit(tables, node, parent) != 0
        known |= has(replica.extras[node], count, parent)
        if known or count == replica.extras.shape[1]:
            return False
        replica.extras[node, count], replica.extra_count[node] = parent, count + 1
    return True


@inline
def _remove_extras(replica: Replica, node: int, optional: int, moved: int, stream: Stream) -> int:
    """Move random extras to just past the end of the list, and return its new length."""
    extras, count = replica.extras[node], replica.extra_count[node]
    for turn in range(moved):
        count -= 1
        slot = count - below(stream, optional - turn)
        extras[slot], extras[count] = extras[count], extras[slot]
    replica.extra_count[node] = count
    return count


@inline
def _birth_over_death(reserves: Parents, node: int, parents: Parents, optional: int) -> float:
    """The chance of adding `parents` to make `optional` extras, over that of removing them."""
    nodes, width = reserves.shape
    from_any, from_reserves = 1 - _MOVES.reserve_share, _MOVES.reserve_share
    for turn in range(len(parents)):
        listed = 0
        for place in range(width):
            listed += reserves[node, place] == parents[turn]
        from_any *= (optional - turn) / nodes
        from_reserves *= (optional - turn) * listed / width
    birth_share = 1.0 if optional < 2 * len(parents) else 1 - _MOVES.death_share
    return (from_any + from_reserves) * birth_share / _MOVES.death_share
