"""BOSS, the best-order score search (Andrews et al. 2023), with iterated local search."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import replace
from statistics import fmean
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Ints, Parents
from bayesnet._utils.parallel import available_cores
from bayesnet._utils.validation import check_count
from bayesnet.data.ordering import data_order
from bayesnet.graphs.knowledge import as_knowledge
from bayesnet.graphs.lagged_knowledge import about, at_each_lag
from bayesnet.scores.registry import load_data
from bayesnet.scores.target import Target, build_targets, varying_part
from bayesnet.search.boss.bes import backward_search, graph_weight
from bayesnet.search.boss.best_parents import TOLERANCE
from bayesnet.search.boss.run import Climb, SearchSpace, is_dear_to_search
from bayesnet.search.imputation.imputer import impute

if TYPE_CHECKING:
    from bayesnet.search.boss.result import ScoredDag

# A search's weight and graph; no graph if it was stopped before it began.
Optimum = tuple[float, Parents | None]

_IMPUTATIONS = 5
# Smaller problems get as many kicks as one of this many variables, since theirs cost little.
_FEWEST_KICKED = 50
# A sampler's start has few kicks. It takes those for a larger problem only if this share of its own
# found other optima.
_START_KICKS, _FEWEST_START_KICKED, _RUGGED = 4, 15, 0.1


def boss(
    data: Any,
    score: Any = None,
    *,
    prior: Any = None,
    max_parents: int | None = None,
    knowledge: Any = None,
    restarts: int = 1,
    kicks: int = 16,
    bes: bool = False,
    cores: int | None = None,
    seed: int | None = None,
    types: Any = None,
    categorical: Any = None,
    interventions: Any = None,
    weights: Any = None,
    weight_kind: str | None = None,
    lags: int | str | None = None,
    time: str | None = None,
    groups: str | Sequence[str] | None = None,
    missing: str = "impute",
    transform: bool | None = None,
) -> ScoredDag:
    """Search for the DAG with the best score.

    The result depends on the data, the options and `seed` alone: not on the names or order of the
    columns, or on the number of cores. Notes on how the data were read go to standard error.

    Parameters
    ----------
    data : DataFrame, 2-D array, path or Covariance
    score : score or str, optional
        By default `Adaptive`, or BGe for a covariance.
    prior : {"fair", "uniform"} or a prior object, optional
        A structure prior to add to the score, by default the sampler's. "uniform" adds nothing.
    max_parents : int, optional
        By default as many as the data can support.
    knowledge : Knowledge or path, optional
        Tiers, and required, forbidden or probable edges.
    restarts : int
        The number of searches, each from its own shuffled order. The best is returned.
    kicks : int
        How often, per variable, each search disturbs its optimum to look for a better one nearby.
        0 is plain BOSS.
    bes : bool
        Whether to follow each search with backward equivalence search, which deletes edges.
    cores : int, optional
        The threads that share the restarts. By default one per core.
    seed : int, optional
        None is the same as 0.
    types, categorical, interventions, weights, weight_kind, lags, time, groups, transform
        As in `bayesnet.sample`. With lags, the graph has nodes such as ``rain[t-1]``.
    missing : {"impute", "drop", "error"}
        With "impute", five completed copies of the data are searched, and the DAG with the best
        mean score over all five is returned.

    Returns
    -------
    networkx.DiGraph
        Over the column names, with an ``edge_strings()`` method. ``graph["score"]`` is its score
        plus log prior in nats, ``graph["max_parents"]`` the limit used, and ``graph["notes"]``
        says what was done to the data. Directions that `bayesnet.cpdag` leaves open are arbitrary.

    Raises
    ------
    ValueError
        If the data, the knowledge or an option cannot be used.

    Examples
    --------
    >>> import bayesnet as bn
    >>> data, truth = bn.simulate(10, 1000, seed=1)
    >>> len(bn.boss(data, "bic"))
    10
    """
    from bayesnet.search.boss.result import scored_dag

    check_count("seed", 0 if seed is None else seed, 0)
    dataset, score = load_data(
        data,
        score,
        types=types,
        categorical=categorical,
        interventions=interventions,
        weights=weights,
        weight_kind=weight_kind,
        lags=lags,
        time=time,
        groups=groups,
        missing=missing,
        transform=transform,
    )
    names, rng = dataset.names, np.random.default_rng(seed or 0)
    own = dataset.own_names
    known = at_each_lag(about(as_knowledge(knowledge), own), own, dataset.lags)
    contexts = [x.name for x in dataset.variables if x.context_of is not None]
    dataset, masks = varying_part(dataset, known.masks(names))
    copies = impute(dataset, score, _IMPUTATIONS, seed or 0)
    targets = build_targets(map(score.fit, copies), masks, prior, max_parents)
    order = data_order(dataset)
    found = [
        best_parents(target, rng, order, restarts=restarts, kicks=kicks, bes=bes, cores=cores)
        for target in targets
    ]
    means = [fmean(graph_weight(target, graph) for target in targets) for graph in found]
    best = _first_best(means)
    dag = scored_dag(names, dataset.names, found[best])
    dag.remove_nodes_from(contexts)
    dag.graph.update(
        score=means[best], max_parents=targets[best].max_parents, notes=list(dataset.notes)
    )
    return dag


def best_parents(
    target: Target,
    rng: np.random.Generator,
    numbering: Sequence[int] | None = None,
    *,
    restarts: int = 1,
    start_order: ArrayLike | None = None,
    kicks: int | None = None,
    bes: bool = False,
    cores: int | None = 1,
    stop: Callable[[], bool] | None = None,
) -> Parents:
    """The best DAG found, as parent lists of shape (p, `target.max_parents`).

    The search takes the nodes in the order of `numbering`, by default in the target's own.
    The first restart begins at `start_order`, if given, and the others at shuffled orders. `stop`
    is polled about 30 times a second, from any thread; once it is true, the best DAG so far is
    returned. By default the kicks are few enough to start a sampler quickly. See `boss` for
    the other options.
    """
    check_count("restarts", restarts, 1)
    check_count("cores", 1 if cores is None else cores, 1)
    space = SearchSpace.of(target, numbering)
    check_count("kicks", 0 if kicks is None else kicks, 0)
    first = None if start_order is None else _renumbered(space, start_order)
    seeds = rng.integers(2**63, size=restarts)
    abandoned = threading.Event()

    def halted() -> bool:
        return abandoned.is_set() or (stop is not None and stop())

    def search(restart: int) -> Optimum:
        if restart and halted():
            return -np.inf, None
        own_rng = np.random.default_rng(seeds[restart])
        order = space.shuffled_order(own_rng) if restart or first is None else first
        climb = Climb(space, space.feasible(order), own_rng, halted)
        climb.descend()
        if kicks is not None:
            climb.kick(kicks * max(target.size, _FEWEST_KICKED))
        elif not space.is_costly:
            _kick_briefly(climb, target.size)
        parents = space.in_columns(climb.parents)
        if not bes:
            return climb.score, parents
        parents = backward_search(target, parents, space.columns.tolist(), halted)
        return graph_weight(target, parents), parents

    results = _in_threads(search, restarts, cores or available_cores(), abandoned)
    best = results[_first_best([score for score, _ in results])][1]
    assert best is not None
    return best


def starting_parents(
    target: Target, rng: np.random.Generator, thorough: bool, stop: Callable[[], bool]
) -> Parents:
    """A good graph for a chain to start from. A costly score lets its rough form find it."""
    kicks, dataset, score = None if thorough else 0, target.fitted.dataset, target.fitted.score
    if is_dear_to_search(target) and dataset is not None and score.rough() != score:
        rough = replace(target, fitted=score.rough().fit(dataset))
        parents = best_parents(rough, rng, kicks=kicks, stop=stop)
        if graph_weight(target, parents) > -np.inf:
            return parents
    return best_parents(target, rng, kicks=kicks, stop=stop)


def _kick_briefly(climb: Climb, size: int) -> None:
    count = _START_KICKS * max(size, _FEWEST_START_KICKED)
    climb.kick(count)
    if climb.strays >= _RUGGED * count:
        climb.kick(max(_START_KICKS * _FEWEST_KICKED - count, 0))


def _in_threads(
    search: Callable[[int], Optimum], count: int, cores: int, abandoned: threading.Event
) -> list[Optimum]:
    """Run the searches, and set `abandoned` on an error or Ctrl-C so that all of them end."""
    if min(count, cores) == 1:
        return [search(restart) for restart in range(count)]
    with ThreadPoolExecutor(cores) as pool:
        try:
            futures = [pool.submit(search, restart) for restart in range(count)]
            for future in futures:
                # Not every platform can interrupt an endless wait.
                while not future.done():
                    wait([future], timeout=0.1)
                future.result()
            return [future.result() for future in futures]
        finally:
            abandoned.set()


def _first_best(scores: list[float]) -> int:
    """Scores within rounding error are ties, or the column order could decide between them."""
    return int(np.argmax(np.array(scores) >= max(scores) - TOLERANCE))


def _renumbered(space: SearchSpace, order: ArrayLike) -> Ints:
    if not np.array_equal(np.sort(np.asarray(order)), np.arange(len(space.columns))):
        raise ValueError("start_order must hold the number of every variable once.")
    return np.argsort(space.columns)[np.asarray(order, np.int64)]
