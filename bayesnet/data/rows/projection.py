"""Least squares on groups and a few other columns, without a column for each group."""

from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints

_MOST_PASSES, _SETTLED = 2000, 1e-10
# What is left of a column below this share of its spread is rounding error.
_EXPLAINED = 1e-7


@dataclass(frozen=True)
class Projection:
    """A level for each group of each of `factors` [factor, row], and a slope on each of `terms`."""

    factors: Ints
    terms: Floats  # [term, row]
    weights: Floats

    @classmethod
    def of(
        cls, factors: Ints, terms: Floats | None = None, weights: Floats | None = None
    ) -> "Projection":
        """With no factors, all rows are one group."""
        rows = factors.shape[1]
        return cls(
            factors if len(factors) else np.zeros((1, rows), np.int64),
            np.empty((0, rows)) if terms is None else terms,
            np.ones(rows) if weights is None else weights,
        )

    @property
    def parameters(self) -> int:
        """How many numbers are fitted beyond the overall mean, at most."""
        return sum(len(np.unique(codes)) - 1 for codes in self.factors) + len(self.terms)

    def take(self, rows: Ints | Flags) -> "Projection":
        """The same on some of the rows."""
        return Projection(self.factors[:, rows], self.terms[:, rows], self.weights[rows])

    def residuals(self, values: Floats) -> Floats:
        """What the fit leaves of [column, row]: zeros if it is perfect, and NaN where missing."""
        seen = ~np.isnan(values)
        complete = seen.all(axis=1)
        left = np.full(values.shape, np.nan)
        left[complete] = self._residuals(values[complete])
        for column in np.flatnonzero(~complete & seen.any(axis=1)):
            rows = seen[column]
            left[column, rows] = self.take(rows)._residuals(values[column, rows][None])
        return left

    def _residuals(self, values: Floats) -> Floats:
        left = np.array([self._within(row) for row in values]).reshape(values.shape)
        if len(self.terms) and len(values):
            terms, roots = np.array([self._within(x) for x in self.terms]), np.sqrt(self.weights)
            slopes = np.linalg.lstsq((terms * roots).T, (left * roots).T, _EXPLAINED)[0]
            left -= slopes.T @ terms
        return left * (left.std(axis=1) > _EXPLAINED * values.std(axis=1))[:, None]

    def _within(self, column: Floats) -> Floats:
        """Take out each factor's means in turn until none is left (Halperin 1962)."""
        left = column - column[0]
        spread = left.std()
        totals = [np.maximum(np.bincount(x, self.weights), 1e-300) for x in self.factors]
        for _ in range(_MOST_PASSES if len(self.factors) > 1 else 1):
            largest = 0.0
            for codes, total in zip(self.factors, totals, strict=True):
                means = np.bincount(codes, self.weights * left) / total
                left -= means[codes]
                largest = max(largest, np.abs(means).max())
            if largest <= _SETTLED * spread:
                break
        return left * (left.std() > _EXPLAINED * spread)
