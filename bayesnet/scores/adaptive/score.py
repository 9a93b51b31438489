"""The default score."""

import math
from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.validation import check_flag
from bayesnet.data.dataset import Dataset
from bayesnet.scores.adaptive import fields as f
from bayesnet.scores.adaptive.fit import AdaptiveFit
from bayesnet.scores.adaptive.layout import code_table, table_fields
from bayesnet.scores.adaptive.steps import adaptive_score
from bayesnet.scores.base import FittedScore, Score
from bayesnet.scores.categorical import counting
from bayesnet.scores.categorical.score import RowScore
from bayesnet.scores.engine.packing import pack
from bayesnet.scores.gaussian.score import PenalizedScore, supported_regressors


@dataclass(frozen=True)
class Adaptive(RowScore):
    """A score for any table of rows, under which each relation is as simple as the data allow.

    A measurement is a regression on its parents, with curves, products, a spread that varies and
    noise of any shape wherever these pay for themselves. A rating, a count, a yes or no, or a
    measurement with a floor is a cumulative logit, and a name a multinomial one. Either can be a
    full table. The form of a relation directs its edge only if one direction fits far better.

    Parameters
    ----------
    linear : bool
        Allow only linear relations, between normal scores and indicators. The score is then the
        same on Markov-equivalent DAGs.
    effective_sample_size : float, optional
        Scales the rows' weights to this total, for rows that are not independent.

    Examples
    --------
    >>> table, truth = bn.simulate(6, 300, kind="mixed", seed=1)
    >>> score = bn.Adaptive().fit(table).local("X0", ["X1", "X2"])
    """

    name = "adaptive"
    columns = "kinds"

    linear: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("linear", self.linear)

    def equivalent(self) -> Score:
        return replace(self, linear=True)

    def rough(self) -> Score:
        return self.equivalent()

    def _fit(self, dataset: Dataset) -> FittedScore:
        groups, weights = self._row_groups(dataset)
        table = code_table(dataset, groups, weights, self.linear)
        if table.gaussian:
            linear = _Gaussian(effective_sample_size=self.effective_sample_size)
            return replace(linear._fit(dataset), score=self)
        ints, reals = pack(table_fields(dataset, table))
        counts, rows = weights.sum(axis=1), len(dataset.table)
        fewest = min(counts[counts > 0].min(initial=math.inf), counts.max())
        fitted = AdaptiveFit(
            self, dataset.names, supported_regressors(fewest, len(groups)), adaptive_score,
            ints, reals, work_size=f.LINES + (f.DESIGN + int(ints[f.WIDEST])) * rows,
            tally_size=counting.tally_size(ints[counting.ROWS]) + f.OWN_TALLY,
            family_cost=0 if self.linear else 4000 + 10 * rows,
            variables=dataset.variables, codings=table.codings,
        )  # fmt: skip
        if not self.linear:
            fitted.level_scales()
            fitted.judge_floors()
            fitted.solve_formulas(table.formulas)
        return fitted


@dataclass(frozen=True)
class _Gaussian(PenalizedScore):
    """What the adaptive score comes to on a jointly Gaussian table, where there is a faster way."""

    def _penalties(self, counts: Floats, sizes: Floats) -> Floats:
        distinct, places = np.unique(counts[:, 0], return_inverse=True)
        steps = [
            [n / 2 * (math.log(2 * math.pi) + 1)]
            + [f.block_cost(n, 1) + f.crowding_cost(n, k, 1, 1) for k in range(len(sizes) - 1)]
            if n
            else np.zeros(len(sizes))
            for n in distinct.tolist()
        ]
        return np.cumsum(steps, axis=1)[places]
