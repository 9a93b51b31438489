"""The best parents of a node among its predecessors, by steepest ascent over remembered families.

A family is stored once, with the changes (add, drop or swap a parent) that may raise its score,
whatever the order. Fitting it to an order then means following the best change that the order
allows, and a change is scored only when it is first wanted.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.addresses import HOLDER, INT, INTS, Address, Convention
from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Flags, Ints, Parents
from bayesnet.scores.engine.cache import extend, locate
from bayesnet.scores.engine.scorer import Scorer, log_family, recall_weight
from bayesnet.search.boss.screen import Screen, explain, likelihood_gain

# Smaller differences between scores are rounding errors.
TOLERANCE = 1e-6
# The family in slot 0, whose score is minus infinity.
IMPOSSIBLE = 0
NOBODY = -1
_UNSCORED = -2
_UNLISTED = -1
# How far, in nats, the screen's estimate of a gain may fall short.
_SLACK = 1.0
_LARGE_FAMILY = 12
# The entries of `Families.used`.
_FAMILIES, _MEMBERS, _CHANGES = range(3)

_FAMILY = np.dtype(
    [
        ("key", np.int64),
        ("score", np.float64),
        ("node", np.int16),
        ("count", np.int16),
        ("first_member", np.int32),
        ("first_change", np.int32),
        ("change_count", np.int16),
        # The changes that proved no good are moved behind this many others.
        ("hopeful_count", np.int16),
    ]
)
# Dropping a parent has `enters` equal to `leaves`. Until it is scored, `gain` is optimistic.
_CHANGE = np.dtype([("gain", np.float32), ("enters", np.int16), ("leaves", np.int16)])


class Families(NamedTuple):
    """A hash table of families, each known by its slot, and the lists that they point into."""

    table: NDArray[Any]
    members: Parents
    changes: NDArray[Any]
    used: Ints
    # A family's key is the exclusive or of the salts of its parents and of `size + node`.
    salts: Ints
    # [node, u]: u is worth trying as a parent of node.
    candidates: Flags
    required: Flags
    # The parents of the family to be scored next.
    draft: Parents
    screen: Screen
    scorer: Scorer
    # The scorer's number for each of the search's nodes, and the draft in those numbers.
    columns: Ints
    translated: Parents
    # Of `refit`, which if called directly would be compiled again into each of its callers.
    refit: Address


_REFIT = Convention(INT, HOLDER, INT, INTS, INT)
call_refit = _REFIT.call


def new_families(
    slots: int, candidates: Flags, required: Flags, screen: Screen, scorer: Scorer, columns: Ints
) -> Families:
    """Make an empty table. `slots` is a power of two."""
    size = len(candidates)
    table = np.zeros(slots, _FAMILY)
    table[IMPOSSIBLE] = (-1, -np.inf, 0, 0, 0, 0, 0, 0)
    families = Families(
        table=table,
        members=np.empty(16 * slots + 2 * size * len(screen.factor), np.int16),
        changes=np.empty(32 * slots, _CHANGE),
        used=np.zeros(3, np.int64),
        salts=_salts(size),
        candidates=candidates,
        required=required,
        draft=np.empty(size + 1, np.int16),
        screen=screen,
        scorer=scorer,
        columns=columns,
        translated=np.empty(size + 1, np.int16),
        refit=0,
    )
    return families._replace(refit=_REFIT.address(refit, families))


@lru_cache(maxsize=8)
def _salts(size: int) -> Ints:
    return np.random.default_rng(0).integers(2**63, size=2 * size)


def parents_of(families: Families, chosen: Ints, slots: int) -> Parents:
    """The padded parent lists of the chosen families."""
    entries = families.table[chosen]
    rows, places = np.nonzero(np.arange(slots) < entries["count"][:, None])
    parents = np.full((len(chosen), slots), -1, np.int16)
    parents[rows, places] = families.members[entries["first_member"][rows] + places]
    return parents


@inline
def is_crowded(families: Families) -> bool:
    """Whether to start a new table. A full one is safe, but finds no further family."""
    slots, used = len(families.table), families.used
    spare_members = len(families.members) - used[_MEMBERS]
    return 2 * used[_FAMILIES] > slots or spare_members < 8 * slots or used[_CHANGES] > 16 * slots


@inline
def score_of(families: Families, family: int) -> float:
    """The family's score plus log prior."""
    return families.table[family]["score"]


