"""Summing out the parents that are only parents, such as lagged copies.

They can close no cycle. So each set of a node's other parents gets their sum as its weight, and the
sums over DAGs see the variables alone.
"""

import math
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.option_names import option
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.exact.cost import MOST_GIVEN, family_count
from bayesnet.samplers.exact.families import list_families
from bayesnet.scores.target import Target

MOST_FAMILIES = 100_000_000
_MOST_TABULATED = 22  # candidates
_NEGLIGIBLE = 36.0  # nats below a node's best set, given its other parents
_MOST_KEPT = 2**24  # sets, for drawing


def check_families(target: Target) -> None:
    """Refuse more parent sets than can be summed."""
    if not target.parent_only:
        return
    other = f"sample with {option('method', 'order')}, the default"
    if target.parent_only > MOST_GIVEN:
        raise ValueError(f"Exact sums are limited to {MOST_GIVEN} lagged copies. Instead, {other}.")
    most = MOST_FAMILIES / target.fitted.costliness
    limits = range(target.max_parents, -1, -1)
    if (limit := next((x for x in limits if family_count(target, x) <= most), 0)) < limits[0]:
        raise ValueError(
            f"With their lags, the variables have {family_count(target):,} parent sets, and exact "
            f"sums take {most:,.0f} under this score. "
            f"Set {option('max_parents', limit)}, or {other}."
        )


class GivenParents:
    """A node's parents among the variables are a mask over its others, and the rest a bit set."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._kept: dict[tuple[int, int], tuple[Ints, Floats]] = {}
        self._held = 0

    def weights(self, mapper: Mapper) -> Floats:
        """[node, mask]: the log of the summed weight of the families with those variables."""
        count = self._target.children
        weights = np.full((count, 1 << (count - 1)), -math.inf)

        def fill(place: tuple[int, int]) -> None:
            logs = self._sets(*place)[1]
            if len(logs):
                weights[place] = logs.max() + math.log(np.exp(logs - logs.max()).sum())

        list(mapper(fill, self._places()))
        return weights

    def shares(self, wanted: Ints, mapper: Mapper) -> Floats:
        """[node, bit set of `wanted`, mask]: the share of the weight in which one is a parent."""
        count = self._target.children
        shares = np.zeros((count, len(wanted), 1 << (count - 1)))

        def fill(place: tuple[int, int]) -> None:
            sets, logs = self._sets(*place)
            if len(logs):
                weights = np.exp(logs - logs.max())
                held = [weights.sum(where=sets & bits != 0) for bits in wanted.tolist()]
                shares[place[0], :, place[1]] = np.array(held) / weights.sum()

        list(mapper(fill, self._places()))
        return shares

    def draw(self, node: int, mask: int, uniform: float) -> tuple[Ints, float]:
        """The parent-only parents, given the others, and the log weight of the whole family."""
        if (found := self._kept.get((node, mask))) is None:
            sets, logs = self._sets(node, mask)
            found = sets, np.array([logs, np.exp(logs - logs.max()).cumsum()])
            if (held := self._held + len(sets)) > _MOST_KEPT:
                self._kept, held = {}, len(sets)
            self._kept[node, mask], self._held = found, held
        sets, (logs, sums) = found
        row = min(sums.searchsorted(uniform * sums[-1]), len(sets) - 1)
        bits = sets[row] >> np.arange(self._target.parent_only) & 1
        return self._target.children + np.flatnonzero(bits), logs[row]

    def _places(self) -> Iterator[tuple[int, int]]:
        """Each node with each mask that the knowledge and the parent limit allow."""
        target = self._target
        for node in range(target.children):
            others = np.delete(np.arange(target.children), node)
            required, bits = target.required[others, node], 1 << np.arange(len(others))
            free = bits[~required & ~target.forbidden[others, node]].tolist()
            for size in range(target.max_parents - target.required[:, node].sum() + 1):
                for chosen in combinations(free, size):
                    yield node, int(bits[required].sum()) + sum(chosen)

    def _sets(self, node: int, mask: int) -> tuple[Ints, Floats]:
        """The bit sets of parent-only parents that have any weight, and their log weights."""
        target, first = self._target, self._target.children
        others = np.delete(np.arange(first), node)
        required = first + np.flatnonzero(target.required[first:, node])
        held = np.concatenate([others[mask >> np.arange(first - 1) & 1 > 0], required])
        free = first + np.flatnonzero(~(target.forbidden | target.required)[first:, node])
        room = min(target.max_parents - len(held), len(free))
        count = sum(math.comb(len(free), size) for size in range(room + 1))
        if len(free) <= _MOST_TABULATED and count << 5 > 1 << len(free):
            logs = target.weights_beside(node, held, free)
            sets = np.zeros(1, np.int64)
            for bit in (1 << free - first).tolist():
                sets = np.concatenate([sets, sets | bit])
        else:
            families, logs = np.empty((count, len(held) + room), np.int16), np.empty(count)
            cursor = np.zeros(1 + room, np.int64)
            list_families(target.scorer(), node, held, free, cursor, families, logs)
            target.raise_pending()
            bits = np.append(1 << np.arange(-first, target.parent_only).clip(0), 0)
            sets = bits[families[:, len(held) :]].sum(axis=1)
        kept = logs > logs.max() - _NEGLIGIBLE
        return sets[kept] | (1 << required - first).sum(), logs[kept]
