"""The score for tables that hold both measurements and categories."""

import math
from dataclasses import dataclass

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.validation import check_number
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import FittedScore
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.fit import (
    TableFit,
    bit_fields,
    row_fields,
    term_fields,
    whole_weights,
)
from bayesnet.scores.categorical.score import RowScore, level_counts, parameter_costs
from bayesnet.scores.engine.packing import pack
from bayesnet.scores.gaussian.fit import moment_fields
from bayesnet.scores.gaussian.kernels import SINGULAR
from bayesnet.scores.gaussian.moments import check_variation, moments_of
from bayesnet.scores.gaussian.score import supported_regressors
from bayesnet.scores.mixed import cells
from bayesnet.scores.mixed import kernels as conditional


@dataclass(frozen=True)
class MixedBIC(RowScore):
    """The Bayesian information criterion for measurements and categories together.

    Each configuration of a node's categorical parents has its own regression on the continuous
    parents: linear for a measurement, as in bnlearn's "bic-cg", and multinomial logistic with
    quadratic terms for a category, which bnlearn does not allow. Every family is thus a conditional
    distribution, and any edge can point either way.

    Parameters
    ----------
    penalty_discount : float
        Multiplies the penalty of ``log(n) / 2`` a parameter. Larger values give sparser graphs.
    effective_sample_size : float, optional
        Scales the rows' weights to this total, for rows that are not independent.
    """

    name = "mixed-bic"

    penalty_discount: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("penalty_discount", self.penalty_discount, 0)

    def _fit(self, dataset: Dataset) -> FittedScore:
        groups, weights = self._row_groups(dataset)
        counts, levels = weights.sum(axis=1)[groups], level_counts(dataset)
        moments = moments_of(dataset).precomputed()
        check_variation(dataset, moments)
        whole, unit = whole_weights(weights)
        codes = np.where(levels[:, None] > 0, dataset.table.T, 0).astype(np.uint16)
        costs = parameter_costs(counts, self.penalty_discount)
        ints, reals = pack(
            row_fields(codes, whole, np.arange(len(levels)), levels, groups)
            | bit_fields(codes, whole, levels)
            | term_fields(levels, whole, unit, 0.0, costs)
            | moment_fields(moments)
            | {
                cells.COUNTS: counts,
                cells.SQUARES: _degrees(moments.counts[groups], counts),
                cells.RESOLUTIONS: np.array([_resolution(each) for each in moments.columns]),
            }
        )
        rows = min(counts[counts > 0].min(initial=math.inf), len(dataset.table))
        return TableFit(
            self, dataset.names, supported_regressors(rows, len(levels)), conditional.mixed_score,
            ints, reals, *conditional.scratch_sizes(ints[counting.ROWS]),
            family_cost=30 * int(ints[counting.ROWS]),
        )  # fmt: skip


def _degrees(rows: Floats, counts: Floats) -> Floats:
    """What turns a variance of the rows into a sum of squares under the effective weights."""
    return (rows - 1) * counts / np.maximum(rows, 1)


def _resolution(column: Floats) -> float:
    """The variance at which a value, rounded to the column's finest step, has probability 1."""
    step = np.diff(np.unique(column)).min(initial=math.inf)
    return min(max(step**2 / (2 * math.pi), SINGULAR), 0.01)
