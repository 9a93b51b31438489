"""Putting estimates, draws and the truth into one notation, so that their marks can be compared."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Flags, Ints
from bayesnet.graphs.ancestral.legality import is_legal_mag
from bayesnet.graphs.ancestral.marginal import dag_to_mag
from bayesnet.graphs.ancestral.orientation import Rules, pag_of_mag, with_knowledge
from bayesnet.graphs.ancestral.pag import pag_marks, pag_marks_of_each
from bayesnet.graphs.ancestry import find_cycle
from bayesnet.graphs.compelled import compelled_slots
from bayesnet.graphs.equivalence import cpdag_marks, cpdag_to_dag, meek_closure
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import (
    MixedGraph,
    as_mixed,
    both_ends,
    directed_edges,
    parent_lists,
)
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.features.pags import drawn_pags

# What a graph is. A DAG or a MAG stands for its class.
DAG, CPDAG, MAG, PAG = "DAG", "CPDAG", "MAG", "PAG"
# How much of the run's knowledge directs edges. A PAG may be drawn with either amount.
IGNORED, REQUIRED, ALL = range(3)


class Notation(NamedTuple):
    """A way to draw an equivalence class."""

    kind: str  # CPDAG or PAG
    knowledge: int

    def __str__(self) -> str:
        return self.kind + ("", " with required edges", " with knowledge")[self.knowledge]


class DrawnEdges(NamedTuple):
    """Every edge of every draw, with the marks that it has in the draw's class."""

    draw: Ints
    low: NDArray[np.int16]
    high: NDArray[np.int16]
    at_low: Marks
    at_high: Marks

    def agree_with(self, marks: Marks) -> Flags:
        """Which of them are in `marks`, with the same two ends."""
        forward, backward = marks[self.low, self.high], marks[self.high, self.low]
        return (forward == self.at_high) & (backward == self.at_low)


def kind_of(graph: MixedGraph) -> str:
    """Tell from its marks what a graph is."""
    if (graph.marks == CIRCLE).any():
        return PAG
    if both_ends(graph.marks, ARROW).any():
        return MAG if is_legal_mag(graph) else PAG
    return CPDAG if both_ends(graph.marks, TAIL).any() or find_cycle(graph.directed) else DAG


def open_ends(marks: Marks, kind: str) -> Marks:
    """With circles on the undirected edges of a CPDAG, which claim nothing about direction."""
    return np.where(both_ends(marks, TAIL), np.int8(CIRCLE), marks) if kind == CPDAG else marks


def _as_pag(graph: MixedGraph, kind: str) -> Marks:
    try:
        return pag_of_mag(graph.marks if kind == DAG else as_mixed(cpdag_to_dag(graph)).marks)
    except ValueError:  # no DAG has this pattern
        return open_ends(graph.marks, kind)


