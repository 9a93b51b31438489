"""Questions of ancestry, asked of many graphs at once. Parent lists are (draw, node, slot)."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents


class Edges(NamedTuple):
    """The edges of all draws. Each end is a place in a flattened (draw, node) array."""

    sources: Ints
    targets: Ints

    @classmethod
    def of(cls, parents: Parents) -> "Edges":
        size, slots = parents.shape[1:]
        places = np.flatnonzero(parents >= 0)
        targets = places // max(slots, 1)
        return cls(targets - targets % size + parents.ravel()[places], targets)

    def only(self, kept: Flags) -> "Edges":
        """Some of the edges."""
        return Edges(self.sources[kept], self.targets[kept])

    def descendants(self, flags: Flags) -> Flags:
        """The flagged (draw, node) and all that they lead to."""
        reached, (sources, targets) = flags.flatten(), self
        while (active := reached[sources]).any():
            reached[targets[active]] = True
            sources, targets = sources[~active], targets[~active]
        return reached.reshape(flags.shape)

    def ancestors(self, flags: Flags) -> Flags:
        """The flagged (draw, node) and all that lead to them."""
        return Edges(self.targets, self.sources).descendants(flags)


def flagged(parents: Parents, nodes: int | list[int] | Ints) -> Flags:
    """A (draw, node) array that flags `nodes` in every draw."""
    flags = np.zeros(parents.shape[:2], np.bool_)
    flags[:, nodes] = True
    return flags


def edge_shares(parents: Parents) -> Floats:
    """`[source, target]`: the share of the draws that have each edge."""
    size, (sources, targets) = parents.shape[1], Edges.of(parents)
    counts = np.bincount(sources % size * size + targets % size, minlength=size**2)
    return counts.reshape(size, size) / len(parents)


def families(lists: Parents) -> Iterator[tuple[list[int], Ints]]:
    """Each distinct set among one node's (draw, slot) parent lists, with the draws that have it."""
    ordered = np.ascontiguousarray(np.sort(lists, axis=1))
    keys = ordered.view(f"V{ordered.itemsize * ordered.shape[1]}").ravel()
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    for draws in np.split(which.argsort(kind="stable"), counts.cumsum()[:-1]):
        yield [parent for parent in ordered[draws[0]].tolist() if parent >= 0], draws
