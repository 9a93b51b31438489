"""The missing cells of one copy, and their draws given a graph (Tanner and Wong 1987)."""

from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.data.dataset import Dataset
from bayesnet.graphs.sorting import topological_orders
from bayesnet.scores.base import FittedScore
from bayesnet.scores.network import Network, pick
from bayesnet.search.imputation.pieces import Pieces

_TRIES = 8  # for a value that was set


class Cells:
    """A completed table, `[node, row]`. It starts with values seen elsewhere in each column."""

    def __init__(self, pieces: Pieces, levels: Ints, rng: np.random.Generator) -> None:
        self._dataset, self._listed = pieces.dataset, pieces.listed
        self._levels, self._rng = levels, rng
        self.table = self._dataset.table.T.copy()
        self.weights = np.array(self._dataset.row_weights, float)
        self._missing = np.isnan(self.table)
        intervened = self._dataset.intervened
        # A value that was set has no parents, and is like the others that were.
        self._set = np.zeros_like(self._missing) if intervened is None else intervened.T
        for node in np.flatnonzero(self._missing.any(axis=1)).tolist():
            for like in (self._set[node], ~self._set[node]):
                rows = np.flatnonzero(self._missing[node] & like)
                self.table[node, rows] = self._seen_values(node, like, len(rows))
        self._gaps = self._missing & ~self._set

    def completed(self) -> Dataset:
        """The data as they now stand."""
        dataset = replace(self._dataset, values=self.table.T.copy(order="F"))
        if not self._listed:
            return dataset
        return replace(dataset, weights=self.weights.copy()).take(np.flatnonzero(self.weights))

    def sweep(self, fitted: FittedScore, graph: Parents, incomplete: Flags) -> None:
        """Draw the parameters of the families that hold an `incomplete` node, and then its gaps."""
        rng, order = self._rng, topological_orders(graph[None])[0].tolist()
        parents = {node: sorted(graph[node, graph[node] >= 0].tolist()) for node in order}
        parents = {node: own for node, own in parents.items() if incomplete[[node, *own]].any()}
        drawn = {node: fitted.posterior(node, own).draw(1, rng) for node, own in parents.items()}
        network = Network(parents, drawn, self._levels, ~self._set)
        network.sweep(self.table, self._gaps, rng)
        for node in parents:
            if len(rows := np.flatnonzero(self._missing[node] & self._set[node])):
                options = self._seen_values(node, self._set[node], (_TRIES, len(rows)))
                options[0] = self.table[node, rows]
                logs = network.log_children(node, self.table, rows, options)
                self.table[node, rows] = pick(options, logs, rng)
        if self._listed:
            self._share_weights(network)

    def _share_weights(self, network: Network) -> None:
        rows, logs = np.concatenate(self._listed), np.zeros(len(self.weights))
        logs[rows] = sum(network.log_factor(node, self.table, rows) for node in network.parents)
        for pieces in self._listed:
            chances = np.exp(logs[pieces] - logs[pieces].max())
            total = self._dataset.row_weights[pieces].sum()
            counts = self._rng.multinomial(min(round(total), 2**62), chances / chances.sum())
            self.weights[pieces] = total * (counts / counts.sum())

    def _seen_values(self, node: int, like: Flags, shape: int | tuple[int, int]) -> Floats:
        seen = ~self._missing[node]
        rows = np.flatnonzero(seen & like if (seen & like).any() else seen)
        weights = self._dataset.row_weights[rows]
        return self.table[node, self._rng.choice(rows, shape, p=weights / weights.sum())]
