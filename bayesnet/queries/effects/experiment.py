"""An experiment simulated in every draw: the g-formula, over rows of the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import accumulate

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.queries.effects.outcomes import Outcome, compared
from bayesnet.queries.forward import Forward, blocks_of, drawn_rows, even_noise, population
from bayesnet.queries.model import Copy, Model

_PILOT_DRAWS, _PILOT_ROWS = 100, 32
# The simulation may add this share to the posterior's variance, which widens intervals by 5%.
_ADDED_VARIANCE = 0.1
# Unless that takes more values than this, over all draws, nodes and arms.
_MOST_VALUES, _ALWAYS_AFFORDED = 3 * 10**6, 32
_LEAST_KEPT = 0.1  # of the draws' variance, when the noise's part is taken out


@dataclass(frozen=True)
class Experiment:
    """What to set, draw and average.

    Attributes
    ----------
    parents, drawn : arrays (draw, node, ...)
        The graphs, and the nodes to draw in each. A draw that flags nothing is left at 0.
    arms : int
    treat : callable
        Sets the sources in a `Forward`.
    outcomes : list
        The targets.
    weights : callable
        The weight of each of a copy's rows in the population.
    own_noise : array (draw), optional
        As in `Forward.run`.
    steps : int
        In time. The sources are set at the first or, if `sustained`, at each.
    """

    model: Model
    parents: Parents
    drawn: Flags
    arms: int
    treat: Callable[[Forward], None]
    outcomes: list[Outcome]
    weights: Callable[[Copy], Floats] = field(default=population)
    own_noise: Flags | None = None
    steps: int = 1
    sustained: bool = False

    def effects(self, measure: str, rows: int, has_path: Flags, rng: np.random.Generator) -> Floats:
        """`[draw, step, outcome, arm]`. `has_path[draw, step, outcome or 1]` flags true effects.

        The two halves of the rows tell how much variance the simulation adds. The true effects are
        drawn in towards their mean until what is left of it is that of the population's own rows.
        """
        means = self.means(np.arange(len(self.parents)), rows, rng)
        whole, halves = compared(means.mean(axis=0), measure), compared(means, measure)
        counted = has_path[..., None] & np.isfinite(halves).all(axis=0)
        counted &= self.drawn.any(axis=1)[:, None, None, None]

        def mean(values: Floats) -> Floats:
            return np.sum(values, axis=0, where=counted) / np.maximum(counted.sum(axis=0), 1)

        with np.errstate(all="ignore"):
            centre, excess = mean(whole), max(1 - rows / self._population, 0)
            noise = excess * mean((halves[0] - halves[1]) ** 2) / 4 / mean((whole - centre) ** 2)
            # A few draws cannot tell the noise well enough.
            kept = np.clip(1 - np.nan_to_num(noise) * (counted.sum(axis=0) >= 30), _LEAST_KEPT, 1)
            return np.where(counted & (kept < 1), centre + (whole - centre) * np.sqrt(kept), whole)

    @cached_property
    def _population(self) -> float:
        return float(self.weights(self.model.copies[0]).sum())

    def means(self, draws: Ints, rows: int, rng: np.random.Generator) -> Floats:
        """`[half of the rows, draw, step, outcome, arm]`, for an even number of `rows`."""
        means = np.zeros((2, len(self.parents), self.steps, self._ends[-1], self.arms))
        draws, dataset = draws[self.drawn[draws].any(axis=1)], self.model.dataset
        # A table's draws hold a number for each level in each row.
        levels = max(len(labels or ()) for labels in dataset.levels)
        nodes = len(dataset.names) if self.steps > 1 else self.drawn.any(axis=0).sum()
        cells = (nodes + self.parents.shape[2] + levels) * self.arms * rows
        for copy in self.model.copies:
            if not len(own := np.intersect1d(copy.draws, draws)):
                continue
            weights, noise = self.weights(copy), partial(even_noise, rng)
            for block in blocks_of(own, cells):
                start = drawn_rows(weights, (len(block), rows), rng)
                forward = Forward(copy, self.parents[block], start, self.arms, noise, rng)
                for time in range(self.steps):
                    if time:
                        forward.advance()
                    if self.sustained or not time:
                        self.treat(forward)
                    self._record(forward, block, means[:, :, time])
        return means

    @cached_property
    def _ends(self) -> list[int]:
        """Where the columns of each outcome begin and end."""
        widths = (1 if outcome.worth is None else len(outcome.worth) for outcome in self.outcomes)
        return list(accumulate(widths, initial=0))

    def _record(self, forward: Forward, block: Ints, means: Floats) -> None:
        """Run one step in time, and fill `means[half, draw, outcome, arm]`."""
        places = {outcome.node: place for place, outcome in enumerate(self.outcomes)}
        kept = None if self.own_noise is None else self.own_noise[block]
        for step in forward.run(self.drawn[block], keep_all=self.steps > 1, own_noise=kept):
            if (place := places.get(step.node)) is None:
                continue
            if step.node in forward.held:
                values = self.outcomes[place].of(forward.values(step.node, step.draws))
            else:
                values = self.outcomes[place].expected(step, kept)
            halves = values.reshape(*values.shape[:2], self.arms, 2, -1).mean(axis=4)
            columns = slice(*self._ends[place : place + 2])
            means[:, block[step.draws], columns] = halves.transpose(3, 1, 0, 2)

    def rows_needed(self, measure: str, rng: np.random.Generator) -> int:
        """From a short trial. A linear effect is the same in every row, and needs only two.

        There are never more than the population has, so that the draws also carry the doubt about
        what the population is like.
        """
        active = np.flatnonzero(self.drawn.any(axis=1))
        if len(active) < 2 or self.model.dataset.values is None:
            return _PILOT_ROWS if self.model.dataset.values is not None else 2
        draws = np.sort(rng.choice(active, min(_PILOT_DRAWS, len(active)), replace=False))
        means = self.means(draws, _PILOT_ROWS, rng)[:, draws]
        with np.errstate(all="ignore"):
            halves, whole = compared(means, measure), compared(means.mean(axis=0), measure)
            noise = ((halves[0] - halves[1]) ** 2).mean(axis=0) / 4
            # The robust spread, since a few graphs of another kind should not blur all the others.
            spread = np.subtract(*np.quantile(whole, [0.9, 0.1], axis=0)) / 2.56
            ratios = noise / np.maximum(np.maximum(spread**2, 1e-9 * whole.var(axis=0)) - noise, 0)
        worst = np.nan_to_num(ratios[noise != 0], nan=np.inf, posinf=1e9).max(initial=0)
        if worst < 1e-6:
            return 2
        afforded = max(_MOST_VALUES / (self.drawn.sum() * self.arms * self.steps), _ALWAYS_AFFORDED)
        wanted = max(_PILOT_ROWS * min(worst, 1e9) / _ADDED_VARIANCE, _PILOT_ROWS)
        return 2 * math.ceil(min(wanted, afforded, self._population) / 2)
