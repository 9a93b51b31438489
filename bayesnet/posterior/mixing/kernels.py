"""Compiled loops over indicators that hold one bit for each draw."""

import numpy as np
from numpy.typing import NDArray

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import bit_count
from bayesnet._utils.arrays import Floats, Ints, Parents

# Words hold 63 bits and so stay non-negative, which uncompiled code needs.
WORD = 63
EDGE, ADJACENCY, BLANKET = range(3)


@kernel
def mark_pairs(
    parents: Parents,
    relation: int,
    positions: Ints,
    rows: NDArray[np.int32],
    seen: int,
    first: int,
    bits: Ints,
) -> int:
    """Set a bit for each draw and each pair in `relation`; return the number of pairs seen.

    `rows` numbers the pairs from 1 as they are met. `bits` receives those after the `first`.
    """
    for draw in range(parents.shape[0]):
        word, bit = positions[draw] // WORD, 1 << (positions[draw] % WORD)
        for node in range(parents.shape[1]):
            for slot in range(parents.shape[2]):
                parent = int(parents[draw, node, slot])
                if parent < 0:
                    break
                # The slot itself stands for the child, and each earlier one for a co-parent.
                for other in range(0 if relation == BLANKET else slot, slot + 1):
                    a, b = parent, node if other == slot else int(parents[draw, node, other])
                    if relation != EDGE and a > b:
                        a, b = b, a
                    if rows[a, b] == 0:
                        seen += 1
                        rows[a, b] = seen
                    row = rows[a, b] - 1 - first
                    if 0 <= row < bits.shape[0]:
                        bits[row, word] |= bit
    return seen


@kernel
def add_autocovariances(bits: Ints, rows: Ints, sums: Floats, length: int, out: Floats) -> None:
    """Add to `out[i, lag]` the centred lagged products of each segment of `bits[rows[i]]`."""
    words = (length + WORD - 1) // WORD
    for i in range(rows.size):
        row = rows[i]
        for segment in range(sums.shape[1]):
            total = sums[row, segment]
            if total == 0 or total == length:
                continue
            start, mean, overlap = segment * words, total / length, 2 * total
            for lag in range(out.shape[1]):
                both = _coincidences(bits, row, start, start + words, lag)
                out[i, lag] += both - mean * overlap + (length - lag) * mean * mean
                back = length - 1 - lag
                overlap -= (bits[row, start + lag // WORD] >> (lag % WORD)) & 1
                overlap -= (bits[row, start + back // WORD] >> (back % WORD)) & 1


@inline
def _coincidences(bits: Ints, row: int, start: int, stop: int, lag: int) -> int:
    """The number of set bits that have another set bit `lag` places later."""
    skip, shift = lag // WORD, lag % WORD
    count, carry = 0, 0
    for word in range(stop - 1, start + skip - 1, -1):
        later = bits[row, word]
        count += bit_count(bits[row, word - skip] & (later >> shift | carry))
        carry = (later & ((1 << shift) - 1)) << (WORD - shift)
    return count
