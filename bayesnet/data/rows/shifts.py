"""Sudden shifts of level at the same rows of several columns, as between stacked groups."""

import math

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.dataset import Dataset
from bayesnet.data.rows.features import standardized
from bayesnet.data.rows.links import count_links
from bayesnet.data.rows.projection import Projection
from bayesnet.data.rows.serial import persistence
from bayesnet.data.rows.sorting import stiff_fit

_MOST_SHIFTS, _SHORTEST = 24, 8  # the second is in rows
_CLEAR = 5.0  # nats
_PERSISTENT = 0.2  # a correlation with the row before


def stacked_features(dataset: Dataset, keys: list[int], features: Floats, owners: Ints) -> Flags:
    """Which features are level within stretches of rows, rather than follow the sort `keys`.

    None is, unless some clearly jump, and the jumps make more than one link.
    """
    free, stacked = ~np.isin(owners, keys), np.zeros(len(features), np.bool_)
    if not keys or dataset.variables[keys[0]].kind == "nominal" or free.sum() < 2:
        return stacked
    rows, own = features.shape[1], features[free]
    stretches = Projection.of(_stretches(own)[None])
    if not stretches.parameters:
        return stacked
    curve = stiff_fit(dataset, keys, stretches.parameters)
    within, curved = stretches.residuals(own), curve.residuals(own)
    # Some steps fit any noise that persists, so they show groups only if they leave little of it.
    if np.median(persistence(standardized(within))) > _PERSISTENT:
        return stacked
    gains = rows / 2 * np.log((curved.var(axis=1) + 1e-9) / (within.var(axis=1) + 1e-9))
    price = math.log(rows) / 2
    clear = gains - price * max(stretches.parameters - curve.parameters, 0)
    # The place of each shift was chosen among all rows.
    if clear[clear > 0].sum() < _CLEAR + stretches.parameters * math.log(rows):
        return stacked
    # One link, counted from both ends, may be a threshold effect of the key.
    inside = count_links(np.vstack((standardized(within), features[~free])))
    linking = count_links(features) > inside + 2
    stacked[free] = (gains > -price * curve.parameters) & linking
    return stacked


def _stretches(features: Floats) -> Ints:
    """A code for each row's stretch, by binary segmentation (Scott and Knott 1974)."""
    count, rows = features.shape
    noise = np.maximum(np.diff(features).std(axis=1) / math.sqrt(2), 0.1)
    sums = np.pad((features / noise[:, None]).cumsum(axis=1), ((0, 0), (1, 0)))
    # What chance seldom gains at any row (Laurent and Massart 2000).
    odds = math.log(100 * rows)
    bar = count + 2 * math.sqrt(count * odds) + 2 * odds
    splits, starts = {(0, rows): _best_split(sums, 0, rows)}, np.zeros(rows, np.int64)
    for _ in range(_MOST_SHIFTS):
        start, stop = max(splits, key=splits.__getitem__)
        gain, middle = splits.pop((start, stop))
        if gain < bar:
            break
        starts[middle] = 1
        splits |= {ends: _best_split(sums, *ends) for ends in ((start, middle), (middle, stop))}
    return starts.cumsum()


def _best_split(sums: Floats, start: int, stop: int) -> tuple[float, int]:
    """The largest sum of squares that a shift between two rows explains, and where it is."""
    length = stop - start
    before = np.arange(_SHORTEST, length - _SHORTEST + 1)
    if not len(before):
        return 0.0, start
    own = sums[:, start : stop + 1] - sums[:, start, None]
    excess = own[:, before] - own[:, -1:] * (before / length)
    gains = np.square(excess).sum(axis=0) * length / before / (length - before)
    return float(gains.max()), start + int(before[gains.argmax()])
