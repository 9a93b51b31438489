"""An order of the columns that comes from the data, for whatever must break a tie."""

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats
from bayesnet.data.dataset import Dataset

# A larger table is judged by evenly spaced rows.
_MOST_CELLS = 2_000_000
# Keys that differ by less than this are equal but for rounding.
_DECIMALS = 8


def data_order(dataset: Dataset) -> list[int]:
    """The positions of the columns, from the least correlated with the others to the most.

    Names, units, offsets, the labels of levels and the order of the columns change nothing, and a
    table has the order of its covariance matrix. The order of the rows settles only ties, and
    names only the order of columns that the data cannot tell apart.
    """
    if dataset.idle.any():
        varying = np.flatnonzero(~dataset.idle)[data_order(dataset.varying())]
        return [*varying.tolist(), *np.flatnonzero(dataset.idle).tolist()]
    if dataset.covariance is not None:
        keys = [
            _entanglement(dataset.covariance.correlation()),
            dataset.covariance.matrix.diagonal(),
        ]
    elif dataset.values is None:  # family scores come numbered
        return list(range(len(dataset.names)))
    else:
        keys = _keys_of_rows(
            dataset.take(slice(None, None, 1 + dataset.values.size // _MOST_CELLS))
        )
    ranked = np.round(keys, _DECIMALS).T.tolist()
    return sorted(range(len(ranked)), key=lambda column: (ranked[column], dataset.names[column]))


def _keys_of_rows(dataset: Dataset) -> list[Floats]:
    shares = dataset.row_weights / dataset.row_weights.sum()
    noise = np.random.default_rng(0).random(len(shares))
    values, patterns = dataset.table.copy(order="F"), np.zeros(len(dataset.names))
    for column in np.flatnonzero(~dataset.continuous):
        # Codes are arbitrary, so a level stands for its share of the rows.
        codes = pd.factorize(values[:, column], use_na_sentinel=False)[0]
        values[:, column] = np.bincount(codes, shares).round(12)[codes]
        patterns[column] = noise @ codes
    seen = ~np.isnan(values)
    values = np.where(seen, values - np.fmin.reduce(values), 0)
    values -= seen * (shares @ values / np.maximum(shares @ seen, 1e-300))
    values *= np.sqrt(shares)[:, None]
    values /= np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    squares = np.square(values)
    if values.shape[1] <= len(values):
        entanglement = _entanglement(values.T @ values)
    else:  # the same sums, through the smaller product
        entanglement = ((values @ values.T) @ values * values).sum(axis=0)
    kurtosis = (1 / shares) @ np.square(squares)
    return [entanglement, kurtosis, patterns + noise @ squares]


def _entanglement(correlation: Floats) -> Floats:
    return np.square(correlation).sum(axis=0)
