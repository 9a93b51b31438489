"""Scores for categorical data."""

import math
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.validation import check_number
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import MOST_SUPPORTED, FittedScore, Score
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.fit import (
    DiscreteFit,
    bit_fields,
    merge_rows,
    row_fields,
    term_fields,
    whole_weights,
)
from bayesnet.scores.categorical.kernels import count_score
from bayesnet.scores.engine.packing import pack
from bayesnet.scores.row_groups import row_groups


@dataclass(frozen=True, kw_only=True)
class RowScore(Score):
    """A score that needs the rows themselves."""

    effective_sample_size: float | None = None

    def __post_init__(self) -> None:
        if self.effective_sample_size is not None:
            check_number("effective_sample_size", self.effective_sample_size, 2)

    def _row_groups(self, dataset: Dataset) -> tuple[Ints, Floats]:
        if dataset.values is None:
            raise ValueError(
                f"{type(self).__name__} needs rows of data. For a covariance, use BGe or BIC."
            )
        groups, weights = row_groups(dataset)
        if self.effective_sample_size is None:
            return groups, weights
        return groups, weights * (self.effective_sample_size / dataset.n)

    def _fit_tables(self, dataset: Dataset, ess: float, discount: float) -> FittedScore:
        groups, weights = self._row_groups(dataset)
        if numbers := dataset.names_where(dataset.continuous):
            raise ValueError(
                f"{type(self).__name__} needs categories, but there are measurements in "
                f"{quoted(numbers)}. Use MixedBIC, or cut those columns into bins."
            )
        levels, counts = level_counts(dataset), weights.sum(axis=1)
        codes = dataset.table.T.astype(np.uint16)
        whole, unit = whole_weights(weights)
        terms = term_fields(levels, whole, unit, ess, parameter_costs(counts[groups], discount))
        rows = row_fields(*merge_rows(codes, levels, whole), np.arange(len(levels)), levels, groups)
        ints, reals = pack(rows | bit_fields(codes, whole, levels) | terms)
        return DiscreteFit(
            self, dataset.names, supported_categories(counts.max(), levels), count_score, ints,
            reals, tally_size=counting.tally_size(ints[counting.ROWS]), term_fields=terms,
            family_cost=int(ints[counting.ROWS]),
        )  # fmt: skip


def level_counts(dataset: Dataset) -> Ints:
    """The number of levels of each column, seen or not; 0 for a measurement."""
    return np.array([len(levels or ()) for levels in dataset.levels], np.int64)


def parameter_costs(counts: Floats, penalty_discount: float) -> Floats:
    """What BIC charges for one parameter."""
    return penalty_discount / 2 * np.log(np.maximum(counts, 1))


def supported_categories(rows: float, levels: Ints) -> int:
    """The fewest typical parents that have as many configurations as there are rows.

    Far beyond that each row has a configuration to itself, and BDeu rates such a family above
    the empty one even for pure noise.
    """
    enough = math.log(max(rows, 2)) / np.log(np.maximum(levels, 2)).mean()
    return max(min(math.ceil(enough - 1e-9), len(levels) - 1, MOST_SUPPORTED), 1)


@dataclass(frozen=True)
class BDeu(RowScore):
    """The marginal likelihood of categories under uniform Dirichlet priors (Buntine 1991).

    Every column is taken as categories. Levels that are declared but never seen count.

    Parameters
    ----------
    ess : float
        The prior's equivalent sample size, spread evenly over the cells of each table.
    effective_sample_size : float, optional
        Scales the counts to this total, for rows that are not independent.
    """

    name = "bdeu"
    columns = "categories"

    ess: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("ess", self.ess, 1e-9, 1e9)

    def equivalent(self) -> Score:
        return self

    def _fit(self, dataset: Dataset) -> FittedScore:
        return self._fit_tables(dataset, self.ess, 0.0)


@dataclass(frozen=True)
class DiscreteBIC(RowScore):
    """The Bayesian information criterion of a conditional probability table.

    For r levels and q configurations of the parents, the score is the largest log likelihood less
    ``penalty_discount * q (r - 1) / 2 * log n``. Every column is taken as categories.

    Parameters
    ----------
    penalty_discount : float
        Multiplies the penalty. Larger values give sparser graphs.
    effective_sample_size : float, optional
        Scales the counts to this total, for rows that are not independent.
    """

    name = "discrete-bic"
    columns = "categories"

    penalty_discount: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("penalty_discount", self.penalty_discount, 0)

    def equivalent(self) -> Score:
        return self

    def _fit(self, dataset: Dataset) -> FittedScore:
        return self._fit_tables(dataset, 0.0, self.penalty_discount)
