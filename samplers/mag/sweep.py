"""The kernel of the MAG sampler: sweeps of every move over every replica, and the draws."""

from typing import NamedTuple

from bayesnet._jit.compiling import inline, kernel, routine
from bayesnet._jit.primitives import uniform
from bayesnet._jit.references import reference
from bayesnet._utils.arrays import Floats, Parents
from bayesnet.graphs.ancestral.editing import PARENT, SPOUSE, Kinds, Mag
from bayesnet.samplers.mag.moves import Walker, jump, slide, toggle, triangle, turn
from bayesnet.samplers.mag.replica import Replica, Trial, keep, load, replica_at
from bayesnet.samplers.mag.swaps import Ladder, exchange

TOGGLE, TURN, SLIDE, TRIANGLE, JUMP = range(5)


class Chain(NamedTuple):
    """A stack of replicas, coldest first. It starts empty."""

    mags: Mag
    weights: Floats
    trial: Trial
    second_trial: Trial  # an exchange changes two replicas at once


@kernel
def run_sweeps(
    walker: Walker,
    chain: Chain,
    ladder: Ladder,
    kinds: Kinds,
    tries: Floats,
    passes: int,
    parents: Parents,
    log_score: Floats,
    acceptance: Floats,
    spouses: Parents,
) -> None:
    """Start from `kinds`, and make `passes` passes before each draw. `chain` ends at the last.

    In a pass each replica tries each move, on average `tries[rung, move]` times a node.
    """
    mags, weights, walking = chain.mags, chain.weights, reference(walker)
    rungs, climbing = len(ladder.betas), reference(ladder)
    for rung in range(rungs):
        replica = reference(replica_at(mags, weights, rung, chain.trial))
        load(walking.weigher, replica, kinds[rung])
        keep(replica)
    for draw in range(len(log_score)):
        accepted = 0
        for _ in range(passes):
            for rung in range(rungs):
                replica = reference(replica_at(mags, weights, rung, chain.trial))
                count = _move(walking, replica, ladder.betas[rung], tries[rung])
                accepted += count if rung == 0 else 0
            # Even rungs and then odd ones, so that a piece keeps its direction (Syed et al. 2022).
            for parity in range(2):
                for rung in range(parity, rungs - 1, 2):
                    cold = reference(replica_at(mags, weights, rung, chain.trial))
                    hot = reference(replica_at(mags, weights, rung + 1, chain.second_trial))
                    exchange(walking, climbing, rung, cold, hot)
        _copy_lists(mags, PARENT, parents[draw])
        _copy_lists(mags, SPOUSE, spouses[draw])
        log_score[draw] = weights[0].sum()
        acceptance[draw] = accepted / max(passes * tries[0].sum() * len(walker.guide.agenda), 1)


@routine
def _move(walker: Walker, replica: Replica, beta: float, tries: Floats) -> int:
    accepted = 0
    for node in walker.guide.agenda:
        for _ in range(int(tries[TOGGLE] + uniform(walker.stream))):
            accepted += toggle(walker, replica, beta, node)
        for _ in range(int(tries[TURN] + uniform(walker.stream))):
            accepted += turn(walker, replica, beta, node)
        for _ in range(int(tries[SLIDE] + uniform(walker.stream))):
            accepted += slide(walker, replica, beta, node)
        for _ in range(int(tries[TRIANGLE] + uniform(walker.stream))):
            accepted += triangle(walker, replica, beta, node)
        for _ in range(int(tries[JUMP] + uniform(walker.stream))):
            accepted += jump(walker, replica, beta)
    return accepted


@inline
def _copy_lists(mags: Mag, kind: int, lists: Parents) -> None:
    for node in range(lists.shape[0]):
        count = mags.counts[0, kind, node]
        for slot in range(lists.shape[1]):
            lists[node, slot] = mags.relatives[0, kind - 1, node, slot] if slot < count else -1
