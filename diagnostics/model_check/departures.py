"""The tests of one graph. Each measures a departure from the model, and how surprising it is."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, ndtr

from bayesnet._utils.arrays import Flags, Floats, Parents
from bayesnet.diagnostics.model_check.features import Features, sorting_columns
from bayesnet.diagnostics.model_check.residuals import Family, Fit, Residuals
from bayesnet.graphs.ancestry import ancestor_matrix
from bayesnet.graphs.mixed_graph import edge_matrix

INDEPENDENCE, CURVATURE, INTERACTION, SPREAD = "independence", "curvature", "interaction", "spread"
ROWS, OUTLIERS, DISTRIBUTION = "rows", "outliers", "distribution"
# A smaller departure is ignored, however sure it is. The first five are correlations.
SMALLEST = {INDEPENDENCE: 0.1, CURVATURE: 0.1, INTERACTION: 0.1, SPREAD: 0.15, ROWS: 0.15}
SMALLEST |= {OUTLIERS: 0.005, DISTRIBUTION: 0.1}
LEVEL = 0.02  # the chance of a false alarm, over all the tests of a graph
FAR = 4  # standard deviations: a residual beyond them is an outlier
_FEWEST_ROWS = 20
_MOST_PAIRED = 6  # parents
_MOST_CUTS = 200  # at which two distributions are compared


class Departure(NamedTuple):
    check: str
    node: int
    others: tuple[int, ...]
    size: float
    p_value: float  # times the number of tries behind it


class Examination:
    """All the tests of one graph.

    Attributes
    ----------
    departures : list
        By kind of test, node and other variable, with p-values adjusted for all the tests.
    residuals : dict
        By node.
    generated : array
        As from `Fit.generated`.
    """

    def __init__(self, fit: Fit, features: Features, parents: Parents, spouses: Parents) -> None:
        self.fit, self.features = fit, features
        self._spouses = spouses
        self._keys = sorting_columns(fit.values)
        self._ancestors = ancestor_matrix(edge_matrix(parents))  # [node, ancestor]
        order = np.argsort(self._ancestors.sum(axis=1), kind="stable").tolist()
        order = [node for node in order if not fit.dataset.variables[node].parent_only]
        families = [(x, tuple(sorted(parents[x][parents[x] >= 0].tolist()))) for x in order]
        self.generated = fit.generated(families, chained=not (spouses >= 0).any())
        self.residuals: dict[int, Residuals] = {}
        self._tries = dict.fromkeys(SMALLEST, 0)
        found = [departure for family in families for departure in self._of_family(family)]
        # Each kind of test gets the same share of the level, so that many pairs drown no other.
        tries = {check: count * len(SMALLEST) for check, count in self._tries.items()}
        self.departures = [x._replace(p_value=min(x.p_value * tries[x.check], 1)) for x in found]

    @property
    def problems(self) -> list[Departure]:
        """The departures that are both sure and large."""
        return [x for x in self.departures if x.p_value < LEVEL and x.size >= SMALLEST[x.check]]

    def _of_family(self, family: Family) -> Iterator[Departure]:
        node, parents = family
        rows = self.fit.usable[node]
        if rows.sum() < _FEWEST_ROWS or not np.ptp(self.fit.values[node, rows]):
            return
        self.residuals[node] = residuals = self.fit.residuals(family)
        linear = [self.features.linear[parent][:, rows] for parent in parents]
        fitted = _basis(linear, int(rows.sum()))
        errors = residuals.expected.clip(-FAR, FAR)
        spread = np.abs(residuals.drawn).clip(max=FAR)
        for parent in parents:
            curved = self.features.curved[parent][:, rows]
            yield self._test(CURVATURE, node, (parent,), errors, _beside(curved, fitted))
            yield self._test(SPREAD, node, (parent,), spread, _centred(curved))
        for pair in combinations(parents[:_MOST_PAIRED], 2):
            first, second = (_centred(self.features.curved[x][:1, rows]) for x in pair)
            yield self._test(INTERACTION, node, pair, errors, _beside(first * second, fitted))
        yield from self._independences(family, rows, errors, fitted)
        if self.fit.in_order and node not in self._keys:
            yield self._neighbours(node, rows, errors)
        yield self._outliers(node, residuals.drawn)
        yield self._distribution(node)

    def _test(
        self, check: str, node: int, others: tuple[int, ...], errors: Floats, features: Floats
    ) -> Departure:
        sizes, p_values = _correlations(errors, features)
        self._tries[check] += len(sizes)
        best = p_values.argmin()
        return Departure(check, node, others, float(sizes[best]), float(p_values[best]))

    def _independences(
        self, family: Family, rows: Flags, errors: Floats, fitted: Floats
    ) -> Iterator[Departure]:
        """A residual is independent of all but the node, its spouses and their descendants."""
        node, parents = family
        joined = [node, *self._spouses[node][self._spouses[node] >= 0]]
        apart = ~self._ancestors[:, joined].any(axis=1)
        apart[[*joined, *parents]] = False
        if (tolls := self.fit.dataset.tolls) is not None:
            apart &= tolls[node] == 0  # the other pairs' rows are worth less than the test assumes
        tested = np.flatnonzero(apart[self.features.owners])
        features = self.features.broad[tested]
        features = features if rows.all() else features[:, rows]
        sizes, p_values = _correlations(errors, _beside(features, fitted))
        self._tries[INDEPENDENCE] += len(tested)
        # Only the few that could be sure are listed, as there are p of them for each node.
        strongest = np.argsort(p_values)[: max(np.count_nonzero(p_values < LEVEL / len(apart)), 1)]
        owners = self.features.owners[tested[strongest]]
        for other, first in zip(*np.unique(owners, return_index=True), strict=True):
            size, p_value = sizes[strongest[first]], p_values[strongest[first]]
            yield Departure(INDEPENDENCE, node, (int(other),), float(size), float(p_value))

    def _neighbours(self, node: int, rows: Flags, errors: Floats) -> Departure:
        """The correlation of each residual with the next, apart from what sorting explains."""
        keys = [self.features.curved[key][:, rows] for key in self._keys]
        keys += [self.features.linear[key][:, rows] for key in self._keys]
        errors = _beside(errors[None], _basis(keys, len(errors)))[0]
        return self._test(ROWS, node, (), errors[1:], _centred(errors[None, :-1]))

    def _outliers(self, node: int, residuals: Floats) -> Departure:
        self._tries[OUTLIERS] += 1
        # A family that works on ranks ends at the column's extremes, so they always look far.
        values = self.fit.values[node, self.fit.usable[node]]
        inner = (values > values.min()) & (values < values.max())
        count = np.count_nonzero(inner & (np.abs(residuals) > FAR))
        p_value = gammainc(count, 2 * ndtr(-FAR) * len(residuals)) if count else 1.0  # Poisson
        return Departure(OUTLIERS, node, (), count / len(residuals), float(p_value))

    def _distribution(self, node: int) -> Departure:
        """Kolmogorov and Smirnov's test of the real column against the generated ones."""
        self._tries[DISTRIBUTION] += 1
        real, generated = self.shares(node)
        gap = float(np.abs(real - generated).max())
        worth = self.generated.shape[2] / (1 + 1 / self.generated.shape[1])
        return Departure(DISTRIBUTION, node, (), gap, 2 * float(np.exp(-2 * worth * gap**2)))

    def shares(self, node: int) -> Floats:
        """The shares of real and of generated values below some real values, and up to them."""
        # Imputed cells count, as the cells that were seen need not be typical.
        real, generated = np.sort(self.fit.values[node]), np.sort(self.generated[node], axis=None)
        cuts = np.unique(real[:: -(-len(real) // _MOST_CUTS)])
        counts = [
            np.column_stack([column.searchsorted(cuts), column.searchsorted(cuts, "right")]).ravel()
            for column in (real, generated)
        ]
        return np.array(counts) / [[len(real)], [len(generated)]]


def _centred(features: Floats) -> Floats:
    return features - features.mean(axis=1, keepdims=True)


def _basis(features: list[Floats], rows: int) -> Floats:
    """Orthonormal rows that span a constant and the features."""
    design = np.concatenate([np.ones((1, rows)), *features])
    lengths, axes = np.linalg.eigh(design @ design.T)
    kept = lengths > 1e-10 * lengths[-1]
    return (axes[:, kept] / np.sqrt(lengths[kept])).T @ design


def _beside(features: Floats, basis: Floats) -> Floats:
    """What is left of the features once the basis is regressed out."""
    return features - (features @ basis.T) @ basis


def _correlations(errors: Floats, features: Floats) -> tuple[Floats, Floats]:
    """The size of the errors' correlation with each centred feature, and its p-value."""
    errors = errors - errors.mean()
    squares = features**2
    sums, plain = np.abs(features @ errors), squares.sum(axis=1) * errors.var()
    # The larger of two variances is safe both where the spread varies and where events are rare.
    variance = np.maximum(plain, squares @ errors**2) + 1e-9
    return sums / np.sqrt(len(errors) * plain + 1e-9), 2 * ndtr(-sums / np.sqrt(variance))
