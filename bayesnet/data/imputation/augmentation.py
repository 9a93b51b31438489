"""Multiple imputation by data augmentation (Tanner and Wong 1987) under a sparse network.

The chain alternates between the network's graph, its parameters and the missing cells. A model in
which everything predicts everything would write its estimation noise into the imputed cells, where
it would pass for edges.
"""

from dataclasses import replace

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.data.dataset import Dataset
from bayesnet.data.imputation.conditionals import Conditional, Multinomial, Regression
from bayesnet.data.imputation.gains import Gains
from bayesnet.data.imputation.hill_climb import Graph, improve
from bayesnet.data.imputation.working_table import WorkingTable
from bayesnet.data.limits import MAX_CELLS

_ROUNDS = 6
_SWEEPS_PER_ROUND = 4
_SELDOM = 0.25
_TIE_BREAK = 1e-4  # nats
_MOST_ROWS_FOR_GRAPH = 100_000


def impute(dataset: Dataset, count: int, rng: np.random.Generator) -> list[Dataset]:
    """Draw `count` completed copies of the data, assuming that cells are missing at random.

    An incomplete row that stands for several observations becomes that many rows, since each has
    missing values of its own.
    """
    if count < 1:
        raise ValueError(f"The number of imputations must be at least 1, not {count}.")
    if not dataset.incomplete:
        return [dataset] * count
    # Working in name order keeps the order of the columns out of the copies.
    order = np.lexsort((dataset.names, list(map(len, dataset.names))))
    dataset = _one_observation_a_row(dataset, count).reordered(order.tolist())
    return [_completed(dataset, rng).reordered(order.argsort().tolist()) for _ in range(count)]


def _completed(dataset: Dataset, rng: np.random.Generator) -> Dataset:
    """One copy from its own chain: imputed cells repeat a graph, so a chain rarely leaves it."""
    table = WorkingTable.filled(dataset, rng)
    coverage = _coverage(table)
    gaps = {node: np.flatnonzero(row) for node, row in enumerate(table.missing) if row.any()}
    graph: Graph = [[] for _ in dataset.names]
    for _ in range(_ROUNDS):
        rows_used = _rows_for_graph(table, rng)
        improve(graph, Gains(rows_used, _trust(graph, coverage), _luck(coverage, rng)), rng)
        _sweep(table, _conditionals(table, graph, gaps), gaps, rng)
    values = dataset.table.copy(order="F")
    for node, rows in gaps.items():
        values[rows, node] = table.values[node, rows] * table.spread[node] + table.centre[node]
    return replace(dataset, values=values)


def _one_observation_a_row(dataset: Dataset, count: int) -> Dataset:
    values, weights = dataset.table, dataset.weights
    repeats = np.ones(len(values))
    if weights is not None:
        repeats = np.where(np.isnan(values).any(axis=1), np.maximum(np.rint(weights), 1), 1)
    if (cells := count * repeats.sum() * values.shape[1]) > 2 * MAX_CELLS:
        raise ValueError(
            f"{count} imputations would take {cells:,.0f} cells; the limit is {2 * MAX_CELLS:,}. "
            'Ask for fewer imputations, or set missing to "drop".'
        )
    if weights is None:
        return dataset
    rows = np.repeat(np.arange(len(values)), repeats.astype(np.int64))
    return replace(dataset, weights=weights / repeats).take(rows)


def _trust(graph: Graph, coverage: Floats) -> Floats:
    """Cells that were imputed along an edge repeat it, and are no evidence for keeping it."""
    trust = np.ones(coverage.shape)
    for child, parents in enumerate(graph):
        trust[child, parents] = trust[parents, child] = coverage[child, parents]
    return trust


def _luck(coverage: Floats, rng: np.random.Generator) -> Floats:
    """Logistic noise on a pair's gain keeps its edge with about the odds that the gain implies.

    A doubtful edge would otherwise be in every copy, and the pooled result certain of it.
    Pairs that are seldom seen together get no noise: their copies would be mostly invention.
    """
    upper = np.triu(rng.logistic(size=coverage.shape))
    # An edge often ties with its reverse. Rounding error, and so the units, must not decide.
    tie_break = _TIE_BREAK * rng.random(coverage.shape)
    return (upper + upper.T) * (coverage > _SELDOM) + tie_break


def _coverage(table: WorkingTable) -> Floats:
    """The share of the observations in which both of two variables were seen."""
    seen = np.where(table.missing, 0.0, np.sqrt(table.weights / table.weights.sum()))
    return seen @ seen.T


def _rows_for_graph(table: WorkingTable, rng: np.random.Generator) -> WorkingTable:
    if len(table.weights) <= _MOST_ROWS_FOR_GRAPH:
        return table
    return table.take(np.sort(rng.choice(len(table.weights), _MOST_ROWS_FOR_GRAPH, replace=False)))


def _conditionals(table: WorkingTable, graph: Graph, gaps: dict[int, Ints]) -> list[Conditional]:
    """The factors that a missing cell takes part in. A value that was set has no parents."""
    factors: list[Conditional] = []
    for child, parents in enumerate(graph):
        kind = Regression if table.continuous[child] else Multinomial
        intervened = table.intervened[child]
        if not intervened.all() and any(node in gaps for node in (child, *parents)):
            factors.append(kind(table, child, list(parents), ~intervened))
        if (intervened & table.missing[child]).any():
            factors.append(kind(table, child, [], intervened))
    return factors


def _sweep(
    table: WorkingTable, factors: list[Conditional], gaps: dict[int, Ints], rng: np.random.Generator
) -> None:
    touching: dict[int, list[Conditional]] = {node: [] for node in gaps}
    for factor in factors:
        for node in {factor.child, *factor.parents} & gaps.keys():
            touching[node].append(factor)
    for _ in range(_SWEEPS_PER_ROUND):
        for factor in factors:
            factor.draw_parameters(rng)
        for node, rows in gaps.items():
            redraw = _redraw_numbers if table.continuous[node] else _redraw_levels
            redraw(table, node, rows, touching[node], rng)


def _log_density(factors: list[Conditional], rows: Ints) -> Floats | float:
    return sum(factor.log_density(rows) * factor.active[rows] for factor in factors)


def _redraw_levels(
    table: WorkingTable, node: int, rows: Ints, factors: list[Conditional], rng: np.random.Generator
) -> None:
    """Take the level with the highest log density plus Gumbel noise, which is a Gibbs draw."""
    best, chosen = np.full(len(rows), -np.inf), np.zeros(len(rows))
    for level in range(table.arity[node]):
        table.codes[node][rows] = level
        noisy = _log_density(factors, rows) + rng.gumbel(size=len(rows))
        chosen[noisy > best] = level
        best = np.maximum(best, noisy)
    table.put(node, rows, chosen)


def _redraw_numbers(
    table: WorkingTable, node: int, rows: Ints, factors: list[Conditional], rng: np.random.Generator
) -> None:
    """Draw from the product of the Gaussian factors, and let the categorical children accept."""
    gaussian = [factor for factor in factors if isinstance(factor, Regression)]
    others = [factor for factor in factors if not isinstance(factor, Regression)]
    terms = [it.curvature_and_slope(node, rows) for it in gaussian]
    precision, slope = map(sum, zip(*terms, strict=True))
    old, before = table.values[node][rows], _log_density(others, rows)
    new = old + slope / precision + rng.standard_normal(len(rows)) / np.sqrt(precision)
    table.put(node, rows, new)
    if others:
        refused = _log_density(others, rows) - before < -rng.exponential(size=len(rows))
        table.put(node, rows[refused], old[refused])
