"""Planning the moves of blocks, pairs and extras: most of them go where the chains mix worst."""

from functools import cache

import numpy as np

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.samplers.method import State
from bayesnet.samplers.order.moves.blocks import BlockPlan
from bayesnet.samplers.order.sweep import Plan
from bayesnet.samplers.order.tables import Neighbours
from bayesnet.samplers.order.tuning.evidence import Matrix
from bayesnet.samplers.order.tuning.pace import Pace
from bayesnet.scores.target import Target

_PAIRS = 1.5  # in a sweep, for each node
_SMALLEST, _LARGEST = 5, 20
_FEW = 12  # nodes, which ordinary blocks cover often enough
_MOST_LEFT_OUT = 4  # nodes, by a block that is to cover the graph
_DECAY = 0.9  # a size gets this share of the time of the size below
_MOST_TRIES = 5.0
_EVEN_SHARE = 0.3  # of the work, spread over all nodes alike


def refocus(focus: Floats, candidates: Parents, states: list[State]) -> Floats:
    """Give each node a share of the blocks in line with the work that its slowest edge needs."""
    if len(states) < 2 or states[0]["sweeps"][0] == 0:
        return focus
    spread = np.var([state["tally"][0] / state["sweeps"][0] for state in states], axis=0)
    slowest = spread.max(axis=1)
    np.maximum.at(slowest, candidates[candidates >= 0], spread[candidates >= 0])
    return _shift(focus, slowest)


def plan_tries(
    target: Target, tries: Floats, slowness: Matrix, candidates: Parents, held: Parents
) -> Floats:
    """Each node's births and deaths of extras in a sweep: more in all the more `held` has."""
    chain, node, slot = np.nonzero(held >= 0)
    outside = (candidates[node] != held[chain, node, slot, None]).all(axis=1).sum() / len(held)
    mean = min(1 + 20 * (outside - target.required.sum()) / target.size, _MOST_TRIES)
    slow = np.minimum(slowness, 1).sum(axis=1, where=~target.required.T)
    return np.minimum(mean * _shift(tries / tries.mean(), slow), target.size)


def _shift(shares: Floats, slowness: Floats) -> Floats:
    """Move shares of the work, which average 1, half way to where they are needed."""
    need = slowness * np.sqrt(shares)
    if not need.any():
        return shares
    return (shares + _EVEN_SHARE + (1 - _EVEN_SHARE) * need / need.mean()) / 2


def largest_block(nodes: int, sweeps: int, pace: Pace) -> int:
    """The largest size that comes up about once in a round twice as long as `sweeps`."""
    work = 0.2 + _large_work(nodes, _LARGEST, pace)
    affordable = _cost(np.arange(_LARGEST + 1)) <= work * nodes * sweeps
    return min(nodes, max(int(affordable.sum()) - 1, 8))


def _large_work(nodes: int, largest: int, pace: Pace) -> float:
    """A block over nearly all the graph finds modes that smaller ones and heat miss."""
    return pace.large_work if _FEW < nodes <= largest + _MOST_LEFT_OUT else 0.0


def _cost(sizes: Ints) -> Floats:
    """Roughly in microseconds."""
    return 1 + 0.5 * sizes + sizes * 2.0**sizes / 700


def plan_sweeps(neighbours: Neighbours, tuning: State, pace: Pace) -> Plan:
    """Link blocks and pairs along likely edges."""
    focus = tuning["focus"]
    owner = np.repeat(np.arange(len(focus)), np.diff(neighbours.start))
    listed = tuning["ranked"][owner] == neighbours.node[:, None]
    strength = (tuning["relevance"][owner] * listed).sum(axis=1).clip(0.002, 0.5)
    pull = strength * focus[neighbours.node]
    largest = int(tuning["largest_block"])
    counts = pace.block_work * _block_counts(largest)
    counts[-1] += _large_work(len(focus), largest, pace) / _cost(np.array(largest))
    blocks = BlockPlan(
        seed_cdf=np.cumsum(focus) / focus.sum(),
        link_weight=pull * focus[neighbours.node],
        size_weight=counts / counts.sum(),
        per_sweep=float(len(focus) * counts.sum()),
    )
    chances = np.minimum(_PAIRS * focus[owner] * pull / np.bincount(owner, pull)[owner], 1)
    return Plan(blocks, chances, tuning["reserves"], tuning["toggles"], pace.heated_every)


@cache
def _block_counts(largest: int) -> Floats:
    """The blocks of each size in one unit of work. Small and large get a like share of it."""
    sizes = np.arange(largest + 1)
    shares = _DECAY**sizes * ((sizes >= min(_SMALLEST, largest)) & ((largest - sizes) % 2 == 0))
    return np.asarray(shares / shares.sum() / _cost(sizes))
