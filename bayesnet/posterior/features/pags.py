"""The PAGs of draws that are MAGs."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet._utils.option_names import option
from bayesnet.graphs.ancestral.lists import kinds_of, marks_of
from bayesnet.graphs.ancestral.orientation import Rules, pag_of_mag, with_knowledge
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.graphs.marks import Marks
from bayesnet.graphs.mixed_graph import SYMBOLS, MixedGraph
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.mixing.kernels import ADJACENCY
from bayesnet.posterior.mixing.rhat_ess import Mixing, indicator_mixing
from bayesnet.posterior.schema import Result

# The edges that a PAG can have without selection bias.
PAG_EDGES = ("-->", "<--", "<->", "o->", "<-o", "o-o")
_NODES_AT_ONCE = 128


class Pag(MixedGraph):
    """A PAG that `is_legal_pag` judges by the knowledge that it was drawn with."""

    def __init__(self, names: tuple[str, ...], marks: Marks, rules: Rules) -> None:
        super().__init__(names, marks)
        self.rules = rules


@dataclass(frozen=True)
class DrawnPags:
    """The marks of each draw's PAG, on the pairs that any draw joins."""

    sample: Sample
    rules: Rules
    pairs: Ints  # (pair, 2), the lower node first
    ends: NDArray[np.int8]  # (pair, draw): 4 * the mark at the lower node + that at the higher

    def where(self, symbol: str) -> Flags:
        """[pair, draw]: whether the edge, read from the lower node, is `symbol`."""
        near, far = SYMBOLS[symbol]
        return self.ends == 4 * near + far

    def mixing(self, holds: Flags) -> Mixing:
        """The probability of each row of indicators over the draws."""
        timeline, (rows, draws) = self.sample.timeline, np.nonzero(holds)
        return indicator_mixing(timeline.pack_events(rows, draws, len(holds)), timeline)

    def mark_chances(self) -> Floats:
        """[mark, a, b]: the probability of that mark at b's end of an edge with a."""
        size, (low, high) = len(self.sample.names), self.pairs.T
        chances = np.zeros((4, size, size))
        for mark in range(1, 4):
            chances[mark, high, low] = (self.ends >> 2 == mark).mean(axis=1)
            chances[mark, low, high] = (self.ends & 3 == mark).mean(axis=1)
        return chances

    def marks(self, draw: int) -> Marks:
        """One draw's PAG."""
        size, (low, high) = len(self.sample.names), self.pairs.T
        marks = np.zeros((size, size), np.int8)
        marks[high, low], marks[low, high] = np.divmod(self.ends[:, draw], 4)
        return marks


def open_mags(idata: Result, function: str) -> Sample:
    """Open a result for a function that needs MAGs."""
    sample = Sample.of(idata, mags=True)
    if sample.spouses is None:
        raise ValueError(
            f"{function} needs a run with {option('confounders', True)}. The draws of this one "
            "are DAGs, which assume that there is no hidden cause."
        )
    return sample


def rules_of(sample: Sample) -> Rules:
    """How the run's knowledge settles marks: a forbidden cause gives an arrowhead."""
    known = Knowledge.from_description(sample.settings.get("knowledge") or {})
    forbidden, required, _ = known.masks(sample.names)
    informed = required.any() or (forbidden & ~np.eye(len(forbidden), dtype=np.bool_)).any()
    return Rules(True, False, forbidden, required) if informed else Rules(True, False)


def pag_under(mag: Marks, rules: Rules) -> Marks:
    """The PAG of a MAG, with the marks that the knowledge in `rules` adds."""
    pag = pag_of_mag(mag)
    return pag if rules.forbidden is None else with_knowledge(pag, rules)


def drawn_pags(sample: Sample, rules: Rules) -> DrawnPags:
    """Map every draw to its PAG."""
    pairs = np.concatenate([pairs for pairs, _ in sample.pack(ADJACENCY)])
    low, high = pairs.T
    ends = np.empty((len(pairs), len(sample.parents)), np.int8)
    for draw, pag in enumerate(_pags(sample, rules)):
        ends[:, draw] = 4 * pag[high, low] + pag[low, high]
    return DrawnPags(sample, rules, pairs, ends)


def drawn_mags(sample: Sample, draws: slice) -> Marks:
    """Some of the draws, as a stack of marks."""
    assert sample.spouses is not None
    return marks_of(kinds_of(sample.parents[draws], sample.spouses[draws]))


def _pags(sample: Sample, rules: Rules) -> Iterator[Marks]:
    """Small graphs are taken side by side as one, which is quicker."""
    size = len(sample.names)
    step = max(1, _NODES_AT_ONCE // size)
    for first in range(0, len(sample.parents), step):
        mags = drawn_mags(sample, slice(first, first + step))
        count, own = len(mags), np.arange(len(mags))
        joined = np.zeros((count, size, count, size), np.int8)
        joined[own, :, own] = mags
        masks = (None if x is None else np.tile(x, (count, count)) for x in rules[2:])
        tiled = Rules(rules.complete, rules.selection, *masks)
        pags = pag_under(joined.reshape(count * size, -1), tiled)
        yield from pags.reshape(joined.shape)[own, :, own]
