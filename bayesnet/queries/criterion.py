"""The adjustment criterion, in many DAGs or MAGs at once. Flags are (draw, node).

A set is valid if it holds nothing that lies on a causal path or follows from one, and blocks all
other paths (Shpitser, VanderWeele and Robins 2010). In a MAG each causal path must also begin with
a visible edge (Perković, Textor, Kalisch and Maathuis 2018).
"""

import numpy as np

from bayesnet._utils.arrays import Flags, Parents
from bayesnet.graphs.ancestral.visibility import mark_visible
from bayesnet.queries.graph_draws import Edges, flagged


class Criterion:
    """For one source and target.

    Attributes
    ----------
    causal
        The nodes of the causal paths, but for the source.
    forbidden
        What no valid set holds.
    """

    def __init__(self, parents: Parents, spouses: Parents | None, source: int, target: int) -> None:
        self._edges = edges = Edges.of(parents)
        self._pairs = Edges.of(parents[..., :0] if spouses is None else spouses)
        self._source, self._target = source, target
        is_source, self._ends = flagged(parents, source), flagged(parents, [source, target])
        self.causal = edges.descendants(is_source) & edges.ancestors(flagged(parents, target))
        self.causal &= ~is_source
        self.forbidden = edges.descendants(self.causal) | self._ends
        first_steps = is_source.ravel()[edges.sources] & self.causal.ravel()[edges.targets]
        self._back_door, self._amenable = edges.only(~first_steps), np.ones(len(parents), np.bool_)
        if spouses is not None:
            visible = np.empty(parents.shape, np.bool_)
            mark_visible(parents, spouses, visible, np.empty(parents.shape[1], np.int64))
            hidden = first_steps & ~visible[parents >= 0]
            self._amenable[edges.targets[hidden] // parents.shape[1]] = False

    def canonical(self, including: Flags | None = None) -> Flags:
        """If any set is valid, this one is (van der Zander, Liśkiewicz and Textor 2014)."""
        ends = self._ends if including is None else self._ends | including
        return self._edges.ancestors(ends) & ~self.forbidden

    def holds(self, given: Flags) -> Flags:
        """In which draws the set is valid."""
        parted = ~self._walk(given, self._source)[0][:, self._target]
        return parted & self._amenable & ~(given & self.forbidden).any(axis=1)

    def next_to_source(self, given: Flags) -> Flags:
        """The part of a valid set that first blocks the paths from the source. It is valid too."""
        return self._walk(given, self._source)[1]

    def next_to_target(self, given: Flags) -> Flags:
        """The same from the target. That of the canonical set is the most efficient in a DAG."""
        return self._walk(given, self._target)[1]

    def _walk(self, given: Flags, start: int) -> tuple[Flags, Flags]:
        """What `start` reaches in the moral back-door graph, and the given nodes that stop it."""
        kept, size = self._back_door.ancestors(given | self._ends).ravel(), given.size
        edges = self._back_door.only(kept[self._back_door.targets])
        pairs = self._pairs.only(kept[self._pairs.sources] & kept[self._pairs.targets])
        # Each family has a second node, which joins its members. Those of spouses are joined too.
        members = np.concatenate((edges.sources, np.flatnonzero(kept)))
        hubs = np.concatenate((edges.targets, np.flatnonzero(kept))) + size
        passing = ~given.ravel()[members]
        moral = Edges(
            np.concatenate((members[passing], hubs, pairs.sources + size)),
            np.concatenate((hubs[passing], members, pairs.targets + size)),
        )
        reached = np.zeros((2, *given.shape), np.bool_)
        reached[0, :, start] = True
        reached = moral.descendants(reached)[0]
        return reached & ~given, reached & given
