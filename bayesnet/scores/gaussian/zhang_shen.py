"""The penalty of the Zhang-Shen score, and the estimate of the m0 that it depends on."""

import math
from functools import lru_cache

import numpy as np

from bayesnet._utils.arrays import Floats, Ints
from bayesnet.scores.gaussian.fit import GaussianFit
from bayesnet.scores.gaussian.kernels import SHAKY
from bayesnet.scores.target import Target, build_target

# The best family is found by trying every subset of this many variables.
_POOL = 14


@lru_cache(maxsize=1024)
def zhang_shen_lambda(variables: int, m0: int, risk_bound: float) -> float:
    """The root above 1 of (1 + sqrt(x) exp((1 - x) / 2)) ** (variables - 1 - m0) = 1 + risk."""
    if m0 >= variables - 1:
        return 0.0
    # The equation is x - log x = level. Newton's steps descend to the root from above.
    level = 1 - 2 * math.log(math.expm1(math.log1p(risk_bound) / (variables - 1 - m0)))
    root = 2 * level
    while (step := (root - math.log(root) - level) / (1 - 1 / root)) > 1e-14 * root:
        root -= step
    return root


def estimate_m0(fitted: GaussianFit, risk_bound: float) -> list[int]:
    """For each node, the fixed point of: m0 is the size of the best family under lambda(m0).

    `fitted` has no penalty. The iteration starts at 0 and can only rise, as lambda falls with m0.
    """
    size, limit = int(np.count_nonzero(~fitted.idle)), fitted.supported_parents
    most = max(min(size - 2, limit), 0)
    target = build_target(fitted, prior="uniform")
    estimates = []
    for node in range(len(fitted.names)):
        fits = _best_fits(fitted, target, node, zhang_shen_lambda(size, most, risk_bound))
        m0, previous = 0, -1
        while m0 != previous:
            penalties = zhang_shen_lambda(size, m0, risk_bound) * np.arange(len(fits))
            m0, previous = min(int(np.argmax(fits - penalties)), most), m0
        estimates.append(m0)
    return estimates


def _best_fits(fitted: GaussianFit, target: Target, node: int, least_gain: float) -> Floats:
    """The best unpenalized score for each number of parents.

    A pool from forward selection is cut by backward elimination until every subset can be tried.
    """
    others = np.delete(np.arange(len(fitted.names)), node)
    pool = others if len(others) <= _POOL else _forward(fitted, node, least_gain)
    fits = np.full(len(pool) + 1, -math.inf)
    while len(pool) > _POOL:
        trials = [np.delete(pool, position) for position in range(len(pool))]
        scores = [_score(fitted, node, trial) for trial in trials]
        fits[len(pool)], pool = _score(fitted, node, pool), trials[np.argmax(scores)]
    table = target.subset_weights(node, pool)
    np.maximum.at(fits, np.bitwise_count(np.arange(len(table))), table)
    return fits


def _score(fitted: GaussianFit, node: int, parents: Ints) -> float:
    return fitted.local(fitted.names[node], [fitted.names[parent] for parent in parents])


def _forward(fitted: GaussianFit, node: int, least_gain: float) -> Ints:
    """Add the most helpful regressor, until two in a row gain less than `least_gain`."""
    moments = fitted.moments
    group = moments.groups[node]
    variances, covariances = moments.variances(group), moments.row(group, node)
    factors = np.empty((0, len(variances)))
    chosen: list[int] = []
    failures = 0
    while len(chosen) < fitted.supported_parents and failures < 2 and variances[node] > SHAKY:
        explained = np.where(variances > SHAKY, covariances**2 / np.maximum(variances, SHAKY), 0)
        explained[node] = 0
        best = int(explained.argmax())
        if not explained[best]:
            break
        share = min(explained[best] / variances[node], 1 - SHAKY)
        gain = -fitted.form.slopes[node] * math.log1p(-share)
        failures = failures + 1 if gain < least_gain else 0
        factor = (moments.row(group, best) - factors[:, best] @ factors) / variances[best] ** 0.5
        variances, covariances = variances - factor**2, covariances - factor[node] * factor
        factors = np.vstack([factors, factor])
        chosen.append(best)
    return np.array(chosen, np.int64)
