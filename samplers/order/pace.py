"""How a sweep's time is shared between the moves, round by round.

The cheap moves alone give nearly independent draws within one mode. A run that goes on has either
several modes or time to look for them, so the moves that change modes get more as it does.
"""

from typing import NamedTuple

from bayesnet.samplers.method import State


class Pace(NamedTuple):
    """The effort of one round."""

    heated_every: int  # sweeps, for the moves of the order: the heated replicas', and relocation
    block_work: float  # microseconds for each node, roughly
    most_candidates: int


_ROUNDS = (
    Pace(16, 0.12, 9),
    Pace(16, 0.12, 10),
    Pace(12, 0.4, 18),
    Pace(8, 0.6, 18),
    Pace(8, 0.8, 18),
    Pace(4, 0.8, 18),
)


def pace_of(tuning: State, births: bool = True) -> Pace:
    """The pace of the round that `tuning` is for. Under the order prior only heat changes modes."""
    pace = _ROUNDS[min(int(tuning["rounds"]), len(_ROUNDS)) - 1]
    return pace if births else pace._replace(heated_every=2)
