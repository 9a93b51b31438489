"""Posteriors of MixedBIC's families: a regression in each cell of the categorical parents.

BIC has no prior, but a cell may hold few rows or none. So each cell's prior is weak and is centred
on the regression of all the rows.
"""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.categorical.posterior import CellDraws, cell_keys, places_among
from bayesnet.scores.distributions import Categorical, Distribution, Normal, log_sum
from bayesnet.scores.gaussian.kernels import SINGULAR
from bayesnet.scores.posterior import FamilyPosterior, Parameters

_LOGIT_PRECISION = 1 / 2.5**2  # of a standardized coefficient (Gelman and others 2008)
_FULL_CELL = 5  # rows for each coefficient


class CellRegressions(FamilyPosterior):
    """What both kinds of child share.

    Parameters
    ----------
    values : array
        `[member, row]`: the child, then its parents.
    levels : array
        Of each member; 0 for a measurement.
    weights : array
        Of each row.
    centres, scales : array
        Of each member, for standardizing the measurements.
    """

    def __init__(
        self, values: Floats, levels: Ints, weights: Floats, centres: Floats, scales: Floats
    ) -> None:
        self.levels, self.centres, self.scales = levels, centres, scales
        values, self.weights = values[:, weights > 0], weights[weights > 0]
        self.child, self.design = values[0], self.features(values[1:])
        self.keys, self.cells = np.unique(self.keys_of(values[1:]), return_inverse=True)
        self.fit()

    def keys_of(self, parents: Floats) -> Ints:
        grouping = self.levels[1:] > 0
        return cell_keys(parents[grouping], self.levels[1:][grouping])

    def features(self, parents: Floats) -> Floats:
        """A constant, and the standardized measurements among `parents[parent, ...]`."""
        measured = np.flatnonzero(self.levels[1:] == 0)
        columns = [(parents[x] - self.centres[x + 1]) / self.scales[x + 1] for x in measured]
        return np.array([np.ones(parents.shape[1:]), *columns])

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        return _Drawn(self, CellDraws(partial(self.draw_cells, count, rng)))

    @abstractmethod
    def fit(self) -> None: ...

    @abstractmethod
    def draw_cells(self, count: int, rng: np.random.Generator, keys: Ints) -> Floats:
        """`[parameter, draw, cell]`."""

    @abstractmethod
    def distribution(self, parameters: Floats, features: Floats) -> Distribution:
        """From `[parameter, draw, row]` and `[feature, draw or 1, row]`."""


@dataclass(frozen=True)
class _Drawn(Parameters):
    family: CellRegressions
    cells: CellDraws

    def given(self, parents: Floats) -> Distribution:
        family = self.family
        return family.distribution(self.cells.at(family.keys_of(parents)), family.features(parents))


class CellLines(CellRegressions):
    """A measurement. The prior is a few made-up rows, spread as all the rows are."""

    def fit(self) -> None:
        columns = np.vstack((self.design, (self.child - self.centres[0]) / self.scales[0]))
        size, cells = len(columns), len(self.keys) + 1  # the last is any cell without rows
        moments = np.empty((cells, size, size))
        for a, b in zip(*np.tril_indices(size), strict=True):
            products = self.weights * columns[a] * columns[b]
            moments[:, a, b] = moments[:, b, a] = np.bincount(self.cells, products, cells)
        rows = moments[:, 0, 0]
        overall = (moments.sum(axis=0) + np.eye(size) * (rows.sum() < size)) / max(rows.sum(), 1)
        # In a well-filled cell the prior would only blur a tight fit.
        borrowed = np.where(rows < _FULL_CELL * (size - 1), 1.0, 1e-3)
        prior = borrowed[:, None, None] * overall
        ridge = SINGULAR * np.eye(size) * (rows + 1)[:, None, None]
        self.roots = np.linalg.cholesky(moments + prior + ridge)
        self.freedom = np.maximum(rows + borrowed - (size - 1), 3)
        # A cell with no spare rows takes its noise from the regression of all the rows.
        pooled = np.linalg.cholesky(overall + SINGULAR * np.eye(size))[-1, -1] ** 2
        made_up = np.maximum(3 - (rows + borrowed - (size - 1)), 0)
        self.spreads = np.sqrt(self.roots[:, -1, -1] ** 2 + np.minimum(made_up, 2) * pooled)

    def draw_cells(self, count: int, rng: np.random.Generator, keys: Ints) -> Floats:
        cells = places_among(self.keys, keys)
        roots, shape = self.roots[cells], (len(cells), 1, count)
        squares = rng.chisquare(self.freedom[cells, None, None], shape)
        deviations = self.spreads[cells, None, None] / np.sqrt(squares)
        noise = deviations * rng.standard_normal((len(cells), len(self.design), count))
        lines = np.linalg.solve(roots[:, :-1, :-1].mT, roots[:, -1, :-1, None] + noise)
        return np.append(lines, deviations, axis=1).transpose(1, 2, 0) * self.scales[0]

    def distribution(self, parameters: Floats, features: Floats) -> Normal:
        return Normal(self.centres[0] + (parameters[:-1] * features).sum(axis=0), parameters[-1])


