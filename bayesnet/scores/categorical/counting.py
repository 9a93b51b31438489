"""Kernels that count rows by the joint value of some categorical columns.

Weights are integers, so every sum is exact and all the ways of counting agree bit for bit.
"""

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._jit.simd import BLOCK_WORDS, intersect, overlap
from bayesnet._utils.arrays import Ints
from bayesnet.scores.engine.packing import COUNTING_FIELDS, MULTINOMIAL_FIELDS, PARENT_LIMIT

# The fields of a score with categorical columns.
(
    ROWS,  # a multiple of 4, padded with rows of weight 0
    LEVELS,  # [node]
    GROUP,  # [node]
    CODE_STARTS,  # [node]: where its column starts within CODES
    CODES,  # [column, row], four 16-bit codes to a word
    WEIGHTS,  # [group, row]
    BLOCKS,  # 0 if there are no bit masks
    BIT_STARTS,  # [node]: where its masks start within BITS, or -1
    BITS,  # [column, block, level, word]: the rows that have this level
    KEPT,  # [group, block, word]: the rows that count
) = range(COUNTING_FIELDS, MULTINOMIAL_FIELDS)

MOST_BIT_CELLS = 400
MOST_DENSE_CELLS = 2**16
# The scratch array `tally` starts with the list of columns to count by. The counts go here.
CELLS = 2 * PARENT_LIMIT
_MASKS = CELLS + MOST_BIT_CELLS
_KEYS = CELLS + MOST_DENSE_CELLS
_CHUNK_WORDS = 512


def tally_size(rows: int) -> int:
    """The scratch space that counting needs."""
    return max(_KEYS + _CHUNK_WORDS, CELLS + 10 * rows + 16)


