"""Planning the moves of blocks, pairs and extras: most of them go where the chains mix worst."""

from functools import cache

import numpy as np

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.order.dials import DIALS, Pace
from bayesnet.samplers.order.moves.blocks import BlockPlan
from bayesnet.samplers.order.sweep import Plan
from bayesnet.samplers.order.tables import Neighbours
from bayesnet.samplers.order.tuning.record import Matrix, Tuning
from bayesnet.samplers.order.tuning.tallies import ALL, COLD, Tallies
from bayesnet.scores.target import Target

_PLAN = DIALS.plan


def refocus(focus: Floats, candidates: Parents, tallies: list[Tallies]) -> Floats:
    """Give each node a share of the blocks in line with the work that its slowest edge needs."""
    if len(tallies) < 2 or tallies[0].sweeps[ALL] == 0:
        return focus
    spread = np.var([x.tally[COLD] / x.sweeps[ALL] for x in tallies], axis=0)
    slowest = spread.max(axis=1)
    np.maximum.at(slowest, candidates[candidates >= 0], spread[candidates >= 0])
    return _shift(focus, slowest[: len(focus)])


def plan_tries(
    target: Target, tries: Floats, slowness: Matrix, candidates: Parents, held: Parents
) -> Floats:
    """Each node's births and deaths of extras in a sweep: more in all the more `held` has."""
    chain, node, slot = np.nonzero(held >= 0)
    outside = (candidates[node] != held[chain, node, slot, None]).all(axis=1).sum() / len(held)
    optional = outside - target.required.sum()
    mean = min(1 + _PLAN.tries_per_extra * optional / target.children, _PLAN.most_tries)
    slow = np.minimum(slowness, 1).sum(axis=1, where=~target.required.T)
    return np.minimum(mean * _shift(tries / tries.mean(), slow[: len(tries)]), target.size)


def _shift(shares: Floats, slowness: Floats) -> Floats:
    """Move shares of the work, which average 1, half way to where they are needed."""
    need = slowness * np.sqrt(shares)
    if not need.any():
        return shares
    return (shares + _PLAN.even_share + (1 - _PLAN.even_share) * need / need.mean()) / 2


def largest_block(nodes: int, sweeps: int) -> int:
    """The largest size that comes up about once in a round twice as long as `sweeps`."""
    work = _PLAN.largest_block_work * nodes * sweeps
    affordable = _cost(np.arange(_PLAN.largest_block + 1)) <= work
    return min(nodes, max(int(affordable.sum()) - 1, _PLAN.least_largest_block))


def whole_graph_plan(plan: Plan) -> Plan | None:
    """One block over all or nearly all the graph, which finds modes that small ones and heat miss.

    There is none if ordinary blocks cover the graph often enough, or none can.
    """
    nodes = len(plan.blocks.seed_cdf)
    if not _PLAN.few_nodes < nodes <= _PLAN.largest_block + _PLAN.most_left_out:
        return None
    sizes = np.append(np.zeros(min(nodes, _PLAN.largest_block)), 1.0)
    return plan._replace(blocks=plan.blocks._replace(size_weight=sizes, per_sweep=1.0))


def _cost(sizes: Ints) -> Floats:
    """Roughly in microseconds."""
    return 1 + _PLAN.member_microseconds * sizes + sizes * 2.0**sizes / _PLAN.sums_per_microsecond


def plan_sweeps(neighbours: Neighbours, tuning: Tuning, pace: Pace) -> Plan:
    """Link blocks and pairs along likely edges."""
    focus, ranking, largest = tuning.focus, tuning.ranking, tuning.largest_block
    owner = np.repeat(np.arange(len(neighbours.start) - 1), np.diff(neighbours.start))
    listed = ranking.ranked[owner] == neighbours.node[:, None]
    strength = (ranking.relevance[owner] * listed).sum(axis=1)
    links = strength.clip(_PLAN.weakest_link, _PLAN.strongest_link).astype(float)
    pull = links * focus[neighbours.node]
    counts = pace.block_work * _block_counts(largest, pace.size_decay)
    # Weak links and a hub's many leaves would make blocks straggle. At first links ignore the
    # focus, which keeps blocks from the nodes that look settled: an unseen mode lies just there.
    links /= np.bincount(owner, links)[owner]
    blocks = BlockPlan(
        seed_cdf=np.cumsum(focus) / focus.sum(),
        link_weight=links**2 * focus[neighbours.node] ** pace.link_focus,
        size_weight=counts / counts.sum(),
        per_sweep=float(len(focus) * counts.sum()),
    )
    chances = np.minimum(_PLAN.pairs * focus[owner] * pull / np.bincount(owner, pull)[owner], 1)
    return Plan(neighbours, blocks, chances, tuning.reserves, tuning.toggles, pace.heated_every)


@cache
def _block_counts(largest: int, decay: float) -> Floats:
    """The blocks of each size in one unit of work."""
    sizes = np.arange(largest + 1)
    used = (sizes >= min(_PLAN.smallest_block, largest)) & ((largest - sizes) % 2 == 0)
    shares = decay**sizes * used
    return np.asarray(shares / shares.sum() / _cost(sizes))
