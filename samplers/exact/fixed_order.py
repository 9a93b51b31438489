"""Closed forms given an order, under which parent sets are independent (Friedman, Koller 2003)."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from scipy.special import logsumexp

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.parallel import Mapper
from bayesnet.data.names import require_columns
from bayesnet.graphs.ancestry import path_text
from bayesnet.samplers.exact.families import add_members, list_families
from bayesnet.scores.target import Target

MOST_FAMILIES = 100_000_000
BATCH = 1 << 15
MATRICES_AT_ONCE = 16


class FixedOrder:
    """The posterior of `target` over the DAGs whose edges all point forwards in `order`."""

    def __init__(self, target: Target, order: Iterable[Any], mapper: Mapper) -> None:
        self.target, self.mapper = target, mapper
        self.order = _checked_order(target, order)
        self.rank = np.argsort(self.order)
        forwards = self.rank[:, None] < self.rank
        for edge in np.argwhere(target.required & ~forwards):
            raise ValueError(
                f"order contradicts the required edge {path_text(target.names, edge.tolist())}."
            )
        self.free = forwards & ~target.forbidden & ~target.required
        self._check_count()

    def log_total(self) -> float:
        """The log of the summed weight of the DAGs."""

        def total(node: int) -> float:
            return logsumexp([logsumexp(log_weights) for _, log_weights in self._batches(node)])

        return float(sum(self.mapper(total, range(self.target.size))))

    def edges(self) -> Floats:
        """The (source, target) probabilities."""
        found = self.mapper(self._members, range(self.target.size))
        return np.column_stack([singles for singles, _ in found])

    def blankets(self) -> Floats:
        """The probability that two nodes are adjacent or share a child."""
        size = self.target.size
        paired = self.target.max_parents > 1
        unrelated = np.ones((size, size))
        for start in range(0, size, MATRICES_AT_ONCE):
            nodes = range(start, min(start + MATRICES_AT_ONCE, size))
            found = self.mapper(lambda node: self._members(node, paired), nodes)
            for node, (singles, pairs) in zip(nodes, found, strict=True):
                unrelated[:, node] *= 1 - singles
                if paired:
                    unrelated *= 1 - np.minimum(pairs, 1)
        return 1 - unrelated * unrelated.T

    def draws(self, count: int, rng: np.random.Generator) -> tuple[Parents, Floats]:
        """Independent DAGs as (draw, node, slot) parent lists, and their log weights."""
        parents = np.full((count, self.target.size, self.target.max_parents), -1, np.int16)
        log_weights = np.empty((count, self.target.size))
        rngs = rng.spawn(self.target.size)

        def draw(node: int) -> None:
            for families, logs, shares, _ in self._shares(node):
                # A draw moves to this batch with the batch's share of the weight so far.
                rows = np.searchsorted(shares.cumsum(), rngs[node].random(count), side="right")
                moved = rows < len(shares)
                parents[moved, node] = families[rows[moved]]
                log_weights[moved, node] = logs[rows[moved]]

        list(self.mapper(draw, range(self.target.size)))
        return parents, log_weights.sum(axis=1)

    def _members(self, node: int, paired: bool = False) -> tuple[Floats, Floats]:
        """The probabilities that a node is a parent, and that two are (in one of two cells)."""
        singles, pairs = np.zeros(self.target.size), np.zeros((self.target.size * paired,) * 2)
        for families, _, shares, earlier in self._shares(node):
            singles *= earlier
            pairs *= earlier
            add_members(families, shares, singles, pairs)
        singles[self.target.required[:, node]] = 1.0
        return np.minimum(singles, 1.0), pairs

    def _shares(self, node: int) -> Iterator[tuple[Parents, Floats, Floats, float]]:
        """Batches, with each set's and all earlier batches' shares of the weight so far."""
        peak, total = -math.inf, 0.0
        for families, logs in self._batches(node):
            previous, peak = peak, max(peak, logs.max())
            weights, earlier = np.exp(logs - peak), total * math.exp(previous - peak)
            total = earlier + weights.sum()
            yield families, logs, weights / total, earlier / total

    def _batches(self, node: int) -> Iterator[tuple[Parents, Floats]]:
        """All parent sets of `node` and their log weights. Each batch overwrites the last."""
        target, scorer = self.target, self.target.scorer()
        required, free = (np.flatnonzero(mask[:, node]) for mask in (target.required, self.free))
        cursor = np.zeros(1 + target.max_parents - len(required), np.int64)
        families, logs = np.empty((BATCH, target.max_parents), np.int16), np.empty(BATCH)
        while count := list_families(scorer, node, required, free, cursor, families, logs):
            target.raise_pending()
            yield families[:count], logs[:count]

    def _check_count(self) -> None:
        free, required = self.free.sum(axis=0).tolist(), self.target.required.sum(axis=0).tolist()
        count = 0
        for size in range(self.target.max_parents + 1):
            ways = zip(free, required, strict=True)
            count += sum(math.comb(pool, size - taken) for pool, taken in ways if size >= taken)
            if count > MOST_FAMILIES:
                raise ValueError(
                    f"With max_parents={self.target.max_parents}, this order allows more than "
                    f"{MOST_FAMILIES:,} parent sets. Set max_parents={size - 1}, or pass the order "
                    "to bn.sample as knowledge=bn.Knowledge(tiers=[[name] for name in order])."
                )


def _checked_order(target: Target, order: Iterable[Any]) -> Ints:
    if isinstance(order, str | set | frozenset) or not isinstance(order, Iterable):
        raise ValueError(f"order must be a list of all the column names, not {order!r}.")
    given = list(order)
    names = [str(name) for name in given]
    number = {name: node for node, name in enumerate(target.names)}
    if number.keys().isdisjoint(names) and all(entry in range(target.children) for entry in given):
        names = [target.names[int(position)] for position in given]
    require_columns(names, target.names[: target.children], "order")
    names = [*target.names[target.children :], *names]
    nodes = np.array([number[name] for name in names], np.int64)
    counts = np.bincount(nodes, minlength=target.size)
    for fault, wrong in (("repeats", counts > 1), ("leaves out", counts == 0)):
        if wrong.any():
            raise ValueError(f"order {fault} {quoted(np.array(target.names)[wrong].tolist())}.")
    return nodes
