"""Why a matrix of marks is not a MAG, or not a PAG."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet.graphs.ancestral.orientation import Rules, pag_of_mag, with_knowledge, zhang_mag
from bayesnet.graphs.ancestry import ancestor_matrix, edge_pairs, find_cycle
from bayesnet.graphs.marks import ARROW, CIRCLE, NONE, TAIL, Marks
from bayesnet.graphs.mixed_graph import both_ends, directed_edges, edge_symbol
from bayesnet.graphs.trails import Trails


class Fault(NamedTuple):
    """A reason, with ``{0}``, ``{1}``, ... standing for `nodes`."""

    template: str
    nodes: Sequence[int]

    def text(self, names: Sequence[str]) -> str:
        """The reason with the names filled in."""
        return self.template.format(*(names[node] for node in self.nodes))


def ancestral_fault(marks: Marks, ancestors: Flags) -> Fault | None:
    """Why the graph is not ancestral, if it is not. `ancestors` is its `ancestor_matrix`."""
    for a, b in edge_pairs(marks == CIRCLE):
        return Fault(f"the edge {_trail(marks, [a, b])} has a circle", [a, b])
    if ancestors.diagonal().any():
        cycle = find_cycle(directed_edges(marks))
        return Fault(f"there is a directed cycle, {_trail(marks, cycle)}", cycle)
    arrows, tails = marks == ARROW, marks == TAIL
    for b, a in edge_pairs(arrows & arrows.T & ancestors):
        return Fault("there is an almost directed cycle: {0} <-> {1}, but {0} causes {1}", [a, b])
    undirected = tails & tails.T
    for b in np.flatnonzero(undirected.any(axis=0) & arrows.any(axis=0)).tolist():
        nodes = [int(arrows[:, b].argmax()), b, int(undirected[b].argmax())]
        return Fault(f"an arrowhead meets an undirected edge in {_trail(marks, nodes)}", nodes)
    return None


def inducing_paths(marks: Marks, ancestors: Flags) -> Iterator[list[int]]:
    """An inducing path for each pair that is not adjacent in an ancestral graph and has one."""
    # Such a path is all <->, and each end's neighbour on it is an ancestor of the other end.
    spouses = both_ends(marks, ARROW)
    nodes = np.flatnonzero(spouses.any(axis=0))
    among = np.ix_(nodes, nodes)
    starts = spouses[among].astype(np.float32) @ ancestors[among].T > 0
    suspects = edge_pairs(np.triu(starts & starts.T & (marks[among] == NONE), 1))
    if suspects:
        trails = Trails(spouses[among] * np.int8(ARROW))
        for a, b in suspects:
            given = np.flatnonzero(ancestors[nodes[a], nodes] | ancestors[nodes[b], nodes])
            if path := trails.find({a}, {b}, set(given.tolist()) - {a, b}):
                yield nodes[path].tolist()


def mag_fault(marks: Marks) -> Fault | None:
    """Why the graph is not ancestral and maximal, if it is not."""
    ancestors = ancestor_matrix(directed_edges(marks))
    if fault := ancestral_fault(marks, ancestors):
        return fault
    for path in inducing_paths(marks, ancestors):
        text = f"nothing separates the ends of the inducing path {_trail(marks, path)}"
        return Fault(f"{text}, yet they are not adjacent", path)
    return None


def candidate_mag(marks: Marks) -> tuple[Marks, Fault | None]:
    """The Zhang MAG of what may be a PAG, and why it could not be built, if so."""
    mag, stuck = zhang_mag(marks)
    if not stuck:
        return mag, None
    listed = ", ".join(f"{{{position}}}" for position in range(len(stuck)))
    return mag, Fault(f"the edges among {listed} force a cycle or a new collider", stuck)


def certify(marks: Marks, rules: Rules) -> tuple[Marks, Fault | None]:
    """The Zhang MAG of a graph, and why the graph is not that MAG's PAG, if it is not.

    With knowledge in `rules`, the PAG may also carry the knowledge's marks.
    """
    mag, fault = candidate_mag(marks)
    if fault := fault or mag_fault(mag):
        return mag, fault._replace(template=f"no MAG fits it: {fault.template}")
    expected = pag_of_mag(mag, rules)
    if (rules.required is not None or rules.forbidden is not None) and (expected != marks).any():
        expected = with_knowledge(expected, rules)
    for a, b in edge_pairs(expected != marks):
        found, wanted = _trail(marks, [a, b]), _trail(expected, [a, b])
        return mag, Fault(f"it has {found} where the PAG of its own MAG has {wanted}", [a, b])
    return mag, None


def _trail(marks: Marks, nodes: Sequence[int]) -> str:
    steps = (f" {edge_symbol(marks, *nodes[k - 1 : k + 1])} {{{k}}}" for k in range(1, len(nodes)))
    return "{0}" + "".join(steps)
