"""The distribution of a variable in each of many rows, under each of many parameter draws.

Every array is `[draw, row]`, or broadcasts to that. Values are those of `Dataset.values`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats


class Distribution(ABC):
    """A distribution for each `[draw, row]`."""

    @abstractmethod
    def log_density(self, values: Floats) -> Floats:
        """In the data's units. Where a value has a probability of its own, the log of that."""

    @abstractmethod
    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        """The probability of a smaller value, and of one that is no larger."""

    @abstractmethod
    def quantile(self, uniforms: Floats) -> Floats:
        """The inverse of the cdf, for numbers strictly between 0 and 1. It generates values."""

    def mean_estimate(self, uniforms: Floats) -> Floats:
        """An unbiased estimate of the mean. Override it with the mean itself if that is cheap."""
        return self.quantile(uniforms)


@dataclass(frozen=True)
class Normal(Distribution):
    mean: Floats
    deviation: Floats

    def log_density(self, values: Floats) -> Floats:
        errors = (values - self.mean) / self.deviation
        return -0.5 * errors**2 - np.log(math.sqrt(2 * math.pi) * self.deviation)

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        from scipy.special import ndtr

        below = ndtr((values - self.mean) / self.deviation)
        return below, below

    def quantile(self, uniforms: Floats) -> Floats:
        from scipy.special import ndtri

        return self.mean + self.deviation * ndtri(uniforms)

    def mean_estimate(self, uniforms: Floats) -> Floats:
        return self.mean + 0 * uniforms


@dataclass(frozen=True)
class Categorical(Distribution):
    """A distribution over the codes from 0."""

    chances: Floats  # [level, draw, row]

    def log_density(self, values: Floats) -> Floats:
        with np.errstate(divide="ignore"):
            return np.log(_picked(self.chances, values))

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        upto = _picked(self.chances.cumsum(axis=0), values)
        return upto - _picked(self.chances, values), upto

    def quantile(self, uniforms: Floats) -> Floats:
        codes = np.zeros(np.broadcast_shapes(self.chances.shape[1:], np.shape(uniforms)))
        for chance in self.chances[:-1]:
            uniforms = uniforms - chance
            codes += uniforms > 0
        return codes

    def mean_estimate(self, uniforms: Floats) -> Floats:
        return np.tensordot(np.arange(len(self.chances)), self.chances, 1) + 0 * uniforms


def _picked(by_level: Floats, codes: Floats) -> Floats:
    return np.take_along_axis(by_level, np.atleast_2d(codes).astype(np.int64)[None], 0)[0]


def uniforms(rng: np.random.Generator, shape: int | tuple[int, ...]) -> Floats:
    """Random numbers for `Distribution.quantile`, which must not be given 0."""
    return np.maximum(rng.random(shape), 2.0**-54)


def log_sum(logs: Floats, axis: int = 0) -> Floats:
    """The log of the sum of the exponentials. SciPy's takes 100 µs before it starts."""
    top = np.maximum(logs.max(axis=axis, keepdims=True), -1e300)
    with np.errstate(divide="ignore"):
        return top.squeeze(axis) + np.log(np.exp(logs - top).sum(axis=axis))
