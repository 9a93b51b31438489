"""The numbers of a comparison: one estimate beside the posterior, and both beside the truth."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.diagnostics.comparison.classes import (
    PAG,
    Classes,
    Notation,
    open_ends,
)
from bayesnet.diagnostics.comparison.metrics import graph_metrics, probability_metrics
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import SYMBOLS, both_ends
from bayesnet.posterior.mixing.rhat_ess import indicator_mixing

AGREED, OTHER_MARKS, DOUBTED, MISSED = "agreed", "other marks", "doubted", "missed"
CONFOUNDING, SELECTION = "possible confounding", "possible selection"

_SYMBOLS = np.full((4, 4), "", object)
for _symbol, _ends in SYMBOLS.items():
    _SYMBOLS[_ends] = _symbol


@dataclass(frozen=True)
class Pairs:
    """The pairs that a comparison lists, each in its likelier direction."""

    source: Ints
    target: Ints
    adjacency: Floats  # [node, node]
    error: Floats

    def symbols(self, marks: Marks) -> Any:
        """Each pair's edge, such as "o->", or "" for none."""
        return _SYMBOLS[marks[self.target, self.source], marks[self.source, self.target]]


class Posterior:
    """The draws in one notation."""

    def __init__(self, classes: Classes, notation: Notation, pairs: Pairs) -> None:
        self.sample, self.notation, self.pairs = classes.sample, notation, pairs
        self.draws = len(self.sample.parents)
        self.edges = edges = classes.of_draws(notation)
        low, high = np.sort((pairs.source, pairs.target), axis=0)
        numbers = np.zeros(pairs.adjacency.shape, np.int32)
        numbers[low, high] = np.arange(len(low))
        self._rows = numbers[edges.low, edges.high].astype(np.int64)
        keys = 16 * self._rows + 4 * edges.at_low + edges.at_high
        counts = np.bincount(keys, minlength=16 * len(low)).reshape(-1, 16)
        # Each pair's likeliest marks, given that it is adjacent.
        self.likeliest = np.zeros(numbers.shape, np.int8)
        self.likeliest[high, low], self.likeliest[low, high] = np.divmod(counts.argmax(axis=1), 4)
        self._likeliest_share = counts.max(axis=1) / self.draws

    def table(self, marks: Marks, threshold: float) -> pd.DataFrame:
        """One row for each pair, with what an estimate and the posterior say of it."""
        pairs = self.pairs
        cells = pairs.source, pairs.target
        asserted, adjacency = marks[cells] != NONE, pairs.adjacency[cells]
        chance, error = 1 - adjacency, pairs.error[cells]
        chance[asserted], error[asserted] = self._chance_of(marks, np.flatnonzero(asserted))
        confounded = both_ends(marks, ARROW)[cells] & (self.sample.spouses is None)
        tails = (marks == TAIL) & (marks.T != ARROW)
        selected = (tails | tails.T)[cells] & (self.notation.kind == PAG)
        chance[confounded | selected] = error[confounded | selected] = np.nan
        statuses = {
            CONFOUNDING: confounded,
            SELECTION: selected,
            DOUBTED: asserted & (adjacency < threshold),
            MISSED: ~asserted & (adjacency > threshold),
            OTHER_MARKS: asserted & (chance < self._likeliest_share / 2),
        }
        columns = {
            "source": self.sample.labels(pairs.source),
            "marks": pairs.symbols(marks),
            "target": self.sample.labels(pairs.target),
            "status": np.select(list(statuses.values()), list(statuses), AGREED),
            "adjacency": adjacency,
            "adjacency_mcse": pairs.error[cells],
            "marks_probability": chance,
            "marks_mcse": error,
            "likeliest_marks": pairs.symbols(self.likeliest),
            "likeliest_probability": self._likeliest_share,
        }
        return pd.DataFrame(columns)

    def metrics(self, truth: Marks, threshold: float) -> dict[str, float]:
        """Of the likely adjacencies with their likeliest marks, and of the probabilities."""
        kind, adjacency = self.notation.kind, self.pairs.adjacency
        summary = open_ends(self.likeliest * (adjacency > threshold), kind)
        # In the draws of a CPDAG an undirected edge has tails, where `truth` has circles.
        edges = self.edges
        loose = (edges.at_low == TAIL) & (edges.at_high == TAIL)
        circles = both_ends(truth, CIRCLE)
        right = np.where(loose, circles[edges.low, edges.high], edges.agree_with(truth))
        false = truth[edges.low, edges.high] == NONE
        # The empty graph misses every true edge. A false edge adds one, a right one takes one off.
        expected = np.count_nonzero(truth) / 2 + (false.sum() - right.sum()) / self.draws
        return _metrics(summary, adjacency, truth) | {"expected_shd": float(expected)}

    def _chance_of(self, marks: Marks, rows: Ints) -> tuple[Floats, Floats]:
        """The probability, with its standard error, of the edges of `marks` in these rows."""
        agreeing, timeline = self.edges.agree_with(marks), self.sample.timeline
        positions = np.searchsorted(rows, self._rows[agreeing])
        bits = timeline.pack_events(positions, self.edges.draw[agreeing], len(rows))
        mixing = indicator_mixing(bits, timeline)
        return mixing.mean, mixing.total_error


def estimate_metrics(
    marks: Marks, notation: Notation, truth: Marks, adjacency: Floats | None = None
) -> dict[str, float]:
    """Without `adjacency`, a graph forecasts each one with probability 0 or 1."""
    forecast = (marks != NONE).astype(float) if adjacency is None else adjacency
    metrics = _metrics(open_ends(marks, notation.kind), forecast, truth)
    return metrics if adjacency is None else metrics | {"expected_shd": np.nan}


def _metrics(marks: Marks, adjacency: Floats, truth: Marks) -> dict[str, float]:
    upper = ~np.tri(len(marks), dtype=bool)
    metrics = graph_metrics(marks, truth)
    forecasts = probability_metrics(adjacency[upper], truth[upper] != NONE)
    return metrics | {"expected_shd": metrics["shd"]} | forecasts
