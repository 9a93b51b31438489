"""Ranking each node's possible parents, and choosing its candidates and reserves."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Ints, Parents
from bayesnet.samplers.method import State
from bayesnet.samplers.order.tuning.evidence import Findings, Matrix
from bayesnet.scores.target import Target

MOST_CANDIDATES = 18
_RESERVES = 16
_LONGEST_SORTED = 80
_MOST_ENTRIES = 1 << 23  # in one sampler's tables: 210 MB
_LEAST_RELEVANCE = 0.003
_RARE = 0.04  # a parent rarer than this mixes well enough as an extra
# What each kind of evidence is worth, where being a parent at beta = 1 is worth 1.
_CHILD, _HOT, _SLOW, _KIN, _PROMISE = 0.5, 0.3, 0.3, 0.03, 0.06


def rank(
    target: Target, cold: Findings, hot: Findings | None, slowness: Matrix, old: State
) -> State:
    """Rank each node's possible parents, averaging with the last ranking."""
    nodes = np.arange(target.size)[:, None]
    chance, promise = cold
    relevance = _with_kin(np.where(chance < _RARE, chance / 8, chance))
    if hot is not None:
        relevance += _HOT * hot.chance
        promise = np.maximum(promise, hot.promise / 2)
    relevance += _PROMISE * promise + np.minimum(_SLOW * slowness, 0.5)
    if "ranked" in old:
        for new, name in ((chance, "chance"), (relevance, "relevance")):
            new[nodes, old["ranked"]] += old[name]
            new /= 2
    settled = (target.forbidden | target.required).T
    relevance[settled] = chance[settled] = -1
    ranked = _largest(relevance, MOST_CANDIDATES + _RESERVES)
    if spare := min(target.size - ranked.shape[1], _RESERVES):
        # Relatives fill the first list, and would crowd out the parents that are merely rare.
        others = chance.copy()
        others[nodes, ranked] = -2
        ranked = np.hstack([ranked, _largest(others, spare)])
    return {
        "ranked": ranked.astype(np.int16),
        "relevance": relevance[nodes, ranked],
        "chance": chance[nodes, ranked],
    }


def choose(ranking: State, old: Parents, most: int, sharing: int) -> State:
    """Take up to `most` relevant candidates for each node, and cold and hot lists of reserves.

    The bound on the tables' memory is lower when `sharing` samplers run side by side.
    """
    ranked, relevance = ranking["ranked"], ranking["relevance"]
    wanted = (relevance >= _LEAST_RELEVANCE).sum(axis=1)
    while (1 << np.minimum(wanted, most)).sum() > _MOST_ENTRIES / sharing**0.5 and most > 1:
        most -= 1
    chosen = np.arange(ranked.shape[1]) < np.minimum(wanted, most)[:, None]
    # Draws scan from the low bits, so the likeliest come first, unless the old table can be kept.
    candidates = np.full((len(ranked), MOST_CANDIDATES), -1, np.int16)
    head = np.where(chosen, ranked, -1)[:, :MOST_CANDIDATES]
    candidates[:, : head.shape[1]] = head
    same = (np.sort(candidates) == np.sort(old)).all(axis=1)
    candidates[same] = old[same]
    merits = np.where(chosen, -2, [ranking["chance"] + 0.001 * relevance, relevance])
    reserves = [np.take_along_axis(ranked, _largest(x, _RESERVES), axis=1) for x in merits]
    return {"candidates": candidates, "reserves": np.stack(reserves)}


def affordable(sweeps: int, costliness: float) -> int:
    """The number of candidates at which tables cost less than `sweeps` of all chains did.

    On many rows every candidate helps a little, so nothing is pruned and tables must be smaller.
    """
    most = max(MOST_CANDIDATES - 1.1 * math.log2(costliness), 7)
    return int(min(max(math.log2(100 * sweeps + 1), 10), most))


def _with_kin(chance: Matrix) -> Matrix:
    """Add the variables that a node needs when an edge at it is reversed.

    These are its children, its children's other parents, and its parents' parents.
    """
    likely = _largest(chance, 6)
    nodes = np.arange(len(chance))[:, None]
    share = np.minimum(chance[nodes, likely], 1)
    relevance = chance + _CHILD * chance.T
    kin = _KIN * share[:, :, None]
    np.add.at(relevance, (likely[:, :, None], likely[:, None, :]), kin * share[:, None, :])
    np.add.at(relevance, (nodes[:, None], likely[likely]), kin * share[likely])
    return np.asarray(relevance, np.float32)


def _largest(rows: NDArray[np.floating], count: int) -> Ints:
    """The places of each row's largest values, largest first."""
    if rows.shape[1] <= _LONGEST_SORTED:
        return np.argsort(-rows, axis=1, kind="stable")[:, :count]
    top = np.sort(np.argpartition(-rows, count - 1, axis=1)[:, :count], axis=1)
    return np.take_along_axis(top, _largest(np.take_along_axis(rows, top, axis=1), count), axis=1)
