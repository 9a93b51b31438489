"""One DAG with one draw of its parameters, and the values that it expects in a row's gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.scores.distributions import Distribution, uniforms
from bayesnet.scores.posterior import Parameters

_MOST_LISTED = 64  # levels
_TRIES = 5
_FAR = 7.5  # standard deviations; beyond them a cdf rounds to 1
_WIDE_SHARE = 0.2  # of proposals, which ignore the children


@dataclass(frozen=True)
class Network:
    """Factors of a joint distribution. Tables are `[node, row]`.

    Attributes
    ----------
    parents, parameters : mapping from nodes
        Parents come before their children. Nodes whose factors do not matter may be left out.
    levels : array
        Of each node; 0 for numbers.
    natural : array, optional
        `[node, row]`: where each factor holds, because no intervention set the node.
    """

    parents: Mapping[int, Sequence[int]]
    parameters: Mapping[int, Parameters]
    levels: Ints
    natural: Flags | None = None

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.levels]
        for child, parents in self.parents.items():
            for parent in parents:
                children[parent].append(child)
        return children

    def own(self, node: int, table: Floats, rows: Ints, times: int = 1) -> Distribution:
        """The node's distribution given its parents in `rows`, repeated `times` over."""
        return self.parameters[node].given(self._parents_in(node, table, rows, times))

    def log_factor(self, node: int, table: Floats, rows: Ints) -> Floats:
        """The log density of the node's values given its parents; 0 where it was set."""
        logs = self.own(node, table, rows).log_density(table[node, rows][None])[0]
        return self._where_natural(node, rows, logs)

    def log_children(self, node: int, table: Floats, rows: Ints, options: Floats) -> Floats:
        """The log density of the node's children, were its values `options[option, row]`."""
        total = np.zeros(options.shape)
        for child in self.children[node]:
            if self.natural is not None and not self.natural[child, rows].any():
                continue
            given = self._parents_in(child, table, rows, len(options))
            given[self.parents[child].index(node), 0] = options.ravel()
            seen = np.tile(table[child, rows], len(options))[None]
            logs = self.parameters[child].given(given).log_density(seen)
            total += self._where_natural(child, rows, logs.reshape(options.shape))
        return total

    def without_barren(self, gaps: Flags) -> tuple["Network", Flags]:
        """Leave out the gaps with no observed descendant, which tell nothing; and flag them."""
        barren = gaps.copy()
        for node in reversed(list(self.parents)):
            barren[list(self.parents[node])] &= barren[node]
        natural = ~barren if self.natural is None else self.natural & ~barren
        return replace(self, natural=natural), barren

    def sweep(self, table: Floats, gaps: Flags, rng: np.random.Generator) -> None:
        """Draw each gap anew, keeping their distribution given the rest of each row."""
        network, barren = self.without_barren(gaps)
        for node in self.parents:
            if len(rows := np.flatnonzero(gaps[node] & ~barren[node])):
                table[node, rows] = pick(*network.options(node, table, rows, rng), rng)
        self.generate(table, barren, rng)

    def generate(self, table: Floats, cells: Flags, rng: np.random.Generator) -> None:
        """Draw some cells from their parents alone."""
        for node in self.parents:
            if len(rows := np.flatnonzero(cells[node])):
                noise = uniforms(rng, (1, len(rows)))
                table[node, rows] = self.own(node, table, rows).quantile(noise)[0]

    def options(
        self, node: int, table: Floats, rows: Ints, rng: np.random.Generator, fresh: int = 0
    ) -> tuple[Floats, Floats]:
        """Values `[option, row]` with log weights, for the node given the rest of each row.

        A category lists its levels. Otherwise they are an importance sample: of `fresh` values,
        or by default of the present value and a few others, which makes choosing one an exact move
        (Andrieu, Lee and Vihola 2018).
        """
        levels = self.levels[node]
        if levels and (fresh or levels <= _MOST_LISTED):
            values = np.repeat(np.arange(float(levels))[:, None], len(rows), axis=1)
            logs = self.own(node, table, rows, levels).log_density(values.reshape(1, -1))
            logs = np.maximum(logs, -1e6).reshape(values.shape)
        else:
            values, logs = self._proposed(node, table, rows, rng, fresh)
        return values, logs + self.log_children(node, table, rows, values)

    def _proposed(
        self, node: int, table: Floats, rows: Ints, rng: np.random.Generator, fresh: int
    ) -> tuple[Floats, Floats]:
        """Proposals are made for the node's normal score, so that ties need no special care."""
        from scipy.special import ndtr, ndtri

        def values_at(scores: Floats) -> Floats:
            own = self.own(node, table, rows, len(scores))
            return own.quantile(ndtr(scores).reshape(1, -1)).reshape(scores.shape)

        centre, spread = np.zeros(len(rows)), np.ones(len(rows))
        if self.children[node]:
            # A parabola through three points gives the exact answer in a linear Gaussian network.
            probes = values_at(np.repeat([[-1.0], [0.0], [1.0]], len(rows), axis=1))
            low, middle, high = self.log_children(node, table, rows, probes)
            spread = (1 + np.maximum(2 * middle - low - high, 0)) ** -0.5
            centre = np.clip((high - low) / 2 * spread**2, -_FAR, _FAR)
        if fresh:
            wide = round(_WIDE_SHARE * fresh)
            share, noise = wide / fresh, [_even(x, len(rows), rng) for x in (wide, fresh - wide)]
            scores = np.vstack((ndtri(noise[0]), centre + spread * ndtri(noise[1])))
        else:
            share, scores = _WIDE_SHARE, rng.standard_normal((_TRIES, len(rows)))
            scores = np.where(rng.random(scores.shape) < share, scores, centre + spread * scores)
        scores = np.clip(scores, -_FAR, _FAR)
        values = values_at(scores)
        if not fresh:
            values[0] = table[node, rows]
            below, upto = self.own(node, table, rows).cdf_limits(values[:1])
            scores[0] = np.clip(ndtri(below + (upto - below) * rng.random(len(rows))), -_FAR, _FAR)
        narrow = (scores**2 - ((scores - centre) / spread) ** 2) / 2 - np.log(spread)
        return values, -np.log(share + (1 - share) * np.exp(narrow))

    def _parents_in(self, node: int, table: Floats, rows: Ints, times: int) -> Floats:
        given = np.empty((len(self.parents[node]), times, len(rows)))
        for place, parent in enumerate(self.parents[node]):
            given[place] = table[parent, rows]
        return given.reshape(len(given), 1, times * len(rows))

    def _where_natural(self, node: int, rows: Ints, logs: Floats) -> Floats:
        # The floor lets a row that every option makes impossible still choose among them.
        logs = np.maximum(logs, -1e12)
        return logs if self.natural is None else logs * self.natural[node, rows]


def _even(count: int, rows: int, rng: np.random.Generator) -> Floats:
    """For each row, evenly spaced numbers between 0 and 1 with a random start."""
    return (np.arange(count)[:, None] + uniforms(rng, rows)) / count


def pick(options: Floats, log_weights: Floats, rng: np.random.Generator) -> Floats:
    """One of `options[option, row]` for each row, by its weight."""
    totals = np.exp(log_weights - log_weights.max(axis=0)).cumsum(axis=0)
    chosen = (totals[:-1] <= totals[-1] * rng.random(totals.shape[1])).sum(axis=0)
    return options[chosen, np.arange(len(chosen))]
