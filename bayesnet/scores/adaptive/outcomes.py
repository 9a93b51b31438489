"""The distributions that the adaptive forms give a child, in the units of its column."""

from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.scores.adaptive.coding import FEW_LEVELS, Numbers
from bayesnet.scores.adaptive.scales import Scale, Tally, normal_scale
from bayesnet.scores.distributions import Categorical, Distribution

_UNSEEN = 0.1  # the weight, in rows, of all values that the table lacks
_LEAST_DENSITY = 1e-12


@dataclass(frozen=True)
class Shaped(Distribution):
    """mean + unit * x, where x / sqrt(1 + x^2) has the distribution function `cdf`."""

    mean: Floats
    unit: Floats
    cdf: Scale

    def log_density(self, values: Floats) -> Floats:
        x = (values - self.mean) / self.unit
        squashed = x / np.hypot(1, x)
        inside = (squashed > self.cdf.knots[0]) & (squashed < self.cdf.knots[-1])
        height = np.where(inside, self.cdf.log_slope(squashed), np.log(_UNSEEN * 1e-3))
        return height - 1.5 * np.log1p(x * x) - np.log(self.unit)

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        x = (values - self.mean) / self.unit
        below = np.interp(x / np.hypot(1, x), self.cdf.knots, self.cdf.images)
        return below, below

    def quantile(self, uniforms: Floats) -> Floats:
        squashed = np.interp(uniforms, self.cdf.images, self.cdf.knots)
        return self.mean + self.unit * squashed / np.sqrt(1 - squashed * squashed)


@dataclass(frozen=True)
class Rescaled(Distribution):
    """A column whose image on `scale` has the distribution `inner`."""

    inner: Distribution
    scale: Scale

    def log_density(self, values: Floats) -> Floats:
        return self.inner.log_density(self.scale(values)) + self.scale.log_slope(values)

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        return self.inner.cdf_limits(self.scale(values))

    def quantile(self, uniforms: Floats) -> Floats:
        return self.scale.inverse()(self.inner.quantile(uniforms))

    def mean_estimate(self, uniforms: Floats) -> Floats:
        if len(self.scale.knots) > 2:
            return self.quantile(uniforms)
        return self.scale.inverse()(self.inner.mean_estimate(uniforms))


@dataclass(frozen=True)
class Counted(Distribution):
    """`inner`, rounded to the nearest count."""

    inner: Distribution

    def log_density(self, values: Floats) -> Floats:
        below, upto = self.cdf_limits(values)
        return np.log(np.maximum(upto - below, _LEAST_DENSITY))

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        below, upto = (self.inner.cdf_limits(values + half)[0] for half in (-0.5, 0.5))
        return below * (values > 0), upto

    def quantile(self, uniforms: Floats) -> Floats:
        return np.maximum(np.rint(self.inner.quantile(uniforms)), 0)


@dataclass(frozen=True)
class Margin:
    """The distribution of a tied column by itself. A tie is spread over a width of 2 `half`."""

    cdf: Scale
    half: float
    ties: Floats | None  # None if every whole number is one
    edges: Floats  # the cdf at the ends of the classes

    @classmethod
    def of(cls, coding: Numbers, whole: bool) -> "Margin":
        values, masses = coding.tally
        span = values[-1] - values[0] or 1.0
        half = 0.5 if whole else min(1e-7 * span, np.diff(values).min(initial=span) / 4)
        tied = (masses >= max(0.02 * masses.sum(), 2)) | (whole or len(values) <= FEW_LEVELS)
        if whole:
            ends = [max(values[0] - span, 0) - 0.5, values[-1] + span + 0.5]
        else:  # a tie at either end is a floor or a ceiling; any other end has a tail
            ends = (values[[0, -1]] + np.array([-span, span]) / 10)[~tied[[0, -1]]].tolist()
        knots = np.concatenate((values[tied] - half, values[tied] + half, ends))
        if np.count_nonzero(~tied) > 1:
            knots = np.append(knots, normal_scale(Tally(values[~tied], masses[~tied])).knots)
        knots, totals = np.unique(knots), np.append(0, masses.cumsum())
        below = (
            totals[values.searchsorted(knots)] + totals[values.searchsorted(knots, "right")]
        ) / 2
        below += _UNSEEN * (knots - knots[0]) / (knots[-1] - knots[0])
        cdf = Scale(knots, below / below[-1])
        last = values[values.searchsorted(coding.cuts) - 1]  # type: ignore[arg-type]
        edges = np.concatenate(([0], cdf(last + half), [1]))
        return cls(cdf, half, None if whole else values[tied], edges)

    def snapped(self, values: Floats) -> Floats:
        """Each value, or the tie that it lies within."""
        if self.ties is None:
            return np.rint(values)
        nearest = np.append(self.ties, np.inf)[self.ties.searchsorted(values - 1.5 * self.half)]
        return np.where(nearest < values + 1.5 * self.half, nearest, values)


@dataclass(frozen=True)
class Binned(Distribution):
    """A class is drawn, and then a value from the part of the margin that the class holds."""

    classes: Categorical
    margin: Margin

    def log_density(self, values: Floats) -> Floats:
        margin = self.margin
        below, upto = (self._cdf(values + x * margin.half) for x in (-1, 1))
        is_tie = margin.ties is None or np.isin(values, margin.ties)
        chance = (upto - below) / np.where(is_tie, 1, 2 * margin.half)
        return np.log(np.maximum(chance, _LEAST_DENSITY / np.ptp(margin.cdf.knots)))

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        return self._cdf(values - self.margin.half), self._cdf(values + self.margin.half)

    def quantile(self, uniforms: Floats) -> Floats:
        classes, edges = self.classes.quantile(uniforms), self.margin.edges
        below, upto = self._limits(classes)
        within = np.clip((uniforms - below) / np.maximum(upto - below, 1e-300), 1e-9, 1 - 1e-9)
        places = classes.astype(np.int64)
        shares = edges[places] + within * np.diff(edges)[places]
        return self.margin.snapped(self.margin.cdf.inverse()(shares))

    def _cdf(self, values: Floats) -> Floats:
        shares, edges = np.clip(self.margin.cdf(np.atleast_2d(values)), 0, 1), self.margin.edges
        classes = edges[1:-1].searchsorted(shares)
        below, upto = self._limits(classes)
        return below + (upto - below) * (shares - edges[classes]) / np.diff(edges)[classes]

    def _limits(self, classes: np.ndarray) -> tuple[Floats, Floats]:
        return self.classes.cdf_limits(classes)
