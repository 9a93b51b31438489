"""How draws are cut into segments, and indicators packed to match.

A segment is the first or the second half of the draws that one chain made on one imputation.
"""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Ints, Parents
from bayesnet.posterior.mixing.kernels import WORD, mark_pairs

_BLOCK_WORDS = 2**23  # 64 MB of indicators at a time


class Timeline:
    """The place of every draw in a packed indicator. Draws are numbered chain after chain.

    Attributes
    ----------
    segments : int array (imputation, half-chain, length)
        The draws of each segment. Those left over by odd counts are packed after the segments.
    positions : int array
        The bit that stands for each draw.
    """

    def __init__(
        self,
        chains: int,
        draws: int,
        imputation: ArrayLike | None = None,
        times: ArrayLike | None = None,
    ) -> None:
        labels = np.zeros(draws, np.int64) if imputation is None else np.asarray(imputation)
        order = np.arange(draws) if times is None else np.argsort(times)
        groups = [order[labels[order] == label] for label in np.unique(labels)]
        self.length = min(map(len, groups), default=0) // 2
        halves = [(own[: self.length], own[len(own) - self.length :]) for own in groups]
        within = np.array(halves, np.int64).reshape(len(groups), 1, 2, self.length)
        starts = draws * np.arange(chains)[:, None, None]
        self.segments = (starts + within).reshape(len(groups), 2 * chains, self.length)
        self.total = chains * draws

        count = len(groups) * 2 * chains
        self.segment_words = -(-self.length // WORD)
        offsets = WORD * self.segment_words * np.arange(count + 1)
        self.positions = np.full(self.total, -1, np.int64)
        self.positions[self.segments.ravel()] = (
            offsets[:-1, None] + np.arange(self.length)
        ).ravel()
        spare = self.total - self.segments.size
        self.positions[self.positions < 0] = offsets[-1] + np.arange(spare)
        self.words = count * self.segment_words + -(-spare // WORD)

    @staticmethod
    def of(
        chains: int, draws: int, imputation: Ints | None = None, times: Ints | None = None
    ) -> "Timeline":
        """A timeline that the verdict and all features of a run share, and must not change.

        `times` tells in which order the draws were made, if a selection may have shuffled them.
        """
        if times is not None and (times[1:] > times[:-1]).all():
            times = None
        keys = (None if x is None else tuple(x.tolist()) for x in (imputation, times))
        return _shared(chains, draws, *keys)

    def pack_events(self, rows: Ints, draws: Ints, count: int) -> Ints:
        """Pack `count` indicators, of which number `rows[i]` holds in `draws[i]`. No repeats."""
        bits = np.zeros((count, self.words), np.int64)
        word, shift = np.divmod(self.positions, WORD)
        np.add.at(bits.reshape(-1), rows * self.words + word[draws], (1 << shift)[draws])
        return bits

    def pack_pairs(self, parents: Parents, relation: int) -> Iterator[tuple[Ints, Ints]]:
        """Yield blocks of the pairs that are ever in `relation`, and their packed indicators.

        A symmetric relation lists each pair once, the lower node first.
        """
        size, slots = parents.shape[-2:]
        lists = np.require(parents.reshape(self.total, size, slots), np.int16, ["C", "W"])
        rows = np.zeros((size, size), np.int32)
        block_rows = min(size * size, max(1, _BLOCK_WORDS // max(1, self.words)))
        first = seen = 0
        while first == 0 or first < seen:
            bits = np.zeros((block_rows, self.words), np.int64)
            seen = mark_pairs(lists, relation, self.positions, rows, seen, first, bits)
            if first == 0:
                cells = np.flatnonzero(rows)
                pairs = np.empty((seen, 2), np.int64)
                pairs[rows.ravel()[cells] - 1] = np.column_stack(np.divmod(cells, size))
            yield pairs[first : first + len(bits)], bits[: seen - first]
            first += len(bits)


_shared = lru_cache(maxsize=2)(Timeline)
