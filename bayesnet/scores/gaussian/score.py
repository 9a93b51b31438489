"""Scores for continuous data under linear models with Gaussian noise."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.validation import check_count, check_flag, check_number
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import MOST_SUPPORTED, FittedScore, Score
from bayesnet.scores.engine.packing import PARENT_LIMIT
from bayesnet.scores.gaussian.fit import Form, fit_form
from bayesnet.scores.gaussian.kernels import SHAKY
from bayesnet.scores.gaussian.moments import Moments, check_variation, moments_of
from bayesnet.scores.gaussian.posterior import Origin
from bayesnet.scores.gaussian.zhang_shen import estimate_m0, zhang_shen_lambda

_NORMAL_CONSTANT = (math.log(2 * math.pi) + 1) / 2


@dataclass(frozen=True, kw_only=True)
class GaussianScore(Score):
    """A score that depends on the data through means and covariances."""

    columns = "numbers"

    effective_sample_size: float | None = None
    precompute: bool = True

    def __post_init__(self) -> None:
        if self.effective_sample_size is not None:
            check_number("effective_sample_size", self.effective_sample_size, 2)
        check_flag("precompute", self.precompute)

    def equivalent(self) -> Score:
        return self

    def _moments(self, dataset: Dataset) -> Moments:
        if categories := dataset.names_where(~dataset.continuous):
            raise ValueError(
                f"{type(self).__name__} needs numbers, but there are categories in "
                f"{quoted(categories)}. Use MixedBIC or BDeu, or leave those columns out."
            )
        moments = moments_of(dataset)
        if self.effective_sample_size is None:
            return moments
        return replace(moments, counts=moments.counts * self.effective_sample_size / dataset.n)


@dataclass(frozen=True, kw_only=True)
class PenalizedScore(GaussianScore):
    """-(n / 2) log(residual variance), less a penalty on the number of parents."""

    omits_constant: ClassVar[bool] = False  # that of the normal density

    singularity_lambda: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("singularity_lambda", self.singularity_lambda)

    def equivalent(self) -> Score:
        return Score.equivalent(self) if self.singularity_lambda else self

    def prepare(self, data: Any, **options: Any) -> Dataset:
        return super().prepare(data, allow_collinear=self.singularity_lambda != 0, **options)

    @abstractmethod
    def _penalties(self, counts: Floats, sizes: Floats) -> Floats:
        """The penalty by [node, k], from each node's sample size (a column) and k (a row)."""

    def _fit(self, dataset: Dataset) -> FittedScore:
        moments = self._moments(dataset)
        moments = moments.precomputed() if self.precompute else moments
        moments = moments.with_fewest_rows(SHAKY)
        counts = moments.counts[moments.groups]
        sizes = np.arange(min(len(counts), PARENT_LIMIT + 1), dtype=float)
        # The moments are standardized, so the node's own scale goes into its constant.
        n = counts[:, None]
        saturated = (n > 0) & (sizes > np.maximum(n - 2, 0))
        constants = np.where(saturated, -math.inf, -n * np.log(moments.scales)[:, None])
        constants -= self._penalties(n, sizes)
        omitted = -counts * _NORMAL_CONSTANT * self.omits_constant
        form = Form(constants, counts / 2, None, self.singularity_lambda, omitted)
        check_variation(dataset, moments)
        rows = min(counts[counts > 0].min(initial=math.inf), distinct_rows(dataset))
        return fit_form(self, dataset.names, moments, form, supported_regressors(rows, len(counts)))


def distinct_rows(dataset: Dataset) -> float:
    """The rows that a regression has to fit, however much each one weighs."""
    return dataset.n if dataset.values is None else len(dataset.values)


def supported_regressors(rows: float, variables: int) -> int:
    """How many regressors can be chosen among `variables` before noise alone fits well.

    Recovering k of p regressors takes about 2 k log p rows (Wainwright 2009).
    """
    bound = min(rows / (2 * math.log(max(variables, 2))), rows - 2, variables - 1, MOST_SUPPORTED)
    return max(int(bound), 1)


