"""Partial correlations of one node with every variable at once, to shortlist Gaussian parents."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Floats, Parents

# A variable with less of its variance left than this counts as determined by the parents.
_DETERMINED = 1e-12


class Screen(NamedTuple):
    """A correlation matrix and the space to condition it. Without a matrix it is switched off."""

    correlation: Floats
    rows: float
    # 1 if the score, like BGe, favours a parent that the others explain well; else 0.
    bayes: float
    # Row i is variable `factored[i]`'s column of the Cholesky factor, extended to all variables.
    factor: Floats
    factored: Parents
    variance: Floats
    shares: Floats


def new_screen(correlation: Floats, rows: float, bayes: bool, max_parents: int) -> Screen:
    """Allocate the space for families of up to `max_parents`."""
    size = len(correlation)
    return Screen(
        correlation=correlation,
        rows=float(rows),
        bayes=float(bayes),
        factor=np.empty((max_parents, size)),
        factored=np.full(max_parents + 1, -1, np.int16),
        variance=np.empty(size),
        shares=np.empty(size),
    )


@inline
def likelihood_gain(screen: Screen, share: float) -> float:
    """The gain in log likelihood from explaining this share of the residual variance."""
    return -0.5 * screen.rows * math.log(max(1.0 - share, _DETERMINED))


@routine
def explain(screen: Screen, node: int, parents: Parents, count: int) -> None:
    """Set `shares[u]` to the squared correlation of u and `node` given the other parents."""
    _factorise(screen, parents, count)
    variance, shares, own = screen.variance, screen.shares, screen.correlation[node]
    for u in range(len(shares)):
        variance[u] = 1.0
        shares[u] = own[u]
    for i in range(count):
        row = screen.factor[i]
        weight = row[node]
        for u in range(len(shares)):
            variance[u] -= row[u] * row[u]
            shares[u] -= weight * row[u]
    residual = max(variance[node], _DETERMINED)
    bonus = screen.bayes / screen.rows
    for u in range(len(shares)):
        left = max(variance[u], _DETERMINED)
        # BGe adds -log(left) / 2, which this bounds without a logarithm.
        shares[u] = (shares[u] ** 2 / residual + bonus * (1.0 - left) * math.sqrt(left)) / left
    for i in range(count):
        explained = _explained_by(screen, node, parents, count, i)
        shares[parents[i]] = explained / (explained + residual)


@inline
def _factorise(screen: Screen, parents: Parents, count: int) -> None:
    """Update the factor, keeping the rows of the leading parents that the last family had too."""
    kept = 0
    while kept < count and screen.factored[kept] == parents[kept]:
        kept += 1
    for i in range(kept, count):
        parent = parents[i]
        row, own = screen.factor[i], screen.correlation[parent]
        for u in range(len(row)):
            row[u] = own[u]
        for j in range(i):
            earlier = screen.factor[j]
            weight = earlier[parent]
            for u in range(len(row)):
                row[u] -= weight * earlier[u]
        scale = 1.0 / math.sqrt(max(row[parent], _DETERMINED))
        for u in range(len(row)):
            row[u] *= scale
        screen.factored[i] = parent
        screen.factored[i + 1] = -1


@inline
def _explained_by(screen: Screen, node: int, parents: Parents, count: int, first: int) -> float:
    """The variance of `node` that only this parent explains, by inverting the factor."""
    factor, column = screen.factor, screen.variance
    coefficient = length = 0.0
    for i in range(first, count):
        entry = 1.0 if i == first else 0.0
        for j in range(first, i):
            entry -= factor[j, parents[i]] * column[j]
        entry /= factor[i, parents[i]]
        column[i] = entry
        coefficient += entry * factor[i, node]
        length += entry * entry
    return coefficient * coefficient / length
