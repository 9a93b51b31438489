"""The moves of the best-order score search: reinsertion, and the kicks that leave its optima."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._jit.primitives import Stream, below, uniform
from bayesnet._jit.references import reference
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.search.boss.best_parents import (
    IMPOSSIBLE,
    TOLERANCE,
    Families,
    call_refit,
    changes_of,
    draft_without,
    find,
    hopeful_changes_of,
    is_crowded,
    members_of,
    score_of,
)
from bayesnet.search.boss.survey import survey

# The entries of `Search.counters`. STRAYS are the kicks that ended with another score.
LOADED, SURVEYED, FITTED, HEAD, TAIL, MOVES, KICKS, STRAYS, ON_TRIAL = range(9)
# Why `advance` returned.
PAUSED, FINISHED, CROWDED = range(3)
_UNRELATED, _WANTED, _PARENT = range(3)
_TIE = TOLERANCE / 100
# A node stops looking further along the order after more setbacks in a row than this.
_PATIENCE, _PATIENCE_AFTER_KICK = 5, 1
_LONGEST_KICK = 6
_FORCED_SHARE = 0.1


class Search(NamedTuple):
    """An order, each node's family in it, and the state to go back to if a kick fails."""

    order: Parents
    position: Ints
    family: Ints
    kept_order: Parents
    kept_family: Ints
    # [u, v]: whether u is a parent of v, or might improve v's family if it came earlier.
    links: NDArray[np.uint8]
    # A ring of the nodes whose surroundings changed since they were last moved.
    queue: Parents
    queued: Flags
    # By position: the families of the node that moves there, and of the node that it passes.
    mover: Ints
    passed: Ints
    # The key of the family that each node had at its last survey.
    surveyed: Ints
    gains: Floats
    counters: Ints
    stream: Stream


def new_search(order: Ints, stream: Stream) -> Search:
    """Allocate a search that has not yet loaded its families."""
    size = len(order)
    return Search(
        order=order.astype(np.int16),
        position=np.argsort(order),
        family=np.zeros(size, np.int64),
        kept_order=np.zeros(size, np.int16),
        kept_family=np.zeros(size, np.int64),
        links=np.zeros((size, size), np.uint8),
        queue=np.zeros(size, np.int16),
        queued=np.zeros(size, np.bool_),
        mover=np.zeros(size, np.int64),
        passed=np.zeros(size, np.int64),
        surveyed=np.zeros(size, np.int64),
        gains=np.zeros(size),
        counters=np.zeros(ON_TRIAL + 1, np.int64),
        stream=stream,
    )


@kernel
def advance(own: Search, known: Families, start: Parents, steps: int) -> int:
    """Do what the counters leave: load `start`, survey, fit, move the queued nodes, and kick.

    The outcome does not depend on how the work is cut into `steps`.
    """
    search, families = reference(own), reference(known)
    counters, size = search.counters, len(search.order)
    if not counters[LOADED]:
        for node in search.order:
            search.family[node] = find(families, node, _draft_row(families, start, node))
        counters[LOADED] = 1
    for _ in range(steps):
        if counters[SURVEYED] < size:
            node = search.order[counters[SURVEYED]]
            family = search.family[node]
            if search.surveyed[node] != families.table[family]["key"]:
                search.surveyed[node] = families.table[family]["key"]
                survey(families, family, search.order, counters[SURVEYED], search.gains)
            counters[SURVEYED] += 1
        elif counters[FITTED] < size:
            _refit_at(search, families, counters[FITTED])
            counters[FITTED] += 1
        elif not counters[ON_TRIAL] and is_crowded(families):
            return CROWDED
        elif counters[HEAD] < counters[TAIL]:
            node = search.queue[counters[HEAD] % size]
            counters[HEAD] += 1
            counters[MOVES] += 1
            _reinsert(search, families, node)
            search.queued[node] = False
        elif counters[ON_TRIAL]:
            _judge(search, families)
        elif counters[KICKS] > 0:
            _kick(search, families)
        else:
            return FINISHED
    return PAUSED


