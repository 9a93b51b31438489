"""The maximum-likelihood fit of a linear Gaussian MAG, and its BIC."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.validation import check_count, check_number
from bayesnet.data.preparing import prepare
from bayesnet.graphs.ancestral.legality import is_legal_mag
from bayesnet.graphs.ancestry import components
from bayesnet.graphs.marks import ARROW, NONE, Marks
from bayesnet.graphs.mixed_graph import (
    MixedGraph,
    as_mixed,
    both_ends,
    directed_edges,
    parent_lists,
)
from bayesnet.scores.ancestral.kernels import ERRORS, SINGULAR, SLOPES, UNCONVERGED, fit_district
from bayesnet.scores.observational import complete, correlation_of

if TYPE_CHECKING:
    import networkx as nx


class FitError(ValueError):
    """A MAG could not be fitted."""


@dataclass(frozen=True, eq=False)
class MagFit:
    """A fitted MAG. The matrices are labelled, and in the units of the data.

    Attributes
    ----------
    covariance
        The covariance that the model implies.
    coefficients
        The slope of each directed edge, as [source, target].
    error_covariance
        Zero off the diagonal, except on bidirected edges.
    parameters
        The number of variables plus the number of edges.
    """

    covariance: pd.DataFrame
    coefficients: pd.DataFrame
    error_covariance: pd.DataFrame
    log_likelihood: float
    parameters: int
    n: float

    def bic(self, penalty_discount: float = 1.0) -> float:
        """L - c (p + edges) log(n) / 2, in nats: half of Tetrad's figure. Higher is better."""
        return _bic(self.log_likelihood, self.parameters, self.n, penalty_discount)


def ricf(
    mag: MixedGraph | nx.DiGraph, data: Any, *, tolerance: float = 1e-8, max_sweeps: int = 1000
) -> MagFit:
    """Fit a linear Gaussian MAG by residual iterative conditional fitting.

    Parameters
    ----------
    mag : MixedGraph or networkx.DiGraph
        A MAG of directed and bidirected edges, or a DAG. For a PAG, use `pag_to_mag` first.
    data : DataFrame, 2-D array, path or Covariance
        Complete and continuous. The sample covariance has divisor n - 1.
    tolerance : float
        A district has converged when a sweep moves its standardized parameters by less in total.
    max_sweeps : int

    Raises
    ------
    ValueError
        If the graph is not such a MAG, or the fit is singular or does not converge.

    References
    ----------
    Drton and Richardson (2004), Iterative conditional fitting for Gaussian ancestral graph models.
    """
    check_number("tolerance", tolerance, 0)
    check_count("max_sweeps", max_sweeps, 1)
    graph = as_mixed(mag)
    if not (legality := is_legal_mag(graph)):
        raise ValueError(f"The graph is not a MAG: {legality.reason}.")
    if isinstance(data, pd.DataFrame):
        data = data.loc[:, data.columns.map(str).isin(graph.names)]
    packed = MagLikelihood.of(data, graph.names)
    packed.tolerance, packed.max_sweeps = float(tolerance), int(max_sweeps)
    return packed.fit(graph.marks)


class District(NamedTuple):
    """The fit of one district, on the scale of correlations, or why there is none."""

    members: list[int]
    columns: list[int]  # the members, then their other parents
    slopes: Floats
    errors: Floats
    parameters: int
    log_likelihood: float
    failure: str | None


# By the members and the edges into them.
Districts = dict[tuple[object, ...], District]


