"""Tests of conditional independence: ``test.fit(data).test(x, y, given)``."""

from __future__ import annotations

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, ClassVar

from bayesnet._utils.name_lists import columns_are
from bayesnet._utils.validation import check_number
from bayesnet.data.dataset import Dataset
from bayesnet.data.preparing import prepare
from bayesnet.graphs.ancestral.marginal import dag_to_mag
from bayesnet.graphs.mixed_graph import MixedGraph, by_name
from bayesnet.graphs.separation import class_member
from bayesnet.graphs.trails import Trails
from bayesnet.scores.base import Score
from bayesnet.scores.observational import complete, correlation_of
from bayesnet.scores.registry import as_score
from bayesnet.search.independence.fitted import (
    Contingency,
    FittedTest,
    Outcome,
    PartialCorrelations,
    ScoreDifferences,
)

if TYPE_CHECKING:
    import networkx as nx


class IndependenceTest(ABC):
    """A test that has not yet been applied to data."""

    columns: ClassVar[str] = "auto"

    def prepare(self, data: Any, **options: Any) -> Dataset:
        """Read and check `data`, typing its columns as this test needs."""
        return prepare(data, columns=self.columns, **options)

    def fit(self, data: Any, **options: Any) -> FittedTest:
        """Apply the test to complete, observational data.

        Parameters
        ----------
        data : DataFrame, 2-D array, path or Covariance
        **options
            `categorical`, `weights` and `missing`, as in `bayesnet.sample`.
        """
        return self._fit(complete(self.prepare(data, **options)).varying())

    @abstractmethod
    def _fit(self, dataset: Dataset) -> FittedTest: ...


class _CorrelationTest(IndependenceTest):
    columns = "numbers"

    def _fit(self, dataset: Dataset) -> FittedTest:
        if dataset.n < 4:
            raise ValueError(f"{type(self).__name__} needs at least 4 rows, not {dataset.n:g}.")
        correlation = correlation_of(dataset, type(self).__name__)[0]
        return PartialCorrelations(dataset.names, correlation, dataset.n, self._judge, self._bound)

    @abstractmethod
    def _judge(self, r: float, size: int, n: float) -> Outcome:
        """The outcome for a partial correlation given `size` variables."""

    @abstractmethod
    def _bound(self, size: int, n: float) -> float:
        """The squared partial correlation below which the outcome is independence."""


@dataclass(frozen=True)
class FisherZ(_CorrelationTest):
    """Fisher's z test of a partial correlation r, for continuous data.

    The statistic is ``sqrt(n - |S| - 3) atanh(r)``, given the variables S.

    Parameters
    ----------
    alpha : float
        The variables are independent if the two-sided p-value exceeds this.
    """

    alpha: float = 0.01

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1)

    def _judge(self, r: float, size: int, n: float) -> Outcome:
        z = math.sqrt(n - size - 3) * math.atanh(r)
        p_value = math.erfc(abs(z) / math.sqrt(2))
        return Outcome(p_value > self.alpha, z, p_value)

    def _bound(self, size: int, n: float) -> float:
        return math.tanh(NormalDist().inv_cdf(self.alpha / 2) / math.sqrt(n - size - 3)) ** 2


@dataclass(frozen=True)
class PoissonBICTest(_CorrelationTest):
    """The change d in the `PoissonPrior` score when x joins the parents S of y.

    ``d = -(n / 2) log(1 - r^2) - log(n) / 2 + log(lambda / (|S| + 1))``, where r is the partial
    correlation. The variables are independent if d < 0. There is no p-value.

    Parameters
    ----------
    poisson_lambda : float
        The prior mean of the number of parents.
    """

    poisson_lambda: float = 1.0

    def __post_init__(self) -> None:
        check_number("poisson_lambda", self.poisson_lambda, 0)

    def _judge(self, r: float, size: int, n: float) -> Outcome:
        gain = -n / 2 * math.log1p(-r * r) - self._penalty(size, n)
        return Outcome(gain < 0, gain)

    def _bound(self, size: int, n: float) -> float:
        return -math.expm1(-2 * self._penalty(size, n) / n)

    def _penalty(self, size: int, n: float) -> float:
        return math.log(n) / 2 - math.log(self.poisson_lambda / (size + 1))


