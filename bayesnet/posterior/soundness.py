"""Checks that stored lists of nodes are graphs. Kernels index by them without looking."""

import zlib
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel
from bayesnet._utils.arrays import Ints, Parents

# Each feature opens its result anew, and a checksum costs far less than a search for cycles.
_passed: deque[tuple[object, ...]] = deque(maxlen=16)


def sound_lists(name: str, values: NDArray[Any], *, directed: bool) -> Parents:
    """Lists (chain, draw, node, slot) as kernels take them.

    Raises
    ------
    ValueError
        Unless every draw is a DAG or, if not `directed`, has each of its edges at both ends.
    """
    with np.errstate(invalid="ignore"):
        lists = np.require(values, np.int16, ["C", "W"]) if values.dtype.kind in "iuf" else None
    if lists is None or (values.dtype != np.int16 and not np.array_equal(lists, values)):
        raise ValueError(f"The result is damaged: its {name} are not the numbers of nodes.")
    key = (directed, lists.shape, zlib.crc32(lists))
    if key not in _passed:
        chains, draws, size, slots = lists.shape
        rows = lists.reshape(chains * draws, size, slots)
        if (row := _first_unsound(rows, directed, *np.zeros((3, size), np.int64))) >= 0:
            raise ValueError(
                f"The result is damaged: the {name} in draw {row % draws} of chain {row // draws} "
                "do not make a legal graph."
            )
        _passed.append(key)
    return lists


@kernel
def _first_unsound(lists: Parents, directed: bool, seen: Ints, children: Ints, sinks: Ints) -> int:
    stamp = 0
    for draw in range(len(lists)):
        for node in range(lists.shape[1]):
            children[node] = 0
        for node in range(lists.shape[1]):
            stamp += 1
            seen[node], ended = stamp, False
            for slot in range(lists.shape[2]):
                other = lists[draw, node, slot]
                if other == -1:
                    ended = True
                    continue
                if ended or not 0 <= other < lists.shape[1] or seen[other] == stamp:
                    return draw
                if not directed and not _holds(lists[draw, other], node):
                    return draw
                seen[other] = stamp
                children[other] += 1
        if directed and not _is_acyclic(lists[draw], children, sinks):
            return draw
    return -1


@inline
def _holds(listed: Parents, node: int) -> bool:
    found = False
    for member in listed:
        found |= member == node
    return found


@inline
def _is_acyclic(parents: Parents, children: Ints, sinks: Ints) -> bool:
    """Whether taking away sinks leaves nothing."""
    count = done = 0
    for node in range(len(parents)):
        sinks[count] = node
        count += children[node] == 0
    while done < count < len(parents):
        for parent in parents[sinks[done]]:
            if parent < 0:
                break
            children[parent] -= 1
            if children[parent] == 0:
                sinks[count] = parent
                count += 1
        done += 1
    return count == len(parents)
