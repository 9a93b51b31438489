"""Each node's table of weights over the subsets of its candidate parents, and draws from it."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, kernel
from bayesnet._jit.primitives import Stream, uniform
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents

# A weight is held as mantissa * exp(BAND * band) while it is summed, so that no sum underflows.
BAND = 200.0
_NEGLIGIBLE = -36.0  # a share below exp(-36) is lost in rounding


class Tables(NamedTuple):
    """A subset of node v's candidates is a bit mask; its entries are at `start[v] + mask`."""

    candidates: Parents  # (node, bit)
    size: Ints  # how many candidates each node has
    start: Ints
    weight: Floats  # log f(subset and required parents)
    exact: Flags  # False where `weight` is a guess, which the gain corrects
    partial: Floats  # log of the sum over the subsets of the low half; the halves change places
    total: Floats  # log of the sum over all subsets of the mask
    children: int  # the nodes from here on are only parents: born at time 0, and never moved


class Neighbours(NamedTuple):
    """For each node v, the nodes that are its candidates or have it as one."""

    start: Ints  # v's entries are start[v]:start[v + 1]
    node: Ints
    own_bit: Ints  # the neighbour's bit among v's candidates, or 0
    their_bit: Ints  # v's bit among the neighbour's candidates, or 0


@kernel
def add_subsets(sums: Floats, steps: int, done: int) -> None:
    """Add to each entry those of its subsets that differ from it only in the lowest `steps` bits.

    `sums` is (copy, mantissa or band, mask). A step reads one copy and writes the other, with the
    bits of the mask rotated by one, which makes it a single loop that compiles to vector code.
    """
    step_down, half = math.exp(-BAND), sums.shape[2] >> 1
    for step in range(done, done + steps):
        mantissa, band = sums[step & 1, 0], sums[step & 1, 1]
        new_mantissa, new_band = sums[~step & 1, 0], sums[~step & 1, 1]
        for i in range(half):
            even, odd, upper = np.uint64(2 * i), np.uint64(2 * i + 1), np.uint64(half + i)
            low, high, low_band, high_band = mantissa[even], mantissa[odd], band[even], band[odd]
            gap = low_band - high_band
            factor = 1.0 if gap == 0.0 else (step_down if abs(gap) == 1.0 else 0.0)
            new_mantissa[i], new_band[i] = low, low_band
            new_mantissa[upper] = low + factor * high if gap > 0.0 else high + factor * low
            new_band[upper] = max(low_band, high_band)


@inline
def log_total(tables: Tables, node: int, allowed: int) -> float:
    """The log of the summed weight of the subsets of `allowed`."""
    return tables.total[tables.start[node] + allowed]


@inline
def candidate_bit(tables: Tables, node: int, parent: int) -> int:
    """The mask of `parent` among the candidates of `node`, or 0 if it is not one."""
    mask = 0
    for bit in range(tables.size[node]):
        mask |= int(tables.candidates[node, bit] == parent) << bit
    return mask


@inline
def _share(log_share: float) -> float:
    return math.exp(log_share) if log_share > _NEGLIGIBLE else 0.0


@inline
def draw_part(
    tables: Tables, node: int, allowed: int, before: int, current: int, stream: Stream
) -> int:
    """Draw a subset of `allowed` by weight: the high half of its mask, then the low half.

    A draw that falls within `before`, a subset of `allowed`, returns `current` in its place.
    With `before` -1 none does, and `current` is only tried first. Returns -1 if rounding leaves
    no set.
    """
    start = tables.start[node]
    total = tables.total[start + allowed]
    left, kept = uniform(stream), 0.0
    if before >= 0 or current & ~allowed == 0:
        level = tables.total[start + before] if before >= 0 else tables.weight[start + current]
        if left < 1.0 + (level - total):  # a lower bound of the share
            return current
        kept = _share(level - total)
        left -= kept
        if left < 0.0:
            return current
    split = tables.size[node] >> 1
    low_bits, high_count = (1 << split) - 1, tables.size[node] - split
    low_allowed, high_allowed = allowed & low_bits, allowed >> split
    high = 0
    while True:
        share = _share(tables.partial[start + high + (low_allowed << high_count)] - total)
        if before < 0:
            share -= kept if high == current >> split else 0.0
        elif high & ~(before >> split) == 0:
            skipped = (before & low_bits) << high_count
            share -= _share(tables.partial[start + high + skipped] - total)
        if left < share:
            break
        left -= share
        high = (high - high_allowed) & high_allowed
        if high == 0:
            return -1
    low = 0
    while True:
        part = (high << split) + low
        if part & ~before if before >= 0 else part != current:
            left -= _share(tables.weight[start + part] - total)
            if left < 0.0:
                return part
        low = (low - low_allowed) & low_allowed
        if low == 0:
            return -1