@inline
def members_of(families: Families, family: int) -> range:
    """Where in `members` the family's parents are."""
    first = families.table[family]["first_member"]
    return range(first, first + families.table[family]["count"])


@inline
def changes_of(families: Families, family: int) -> range:
    """Where in `changes` the family's are."""
    first = families.table[family]["first_change"]
    return range(first, first + families.table[family]["change_count"])


@inline
def hopeful_changes_of(families: Families, family: int) -> range:
    """Where those are that may improve it."""
    first = families.table[family]["first_change"]
    return range(first, first + families.table[family]["hopeful_count"])


@inline
def draft_without(families: Families, family: int, leaves: int) -> int:
    """Write the family's parents other than `leaves` into the draft, and return their number."""
    count = 0
    for i in members_of(families, family):
        families.draft[count] = families.members[i]
        count += families.members[i] != leaves
    return count


@routine
def score_draft(families: Families, node: int, count: int) -> float:
    """The score plus log prior of the first `count` of the draft as parents."""
    for i in range(count):
        families.translated[i] = families.columns[families.draft[i]]
    return log_family(families.scorer, families.columns[node], families.translated, count)


@routine
def find(families: Families, node: int, count: int) -> int:
    """The slot of the family whose parents are the first `count` of the draft."""
    table, used = families.table, families.used
    key = families.salts[len(families.candidates) + node]
    for i in range(count):
        key ^= families.salts[families.draft[i]]
    slot = key & (len(table) - 1)
    while table[slot]["key"] != 0:
        if table[slot]["key"] == key:
            return slot
        slot = (slot + 1) & (len(table) - 1)
    if 8 * used[_FAMILIES] > 7 * len(table) or used[_MEMBERS] + count > len(families.members):
        return IMPOSSIBLE
    entry = table[slot]
    entry["key"], entry["score"] = key, score_draft(families, node, count)
    entry["node"], entry["count"] = node, count
    entry["first_member"], entry["change_count"] = used[_MEMBERS], _UNLISTED
    for i in range(count):
        families.members[used[_MEMBERS] + i] = families.draft[i]
    used[_FAMILIES] += 1
    used[_MEMBERS] += count
    return slot


def refit(families: Families, family: int, position: Ints, limit: int) -> int:
    """Drop the parents at or past position `limit`, then climb to a local optimum before it."""
    table, changes, node = families.table, families.changes, families.table[family]["node"]
    count = _draft_before(families, family, position, limit)
    if count < table[family]["count"]:
        family = find(families, node, count)
    if table[family]["score"] == -math.inf:
        # A table of scores need not hold the subsets of its families.
        family = find(families, node, _keep_required(families, node, count))
    if table[family]["score"] == -math.inf:
        return IMPOSSIBLE
    while True:
        if table[family]["change_count"] == _UNLISTED:
            _list_changes(families, family)
        best = _best_change(families, family, position, limit)
        if best < 0:
            return family
        change = changes[best]
        count = draft_without(families, family, change["leaves"])
        families.draft[count] = change["enters"]
        following = find(families, node, count + (change["enters"] != change["leaves"]))
        if following == IMPOSSIBLE:
            return family
        family = following


@inline
def _best_change(families: Families, family: int, position: Ints, limit: int) -> int:
    """The best change that the order allows, or -1. Changes are scored until the best one is."""
    entry, changes = families.table[family], families.changes
    while True:
        best, best_gain = -1, TOLERANCE
        for i in hopeful_changes_of(families, family):
            gain = changes[i]["gain"] if position[changes[i]["enters"]] < limit else -math.inf
            if gain > best_gain:
                best, best_gain = i, gain
                if gain == math.inf:
                    break
        if best < 0 or changes[best]["leaves"] != _UNSCORED:
            return best
        change, enters = changes[best], changes[best]["enters"]
        change["gain"], change["leaves"] = best_use(families, family, enters)
        if not change["gain"] > 0.0:
            entry["hopeful_count"] -= 1
            last = changes[entry["first_change"] + entry["hopeful_count"]]
            change["gain"], change["leaves"] = last["gain"], last["leaves"]
            change["enters"], last["enters"] = last["enters"], enters


@inline
def _draft_before(families: Families, family: int, position: Ints, limit: int) -> int:
    count = 0
    for i in members_of(families, family):
        families.draft[count] = families.members[i]
        count += position[families.members[i]] < limit
    return count