class MagLikelihood:
    """Fits MAGs to one sample.

    The likelihood is a product over districts, the sets joined by bidirected edges, and each is
    fitted once: a graph that differs from an earlier one costs only the districts that changed.
    """

    def __init__(self, names: Sequence[str], correlation: Floats, scales: Floats, n: float) -> None:
        self.names, self.correlation, self.scales, self.n = names, correlation, scales, n
        self.tolerance, self.max_sweeps = 1e-8, 1000
        self._fitted: Districts = {}

    @staticmethod
    def of(data: Any, names: Sequence[str]) -> MagLikelihood:
        """The model for the variables `names` of `data`."""
        dataset = complete(prepare(data, columns="numbers"))
        if absent := [name for name in names if name not in dataset.names]:
            raise ValueError(f"The data for the fit lack {quoted(absent)}.")
        correlation, scales = correlation_of(dataset, "RICF")
        order = [dataset.names.index(name) for name in names]
        return MagLikelihood(names, correlation[np.ix_(order, order)], scales[order], dataset.n)

    def districts(self, mag: Marks) -> Districts:
        """Fit the districts that have not been seen before, and return all."""
        directed = directed_edges(mag)
        symmetric = (mag == mag.T) & (mag != NONE)
        incoming = np.packbits(np.hstack((mag.T == ARROW, symmetric)), axis=1)
        found = {}
        for members in components(symmetric):
            key = (*members, *(incoming[node].tobytes() for node in members))
            if key not in self._fitted:
                self._fitted[key] = self._fit_district(members, mag, directed)
            found[key] = self._fitted[key]
        return found

    def bic(self, districts: Collection[District], penalty_discount: float) -> float:
        """These districts' share of the BIC, in nats. Raises `FitError` if one has no fit."""
        parameters = sum(district.parameters for district in districts)
        return _bic(_log_likelihood(districts), parameters, self.n, penalty_discount)

    def bic_change(self, before: Districts, after: Districts, penalty_discount: float) -> float:
        """The difference in BIC. A district that both have cancels, even if it has no fit."""
        gained = [district for key, district in after.items() if key not in before]
        lost = [district for key, district in before.items() if key not in after]
        return self.bic(gained, penalty_discount) - self.bic(lost, penalty_discount)

    def fit(self, mag: Marks) -> MagFit:
        """The whole fit. Raises `FitError` if there is none."""
        districts = self.districts(mag).values()
        likelihood = _log_likelihood(districts)
        slopes, errors = np.zeros((2, len(mag), len(mag)))
        for district in districts:
            slopes[np.ix_(district.members, district.columns)] = district.slopes
            errors[np.ix_(district.members, district.members)] = district.errors
        effects = np.linalg.inv(np.eye(len(mag)) - slopes)
        units = np.outer(self.scales, self.scales)
        coefficients = slopes.T * self.scales / self.scales[:, None]
        covariance, coefficients, errors = (
            pd.DataFrame(matrix, index=list(self.names), columns=list(self.names))
            for matrix in (effects @ errors @ effects.T * units, coefficients, errors * units)
        )
        parameters = sum(district.parameters for district in districts)
        return MagFit(covariance, coefficients, errors, likelihood, parameters, self.n)

    def _fit_district(self, members: list[int], mag: Marks, directed: Flags) -> District:
        outside = set(np.nonzero(directed[:, members])[0].tolist()).difference(members)
        columns, size = [*members, *sorted(outside)], len(members)
        grid = np.ix_(columns, columns)
        marks = mag[grid]
        parents = parent_lists(directed[grid])[:size]
        spouses = parent_lists(both_ends(marks, ARROW))[:size]
        square, wide = np.zeros((3, size, size)), np.zeros((2, size, len(columns)))
        gram = np.empty((parents.shape[1] + spouses.shape[1] + 1,) * 2)
        sweeps, deviance = fit_district(
            self.correlation[grid], parents, spouses, square, wide, gram, np.empty(size),
            self.tolerance, self.max_sweeps,
        )  # fmt: skip
        problem = None
        if size > 1 and spouses.max() < 0:
            problem = "cannot fit the undirected edges"
        elif sweeps == UNCONVERGED:
            problem = f"did not converge in {self.max_sweeps} sweeps"
        elif sweeps == SINGULAR or not math.isfinite(deviance):
            problem = "is singular"
        failure = problem and f"RICF {problem} among {quoted(self.names[k] for k in members)}"
        deviance += size * math.log(2 * math.pi) + 2 * float(np.log(self.scales[members]).sum())
        parameters = size + int((parents >= 0).sum() + (spouses >= 0).sum() // 2)
        slopes, errors = wide[SLOPES].copy(), square[ERRORS].copy()
        return District(
            members, columns, slopes, errors, parameters, -self.n / 2 * deviance, failure
        )


def _log_likelihood(districts: Collection[District]) -> float:
    for district in districts:
        if district.failure:
            raise FitError(district.failure)
    return math.fsum(district.log_likelihood for district in districts)


def _bic(log_likelihood: float, parameters: int, n: float, penalty_discount: float) -> float:
    return log_likelihood - penalty_discount * parameters * math.log(n) / 2
