"""The score for tables that hold both measurements and categories."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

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
from bayesnet.scores.gaussian.kernels import COLUMNS, ROWS, SINGULAR
from bayesnet.scores.gaussian.moments import Moments, check_variation, moments_of
from bayesnet.scores.gaussian.posterior import flat_regression
from bayesnet.scores.gaussian.score import supported_regressors
from bayesnet.scores.mixed import cells
from bayesnet.scores.mixed import kernels as conditional
from bayesnet.scores.mixed.posterior import CellLines, CellLogits
from bayesnet.scores.posterior import FamilyPosterior


@dataclass(eq=False, repr=False, kw_only=True)
class MixedFit(TableFit):
    """Adds the families that hold measurements."""

    moments: Moments

    def large_fit_microseconds(self, enough: float) -> float:
        """A category's logistic regression has a term for each pair of measured parents."""
        measured = np.count_nonzero(self._levels == 0) / 2
        coefficients = np.maximum(self._levels - 1, 0) * (measured + measured**2 / 2)
        return float(0.01 * self.ints[ROWS] * np.mean(coefficients**2))

    def _posterior(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        family, moments = [node, *parents], self.moments
        levels = self._levels[family]
        if levels.all():
            return super()._posterior(node, parents)
        if not levels.any():
            return flat_regression(moments, np.array([*parents, node]))
        rows = self.ints[ROWS]
        columns = self.reals[self.ints[COLUMNS] :][: len(self.names) * rows].reshape(-1, rows)
        centres, scales = moments.centres[family], moments.scales[family]
        measured = columns[family] * scales[:, None] + centres[:, None]
        values = np.where(levels[:, None] > 0, self._codes[family, :rows], measured)
        kind = CellLogits if levels[0] else CellLines
        return kind(values, levels, self._weights_of(node)[:rows], centres, scales)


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
        weighed = replace(moments, counts=weights.sum(axis=1)).without_rows()
        return MixedFit(
            self, dataset.names, supported_regressors(rows, len(levels)), conditional.mixed_score,
            ints, reals, *conditional.scratch_sizes(ints[counting.ROWS]),
            family_cost=30 * int(ints[counting.ROWS]), moments=weighed,
        )  # fmt: skip


def _degrees(rows: Floats, counts: Floats) -> Floats:
    """What turns a variance of the rows into a sum of squares under the effective weights."""
    return (rows - 1) * counts / np.maximum(rows, 1)


def _resolution(column: Floats) -> float:
    """The variance at which a value, rounded to the column's finest step, has probability 1."""
    step = np.diff(np.unique(column)).min(initial=math.inf)
    return min(max(step**2 / (2 * math.pi), SINGULAR), 0.01)
