"""Forward selection of predictors from a correlation matrix, for many columns at once."""

import numpy as np

from bayesnet._utils.arrays import Floats, Ints

_BLOCK = 32  # columns at a time, so that the work stays in the processor's cache


def best_predictors(correlation: Floats, steps: int) -> tuple[Ints, Floats]:
    """For each column, greedily chosen predictors and the share of variance left after each."""
    size = len(correlation)
    chosen = np.empty((size, steps), dtype=np.int64)
    left = np.empty((size, steps))
    for start in range(0, size, _BLOCK):
        targets = np.arange(start, min(start + _BLOCK, size))
        rows = np.arange(len(targets))
        # Each candidate's covariance with the target, and its variance, given those chosen.
        covariance, variance = correlation[targets], np.ones((len(targets), size))
        variance[rows, targets] = np.inf
        factors: list[Floats] = []
        for step in range(steps):
            best = (covariance**2 / np.maximum(variance, 1e-9)).argmax(axis=1)
            factor = correlation[best]
            for earlier in factors:
                factor -= earlier * earlier[rows, best, None]
            scale = np.sqrt(np.maximum(variance[rows, best, None], 1e-9))
            factor /= scale
            covariance -= factor * (covariance[rows, best, None] / scale)
            variance -= factor**2
            variance[rows, best] = np.inf
            factors.append(factor)
            chosen[targets, step], left[targets, step] = best, covariance[rows, targets]
    return chosen, left
