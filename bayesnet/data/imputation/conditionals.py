"""The distribution of a variable given its parents, with parameters drawn from their posterior."""

import math
from itertools import combinations_with_replacement

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.imputation.working_table import WorkingTable

_LEAST_VARIANCE = 1e-9


class Conditional:
    """One factor of the imputation model. It holds in the rows that are `active`."""

    def __init__(self, table: WorkingTable, child: int, parents: list[int], active: Flags) -> None:
        self.table, self.child, self.parents, self.active = table, child, parents, active
        self.rows = slice(None) if active.all() else np.flatnonzero(active)
        self.grouping, self.linear = table.split(child, parents)
        self.groups = math.prod(table.arity[self.grouping])

    def draw_parameters(self, rng: np.random.Generator) -> None:
        """Draw from the posterior given the completed table."""
        raise NotImplementedError

    def log_density(self, rows: Ints) -> Floats:
        """Of the child's present values, up to a constant."""
        raise NotImplementedError


class Multinomial(Conditional):
    """A distribution over the levels for each combination of the parents' codes."""

    def draw_parameters(self, rng: np.random.Generator) -> None:
        table, levels = self.table, self.table.arity[self.child]
        cells = table.contexts([*self.parents, self.child], self.rows)
        weights = table.weights[self.rows]
        counts = np.bincount(cells, weights, self.groups * levels).reshape(-1, levels)
        # A flat prior would make a rare level common wherever its parents are rare.
        overall = (counts.sum(axis=0) + 1 / levels) / (counts.sum() + 1)
        amounts = rng.standard_gamma(counts + overall) + 1e-30
        self.log_chances = np.log(amounts / amounts.sum(axis=1, keepdims=True)).ravel()

    def log_density(self, rows: Ints) -> Floats:
        return self.log_chances[self.table.contexts([*self.parents, self.child], rows)]


class Regression(Conditional):
    """A linear regression for each combination of the categorical parents."""

    def draw_parameters(self, rng: np.random.Generator) -> None:
        factor, freedom = self._posterior(self._moments())
        spread = factor[:, -1, -1] / np.sqrt(rng.chisquare(freedom))
        self._set(factor, spread, rng.standard_normal((self.groups, len(self.linear) + 1)))

    def standard_residuals(self) -> Floats:
        """Of the active rows, under the best-fitting parameters."""
        factor, freedom = self._posterior(self._moments())
        self._set(factor, factor[:, -1, -1] / np.sqrt(freedom), 0.0)
        residuals, groups = self._residuals(np.flatnonzero(self.active))
        return residuals * np.sqrt(self.precision[groups])

    def best_fit(self) -> Floats:
        """The log likelihood of the best-fitting parameters, and their number."""
        moments = self._moments()
        factor, _ = self._posterior(moments)
        sizes = moments[:, 0, 0]
        variances = factor[:, -1, -1] ** 2 / (sizes + self._borrowed(sizes))
        return np.array([-sizes @ np.log(variances) / 2, (sizes > 0).sum() * len(factor[0])])

    def _set(self, factor: Floats, spread: Floats, noise: Floats | float) -> None:
        projections = factor[:, -1, :-1] + spread[:, None] * noise
        self.coefficients = np.linalg.solve(factor[:, :-1, :-1].mT, projections[..., None])[..., 0]
        self.precision = spread**-2

    def _posterior(self, moments: Floats) -> tuple[Floats, Floats]:
        """The Cholesky factor of each group's moments, and the degrees of freedom."""
        count = len(self.linear) + 1
        sizes = moments[:, 0, 0]
        means = moments[:, 0] / np.maximum(sizes, 1e-300)[:, None]
        occupied, total = np.count_nonzero(sizes), sizes.sum()
        if occupied < len(sizes):
            means[sizes == 0] = moments[:, 0].sum(axis=0) / total
        scatter = moments - means[:, :, None] * moments[:, None, 0]
        # The prior is a few observations about each group's mean, scattered as in all groups.
        pooled = scatter.sum(axis=0) / max(total - occupied, 1)
        pooled.flat[:: count + 2] += _LEAST_VARIANCE
        borrowed = self._borrowed(sizes)
        prior = borrowed[:, None, None] * (pooled + means[:, :, None] * means[:, None, :])
        return np.linalg.cholesky(moments + prior), np.maximum(sizes + borrowed - count, 2)

    def _borrowed(self, sizes: Floats) -> Floats:
        """The prior's weight. In a large group it would only blur a tight fit."""
        return np.where(sizes < 5 * (len(self.linear) + 1), 2.0, 0.01)

    def _moments(self) -> Floats:
        """Each group's weighted products of (1, linear parents, child)."""
        table = self.table
        weights = table.weights[self.rows]
        design = np.ones((len(self.linear) + 2, len(weights)))
        design[1:] = table.values[[*self.linear, self.child]][:, self.rows]
        weighted = design * weights
        if not self.grouping:
            return (weighted @ design.T)[None]
        groups = table.contexts(self.grouping, self.rows)
        sums = np.empty((self.groups, len(design), len(design)))
        for a, b in combinations_with_replacement(range(len(design)), 2):
            sums[:, a, b] = sums[:, b, a] = np.bincount(
                groups, weighted[a] * design[b], self.groups
            )
        return sums

    def _residuals(self, rows: Ints) -> tuple[Floats, Ints | int]:
        values = self.table.values
        groups = self.table.contexts(self.grouping, rows) if self.grouping else 0
        coefficients = self.coefficients[groups].T
        residuals = values[self.child][rows] - coefficients[0]
        for place, parent in enumerate(self.linear, 1):
            residuals -= coefficients[place] * values[parent][rows]
        return residuals, groups

    def log_density(self, rows: Ints) -> Floats:
        residuals, groups = self._residuals(rows)
        precision = self.precision[groups]
        return (np.log(precision) - precision * residuals**2) / 2

    def curvature_and_slope(self, node: int, rows: Ints) -> tuple[Floats, Floats]:
        """Minus the second derivative of the log density in `node`, and the first."""
        residuals, groups = self._residuals(rows)
        pull = self.precision[groups] * self.active[rows]
        if node == self.child:
            return pull, -pull * residuals
        slopes = self.coefficients[groups, 1 + self.linear.index(node)]
        return pull * slopes**2, pull * slopes * residuals
