"""One run of the best-order score search: its start, its rounds and when they end."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bayesnet._jit.primitives import new_stream
from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.graphs.ancestry import topological_order
from bayesnet.graphs.mixed_graph import parent_lists
from bayesnet.scores.gaussian.fit import GaussianFit
from bayesnet.scores.target import Target
from bayesnet.search.boss import moves
from bayesnet.search.boss.best_parents import (
    TOLERANCE,
    Families,
    new_families,
    parents_of,
)
from bayesnet.search.boss.screen import new_screen

_SECONDS_PER_CALL = 0.03
# A table of this many slots takes up to 84 MB. It grows further only if it lasts too few moves.
_MOST_SLOTS = 2**18
_FEWEST_MOVES = 50
# Up to this many variables, all are candidates for every node, unless families are costly.
_FEW_VARIABLES = 30
# With this many words of data a column, they are.
_LARGE_COLUMN = 50_000
_MOST_SEARCHED = 1500  # pairs of variables, times the costliness of the score


def is_dear_to_search(target: Target) -> bool:
    """Whether trying every variable in every family that a search meets would take seconds."""
    return target.fitted.costliness * target.size**2 > _MOST_SEARCHED


@dataclass(frozen=True)
class SearchSpace:
    """A target with its nodes renumbered, so that the order of the columns need not matter."""

    target: Target
    # The target's number for each node.
    columns: Ints
    forbidden: Flags
    required: Flags
    # Empty unless partial correlations can rank the parents.
    correlation: Floats
    rows: float
    bayes: bool

    @staticmethod
    def of(target: Target, numbering: Sequence[int] | None = None) -> "SearchSpace":
        """Renumber the target. The runs of one search share the result."""
        columns = np.arange(target.size) if numbering is None else np.array(numbering)
        grid = columns[:, None], columns
        masks = target.forbidden[grid], target.required[grid]
        fit = _screened_fit(target)
        if fit is None:
            return SearchSpace(target, columns, *masks, np.empty((0, 0)), 1.0, False)
        correlation = fit.moments.block(0, columns)
        deviations = np.sqrt(correlation.diagonal())
        correlation /= deviations
        correlation /= deviations[:, None]
        rows = 2 * fit.form.slopes.max()
        return SearchSpace(target, columns, *masks, correlation, rows, fit.form.bayes)

    @property
    def is_costly(self) -> bool:
        """Whether each new family takes a pass over very many rows."""
        return self.target.fitted.ints.size > _LARGE_COLUMN * self.target.size

    def shuffled_order(self, rng: np.random.Generator) -> Ints:
        """A random order, but in tiers: the nodes with the most forbidden parents come first."""
        order = rng.permutation(len(self.columns))
        return order[np.argsort(-self.forbidden.sum(axis=0)[order], kind="stable")]

    def feasible(self, order: Ints) -> Ints:
        """The order with each node delayed until just after its required parents."""
        if not self.required.any():
            return order
        times = np.argsort(order) * len(order)
        for node in topological_order(self.required):
            times[node] = max(times[node], times[self.required[:, node]].max(initial=-1) + 1)
        return np.argsort(times, kind="stable")

    def in_columns(self, parents: Parents) -> Parents:
        """Parent lists in the target's own numbers."""
        numbers = np.append(self.columns, -1).astype(np.int16)
        return numbers[parents][np.argsort(self.columns)]


