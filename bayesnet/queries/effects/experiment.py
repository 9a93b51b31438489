"""An experiment simulated in every draw: the g-formula, over rows of the data."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.queries.effects.outcomes import Outcome, compared
from bayesnet.queries.forward import Forward, blocks_of, drawn_rows, even_noise, population
from bayesnet.queries.model import Copy, Model

_PILOT_DRAWS, _PILOT_ROWS = 100, 32
# The simulation may add this share to the posterior's variance, which widens intervals by 5%.
_ADDED_VARIANCE = 0.1
# Unless that takes more values than this, over all draws, nodes and arms.
_MOST_VALUES, _ALWAYS_AFFORDED = 2 * 10**7, 128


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
    """

    model: Model
    parents: Parents
    drawn: Flags
    arms: int
    treat: Callable[[Forward], None]
    outcomes: list[Outcome]
    weights: Callable[[Copy], Floats] = field(default=population)
    own_noise: Flags | None = None

    def means(self, draws: Ints, rows: int, rng: np.random.Generator) -> Floats:
        """`[half of the rows, draw, outcome, arm]`, for an even number of `rows`."""
        widths = [1 if x.worth is None else len(x.worth) for x in self.outcomes]
        places = dict(zip((x.node for x in self.outcomes), np.cumsum([0, *widths]), strict=False))
        outcomes = {outcome.node: outcome for outcome in self.outcomes}
        means = np.zeros((2, len(self.parents), sum(widths), self.arms))
        draws = draws[self.drawn[draws].any(axis=1)]
        # A table's draws hold a number for each level in each row.
        levels = max(len(labels or ()) for labels in self.model.dataset.levels)
        cells = (self.drawn.any(axis=0).sum() + self.parents.shape[2] + levels) * self.arms * rows
        for copy in self.model.copies:
            if not len(own := np.intersect1d(copy.draws, draws)):
                continue
            weights = self.weights(copy)
            for block in blocks_of(own, cells):
                start, noise = (
                    drawn_rows(weights, (len(block), rows), rng),
                    partial(even_noise, rng),
                )
                forward = Forward(copy, self.parents[block], start, self.arms, noise, rng)
                self.treat(forward)
                kept = None if self.own_noise is None else self.own_noise[block]
                for step in forward.run(self.drawn[block], own_noise=kept):
                    if step.node in outcomes:
                        values = outcomes[step.node].expected(step, kept)
                        halves = values.reshape(*values.shape[:2], self.arms, 2, -1).mean(axis=4)
                        columns = slice(places[step.node], places[step.node] + len(values))
                        means[:, block[step.draws], columns] = halves.transpose(3, 1, 0, 2)
        return means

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
        afforded = max(_MOST_VALUES / (self.drawn.sum() * self.arms), _ALWAYS_AFFORDED)
        wanted = max(_PILOT_ROWS * min(worst, 1e9) / _ADDED_VARIANCE, _PILOT_ROWS)
        return 2 * math.ceil(min(wanted, afforded, self.weights(self.model.copies[0]).sum()) / 2)
