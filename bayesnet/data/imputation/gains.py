"""How much each other variable would add to the prediction of one, all candidates at once."""

import math

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.imputation.conditionals import Regression
from bayesnet.data.imputation.working_table import WorkingTable

_MOST_CELLS = 20_000  # in the table of one family
_MOST_PARENTS = 12
_REFITTED = 5
_ENOUGH_OBSERVED = 50
_CELLS_AT_A_TIME = 1_000_000
_TINY = 1e-10


class Gains:
    """Changes in a penalised likelihood, for the table as it stands when this is made.

    A category has a distribution for each combination of its parents. A continuous variable has
    a regression for each combination of its categorical parents; candidates are screened as if
    these differed only in their intercepts.
    """

    def __init__(
        self, table: WorkingTable, trust: Floats | None = None, luck: Floats | float = 0.0
    ) -> None:
        self.table = table
        # For each pair, the share of its likelihood that counts as evidence.
        self.trust = np.broadcast_to(1.0, (len(table.arity),) * 2) if trust is None else trust
        # The penalty is Akaike's, plus this charge for having picked the best of many, less luck.
        self.charge = np.broadcast_to(math.log(len(table.arity)) - luck, self.trust.shape)
        self.numbers = table.values[table.continuous]
        self.place = np.cumsum(table.continuous) - 1
        self.weighted = self.numbers * table.weights
        self.products = self.weighted @ self.numbers.T
        self.sums = self.weighted.sum(axis=1)

    def of_toggling(self, child: int, parents: list[int]) -> Floats:
        """The gain from adding each other variable, or from removing each parent."""
        table = self.table
        size = len(table.arity)
        if table.intervened[child].all():
            return np.full(size, -np.inf)
        fit = self._continuous if table.continuous[child] else self._categorical
        likelihood, parameters, better, more = fit(child, parents, self._candidates(child, parents))
        if table.continuous[child] and not table.continuous.all():
            better[parents] = np.nan
            ranked = np.argsort(more - better)[:_REFITTED]
            gain = np.full(size, np.nan)
            for node in (*parents, *ranked[better[ranked] > more[ranked]].tolist()):
                gain[node] = self._by_group(child, [it for it in parents if it != node], node)
        else:
            # `_continuous` has given each linear parent's share already.
            for parent in table.split(child, parents)[0]:
                rest = [node for node in parents if node != parent]
                without = fit(child, rest, np.empty(0, dtype=np.int64))
                better[parent], more[parent] = likelihood - without[0], parameters - without[1]
            gain = self.trust[child] * better - more - self.charge[child]
        gain[parents] *= -1
        gain[np.isnan(gain)] = -np.inf
        return gain

    def _by_group(self, child: int, parents: list[int], extra: int) -> float:
        """The gain from one more parent, when each group has its own slopes and variance."""
        table = self.table
        rows, trust = ~table.intervened[child], self.trust[child, extra]
        n = table.weights[rows].sum()
        # Badly imputed rows can fill a rare group, fit it perfectly and so keep it for good.
        observed = rows & ~table.missing[[child, extra, *parents]].any(axis=0)
        if table.weights[observed].sum() >= max(_ENOUGH_OBSERVED, n / 10):
            rows, trust = observed, 1.0
        larger, smaller = (
            Regression(table, child, it, rows) for it in ([*parents, extra], parents)
        )
        better, more = larger.best_fit() - smaller.best_fit()
        return (trust * better - more - self.charge[child, extra]) * n / table.weights[rows].sum()

    def _candidates(self, child: int, parents: list[int]) -> Ints:
        table = self.table
        grouping, linear = table.split(child, parents)
        cells = math.prod(table.arity[grouping]) * (len(linear) + 2)
        if not table.continuous[child]:
            cells = math.prod(table.arity[[child, *grouping]])
        growth = np.where(table.continuous & table.continuous[child], 1, table.arity)
        room = min(_MOST_CELLS, table.weights.sum() / (3 if table.continuous[child] else 0.5))
        allowed = (cells * growth <= room) & (len(parents) < _MOST_PARENTS)
        allowed[[child, *parents]] = False
        return np.flatnonzero(allowed)

    def _categorical(
        self, child: int, parents: list[int], candidates: Ints
    ) -> tuple[float, float, Floats, Floats]:
        """The log likelihood and parameter count, and how each candidate would raise them."""
        table = self.table
        rows = table.natural_rows(child)
        shape = (math.prod(table.arity[parents]), int(table.arity[child]))
        cells, weights = table.contexts([*parents, child], rows), table.weights[rows]
        counts: np.ndarray = np.bincount(cells, weights, math.prod(shape)).reshape(shape)
        likelihood, parameters = _multinomial(counts)
        better, more = np.full((2, len(table.arity)), np.nan)
        if len(candidates):
            counts, starts = self._by_level(candidates, rows, cells, counts.size, weights)
            split = np.add.reduceat(_multinomial(counts.reshape(-1, *shape)), starts, axis=1)
            better[candidates], more[candidates] = split[0] - likelihood, split[1] - parameters
        return float(likelihood), float(parameters), better, more

    def _continuous(
        self, child: int, parents: list[int], candidates: Ints
    ) -> tuple[float, float, Floats, Floats]:
        table = self.table
        grouping, linear = table.split(child, parents)
        rows = table.natural_rows(child)
        family = self.place[[*linear, child]]
        groups, weights = table.contexts(grouping, rows), table.weights[rows]
        sizes: np.ndarray = np.bincount(groups, weights)
        means, scatter, variances = self._within(child, family, groups, sizes)
        n, count = sizes.sum(), len(linear)
        inverse = np.linalg.inv(scatter[:count, family[:count]] + _TINY * np.eye(count))
        slopes = inverse @ scatter[:count]
        covariances = scatter[-1] - scatter[-1, family[:count]] @ slopes
        left = max(covariances[family[-1]], _TINY)
        explained, more = np.full(len(table.arity), np.nan), np.ones(len(table.arity))
        numeric = candidates[table.continuous[candidates]]
        variances = variances - (slopes * scatter[:count]).sum(axis=0)
        explained[numeric] = (covariances**2 / np.maximum(variances, _TINY))[self.place[numeric]]
        if len(others := candidates[~table.continuous[candidates]]):
            centred = self.numbers[family][:, rows] - means[family][:, groups]
            residual = centred[-1] - slopes[:, family[-1]] @ centred[:-1]
            counts, starts = self._by_level(others, rows, groups, len(sizes), weights)
            sums, _ = self._by_level(others, rows, groups, len(sizes), weights * residual)
            explained[others] = np.add.reduceat((sums**2 / (counts + _TINY)).sum(axis=1), starts)
            more[others] = np.add.reduceat((counts > 0).sum(axis=1), starts) - (sizes > 0).sum()
        better = -n / 2 * np.log(np.maximum(1 - explained / left, _TINY / left))
        # Dropping a parent adds this much to the residual sum of squares.
        lost = slopes[:, family[-1]] ** 2 / inverse.diagonal()
        better[linear] = n / 2 * np.log(np.maximum(covariances[family[-1]] + lost, _TINY) / left)
        return -n / 2 * math.log(left), count + int((sizes > 0).sum()), better, more

    def _within(
        self, child: int, family: Ints, groups: Ints, sizes: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Group means, the family's rows of the scatter matrix about them, and its diagonal."""
        scatter, diagonal, sums = self.products[family], self.products.diagonal(), self.sums
        if (excluded := self.table.intervened[child]).any():
            numbers, weighted = self.numbers[:, excluded], self.weighted[:, excluded]
            scatter = scatter - weighted[family] @ numbers.T
            diagonal = diagonal - (weighted * numbers).sum(axis=1)
            sums = sums - weighted.sum(axis=1)
        if len(sizes) > 1:
            rows = self.table.natural_rows(child)
            sums = np.array([np.bincount(groups, column[rows]) for column in self.weighted])
        sums = sums.reshape(len(diagonal), -1)
        means = sums / np.maximum(sizes, _TINY)
        return means, scatter - means[family] @ sums.T, diagonal - (means * sums).sum(axis=1)

    def _by_level(
        self, candidates: Ints, rows: Ints | slice, cells: Ints, count: int, amounts: Floats
    ) -> tuple[Floats, Ints]:
        """Totals by (level of a candidate, cell), and where each candidate's levels start."""
        arity = self.table.arity[candidates]
        step = max(1, _CELLS_AT_A_TIME // len(cells))
        plain = (amounts == 1).all()
        totals: list[np.ndarray] = []
        for start in range(0, len(candidates), step):
            levels = arity[start : start + step]
            index = self.table.codes[candidates[start : start + step]][:, rows] * np.int64(count)
            index += cells
            index += (levels.cumsum() - levels)[:, None] * count
            repeated = None if plain else np.tile(amounts, len(levels))
            totals.append(np.bincount(index.ravel(), repeated, levels.sum() * count))
        return np.concatenate(totals).reshape(-1, count), arity.cumsum() - arity


def _multinomial(counts: Floats) -> Floats:
    """The log likelihood and parameter count of tables of (context, level)."""
    totals = counts.sum(axis=-1, keepdims=True)
    likelihood = counts * np.log(np.maximum(counts, _TINY) / np.maximum(totals, _TINY))
    parameters = (totals > 0).sum(axis=(-2, -1)) * (counts.shape[-1] - 1)
    return np.array([likelihood.sum(axis=(-2, -1)), parameters])
