"""Means with their split R-hat, effective sample size and standard error, many at a time.

The definitions are those of Vehtari et al. (2021) without ranks, and equal ArviZ's `method="split"`
and `method="mean"`. Where there are imputations, every series is centred on each one's mean.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.posterior.mixing.kernels import add_autocovariances
from bayesnet.posterior.mixing.segments import Timeline

# Given some series and a number of lags: their centred lagged products, summed over segments.
_Products = Callable[[Ints, int], Floats]


class Mixing(NamedTuple):
    """One entry for each series. All but the mean are NaN when there are too few draws."""

    mean: Floats
    rhat: Floats  # NaN for a constant, infinite for half-chains stuck at different constants
    ess: Floats
    error: Floats  # of the mean, given the imputations
    imputation_error: Floats  # of the mean, from having only so many imputations
    lowest: Floats  # the smallest mean of a half-chain
    highest: Floats

    @property
    def total_error(self) -> Floats:
        """The standard error from both sources."""
        return np.hypot(self.error, self.imputation_error)


def indicator_mixing(bits: Ints, timeline: Timeline) -> Mixing:
    """Summarise packed indicators."""
    counts = np.bitwise_count(bits)
    mean = counts.sum(axis=1) / timeline.total
    if timeline.length < 2:
        return _unknown(mean)
    groups, halves, length = timeline.segments.shape
    counts = counts[:, : groups * halves * timeline.segment_words]
    counts = counts.reshape(len(bits), groups * halves, timeline.segment_words)
    sums = np.einsum("ijk->ij", counts, dtype=np.int32).astype(np.float64)

    def products(rows: Ints, lags: int) -> Floats:
        out = np.zeros((len(rows), lags))
        add_autocovariances(bits, rows, sums, length, out)
        return out

    means = sums.reshape(len(bits), groups, halves) / length
    squares = length * (means * (1 - means)).sum(axis=(1, 2))
    variance = mean * (1 - mean) * timeline.total / (timeline.total - 1)
    return _summarise(mean, variance, means, squares, length, products)


def value_mixing(values: Floats, timeline: Timeline) -> Mixing:
    """Summarise real-valued series, given as (series, draw)."""
    mean = values.mean(axis=1)
    if timeline.length < 2:
        return _unknown(mean)
    # Subtracting one of its own values makes a constant exactly zero, whatever the rounding.
    segments = values[:, timeline.segments]
    origins = segments[:, :, :1, :1]
    shifted = segments - origins
    means = shifted.mean(axis=3)
    spectrum = np.fft.rfft(shifted - means[..., None], 2 * timeline.length)
    table = np.fft.irfft((np.abs(spectrum) ** 2).sum(axis=(1, 2)))
    return _summarise(
        mean,
        (values - values[:, :1]).var(axis=1, ddof=1),
        means + origins[..., 0],
        table[:, 0],
        timeline.length,
        lambda rows, lags: table[rows, :lags],
    )


def pair_mixing(blocks: Iterable[tuple[Ints, Ints]], timeline: Timeline) -> tuple[Ints, Mixing]:
    """Summarise blocks of labels and packed indicators, holding one block at a time."""
    labels, parts = zip(
        *((label, indicator_mixing(bits, timeline)) for label, bits in blocks), strict=True
    )
    return np.concatenate(labels), Mixing(*map(np.concatenate, zip(*parts, strict=True)))


def _unknown(mean: Floats) -> Mixing:
    return Mixing(mean, *np.full((6, len(mean)), np.nan))


def _summarise(
    mean: Floats, variance: Floats, means: Floats, squares: Floats, length: int, products: _Products
) -> Mixing:
    """`means` is (series, imputation, half-chain); `squares` sums the squares about them."""
    _, groups, halves = means.shape
    size, run = groups * halves * length, groups * length
    offsets = means - means[:, :, :1]
    offsets -= offsets.mean(axis=2, keepdims=True)
    between = (offsets**2).sum(axis=(1, 2))
    within = squares / (groups * halves * (length - 1))
    pooled = squares / size + between / (groups * (halves - 1))
    ess = size / _autocorrelation_times(within, pooled, size, length, products)

    # R-hat compares whole half-chains, so that a drift common to all imputations adds up.
    drift = offsets.mean(axis=1, keepdims=True)
    scatter = squares + length * ((offsets - drift) ** 2).sum(axis=(1, 2))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = run * (drift**2).sum(axis=(1, 2)) / (halves - 1) / (scatter / halves / (run - 1))
    rhat = np.sqrt((ratio + run - 1) / run)

    error = np.sqrt((variance if groups == 1 else pooled) / ess)
    outer = means.mean(axis=2).var(axis=1, ddof=1) / groups if groups > 1 else np.zeros(len(mean))
    imputation_error = np.sqrt(np.maximum(outer - error**2, 0))
    runs = means.mean(axis=1)
    return Mixing(mean, rhat, ess, error, imputation_error, runs.min(axis=1), runs.max(axis=1))


def _autocorrelation_times(
    within: Floats, pooled: Floats, size: int, length: int, products: _Products
) -> Floats:
    """Geyer's initial monotone sequence. Only series that need more lags are given more."""
    times = np.ones(len(within))
    rows = np.flatnonzero(pooled > 0)
    most, count = max(0, (length - 3) // 2) + 1, 3
    while len(rows):
        count = min(count, most)
        rho = 1 - (within[rows, None] - products(rows, 2 * count) / size) / pooled[rows, None]
        rho[:, 0] = 1
        pairs = rho[:, ::2] + rho[:, 1::2]
        stops = pairs <= 0
        stops[:, -1] |= count == most
        done = stops.any(axis=1)
        pairs, cut = pairs[done], stops[done].argmax(axis=1)
        kept = np.minimum.accumulate(pairs, axis=1) * (np.arange(count) < cut[:, None])
        even, last = rho[done, 2 * cut], pairs[np.arange(len(cut)), cut]
        tau = 2 * kept.sum(axis=1) - 1 + even * ((even > 0) | (last >= 0))
        times[rows[done]] = np.maximum(tau, 1 / np.log10(size))
        rows, count = rows[~done], 4 * count
    return times
