"""Exact posteriors: over all DAGs on a few variables, or given an order on many."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from bayesnet._utils.arrays import Floats
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.parallel import Mapper, threads
from bayesnet._utils.validation import check_count, check_flag
from bayesnet.data.transforms.maps import invert_transform, log_slope
from bayesnet.samplers.exact.fixed_order import FixedOrder
from bayesnet.samplers.exact.prior import prior_only
from bayesnet.samplers.exact.sums import DagSums, OrderSums, sum_dags
from bayesnet.samplers.exact.whole import (
    check_target,
    edges_at_any_lag,
    variable_weights,
)
from bayesnet.samplers.problem import Problem, build_problem
from bayesnet.samplers.run.relations import likely_relations
from bayesnet.samplers.shared.subset_tables import subset_sums
from bayesnet.scores.base import FittedScore
from bayesnet.scores.row_groups import row_groups
from bayesnet.scores.target import Target

if TYPE_CHECKING:
    import xarray as xr

    from bayesnet.posterior.schema import Result


def exact_edge_probabilities(
    data: Any,
    score: Any = None,
    prior: Any = None,
    max_parents: int | None = None,
    order_prior: bool = False,
    order: Iterable[Any] | None = None,
    *,
    seed: int | None = 0,
    cores: int | None = None,
    **options: Any,
) -> xr.DataArray:
    """The posterior probability of each directed edge, with no Monte Carlo error.

    Parameters
    ----------
    data, score, prior, max_parents
        As in `sample`.
    order_prior : bool
        Use Friedman and Koller's prior, which weighs a DAG by its number of topological orders.
    order : list of column names, optional
        Sum only over the DAGs whose edges all point forwards in this order.
    seed : int, optional
        Used only to impute missing values, which it does as in `sample`. The result is then the
        mean over the `imputations`, by default 10, and its coordinate ``mcse`` is their error.
    cores : int, optional
        The number of threads.
    **options
        `knowledge`, `interventions`, `weights`, `lags`, `time`, `groups`, `categorical`, `missing`,
        `imputations` and `transform`, as in `sample`. With lags, an edge is one at any lag.

    Returns
    -------
    xarray.DataArray
        Dimensions ``(source, target)``. The attribute ``notes`` says how the data were taken.

    Raises
    ------
    ValueError
        For more than 22 variables, or 24 with `order_prior`. With `order`, for more than 10^8
        parent sets, however many variables there are.

    Examples
    --------
    >>> data, _ = bn.simulate(8, seed=1)
    >>> bn.exact_edge_probabilities(data).to_pandas().round(2)
    """
    problem = _problem(data, score, prior, max_parents, seed, options)
    order, lags = _once(order), problem.dataset.lags

    def edges(target: Target) -> Floats:
        if order is not None:
            return FixedOrder(_without_lags(target, lags), order, mapper).edges()
        if lags:
            check_flag("order_prior", order_prior)
            check_target(target, order_prior)
            weights, _ = variable_weights(target, mapper)
            return edges_at_any_lag(target, lags, weights, order_prior, mapper)
        return _all_dags(target, order_prior, mapper)[0].edges(mapper)

    with threads(cores) as mapper:
        return _labelled("edge", map(edges, problem.targets), problem)


def exact_markov_blanket_probabilities(
    data: Any,
    order: Iterable[Any] | None = None,
    *,
    score: Any = None,
    prior: Any = None,
    max_parents: int | None = None,
    seed: int | None = 0,
    cores: int | None = None,
    **options: Any,
) -> xr.DataArray:
    """The probability, given an order, that two variables are adjacent or share a child.

    The parameters are those of `exact_edge_probabilities`, and so is the layout of the result,
    which is symmetric.

    Raises
    ------
    ValueError
        If there is no `order`, or it allows more than 10^8 parent sets.

    Examples
    --------
    >>> bn.exact_markov_blanket_probabilities(data, order=list(data.columns))
    """
    if order is None:
        raise ValueError(
            "Markov blankets have a closed form only given an order. Pass order=, or use "
            'bn.markov_blanket_probabilities(bn.sample(data, method="exact")).'
        )
    problem = _problem(data, score, prior, max_parents, seed, options)
    order = _once(order)
    with threads(cores) as mapper:
        targets = (_without_lags(target, problem.dataset.lags) for target in problem.targets)
        found = (FixedOrder(target, order, mapper).blankets() for target in targets)
        return _labelled("markov_blanket", found, problem)


def log_marginal_likelihood(
    data: Any,
    score: Any = None,
    prior: Any = None,
    max_parents: int | None = None,
    order_prior: bool = False,
    order: Iterable[Any] | None = None,
    *,
    seed: int | None = 0,
    cores: int | None = None,
    **options: Any,
) -> float:
    """The log of the mean of exp(score) over DAGs from the prior, in nats.

    The prior is normalised over the DAGs that the parent limit, the knowledge and `order` allow,
    so a difference between two of these is a log Bayes factor. It is in the data's own
    units, whatever was standardised or transformed, so scores that take the same columns as
    categories can be compared. BIC and its relatives give their approximation of it.
    With missing values it is the mean over the completed data sets.

    The parameters and limits are those of `exact_edge_probabilities`.

    Examples
    --------
    >>> bn.log_marginal_likelihood(data, order=list(data)) - bn.log_marginal_likelihood(data)
    """
    problem = _problem(data, score, prior, max_parents, seed, options)
    order, design = _once(order), problem.dataset.describe().get("design", {})
    for name in (name for name in ("lags", "groups", "time") if design.get(name)):
        raise OptionError(name, "changes which data are explained, so no evidence would compare.")

    def log_total(target: Target) -> float:
        if order is not None:
            return FixedOrder(target, order, mapper).log_total()
        summed, offset = _all_dags(target, order_prior, mapper)
        return summed.log_total + offset

    with threads(cores) as mapper:
        totals = [log_total(x) + _to_data_units(x.fitted) for x in problem.targets]
        first = problem.targets[0]
        idle = np.flatnonzero(first.fitted.idle).tolist()
        stand_ins = sum(first.subset_weights(node, [])[0] - first.size_terms[0] for node in idle)
        return float(np.mean(totals) - stand_ins) - log_total(prior_only(first))


def sample_given_order(
    data: Any,
    order: Iterable[Any],
    *,
    score: Any = None,
    prior: Any = None,
    max_parents: int | None = None,
    chains: int = 4,
    draws: int = 1000,
    seed: int | None = None,
    cores: int | None = None,
    **options: Any,
) -> Result:
    """Draw independent DAGs from the posterior given an order.

    Parameters
    ----------
    chains, draws : int
        The shape of the result. Every draw is independent.
    seed : int, optional
        One seed gives the same draws with any number of cores.
    data, order, score, prior, max_parents, cores, **options
        As in `exact_edge_probabilities`.

    Returns
    -------
    InferenceData or DataTree
        Laid out like the result of `sample`, so that every feature works on it.

    Examples
    --------
    >>> bn.path_probabilities(bn.sample_given_order(data, list(data.columns), seed=1))
    """
    from bayesnet.posterior.mixing.stopping_rule import assess
    from bayesnet.posterior.schema import build_result

    began = time.perf_counter()
    check_count("chains", chains, 1)
    check_count("draws", draws, 1)
    seed = int(np.random.default_rng().integers(2**63)) if seed is None else seed
    problem = _problem(data, score, prior, max_parents, seed, options)
    order, names, count = _once(order), problem.dataset.names, len(problem.targets)
    draws += -draws % count  # so that the imputations weigh the same
    parents = np.empty((chains, draws, len(names), problem.targets[0].max_parents), np.int16)
    log_score, rng = np.empty((chains, draws)), np.random.default_rng(seed).spawn(2)[1]
    with threads(cores) as mapper:
        for index, target in enumerate(problem.targets):
            posterior = FixedOrder(target, order, mapper)
            drawn, weights = posterior.draws(chains * draws // count, rng)
            parents[:, index::count] = drawn.reshape(chains, -1, *drawn.shape[1:])
            log_score[:, index::count] = weights.reshape(chains, -1)
    settings = problem.describe() | {
        "method": "exact",
        "order": [names[node] for node in posterior.order[target.parent_only :]],
        "order_prior": False,
        "precision": 0.5 / np.sqrt(chains * draws),
        "seed": seed,
        "sweeps": draws,
        "stop_reason": "exact",
        "converged": True,
        "relations": likely_relations(problem.targets[0].fitted, parents),
        "seconds": time.perf_counter() - began,
    }
    stats = None
    if count > 1:  # the imputations' error is held to the default precision of `sample`
        labels, precision = np.arange(draws) % count, max(0.5 / (chains * draws) ** 0.5, 0.02)
        found = assess(parents, log_score, precision=precision, imputation=labels, independent=True)
        settings |= {"precision": precision, "converged": found.converged}
        stats = {"imputation": ("draw", labels)}
    accepted = np.ones_like(log_score)
    log_prior = target.log_prior(parents)
    return build_result(
        names,
        parents,
        log_score,
        accepted,
        settings=settings,
        log_prior=log_prior,
        extra_stats=stats,
    )


def _problem(
    data: Any, score: Any, prior: Any, limit: int | None, seed: int | None, options: dict[str, Any]
) -> Problem:
    if seed is not None:
        check_count("seed", seed, 0)
    return build_problem(data, score=score, prior=prior, max_parents=limit, seed=seed, **options)


def _to_data_units(fitted: FittedScore) -> float:
    """The score's omitted constant, and the log Jacobian of any transforms."""
    total, dataset = fitted.omitted_constant(), fitted.dataset
    if dataset is None or not dataset.transforms:
        return total
    groups, weights = row_groups(dataset)
    weights = (
        weights * (getattr(fitted.score, "effective_sample_size", None) or dataset.n) / dataset.n
    )
    for name, transform in dataset.transforms.items():
        node = dataset.names.index(name)
        values = invert_transform(transform, dataset.table[:, node])
        total += float(weights[groups[node]] @ log_slope(transform, values))
    return total


