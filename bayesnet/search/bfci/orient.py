"""Orienting what is left of the start DAG when some of its edges are deleted."""

from collections.abc import Mapping

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet.graphs.ancestral.certificate import (
    ancestral_fault,
    candidate_mag,
    inducing_paths,
    mag_fault,
)
from bayesnet.graphs.ancestral.orientation import (
    Rules,
    close,
    collider_pattern,
    pag_of_mag,
    with_knowledge,
)
from bayesnet.graphs.ancestry import ancestor_matrix, edge_pairs, neighbour_sets
from bayesnet.graphs.marks import ARROW, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import directed_edges
from bayesnet.graphs.trails import Trails
from bayesnet.search.independence.fitted import Sepset
from bayesnet.search.sepsets import SepsetSearch

Pair = tuple[int, int]  # the lower number first
Deletions = Mapping[Pair, Sepset]


class Orienter:
    """Turns a set of deletions into marks. With no deletion it gives the start DAG's PAG."""

    def __init__(
        self, dag: Flags, rules: Rules, search: SepsetSearch, longest_path: int | None
    ) -> None:
        self.rules, self._search, self._longest_path = rules, search, longest_path
        self.start: Marks = (ARROW * dag + TAIL * dag.T).astype(np.int8)
        self.neighbours = neighbour_sets(self.start != NONE)
        self._ancestors = ancestor_matrix(dag)
        self._trails = Trails(self.start)

    def adjacent(self, deleted: Deletions) -> Flags:
        """The start DAG's adjacencies, less the deleted ones."""
        adjacent = self.start != NONE
        for x, y in deleted:
            adjacent[x, y] = adjacent[y, x] = False
        return adjacent

    def orient(self, deleted: Deletions) -> Marks:
        """Reset to circles, add the colliders and close. The result need not be a legal PAG."""
        marks, links = collider_pattern(self.adjacent(deleted), self.start)
        required = self.rules.required
        for (x, z), sepset in deleted.items():
            for y in (self.neighbours[x] & self.neighbours[z]).difference(sepset.nodes):
                allowed = required is None or not (required[y, x] or required[y, z])
                if allowed and marks[x, y] != NONE and marks[z, y] != NONE:
                    marks[x, y] = marks[z, y] = ARROW
        close(marks, links, lambda path: self._is_collider(path, deleted), self.rules)
        return marks

    def repaired(self, deleted: Deletions) -> tuple[Marks, Marks, list[Pair]]:
        """A legal PAG close to what `orient` gives, its MAG, and the pairs that it joined."""
        kept = dict(deleted)
        while True:
            marks = self.orient(kept)
            mag, fault = candidate_mag(marks)
            ancestors = ancestor_matrix(directed_edges(mag))
            if not (fault := fault or ancestral_fault(mag, ancestors)):
                break
            del kept[self._shield(kept, marks, set(fault.nodes))]
        # Joining the ends of an inducing path by <-> changes no independence.
        joined = [(path[0], path[-1]) for path in inducing_paths(mag, ancestors)]
        for x, y in joined:
            mag[x, y] = mag[y, x] = ARROW
        return pag_of_mag(mag, self.rules), mag, [*sorted(deleted.keys() - kept.keys()), *joined]

    def annotated(self, pag: Marks) -> tuple[Marks, set[Pair]]:
        """The PAG with the knowledge's marks if some MAG of its class has them, else as it is.

        Also returns the (source, target) pairs on which the result contradicts the knowledge.
        """
        forbidden, required = self.rules.forbidden, self.rules.required
        if forbidden is None or required is None:
            return pag, set()
        for rules in (self.rules, self.rules._replace(forbidden=None)):
            marks = with_knowledge(pag, rules)
            mag, fault = candidate_mag(marks)
            if not (fault or mag_fault(mag)) and np.array_equal(pag_of_mag(mag, rules), pag):
                break
        else:
            marks = pag
        directed = directed_edges(marks)
        return marks, set(edge_pairs((forbidden & directed) | (required & ~directed)))

    def settled_by_start(self, path: list[int]) -> bool | None:
        """Decide a discriminating path by the start DAG's sepset of its ends: their ancestors.

        Asking the tests instead would let noise undo what the DAG settled, and veto removals that
        have nothing to do with the path.
        """
        d, *colliders, b, c = path
        ancestors = self._ancestors[d] | self._ancestors[c]
        return not ancestors[b] if ancestors[colliders].all() else None

    def _is_collider(self, path: list[int], deleted: Deletions) -> bool | None:
        """R4: b is a collider on d, ..., b, c unless it is in a sepset of d and c."""
        d, *colliders, b, c = path
        recorded = deleted.get((min(d, c), max(d, c)))
        if recorded is None and (settled := self.settled_by_start(path)) is not None:
            return settled
        if self._longest_path is not None and len(path) - 1 > self._longest_path:
            return None
        sepset = recorded or self._tested_sepset(d, c, sorted(colliders))
        return None if sepset is None else b not in sepset.nodes

    def _tested_sepset(self, d: int, c: int, colliders: list[int]) -> Sepset | None:
        search = self._search
        if search.clock.expired() or len(colliders) > search.deepest:
            return None
        for x, y in ((c, d), (d, c)):
            if sepset := search.within(x, y, self.neighbours[x] - {*colliders}, fixed=colliders):
                return sepset
        blocking = self._trails.blocking_set(d, c, colliders)
        if blocking is None or len(blocking) > search.deepest:
            return None
        return search.of_size(d, c, (), 0, sorted(blocking))

    def _shield(self, deleted: Deletions, marks: Marks, trouble: set[int]) -> Pair:
        """The deletion to undo: one that exposed a collider in `trouble`, on the least evidence."""

        def blame(pair: Pair) -> tuple[int, float]:
            x, z = pair
            middles = self.neighbours[x] & self.neighbours[z]
            colliders = {y for y in middles if marks[x, y] == marks[z, y] == ARROW}
            closeness = 2 * bool(colliders & trouble) + bool(trouble & {x, z, *middles})
            return closeness, -deleted[pair].strength

        return max(sorted(deleted), key=blame)
