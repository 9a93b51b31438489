"""Whether rows resemble their neighbours, and how much that inflates chance correlations.

Features are [feature, row], with mean 0 and variance 1.
"""

import math

import numpy as np
from scipy import fft

from bayesnet._utils.arrays import Flags, Floats, Ints

_FALSE_ALARMS = 3e-4  # for each of the three tests, over all the columns of a table
_SCREENED_ROWS, _STRETCHES = 2**15, 16


def screened_rows(rows: int) -> slice | Ints:
    """The rows that are enough to show any dependence that matters."""
    if rows <= _SCREENED_ROWS:
        return slice(None)
    length = _SCREENED_ROWS // _STRETCHES
    starts = np.linspace(0, rows - length, _STRETCHES).astype(np.int64)
    return (starts[:, None] + np.arange(length)).ravel()


def dependent(features: Floats, fitted: int = 0) -> Flags:
    """The features that are correlated with the row before or some earlier one, or have a cycle.

    `fitted` counts the parameters that were taken out, which leaves negative correlations.
    """
    count, rows = features.shape
    power = _power(features)
    correlations = fft.irfft(power)[:, 1 : rows // 2 + 2]
    lags = 1 + (correlations if fitted else np.abs(correlations)).argmax(axis=1)
    near, far = (math.log(tests / _FALSE_ALARMS) for tests in (count, count * rows))
    # Fisher's (1929) test of the highest peak.
    freedom = max(rows - fitted, 4) / 2
    found = power.max(axis=1) / (rows / 2) > -math.expm1(-far / (freedom - 1))
    for lag, bound in ((np.ones(count, np.int64), near), (lags, far)):
        found_there = correlations[np.arange(count), lag - 1]
        # Only a correlation that is large by the plain test gets the careful one.
        limit = 2 * bound - math.log(4 * math.pi * bound) + 2
        suspects = rows * found_there**2 > limit * (1 - found_there**2)
        for feature in np.flatnonzero(suspects & ~found & ((found_there > 0) | (not fitted))):
            found[feature] = _squared_t(features[feature], lag[feature]) > limit
    return found


def persistence(features: Floats) -> Floats:
    """The correlation of each feature with the row before."""
    return np.einsum("ij,ij->i", features[:, 1:], features[:, :-1]) / features.shape[1]


def design_effects(features: Floats) -> Floats:
    """For each pair, how many rows are worth one: the sum over lags of both autocorrelations.

    That is the variance of a chance correlation (Bartlett 1935). No lag is cut off, since that
    would understate random walks and miss seasons.
    """
    rows = features.shape[1]
    power = _power(features)
    # By Parseval's theorem. Each frequency but the two ends stands for two.
    power[:, [0, -1]] /= math.sqrt(2)
    shared = np.square(features @ features.T / rows)
    # Related features share the noise in their autocorrelations too.
    effects = power @ power.T / (power.shape[1] - 1) - shared
    noise = (1 + shared) * math.sqrt(2 / rows)
    return np.where(effects > 1 + 2 * noise, effects, 1.0)


def _power(features: Floats) -> Floats:
    """The periodogram, padded so that it transforms into the autocorrelations."""
    rows = features.shape[1]
    waves = fft.rfft(features, 2 * fft.next_fast_len(rows, real=True))
    return (np.square(waves.real) + np.square(waves.imag)) / rows


def _squared_t(feature: Floats, lag: int) -> float:
    """Of the regression on an earlier row, by the larger of the plain and the robust errors."""
    now, before = feature[lag:], feature[:-lag]
    product, spread = float(now @ before), max(float(before @ before), 1e-9)
    errors = np.square(now - product / spread * before)
    return float(product**2 / max(float(errors @ before**2), float(errors.mean()) * spread, 1e-9))
