"""How a sweep's time is shared between the moves, round by round.

The cheap moves alone give nearly independent draws within one mode. A run that goes on has either
several modes or time to look for them, so the moves that change modes get more as it does.
"""

from typing import NamedTuple

from bayesnet.samplers.method import State
from bayesnet.samplers.order.tuning.candidates import MOST_CANDIDATES


class Pace(NamedTuple):
    """The effort of one round."""

    heated_every: int  # sweeps, for the moves of the order: the heated replicas', and relocation
    block_work: float  # microseconds for each node, roughly
    most_candidates: int
    large_work: float = 0.0  # more of it, for blocks that hold nearly all the graph


_QUICK = Pace(16, 0.12, 10)
_ROUNDS = (
    _QUICK,
    _QUICK,
    Pace(16, 1, MOST_CANDIDATES),
    Pace(12, 1, MOST_CANDIDATES),
    Pace(8, 0.8, MOST_CANDIDATES, 0.8),
    Pace(4, 0.8, MOST_CANDIDATES, 0.8),
)
_LONG_BUDGET = 300  # sweeps


def pace_of(tuning: State, births: bool, budget: int | None) -> Pace:
    """The pace of the round that `tuning` is for, in a run of `budget` sweeps if that is fixed."""
    stage = min(int(tuning["rounds"]), len(_ROUNDS)) - 1
    # A fixed budget has few rounds of warm-up, and none to spare if it is meant for several modes.
    pace = _ROUNDS[max(stage, 2) if budget and budget >= _LONG_BUDGET else stage]
    # Under the order prior only heat changes modes.
    return pace if births else pace._replace(heated_every=2)
