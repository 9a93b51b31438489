"""The ladder of temperatures: its length, its spacing (Syed et al. 2022) and its repair."""

import math
from statistics import NormalDist

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.moves.swaps import Ladder
from bayesnet.samplers.order.tuning.record import Heat

_LADDER = DIALS.ladder


def default_replicas(nodes: int) -> int:
    """A ladder over many nodes cannot get hot, so there the time is better spent on blocks."""
    return _LADDER.most_replicas - sum(nodes > limit for limit in _LADDER.one_fewer_above)


def respace(betas: Floats, swap_rate: Floats, hottest: float = _LADDER.hottest) -> Floats:
    """Give all rungs one rejection rate, reaching as far towards `hottest` as swaps allow."""
    depth = -np.log(betas)
    # For a normal energy this inverts the rejection rate to a barrier that adds up over rungs.
    quantile = NormalDist().inv_cdf
    rates = np.clip(swap_rate, _LADDER.least_rate, 1 - _LADDER.least_rate)
    rungs = [quantile(1 - rate / 2) for rate in rates]
    barrier = np.cumsum([0, *rungs]) * math.sqrt(2 / math.pi)
    slope = (barrier[-1] - barrier[-2]) / (depth[-1] - depth[-2])
    depth = np.append(depth, depth[-1] + _LADDER.extrapolated_depth)
    barrier = np.append(barrier, barrier[-1] + _LADDER.extrapolated_depth * slope)
    reach = min(np.interp(-math.log(hottest), depth, barrier), _LADDER.widest_rung * len(swap_rate))
    return np.exp(-np.interp(np.linspace(0, reach, len(betas)), barrier, depth))


def is_blocked(ladder: Ladder) -> bool:
    """Whether a chain's hot replicas have lost touch with its cold one in the last round.

    On strong data they can fall into a poor mode that they cannot leave again.
    """
    accepted, tried = ladder.swaps
    if not tried.size or tried.min() < _LADDER.tries_to_judge_rate:
        return False
    no_trip = tried.min() > _LADDER.tries_to_judge_trips and not ladder.round_trips[0]
    return bool((accepted / tried).min() < _LADDER.blocked_rate or no_trip)


def tune_ladder(old: Heat, ladders: list[Ladder]) -> Heat:
    """Respace the ladder, and halve its reach if it was blocked in two rounds running."""
    betas, blocked = old.betas, any(map(is_blocked, ladders))
    hottest = math.sqrt(betas[-1]) if blocked and old.blocked else old.hottest
    accepted, tried = np.sum([ladder.swaps for ladder in ladders], axis=0)
    if tried.size and tried.min() > 0:
        betas = respace(betas, accepted / tried, hottest)
    return Heat(betas, hottest, blocked)


def first_ladder(replicas: int, nodes: int) -> Heat:
    """A geometric ladder, narrower for more nodes because the energy then varies more."""
    depth = min(-math.log(_LADDER.hottest), _LADDER.first_rung * (replicas - 1) / math.sqrt(nodes))
    return Heat(np.exp(-np.linspace(0, depth, replicas)), _LADDER.hottest, blocked=False)