@dataclass(frozen=True)
class GSquared(IndependenceTest):
    """The likelihood-ratio test for categories.

    The degrees of freedom count, in each stratum, the levels that occur there.

    Parameters
    ----------
    alpha : float
        The variables are independent if the p-value exceeds this.
    min_count : float
        A conditional test needs this many observations for each degree of freedom of the full
        table. With fewer it would miss most dependences, so it is not made and removes no edge.
    """

    columns = "categories"

    alpha: float = 0.01
    min_count: float = 5

    def __post_init__(self) -> None:
        check_number("alpha", self.alpha, 0, 1)
        if self.min_count != 0:
            check_number("min_count", self.min_count, 0)

    def _fit(self, dataset: Dataset) -> FittedTest:
        if numbers := dataset.names_where(dataset.continuous):
            raise ValueError(f"{columns_are(numbers)} continuous, but GSquared needs categories.")
        return Contingency(dataset, self.alpha, self.min_count)


@dataclass(frozen=True)
class ScoreTest(IndependenceTest):
    """Any score as a test: x and y are independent if neither gains from the other as a parent.

    The statistic is the larger of score(y | S, x) - score(y | S) and its mirror image, which are
    equal under a score-equivalent score. There is no p-value.

    Parameters
    ----------
    score : a score or its name
    """

    score: Score | str

    def __post_init__(self) -> None:
        as_score(self.score)

    def prepare(self, data: Any, **options: Any) -> Dataset:
        return as_score(self.score).prepare(data, **options)

    def _fit(self, dataset: Dataset) -> FittedTest:
        return ScoreDifferences(as_score(self.score).fit(dataset))


class SeparationOracle(FittedTest):
    """A test that reads its answers off a known graph. A search can take it in place of data.

    Parameters
    ----------
    graph : networkx.DiGraph or MixedGraph
        A DAG or, without `latent` and `selection`, any graph that `is_separated` takes.
    latent, selection : list of nodes, optional
        As in `dag_to_mag`.
    """

    def __init__(
        self,
        graph: nx.DiGraph | MixedGraph,
        latent: Iterable[Hashable] | None = None,
        selection: Iterable[Hashable] | None = None,
    ) -> None:
        whole = latent is None and selection is None
        member = class_member(graph) if whole else dag_to_mag(graph, latent, selection)
        self.column_names = member.names
        member = member.reordered(by_name(member.names))
        self.names, self.deepest = member.names, len(member.names)
        self._member, self._trails = member, Trails(member.marks)

    def numbered(self, names: Sequence[str]) -> SeparationOracle:
        """A copy that numbers the variables as the data do."""
        if unshared := set(self.names) ^ set(names):
            raise ValueError(f"The data and the oracle must share {sorted(unshared)}.")
        oracle = copy.copy(self)
        oracle._member = self._member.reordered(names)
        oracle.names, oracle._trails = oracle._member.names, Trails(oracle._member.marks)
        return oracle

    def outcome(self, x: int, y: int, given: Sequence[int]) -> Outcome:
        separated = not self._trails.find({x}, {y}, set(given))
        return Outcome(separated, float(not separated), float(separated))

    def narrowed(
        self, x: int, y: int, pool: Sequence[int], fixed: Sequence[int]
    ) -> Sequence[int] | None:
        # If any subset separates, so does the anterior part (Tian, Paz and Pearl 1998).
        useful = sorted(self._trails.anterior({x, y, *fixed}).intersection(pool))
        return useful if self.outcome(x, y, [*fixed, *useful]).independent else None

    def __repr__(self) -> str:
        return f"SeparationOracle({len(self.names)} variables)"
