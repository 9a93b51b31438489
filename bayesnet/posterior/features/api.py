"""Posterior probabilities of the features of a graph, each with its Monte Carlo error."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesnet._utils.name_lists import quoted
from bayesnet._utils.validation import check_count, check_probability
from bayesnet.graphs.ancestral.lists import canonical_dags
from bayesnet.graphs.compelled import compelled_slots
from bayesnet.graphs.sorting import topological_orders
from bayesnet.posterior.draws import Estimate, Sample
from bayesnet.posterior.features.confounding import mag_edge_table
from bayesnet.posterior.features.directions import DIRECTION, GROUNDS, directions_of
from bayesnet.posterior.features.indicators import (
    commonest_sets,
    family_members,
    keep_slots,
    path_blocks,
    v_structure_blocks,
)
from bayesnet.posterior.features.kernels import (
    FIRST,
    GIVEN,
    SECOND,
    mark_separated,
)
from bayesnet.posterior.features.lags import cyclic_path_blocks, repeated_in_time, with_lag_column
from bayesnet.posterior.mixing.kernels import ADJACENCY, BLANKET, EDGE
from bayesnet.posterior.mixing.rhat_ess import indicator_mixing, pair_mixing
from bayesnet.posterior.networks import Dags, Mags
from bayesnet.posterior.schema import Result, edge_labels, edge_presence, parents_of

Names = Hashable | Iterable[Hashable]


def edge_probabilities(idata: Result) -> xr.DataArray:
    """The probability of each directed edge.

    Parameters
    ----------
    idata : result of `sample`

    Returns
    -------
    xarray.DataArray
        Dimensions ``(source, target)``. The coordinate ``mcse`` holds each probability's Monte
        Carlo standard error. For a run with lags, this and the other matrices mean "at any lag",
        and the diagonal is about each variable's own past.

    Warns
    -----
    ConvergenceWarning, ParentLimitWarning
        As every feature does, if the run has not converged or its parent limit binds.

    Examples
    --------
    >>> edge = bn.edge_probabilities(idata).sel(source="salt", target="blood_pressure")
    >>> float(edge), float(edge.mcse)
    """
    return _relation(Sample.of(idata, mags=True, lags=True), "edge", EDGE)


def adjacency_probabilities(idata: Result) -> xr.DataArray:
    """The probability that two variables are joined by an edge, in either direction.

    Returns
    -------
    xarray.DataArray
        Symmetric, and laid out like `edge_probabilities`.
    """
    return _relation(Sample.of(idata, mags=True, lags=True), "adjacency", ADJACENCY)


def markov_blanket_probabilities(idata: Result) -> xr.DataArray:
    """The probability that two variables are adjacent or share a child.

    In a MAG it is that a path of colliders joins them.

    Returns
    -------
    xarray.DataArray
        Symmetric, and laid out like `edge_probabilities`.
    """
    return _relation(Sample.of(idata, mags=True, lags=True), "markov_blanket", BLANKET)


def path_probabilities(idata: Result) -> xr.DataArray:
    """The probability of a directed path from source to target: that source is an ancestor.

    Returns
    -------
    xarray.DataArray
        Laid out like `edge_probabilities`. The diagonal is zero, unless there are lags.
    """
    sample = Sample.of(idata, mags=True, lags=True).at_any_lag()
    blocks = cyclic_path_blocks if sample.lags else path_blocks
    return sample.matrix("path", blocks(sample.parents, sample.timeline))


def compelled_probabilities(idata: Result) -> xr.DataArray:
    """The probability that an edge is present, and directed so in every equivalent DAG.

    Equivalence takes the run's interventions into account, but not its background knowledge: an
    edge that only tiers direct is reversible, because the data could not tell its direction.

    Returns
    -------
    xarray.DataArray
        Laid out like `edge_probabilities`.
    """
    return _essential(Sample.of(idata, lags=True), compelled=True)


def reversible_probabilities(idata: Result) -> xr.DataArray:
    """The probability that two variables are joined by an undirected edge of the CPDAG.

    With `compelled_probabilities` in both directions, it adds up to the adjacency's probability.

    Returns
    -------
    xarray.DataArray
        Symmetric, and laid out like `edge_probabilities`.
    """
    return _essential(Sample.of(idata, lags=True), compelled=False)


def edge_table(
    idata: Result, threshold: float = 0.05, *, direction: float = DIRECTION
) -> pd.DataFrame:
    """One row for each pair of variables, with adjacency and direction apart.

    Parameters
    ----------
    idata : result of `sample`
    threshold : float
        Leave out pairs that are less likely to be adjacent, and those that never are.
    direction : float
        The share of an adjacency that must be identified for it to count as directed.

    Returns
    -------
    pandas.DataFrame
        ``source`` and ``target`` name the pair in its likelier direction. ``adjacency`` is the sum
        of ``forward`` (source to target) and ``backward``. ``identified`` is the part of
        ``forward`` in which the data or the knowledge fix that direction. Each has a column
        ``*_mcse``. If ``identified`` reaches the share `direction`, ``directed_by`` says what
        it rests on: "v-structures", "interventions", the "form" of the relation or "knowledge".
        Otherwise it is "nothing". ``strength`` runs from 0 to 1, like a partial correlation.
        ``sign`` is 1 or -1, or 0 if the relation does not simply rise or fall, and ``form`` is a
        word for its shape. The likeliest adjacency comes first. A run with lags has a row for each
        ``lag`` of a pair, and its lagged edges are directed by "time".

        With `confounders`, ``adjacency`` also includes ``confounded`` (source <-> target).
        ``visible`` is the part of ``forward`` that no hidden cause can accompany, and ``marks``
        is the likeliest edge of the PAG, with its ``marks_probability``.
    """
    check_probability("threshold", threshold)
    check_probability("direction", direction)
    sample = Sample.of(idata, mags=True, lags=True)
    if sample.spouses is not None:
        return mag_edge_table(sample, threshold, direction)
    pairs, mixing = sample.pairs(ADJACENCY)
    kept = np.lexsort(pairs.T[::-1])
    kept = kept[mixing.mean[kept] >= threshold]
    directions = directions_of(sample)
    mean, error = directions.edge.values, directions.edge["mcse"].values
    a, b = pairs[kept].T
    source, target = np.where(mean[a, b] >= mean[b, a], (a, b), (b, a))
    columns = {
        "source": sample.labels(source),
        "target": sample.labels(target),
        "adjacency": mixing.mean[kept],
        "adjacency_mcse": mixing.total_error[kept],
        "forward": mean[source, target],
        "forward_mcse": error[source, target],
        "backward": mean[target, source],
        "backward_mcse": error[target, source],
        "identified": directions.identified.values[source, target],
        "identified_mcse": directions.identified["mcse"].values[source, target],
        "directed_by": np.array(GROUNDS, object)[directions.grounds(direction)[source, target]],
    }
    if "relations" in sample.settings:
        columns |= _relations(sample.settings["relations"], columns["source"], columns["target"])
    return sample.table(with_lag_column(sample, columns, source), by="adjacency")


def _relations(stored: list[list[Any]], sources: Any, targets: Any) -> dict[str, Any]:
    """The strength, sign and form of each pair, from its reverse if only that was measured."""
    known = {(target, source): rest for source, target, *rest in stored}
    known |= {(source, target): rest for source, target, *rest in stored}
    rows = [known.get(pair, (np.nan, np.nan, "")) for pair in zip(sources, targets, strict=True)]
    kinds = {"strength": float, "sign": float, "form": object}
    return {name: np.array([x[i] for x in rows], kinds[name]) for i, name in enumerate(kinds)}


def v_structure_probabilities(idata: Result, threshold: float = 0.05) -> pd.DataFrame:
    """The v-structures ``left --> collider <-- right``, where left and right are not adjacent.

    Parameters
    ----------
    idata : result of `sample`
    threshold : float
        Leave out those that are less likely, and those in no draw.

    Returns
    -------
    pandas.DataFrame
        Columns ``left``, ``collider``, ``right``, ``probability`` and ``mcse``; likeliest first.
    """
    check_probability("threshold", threshold)
    sample = Sample.of(idata, lags=True)
    parents = repeated_in_time(sample) if sample.lags else sample.parents
    blocks = v_structure_blocks(parents, sample.timeline, threshold)
    triples, mixing = pair_mixing(blocks, sample.timeline)
    collider, left, right = sample.labels(triples.T)
    names = {"left": left, "collider": collider, "right": right}
    columns = names | {"probability": mixing.mean, "mcse": mixing.total_error}
    present = triples[:, 0] < len(sample.variables)
    return sample.table({name: values[present] for name, values in columns.items()})


def parent_sets(idata: Result, node: Hashable, top: int | None = 10) -> pd.DataFrame:
    """The likeliest parent sets of a variable.

    Parameters
    ----------
    idata : result of `sample`
    node : name
    top : int or None
        How many to list. None lists all that occur.

    Returns
    -------
    pandas.DataFrame
        Columns ``parents`` (tuples of names), ``probability`` and ``mcse``; likeliest first.
    """
    return _likeliest_sets(Sample.of(idata, mags=True, lags=True), node, top, "parents")


def markov_blankets(idata: Result, node: Hashable, top: int | None = 10) -> pd.DataFrame:
    """The likeliest Markov blankets of a variable: parents, children and children's parents.

    The parameters are those of `parent_sets`.

    Returns
    -------
    pandas.DataFrame
        Columns ``blanket`` (tuples of names), ``probability`` and ``mcse``; likeliest first.
    """
    return _likeliest_sets(
        Sample.of(idata, mags=True, lags=True).at_any_lag(), node, top, "blanket"
    )


def d_separation_probability(idata: Result, x: Names, y: Names, given: Names = ()) -> Estimate:
    """The probability that `x` and `y` are d-separated by `given`, or in MAGs m-separated.

    Parameters
    ----------
    idata : result of `sample`
    x, y, given : name or list of names

    Returns
    -------
    float
        With its Monte Carlo standard error as the attribute ``mcse``.

    Raises
    ------
    ValueError
        If a name is unknown or in two of the sets, or if `x` or `y` is empty.
    """
    sample = Sample.of(idata, mags=True)
    parents = sample.parents
    if sample.spouses is not None:
        parents = canonical_dags(parents, sample.spouses)
    roles = np.zeros(parents.shape[1], np.int64)
    for role, names in ((FIRST, x), (SECOND, y), (GIVEN, () if given is None else given)):
        nodes = sample.nodes(names)
        if not nodes and role != GIVEN:
            raise ValueError("x and y must each name at least one variable.")
        if repeated := [sample.names[node] for node in nodes if roles[node]]:
            raise ValueError(f"x, y and given must not overlap, but share {quoted(repeated)}.")
        roles[nodes] = role
    separated = np.empty(len(sample.parents), np.bool_)
    leader = np.empty(len(roles) + 2, np.int64)
    mark_separated(parents, topological_orders(parents), roles, leader, separated)
    return sample.mean(separated)


def probability(idata: Result, predicate: Callable[[Any], object]) -> Estimate:
    """The probability of any statement about the graph.

    Parameters
    ----------
    idata : result of `sample`
    predicate : function
        Takes a networkx.DiGraph, or with `confounders` a MixedGraph, and returns whether the
        statement holds in it.

    Returns
    -------
    float
        With its Monte Carlo standard error as the attribute ``mcse``.

    Examples
    --------
    >>> bn.probability(idata, lambda g: g.in_degree("age") == 0)
    """
    sample = Sample.of(idata, mags=True, lags=True)
    return sample.mean([_truth(predicate(graph)) for graph in _graphs(sample)])


def expectation(idata: Result, function: Callable[[Any], float]) -> Estimate:
    """The posterior mean of any number computed from the graph.

    Parameters
    ----------
    idata : result of `sample`
    function : function
        Takes a networkx.DiGraph, or with `confounders` a MixedGraph, and returns a number.

    Returns
    -------
    float
        With its Monte Carlo standard error as the attribute ``mcse``.
    """
    sample = Sample.of(idata, mags=True, lags=True)
    return sample.mean([float(function(graph)) for graph in _graphs(sample)])


def dags(idata: Result) -> Dags:
    """The draws, chain after chain.

    Returns
    -------
    sequence of networkx.DiGraph
        Each has every variable as a node. They are built on demand, so the sequence is small.
    """
    sample = Sample.of(idata, lags=True)
    return Dags(sample.names, sample.parents)


def edge_draws(idata: Result, edges: Iterable[tuple[Hashable, Hashable]]) -> xr.DataArray:
    """Whether each draw has each of some edges, for ArviZ's diagnostics and plots.

    Parameters
    ----------
    idata : result of `sample`
    edges : list of (source, target) pairs

    Returns
    -------
    xarray.DataArray
        Laid out like ``posterior.has_edge``: int8, with dimensions ``(chain, draw, edge)``.
    """
    sample = Sample.of(idata, warn=False, mags=True, lags=True)
    pairs = [sample.nodes(edge) for edge in edges]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("edges must be a list of (source, target) pairs.")
    numbered = np.array(pairs, np.int64).reshape(-1, 2)
    present, size = edge_presence(parents_of(idata), numbered), len(sample.variables)
    for shift in range(size, len(sample.names), size):  # a plain name stands for any lag
        earlier = numbered + (numbered < size) * [shift, 0]
        present |= edge_presence(parents_of(idata), earlier)
    coords = {dim: np.atleast_1d(idata["graphs"][dim]) for dim in ("chain", "draw")}
    coords["edge"] = edge_labels(sample.names, numbered)
    return xr.DataArray(present, coords, list(coords), "has_edge")


def _relation(sample: Sample, name: str, relation: int) -> xr.DataArray:
    sample = sample.at_any_lag()
    return sample.matrix(name, sample.pack(relation), symmetric=relation != EDGE)


def _graphs(sample: Sample) -> Dags | Mags:
    if sample.spouses is None:
        return Dags(sample.names, sample.parents)
    return Mags(sample.names, sample.parents, sample.spouses)


def _essential(sample: Sample, *, compelled: bool) -> xr.DataArray:
    kept = compelled_slots(sample.parents, sample.regimes) == compelled
    name, relation = ("compelled", EDGE) if compelled else ("reversible", ADJACENCY)
    return _relation(replace(sample, parents=keep_slots(sample.parents, kept)), name, relation)


def _likeliest_sets(sample: Sample, node: Hashable, top: int | None, column: str) -> pd.DataFrame:
    if top is not None:
        check_count("top", top, 1)
    if sample.node(node) >= len(sample.variables):
        raise ValueError(f"{node!r} is a lagged copy. Ask about the variable itself.")
    lists = sample.lists(BLANKET if column == "blanket" else EDGE)
    members = family_members(lists, sample.node(node), blanket=column == "blanket")
    sets, bits = commonest_sets(members, sample.timeline, top)
    mixing = indicator_mixing(bits, sample.timeline)
    names = sample.labels(...)
    labelled = [tuple(names[flags]) for flags in sets]
    return sample.table({column: labelled, "probability": mixing.mean, "mcse": mixing.total_error})


def _truth(answer: object) -> bool:
    if answer is None or (isinstance(answer, Real) and answer not in (0, 1)):
        raise ValueError(
            f"The predicate returned {answer!r}, not True or False. "
            "For the mean of a number, use bayesnet.expectation."
        )
    return bool(answer)