class Classes:
    """Equivalence classes under one run's interventions and knowledge."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        knowledge = Knowledge.from_description(sample.settings.get("knowledge") or {})
        self.forbidden, self.required, _ = knowledge.masks(sample.names)
        # A pair that is forbidden both ways can be adjacent only in a MAG.
        telling = np.not_equal if sample.spouses is None else np.logical_or
        self.informed = bool(
            self.required.any() or np.triu(telling(self.forbidden, self.forbidden.T), 1).any()
        )

    def of_estimate(self, graph: MixedGraph, kind: str) -> tuple[Marks, Notation]:
        """The marks of an estimate's class, and their notation.

        A CPDAG or PAG stays as it is, and counts as drawn with all the knowledge that it obeys.
        """
        marks = pag_of_mag(graph.marks) if kind == MAG else graph.marks
        if kind in (DAG, CPDAG) and self.sample.spouses is not None:
            marks, kind = _as_pag(graph, kind), PAG  # a MAG has no CPDAG to compare it with
        if kind == DAG:
            notation = Notation(CPDAG, ALL if self.informed else IGNORED)
            return self._of_dag(graph.directed, notation), notation
        kind = CPDAG if kind == CPDAG else PAG
        amounts = [ALL] * self.informed + [REQUIRED] * bool(kind == PAG and self.required.any())
        for notation in (Notation(kind, amount) for amount in amounts):
            if np.array_equal(self._directed_by_knowledge(marks, notation), marks):
                return marks, notation
        return marks, Notation(kind, IGNORED)

    def of_truth(self, truth: MixedGraph, notation: Notation) -> Marks:
        """What could be learnt of `truth`, as `open_ends` writes it: a PAG if there are latents."""
        names, kind = self.sample.names, kind_of(truth)
        latent = sorted(set(truth.names) - set(names))
        selection = [name for name in latent if name in truth.selection]
        hidden = [name for name in latent if name not in selection], selection
        if kind == CPDAG and (latent or notation.kind == PAG):
            try:
                member = as_mixed(cpdag_to_dag(truth))
                return pag_of_mag(dag_to_mag(member, *hidden).reordered(names).marks)
            except ValueError:  # cyclic, or no CPDAG of any DAG: it can only be taken as it is
                pass
        if latent and kind != DAG:
            raise ValueError(
                f"truth must be a DAG to have latent variables, such as {latent[0]!r}."
            )
        graph = (dag_to_mag(truth, *hidden) if latent else truth).reordered(names)
        if kind == DAG and not latent:
            return open_ends(self._of_dag(graph.directed, notation), notation.kind)
        if kind in (DAG, MAG):
            as_pag = notation._replace(kind=PAG)
            return self._directed_by_knowledge(pag_of_mag(graph.marks), as_pag, graph.directed)
        return open_ends(graph.marks, kind)

    def of_draws(self, notation: Notation) -> DrawnEdges:
        """Map each draw to its class."""
        if self.sample.spouses is not None:
            return self._of_mags(notation)
        parents = self.sample.parents
        filled = parents >= 0
        draw, target, _ = np.nonzero(filled)
        source, target = parents[filled], target.astype(np.int16)
        near, far = np.full((2, len(draw)), TAIL, np.int8)
        targets = self.sample.intervention_targets if notation.kind == CPDAG else ()
        far[compelled_slots(parents, targets)[filled]] = ARROW
        rising = source < target
        low, high = np.where(rising, (source, target), (target, source))
        edges = DrawnEdges(draw, low, high, *np.where(rising, (near, far), (far, near)))
        if notation != (CPDAG, IGNORED):
            self._redraw(edges, notation)
        return edges

    def _of_mags(self, notation: Notation) -> DrawnEdges:
        known = () if notation.knowledge == IGNORED else (self.forbidden, self.required)
        pags = drawn_pags(self.sample, Rules(True, notation.knowledge != ALL, *known))
        pair, draw = np.nonzero(pags.ends)
        low, high = pags.pairs[pair].T.astype(np.int16)
        return DrawnEdges(draw, low, high, *np.divmod(pags.ends[pair, draw], 4))

    def _redraw(self, edges: DrawnEdges, notation: Notation) -> None:
        """Turn the marks of CPDAGs into those of `notation`, working each class out once."""
        parents, size = self.sample.parents, len(self.sample.names)
        draw, low, high, at_low, at_high = edges
        codes = (low.astype(np.int64) * size + high) * 16 + 4 * at_low + at_high
        # In this order, the draws of one class list the same edges in the same places.
        order = np.argsort(draw * 16 * size**2 + codes)
        codes, ends = codes[order], np.searchsorted(draw, np.arange(len(parents) + 1))
        firsts: dict[bytes, int] = {}  # the first draw of each class
        model = [
            firsts.setdefault(codes[start:stop].tobytes(), number)
            for number, (start, stop) in enumerate(pairwise(ends.tolist()))
        ]
        pags = pag_marks_of_each(parents[list(firsts.values())])
        for first in firsts.values():
            own = order[ends[first] : ends[first + 1]]
            a, b = low[own], high[own]
            if notation.kind == PAG:
                marks = next(pags)
            else:
                marks = np.zeros((size, size), np.int8)
                marks[b, a], marks[a, b] = at_low[own], at_high[own]
            marks = self._directed_by_knowledge(marks, notation)
            at_low[own], at_high[own] = marks[b, a], marks[a, b]
        same = order[np.arange(len(order)) + (ends[model] - ends[:-1])[draw]]
        at_low[order], at_high[order] = at_low[same], at_high[same]

    def _of_dag(self, edges: Flags, notation: Notation) -> Marks:
        parents, targets = parent_lists(edges), self.sample.intervention_targets
        marks = pag_marks(parents) if notation.kind == PAG else cpdag_marks(parents, targets)
        return self._directed_by_knowledge(marks, notation, edges)

    def _directed_by_knowledge(
        self, marks: Marks, notation: Notation, member: Flags | None = None
    ) -> Marks:
        """Apply the knowledge, except where `member`, a graph of the class, contradicts it."""
        if notation.knowledge == IGNORED:
            return marks
        forbidden, required = self.forbidden, self.required
        if member is not None:
            forbidden, required = forbidden & ~member, required & member
        if notation.kind == PAG:
            return with_knowledge(
                marks, Rules(True, notation.knowledge != ALL, forbidden, required)
            )
        undirected = both_ends(marks, TAIL)
        known = undirected & (required | forbidden.T) & ~forbidden
        # Meek's rules do not reach beyond the nodes that have an undirected edge.
        among = np.ix_(*[np.flatnonzero(undirected.any(axis=0))] * 2)
        part, marks = marks[among], marks.copy()
        if known.any():
            start = directed_edges(part) | known[among]
            marks[among] = np.where(
                meek_closure(start, undirected[among], part != NONE), ARROW, part
            )
        return marks