@inline
def _keep_required(families: Families, node: int, count: int) -> int:
    kept = 0
    for i in range(count):
        families.draft[kept] = families.draft[i]
        kept += families.required[families.draft[i], node]
    return kept


@routine
def best_use(families: Families, family: int, u: int) -> tuple[float, int]:
    """The best gain from dropping, adding or swapping in `u`, and the parent that leaves.

    Swaps are tried when `u` cannot be added, as at the parent limit, and for an unscreened
    candidate also when adding it does not help.
    """
    node, draft = families.table[family]["node"], families.draft
    count = draft_without(families, family, u)
    is_parent = count < families.table[family]["count"]
    draft[count] = u
    best, best_leaves = -math.inf, NOBODY
    swaps = len(families.screen.correlation) == 0 and families.candidates[node, u]
    enough = score_of(families, family) + TOLERANCE if swaps else -math.inf
    # Each set to try is the whole draft less at most one, so most of its hash is shared.
    known, columns = families.scorer.cache, families.columns
    slot, check = locate(known, columns[node], draft, 0)
    for i in range(count + 1):
        slot, check = extend(known, slot, check, columns[draft[i]])
    for replaced in range(count, -1, -1):
        leaves, adding = draft[replaced], replaced == count and not is_parent
        place = (slot, check) if adding else extend(known, slot, check, columns[leaves])
        held, score = recall_weight(known, place[0], place[1])
        if not held:
            draft[replaced] = u
            score = score_draft(families, node, count + adding)
            draft[replaced] = leaves
        if score > best + TOLERANCE:
            best, best_leaves = score, NOBODY if adding else leaves
        if is_parent or (adding and score > enough):
            break
    return best - score_of(families, family), best_leaves


@routine
def _list_changes(families: Families, family: int) -> None:
    """List every candidate and parent, or with a screen only those that look promising."""
    entry, screen, draft = families.table[family], families.screen, families.draft
    node, count = entry["node"], entry["count"]
    candidates, first = families.candidates[node], families.used[_CHANGES]
    if first + len(candidates) >= len(families.changes):
        return
    for i in range(count):
        draft[i] = families.members[entry["first_member"] + i]
        candidates[draft[i]] = False
    screened = len(screen.correlation) > 0
    cost = threshold = 0.0
    if screened:
        explain(screen, node, draft, count)
        cost = _parent_cost(families, family)
        threshold = -math.expm1(-2.0 * max(cost - _SLACK, 0.5) / screen.rows)
        if cost == 0.0 and count > _LARGE_FAMILY:
            # At the limit a newcomer is tried in place of each parent, which here is too dear for
            # any that explains less than the weakest.
            threshold = 1.0
            for i in range(count):
                threshold = min(threshold, screen.shares[draft[i]])
            threshold = max(threshold, 1.0 / screen.rows)
    for u in range(len(candidates)):
        if (not screened or screen.shares[u] > threshold) and candidates[u]:
            gain = likelihood_gain(screen, screen.shares[u]) - cost if screened else math.inf
            _append_change(families, u, gain + _SLACK)
    for i in range(count):
        candidates[draft[i]] = True
        gain = cost - likelihood_gain(screen, screen.shares[draft[i]]) if cost > 0.0 else math.inf
        _append_change(families, draft[i], gain + _SLACK)
    entry["first_change"] = first
    entry["change_count"] = entry["hopeful_count"] = families.used[_CHANGES] - first


@inline
def _append_change(families: Families, u: int, gain: float) -> None:
    change = families.changes[families.used[_CHANGES]]
    change["gain"], change["enters"], change["leaves"] = gain, u, _UNSCORED
    families.used[_CHANGES] += change["gain"] > 0.0


@inline
def _parent_cost(families: Families, family: int) -> float:
    """What score and prior charge for one more parent, learnt by adding a useless one; else 0."""
    entry, screen = families.table[family], families.screen
    least = math.inf
    for u in range(len(screen.shares)):
        if families.candidates[entry["node"], u] and screen.shares[u] < least:
            families.draft[entry["count"]], least = u, screen.shares[u]
            if least * screen.rows < 1.0:
                break
    if least == math.inf:
        return 0.0
    loss = entry["score"] - score_draft(families, entry["node"], entry["count"] + 1)
    return loss + likelihood_gain(screen, least) if loss < math.inf else 0.0