@routine
def count_by_bits(ints: Ints, tally: Ints, group: int, members: int, cells: int) -> None:
    """Fill `cells` counts by intersecting bit masks. The first member varies slowest.

    The masks of each half of the members are built once, and each cell is one pair of them.
    """
    half, left = 0, 1
    while 2 * left * left <= cells:
        left *= ints[ints[LEVELS] + tally[half]]
        half += 1
    right = cells // left
    # A vector that straddles two of the processor's cache lines takes twice as long to load.
    first = _MASKS + (-(int(np.int64(tally.ctypes.data)) // 8 + _MASKS) & 7)
    second = first + left * BLOCK_WORDS
    for block in range(ints[BLOCKS]):
        kept = ints[KEPT] + (group * ints[BLOCKS] + block) * BLOCK_WORDS
        for side in range(2):
            start, masks = second if side else first, 1
            for word in range(BLOCK_WORDS):
                tally[np.uint64(start + word)] = -1
            intersect(tally, start, start, ints, kept)
            for position in range(half if side else 0, members if side else half):
                masks = _split(ints, tally, start, masks, tally[position], block)
        for i in range(left):
            for j in range(right):
                shared = overlap(tally, first + i * BLOCK_WORDS, second + j * BLOCK_WORDS)
                at = np.uint64(CELLS + i * right + j)
                tally[at] = shared + (tally[at] if block else 0)


@inline
def _split(ints: Ints, tally: Ints, start: int, masks: int, node: int, block: int) -> int:
    """Replace each mask by its part in each level of `node`, and return their new number."""
    levels = ints[ints[LEVELS] + node]
    bits = ints[BITS] + ints[ints[BIT_STARTS] + node] + block * levels * BLOCK_WORDS
    for mask in range(masks - 1, -1, -1):
        for level in range(levels - 1, -1, -1):
            part = start + (mask * levels + level) * BLOCK_WORDS
            intersect(tally, part, start + mask * BLOCK_WORDS, ints, bits + level * BLOCK_WORDS)
    return masks * levels


@routine
def count_densely(ints: Ints, tally: Ints, group: int, members: int, cells: int) -> None:
    """Fill `cells` counts in one pass over the rows. The first member varies slowest.

    Cell numbers fit 16 bits, so one multiplication advances four rows.
    """
    for cell in range(cells):
        tally[np.uint64(CELLS + cell)] = 0
    words = ints[ROWS] // 4
    codes, keys = ints.view(np.uint64), tally.view(np.uint64)
    for first in range(0, words, _CHUNK_WORDS):
        length = min(_CHUNK_WORDS, words - first)
        for word in range(length):
            keys[np.uint64(_KEYS + word)] = 0
        for position in range(members):
            levels = np.uint64(ints[ints[LEVELS] + tally[position]])
            column = np.uint64(ints[CODES] + ints[ints[CODE_STARTS] + tally[position]] + first)
            for word in range(length):
                at = np.uint64(_KEYS + word)
                keys[at] = keys[at] * levels + codes[column + np.uint64(word)]
        weights = ints[WEIGHTS] + group * ints[ROWS] + 4 * first
        for word in range(length):
            key = tally[np.uint64(_KEYS + word)]
            for lane in range(4):
                cell = (key >> (16 * lane)) & 0xFFFF
                tally[np.uint64(CELLS + cell)] += ints[np.uint64(weights + 4 * word + lane)]


@inline
def code_of(ints: Ints, node: int, row: int) -> int:
    """The level of one column in one row."""
    word = ints[np.uint64(ints[CODES] + ints[ints[CODE_STARTS] + node] + (row >> 2))]
    return (word >> (16 * (row & 3))) & 0xFFFF


@routine
def label_rows(ints: Ints, tally: Ints, members: int) -> int:
    """Number the joint values that occur of the columns `tally[:members]`, and count them.

    The label of a row goes to `tally[CELLS + rows + row]`. Memory does not depend on the levels.
    """
    rows = ints[ROWS]
    keys = CELLS + rows
    for row in range(rows):
        tally[np.uint64(keys + row)] = 0
    bound = 1
    for position in range(members):
        levels = ints[ints[LEVELS] + tally[position]]
        column = ints[CODES] + ints[ints[CODE_STARTS] + tally[position]]
        for word in range(rows // 4):
            codes = ints[np.uint64(column + word)]
            for lane in range(4):
                at = np.uint64(keys + 4 * word + lane)
                tally[at] = tally[at] * levels + ((codes >> (16 * lane)) & 0xFFFF)
        bound *= levels
        if bound > 2**46 or (position == members - 1 and bound > rows):
            bound = _compress(tally, keys, rows)
    return bound


@inline
def _compress(tally: Ints, keys: int, rows: int) -> int:
    """Replace the keys by 0, 1, 2, ... in order of appearance, through a hash table."""
    table, bits = keys + rows, 1
    while 1 << bits < 2 * rows:
        bits += 1
    for entry in range(2 << bits):
        tally[np.uint64(table + entry)] = -1
    distinct = 0
    for row in range(rows):
        key = tally[keys + row]
        slot = (key % 2147483647 * 2654435761 & 0xFFFFFFFF) >> (32 - bits)
        while tally[table + 2 * slot] != key and tally[table + 2 * slot] >= 0:
            slot = (slot + 1) & ((1 << bits) - 1)
        if tally[table + 2 * slot] < 0:
            tally[table + 2 * slot], tally[table + 2 * slot + 1] = key, distinct
            distinct += 1
        tally[keys + row] = tally[table + 2 * slot + 1]
    return distinct


@routine
def count_sparsely(ints: Ints, tally: Ints, group: int, members: int) -> int:
    """Fill at most one count per row, for tables of any size. Returns their number."""
    rows = ints[ROWS]
    cells = label_rows(ints, tally, members)
    weights = ints[WEIGHTS] + group * rows
    for cell in range(cells):
        tally[np.uint64(CELLS + cell)] = 0
    for row in range(rows):
        cell = tally[np.uint64(CELLS + rows + row)]
        tally[np.uint64(CELLS + cell)] += ints[np.uint64(weights + row)]
    return cells
