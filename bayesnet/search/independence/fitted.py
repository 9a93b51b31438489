"""Independence tests applied to one data set. Searches address them by column number."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.clock import Clock
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import FittedScore
from bayesnet.search.independence.kernels import TINY, g_squared, scan_subsets

_SUBSETS_PER_CALL = 2**20
_MOST_CELLS = 2**24


class Outcome(NamedTuple):
    """The result of one test. A test that the data cannot support says dependent, with NaNs."""

    independent: bool
    statistic: float
    p_value: float = math.nan

    @property
    def strength(self) -> float:
        """The evidence for independence: the p-value or, without one, minus the statistic."""
        return -self.statistic if math.isnan(self.p_value) else self.p_value

    def __bool__(self) -> bool:
        return self.independent


UNTESTABLE = Outcome(False, math.nan)


class Sepset(NamedTuple):
    """A set that makes a pair independent."""

    nodes: tuple[int, ...]
    strength: float


class FittedTest(ABC):
    """A test of conditional independence on given variables."""

    names: tuple[str, ...]
    # The size of the largest conditioning set that the data can support.
    deepest: int

    def test(self, x: str, y: str, given: Iterable[str] = ()) -> Outcome:
        """Test whether `x` and `y` are independent given other variables.

        Returns
        -------
        Outcome
            With ``independent``, ``statistic`` and ``p_value`` (NaN for a test that has none).
        """
        names = [str(name) for name in (x, y, *([given] if isinstance(given, str) else given))]
        for name in names:
            if name not in self.names:
                raise ValueError(f"There is no variable {name!r}.")
            if names.count(name) > 1:
                raise ValueError(f"{name!r} appears twice among x, y and given.")
        first, second, *others = map(self.names.index, names)
        return self.outcome(first, second, others) if len(others) <= self.deepest else UNTESTABLE

    @abstractmethod
    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        """The test by column number."""

    def narrowed(
        self, x: int, y: int, pool: Sequence[int], fixed: Sequence[int]
    ) -> Sequence[int] | None:
        """The part of `pool` that can be in a smallest sepset. None if there is none."""
        return pool

    def marginal_suspects(self, x: int) -> Iterable[int]:
        """The variables before `x` that may be independent of it."""
        return range(x)

    def scan(
        self,
        x: int,
        y: int,
        pool: Sequence[int],
        size: int,
        clock: Clock,
        fixed: Sequence[int] = (),
    ) -> Sepset | None:
        """The strongest sepset made of `fixed` and `size` members of `pool`."""
        best = None
        for subset in combinations(pool, size):
            clock.check()
            outcome = self.outcome(x, y, (*fixed, *subset))
            if outcome.independent and (best is None or outcome.strength > best.strength):
                best = Sepset((*fixed, *subset), outcome.strength)
                if outcome.p_value == 1:  # as from an oracle: none can be stronger
                    break
        return best


class PartialCorrelations(FittedTest):
    """A test that says independent when the squared partial correlation is below a bound.

    `judge` takes that correlation, the size of the conditioning set and n; `bound` the last two.
    """

    def __init__(
        self,
        names: tuple[str, ...],
        correlation: Floats,
        n: float,
        judge: Callable[[float, int, float], Outcome],
        bound: Callable[[int, float], float],
    ) -> None:
        self.names, self.deepest = names, min(math.ceil(n) - 4, len(names))
        self._correlation, self._n, self._judge = np.ascontiguousarray(correlation), n, judge
        self._bounds = [bound(size, n) for size in range(self.deepest + 1)]

    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        r = self._correlation.item(x, y)
        if given:
            block = self._correlation[np.ix_([*given, x, y], [*given, x, y])]
            slopes = np.linalg.lstsq(block[:-2, :-2], block[:-2, -2:], rcond=TINY)[0]
            (xx, xy), (_, yy) = block[-2:, -2:] - block[-2:, :-2] @ slopes
            if min(xx, yy) <= TINY:
                return UNTESTABLE
            r = float(xy / math.sqrt(xx * yy))
        return self._judge(max(min(r, 1 - TINY), TINY - 1), len(given), self._n)

    def marginal_suspects(self, x: int) -> Iterable[int]:
        return np.flatnonzero(self._correlation[x, :x] ** 2 <= self._bounds[0]).tolist()

    def scan(
        self,
        x: int,
        y: int,
        pool: Sequence[int],
        size: int,
        clock: Clock,
        fixed: Sequence[int] = (),
    ) -> Sepset | None:
        if size == 0:
            return super().scan(x, y, pool, size, clock, fixed)
        total = len(fixed) + size
        nodes = np.array([*fixed, *pool, x, y])
        chosen, best = np.arange(total), np.arange(total)
        work = np.empty((4, total, len(nodes)))
        bound, finished = self._bounds[total], False
        while not finished:
            clock.check()
            bound, finished = scan_subsets(
                self._correlation, nodes, len(fixed), chosen, best, bound, _SUBSETS_PER_CALL, work
            )
        if bound == self._bounds[total]:
            return None
        strength = self._judge(math.sqrt(bound), total, self._n).strength
        return Sepset(tuple(nodes[best].tolist()), strength)


class Contingency(FittedTest):
    """The G-squared test on tables of counts."""

    def __init__(self, dataset: Dataset, alpha: float, min_count: float) -> None:
        from scipy.special import chdtrc

        self.names, self._alpha, self._tail = dataset.names, alpha, chdtrc
        # Levels that never occur add nothing, so they are numbered away.
        codes = [np.unique(column, return_inverse=True)[1] for column in dataset.table.T]
        self._codes = np.array(codes, np.int16)
        self._levels = self._codes.max(axis=1).astype(np.int64) + 1
        self._weights = dataset.row_weights.astype(float)
        self._most_freedom = min(dataset.n / min_count if min_count else math.inf, _MOST_CELLS)
        strata = np.log(np.sort(self._levels)).cumsum()
        self.deepest = int((strata <= math.log(self._most_freedom) + TINY).sum())

    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        nodes = np.array([*given, x, y])
        *others, height, width = self._levels[nodes].tolist()
        strata = math.prod(others)
        sparse = strata * (height - 1) * (width - 1) > self._most_freedom
        if (given and sparse) or strata * height * width > _MOST_CELLS:
            return UNTESTABLE
        cells = np.zeros(len(self._weights), np.int64)
        counts = np.zeros((strata * height + 1) * width)
        value, freedom = g_squared(self._codes, self._weights, self._levels, nodes, cells, counts)
        if freedom == 0:  # the conditioning set determines x or y
            return UNTESTABLE
        p_value = float(self._tail(freedom, value))
        return Outcome(p_value > self._alpha, value, p_value)


class ScoreDifferences(FittedTest):
    """A test that says independent when neither variable gains from the other as a parent."""

    def __init__(self, fitted: FittedScore) -> None:
        self.names, self.deepest, self._fitted = fitted.names, fitted.supported_parents - 1, fitted

    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        local, others = self._fitted.local, [self.names[node] for node in given]
        pair = self.names[x], self.names[y]
        gains = [local(b, [*others, a]) - local(b, others) for a, b in (pair, pair[::-1])]
        return Outcome(max(gains) < 0, max(gains)) if all(map(math.isfinite, gains)) else UNTESTABLE
