"""Tables whose rows are not independent, and the exact posterior of a run with lags."""

from itertools import product

import numpy as np
import pandas as pd
from scipy import signal, special

from tests.support.enumeration import Posterior, all_dags, codes, family_weights


def named(values):
    return pd.DataFrame(values, columns=list("abcdefhijklm"[: np.shape(values)[1]]))


def autoregressive(rows, size, slope, seed=0):
    """Unrelated series. A slope of 1 gives random walks."""
    noise = np.random.default_rng(seed).normal(size=(rows, size))
    return named(signal.lfilter([1], [1, -slope], noise, axis=0))


def stacked(groups, length, size, seed=0, shared=0.0):
    """Unrelated within groups, whose levels are correlated by `shared`. The last column is `g`."""
    rng = np.random.default_rng(seed)
    levels = np.sqrt(1 - shared) * rng.normal(size=(groups, size))
    levels += np.sqrt(shared) * rng.normal(size=(groups, 1))
    table = named(1.5 * levels.repeat(length, axis=0) + rng.normal(size=(groups * length, size)))
    return table.assign(g=np.arange(groups).repeat(length))


def dynamic(length, groups=1, seed=0, level=0.0):
    """a[t-1] -> a, a[t-1] -> b, b -> c and d[t-1] -> d, in columns beside `g` and `t`."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(groups, length + 30, 4))
    values += level * (rng.normal(size=(groups, 1, 4)) + rng.normal(size=(groups, 1, 1)))
    for step in range(1, length + 30):
        now, before = values[:, step].T, values[:, step - 1].T
        now[0] += 0.5 * before[0]
        now[1] += 0.6 * before[0]
        now[2] -= 0.7 * now[1]
        now[3] += 0.4 * before[3]
    table = named(values[:, 30:].reshape(-1, 4))
    return table.assign(g=np.arange(groups).repeat(length), t=np.tile(np.arange(length), groups))


def enumerate_with_given(target, order_prior=False):
    """Every DAG of the variables, with every choice of parents among the parent-only nodes."""
    count, weights = target.children, family_weights(target)
    within, orders = all_dags(count)
    given = np.array(list(product(range(2**target.parent_only), repeat=count))) << count
    dags = np.pad((within[:, None] | given).reshape(-1, count), ((0, 0), (0, target.parent_only)))
    ranked = np.argsort(codes(dags))
    dags, orders = dags[ranked], orders.repeat(len(given))[ranked]
    log_scores = weights[np.arange(target.size), dags].sum(axis=1)
    log_mass = log_scores + (np.log(orders) if order_prior else 0)
    return Posterior(dags, special.softmax(log_mass), log_scores, special.logsumexp(log_mass))
