"""Dirichlet posteriors of tables, and parameters that differ from cell to cell.

A cell is one combination of the categorical parents' levels. There can be far too many to list.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.distributions import Categorical, log_sum
from bayesnet.scores.posterior import FamilyPosterior, Parameters


def cell_keys(codes: np.ndarray, levels: Ints) -> Ints:
    """A number for the cell of `codes[parent, ...]`. Past 2^64 cells it wraps, into a hash."""
    keys = np.zeros(codes.shape[1:], np.int64)
    for column, count in zip(codes, levels.tolist(), strict=True):
        keys *= count | 1  # an even factor would in time shift the first parents out
        keys += column.astype(np.int64)
    return keys


def places_among(known: Ints, keys: Ints) -> Ints:
    """Where each key is among the ascending `known`; `len(known)` if it is not there."""
    if not len(known):
        return np.zeros(keys.shape, np.int64)
    places = known.searchsorted(keys)
    return np.where(known.take(places, mode="clip") == keys, places, len(known))


class CellDraws:
    """Parameters for each cell, drawn when the cell is first met and then kept.

    `draw(keys)` returns them as `[parameter, draw, cell]`.
    """

    def __init__(self, draw: Callable[[Ints], Floats]) -> None:
        self._draw, self._keys = draw, np.empty(0, np.int64)
        self._drawn: Floats = np.empty((0, 0, 0))

    def at(self, keys: Ints) -> Floats:
        """`[parameter, draw, row]` for `keys[draw or 1, row]`."""
        places = places_among(self._keys, keys)
        if (unmet := places == len(self._keys)).any():
            self._add(np.unique(keys[unmet]))
            places = self._keys.searchsorted(keys)
        size, draws, cells = self._drawn.shape
        return self._drawn.reshape(size, -1).take(places + cells * np.arange(draws)[:, None], 1)

    def _add(self, keys: Ints) -> None:
        drawn = self._draw(keys)
        if len(self._keys):
            keys, drawn = np.append(self._keys, keys), np.append(self._drawn, drawn, axis=2)
        order = keys.argsort()
        self._keys, self._drawn = keys[order], drawn.take(order, axis=2)


class DirichletTable(FamilyPosterior):
    """A distribution over the child's levels in each cell.

    Parameters
    ----------
    codes : array
        `[member, row]`: the child, then its parents.
    levels : array
        Of each member.
    weights : array
        Of each row.
    prior : float or array
        The Dirichlet weight of each level in one cell.
    """

    def __init__(
        self, codes: np.ndarray, levels: Ints, weights: Floats, prior: float | Floats
    ) -> None:
        self._levels = levels[1:]
        self._keys, cells = np.unique(cell_keys(codes[1:], self._levels), return_inverse=True)
        width = len(self._keys) + 1  # the last stands for the cells without rows
        counts = np.bincount(codes[0].astype(np.int64) * width + cells, weights, levels[0] * width)
        self._amounts = counts.reshape(-1, width) + np.maximum(prior, 1e-300).reshape(-1, 1)

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        def chances(keys: Ints) -> Floats:
            amounts = self._amounts[:, None, places_among(self._keys, keys)]
            shape = (len(amounts), count, len(keys))
            # Gamma(a) is Gamma(a + 1) U^(1/a). In logs that cannot underflow, however small a is.
            logs = np.log(rng.standard_gamma(amounts + 1, shape))
            logs -= rng.standard_exponential(shape) / amounts
            return np.exp(logs - log_sum(logs))

        return _DrawnTable(self._levels, CellDraws(chances))

    def for_one_row(self, rng: np.random.Generator) -> Parameters:
        means = self._amounts / self._amounts.sum(axis=0)
        cells = CellDraws(lambda keys: means[:, None, places_among(self._keys, keys)])
        return _DrawnTable(self._levels, cells)

    def log_predictive(self, values: Floats, parents: Floats, rng: np.random.Generator) -> Floats:
        return self.for_one_row(rng).given(parents[:, None]).log_density(values[None])[0]


@dataclass(frozen=True)
class _DrawnTable(Parameters):
    levels: Ints
    chances: CellDraws

    def given(self, parents: Floats) -> Categorical:
        return Categorical(self.chances.at(cell_keys(parents, self.levels)))
