"""The PC algorithm, in a form that does not depend on the order of the variables."""

import warnings
from collections.abc import Callable, Hashable
from itertools import combinations
from typing import Any

import numpy as np

from bayesnet._utils.arrays import Flags
from bayesnet._utils.clock import Clock, OutOfTime
from bayesnet._utils.name_lists import listing
from bayesnet.graphs.ancestry import edge_pairs, neighbour_sets
from bayesnet.graphs.equivalence import meek_closure
from bayesnet.graphs.mixed_graph import MixedGraph, by_name
from bayesnet.graphs.trails import reach
from bayesnet.search.independence.fitted import Sepset
from bayesnet.search.inputs import DEFAULT_ALPHA, Study, load_study
from bayesnet.search.sepsets import SepsetSearch, checked_limit, stronger


class PcResult(MixedGraph):
    """The graph that `pc` found, with its evidence.

    Attributes
    ----------
    stop_reason : {"finished", "time_limit"}
    notes : list of str
        What was done to the data, and anything that limited the search.
    """

    def __init__(self, study: Study, skeleton: "_Skeleton", edges: Flags, notes: list[str]) -> None:
        graph = MixedGraph.from_directed(study.column_names, study.in_columns(edges))
        super().__init__(graph.names, graph.marks)
        self.stop_reason, self.notes = skeleton.stop_reason, notes
        self._separated = ~study.in_columns(skeleton.adjacent)
        self._sepsets = {
            frozenset(study.names[node] for node in pair): [study.names[k] for k in sepset.nodes]
            for pair, sepset in skeleton.sepsets.items()
        }

    def sepset(self, x: Hashable, y: Hashable) -> list[str] | None:
        """The witness: the variables given which x and y were found independent, or None."""
        if self.index(x) == self.index(y) or not self._separated[self.index(x), self.index(y)]:
            return None
        return by_name(self._sepsets.get(frozenset((str(x), str(y))), ()))


def pc(
    data: Any,
    *,
    alpha: float = DEFAULT_ALPHA,
    test: Any = None,
    depth: int | None = None,
    knowledge: Any = None,
    time_limit: float | None = 600,
    progress: bool = True,
    categorical: Any = None,
    weights: Any = None,
    weight_kind: str | None = None,
    lags: int | None = None,
    missing: str = "error",
    transform: bool | None = None,
) -> PcResult:
    """Estimate the CPDAG from independence tests, assuming that nothing is confounded.

    Neighbours are frozen during each size of conditioning set (Colombo and Maathuis 2014), and a
    pair's witness is its strongest sepset of the smallest size. If the tests contradict each
    other, the better supported v-structure wins. The result has no directed cycle, but may then
    not be the CPDAG of any DAG.

    Parameters
    ----------
    data : DataFrame, 2-D array, path, Covariance or SeparationOracle
    alpha : float
        The level of the default test.
    test : a test or its name, optional
        By default `FisherZ` for continuous data, `GSquared` for categories, and
        ``ScoreTest(MixedBIC())`` for both.
    depth : int, optional
        The largest conditioning set. By default there is no limit, except at a variable with more
        than 20 neighbours, which is reported.
    knowledge : Knowledge or path, optional
    time_limit : float or None
        Seconds, after which the edges that remain are returned with a warning, directed only where
        the knowledge says so.
    progress : bool
        Whether to show the progress. Notes on how the data were read always go to standard error.
    categorical, weights, weight_kind
        As in `bayesnet.sample`.
    lags : 0, optional
        Declares the rows independent. Otherwise they count for what they are found to be worth.
    missing : {"error", "drop"}
    transform : bool, optional
        Whether to transform skewed columns. By default, only under the default test.

    Returns
    -------
    PcResult
        A `MixedGraph` with ``sepset(x, y)``, ``stop_reason`` and ``notes``.

    Examples
    --------
    >>> chain = nx.DiGraph([("a", "c"), ("b", "c"), ("c", "d")])
    >>> pc(bn.SeparationOracle(chain)).edge_strings()
    ['a --> c', 'b --> c', 'c --> d']
    """
    clock, depth = Clock(time_limit), checked_limit("depth", depth)
    study = load_study(
        data, None, test, alpha, knowledge,
        categorical=categorical, weights=weights, missing=missing, transform=transform,
        weight_kind=weight_kind, lags=lags,
    )  # fmt: skip
    skeleton = _Skeleton(study, SepsetSearch(study.test, depth, False, clock))
    with study.progress(progress, clock) as show:
        skeleton.thin(show)
    edges, dropped = _orient(skeleton, study)
    cautions = skeleton.search.shortfall()
    if skeleton.stop_reason == "time_limit":
        cautions.append(f"PC reached its time_limit of {time_limit:g} s: some edges are untested.")
    if study.probabilities is not None:
        cautions.append("PC has no use for the edge probabilities in the knowledge.")
    ends = (by_name(study.names[end] for end in pair) for pair in edge_pairs(np.triu(dropped)))
    if pairs := by_name(map(" and ".join, ends)):
        cautions.append(
            f"The knowledge allows no edge between {listing(pairs)}, but nothing separates them. "
            "They may be confounded, which bfci can show and PC cannot."
        )
    for caution in cautions:
        warnings.warn(caution, stacklevel=2)
    return PcResult(study, skeleton, edges, [*study.notes, *cautions])


