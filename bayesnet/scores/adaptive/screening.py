"""Finding the columns that are jointly Gaussian, whose families need no pass over the rows."""

import math

import numpy as np

from bayesnet._utils.arrays import Flags, Floats

_FALSE_ALARMS = 0.02  # in a whole Gaussian table
_BLOCK = 256  # columns at a time
_MOST_PRODUCTS = 2 * 10**9  # sets of three columns, times rows, times six


def unbent(features: list[Floats], weights: Floats) -> Flags:
    """Which columns show no curve or change of spread with another, and no product of two.

    `features[column]` is `[feature, row]`: the linear one, and then at least one curve.
    """
    size, n = len(features), weights.sum()
    root = np.sqrt(weights / n).astype(np.float32)
    width = max(map(len, features))
    layers = np.zeros((width, size, len(weights)), np.float32)
    for column, own in enumerate(features):
        layers[: len(own), column] = own * root
    limit = math.sqrt(2 * math.log(size**2 * width / _FALSE_ALARMS) / n)
    bent = np.zeros(size, np.bool_)
    for start in range(0, size, _BLOCK):
        block = slice(start, start + _BLOCK)
        linear, *curved = layers[0, block] @ layers.mT
        found = (np.abs(curved) > limit).any(axis=0)
        # Between Gaussian columns the first curves correlate by a little under the square.
        spread = layers[1, block] @ layers[1].T
        found |= (spread - linear**2 > 1.3 * limit) | (0.7 * linear**2 - spread > 1.3 * limit)
        bent[block] |= found.any(axis=1)
        bent |= found.any(axis=0)
    if size**3 * len(weights) <= _MOST_PRODUCTS:
        bent |= _in_products(np.array([own[0] for own in features], np.float32), weights)
    return ~bent


def _in_products(linear: Floats, weights: Floats) -> Flags:
    """Which columns are in a set of three whose mean product is beyond chance."""
    size, squares, weights = len(linear), linear**2, weights.astype(np.float32)
    limit = 2 * math.log(size**3 / 6 / _FALSE_ALARMS + 1)
    found = np.zeros(size, np.bool_)
    for first in range(size - 2):
        later, their_squares = linear[first + 1 :], squares[first + 1 :]
        sums = later * (linear[first] * weights) @ later.T
        variances = their_squares * (squares[first] * weights) @ their_squares.T
        striking = sums**2 > limit * variances
        np.fill_diagonal(striking, False)
        found[first] |= striking.any()
        found[first + 1 :] |= striking.any(axis=0)
    return found