@dataclass(frozen=True)
class BIC(PenalizedScore):
    """The Bayesian information criterion of a linear regression on the parents.

    With n rows, k parents and residual variance v (divisor n - 1), the score is
    ``-(n / 2) (log(2 pi v) + 1) - penalty_discount * (k / 2) log n``: half of Tetrad's SEM BIC.

    Parameters
    ----------
    penalty_discount : float
        Multiplies the penalty. Larger values give sparser graphs.
    effective_sample_size : float, optional
        Stands in for n, for rows that are not independent.
    singularity_lambda : float
        Admits collinear columns. If positive it is a ridge on the parents' covariance, in the
        data's units; if negative, the pseudoinverse is used.
    precompute : bool
        False works from the rows instead of a stored covariance matrix: slower, but smaller
        when there are far more variables than rows.

    Examples
    --------
    >>> import bayesnet as bn
    >>> data = bn.example_data()
    >>> score = bn.BIC().fit(data).local(data.columns[0], data.columns[1:3])
    """

    name = "bic"

    penalty_discount: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("penalty_discount", self.penalty_discount, 0)

    def _penalties(self, counts: Floats, sizes: Floats) -> Floats:
        per_parent = self.penalty_discount / 2 * np.log(np.maximum(counts, 1))
        return counts * _NORMAL_CONSTANT + per_parent * sizes


@dataclass(frozen=True)
class PoissonPrior(PenalizedScore):
    """BIC with a Poisson prior on the number of parents, which replaces the structure prior.

    The score is ``-(n / 2) log v - (k / 2) log n + k log(poisson_lambda) - log k!``.

    Parameters
    ----------
    poisson_lambda : float
        The rate of the Poisson distribution.
    effective_sample_size, singularity_lambda, precompute
        As for `BIC`.
    """

    name = "poisson"
    default_prior = "uniform"
    omits_constant = True

    poisson_lambda: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("poisson_lambda", self.poisson_lambda, 0)

    def _penalties(self, counts: Floats, sizes: Floats) -> Floats:
        per_parent = np.log(np.maximum(counts, 1)) / 2 - math.log(self.poisson_lambda)
        return per_parent * sizes + _log_gamma(sizes + 1)


@dataclass(frozen=True)
class ZhangShen(PenalizedScore):
    """Zhang and Shen's risk-inflation bound, whose penalty replaces the structure prior.

    The score is ``-(n / 2) log v - lambda * k``, where lambda is the root above 1 of
    ``(1 + sqrt(lambda) exp((1 - lambda) / 2)) ** (p - 1 - m0) = 1 + risk_bound``.

    Parameters
    ----------
    risk_bound : float
        Between 0 and 1. Smaller values give sparser graphs.
    m0 : int, optional
        The true number of parents, at most p - 2. By default it is estimated for each node
        when the score is fitted, and is fixed from then on.
    effective_sample_size, singularity_lambda, precompute
        As for `BIC`.
    """

    name = "zhang-shen"
    default_prior = "uniform"
    omits_constant = True

    risk_bound: float = 0.1
    m0: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_number("risk_bound", self.risk_bound, 0, 1)
        if self.m0 is not None:
            check_count("m0", self.m0, 0)

    def equivalent(self) -> Score:
        # An estimated m0 gives each node a penalty of its own.
        return replace(self, m0=0).equivalent() if self.m0 is None else super().equivalent()

    def _penalties(self, counts: Floats, sizes: Floats) -> Floats:
        return np.zeros(1)

    def _fit(self, dataset: Dataset) -> FittedScore:
        size = int(np.count_nonzero(~dataset.idle))
        if self.m0 is not None and self.m0 > max(size - 2, 0):
            raise ValueError(f"m0 can be at most {size - 2} with {size} variables, not {self.m0}.")
        fitted: Any = super()._fit(dataset)
        fitted.idle, fixed = dataset.idle, self.m0
        m0 = estimate_m0(fitted, self.risk_bound) if fixed is None else [fixed] * len(dataset.names)
        rates = [zhang_shen_lambda(size, count, self.risk_bound) for count in m0]
        return fitted.penalized(np.array(rates))


