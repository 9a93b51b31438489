"""Constant and empty columns: they stay among the nodes, with no edges and no model."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Flags, Floats
from bayesnet.data.columns import Typing
from bayesnet.data.dataset import Dataset
from bayesnet.scores.distributions import Distribution
from bayesnet.scores.posterior import FamilyPosterior, Parameters


def with_stand_ins(dataset: Dataset, typing: Typing) -> Dataset:
    """Each idle column replaced by one that a score can fit, so that none needs a case for them.

    It never meets another column in a family, so it adds the same amount to every graph's score.
    """
    if not dataset.idle.any():
        return dataset
    values, variables = dataset.table.copy(order="F"), list(dataset.variables)
    noise = np.random.default_rng(0)
    for column in np.flatnonzero(dataset.idle):
        if typing == "categories":
            values[:, column] = 0
            variables[column] = replace(variables[column], kind="nominal", levels=("",))
        else:
            values[:, column] = noise.normal(size=len(values))
            variables[column] = replace(variables[column], kind="continuous", levels=None)
    return replace(dataset, variables=tuple(variables), values=values)


def refuse_required_edges(names: tuple[str, ...], required: Flags, idle: Flags) -> None:
    """Refuse knowledge that requires an edge at an idle column."""
    for source, target in np.argwhere(required & (idle | idle[:, None])):
        raise ValueError(
            f"The edge {names[source]!r} -> {names[target]!r} is required, but "
            f"{names[source if idle[source] else target]!r} does not vary, so it can have no edge."
        )


@dataclass(frozen=True)
class Unvarying(FamilyPosterior, Parameters, Distribution):
    """Generates the column's one value, or NaN. Whatever a new row holds there is no evidence."""

    value: float
    shape: tuple[int, int] = (1, 1)  # draws and rows

    @staticmethod
    def of(dataset: Dataset, node: int) -> "Unvarying":
        empty = dataset.variables[node].idle == "empty"
        return Unvarying(math.nan if empty else float(dataset.table[0, node]))

    def draw(self, count: int, rng: np.random.Generator) -> Parameters:
        return replace(self, shape=(count, 1))

    def given(self, parents: Floats) -> Distribution:
        return replace(self, shape=(self.shape[0], parents.shape[-1]))

    def slopes(self) -> Floats:
        return np.empty((self.shape[0], 0))

    def log_density(self, values: Floats) -> Floats:
        return self._filled(0.0, values)

    def cdf_limits(self, values: Floats) -> tuple[Floats, Floats]:
        return self._filled(0.0, values), self._filled(1.0, values)

    def quantile(self, uniforms: Floats) -> Floats:
        return self._filled(self.value, uniforms)

    def _filled(self, value: float, like: Floats) -> Floats:
        return np.full(np.broadcast_shapes(self.shape, np.shape(like)), value)
