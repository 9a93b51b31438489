"""The lengths of a run's rounds. They depend on the options and the draws, never on the clock."""

from typing import NamedTuple

_FIRST_ROUND = 20
LONGEST_WARM_UP = 3000


class Round(NamedTuple):
    """A stretch of sweeps between two adaptations."""

    warm_up: bool
    thin: int
    draws: int


def planned_rounds(
    nodes: int, draws: int, sweeps: int | None, longest: int = LONGEST_WARM_UP
) -> list[Round]:
    """The warm-up rounds, each twice as long as the last, then the first round that counts."""
    kept = min(draws, sweeps or draws)
    thin, spare = divmod(sweeps or draws, kept)
    left = _fixed_warm_up(sweeps) + spare if sweeps else min(_warm_up(nodes), longest)
    rounds, length = [], _FIRST_ROUND
    while left >= _FIRST_ROUND:
        length = left if left < 3 * length else length
        spacing = -(-length // draws)
        rounds.append(Round(True, spacing, length // spacing))
        left -= length
        length *= 2
    return [*rounds, Round(False, thin, kept)]


def _fixed_warm_up(sweeps: int) -> int:
    """A fifth, but one round if that is no more than a third."""
    return min(max(sweeps // 5, _FIRST_ROUND), sweeps // 3)


def _warm_up(nodes: int) -> int:
    """The sweeps before the stopping rule's first round.

    The rule cannot see a mode that no chain has found, so search is longest where modes hide and
    sweeps are cheap. Up to ten nodes, one block move covers the whole graph.
    """
    return 300 if nodes <= 10 else max(1260, 80_000 // nodes)