@dataclass(frozen=True)
class BGe(GaussianScore):
    """The marginal likelihood under a normal-Wishart prior (Kuipers, Moffa and Heckerman 2014).

    The prior mean is 0 and the prior scale matrix is ``t I``, where
    ``t = alpha_mu (alpha_w - p - 1) / (alpha_mu + 1)``, as in BiDAG.

    Parameters
    ----------
    standardize : bool
        Give each column mean 0 and variance 1 first, so that units and offsets do not matter.
    alpha_mu : float
        The weight of the prior mean, in rows.
    alpha_w : float, optional
        The Wishart degrees of freedom, above p + 1. The default is p + alpha_mu + 1.
    effective_sample_size, precompute
        As for `BIC`.
    """

    name = "bge"

    standardize: bool = True
    alpha_mu: float = 1.0
    alpha_w: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_flag("standardize", self.standardize)
        check_number("alpha_mu", self.alpha_mu, 0)
        if self.alpha_w is not None:
            check_number("alpha_w", self.alpha_w, 0)

    def _fit(self, dataset: Dataset) -> FittedScore:
        size, varying = len(dataset.names), int(np.count_nonzero(~dataset.idle))
        if self.alpha_w is not None:
            check_number("alpha_w", self.alpha_w, varying + 1)
        excess = self.alpha_mu + 1 if self.alpha_w is None else self.alpha_w - varying
        t = self.alpha_mu * (excess - 1) / (self.alpha_mu + 1)
        plain = self._moments(dataset)
        moments = self._posterior_moments(plain, t)
        moments = moments.precomputed().without_rows() if self.precompute else moments
        n, sizes = moments.counts[:, None], np.arange(min(size, PARENT_LIMIT + 1))
        degrees = excess + sizes + 1
        constants = (
            0.5 * np.log(self.alpha_mu / (self.alpha_mu + n))
            - n / 2 * math.log(math.pi)
            + _log_gamma((degrees + n) / 2)
            - _log_gamma(degrees / 2)
            + (degrees + sizes) / 2 * math.log(t)
        )[moments.groups] - (degrees + n)[moments.groups] * np.log(moments.scales)[:, None]
        slopes = (excess + 1 + moments.counts[moments.groups]) / 2
        jacobian = -plain.counts[plain.groups] * np.log(plain.scales) * self.standardize
        form = Form(constants, slopes, self._origin(plain, moments.scales), omitted=jacobian)
        return fit_form(self, dataset.names, moments, form, max(min(size - 1, MOST_SUPPORTED), 1))

    def _origin(self, plain: Moments, scales: Floats) -> Origin:
        n, prior_means = plain.counts[:, None], plain.centres * self.standardize
        offsets = plain.centres - prior_means + plain.means * plain.scales
        means = prior_means + n / (n + self.alpha_mu) * offsets
        units = scales * (plain.scales if self.standardize else 1)
        return Origin(units, means, plain.counts + self.alpha_mu)

    def _posterior_moments(self, moments: Moments, t: float) -> Moments:
        """R = t I + scatter + (alpha_mu n / (alpha_mu + n)) mean mean', near a unit diagonal."""
        n = moments.counts[:, None]
        units = np.ones_like(moments.scales) if self.standardize else moments.scales
        means = moments.means * units + (0 if self.standardize else moments.centres)
        shifts = np.sqrt(self.alpha_mu * n / (self.alpha_mu + n)) * means
        scales = np.sqrt(t + n.max() * units**2 + (shifts**2).max(axis=0))
        ratios, degrees = units / scales, np.where(n > 1, n - 1, n)
        shifts, diagonal, matrices = shifts / scales, t / scales**2, moments.matrices
        if matrices is not None:
            matrices = matrices * degrees * np.outer(ratios, ratios) + np.diag(diagonal)
        return replace(
            moments, scales=scales, columns=moments.columns * ratios[:, None],
            weights=moments.weights * degrees, means=moments.means * ratios, shifts=shifts,
            diagonal=diagonal, matrices=matrices,
        )  # fmt: skip


def _log_gamma(values: Floats) -> Floats:
    return np.reshape([math.lgamma(value) for value in values.flat], values.shape)
