"""One legal PAG that stands for a posterior over MAGs."""

import math

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet.graphs.ancestral.certificate import certify, mag_fault
from bayesnet.graphs.ancestral.orientation import Rules
from bayesnet.graphs.ancestry import components
from bayesnet.graphs.marks import ARROW, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import directed_edges
from bayesnet.posterior.features.pags import DrawnPags, Pag, drawn_mags, pag_under

_ADJACENCY_FIRST = 2.0  # outweighs all that the marks of an edge can gain
_DONORS = 5
_EDGES = ((NONE, NONE), (TAIL, ARROW), (ARROW, TAIL), (ARROW, ARROW))


def consensus_pag(pags: DrawnPags, threshold: float) -> Pag:
    """The PAG that a search over MAGs finds closest to the likely adjacencies and marks.

    Marks chosen pair by pair need not form a PAG. So the search starts at the closest draw, and
    wherever that departs from the choice, tries other edges and the edges of other draws.
    """
    chances = pags.mark_chances()
    losses, (low, high) = _losses(chances, threshold), pags.pairs.T
    by_pair = losses[pags.ends >> 2, high[:, None], low[:, None]]
    by_pair += losses[pags.ends & 3, low[:, None], high[:, None]]
    closest = np.argsort(by_pair.sum(axis=0), kind="stable")
    mag = drawn_mags(pags.sample, slice(closest[0], closest[0] + 1))[0]
    best, pag = _judge(mag, pags.rules, losses)
    improved = True
    while improved:
        improved, least = False, losses.min(axis=0)
        excess = np.take_along_axis(losses, pag[None], axis=0)[0] - least
        for pair in np.flatnonzero((excess + excess.T)[low, high] > 0):
            a, b = pags.pairs[pair]
            donors = closest[by_pair[pair, closest] == by_pair[pair].min()][:_DONORS]
            trials = [_with_edge(mag, a, b, ends) for ends in _EDGES]
            trials += [
                _with_piece(mag, drawn_mags(pags.sample, slice(x, x + 1))[0], a) for x in donors
            ]
            for trial in trials:
                loss, marks = _judge(trial, pags.rules, losses)
                if loss < best - 1e-9:
                    best, mag, pag, improved = loss, trial, marks, True
    return _labelled(pags, pag, chances)


def _losses(chances: Floats, threshold: float) -> Floats:
    """[mark, a, b]: what it costs to put that mark at b's end, or no edge."""
    adjacency = chances.sum(axis=0)
    # A circle is a mark like any other: o-o at an unshielded triple claims that it is no collider.
    losses = threshold - chances + np.where(adjacency > threshold, -1, 1) * _ADJACENCY_FIRST
    losses[NONE] = 0
    return losses.astype(np.float32)


def _judge(mag: Marks, rules: Rules, losses: Floats) -> tuple[float, Marks]:
    """The loss and the marks of a graph's PAG. The loss is infinite if the graph is not allowed."""
    if mag_fault(mag):
        return math.inf, mag
    pag = pag_under(mag, rules)
    if rules.forbidden is not None and rules.required is not None:
        directed = directed_edges(mag)
        if (directed & rules.forbidden | rules.required & ~directed).any() or certify(pag, rules)[
            1
        ]:
            return math.inf, pag
    return float(np.take_along_axis(losses, pag[None], axis=0).sum(dtype=float)), pag


def _with_edge(mag: Marks, a: int, b: int, ends: tuple[int, int]) -> Marks:
    marks = mag.copy()
    marks[b, a], marks[a, b] = ends
    return marks


def _with_piece(mag: Marks, donor: Marks, node: int) -> Marks:
    """Take from `donor` the connected part of the difference that holds `node`."""
    differs = (mag != donor) | (mag != donor).T
    piece = next(members for members in components(differs) if node in members)
    marks = mag.copy()
    marks[np.ix_(piece, piece)] = donor[np.ix_(piece, piece)]
    return marks


def _labelled(pags: DrawnPags, marks: Marks, chances: Floats) -> Pag:
    names, graph = pags.sample.names, Pag(pags.sample.names, marks, pags.rules)
    graph.edge_attributes = {
        (names[a], names[b]): {
            "probability": round(float(chances[:, a, b].sum()), 4),
            "source_mark_probability": round(float(chances[marks[b, a], b, a]), 4),
            "target_mark_probability": round(float(chances[marks[a, b], a, b]), 4),
            **({} if pags.sample.converged else {"converged": "no"}),
        }
        for a, b in np.argwhere(marks * ~graph.directed.T)
    }
    return graph
