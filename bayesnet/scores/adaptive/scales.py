"""Increasing maps of one column, fitted to its distinct values and their weights."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats

_FEWEST_TO_TAME = 13  # distinct values


class Tally(NamedTuple):
    """A column's distinct values in ascending order, and the weight of each."""

    values: Floats
    masses: Floats

    @classmethod
    def of(cls, column: Floats, weights: Floats) -> "Tally":
        values, places = np.unique(column, return_inverse=True)
        return cls(values, np.bincount(places, weights))

    @property
    def n(self) -> float:
        return float(self.masses.sum())

    def normal_scores(self) -> Floats:
        """The normal quantile at the middle of each value's share."""
        from scipy.special import ndtri

        return ndtri((self.masses.cumsum() - self.masses / 2) / self.n)


@dataclass(frozen=True)
class Scale:
    """A broken line through (`knots`, `images`), which goes on straight past both ends."""

    knots: Floats
    images: Floats

    def __call__(self, values: Floats) -> Floats:
        knots, slopes = self.knots, self._slopes
        if len(knots) == 2:
            return self.images[0] + slopes[0] * (values - knots[0])
        below, above = np.minimum(values - knots[0], 0), np.maximum(values - knots[-1], 0)
        return np.interp(values, knots, self.images) + slopes[0] * below + slopes[-1] * above

    def inverse(self) -> "Scale":
        return Scale(self.images, self.knots)

    def log_slope(self, values: Floats) -> Floats:
        """What turns a density of the images into one of the values."""
        return np.log(self._slopes)[self.knots[1:-1].searchsorted(values)]

    def standardized(self, tally: Tally) -> "Scale":
        """The same, shifted and stretched to mean 0 and variance 1."""
        images = self(tally.values)
        mean = images @ tally.masses / tally.n
        deviation = math.sqrt((images - mean) ** 2 @ tally.masses / tally.n) or 1.0
        return Scale(self.knots, (self.images - mean) / deviation)

    @cached_property
    def _slopes(self) -> Floats:
        return (self.images[1:] - self.images[:-1]) / (self.knots[1:] - self.knots[:-1])


def given_scale(tally: Tally) -> Scale:
    """The values as they are, standardized."""
    low, high = tally.values[[0, -1]]
    ends = np.array([low, high if high > low else low + max(abs(low), 1)])
    return Scale(ends, np.array([0.0, 1.0])).standardized(tally)


def normal_scale(tally: Tally) -> Scale:
    """A smooth version of the normal scores. Ranks themselves would add noise to a tight fit."""
    scores = tally.normal_scores()
    steps = np.linspace(scores[0], scores[-1], round(1.5 * tally.n ** (1 / 3)) + 1)
    knots, first = np.unique(np.interp(steps, scores, tally.values), return_index=True)
    return Scale(knots, steps[first]).standardized(tally)


def latent_means(tally: Tally) -> Floats:
    """The mean of a standard normal variable over each value's share of it."""
    from scipy.special import ndtri

    cuts = ndtri(tally.masses.cumsum()[:-1] / tally.n)
    heights = np.exp(-(cuts**2) / 2) / math.sqrt(2 * math.pi)
    return -np.diff(heights, prepend=0, append=0) * tally.n / tally.masses


def tame_range(tally: Tally) -> tuple[float, float]:
    """The range that wild values are pulled in to; infinite on a side that has none.

    A value is wild if it lies over twice as far from the median as all the others but a few.
    """
    values, masses = tally
    if len(values) < _FEWEST_TO_TAME:
        return -math.inf, math.inf
    few = max(2, 0.002 * tally.n)
    low = values[masses.cumsum().searchsorted(few, side="right").clip(max=len(values) // 2)]
    high = values[~masses[::-1].cumsum().searchsorted(few, side="right").clip(max=len(values) // 2)]
    if high <= low:
        return -math.inf, math.inf
    middle, reach = values[masses.cumsum().searchsorted(tally.n / 2)], max(1.2, 10 / tally.n**0.5)
    below, above = (reach * max(side, (high - low) / 4) for side in (middle - low, high - middle))
    tame = values[(values >= low - below) & (values <= high + above)]
    return (
        tame[0] if tame[0] > values[0] else -math.inf,
        tame[-1] if tame[-1] < values[-1] else math.inf,
    )


def is_gaussian(tally: Tally, variables: int) -> bool:
    """Whether skewness and kurtosis are within what one of `variables` Gaussian columns reaches."""
    scores, shares = given_scale(tally)(tally.values), tally.masses / tally.n
    squares = scores * scores
    departure = (squares * scores @ shares) ** 2 / 6 + (squares * squares @ shares - 3) ** 2 / 24
    return bool(tally.n * departure < 14 + 4 * math.log(variables))
