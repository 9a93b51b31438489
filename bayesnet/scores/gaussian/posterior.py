"""The normal-inverse-gamma posterior of a linear regression."""

import math
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.distributions import Normal
from bayesnet.scores.gaussian.kernels import SINGULAR
from bayesnet.scores.gaussian.moments import Moments
from bayesnet.scores.posterior import FamilyPosterior, Parameters


@dataclass(frozen=True)
class Linear(Parameters):
    """Draws of a linear regression with normal noise, in the data's units."""

    centres: Floats  # [parent]
    heights: Floats  # [draw]: the child's mean at the centres
    coefficients: Floats  # [draw, parent]
    deviations: Floats  # [draw]

    def given(self, parents: Floats) -> Normal:
        centred = (parents - self.centres[:, None, None]).transpose(1, 0, 2)
        mean = self.heights[:, None] + (self.coefficients[:, None] @ centred)[:, 0]
        return Normal(mean, self.deviations[:, None])

    def slopes(self) -> Floats:
        return self.coefficients


class Regression(FamilyPosterior):
    """The posterior of a regression, from moments of the parents P and, last, the child c.

    With R the `scatter`, the noise variance is R[c, c | P] / chi-squared(`freedom`). The slopes are
    normal about R[P, P]^-1 R[P, c] with covariance variance * R[P, P]^-1, and the line passes
    through the `means`, which rest on `mean_weight` rows. `scatter` is in `units`.
    """

    def __init__(
        self, scatter: Floats, units: Floats, means: Floats, mean_weight: float, freedom: float
    ) -> None:
        root = np.linalg.cholesky(scatter)
        self._whitener = np.linalg.inv(root[:-1, :-1]) / units[:-1]
        self._fit, self._spread = root[-1, :-1] * units[-1], root[-1, -1] * units[-1]
        self._means, self._mean_weight, self._freedom = means, mean_weight, freedom

    def draw(self, count: int, rng: np.random.Generator) -> Linear:
        deviations = self._spread / np.sqrt(rng.chisquare(self._freedom, count))
        noise = deviations[:, None] * rng.standard_normal((count, len(self._means)))
        heights = self._means[-1] + noise[:, -1] / math.sqrt(self._mean_weight)
        slopes = (self._fit + noise[:, :-1]) @ self._whitener
        return Linear(self._means[:-1], heights, slopes, deviations)

    def log_predictive(self, values: Floats, parents: Floats, rng: np.random.Generator) -> Floats:
        whitened = self._whitener @ (parents - self._means[:-1, None])
        leverage = 1 / self._mean_weight + np.einsum("ij,ij->j", whitened, whitened)
        width, freedom = self._spread**2 * (1 + leverage), self._freedom
        errors = values - self._means[-1] - self._fit @ whitened
        constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
        tails = (freedom + 1) * np.log1p(errors**2 / width)
        return constant - (np.log(math.pi * width) + tails) / 2


@dataclass(frozen=True)
class Origin:
    """How BGe's posterior moments relate to the data."""

    units: Floats  # [node]
    means: Floats  # [group, node]: the posterior's, in the data's units
    mean_weights: Floats  # [group]


def flat_regression(moments: Moments, family: Ints, ridged: bool = False) -> Regression:
    """The posterior of `family[-1]` under a flat prior, which gives least squares' t intervals.

    That is improper with too few rows or collinear parents. There, and if `ridged`, the prior is
    that of `BGe()`.
    """
    group, parents = moments.groups[family[-1]], len(family) - 1
    n, units, block = moments.counts[group], moments.scales[family], moments.block(group, family)
    offsets, centres = moments.means[group, family], moments.centres[family]
    if not ridged and n >= parents + 2 and np.linalg.eigvalsh(block)[0] > SINGULAR / len(family):
        return Regression((n - 1) * block, units, centres + offsets * units, n, n - 1 - parents)
    scatter = (n - 1 if n > 1 else n) * block + n / (n + 1) * np.outer(offsets, offsets)
    means = centres + n / (n + 1) * offsets * units
    return Regression(scatter + np.eye(len(family)) / 2, units, means, n + 1, n + 3 + parents)
