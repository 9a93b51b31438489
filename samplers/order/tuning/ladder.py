"""The ladder of temperatures: its length, its spacing (Syed et al. 2022) and its repair."""

import math
from statistics import NormalDist

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.samplers.method import State

HOTTEST = 0.1
_WIDEST_RUNG = 0.9  # as a barrier: 74% of swaps are then refused


def default_replicas(nodes: int) -> int:
    """A ladder over many nodes cannot get hot, so there the time is better spent on blocks."""
    return 4 if nodes <= 64 else 3 if nodes <= 150 else 2


def respace(betas: Floats, swap_rate: Floats, hottest: float = HOTTEST) -> Floats:
    """Give all rungs one rejection rate, reaching as far towards `hottest` as swaps allow."""
    depth = -np.log(betas)
    # For a normal energy this inverts the rejection rate to a barrier that adds up over rungs.
    quantile = NormalDist().inv_cdf
    rungs = [quantile(1 - rate / 2) for rate in np.clip(swap_rate, 0.01, 0.99)]
    barrier = np.cumsum([0, *rungs]) * math.sqrt(2 / math.pi)
    slope = (barrier[-1] - barrier[-2]) / (depth[-1] - depth[-2])
    depth, barrier = np.append(depth, depth[-1] + 10), np.append(barrier, barrier[-1] + 10 * slope)
    reach = min(np.interp(-math.log(hottest), depth, barrier), _WIDEST_RUNG * len(swap_rate))
    return np.exp(-np.interp(np.linspace(0, reach, len(betas)), barrier, depth))


def with_scout(betas: Floats) -> Floats:
    """Add a hot replica that never swaps, if the ladder is too short to show other orders.

    Its parents become candidates, which is how the cold replica learns of other modes.
    """
    return np.append(betas, HOTTEST) if betas[-1] > 2 * HOTTEST else betas


def is_blocked(state: State) -> bool:
    """Whether a chain's hot replicas have lost touch with its cold one in the last round.

    On strong data they can fall into a poor mode that they cannot leave again.
    """
    accepted, tried = state["swaps"]
    if not tried.size or tried.min() < 40:
        return False
    return bool((accepted / tried).min() < 0.02 or (tried.min() > 300 and not state["round_trips"]))


def tune_ladder(old: State, states: list[State]) -> State:
    """Respace the ladder, and halve its reach if it was blocked in two rounds running."""
    betas, hottest = old["betas"], old["hottest"]
    blocked = np.array(any(map(is_blocked, states)))
    if blocked and old["blocked"]:
        hottest = np.array(math.sqrt(betas[-1]))
    accepted, tried = np.sum([state["swaps"] for state in states], axis=0)
    if tried.size and tried.min() > 0:
        betas = respace(betas, accepted / tried, float(hottest))
    return {"betas": betas, "hottest": hottest, "blocked": blocked}


def first_ladder(replicas: int, nodes: int) -> State:
    """A geometric ladder, narrower for more nodes because the energy then varies more."""
    depth = min(-math.log(HOTTEST), 3 * (replicas - 1) / math.sqrt(nodes))
    betas = np.exp(-np.linspace(0, depth, replicas))
    return {"betas": betas, "hottest": np.array(HOTTEST), "blocked": np.array(False)}
