"""The posterior over all DAGs, summed by dynamic programming under either prior."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from bayesnet._jit.primitives import Stream
from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.option_names import option
from bayesnet._utils.parallel import Mapper
from bayesnet.samplers.exact.dags import (
    LOG_TWO,
    MANTISSA,
    POWER,
    complete_dags,
    credit_dags,
    draw_by_layers,
    list_terms,
    new_scratch,
)
from bayesnet.samplers.exact.orders import complete_orders, credit_orders, draw_by_order
from bayesnet.samplers.shared.subset_kernels import SubsetTables
from bayesnet.samplers.shared.subset_tables import spread_weights
from bayesnet.scores.target import Target

MOST_VARIABLES = 22
MOST_VARIABLES_BY_ORDER = 24
# A running kernel ignores Ctrl-C, so one call takes a fraction of a second.
SETS_PER_CALL = 1 << 16
TERMS_PER_CALL = 1 << 27
# Shares of the work, each with its own scratch space and sums. Their number sets the order of
# additions, so it must not follow the machine's cores.
LANES = 8


def check_size(size: int, order_prior: bool) -> None:
    """Refuse a problem that is too large for exact sums."""
    limit = MOST_VARIABLES_BY_ORDER if order_prior else MOST_VARIABLES
    if size > limit:
        raise ValueError(
            f"Exact posteriors are limited to {MOST_VARIABLES} variables "
            f"({MOST_VARIABLES_BY_ORDER} with order_prior=True), and the data have {size}. "
            f"Sample instead with {option('method', 'order')}, or keep fewer columns."
        )


def all_weights(target: Target, mapper: Mapper) -> tuple[Floats, float]:
    """The log weight of every set of each node's others, and what was taken off their sum.

    Each node's best family is moved to zero, where logarithms are most precise.
    """
    weights = np.empty((target.size, 1 << (target.size - 1)))

    def fill(node: int) -> float:
        others = np.delete(np.arange(target.size), node)
        required = target.required[others, node]
        free = ~required & ~target.forbidden[others, node]
        scored = target.subset_weights(node, others[free])
        weights[node] = spread_weights(scored - scored.max(), free, required)
        return float(scored.max())

    return weights, sum(mapper(fill, range(target.size)))


class OrderSums:
    """Sums over the pairs of an order and a DAG that agrees with it."""

    def __init__(self, sums: Floats) -> None:
        self.sums = sums
        self.completions = np.empty(1 << len(sums))
        for start, stop in reversed(self._ranges()):
            complete_orders(sums, self.completions, start, stop)
        self.log_total = float(self.completions[0])

    def edges(self, mapper: Mapper) -> Floats:
        """The (source, target) probabilities."""
        reach, credits = np.zeros(len(self.completions)), np.zeros((len(self.sums),) * 2)
        reach[0] = 1.0
        for start, stop in self._ranges():
            credit_orders(self.sums, self.completions, reach, start, stop, credits)
        return _probabilities(credits)

    def draw(self, tables: SubsetTables, stream: Stream, subsets: Ints) -> None:
        """Fill each row of `subsets` with the parent sets of an independent draw."""
        for row in subsets:
            draw_by_order(tables, self.completions, stream, row)

    def _ranges(self) -> list[tuple[int, int]]:
        step = min(SETS_PER_CALL, len(self.completions))
        return [(start, start + step) for start in range(0, len(self.completions), step)]


class DagSums:
    """Sums over the DAGs, each counted once."""

    def __init__(self, sums: Floats, mapper: Mapper) -> None:
        self.sums = sums
        self.lanes = LANES if len(sums) > 12 else 1
        self.rest = np.ones((1 << len(sums), 2))
        # Counting each DAG once for each order overstates a sum by at most p!, so sets its scale.
        self.rest[:, POWER] = np.floor(OrderSums(sums).completions / LOG_TWO)
        scratch = [new_scratch(len(sums)) for _ in range(self.lanes)]
        for sets in self._batches(range(len(sums) - 1, -1, -1)):
            list(
                mapper(
                    lambda job: complete_dags(sums, self.rest, *job),
                    zip(sets, scratch, strict=True),
                )
            )
        self.log_total = float(np.log(self.rest[0, MANTISSA]) + self.rest[0, POWER] * LOG_TWO)

    def edges(self, mapper: Mapper) -> Floats:
        """The (source, target) probabilities."""
        size = len(self.sums)
        reach, credits = np.zeros((self.lanes, 1 << size)), np.zeros((self.lanes, size, size))
        reach[0, 0] = 1.0
        scratch = [new_scratch(size) for _ in range(self.lanes)]
        for sets in self._batches(range(size)):
            reached = [reach[:, part].sum(axis=0) for part in sets]
            jobs = zip(sets, reached, reach, credits, scratch, strict=True)
            list(mapper(lambda job: credit_dags(self.sums, self.rest, *job), jobs))
        return _probabilities(credits.sum(axis=0))

    def draw(self, tables: SubsetTables, stream: Stream, subsets: Ints) -> None:
        """Fill each row of `subsets` with the parent sets of an independent draw."""
        scratch = new_scratch(len(self.sums))
        draw_by_layers(tables, self.rest, *self._roots, stream, subsets, scratch)

    @cached_property
    def _roots(self) -> tuple[Ints, Floats]:
        """The sets that can be the roots, and their cumulative probabilities.

        Roots are the costliest layer to draw, and the only one that no other layer affects.
        """
        scratch = new_scratch(len(self.sums))
        count = list_terms(self.sums, self.rest, 0, scratch)
        weights, sets = np.abs(scratch.terms[: 1 << count]), np.zeros(1, np.int64)
        for bit, node in enumerate(scratch.nodes[:count]):
            pairs = weights.reshape(-1, 2, 1 << bit)
            pairs[:, 0] -= pairs[:, 1]
            sets = np.concatenate([sets, sets | 1 << node])
        possible = (weights > 0) & (sets > 0)
        cumulative = weights[possible].cumsum()
        return sets[possible], cumulative / cumulative[-1]

    def _batches(self, counts: range) -> Iterator[list[Ints]]:
        """The sets of each size in turn, dealt out to the lanes. Equal sizes are independent."""
        members = np.bitwise_count(np.arange(len(self.rest)))
        for count in counts:
            sets = np.flatnonzero(members == count)
            step = self.lanes * min(SETS_PER_CALL, TERMS_PER_CALL >> (len(self.sums) - count))
            for start in range(0, len(sets), step):
                yield np.array_split(sets[start : start + step], self.lanes)


def sum_dags(sums: Floats, order_prior: bool, mapper: Mapper) -> OrderSums | DagSums:
    """Sum the posterior whose subset sums are `sums`."""
    return OrderSums(sums) if order_prior else DagSums(sums, mapper)


def _probabilities(credits: Floats) -> Floats:
    """The diagonal is 1 but for rounding. Dividing by it makes a required edge exactly certain."""
    edges = np.clip(credits / credits.diagonal(), 0.0, 1.0)
    np.fill_diagonal(edges, 0.0)
    return edges
