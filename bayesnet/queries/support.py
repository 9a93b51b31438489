"""Beyond the parents' values that the data hold, a flexible family goes on in a straight line.

Curves, products and normal scores say nothing there. So such values are drawn back, towards the
parents' mean, to the edge of the data; and the child is moved by its linear regression on the rest.
"""

from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.data.dataset import Dataset
from bayesnet.scores.distributions import Distribution
from bayesnet.scores.gaussian.posterior import Regression
from bayesnet.scores.posterior import FamilyPosterior, Parameters

_TIED_SHARE = 0.05  # of the rows; an extreme value that is so common is a floor or a ceiling
_RIDGE = 1e-9


class Continued(FamilyPosterior):
    """A posterior of numbers with that continuation. It is for generating, not for densities."""

    def __init__(
        self, inner: FamilyPosterior, dataset: Dataset, node: int, parents: list[int]
    ) -> None:
        self.inner, self.is_count = inner, dataset.variables[node].kind == "count"
        self.numbers = np.flatnonzero(dataset.continuous[parents])
        weights = dataset.row_weights * (
            1 if dataset.intervened is None else ~dataset.intervened[:, node]
        )
        table, weights = dataset.table.T[[*parents, node]][:, weights > 0], weights[weights > 0]
        numbers, n = table[self.numbers], weights.sum()
        codes = np.delete(table[:-1], self.numbers, axis=0)
        indicators = [column == code for column in codes for code in np.unique(column)[1:]]
        columns = np.vstack((numbers, *indicators, table[-1]))
        means = columns @ weights / n
        centred = columns - means[:, None]
        units = np.sqrt(np.maximum(centred**2 @ weights / n, 1e-300))
        centred /= units[:, None]
        scatter = centred * weights @ centred.T + _RIDGE * n * np.eye(len(columns))
        self.line = Regression(scatter, units, means, n, max(n - len(columns), 3))
        count = len(numbers)
        self.centre = means[:count, None]
        self.ends = np.array([numbers.min(axis=1), numbers.max(axis=1)])[..., None] - self.centre
        whitener = np.linalg.inv(np.linalg.cholesky(scatter[:count, :count])) / units[:count]
        farthest = np.linalg.norm(whitener @ (numbers - self.centre), axis=0).max()
        self.whitener = whitener / max(farthest, 1e-300)
        self.limits = _limits(table[-1], weights)

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        slopes = self.line.draw(count, rng).slopes()[:, : len(self.numbers)]
        return _Drawn(self, self.inner.draw(count, rng), slopes)

    def excess(self, numbers: Floats) -> Floats:
        """How far `[parent, value]` lie beyond the data's box, or the ellipsoid that holds them."""
        offsets = numbers - self.centre
        low, high = np.minimum(self.ends[0], -1e-300), np.maximum(self.ends[1], 1e-300)
        reach = np.maximum(offsets / low, offsets / high).max(axis=0)
        if len(offsets) > 1:
            reach = np.maximum(reach, np.sqrt(((self.whitener @ offsets) ** 2).sum(axis=0)))
        return offsets * np.where(reach > 1 + 1e-9, 1 - 1 / np.maximum(reach, 1), 0)


def _limits(child: Floats, weights: Floats) -> tuple[float, float]:
    """What a moved value cannot pass: a floor, a ceiling, or the zero of a positive column."""
    low, high = child.min(), child.max()
    floor, ceiling = (weights[child == end].sum() / weights.sum() for end in (low, high))
    below = low if floor >= _TIED_SHARE else 0.0 if low >= 0 else -np.inf
    return below, high if ceiling >= _TIED_SHARE else np.inf


@dataclass(frozen=True)
class _Drawn(Parameters):
    family: Continued
    inner: Parameters
    line: Floats  # [draw, parent that is a number]

    def given(self, parents: Floats) -> Distribution:
        family = self.family
        numbers = parents[family.numbers]
        excess = family.excess(numbers.reshape(len(numbers), -1)).reshape(numbers.shape)
        if not excess.any():
            return self.inner.given(parents)
        inside = parents.copy()
        inside[family.numbers] -= excess
        shifts = (self.line.T[:, :, None] * excess).sum(axis=0)
        return _Moved(self.inner.given(inside), shifts, family)


@dataclass(frozen=True)
class _Moved(Distribution):
    inner: Distribution
    shifts: Floats
    family: Continued

    def log_density(self, values: Floats) -> Floats:
        return self.inner.log_density(values - self.shifts)

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        return self.inner.cdf_limits(values - self.shifts)

    def quantile(self, uniforms: Floats) -> Floats:
        shifts = np.rint(self.shifts) if self.family.is_count else self.shifts
        return self._moved(self.inner.quantile(uniforms), shifts)

    def mean_estimate(self, uniforms: Floats) -> Floats:
        return self._moved(self.inner.mean_estimate(uniforms), self.shifts)

    def _moved(self, values: Floats, shifts: Floats) -> Floats:
        return np.where(shifts == 0, values, np.clip(values + shifts, *self.family.limits))
