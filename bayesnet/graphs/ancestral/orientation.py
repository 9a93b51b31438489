"""From colliders to a PAG and from a PAG to a MAG, on bare matrices of marks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.graphs.ancestral.rules import (
    arrowhead_rules,
    copy_colliders,
    selection_rules,
    tail_rules,
)
from bayesnet.graphs.equivalence import extend
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import both_ends, directed_edges, parent_lists
from bayesnet.graphs.walks import list_discriminating_paths

# Given a discriminating path [d, ..., a, b, c], whether b is a collider on it. None: unknown.
Decide = Callable[[list[int]], bool | None]


class Rules(NamedTuple):
    """Which rules apply beyond R1 to R4, and what is known beforehand."""

    complete: bool = True  # R5 to R10
    selection: bool = True  # R5 to R7; without them a forbidden edge gives an arrowhead
    forbidden: Flags | None = None
    required: Flags | None = None


ALL_RULES = Rules()


def collider_pattern(adjacent: Flags, reference: Marks) -> tuple[Marks, Parents]:
    """Circles, but for the unshielded colliders of `reference`; and the neighbour lists."""
    marks = adjacent * np.int8(CIRCLE)
    links = parent_lists(adjacent.T)
    copy_colliders(marks, links, np.require(reference, np.int8, ["C", "W"]))
    return marks, links


def close(marks: Marks, links: Parents, decide: Decide, rules: Rules) -> None:
    """Apply the rules in place until none changes anything."""
    seen, queue = np.zeros(links.size, np.bool_), np.empty(links.size, np.int64)
    leads = np.empty((links.shape[1], links.shape[1]), np.bool_)
    while True:
        arrowhead_rules(marks, links)
        if _discriminating_rule(marks, links, decide):
            continue
        if rules.complete and rules.selection and selection_rules(marks, links, seen, queue):
            continue
        if not (rules.complete and tail_rules(marks, links, seen, queue, leads)):
            return


def pag_of_mag(mag: Marks, rules: Rules = ALL_RULES) -> Marks:
    """The marks that all MAGs equivalent to `mag` share. Ignores the knowledge in `rules`."""
    marks, links = collider_pattern(mag != NONE, mag)
    undirected = bool(both_ends(mag, TAIL).any())
    needed = Rules(rules.complete, rules.selection and undirected)
    close(marks, links, lambda path: mag[path[-1], path[-2]] == ARROW, needed)
    return marks


def zhang_mag(pag: Marks) -> tuple[Marks, list[int]]:
    """Turn o-> and --o into -->, and direct the o-o edges without a cycle or a new collider.

    Also returns the nodes among which that could not be done: none for a legal PAG.
    """
    circle = pag == CIRCLE
    loose = circle & circle.T
    mag = pag.copy()
    mag[circle] = np.where(pag.T[circle] == TAIL, ARROW, TAIL)
    nodes = np.flatnonzero(loose.any(axis=1))
    among = np.ix_(nodes, nodes)
    edges, stuck = extend(directed_edges(mag[among]), loose[among], range(len(nodes)))
    mag[among] = np.where(edges, ARROW, mag[among])
    return mag, nodes[stuck].tolist()


def with_knowledge(pag: Marks, rules: Rules) -> Marks:
    """Replace the circles that the knowledge settles, and close under the rules."""
    marks = pag.copy()
    if rules.required is not None:
        possible = rules.required & (pag != NONE) & (pag != TAIL) & (pag.T != ARROW)
        marks[possible], marks[possible.T] = ARROW, TAIL
    if rules.forbidden is not None and not rules.selection:
        marks[rules.forbidden.T & (marks == CIRCLE)] = ARROW
    # A collider on a discriminating path belongs to the whole class, so the PAG has them all.
    close(marks, parent_lists(pag != NONE), lambda path: False, rules)
    return marks


def _discriminating_rule(marks: Marks, links: Parents, decide: Decide) -> bool:
    """R4. Returns whether anything changed."""
    changed = False
    for path in _discriminating_paths(marks, links):
        a, b, c = path[-3:]
        if marks[c, b] != CIRCLE or marks[b, c] == TAIL:
            continue
        collider = decide(path)
        if collider is None or (collider and marks[a, b] == TAIL):
            continue
        marks[b, c], marks[c, b] = ARROW, ARROW if collider else TAIL
        if collider:
            marks[a, b] = ARROW
        changed = True
    return changed


def _discriminating_paths(marks: Marks, links: Parents) -> Iterator[list[int]]:
    toward, queue = np.full(len(marks), -1, np.int64), np.empty(len(marks), np.int64)
    paths = np.empty(links.size, np.int64)
    while (used := list_discriminating_paths(marks, links, paths, toward, queue)) > len(paths):
        paths = np.empty(used, np.int64)
    path: list[int] = []
    for node in paths[:used].tolist():
        if node >= 0:
            path.append(node)
        else:
            yield path
            path = []
