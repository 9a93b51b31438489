"""Removing the bias that a series' own mean puts into the slopes on its past (Nickell 1981).

The mean holds later values, which depend on the noise of each step. That makes a known, non-zero
expectation of the products of noise and lagged values. The slopes of the full linear model are
solved for with that expectation allowed for, and the present values are rebuilt to have them.
"""

from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.rows.layout import Layout
from bayesnet.data.rows.projection import Projection

# The bias is about 1 / length, so its squared t is about series / length.
_NOTICEABLE = 2.0
_HORIZON = 100  # steps over which a shock is followed
_MOST_ITERATIONS, _SETTLED = 200, 1e-6
_FOLDS = 20


class _Moments(NamedTuple):
    products: Floats  # of the present values and then the lagged ones
    reach: Floats  # by distance: the sum over series of the pairs of rows so far apart / length
    freedom: float


def bias_matters(series: Ints) -> bool:
    """Whether the bias is large enough to make edges."""
    count = len(np.unique(series))
    return count**2 > _NOTICEABLE * len(series)


def unbiased(left: Floats, lags: int, layout: Layout, fit: Projection) -> tuple[Floats, float]:
    """Correct the present in [variable at each lag, row], from which the levels are gone.

    Also returns how many times the slopes' variance exceeds that of least squares.
    """
    varies = np.nan_to_num(left).reshape(lags + 1, -1, left.shape[1]).any(axis=2).all(axis=0)
    size, used = int(varies.sum()), np.tile(varies, lags + 1)
    spreads = np.tile(np.nanstd(left[used][:size], axis=1), lags + 1)[:, None] if size else 1.0
    values = np.nan_to_num(left[used]) / spreads
    rooted = values * np.sqrt(fit.weights / fit.weights.mean())
    whole = _moments(rooted, layout, np.ones(left.shape[1], np.bool_), fit.parameters)
    if not size or whole.freedom < 2 * size * lags or (solved := _solve(whole, size)) is None:
        return left, 1.0
    slopes, noise = solved
    plain = np.linalg.solve(_ridged(whole.products[size:, size:]), whole.products[size:, :size]).T
    errors = values[:size] - plain @ values[size:]
    # Least squares also understates the noise, and distorts its correlations.
    stretch = _root(noise, 0.5) @ _root(_noise(whole, plain), -0.5)
    values[:size] = slopes @ values[size:] + stretch @ errors
    corrected = left.copy()
    corrected[used] = values * spreads + 0 * left[used]
    noticeable = bias_matters(layout.series)
    return corrected, _inflation(rooted, layout, whole, slopes, noise) if noticeable else 1.0


def _moments(rooted: Floats, layout: Layout, rows: Flags, fitted: int) -> _Moments:
    """The rows are in the order of series and time."""
    series, clock = layout.series[rows], np.rint(layout.clock[rows])
    shares, reach = 1 / np.bincount(series)[series], np.zeros(_HORIZON + 1)
    for back in range(1, _HORIZON + 1):
        same = series[back:] == series[:-back]
        if not same.any():
            break
        distances = (clock[back:] - clock[:-back])[same].astype(np.int64)
        near = distances <= _HORIZON
        reach += np.bincount(distances[near], shares[back:][same][near], _HORIZON + 1)
    chosen = rooted[:, rows]
    return _Moments(chosen @ chosen.T, np.trim_zeros(reach, "b"), len(series) - fitted - 1.0)


def _solve(
    moments: _Moments, size: int, start: Floats | None = None
) -> tuple[Floats, Floats] | None:
    """The slopes [present, lagged] and the noise's covariance, by fixed-point iteration.

    Near a random walk there may be no fixed point. The closest approach then stands for it.
    """
    inverse = np.linalg.inv(_ridged(moments.products[size:, size:]))
    crossed = moments.products[:size, size:]
    slopes = crossed @ inverse if start is None else start
    best, least = None, np.inf
    for _ in range(_MOST_ITERATIONS):
        noise = _noise(moments, slopes)
        following = (crossed + _expected(slopes, noise, moments.reach)) @ inverse
        change = np.abs(following - slopes).max()
        if change < least:
            best, least = (slopes, noise), change
        if change < _SETTLED or not change < 2 * least:
            break
        slopes = following
    return best


def _expected(slopes: Floats, noise: Floats, reach: Floats) -> Floats:
    """What the means take from the products of each step's noise and the lagged values."""
    size = len(noise)
    lags = slopes.shape[1] // size
    # The covariances of the values at the last `lags` steps with a shock some steps ago.
    responses = np.vstack([noise, np.zeros((size * (lags - 1), size))])
    total = np.zeros(responses.shape)
    for weight in reach[1:]:
        total += weight * responses
        responses = np.vstack([slopes @ responses, responses[:-size]])
        if not 1e-6 < np.abs(responses).max() < 1e6:
            break
    return total.T


def _noise(moments: _Moments, slopes: Floats) -> Floats:
    contrast = np.hstack([np.eye(len(slopes)), -slopes])
    return contrast @ moments.products @ contrast.T / moments.freedom


def _inflation(
    rooted: Floats, layout: Layout, whole: _Moments, slopes: Floats, noise: Floats
) -> float:
    """By a jackknife over the series, averaged over the slopes on other variables."""
    size = len(noise)
    codes = np.unique(layout.series, return_inverse=True)[1]
    count = min(_FOLDS, int(codes.max()) + 1)
    squares = np.zeros(slopes.shape)
    for fold in range(count):
        rows = codes % count == fold
        part = _moments(rooted, layout, rows, len(np.unique(codes[rows])) - 1)
        reach = whole.reach - np.pad(part.reach, (0, len(whole.reach) - len(part.reach)))
        rest = _Moments(whole.products - part.products, reach, max(whole.freedom - part.freedom, 1))
        squares += np.square((_solve(rest, size, slopes) or (slopes,))[0] - slopes)
    usual = np.outer(
        noise.diagonal(), np.linalg.inv(_ridged(whole.products[size:, size:])).diagonal()
    )
    others = ~np.tile(np.eye(size, dtype=np.bool_), slopes.shape[1] // size) | (size == 1)
    return max(float((squares / np.maximum(usual, 1e-300))[others].mean()) * (1 - 1 / count), 1.0)


def _ridged(products: Floats) -> Floats:
    return products + 1e-9 * products.diagonal().max() * np.eye(len(products))


def _root(matrix: Floats, power: float) -> Floats:
    sizes, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(sizes, 1e-12) ** power @ vectors.T