class Climb:
    """A search in progress. `parents` and `score` describe its best graph so far."""

    def __init__(
        self,
        space: SearchSpace,
        order: Ints,
        rng: np.random.Generator,
        stop: Callable[[], bool],
    ) -> None:
        target = space.target
        self.score = -np.inf
        # The graph that the table of families is loaded from.
        self._start = parent_lists(space.required)
        self._space, self._stop = space, stop
        self._stopped = self._was_slow = False
        self._steps = 1.0
        is_small = target.size <= _FEW_VARIABLES and not (
            space.is_costly or is_dear_to_search(target)
        )
        self._surveys = not (space.correlation.size or is_small)
        self._candidates = np.ascontiguousarray(~space.forbidden.T & (not self._surveys))
        self._screen = new_screen(space.correlation, space.rows, space.bayes, target.max_parents)
        self._scorer = target.scorer()
        self._slots = min(1 << (128 * target.size).bit_length(), _MOST_SLOTS)
        self._families = self._new_families()
        self._search = moves.new_search(order, new_stream(rng))

    @property
    def parents(self) -> Parents:
        if not self._search.counters[moves.LOADED]:
            return self._start
        return parents_of(self._families, self._best, self._space.target.max_parents)

    @property
    def _best(self) -> Ints:
        search = self._search
        return search.kept_family if search.counters[moves.ON_TRIAL] else search.family

    def descend(self) -> None:
        """Move the nodes until a whole round finds nothing better."""
        while not self._stopped:
            before = self.score
            self._round()
            if self.score <= before + TOLERANCE:
                return

    def kick(self, count: int) -> None:
        """Disturb the optimum `count` times, keeping each new one that is no worse."""
        if not count:
            return
        before = self.score
        self._search.counters[moves.KICKS] = count
        self._work()
        if self.score > before + TOLERANCE:
            self.descend()

    @property
    def strays(self) -> int:
        """How many kicks have led to another optimum, better or worse."""
        return int(self._search.counters[moves.STRAYS])

    def _round(self) -> None:
        """Look for new candidates, then move every node, and again those that a move disturbs."""
        search, size = self._search, len(self._start)
        if self._surveys and search.counters[moves.LOADED]:
            self._forget()
        search.queue[:], search.queued[:] = search.order, True
        search.counters[moves.HEAD], search.counters[moves.TAIL] = 0, size
        search.counters[moves.SURVEYED] = 0 if self._surveys else size
        self._work()

    def _work(self) -> None:
        """Call the kernel, in lots small enough for `stop` and Ctrl-C to be prompt."""
        status = moves.PAUSED
        while status != moves.FINISHED and not self._stopped:
            began = time.thread_time()
            status = moves.advance(self._search, self._families, self._start, int(self._steps))
            self._pace(time.thread_time() - began, status == moves.PAUSED)
            # Not the target's, which raises once halted: the graph so far is still a DAG.
            self._space.target.fitted.raise_pending()
            self._stopped = self._stop()
            if status != moves.PAUSED or self._stopped:
                self.score = float(self._families.table["score"][self._best].sum())
            if status == moves.CROWDED:
                self._make_room()

    def _pace(self, elapsed: float, used_all: bool) -> None:
        # Steps that find their scores cached say little about the next, so once a lot has been slow
        # the lots grow slowly. The first lot may include compiling.
        self._was_slow |= elapsed > _SECONDS_PER_CALL and self._steps > 1
        growth = (1.02 if self._was_slow else 6.0) if used_all else 1.0
        self._steps = max(1.0, self._steps * min(growth, _SECONDS_PER_CALL / max(elapsed, 1e-6)))

    def _make_room(self) -> None:
        if self._slots < _MOST_SLOTS or self._search.counters[moves.MOVES] < _FEWEST_MOVES:
            self._slots *= 2
        self._forget()

    def _forget(self) -> None:
        """Start a new table of families, which the next step loads with the best graph."""
        self._start = self.parents
        self._families = self._new_families()
        self._search.counters[[moves.LOADED, moves.FITTED, moves.MOVES]] = 0
        self._search.links.fill(0)

    def _new_families(self) -> Families:
        required, columns = self._space.required, self._space.columns
        return new_families(
            self._slots, self._candidates, required, self._screen, self._scorer, columns
        )


def _screened_fit(target: Target) -> GaussianFit | None:
    """The fitted score, if one matrix of partial correlations ranks the parents of every node."""
    fit = target.fitted
    if not isinstance(fit, GaussianFit) or fit.moments.matrices is None:
        return None
    has_edge_odds = np.count_nonzero(np.isfinite(target.edge_terms)) > len(target.edge_terms)
    has_edge_odds |= len(fit.tolls) > 0
    has_units = fit.form.bayes and np.ptp(np.log(fit.moments.scales)) > 0.1
    has_groups = len(fit.moments.matrices) > 1
    return None if has_edge_odds or has_units or has_groups or fit.form.singularity_lambda else fit
