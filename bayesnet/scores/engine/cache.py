"""A bounded table from sets of nodes to 64-bit values, shared by threads without locks.

A set is hashed twice, by XOR over random keys of its members and of an owner: once for its slot and
once, independently, for a 64-bit check. A slot holds the value and check XOR value, so an entry
torn by two writers fails the check like any other stranger. A newcomer takes the slot and moves
its holder next door, so that two sets in constant use do not keep evicting each other.

A table starts in a corner of its array, so that a short run touches few pages, and spreads as it
fills. The further bits of a slot are those of the check, which tells each entry where to move and
leaves the check at least 54 bits of its own. Racing with this can only lose or misplace entries.
"""

from functools import lru_cache

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Ints, Parents

# The header: where the slots start, masks for those in use and for all, and the entries evicted.
_START, _USED, _ALL, _EVICTED = range(4)
# Four keys for each node follow it.
_MEMBER, _OWNER = 4, 6
_FIRST_SLOTS = 2**13
# A table spreads once it has lost one entry for this many slots, when about a quarter are taken.
_SLOTS_PER_LOSS = 128


def cache_entries(nodes: int) -> int:
    """Room for each node's table of candidates, and for a few dozen sets with each other node."""
    return min(nodes * max(2**14, 64 * nodes), nodes << (nodes + 4), 2**23)


def new_cache(nodes: int, entries: int, spare: int = 0) -> Ints:
    """Make an empty cache of at most `entries` entries, followed by `spare` zeros."""
    slots = 1 << max(entries.bit_length() - 1, 1)
    start = 4 * (nodes + 1)
    # The system hands over zeroed pages as they are touched, so nothing is cleared here.
    cache = np.zeros(start + 2 * slots + spare, np.int64)
    cache[4:start] = _keys(nodes)
    cache[:_EVICTED] = start, 2 * (min(slots, _FIRST_SLOTS) - 1), 2 * (slots - 1)
    return cache


def checks_of(cache: Ints, owner: int, members: Parents) -> Ints:
    """The check that `locate` gives for each row of `members`, which is padded with -1."""
    keys = np.append(cache[_MEMBER + 1 : cache[_START] : 4], 0)
    return np.bitwise_xor.reduce(keys[members], axis=1) ^ cache[_OWNER + 4 * owner + 1]


@lru_cache(maxsize=8)
def _keys(nodes: int) -> Ints:
    keys = np.random.SFC64(0).random_raw(4 * nodes).view(np.int64)
    keys[::2] = keys[::2] & (2 * _FIRST_SLOTS - 1) | keys[1::2] & -2 * _FIRST_SLOTS
    return keys


@inline
def locate(cache: Ints, owner: int, members: Parents, count: int) -> tuple[int, int]:
    """The slot and the check of the set `members[:count]` as seen by `owner`."""
    slot, check = cache[_OWNER + 4 * owner], cache[_OWNER + 4 * owner + 1]
    for position in range(count):
        slot, check = extend(cache, slot, check, int(members[position]))
    return slot, check


@inline
def extend(cache: Ints, slot: int, check: int, member: int) -> tuple[int, int]:
    """The slot and the check of a set with one more member."""
    key = np.uint64(_MEMBER + 4 * member)
    return slot ^ cache[key], check ^ cache[key + np.uint64(1)]


@inline
def recall(cache: Ints, slot: int, check: int) -> tuple[bool, int]:
    """Whether the set is held, and if so its value."""
    entry = np.uint64(cache[_START] + (slot & cache[_USED]))
    value = cache[entry + np.uint64(1)]
    if cache[entry] ^ value == check:
        return True, value
    entry ^= np.uint64(2)
    value = cache[entry + np.uint64(1)]
    return cache[entry] ^ value == check, value


@inline
def remember(cache: Ints, slot: int, check: int, value: int) -> None:
    """Store a set's value."""
    entry = np.uint64(cache[_START] + (slot & cache[_USED]))
    beside, one = entry ^ np.uint64(2), np.uint64(1)
    evicts = cache[beside] != 0 and cache[entry] != 0
    if cache[entry]:
        cache[beside], cache[beside + one] = cache[entry], cache[entry + one]
    cache[entry], cache[entry + one] = check ^ value, value
    if cache[_USED] < cache[_ALL] and evicts:
        _note_eviction(cache)


@routine
def _note_eviction(cache: Ints) -> None:
    """Use four times as many slots, once enough entries have been lost."""
    used = cache[_USED]
    cache[_EVICTED] += 1
    if 2 * _SLOTS_PER_LOSS * cache[_EVICTED] < used:
        return
    wider = (4 * used + 6) & cache[_ALL]
    cache[_USED], cache[_EVICTED] = wider, 0
    for entry in range(cache[_START], cache[_START] + used + 2, 2):
        sealed, value = cache[entry], cache[entry + 1]
        home = entry + ((sealed ^ value) & (wider ^ used))
        cache[entry] = cache[entry + 1] = 0
        cache[home], cache[home + 1] = sealed, value
