"""How a sweep's time is shared between the moves, round by round.

The cheap moves alone give nearly independent draws within one mode. A run that goes on has either
several modes or time to look for them, so the moves that change modes get more as it does.
"""

from bayesnet.samplers.order.dials import DIALS, Pace

_PLAN = DIALS.plan


def pace_of(number: int, births: bool, budget: int | None) -> Pace:
    """The pace of round `number`, from 1, in a run of `budget` sweeps if that is fixed."""
    stage = min(number, len(_PLAN.paces)) - 1
    # A fixed budget has few rounds of warm-up, and none to spare if it is meant for several modes.
    if budget and budget >= _PLAN.long_budget:
        stage = max(stage, _PLAN.skipped_paces)
    pace = _PLAN.paces[stage]
    # Under the order prior only heat changes modes.
    return pace if births else pace._replace(heated_every=_PLAN.order_prior_heated_every)
