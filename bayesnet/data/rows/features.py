"""Columns of every kind as numbers, on which dependence between rows can be measured."""

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.dataset import Dataset

_MOST_INDICATORS = 8
_FARTHEST = 3.0  # standard deviations


def features_of(dataset: Dataset) -> tuple[Floats, Ints]:
    """Values as [feature, row], NaN where missing, and the column that each feature is of.

    A name with three or more levels gets an indicator for each of its commonest ones but the first.
    """
    features, owners = [], []
    for index, (variable, column) in enumerate(
        zip(dataset.variables, dataset.table.T, strict=True)
    ):
        own = [column]
        if variable.kind == "nominal" and len(variable.levels or ()) > 2:
            counts = np.bincount(column[~np.isnan(column)].astype(np.int64), minlength=2)
            common = np.argsort(-counts, kind="stable")[1 : _MOST_INDICATORS + 1]
            own = [(column == level) + 0 * column for level in common]
        features += own
        owners += [index] * len(own)
    return np.array(features), np.array(owners)


def standardized(features: Floats) -> Floats:
    """Each feature with mean 0 and variance 1, or all zeros. A missing cell gets the mean."""
    missing = np.isnan(features)
    if missing.any():
        means = np.nansum(features, axis=1) / np.maximum((~missing).sum(axis=1), 1)
        features = np.where(missing, means[:, None], features)
    centred = features - features[:, :1]
    centred -= centred.mean(axis=1, keepdims=True)
    spreads = np.sqrt(np.einsum("ij,ij->i", centred, centred) / centred.shape[1])
    return centred / np.where(spreads > 0, spreads, 1)[:, None]


def tamed(features: Floats) -> Floats:
    """`standardized`, with far values drawn in so that a few rows cannot decide."""
    return standardized(standardized(features).clip(-_FARTHEST, _FARTHEST))


def by_column(matrix: Floats, owners: Ints) -> Floats:
    """The largest entry of a matrix over features, for each pair of columns."""
    starts = np.unique(owners, return_index=True)[1]
    return np.maximum.reduceat(np.maximum.reduceat(matrix, starts), starts, axis=1)
