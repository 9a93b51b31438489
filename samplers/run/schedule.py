"""The lengths of a run's rounds. They depend on the options and the draws, never on the clock."""

from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats

_FIRST_ROUND = 20
SHORTEST_WARM_UP, LONGEST_WARM_UP = 300, 3000
_PATIENCE = 32  # a warm-up lasts this many times as long as its last round with chains apart
_APART = 2.0  # standard deviations of the log score
_GROWTH = 1.4


class Round(NamedTuple):
    """A stretch of sweeps between two adaptations."""

    warm_up: bool
    thin: int
    draws: int

    @property
    def sweeps(self) -> int:
        return self.thin * self.draws


def planned_rounds(draws: int, sweeps: int | None, warm_up: int = 0) -> list[Round]:
    """The warm-up, which a fixed number of `sweeps` sets itself, then the round that counts."""
    kept = min(draws, sweeps or draws)
    thin, spare = divmod(sweeps or draws, kept)
    warm_up = _fixed_warm_up(sweeps) + spare if sweeps else warm_up
    return [*_doubling(_FIRST_ROUND, warm_up, draws), Round(False, thin, kept)]


def longest_warm_up(nodes: int) -> int:
    """The stopping rule cannot see a mode that no chain has found, so search is longest where
    modes hide and sweeps are cheap. Up to ten nodes, one block move covers the whole graph.
    """
    return SHORTEST_WARM_UP if nodes <= 10 else max(1260, 80_000 // nodes)


def prolonged(rounds: list[Round], log_score: Floats, longest: int) -> list[Round]:
    """Lengthen the warm-up if the chains were in different modes in `rounds[0]`, which has ended.

    A mode that took long to leave suggests others that take longer to find. `log_score` is that
    round's, as (imputation, chain, draw).
    """
    ended, *later, last = rounds
    gap, noise = np.ptp(log_score.mean(axis=2), axis=1).mean(), log_score.std(axis=2).mean()
    left = min(_PATIENCE * ended.sweeps, longest) - 2 * ended.sweeps
    if gap > 1 + _APART * noise and left > sum(x.sweeps for x in later):
        later = _doubling(2 * ended.sweeps, left, last.draws)
    return [ended, *later, last]


def wider(thin: int, keeping: bool) -> int:
    """The spacing of draws after a round that failed. Small steps pay only if draws are kept."""
    return max(thin + 1, round(_GROWTH * thin)) if keeping else 2 * thin


def _doubling(length: int, left: int, draws: int) -> list[Round]:
    """Rounds of warm-up that take `left` sweeps in all, each twice as long as the last."""
    rounds = []
    while left >= _FIRST_ROUND:
        length = left if left < 3 * length else length
        spacing = -(-length // draws)
        rounds.append(Round(True, spacing, length // spacing))
        left -= length
        length *= 2
    return rounds


def _fixed_warm_up(sweeps: int) -> int:
    """A fifth, but one round if that is no more than a third."""
    return min(max(sweeps // 5, _FIRST_ROUND), sweeps // 3)
