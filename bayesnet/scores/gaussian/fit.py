"""A Gaussian score applied to data."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.base import FittedScore, Score
from bayesnet.scores.engine.cache import cache_entries, new_cache
from bayesnet.scores.engine.packing import Fields, pack
from bayesnet.scores.gaussian import kernels as fields
from bayesnet.scores.gaussian.kernels import SHAKY, careful_score, regress_subsets, regular_score
from bayesnet.scores.gaussian.moments import Moments
from bayesnet.scores.gaussian.posterior import Origin, Regression, flat_regression
from bayesnet.scores.relations import Relation, partial_correlations


@dataclass(frozen=True)
class Form:
    """The terms of a Gaussian score, as `regression` defines them."""

    constants: Floats  # [node, k]
    slopes: Floats  # [node]
    origin: Origin | None = None  # for BGe
    singularity_lambda: float = 0.0
    omitted: Floats | float = 0.0  # [node]: what the score leaves out of a log density

    @property
    def bayes(self) -> bool:
        return self.origin is not None


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianFit(FittedScore):
    """Adds tables by Schur complements, at a few arithmetic operations a subset."""

    moments: Moments
    form: Form

    def new_cache(self) -> Ints:
        # Small enough to stay near the processor: main memory is slower than a small regression.
        size = len(self.names)
        if self.moments.matrices is None:
            return super().new_cache()
        return new_cache(size, min(cache_entries(size), 2**16))

    def _posterior(self, node: int, parents: Sequence[int]) -> Regression:
        family, origin = np.array([*parents, node], np.int64), self.form.origin
        if origin is None:
            return flat_regression(self.moments, family, self.form.singularity_lambda != 0)
        group = self.moments.groups[node]
        return Regression(
            self.moments.block(group, family), origin.units[family], origin.means[group, family],
            origin.mean_weights[group], 2 * self.form.slopes[node] + len(parents),
        )  # fmt: skip

    def relations(self, node: int, parents: Sequence[int]) -> list[Relation]:
        block = self.moments.block(self.moments.groups[node], np.array([*parents, node]))
        found = partial_correlations(block).tolist()
        return [Relation(abs(x), math.copysign(1, x), "linear") for x in found]

    def omitted_constant(self) -> float:
        return float(np.sum(self.form.omitted * ~self.idle))

    def penalized(self, rates: Floats) -> "GaussianFit":
        """The same score, less `rates[node]` for each parent."""
        constants = self.form.constants - np.outer(rates, np.arange(self.ints[fields.WIDTH]))
        reals = self.reals.copy()
        reals[self.ints[fields.CONSTANTS] :][: constants.size] = constants.ravel()
        return replace(self, reals=reals, form=replace(self.form, constants=constants))

    def quick_subsets(
        self, node: int, candidates: Ints, required: Ints, sizes: Floats, odds: Floats
    ) -> tuple[Floats, bool] | None:
        form, forced = self.form, len(required)
        if form.singularity_lambda > 0:
            return None
        nodes = np.concatenate(([node], candidates, required))
        block, log_determinant = _conditioned(
            self.moments.block(self.moments.groups[node], nodes), forced
        )
        if not block[0, 0] >= SHAKY:
            return None
        room = min(len(sizes) - 1, len(candidates))
        constants = form.constants[node, forced : forced + room + 1]
        slopes = form.slopes[node] + 0.5 * form.bayes * np.arange(forced, forced + room + 1)
        terms, ordinary = np.zeros(len(candidates)), (1 << len(candidates)) - 1
        for bit in np.flatnonzero(odds == odds):
            terms[bit], ordinary = odds[bit], ordinary ^ (1 << int(bit))
        if form.bayes:
            log_scales = np.log(self.moments.scales[nodes[1:]])
            terms -= log_scales[: len(terms)]
            constants = constants - (0.5 * log_determinant + log_scales[len(terms) :].sum())
        weights = np.full(1 << len(candidates), -math.inf)
        weights[0] = constants[0] + sizes[0] - slopes[0] * math.log(block[0, 0])
        if not room:
            return weights, False
        stack = np.empty((room, *block.shape))
        stack[0] = block
        stack[0, 0, 1] = 0.0
        gaps = regress_subsets(
            stack, constants, slopes, sizes, terms, ordinary, form.bayes, weights
        )
        return weights, gaps


def _conditioned(block: Floats, count: int) -> tuple[Floats, float]:
    """Condition on the last `count` variables. Also returns their log determinant."""
    log_determinant = 0.0
    for _ in range(count):
        pivot = block[-1, -1]
        if pivot < SHAKY:
            return np.zeros((1, 1)), 0.0
        log_determinant += math.log(pivot)
        block = block[:-1, :-1] - np.outer(block[-1, :-1], block[-1, :-1] / pivot)
    return block, log_determinant


def moment_fields(moments: Moments, singularity_lambda: float = 0.0) -> Fields:
    """The fields that a regression needs."""
    size, rows = moments.columns.shape
    return {
        fields.SIZE: size,
        fields.BAYES: False,
        fields.PSEUDOINVERSE: singularity_lambda != 0,
        fields.PRECOMPUTED: moments.matrices is not None,
        fields.ROWS: rows,
        fields.GROUP: moments.groups,
        fields.LOG_SCALES: np.log(moments.scales),
        fields.RIDGES: max(singularity_lambda, 0.0) / moments.scales / moments.scales,
        fields.MATRICES: 0 if moments.matrices is None else moments.matrices,
        fields.COLUMNS: moments.columns,
        fields.WEIGHTS: moments.weights,
        fields.MEANS: moments.means,
        fields.SHIFTS: moments.shifts,
        fields.DIAGONAL: moments.diagonal,
    }


def fit_form(
    score: Score, names: tuple[str, ...], moments: Moments, form: Form, supported_parents: int
) -> GaussianFit:
    """Lay out moments and terms for the kernels."""
    width = form.constants.shape[1]
    terms: Fields = {
        fields.WIDTH: width,
        fields.BAYES: form.bayes,
        fields.CONSTANTS: form.constants,
        fields.SLOPES: form.slopes,
    }
    ints, reals = pack(moment_fields(moments, form.singularity_lambda) | terms)
    if moments.matrices is not None:
        stored = reals[ints[fields.MATRICES] :][: moments.matrices.size]
        moments = replace(moments, matrices=stored.reshape(moments.matrices.shape))
    careful = moments.columns.size or form.singularity_lambda > 0
    return GaussianFit(
        score, names, supported_parents, careful_score if careful else regular_score, ints, reals,
        work_size=width**2, moments=moments.without_rows(), form=form,
    )  # fmt: skip
