"""An incomplete row that stands for many observations, each of which has gaps of its own."""

from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Ints
from bayesnet.data.dataset import Dataset

# Splitting adds at most this many rows, or as many times the incomplete ones if that is more.
_SPARE_ROWS, _SPARE_TIMES = 20_000, 8


@dataclass(frozen=True)
class Pieces:
    """A table whose heavy, incomplete rows are split.

    A row whose gaps are all categories, with fewer completions than observations, has a piece for
    each completion, and its weight is shared out among them. Any other has pieces of equal weight,
    one for each observation as far as there is room.

    Attributes
    ----------
    dataset
        The gaps of listed completions are filled.
    listed
        For each row that is listed so, the numbers of its pieces.
    """

    dataset: Dataset
    listed: list[Ints]


def split_rows(dataset: Dataset, levels: Ints) -> Pieces:
    """Split so that the cost follows the number of rows, whatever their weights."""
    if dataset.weights is None:
        return Pieces(dataset, [])
    gaps = np.isnan(dataset.table)
    incomplete = gaps.any(axis=1)
    wanted = np.where(incomplete, np.maximum(np.rint(dataset.weights), 1), 1)
    room = max(_SPARE_ROWS, _SPARE_TIMES * int(incomplete.sum()))
    most = np.inf if wanted[incomplete].sum() <= room else room // incomplete.sum()
    with np.errstate(over="ignore"):
        completions = np.where(gaps, np.where(levels > 0, levels, np.inf), 1).prod(axis=1)
    # A value that was set has no distribution to share the weight by.
    was_set = False if dataset.intervened is None else (gaps & dataset.intervened).any(axis=1)
    listed = (wanted > most) & (completions <= most) & ~np.asarray(was_set)
    counts = np.where(listed, completions, np.minimum(wanted, most)).astype(np.int64)
    split = replace(dataset, weights=dataset.weights / counts)
    split = split.take(np.repeat(np.arange(len(counts)), counts))
    ends, groups = counts.cumsum(), []
    for row in np.flatnonzero(listed):
        groups.append(np.arange(ends[row] - counts[row], ends[row]))
        codes = np.indices(levels[gaps[row]]).reshape(-1, counts[row])
        split.table[np.ix_(groups[-1], gaps[row])] = codes.T
    return Pieces(split, groups)