def _without_lags(target: Target, lags: int) -> Target:
    if lags:
        raise OptionError("lags", "has no closed form given an order. Use sample_given_order.")
    return target


def _once(order: Any) -> Any:
    """An iterator would be spent on the first imputation."""
    return list(order) if hasattr(order, "__next__") else order


def _all_dags(
    target: Target, order_prior: bool, mapper: Mapper
) -> tuple[OrderSums | DagSums, float]:
    check_flag("order_prior", order_prior)
    check_target(target, order_prior)
    weights, offset = variable_weights(target, mapper)
    return sum_dags(subset_sums(weights, mapper), order_prior, mapper), offset


def _labelled(name: str, matrices: Iterable[Floats], problem: Problem) -> xr.DataArray:
    import xarray as xr

    labels = np.array(problem.dataset.own_names, dtype=object)
    attrs = {
        "max_parents": problem.targets[0].max_parents,
        "notes": " ".join(problem.dataset.notes),
    }
    dims, count = ("source", "target"), len(problem.targets)
    total, squares = np.zeros((2, len(labels), len(labels)))
    for matrix in (x[: len(labels), : len(labels)] for x in matrices):
        total, squares = total + matrix, squares + matrix**2
    coords: dict[str, Any] = dict.fromkeys(dims, labels)
    if count > 1:
        variance = np.maximum(squares - total**2 / count, 0) / (count - 1)
        coords["mcse"] = (dims, np.sqrt(variance / count))
    return xr.DataArray(total / count, coords, dims, name, attrs)