@inline
def _draft_row(families: Families, parents: Parents, node: int) -> int:
    count = 0
    for slot in range(parents.shape[1]):
        families.draft[count] = parents[node, slot]
        count += parents[node, slot] >= 0
    return count


@routine
def _assign(search: Search, families: Families, node: int, family: int, wake: bool) -> None:
    """Give `node` a family, and with `wake` queue it and the parents that it gains or loses."""
    old, links = search.family[node], search.links
    members, changes = families.members, families.changes
    for i in members_of(families, family):
        if wake and links[members[i], node] != _PARENT:
            _wake(search, members[i])
    for i in changes_of(families, old):
        links[changes[i]["enters"], node] = _UNRELATED
    for i in members_of(families, old):
        links[members[i], node] = _UNRELATED
    for i in hopeful_changes_of(families, family):
        links[changes[i]["enters"], node] = _WANTED
    for i in members_of(families, family):
        links[members[i], node] = _PARENT
    for i in members_of(families, old):
        if wake and links[members[i], node] != _PARENT:
            _wake(search, members[i])
    if wake and family != old:
        _wake(search, node)
    search.family[node] = family


@inline
def _wake(search: Search, node: int) -> None:
    if not search.queued[node]:
        search.queued[node] = True
        search.queue[search.counters[TAIL] % len(search.queue)] = node
        search.counters[TAIL] += 1


@inline
def _place(search: Search, node: int, at: int) -> None:
    search.order[at], search.position[node] = node, at


@routine
def _refit_at(search: Search, families: Families, at: int) -> bool:
    """Fit the node at this position to the order. False if no family fits."""
    node, on_trial = search.order[at], search.counters[ON_TRIAL] > 0
    family = call_refit(families.refit, families, search.family[node], search.position, at)
    if family != IMPOSSIBLE and (family != search.family[node] or not on_trial):
        _assign(search, families, node, family, on_trial)
    return family != IMPOSSIBLE


@inline
def _reinsert(search: Search, families: Families, node: int) -> None:
    """Move `node` to its best position. Ties go to the farthest, which explores plateaus."""
    home = best = search.position[node]
    best_gain = 0.0
    step = 1 if uniform(search.stream) < 0.5 else -1
    for _ in range(2):
        step = -step
        at, gain = _scan(search, families, node, step)
        if at != home and gain > best_gain - _TIE:
            best, best_gain = at, gain
    if best == home:
        return
    improved = best_gain > TOLERANCE
    step = 1 if best > home else -1
    for at in range(home + step, best + step, step):
        other = search.order[at]
        _place(search, other, at - step)
        if search.passed[at] != search.family[other]:
            _assign(search, families, other, search.passed[at], improved)
    _place(search, node, best)
    if search.mover[best] != search.family[node]:
        _assign(search, families, node, search.mover[best], improved)


@inline
def _scan(search: Search, families: Families, node: int, step: int) -> tuple[int, float]:
    """The best position for `node` on one side of its own, and the gain there."""
    position, own = search.position, search.family[node]
    home = best = position[node]
    gain = best_gain = 0.0
    patience = _PATIENCE_AFTER_KICK if search.counters[ON_TRIAL] else _PATIENCE
    setbacks = 0
    affected = _PARENT if step > 0 else _WANTED
    # For the nodes that it passes, the mover is as good as at the end of the order.
    position[node] = end = len(position) if step > 0 else -1
    turn = _next_turn(families, own, position, home, step)
    for at in range(home + step, end, step):
        other = search.order[at]
        theirs = search.family[other]
        if at == turn or search.links[node, other] == affected:
            before = score_of(families, own) + score_of(families, theirs)
            if at == turn:
                own = call_refit(families.refit, families, own, position, at + (step > 0))
                turn = _next_turn(families, own, position, at, step)
            if search.links[node, other] == affected:
                theirs = call_refit(families.refit, families, theirs, position, at)
            change = score_of(families, own) + score_of(families, theirs) - before
            gain += change
            setbacks = 0 if gain > best_gain - TOLERANCE else setbacks + (change < -TOLERANCE)
            if setbacks > patience or gain == -math.inf:
                break
        search.mover[at], search.passed[at] = own, theirs
        if gain > best_gain - _TIE:
            best, best_gain = at, gain
    position[node] = home
    return best, best_gain