class CellLogits(CellRegressions):
    """A category, whose logits are quadratic. The posterior is Laplace's approximation."""

    def features(self, parents: Floats) -> Floats:
        linear = super().features(parents)
        first, second = np.tril_indices(len(linear))
        return linear[first] * linear[second]

    def fit(self) -> None:
        start = np.zeros((self.levels[0], len(self.design)))
        self.overall = self._laplace(np.arange(len(self.child)), start)
        self.fits = {0: self.overall} if not self.levels[1:].any() else {}

    def draw_cells(self, count: int, rng: np.random.Generator, keys: Ints) -> Floats:
        drawn = np.empty((self.overall[0].size, count, len(keys)))
        for place, cell in enumerate(places_among(self.keys, keys).tolist()):
            if cell not in self.fits:
                self.fits[cell] = self._laplace(np.flatnonzero(self.cells == cell), self.overall[0])
            mode, root = self.fits[cell]
            drawn[:, :, place] = mode.reshape(-1, 1) + root @ rng.standard_normal(drawn.shape[:2])
        return drawn

    def distribution(self, parameters: Floats, features: Floats) -> Categorical:
        by_level = parameters.reshape(self.levels[0], len(features), *parameters.shape[1:])
        logits = (by_level * features).sum(axis=1)
        return Categorical(np.exp(logits - log_sum(logits)))

    def _laplace(self, rows: Ints, centre: Floats) -> tuple[Floats, Floats]:
        """The mode `[level, feature]`, and a root of the covariance, by damped Newton steps."""
        design, weights, levels = self.design[:, rows], self.weights[rows], len(centre)
        outcomes = self.child[rows] == np.arange(levels)[:, None]
        mode, step, best = centre, np.zeros(centre.shape), -np.inf
        for _ in range(100):
            logits = (mode + step) @ design
            logits -= log_sum(logits)
            value = (logits * outcomes).sum(axis=0) @ weights
            value -= _LOGIT_PRECISION / 2 * ((mode + step - centre) ** 2).sum()
            if not value >= best:
                step = step / 2
                continue
            mode, best, chances = mode + step, value, np.exp(logits)
            slope = (outcomes - chances) * weights @ design.T - _LOGIT_PRECISION * (mode - centre)
            pulls = (chances[:, None] * design).reshape(centre.size, -1)
            curvature = _LOGIT_PRECISION * np.eye(centre.size) - pulls * weights @ pulls.T
            for own in np.arange(centre.size).reshape(centre.shape):
                curvature[own[:, None], own] += pulls[own] * weights @ design.T
            step = np.linalg.solve(curvature, slope.ravel()).reshape(centre.shape)
            if (step * slope).sum() < 1e-6:
                break
        return mode, np.linalg.inv(np.linalg.cholesky(curvature)).T
