"""A table without gaps, in the form that the imputation model works on."""

from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.dataset import Dataset

# A continuous parent of a category acts through this many intervals of equal weight.
_BINS = 4


@dataclass(frozen=True)
class WorkingTable:
    """Variables by rows. `put` overwrites the cells that were missing."""

    values: Floats  # standardised, if continuous
    codes: np.ndarray  # the level, or the interval of a continuous value
    arity: Ints
    cuts: list[Floats | None]  # the ends of a continuous variable's intervals
    continuous: Flags
    weights: Floats
    missing: Flags
    intervened: Flags
    centre: Floats
    spread: Floats

    @classmethod
    def filled(cls, dataset: Dataset, rng: np.random.Generator | None = None) -> "WorkingTable":
        """Fill each gap with a value seen in its column: a random one, or else the median."""
        values = dataset.table.T.copy()
        size = len(values)
        table = cls(
            values=values,
            codes=np.empty(values.shape, dtype=np.int16),
            arity=np.array([len(labels) if labels else _BINS for labels in dataset.levels]),
            cuts=[None] * size,
            continuous=dataset.continuous,
            weights=dataset.row_weights,
            missing=np.isnan(values),
            intervened=np.zeros(values.shape, dtype=bool),
            centre=np.zeros(size),
            spread=np.ones(size),
        )
        if dataset.intervened is not None:
            table.intervened[:] = dataset.intervened.T
        for node, (column, gaps) in enumerate(zip(values, table.missing, strict=True)):
            seen, weights = column[~gaps], table.weights[~gaps]
            if not len(seen):  # in a sample of the rows
                seen, weights = np.zeros(1), np.ones(1)
            if rng is None:
                column[gaps] = np.quantile(seen, 0.5, method="lower")
            else:
                column[gaps] = rng.choice(seen, gaps.sum(), p=weights / weights.sum())
            if table.continuous[node]:
                table.centre[node], table.spread[node] = seen.mean(), seen.std() or 1.0
                column[:] = (column - table.centre[node]) / table.spread[node]
                table.cuts[node] = np.quantile(column, np.arange(1, _BINS) / _BINS)
            table.put(node, slice(None), column)
        return table

    def put(self, node: int, rows: Ints | slice, values: Floats) -> None:
        """Set some values of one variable."""
        cuts = self.cuts[node]
        self.values[node][rows] = values
        self.codes[node][rows] = values if cuts is None else cuts.searchsorted(values)

    def split(self, child: int, parents: list[int]) -> tuple[list[int], list[int]]:
        """The parents that act as groups, and those that act linearly."""
        linear = [node for node in parents if self.continuous[child] and self.continuous[node]]
        return [node for node in parents if node not in linear], linear

    def contexts(self, parents: list[int], rows: Ints | slice) -> Ints:
        """A number for each row's combination of these variables' codes."""
        context = np.zeros(len(self.weights[rows]), dtype=np.int64)
        for node in parents:
            context *= self.arity[node]
            context += self.codes[node][rows]
        return context

    def natural_rows(self, node: int) -> Ints | slice:
        """The rows in which no experiment set this variable."""
        intervened = self.intervened[node]
        return np.flatnonzero(~intervened) if intervened.any() else slice(None)

    def take(self, rows: Ints) -> "WorkingTable":
        """A copy of some rows."""
        return replace(
            self,
            values=self.values.take(rows, axis=1),
            codes=self.codes.take(rows, axis=1),
            weights=self.weights[rows],
            missing=self.missing.take(rows, axis=1),
            intervened=self.intervened.take(rows, axis=1),
        )
