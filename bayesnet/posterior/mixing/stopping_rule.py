"""The stopping rule, on bare arrays. The sampler and the verdict both apply it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet.graphs.ancestral.lists import neighbour_lists
from bayesnet.posterior.mixing.kernels import ADJACENCY, EDGE
from bayesnet.posterior.mixing.rhat_ess import Mixing, pair_mixing, value_mixing
from bayesnet.posterior.mixing.segments import Timeline

RHAT_LIMIT = 1.01
MIN_ESS = 100
MIN_DRAWS = 200  # over all chains
MIN_ROUND_TRIPS = 5  # over all chains; each needs one
MARKS = ("->", "<->", "*-*")  # the last stands for any edge; it and the second are for MAGs
_WIDEST_NEGLIGIBLE = 0.1  # however rough the precision
_ROUNDING = 1e-6  # scores that differ by less are those of equivalent graphs


@dataclass(frozen=True)
class Assessment:
    """The diagnostics of a run. Arrays have one entry for each edge that occurs in a draw."""

    edges: Ints  # (edge, 2): source and target
    marks: NDArray[np.str_]  # of `MARKS`
    probability: Floats
    rhat: Floats
    ess: Floats
    error: Floats
    imputation_error: Floats
    lowest: Floats  # the edge's frequency in the half-chain where it is rarest
    highest: Floats
    score_rhat: float
    score_ess: float
    score_error: float
    score_varies: bool
    chains: int
    draws: int
    round_trips: Ints | None
    precision: float
    independent: bool

    @cached_property
    def negligible(self) -> Flags:
        """Edges that every half-chain nearly always lacks, or nearly always has.

        Their R-hat and ESS rest on a few flips and are mostly noise; only their error counts.
        """
        margin = min(2 * self.precision, _WIDEST_NEGLIGIBLE)
        return (self.highest <= margin) | (self.lowest >= 1 - margin)

    @cached_property
    def edge_problems(self) -> dict[str, Flags]:
        """For each test, the edges that fail it. Of the first three, only the gravest counts."""
        judged = ~self.negligible & (not self.independent)
        stuck = judged & np.isinf(self.rhat)
        apart = judged & (self.rhat >= RHAT_LIMIT)
        return {
            "stuck": stuck,
            "rhat": apart & ~stuck,
            "ess": judged & ~apart & (self.ess < MIN_ESS),
            "error": (self.error >= self.precision) & (not self.independent),
            "imputations": self._short_of_imputations,
        }

    @property
    def total_error(self) -> Floats:
        """Of each edge, from the draws and from having only so many imputations."""
        return np.hypot(self.error, np.nan_to_num(self.imputation_error))

    @property
    def _short_of_imputations(self) -> Flags:
        if self.independent:
            return self.imputation_error >= self.precision
        return (self.total_error >= self.precision) & (self.error < self.precision)

    @cached_property
    def problems(self) -> tuple[str, ...]:
        """The names of the tests that failed."""
        if self.independent:
            return ("imputations",) * bool(self._short_of_imputations.any())
        trips = self.round_trips
        failed = {
            "few_draws": self.chains * self.draws < MIN_DRAWS or np.isnan(self.score_ess),
            "one_chain": self.chains < 2,
            # Without heated replicas, nothing shows that the chains were able to leave.
            "frozen": trips is None and self.draws > 1 and (self.probability == 1).all(),
            "round_trips": trips is not None and (trips.min() < 1 or trips.sum() < MIN_ROUND_TRIPS),
            "score": self.score_varies
            and (self.score_rhat >= RHAT_LIMIT or self.score_ess < MIN_ESS),
        } | {name: edges.any() for name, edges in self.edge_problems.items()}
        return tuple(name for name, fails in failed.items() if fails)

    def label(self, edge: int, names: Sequence[str]) -> str:
        """An edge by number, as "a -> b"."""
        source, target = self.edges[edge]
        return f"{names[source]} {self.marks[edge]} {names[target]}"

    @property
    def converged(self) -> bool:
        """Whether every test passed."""
        return not self.problems

    @property
    def mixed(self) -> bool:
        """Whether every test passed that more imputations would not mend."""
        return set(self.problems) <= {"imputations"}

    @property
    def settled(self) -> bool:
        """Whether to stop: the run has converged, or more sweeps between draws would not help."""
        lasting = {"one_chain", "frozen", "imputations"}
        return "few_draws" in self.problems or set(self.problems) <= lasting

    @property
    def max_rhat(self) -> float:
        """The largest R-hat of the score and the edges that are not negligible; 1 if none vary."""
        if np.isnan(self.score_ess):
            return np.nan
        score = self.score_rhat if self.score_varies else 1.0
        return float(np.fmax.reduce(self.rhat[~self.negligible], initial=score))

    @property
    def max_error(self) -> float:
        """The largest standard error of an edge."""
        return float(self.total_error.max(initial=0.0))


def assess(
    parents: Parents,
    log_score: Floats,
    *,
    precision: float,
    spouses: Parents | None = None,
    round_trips: Ints | None = None,
    imputation: Ints | None = None,
    times: Ints | None = None,
    independent: bool = False,
) -> Assessment:
    """Judge whether draws can be trusted to the given precision.

    Parameters
    ----------
    parents : int16 array (chain, draw, node, slot)
    log_score : array (chain, draw)
    precision : float
        The standard error that every edge must be below.
    spouses : int16 array (chain, draw, node, slot), optional
        The bidirected edges of MAGs. They are judged too, and so are adjacencies.
    round_trips : int array (chain), optional
        Journeys from the coldest replica to the hottest and back, if the run was tempered.
    imputation : int array (draw), optional
        The completed data set that each draw belongs to. Mixing is judged within them.
    times : int array (draw), optional
        The order in which the draws were made, if it may not be that of the arrays.
    independent : bool
        The draws are exact. They are measured, but can fail only for want of imputations.
    """
    chains, draws = log_score.shape
    timeline = Timeline.of(chains, draws, imputation, times)
    edges, marks, mixing = _edge_mixing(parents, spouses, timeline)
    score = value_mixing(log_score.reshape(1, -1), timeline)
    segments = log_score.ravel()[timeline.segments]
    return Assessment(
        edges,
        marks,
        *mixing,
        score_rhat=float(score.rhat[0]),
        score_ess=float(score.ess[0]),
        score_error=float(score.error[0]),
        score_varies=bool((np.abs(segments - segments[:, :1, :1]) > _ROUNDING).any()),
        chains=chains,
        draws=draws,
        round_trips=None if round_trips is None else np.asarray(round_trips),
        precision=precision,
        independent=independent,
    )


def _edge_mixing(
    parents: Parents, spouses: Parents | None, timeline: Timeline
) -> tuple[Ints, NDArray[np.str_], Mixing]:
    indicators = [(parents, EDGE)]
    if spouses is not None:
        indicators += [(spouses, ADJACENCY), (neighbour_lists(parents, spouses), ADJACENCY)]
    edges, parts = zip(
        *(pair_mixing(timeline.pack_pairs(*each), timeline) for each in indicators),
        strict=True,
    )
    marks = np.repeat(MARKS[: len(edges)], [len(pairs) for pairs in edges])
    return np.concatenate(edges), marks, Mixing(*map(np.concatenate, zip(*parts, strict=True)))
