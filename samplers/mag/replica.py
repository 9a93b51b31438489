"""One MAG with its weights, and changes to it that are rescored in part and can be taken back."""

import math
from typing import NamedTuple

import numpy as np

from bayesnet._jit.compiling import inline, routine
from bayesnet._utils.arrays import Floats, Ints
from bayesnet.graphs.ancestral.editing import (
    ABSENT,
    CHILD,
    PARENT,
    SPOUSE,
    Kinds,
    Mag,
    inherit,
    list_descendants,
    list_district,
    set_edge,
)
from bayesnet.scores.ancestral.heads import HeadScorer, log_district
from bayesnet.scores.engine.scorer import Scorer, log_family

# Places in `Trial.tally`: the lengths of its lists, and the mark of the current visit.
EDITS, _TOUCHED, _BELOW, _REPLACED, _VISIT = range(5)
# Rows of `Trial.visits`.
_IS_TOUCHED, _IS_BELOW, _IS_WEIGHED = range(3)


class Weigher(NamedTuple):
    """One thread's access to the posterior."""

    families: Scorer  # with the prior and the constraints
    heads: HeadScorer


class Trial(NamedTuple):
    """What a proposal has changed so far."""

    tally: Ints
    edits: Ints  # (edit, 3): two nodes and the former kind of their edge
    touched: Ints  # the nodes that gained or lost a parent or a spouse
    below: Ints  # they and their descendants, children first
    ancestors: Ints  # the former ancestors of those
    replaced: Ints  # places in `Replica.weights`
    weights: Floats  # and their former values
    visits: Ints
    path: Ints


class Replica(NamedTuple):
    """A graph, and the terms that add up to its log weight."""

    mag: Mag
    # Each node's family; then each district, at the place of its first member.
    weights: Floats
    trial: Trial


