"""Independent rows in the order of something that is no column, such as a total of the columns.

Features are [feature, row], with mean 0 and variance 1.
"""

import numpy as np

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.data.rows.features import standardized, tamed
from bayesnet.data.rows.links import count_links
from bayesnet.data.rows.projection import Projection
from bayesnet.data.rows.serial import dependent
from bayesnet.data.rows.sorting import hats

# The mean square of a sum's changes, as a share of its variance and of what its parts' would be.
_STEADY = 0.03
_JUMPS = 0.05  # the share of the changes that is left out: a sorted column leaps in its tails
_ROWS_PER_FEATURE = 3  # with fewer, some sum is steady by chance
_PART = 0.05  # the least weight of a part, as a share of the largest
_RESTLESS = 0.2  # the mean square of a part's changes, below which it may be a series
_ONE_WAY = 0.5  # the share of a feature's drift that a steady rise or fall must account for
_MANY_MORE = 1.25  # links


def sorted_by_a_sum(features: Floats, is_key: Flags) -> bool:
    """Whether a weighted sum hardly changes from row to row, though its parts do, and that is all.

    The features that are keys of the table are allowed for, but are no part of the sum.
    """
    free, rows = features[~is_key], features.shape[1]
    if not 2 <= len(free) <= rows / _ROWS_PER_FEATURE:
        return False
    weights, changes = _steadiest_sum(free)
    parts = np.abs(weights) > _PART * np.abs(weights).max()
    apart = float(weights**2 @ changes.var(axis=1))
    if np.mean(np.square(weights @ changes)) > _STEADY * min(apart, 1):
        return False
    steps = np.diff(free[parts])
    if np.median(np.square(steps).sum(axis=1) / np.count_nonzero(steps, axis=1)) < _RESTLESS:
        return False
    terms = np.vstack((free[parts], features[is_key], hats(weights @ free)))
    fit = Projection.of(np.zeros((1, rows), np.int64), terms)
    return parts.all() or not dependent(tamed(fit.residuals(free[~parts])), fit.parameters).any()


def _steadiest_sum(features: Floats) -> tuple[Floats, Floats]:
    """The weights of the sum of variance 1 that changes least, and the changes that were judged."""
    variances, axes = np.linalg.eigh(features @ features.T / features.shape[1])
    varies = variances > 1e-8
    whitening = axes[:, varies] / np.sqrt(variances[varies])
    changes = kept = np.diff(features)
    for _ in range(3):
        white = whitening.T @ kept
        weights = whitening @ np.linalg.eigh(white @ white.T)[1][:, 0]
        sizes = np.abs(weights @ changes)
        kept = changes[:, sizes <= np.quantile(sizes, 1 - _JUMPS)]
    return weights, kept


def sorted_by_an_effect(features: Floats, serial: Flags) -> bool:
    """Whether the `serial` features only drift smoothly, and that has not linked any of them."""
    rows = features.shape[1]
    places = np.arange(rows, dtype=np.float64)
    drift = Projection.of(np.zeros((1, rows), np.int64), hats(places))
    left = drift.residuals(features)
    within = tamed(left)
    if dependent(within, drift.parameters).any():
        return False
    # Links between drifts of different shapes would not show in correlations.
    steady = np.square(features @ standardized(places[None])[0] / rows)
    beyond_chance = 1 - left.var(axis=1) - 2 * drift.parameters / rows
    alike = (steady >= _ONE_WAY * beyond_chance)[serial].all()
    overall, inside = count_links(features), count_links(within)
    return inside >= (overall if alike else _MANY_MORE * (overall + 1))
