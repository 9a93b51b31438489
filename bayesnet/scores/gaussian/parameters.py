"""The posterior of a family's parameters, given its parents, under a score's own prior."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Floats, Ints, Parents
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import Score
from bayesnet.scores.categorical.score import BDeu, level_counts
from bayesnet.scores.gaussian.moments import moments_of
from bayesnet.scores.gaussian.score import BGe, PenalizedScore
from bayesnet.scores.row_groups import row_groups


def distinct_families(parents: Parents) -> tuple[Parents, Ints]:
    """The distinct sets among one node's (draw, slot) parent lists, and which each draw has."""
    lists = np.ascontiguousarray(-np.sort(-parents, axis=1))
    keys = lists.view(f"V{lists.itemsize * lists.shape[1]}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)
    return lists[first, : (lists >= 0).any(axis=0).sum()], which


class Regressions:
    """Normal-inverse-gamma posteriors of linear regressions.

    With R the posterior's matrix of second moments, c the child and P its parents, the noise
    variance is R[c, c | P] / chi-squared, and the slopes are normal about R[P, P]^-1 R[P, c] with
    covariance variance * R[P, P]^-1. Under BGe, R is the score's own. BIC and
    its relatives have no prior, and get the flat one, which gives the usual t intervals.

    Attributes
    ----------
    deviations : array
        The standard deviation of each variable.
    """

    def __init__(self, dataset: Dataset, score: Score | None) -> None:
        plain = moments_of(dataset)
        self.deviations = plain.scales
        size = getattr(score, "effective_sample_size", None)
        n = plain.counts * (1 if size is None else size / dataset.n)
        # A flat prior is improper for collinear parents, and for a node that was always set.
        if isinstance(score, PenalizedScore) and not score.singularity_lambda and n.min() > 1:
            self._moments, self._factors = plain.precomputed(), n - 1
            self._origins, self._units, self._means = plain.centres, plain.scales, plain.means
            self._mean_weights, self._freedom, self._per_parent = n, (n - 1)[plain.groups], -1
            return
        prior = score if isinstance(score, BGe) else BGe(effective_sample_size=size)
        fitted: Any = prior.fit(dataset)
        self._moments, self._factors = fitted.moments, np.ones(len(n))
        self._origins = plain.centres * prior.standardize
        self._units = fitted.moments.scales * (plain.scales if prior.standardize else 1)
        self._mean_weights = n + prior.alpha_mu
        self._means = (
            fitted.moments.shifts * np.sqrt(n / prior.alpha_mu / self._mean_weights)[:, None]
        )
        self._freedom, self._per_parent = 2 * fitted.form.slopes, 1

    def draw_slopes(self, node: int, parents: Parents, rng: np.random.Generator) -> Floats:
        """One draw of the slopes, in the data's units, for each of the (draw, slot) lists."""
        sets, which = distinct_families(parents)
        inverse, fit, spread, freedom = self._solve(node, sets)
        noise = spread[which] / np.sqrt(rng.chisquare(freedom[which]))
        whitened = fit[which] + noise[:, None] * rng.standard_normal((len(which), sets.shape[1]))
        drawn = np.einsum("dji,dj->di", inverse[which], whitened)
        drawn *= (self._units[node] / self._units[sets] * (sets >= 0))[which]
        slopes = np.zeros(parents.shape)
        slots = np.argsort(-parents, axis=1)[:, : sets.shape[1]]
        np.put_along_axis(slopes, slots, drawn, axis=1)
        return slopes

    def log_densities(self, node: int, sets: Parents, rows: Floats) -> Floats:
        """Student's t density of the node's value in each new row, as (set, row)."""
        group = self._moments.groups[node]
        used = np.unique(np.append(sets[sets >= 0], node))
        scaled = (rows[:, used] - self._origins[used]) / self._units[used]
        centred = scaled - self._means[group, used]
        columns = dict(zip(used, np.ascontiguousarray(centred.T), strict=True))
        densities = np.empty((len(sets), len(rows)))
        for out, members, inverse, fit, spread, freedom in zip(
            densities, sets, *self._solve(node, sets), strict=True
        ):
            given = np.reshape([columns[x] for x in members if x >= 0], (-1, len(rows)))
            whitened = inverse[:, : len(given)] @ given
            leverage = 1 / self._mean_weights[group] + np.einsum("ij,ij->j", whitened, whitened)
            width = spread**2 * (1 + leverage)
            error = columns[node] - fit @ whitened
            out[:] = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
            out -= (np.log(math.pi * width) + (freedom + 1) * np.log1p(error**2 / width)) / 2
        return densities - math.log(self._units[node])

    def _solve(self, node: int, sets: Parents) -> tuple[Floats, Floats, Floats, Floats]:
        """For each set, with R[P, P] = L L': L^-1, L^-1 R[P, c], sqrt(R[c, c | P]), the freedom."""
        group, width = self._moments.groups[node], sets.shape[1]
        families = np.column_stack((sets, np.full(len(sets), node)))
        used, real = np.unique(families[families >= 0]), families >= 0
        block = self._factors[group] * self._moments.block(group, used)
        places = np.searchsorted(used, families)
        # Padding stands for parents that are unrelated to everything.
        pairs = real[:, :, None] & real[:, None]
        root: np.ndarray = np.linalg.cholesky(
            np.where(pairs, block[places[:, :, None], places[:, None]], np.eye(width + 1))
        )
        freedom = self._freedom[node] + self._per_parent * (sets >= 0).sum(axis=1)
        return np.linalg.inv(root[:, :-1, :-1]), root[:, -1, :-1], root[:, -1, -1], freedom


class Tables:
    """Dirichlet posteriors of conditional probability tables.

    The prior is BDeu's. A score without one gets that of `BDeu()`.
    """

    def __init__(self, dataset: Dataset, score: Score | None) -> None:
        size = getattr(score, "effective_sample_size", None)
        self._groups, weights = row_groups(dataset)
        self._weights = weights * (1 if size is None else size / dataset.n)
        self._ess = (score if isinstance(score, BDeu) else BDeu()).ess
        self._levels, self._table = level_counts(dataset), dataset.table

    def log_densities(self, node: int, sets: Parents, rows: Floats) -> Floats:
        """The probability of the node's level in each new row, as (set, row)."""
        weights, levels = self._weights[self._groups[node]], self._levels[node]
        old, used = len(weights), np.unique(np.append(sets[sets >= 0], node))
        codes = {x: np.append(self._table[:, x], rows[:, x]).astype(np.int64) for x in used}
        densities = np.empty((len(sets), len(rows)))
        for out, members in zip(densities, sets, strict=True):
            context, prior, span = np.zeros(old + len(rows), np.int64), self._ess, 1
            for parent in members[members >= 0]:
                context = context * self._levels[parent] + codes[parent]
                prior, span = prior / self._levels[parent], span * self._levels[parent]
                if span > len(context):  # number only the combinations that occur
                    context, span = pd.factorize(context)[0], len(context)
            cell = context * levels + codes[node]
            hits = np.bincount(cell[:old], weights, cell.max() + 1)[cell[old:]]
            trials = np.bincount(context[:old], weights, span)[context[old:]]
            out[:] = np.log((hits + prior / levels) / (trials + prior))
        return densities
