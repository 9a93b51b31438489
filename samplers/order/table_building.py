"""Building the tables, and the lists of neighbours, for given candidates."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.order.dials import DIALS
from bayesnet.samplers.order.tables import BAND, Neighbours, Tables, add_subsets
from bayesnet.samplers.shared.products import weigh_with_required
from bayesnet.scores.target import Target

_CANDIDATES = DIALS.candidates
_SUMMED = ("weight", "exact", "partial", "total")


class TableBuilder:
    """Builds tables, copying from its last ones those of the nodes that have not changed."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._last: Tables | None = None
        self._patched = np.zeros(target.size, bool)

    def build(self, candidates: Parents, held: Parents, mapper: Mapper) -> Tables:
        """Score and sum the subsets of each node's candidates.

        The table parts of the families in `held` get true weights even where others are guessed.
        """
        size = (candidates >= 0).sum(axis=1)
        start = np.concatenate([[0], np.cumsum(1 << size)])
        weight, partial, total = np.empty((3, start[-1]))
        exact, children = np.empty(start[-1], bool), self._target.children
        tables = Tables(candidates, size, start, weight, exact, partial, total, children)
        slots = held[..., : max(1, (held >= 0).sum(axis=2).max()), None]
        member = (slots == candidates[:, None]).any(axis=2) & (candidates >= 0)
        parts = member @ (1 << np.arange(candidates.shape[1]))
        nodes = range(len(size))
        self._patched = np.array(list(mapper(lambda x: self._fill(tables, x, parts[:, x]), nodes)))
        self._last = tables
        return tables

    def _fill(self, tables: Tables, node: int, parts: Ints) -> bool:
        """Fill a node's table, and return whether it depends on `parts`."""
        last, bits = self._last, int(tables.size[node])
        weight, exact, partial, total = own = _entries(tables, node)
        same = (
            last
            and not self._patched[node]
            and (last.candidates[node] == tables.candidates[node]).all()
        )
        if last and same:
            for new, old in zip(own, _entries(last, node), strict=True):
                new[:] = old
        else:
            weight[:], exact[:] = self._weigh(node, tables.candidates[node, :bits])
        guessed = parts[~exact[parts]]
        if len(guessed):
            self._correct(node, tables.candidates[node, :bits], guessed, weight, exact)
        if len(guessed) or not same:
            _sum_subsets(weight, bits, partial, total)
        return len(guessed) > 0

    def _correct(
        self, node: int, candidates: Parents, parts: Ints, weight: Floats, exact: Flags
    ) -> None:
        """Raise the guesses for `parts` to their true weights.

        Where one proves better than all its subsets, the sets just above it were wrongly given up.
        """
        bits, masks = np.arange(len(candidates)), np.arange(len(weight))

        def raise_to_truth(sets: Ints) -> None:
            chosen = np.where(sets[:, None] >> bits & 1, candidates, -1)
            weight[sets] = np.maximum(weight[sets], weigh_with_required(self._target, node, chosen))

        raise_to_truth(parts)
        best = [x for x in np.unique(parts) if weight[x] >= weight[masks & ~x == 0].max()]
        above = np.unique(np.array(best, np.int64)[:, None] | 1 << bits)
        raise_to_truth(above[~exact[above]])

    def _weigh(self, node: int, candidates: Parents) -> tuple[Floats, Flags]:
        target = self._target
        weight, exact = target.pruned_weights(node, candidates, _CANDIDATES.prune)
        # A set that is ruled out alone may be possible with extras, so it needs a finite guess.
        room = target.max_parents - np.count_nonzero(target.required[:, node])
        holes = np.flatnonzero((weight == -np.inf) & (_sizes(len(candidates)) < room))
        if len(holes):
            weight[holes] = weight[0] - _CANDIDATES.hole_loss * _sizes(len(candidates))[holes]
            exact[holes] = False
        return weight, exact


def _entries(tables: Tables, node: int) -> list[NDArray[Any]]:
    return [getattr(tables, name)[tables.start[node] : tables.start[node + 1]] for name in _SUMMED]


@cache
def _sizes(bits: int) -> NDArray[np.uint8]:
    return np.bitwise_count(np.arange(1 << bits))


def _sum_subsets(weight: Floats, bits: int, partial: Floats, total: Floats) -> None:
    # A set far below the empty one adds nothing to any sum, since each includes the empty set.
    relative = np.maximum(weight - weight[0], -BAND)
    sums = np.empty((2, 2, len(weight)))
    band = np.floor(relative * (1 / BAND), out=sums[0, 1])
    np.exp(relative - BAND * band, out=sums[0, 0])
    for out, done, last in ((partial, 0, bits >> 1), (total, bits >> 1, bits)):
        add_subsets(sums, last - done, done)
        mantissa, band = sums[last & 1]
        np.log(mantissa, out=out)
        out += BAND * band + weight[0]


def build_neighbours(candidates: Parents, children: int) -> Neighbours:
    """Link each node to its candidates and to the nodes that have it as one. Only children move."""
    nodes = len(candidates)
    child, bit = np.nonzero((candidates >= 0) & (candidates < children))
    parent = candidates[child, bit].astype(np.int64)
    keys = np.concatenate([child * nodes + parent, parent * nodes + child])
    pairs, entry = np.unique(keys, return_inverse=True)
    own_bit, their_bit = np.zeros((2, len(pairs)), np.int64)
    own_bit[entry[: len(bit)]] = their_bit[entry[len(bit) :]] = 1 << bit
    start: Ints = np.searchsorted(pairs, np.arange(nodes + 1) * nodes)
    return Neighbours(start, pairs % nodes, own_bit, their_bit)
