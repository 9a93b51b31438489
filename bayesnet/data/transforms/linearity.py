"""Choose the scale on which the strongest dependences are most nearly linear.

The measure is how far residuals still depend on their predictors. It assumes nothing about the
shape of the noise, so skewed noise does not count against a linear effect.
"""

from itertools import product

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.columns import MAX_CODES
from bayesnet.data.dataset import Dataset

# By how much, for each pair, the transformed scale must win, as a chi-squared statistic.
_HANDICAP = 1.5
# To treat some columns unlike the rest, the misfit must fall by this much, and to this share.
_MARGIN = 25.0
_SHARE = 1 / 3


def better_transformed(given: Dataset, bent: Floats, candidates: list[int]) -> Flags:
    """Which candidates to take from `bent`: all or none, with exceptions if the data insist."""
    weights, continuous = given.row_weights, given.continuous
    usable = ~np.isnan(bent)
    if given.intervened is not None:
        usable &= ~given.intervened
    pairs = _strong_pairs(bent, usable, weights, continuous, candidates)
    # misfit[pair, a, b]: with the first column transformed (a = 1) or not, and likewise the second.
    misfit = np.zeros((len(pairs), 2, 2))
    scales = (given.table, bent)
    for table, (x, y) in zip(misfit, pairs, strict=True):
        both = usable[:, x] & usable[:, y]
        for a, b in product(range(1 + (x in candidates)), range(1 + (y in candidates))):
            columns = scales[a][both, x], scales[b][both, y]
            table[a:, b:] = _misfit(*columns, weights[both], continuous[x], continuous[y])

    def misfits(choice: Flags) -> Floats:
        first, second = choice[pairs.T].astype(int)
        return misfit[np.arange(len(pairs)), first, second]

    def gain(choice: Flags, group: Flags) -> float:
        touched = group[pairs].any(axis=1)
        before, after = misfits(choice)[touched].sum(), misfits(choice ^ group)[touched].sum()
        return before - after if after < _SHARE * before else 0.0

    everything = np.ones(len(continuous), dtype=bool)
    advantage = (misfits(~everything) - misfits(everything)).sum()
    choice = everything if advantage >= _HANDICAP * len(pairs) else ~everything
    singles = [np.arange(len(choice)) == index for index in candidates]
    for groups in (_linked_groups(pairs, candidates, len(choice)), singles):
        # The largest gain first, so that the order of the columns does not matter.
        gains = np.array([gain(choice, group) for group in groups])
        for index in np.argsort(-gains)[: (gains > _MARGIN).sum()]:
            if gain(choice, groups[index]) > _MARGIN:
                choice = choice ^ groups[index]
    return choice


def _strong_pairs(
    values: Floats, usable: Flags, weights: Floats, continuous: Flags, candidates: list[int]
) -> Ints:
    """Each candidate with its two closest associates, as far as they are significant."""
    shares = usable * weights[:, None]
    values = np.where(usable, values, 0.0)
    centred = values - (shares * values).sum(axis=0) / np.maximum(shares.sum(axis=0), 1e-300)
    scaled = centred * np.sqrt(shares)
    scaled /= np.maximum(np.linalg.norm(scaled, axis=0), 1e-300)
    statistic = weights.sum() * (scaled[:, candidates].T @ scaled) ** 2
    for index in np.flatnonzero(~continuous):
        codes, share = values[:, index].astype(int), shares[:, index]
        sums = pd.DataFrame(scaled[:, candidates] * np.sqrt(share)[:, None]).groupby(codes).sum()
        sizes = np.maximum(np.bincount(codes, share)[sums.index], 1e-300)
        between = (sums.to_numpy() ** 2 / sizes[:, None]).sum(axis=0)
        statistic[:, index] = weights.sum() * between - 2 * (len(sizes) - 2)
    statistic[np.arange(len(candidates)), candidates] = 0
    threshold = 6 + 2 * np.log(values.shape[1])
    pairs = {
        (min(index, other), max(index, other))
        for index, row in zip(candidates, statistic, strict=True)
        for other in np.argsort(-row)[:2]
        if row[other] > threshold
    }
    return np.array(sorted(pairs), dtype=np.int64).reshape(-1, 2)


def _linked_groups(pairs: Ints, candidates: list[int], size: int) -> list[Flags]:
    from scipy.sparse import coo_array, csgraph

    links = pairs[np.isin(pairs, candidates).all(axis=1)]
    graph = coo_array((np.ones(len(links)), tuple(links.T.astype(np.int32))), shape=(size, size))
    labels = csgraph.connected_components(graph, directed=False)[1]
    return [labels == label for label in np.unique(labels[candidates])]


def _misfit(x: Floats, y: Floats, weights: Floats, x_continuous: bool, y_continuous: bool) -> float:
    """How much the residual still depends on the predictor, in the better direction."""
    if len(x) <= MAX_CODES:
        return 0.0
    bins = int(np.clip(np.sqrt(weights.sum() / 12), 3, 8))
    if not (x_continuous and y_continuous):
        codes, values = (y.astype(int), x) if x_continuous else (x.astype(int), y)
        residual = within_groups(values, codes, weights)
        return _dependence(codes, _quantile_bins(residual, weights, bins), weights)
    x, y = x - np.average(x, weights=weights), y - np.average(y, weights=weights)
    misfits = []
    for cause, effect in ((x, y), (y, x)):
        slope = (weights * cause) @ effect / ((weights * cause) @ cause + 1e-300)
        rest = _quantile_bins(effect - slope * cause, weights, bins)
        misfits.append(_dependence(_quantile_bins(cause, weights, bins), rest, weights))
    return min(misfits)


def within_groups(values: Floats, codes: Ints, weights: Floats) -> Floats:
    """Standardised in each group, since the mixed score gives each its own mean and variance."""
    sizes = np.maximum(np.bincount(codes, weights), 1e-300)
    centred = values - (np.bincount(codes, weights * values) / sizes)[codes]
    spread = np.sqrt(np.bincount(codes, weights * centred**2) / sizes)
    return centred / np.maximum(spread, 1e-300)[codes]


def _quantile_bins(values: Floats, weights: Floats, count: int) -> Ints:
    """Codes for `count` intervals of about equal weight. Equal values share a code."""
    _, inverse = np.unique(values, return_inverse=True)
    mass = np.bincount(inverse, weights)
    return (count * (mass.cumsum() - mass / 2) / mass.sum()).astype(np.int64)[inverse]


def _dependence(first: Ints, second: Ints, weights: Floats) -> float:
    """The G statistic of two columns of codes, less its mean under independence."""
    joint = first * (second.max() + 1) + second
    totals = [np.bincount(codes, weights) for codes in (joint, first, second, 0 * first)]
    both, rows, columns, n = ((it[it > 0] * np.log(it[it > 0])).sum() for it in totals)
    freedom = (np.count_nonzero(totals[1]) - 1) * (np.count_nonzero(totals[2]) - 1)
    return float(2 * (both - rows - columns + n) - freedom)