def new_trial(size: int) -> Trial:
    """Room to change every pair once."""
    return Trial(
        np.array([0, 0, 0, 0, 2]),
        np.empty((size * size, 3), np.int64),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty((size, -(-size // 64)), np.int64),
        np.empty(2 * size, np.int64),
        np.empty(2 * size),
        np.zeros((3, size), np.int64),
        np.empty((size, 2), np.int64),
    )


@inline
def replica_at(mags: Mag, weights: Floats, rung: int, trial: Trial) -> Replica:
    """One of a stack of graphs."""
    kinds, relatives, counts, ancestors, signatures = mags
    mag = Mag(kinds[rung], relatives[rung], counts[rung], ancestors[rung], signatures[rung])
    return Replica(mag, weights[rung], trial)


@routine
def edit(replica: Replica, a: int, b: int, kind: int) -> None:
    """Make `b` a relative of `a` of the given kind, until `keep` or `undo`."""
    trial, old = replica.trial, int(replica.mag.kinds[a, b])
    if old == kind:
        return
    row = trial.tally[EDITS]
    trial.edits[row, 0], trial.edits[row, 1], trial.edits[row, 2] = a, b, old
    trial.tally[EDITS] += 1
    set_edge(replica.mag, a, b, kind)
    if (old | kind) & CHILD:
        _touch(trial, b)
    if (old | kind) & PARENT:
        _touch(trial, a)


@inline
def _touch(trial: Trial, node: int) -> None:
    tally = trial.tally
    if trial.visits[_IS_TOUCHED, node] != tally[_VISIT]:
        trial.visits[_IS_TOUCHED, node] = tally[_VISIT]
        trial.touched[tally[_TOUCHED]] = node
        tally[_TOUCHED] += 1


@inline
def avoids_districts(replica: Replica) -> bool:
    """Whether no touched node has a spouse, before the edits or after them."""
    trial, spouses = replica.trial, 0
    for row in range(trial.tally[EDITS]):
        spouses += trial.edits[row, 2] == SPOUSE
    for place in range(trial.tally[_TOUCHED]):
        spouses += replica.mag.counts[SPOUSE, trial.touched[place]]
    return spouses == 0


@routine
def rescore_families(weigher: Weigher, replica: Replica) -> float:
    """The first part of the change in log weight."""
    mag, trial, change = replica.mag, replica.trial, 0.0
    for place in range(trial.tally[_TOUCHED]):
        node = trial.touched[place]
        parents, count = mag.relatives[PARENT - 1, node], mag.counts[PARENT, node]
        change += _replace(replica, node, log_family(weigher.families, node, parents, count))
    return change


@routine
def rescore_districts(weigher: Weigher, replica: Replica) -> float:
    """The rest of the change in log weight: -inf if the graph is no longer a MAG.

    A directed edge anywhere can change which members of a district are ancestors of which.
    """
    mag, trial, change = replica.mag, replica.trial, 0.0
    tally, visit, count = trial.tally, trial.tally[_VISIT], 0
    for place in range(tally[_TOUCHED]):
        start, visits = trial.touched[place], trial.visits[_IS_BELOW]
        count = list_descendants(mag, start, trial.below, count, visits, visit, trial.path)
        if count < 0:
            return -math.inf
    tally[_BELOW] = count
    for place in range(count - 1, -1, -1):
        node = trial.below[place]
        for word in range(mag.ancestors.shape[1]):
            trial.ancestors[node, word] = mag.ancestors[node, word]
        inherit(mag, node)
    for place in range(count - 1, -1, -1):
        node = trial.below[place]
        if trial.visits[_IS_WEIGHED, node] != visit and _may_have_changed(replica, node):
            change += _rescore_district(weigher.heads, replica, node)
            if change == -math.inf:
                break
    return change


@inline
def _may_have_changed(replica: Replica, node: int) -> bool:
    mag, trial = replica.mag, replica.trial
    if mag.counts[SPOUSE, node] == 0:
        return replica.weights[len(mag.kinds) + node] != 0.0
    changed = trial.visits[_IS_TOUCHED, node] == trial.tally[_VISIT]
    for word in range(mag.ancestors.shape[1]):
        changed |= trial.ancestors[node, word] != mag.ancestors[node, word]
    return changed


@inline
def _rescore_district(heads: HeadScorer, replica: Replica, node: int) -> float:
    mag, trial, size = replica.mag, replica.trial, len(replica.mag.kinds)
    count = list_district(mag, node, heads.nodes, trial.visits[_IS_WEIGHED], trial.tally[_VISIT])
    change = _replace(replica, size + heads.nodes[0], log_district(heads, mag, count))
    for place in range(1, count):
        change += _replace(replica, size + heads.nodes[place], 0.0)
    return change


@inline
def _replace(replica: Replica, place: int, weight: float) -> float:
    trial, old = replica.trial, replica.weights[place]
    row = trial.tally[_REPLACED]
    trial.replaced[row], trial.weights[row], replica.weights[place] = place, old, weight
    trial.tally[_REPLACED] += 1
    return weight - old


@inline
def rescore(weigher: Weigher, replica: Replica) -> float:
    """The whole change in log weight."""
    change = rescore_families(weigher, replica)
    return change if change == -math.inf else change + rescore_districts(weigher, replica)


@inline
def keep(replica: Replica) -> None:
    """End a trial that has been rescored in full, and keep its changes."""
    tally = replica.trial.tally
    tally[EDITS] = tally[_TOUCHED] = tally[_BELOW] = tally[_REPLACED] = 0
    tally[_VISIT] += 2


@routine
def undo(replica: Replica) -> None:
    """End a trial at any stage, and take back its changes."""
    mag, trial = replica.mag, replica.trial
    for row in range(trial.tally[EDITS] - 1, -1, -1):
        set_edge(mag, trial.edits[row, 0], trial.edits[row, 1], trial.edits[row, 2])
    for place in range(trial.tally[_BELOW]):
        node = trial.below[place]
        for word in range(mag.ancestors.shape[1]):
            mag.ancestors[node, word] = trial.ancestors[node, word]
    for row in range(trial.tally[_REPLACED]):
        replica.weights[trial.replaced[row]] = trial.weights[row]
    keep(replica)


@routine
def load(weigher: Weigher, replica: Replica, kinds: Kinds) -> float:
    """Begin a trial that turns an empty graph with no weights into `kinds`. Returns its weight."""
    for a in range(len(kinds)):
        _touch(replica.trial, a)
        for b in range(a):
            if kinds[a, b] != ABSENT:
                edit(replica, a, b, int(kinds[a, b]))
    return rescore_families(weigher, replica) + rescore_districts(weigher, replica)
