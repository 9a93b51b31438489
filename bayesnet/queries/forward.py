"""The forward sampler: rows drawn from parents to children, in many graphs at once.

Each row starts as one of the data's, so what is neither set nor drawn needs no model. Draws that
share a family are served by one call to its posterior.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.queries.graph_draws import Edges, families
from bayesnet.queries.model import Copy
from bayesnet.scores.distributions import Distribution, uniforms
from bayesnet.scores.posterior import Parameters

_BLOCK_CELLS = 2**24
_LOT_CELLS = 2**14  # so that a family's arrays stay in the processor's cache


class Step(NamedTuple):
    """One family in some of the draws. Arrays are `[draw, arm * row]`."""

    node: int
    draws: Ints
    child: Distribution
    noise: Floats


class Forward:
    """Rows `[draw, arm * row]` of some graphs. Arms differ in what is set, and share their noise.

    Parameters
    ----------
    parents : array (draw, node, slot)
    rows : array (draw, row)
        The data's rows to start from.
    noise : callable
        Returns numbers between 0 and 1 in a given (draw, row) shape.
    """

    def __init__(
        self,
        copy: Copy,
        parents: Parents,
        rows: Ints,
        arms: int,
        noise: Callable[[tuple[int, int]], Floats],
        rng: np.random.Generator,
    ) -> None:
        self._copy, self._parents, self._rows, self._arms = copy, parents, rows, arms
        self._noise, self._rng = noise, rng
        self._changed: dict[int, Floats] = {}
        self.held: set[int] = set()  # the nodes that are set
        self._parameters: dict[tuple[int, bytes], Parameters] = {}

    def values(self, node: int, draws: Ints | slice = slice(None)) -> Floats:
        """A node's values as they now stand."""
        if node in self._changed:
            return self._changed[node][draws]
        return np.tile(self._copy.table[node].take(self._rows[draws]), self._arms)

    def set(self, node: int, values: Floats) -> None:
        """Set a node to `values[draw or 1, arm, row or 1]`."""
        draws, rows = self._rows.shape
        self._changed[node] = np.broadcast_to(values, (draws, self._arms, rows)).reshape(draws, -1)
        self.held.add(node)

    def advance(self) -> None:
        """Go one step on in time: each lagged copy takes the values of the one before it."""
        size, lags = len(self._copy.dataset.own_names), self._copy.dataset.lags
        needed = np.unique(self._parents[self._parents >= 0]) % size
        for node in reversed(range(size, size * (lags + 1))):
            if node % size in needed:
                self._changed[node] = self.values(node - size).copy()
        for node in self.held:
            self._changed[node] = self._changed[node].copy()
        self.held = set()

    def run(
        self, drawn: Flags, *, keep_all: bool = False, own_noise: Flags | None = None
    ) -> Iterator[Step]:
        """Draw the flagged (draw, node), each after its parents.

        Unless `keep_all`, values that no later step needs are not generated. In the draws that
        `own_noise` flags, a row keeps the rank that each of its values has in the data.
        """
        edges, needed = Edges.of(self._parents), drawn & keep_all
        needed.ravel()[edges.sources[drawn.ravel()[edges.targets]]] = True
        for node, draws in self._schedule(drawn, edges):
            for parents, lot in self._lots(node, draws):
                step = self._step(node, parents, lot, own_noise)
                if needed[step.draws, node].any() and node not in self.held:
                    if node not in self._changed:
                        self._changed[node] = self.values(node)
                    self._changed[node][step.draws] = step.child.quantile(step.noise)
                yield step

    def _schedule(self, drawn: Flags, edges: Edges) -> Iterator[tuple[int, Ints]]:
        """Passes over the nodes in their usual order, each serving the draws that are ready."""
        depth = np.zeros(drawn.size, np.int64)
        sources, targets = edges.only(drawn.ravel()[edges.sources] & drawn.ravel()[edges.targets])
        while (short := depth[targets] <= depth[sources]).any():
            depth[targets[short]] += 1
        usual = depth.reshape(drawn.shape).sum(axis=0) / np.maximum(drawn.sum(axis=0), 1)
        waiting = np.pad(drawn, ((0, 0), (0, 1)))  # padding points at the last column
        while waiting.any():
            for node in [x for x in usual.argsort(kind="stable").tolist() if waiting[:, x].any()]:
                draws = np.flatnonzero(waiting[:, node])
                draws = draws[~waiting[draws[:, None], self._parents[draws, node]].any(axis=1)]
                if len(draws):
                    waiting[draws, node] = False
                    yield node, draws

    def _lots(self, node: int, draws: Ints) -> Iterator[tuple[list[int], Ints]]:
        most = max(_LOT_CELLS // (self._arms * self._rows.shape[1]), 1)
        for parents, some in families(self._parents[draws, node]):
            for start in range(0, len(some), most):
                yield parents, draws[some[start : start + most]]

    def _step(self, node: int, parents: list[int], draws: Ints, own_noise: Flags | None) -> Step:
        # Steps in time that draw the same nodes meet the same lots, and share their parameters.
        if (lot := (node, draws.tobytes())) not in self._parameters:
            self._parameters[lot] = self._copy.generator(node, parents).draw(len(draws), self._rng)
        parameters = self._parameters[lot]
        noise = self._noise((len(draws), self._rows.shape[1]))
        if own_noise is not None and own_noise[draws].any():
            ranks = self._ranks(node, parents, draws, parameters, noise)
            noise = np.where(own_noise[draws, None], ranks, noise)
        given = np.empty((len(parents), len(draws), self._arms * noise.shape[1]))
        for place, parent in enumerate(parents):
            given[place] = self.values(parent, draws)
        return Step(node, draws, parameters.given(given), np.tile(noise, self._arms))

    def _ranks(
        self, node: int, parents: list[int], draws: Ints, parameters: Parameters, noise: Floats
    ) -> Floats:
        seen = self._copy.table[[node, *parents]][:, self._rows[draws]]
        below, upto = parameters.given(seen[1:]).cdf_limits(seen[0])
        return np.clip(below + (upto - below) * noise, 1e-12, 1 - 1e-12)


def blocks_of(draws: Ints, cells: int) -> list[Ints]:
    """The draws in lots small enough for memory, when each takes so many `cells`."""
    return np.array_split(draws, min(-(-len(draws) * max(cells, 1) // _BLOCK_CELLS), len(draws)))


def even_noise(rng: np.random.Generator, shape: tuple[int, int]) -> Floats:
    """A Latin hypercube in each half of the rows: means settle sooner, and the halves are apart."""
    draws, half = shape[0], shape[1] // 2
    strata = rng.permuted(np.broadcast_to(np.arange(float(half)), (draws, 2, half)), axis=2)
    return np.minimum((strata + uniforms(rng, strata.shape)) / half, 1 - 2.0**-53).reshape(shape)


def population(copy: Copy) -> Floats:
    """The weight of each row among those that queries start from: the ones left to themselves."""
    intervened = copy.dataset.intervened
    if intervened is None:
        return copy.weights
    observed = copy.weights * ~intervened.any(axis=1)
    return observed if observed.sum() >= min(20, copy.weights.sum() / 2) else copy.weights


def drawn_rows(weights: Floats, shape: tuple[int, int], rng: np.random.Generator) -> Ints:
    """Row numbers, by their weights."""
    if weights.min() == weights.max():
        return rng.integers(len(weights), size=shape)
    return rng.choice(len(weights), shape, p=weights / weights.sum())
