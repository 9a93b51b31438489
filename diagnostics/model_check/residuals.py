"""What one graph's fitted families leave unexplained, and the tables that they generate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import Score
from bayesnet.scores.distributions import uniforms
from bayesnet.scores.posterior import Parameters

MOST_ROWS = 4000  # enough to find any departure that is large enough to matter
_BLOCK = 50  # neighbouring rows stay together in a subsample
_PARAMETER_DRAWS = 4
_TINY = 1e-12

Family = tuple[int, tuple[int, ...]]  # a node and its parents


class Residuals(NamedTuple):
    """Each row's place in its fitted distribution, as a normal score (Dunn and Smyth 1996).

    If the model is right they are standard normal, and independent of each other and of every
    variable that is not a descendant.
    """

    drawn: Floats  # a value with a probability of its own gets a random score within its range
    expected: Floats  # and here the mean of that range, which is less noisy


class Fit:
    """The families of a table, each fitted when it is first needed.

    Attributes
    ----------
    values : array
        `[node, row]`, complete.
    usable : array
        `[node, row]`: the cells that were neither imputed nor set by an intervention.
    in_order : bool
        Whether neighbouring rows were neighbours in the table, and were taken as independent.
    """

    def __init__(
        self, dataset: Dataset, completed: Dataset, score: Score, rng: np.random.Generator
    ) -> None:
        rows = _chosen_rows(dataset, rng)
        self.dataset = replace(completed.take(rows), weights=None)
        self.values, self.rng = self.dataset.table.T, rng
        self.in_order = dataset.weights is None and dataset.tolls is None
        set_cells = self.dataset.intervened
        self._set = np.zeros(self.values.shape, np.bool_) if set_cells is None else set_cells.T
        self.usable: Flags = ~np.isnan(dataset.table[rows].T) & ~self._set
        self._fitted = score.fit(self.dataset)
        self._parameters: dict[Family, Parameters] = {}

    def residuals(self, family: Family) -> Residuals:
        """Those of the usable rows."""
        node, parents = family
        values = self.values[[node, *parents]][:, None, self.usable[node]]
        limits = self._drawn(family).given(values[1:]).cdf_limits(values[0])
        below, upto = (limit.mean(axis=0).clip(_TINY, 1 - _TINY) for limit in limits)
        width = upto - below
        drawn = ndtri(below + width * self.rng.random(len(width)))
        tied = width > 1e-6
        heights = np.exp(-0.5 * ndtri([below[tied], upto[tied]]) ** 2) / np.sqrt(2 * np.pi)
        expected = drawn.copy()
        expected[tied] = (heights[0] - heights[1]) / width[tied]
        return Residuals(drawn, expected)

    def generated(self, families: list[Family], chained: bool) -> Floats:
        """Tables `[node, table, row]` with the real interventions. Parents must come first.

        Unless `chained`, each column is drawn from its real parents. That is for a graph with
        hidden causes, whose families do not say how the parents vary together.
        """
        tables = np.repeat(self.values[:, None], _PARAMETER_DRAWS, axis=1)
        for node, parents in families:
            given = tables[list(parents)] if chained else self.values[list(parents), None]
            child = self._drawn((node, parents)).given(given)
            values = child.quantile(uniforms(self.rng, tables.shape[1:]))
            tables[node] = np.where(self._set[node], tables[node], values)
        return tables

    def _drawn(self, family: Family) -> Parameters:
        if family not in self._parameters:
            posterior = self._fitted.posterior(*family)
            self._parameters[family] = posterior.draw(_PARAMETER_DRAWS, self.rng)
        return self._parameters[family]


def _chosen_rows(dataset: Dataset, rng: np.random.Generator) -> np.ndarray:
    """At most MOST_ROWS rows, each standing for one observation."""
    size, weights = len(dataset.table), dataset.weights
    if weights is None:
        blocks = rng.permutation(-(-size // _BLOCK))[: MOST_ROWS // _BLOCK]
        return np.flatnonzero(np.isin(np.arange(size) // _BLOCK, blocks))
    # Weights that are not counts are worth no more than their effective number (Kish 1965).
    counts = bool((weights % 1 == 0).all())
    worth = dataset.n if counts else min(dataset.n, dataset.n**2 / float(weights @ weights))
    count = int(np.clip(worth, 2, MOST_ROWS))
    return np.searchsorted(weights.cumsum(), (np.arange(count) + 0.5) * dataset.n / count)
