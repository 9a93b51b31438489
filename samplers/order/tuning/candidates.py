"""Ranking each node's possible parents, and choosing its candidates and reserves."""

import math

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Ints, Parents
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.tuning.evidence import Findings
from bayesnet.samplers.order.tuning.record import Matrix, Ranking
from bayesnet.scores.target import Target

_CANDIDATES = DIALS.candidates
MOST_CANDIDATES = _CANDIDATES.most
_LONGEST_SORTED = 80  # longer rows are partitioned first


def rank(
    target: Target, cold: Findings, hot: Findings | None, slowness: Matrix, old: Ranking
) -> Ranking:
    """Rank each node's possible parents, averaging with the last ranking."""
    dials, nodes = _CANDIDATES, np.arange(target.size)[:, None]
    chance, promise = cold
    relevance = _with_kin(np.where(chance < dials.rare, chance * dials.rare_worth, chance))
    if hot is not None:
        relevance += dials.hot_worth * hot.chance
        promise = np.maximum(promise, hot.promise * dials.hot_promise)
    slow = np.minimum(dials.slow_worth * slowness, dials.most_slow_worth)
    relevance += dials.promise_worth * promise + slow
    if old.ranked.size:
        for new, earlier in ((chance, old.chance), (relevance, old.relevance)):
            new[nodes, old.ranked] += earlier
            new /= 2
    settled = (target.forbidden | target.required).T
    relevance[settled] = chance[settled] = -1
    ranked = _largest(relevance, dials.most + dials.reserves)
    if spare := min(target.size - ranked.shape[1], dials.reserves):
        # Relatives fill the first list, and would crowd out the parents that are merely rare.
        others = chance.copy()
        others[nodes, ranked] = -2
        ranked = np.hstack([ranked, _largest(others, spare)])
    return Ranking(ranked.astype(np.int16), relevance[nodes, ranked], chance[nodes, ranked])


def choose(ranking: Ranking, old: Parents, most: int, sharing: int) -> tuple[Parents, Parents]:
    """Take up to `most` relevant candidates for each node, and cold and hot lists of reserves.

    The bound on the tables' memory is lower when `sharing` samplers run side by side.
    """
    dials, (ranked, relevance, chance) = _CANDIDATES, ranking
    wanted = (relevance >= dials.least_relevance).sum(axis=1)
    while (1 << np.minimum(wanted, most)).sum() > dials.most_entries / sharing**0.5 and most > 1:
        most -= 1
    chosen = np.arange(ranked.shape[1]) < np.minimum(wanted, most)[:, None]
    # Draws scan from the low bits, so the likeliest come first, unless the old table can be kept.
    candidates = np.full((len(ranked), dials.most), -1, np.int16)
    head = np.where(chosen, ranked, -1)[:, : dials.most]
    candidates[:, : head.shape[1]] = head
    same = (np.sort(candidates) == np.sort(old)).all(axis=1)
    candidates[same] = old[same]
    merits = np.where(chosen, -2, [chance + dials.reserve_relevance * relevance, relevance])
    reserves = [np.take_along_axis(ranked, _largest(x, dials.reserves), axis=1) for x in merits]
    return candidates, np.stack(reserves)


def affordable(sweeps: int, costliness: float) -> int:
    """The number of candidates at which tables cost less than `sweeps` of all chains did.

    On many rows every candidate helps a little, so nothing is pruned and tables must be smaller.
    """
    dials = _CANDIDATES
    paid = max(math.log2(dials.entries_per_sweep * sweeps + 1), dials.least)
    paid -= dials.lost_by_doubling_cost * math.log2(costliness)
    return int(min(max(paid, dials.least_if_costly), dials.most))


def _with_kin(chance: Matrix) -> Matrix:
    """Add the variables that a node needs when an edge at it is reversed.

    These are its children, its children's other parents, and its parents' parents.
    """
    likely = _largest(chance, _CANDIDATES.kin_through)
    nodes = np.arange(len(chance))[:, None]
    share = np.minimum(chance[nodes, likely], 1)
    relevance = chance + _CANDIDATES.child_worth * chance.T
    kin = _CANDIDATES.kin_worth * share[:, :, None]
    np.add.at(relevance, (likely[:, :, None], likely[:, None, :]), kin * share[:, None, :])
    np.add.at(relevance, (nodes[:, None], likely[likely]), kin * share[likely])
    return np.asarray(relevance, np.float32)


def _largest(rows: NDArray[np.floating], count: int) -> Ints:
    """The places of each row's largest values, largest first."""
    if rows.shape[1] <= _LONGEST_SORTED:
        return np.argsort(-rows, axis=1, kind="stable")[:, :count]
    top = np.sort(np.argpartition(-rows, count - 1, axis=1)[:, :count], axis=1)
    return np.take_along_axis(top, _largest(np.take_along_axis(rows, top, axis=1), count), axis=1)