@routine
def _next_turn(families: Families, family: int, position: Ints, at: int, step: int) -> int:
    """The first position past `at` at which a moving node's own family can change."""
    if step < 0:
        turn = -1
        for i in members_of(families, family):
            turn = max(turn, position[families.members[i]])
        return turn
    turn = len(position)
    for i in hopeful_changes_of(families, family):
        place = position[families.changes[i]["enters"]]
        turn = min(turn, place if place > at else turn)
    return turn


@inline
def _kick(search: Search, families: Families) -> None:
    """Remember the state, then disturb the graph along a short walk from a random node."""
    size, stream = len(search.order), search.stream
    for i in range(size):
        search.kept_order[i], search.kept_family[i] = search.order[i], search.family[i]
    search.counters[KICKS] -= 1
    search.counters[ON_TRIAL] = 1
    node = search.order[below(stream, size)]
    for _ in range(1 + int(uniform(stream) * _LONGEST_KICK)):
        entry = families.table[search.family[node]]
        if entry["count"] == 0 or uniform(stream) < _FORCED_SHARE:
            _force(search, families, node)
            continue
        parent = families.members[entry["first_member"] + below(stream, entry["count"])]
        first, last = search.position[parent], search.position[node]
        _tuck(search, families, first, last)
        for at in range(first, last + 1):
            if not _refit_at(search, families, at):
                _restore(search, families)
                return
        if uniform(stream) < 0.5:
            node = parent


@inline
def _force(search: Search, families: Families, node: int) -> None:
    """Add or drop a random parent whatever it costs, and climb from there.

    This finds parents that help only together, and better stand-ins for a weak one.
    """
    family, home = search.family[node], search.position[node]
    drop = families.table[family]["count"] > 0 and uniform(search.stream) < 0.5
    u, seen = node, 0.0
    for at in range(home):
        other = search.order[at]
        if families.candidates[node, other] and (search.links[other, node] == _PARENT) == drop:
            seen += 1.0
            u = other if uniform(search.stream) * seen < 1.0 else u
    if u != node:
        count = draft_without(families, family, u)
        families.draft[count] = u
        forced = find(families, node, count + (not drop))
        if score_of(families, forced) > -math.inf:
            fitted = call_refit(families.refit, families, forced, search.position, home)
            _assign(search, families, node, fitted, True)


@inline
def _tuck(search: Search, families: Families, first: int, last: int) -> None:
    """Put the node at `last`, with its ancestors in between, before the node at `first`."""
    leads, staying = search.mover, search.passed
    for at in range(first, last + 1):
        leads[at] = at == last
    for at in range(last, first, -1):
        if leads[at]:
            for i in members_of(families, search.family[search.order[at]]):
                leads[search.position[families.members[i]]] = True
    count = 0
    for at in range(first, last + 1):
        if leads[at] and at > first:
            _place(search, search.order[at], at - count)
        else:
            staying[count] = search.order[at]
            count += 1
    for i in range(count):
        _place(search, staying[i], last + 1 - count + i)


@inline
def _judge(search: Search, families: Families) -> None:
    """Keep the optimum that the kick led to, unless it is worse."""
    gain = 0.0
    for node in range(len(search.order)):
        now, kept = search.family[node], search.kept_family[node]
        if now != kept:
            gain += score_of(families, now) - score_of(families, kept)
    search.counters[STRAYS] += abs(gain) > TOLERANCE
    if gain < -_TIE:
        _restore(search, families)
    search.counters[ON_TRIAL] = 0


@routine
def _restore(search: Search, families: Families) -> None:
    for at in range(len(search.order)):
        node = search.kept_order[at]
        _place(search, node, at)
        if search.family[node] != search.kept_family[node]:
            _assign(search, families, node, search.kept_family[node], False)
