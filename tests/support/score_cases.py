"""Small random tables, and scores written the slow and obvious way to check the kernels against."""

import itertools
import math

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import gammaln, log_softmax, xlogy


def gaussian_frame(rows=200, size=6, seed=0):
    rng = np.random.default_rng(seed)
    mixing = np.eye(size) + np.triu(rng.normal(size=(size, size)), 1) * 0.6
    values = rng.normal(size=(rows, size)) @ mixing * rng.uniform(0.5, 20, size) + 3
    return pd.DataFrame(values).add_prefix("x")


def categorical_frame(rows=200, levels=(2, 3, 2, 4, 3, 2), seed=0):
    latent = gaussian_frame(rows, len(levels), seed)
    bins = zip(latent, levels, strict=True)
    return pd.DataFrame({name: pd.qcut(latent[name], r, labels=range(r)) for name, r in bins})


def mixed_frame(rows=200, seed=0):
    frame = gaussian_frame(rows, 6, seed)
    frame[["x0", "x1", "x4"]] = categorical_frame(rows, seed=seed)[["x0", "x1", "x4"]]
    return frame


def families(names, most=3):
    for name in names:
        others = [other for other in names if other != name]
        for count in range(most + 1):
            yield from ((name, list(parents)) for parents in itertools.combinations(others, count))


def residuals(frame, name, parents):
    design = np.column_stack([np.ones(len(frame)), frame[parents]])
    basis = np.linalg.qr(design).Q
    return frame[name].to_numpy() - basis @ (basis.T @ frame[name].to_numpy())


def bic(frame, name, parents):
    n = len(frame)
    variance = (residuals(frame, name, parents) ** 2).sum() / (n - 1)
    return -n / 2 * (math.log(2 * math.pi * variance) + 1) - len(parents) / 2 * math.log(n)


def _counts(frame, name, parents):
    codes = np.array([frame[column].cat.codes for column in [name, *parents]]).T
    cells = np.unique(codes[:, 1:], axis=0, return_inverse=True)[1] if parents else 0 * codes[:, 0]
    counts = np.zeros((cells.max() + 1, len(frame[name].cat.categories)))
    np.add.at(counts, (cells, codes[:, 0]), 1)
    return counts, math.prod(len(frame[parent].cat.categories) for parent in parents)


def bdeu(frame, name, parents, ess=1.0):
    counts, configurations = _counts(frame, name, parents)
    a = ess / configurations
    b = a / counts.shape[1]
    return (gammaln(a) - gammaln(a + counts.sum(1))).sum() + (
        gammaln(b + counts) - gammaln(b)
    ).sum()


def discrete_bic(frame, name, parents):
    counts, configurations = _counts(frame, name, parents)
    fit = xlogy(counts, counts / counts.sum(1, keepdims=True)).sum()
    return fit - configurations * (counts.shape[1] - 1) / 2 * math.log(len(frame))


def logistic_bic(frame, name, categories, measurements):
    """Without any ridge, so only for levels that do not separate."""
    levels, total = len(frame[name].cat.categories), 0.0
    scaled = (frame[measurements] - frame[measurements].mean()) / frame[measurements].std()
    for one, other in itertools.combinations_with_replacement(measurements, 2):
        scaled[one + other] = scaled[one] * scaled[other]
    cells = (
        frame.groupby(categories, observed=True).indices.values() if categories else [frame.index]
    )
    for rows in cells:
        design = np.column_stack([np.ones(len(rows)), scaled.loc[rows]])
        outcomes = np.eye(levels)[frame[name].cat.codes[rows]]

        def loss(flat, design=design, outcomes=outcomes):
            logs = log_softmax(design @ flat.reshape(-1, levels), axis=1)
            return -(outcomes * logs).sum(), (design.T @ (np.exp(logs) - outcomes)).ravel()

        total -= minimize(loss, np.zeros(design.shape[1] * levels), jac=True).fun
    configurations = math.prod(len(frame[parent].cat.categories) for parent in categories)
    return total - configurations * (levels - 1) * design.shape[1] / 2 * math.log(len(frame))
