"""Functions of the columns that residuals are compared with. Ranks keep them bounded."""

import numpy as np
from numpy.polynomial.legendre import legvander

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.dataset import Dataset

_DEGREE = 4
_MOST_LEVELS = 8  # of a nominal column; the commonest are used
_FEWEST_STEPS = 10  # among fewer, some column would be in order by chance


def percentiles(values: Floats) -> Floats:
    """Ranks from 0 to 1. Equal values share the middle of their range."""
    _, place, counts = np.unique(values, return_inverse=True, return_counts=True)
    return ((counts.cumsum() - counts / 2) / len(values))[place]


class Features:
    """For each column `[feature, row]`: polynomials of its rank, or an indicator of each level.

    Attributes
    ----------
    linear : list of arrays
        What a plain regression on each column would use.
    curved : list of arrays
    broad, owners : arrays
        The first features of all columns, and the column of each.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.linear: list[Floats] = []
        self.curved: list[Floats] = []
        broad = []
        for values, variable in zip(dataset.table.T, dataset.variables, strict=True):
            if variable.kind == "nominal":
                counts = np.bincount(values.astype(np.int64))
                levels = np.argsort(-counts, kind="stable")[: min(len(counts), _MOST_LEVELS)]
                linear = curved = (values == levels[len(counts) == 2 :, None]).astype(float)
                broad.append(linear)
            else:
                linear = ((values - values.mean()) / (values.std() or 1))[None]
                curved = legvander(2 * percentiles(values) - 1, _DEGREE).T[1:]
                broad.append(curved[:2])
            self.linear.append(linear)
            self.curved.append(curved)
        self.broad = np.concatenate(broad)
        self.owners: Ints = np.repeat(np.arange(len(broad)), [len(each) for each in broad])


def sorting_columns(values: Floats) -> list[int]:
    """The columns of `values[column, row]` that the rows are sorted by, the first key first."""
    steps, keys = np.diff(values), []
    while steps.shape[1] >= _FEWEST_STEPS:
        rising, falling = (steps > 0).sum(axis=1), (steps < 0).sum(axis=1)
        ordered = np.flatnonzero((rising * falling == 0) & (rising + falling > 0))
        if not len(ordered):
            break
        keys.append(int(ordered[(rising + falling)[ordered].argmin()]))
        steps = steps[:, steps[keys[-1]] == 0]  # a later key orders only the ties of this one
    return keys
