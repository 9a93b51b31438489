"""Multiple imputation under a sparse network, with the score's own search and family posteriors.

Each copy comes from a chain of its own, which alternates between the graph, its parameters and the
missing cells. A model in which everything predicts everything would write its estimation noise
into the imputed cells, where it would pass for edges.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Parents
from bayesnet._utils.option_names import option
from bayesnet._utils.parallel import Mapper
from bayesnet._utils.watching import raised_when
from bayesnet.data.dataset import Dataset
from bayesnet.data.limits import MAX_CELLS
from bayesnet.data.ordering import data_order
from bayesnet.graphs.ancestry import ancestor_matrix
from bayesnet.graphs.mixed_graph import edge_matrix
from bayesnet.graphs.sorting import topological_orders
from bayesnet.scores.base import Score
from bayesnet.scores.categorical.score import level_counts
from bayesnet.scores.engine.packing import PARENT_LIMIT
from bayesnet.scores.registry import score_with_parameters
from bayesnet.scores.target import Target, build_target
from bayesnet.search.boss.run import Climb, SearchSpace, is_dear_to_search
from bayesnet.search.imputation.cells import Cells
from bayesnet.search.imputation.kernels import toggle_parents
from bayesnet.search.imputation.pieces import split_rows

Stop = Callable[[], bool]

_MOST_SWEEPS = 6  # for one graph
# Cells that were filled without an edge speak against it, so a chain seldom finds one it lacks.
# Its two searches therefore weigh each row more: by the share of cells seen, to minus these powers.
_LENIENCE, _MOST_LENIENT = (6, 2), 4.0
_FEW_GAPS = 0.03  # of any column; so few hardly blur what the first search sees
# A pair is hardly seen together if the rows that show both are under this share of either's.
_HARDLY, _FEWEST_SEEN = 0.05, 20
_REHANGING_SWEEPS = 20


def never() -> bool:
    """The `Stop` of work without a time limit."""
    return False


class Imputer:
    """Draws completed copies, assuming that cells are missing at random.

    A copy depends on the data, the score, the seed and its number alone.
    """

    def __init__(self, dataset: Dataset, score: Score | None, seed: int | None) -> None:
        self.score = score_with_parameters(score, dataset)
        self._entropy = np.random.SeedSequence(seed).entropy
        # This keeps the names and the order of the columns out of the copies.
        self._order, self._given = data_order(dataset), dataset
        # Lagged copies have gaps too, and any link helps to fill a gap, whatever it is worth.
        plain = tuple(replace(x, lag=0, context_of=None) for x in dataset.variables)
        dataset = replace(dataset, variables=plain, tolls=None).reordered(self._order)
        self.levels = level_counts(dataset)
        self.pieces = split_rows(dataset, self.levels)
        seen = ~np.isnan(dataset.table)
        self.incomplete: Flags = ~seen.all(axis=0)
        self.together = (seen.T * dataset.row_weights) @ seen
        shares = 1 - self.together.diagonal() / dataset.n
        self.worst_share, self.seen_share = shares.max(), 1 - shares.mean()
        self.sweeps = _sweeps_needed(shares, dataset.n)

    def copy(self, number: int, stop: Stop = never) -> Dataset:
        """One copy. Once `stop()` is true its chain ends at once, and the copy is a poor one."""
        seed = np.random.SeedSequence(self._entropy, spawn_key=(0, number))
        with raised_when(stop) as halted:
            completed = _Chain(self, np.random.default_rng(seed), stop, halted).run()
        completed = completed.reordered(np.argsort(self._order).tolist())
        return replace(completed, variables=self._given.variables, tolls=self._given.tolls)

    def check_room(self, count: int) -> None:
        """Refuse to hold `count` copies at once, if memory should not."""
        if (cells := count * self.pieces.dataset.table.size) > 2 * MAX_CELLS:
            raise ValueError(
                f"{count} imputations would take {cells:,} cells; the limit is {2 * MAX_CELLS:,}. "
                f"Ask for fewer {option('imputations')}, or set {option('missing', 'drop')}."
            )


def impute(
    dataset: Dataset,
    score: Score | None,
    count: int,
    seed: int | None,
    stop: Stop = never,
    mapper: Mapper = map,
    skip: int = 0,
) -> list[Dataset]:
    """Copies `skip` to `count`; or complete data themselves, once. A stop leaves repeats."""
    if not dataset.incomplete:
        return [dataset]
    imputer = Imputer(dataset, score, seed)
    imputer.check_room(count)
    first, *others = mapper(
        lambda x: None if x > skip and stop() else imputer.copy(x, stop), range(skip, count)
    )
    return [first, *(first if copy is None else copy for copy in others)]


class _Chain:
    def __init__(
        self, imputer: Imputer, rng: np.random.Generator, stop: Stop, halted: Flags
    ) -> None:
        self.imputer, self.rng, self.stop, self.halted = imputer, rng, stop, halted
        self.cells = Cells(imputer.pieces, imputer.levels, rng)
        self.searched = imputer.score
        self.order = rng.permutation(len(imputer.levels))

    def run(self) -> Dataset:
        """The first graph sees gaps filled at random, and only has to make them plausible."""
        imputer, score, rough = self.imputer, self.imputer.score, self.imputer.score.rough()
        first, last = (min(imputer.seen_share**-power, _MOST_LENIENT) for power in _LENIENCE)
        if imputer.worst_share >= _FEW_GAPS and not self.stop():
            self._sweep(rough, self._best(self._target(rough, first)), imputer.sweeps)
        if self.stop():
            return self.cells.completed()
        target = self._target(score, last)
        if is_dear_to_search(target):  # the score itself still draws each edge
            self.searched = rough
        graph = self._best(target if self.searched is score else self._target(rough, last))
        self._sweep(score, self._drawn(target, graph), imputer.sweeps)
        self._rehang(graph)
        return self.cells.completed()

    def _target(self, score: Score, worth: float = 1.0, **constraints: Any) -> Target:
        dataset = self.cells.completed()
        if worth > 1.05:  # weights make some scores slower
            dataset = replace(dataset, weights=dataset.row_weights * worth)
        target = build_target(score.fit(dataset), **constraints)
        target.fitted.halted = self.halted
        return target

    def _best(self, target: Target) -> Parents:
        space = SearchSpace.of(target)
        climb = Climb(space, space.feasible(self.order), self.rng, self.stop)
        climb.descend()
        graph = np.full((target.size, PARENT_LIMIT), -1, np.int16)
        graph[:, : climb.parents.shape[1]] = climb.parents
        self.order = _random_order(graph, self.rng)
        return graph

    def _drawn(self, target: Target, graph: Parents) -> Parents:
        """In the best graph a doubtful edge is always in or always out. Copies repeat that."""
        scorer, order = target.scorer(), self.order.astype(np.int16)
        for place, node in enumerate(order.tolist()):
            if self.stop():
                break
            earlier = self.rng.permutation(order[:place])
            if not self.imputer.incomplete[node]:  # only edges at a gap matter
                earlier = earlier[self.imputer.incomplete[earlier]]
            toggle_parents(scorer, node, earlier, self.rng.logistic(size=len(earlier)), graph[node])
        return graph

    def _sweep(self, score: Score, graph: Parents, count: int) -> None:
        for _ in range(count):
            if not self.stop():
                fitted = score.fit(self.cells.completed())
                self.cells.sweep(fitted, graph, self.imputer.incomplete)

    def _rehang(self, graph: Parents) -> None:
        """Try z - a - b in place of a - z - b, where a and b are hardly seen together.

        The observed cells may fit both, but a chain that starts with a and b unrelated never
        finds the first. A trial is undone if the cells that it leads to still ask for z - b.
        """
        trials = self._trials(graph)
        before = self.cells.table.copy(), self.cells.weights.copy()
        while trials and not self.stop():
            required, forbidden = np.zeros((2, len(graph), len(graph)), np.bool_)
            for z, a, b in trials:
                required[a, b] = forbidden[z, b] = forbidden[b, z] = True
            rehung = self._best(self._target(self.searched, required=required, forbidden=forbidden))
            self._sweep(self.imputer.score, rehung, _REHANGING_SWEEPS)
            edges = edge_matrix(self._best(self._target(self.searched)))
            kept = [(z, a, b) for z, a, b in trials if not (edges[z, b] or edges[b, z])]
            if kept == trials:
                return
            self.cells.table[:], self.cells.weights[:], trials = *before, kept

    def _trials(self, graph: Parents) -> list[tuple[int, int, int]]:
        """Each b stays, or moves to one of the a that are tied more closely to a neighbour z."""
        together = self.imputer.together
        seen = together.diagonal()
        fewer = np.minimum(seen, seen[:, None])
        apart = (together < _HARDLY * fewer) & (fewer >= _FEWEST_SEEN)
        if not apart.any() or self.stop():
            return []
        edges, fitted = edge_matrix(graph), self.imputer.score.fit(self.cells.completed())
        linked, names = edges | edges.T, fitted.names
        ties = np.zeros(edges.shape)
        for z, x in np.argwhere(linked & apart.any(axis=0)):
            ties[z, x] = fitted.local(names[z], [names[x]])
        trials, required = [], np.zeros_like(edges)
        for b in self.rng.permutation(np.flatnonzero(apart.any(axis=0))).tolist():
            closer = linked & linked[:, [b]] & apart[b] & (ties > ties[:, [b]])
            choices = np.argwhere(closer & ~ancestor_matrix(required)[:, b]).tolist()
            if (chosen := self.rng.integers(len(choices) + 1)) < len(choices):
                z, a = choices[chosen]
                trials.append((z, a, b))
                required[a, b] = True
        return trials


def _sweeps_needed(shares: Floats, n: float) -> int:
    """For each of two graphs, so that the start's error ends below the sampling error.

    A sweep leaves of it about the share of rows in which a pair has a gap. The worst few columns
    of a wide table do not set the pace: they are seen too little to show much anyway.
    """
    left = np.clip(1 - (1 - np.quantile(shares, 0.9, method="higher")) ** 2, 1e-9, 0.99)
    return 1 + min(math.ceil(math.log(n) / -math.log(left) / 4), _MOST_SWEEPS)


def _random_order(graph: Parents, rng: np.random.Generator) -> np.ndarray:
    """A topological order that does not favour some columns."""
    shuffled = rng.permutation(len(graph))
    numbers = np.append(np.argsort(shuffled), -1).astype(np.int16)
    return shuffled[topological_orders(numbers[graph[shuffled]][None])[0]]