class _Skeleton:
    """The adjacencies that remain, and the non-empty sepsets of the pairs that do not."""

    def __init__(self, study: Study, search: SepsetSearch) -> None:
        self.search, self.stop_reason = search, "finished"
        self.adjacent = ~np.eye(len(study.names), dtype=np.bool_)
        self.sepsets: dict[tuple[int, int], Sepset] = {}
        self._kept = study.required | study.required.T

    def thin(self, show: Callable[[str], None]) -> None:
        try:
            self._remove_marginally_independent()
            for size in range(1, self.search.deepest + 1):
                if self.adjacent.sum(axis=0).max() <= size:
                    break
                self._remove_given(size, show)
        except OutOfTime:
            self.stop_reason = "time_limit"

    def witness(self, x: int, y: int) -> Sepset:
        return self.sepsets.get((x, y)) or Sepset((), self.search.test.outcome(x, y, ()).strength)

    def _remove_marginally_independent(self) -> None:
        test = self.search.test
        for y in range(len(self.adjacent)):
            self.search.clock.check()
            apart = [x for x in test.marginal_suspects(y) if test.outcome(x, y, ()).independent]
            self.adjacent[y, apart] = self.adjacent[apart, y] = self._kept[y, apart]

    def _remove_given(self, size: int, show: Callable[[str], None]) -> None:
        neighbours = neighbour_sets(self.adjacent)
        edges = edge_pairs(np.triu(self.adjacent & ~self._kept))
        for number, (x, y) in enumerate(edges, 1):
            show(f"conditioning sets of {size}: edge {number} of {len(edges)}")
            sides = (
                self.search.of_size(a, b, sorted(neighbours[a] - {b}), size)
                for a, b in ((y, x), (x, y))
            )
            if sepset := stronger(*sides):
                self.adjacent[x, y] = self.adjacent[y, x] = False
                self.sepsets[x, y] = sepset


def _orient(skeleton: _Skeleton, study: Study) -> tuple[Flags, Flags]:
    """The edges, with undirected ones set both ways, and the pairs that the knowledge rules out."""
    adjacent, forbidden = skeleton.adjacent, study.forbidden
    directed = study.required.copy()
    parents = neighbour_sets(directed.T)

    def direct(sources: list[int], target: int) -> None:
        if not forbidden[sources, target].any() and target not in reach(parents, sources):
            directed[sources, target] = True
            parents[target].update(sources)

    for source, target in edge_pairs(adjacent & forbidden.T):
        direct([source], target)
    dropped = adjacent & (forbidden | forbidden.T) & ~directed & ~directed.T
    # A skeleton that was stopped early has too many triples, and they would mean little.
    if skeleton.stop_reason == "finished":
        for _, x, y, z in sorted(_immoralities(skeleton, adjacent & ~dropped)):
            direct([x, z], y)
        directed = meek_closure(directed, adjacent & ~dropped, adjacent)
    return adjacent & ~dropped & ~directed.T, dropped


def _immoralities(skeleton: _Skeleton, edges: Flags) -> list[tuple[float, int, int, int]]:
    """Minus the strength, x, y and z, for each x - y - z whose ends' witness omits y."""
    found = []
    for y, around in enumerate(neighbour_sets(edges)):
        for x, z in combinations(sorted(around), 2):
            if not skeleton.adjacent[x, z] and y not in (witness := skeleton.witness(x, z)).nodes:
                found.append((-witness.strength, x, y, z))
    return found
