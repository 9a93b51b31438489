"""How many links the columns seem to have, for comparing them with and without a drift.

A drift that acts on the columns, as time does, links them. If the columns set the order, as their
total can, it is taking the drift out that links them, like any conditioning on an effect.
"""

import math

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.data.forward_selection import best_predictors

_MOST_LINKS = 8  # of one feature


def count_links(features: Floats) -> int:
    """How many predictors standardized features need in all, at about the price of an edge."""
    count, rows = features.shape
    _, left = best_predictors(features @ features.T / rows, min(_MOST_LINKS, count - 1))
    gains = -rows / 2 * np.diff(np.log(np.maximum(left, 1e-9)), prepend=0)
    return int(np.count_nonzero(gains > math.log(rows) / 2 + math.log(count) + 1))
