"""Graphs together with the data that give them parameters. Every query starts by opening one."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import option
from bayesnet._utils.validation import check_count
from bayesnet.data.dataset import Dataset
from bayesnet.graphs.equivalence import cpdag_to_dag
from bayesnet.graphs.knowledge import Knowledge
from bayesnet.graphs.lagged_knowledge import at_each_lag
from bayesnet.graphs.mixed_graph import MixedGraph, as_mixed, parent_lists
from bayesnet.posterior.draws import Sample
from bayesnet.posterior.schema import Result, draw_labels, parents_of, stat_of
from bayesnet.queries.graph_draws import edge_shares
from bayesnet.queries.run_data import opened, run_dataset
from bayesnet.queries.support import Continued
from bayesnet.scores.base import FittedScore, Score
from bayesnet.scores.posterior import FamilyPosterior
from bayesnet.scores.registry import (
    SCORES,
    load_data,
    score_from_description,
    score_with_parameters,
)
from bayesnet.search.imputation.imputer import Imputer

_READING = ("score", "types", "categorical", "weight_kind", "missing", "transform")
_DRAWS_OF_ONE_GRAPH = 1000
_MOST_COPIES, _COPIES_OF_ONE_GRAPH = 20, 10


@dataclass(frozen=True, eq=False)
class Copy:
    """One complete data set, and the numbers of the draws that take their parameters from it."""

    dataset: Dataset
    fitted: FittedScore
    draws: Ints
    _posteriors: dict[tuple[int, ...], FamilyPosterior] = field(default_factory=dict)
    _generators: dict[tuple[int, ...], FamilyPosterior] = field(default_factory=dict)

    def posterior(self, node: int, parents: list[int]) -> FamilyPosterior:
        """The family's posterior, which is kept for the rest of the query."""
        if (family := (node, *parents)) not in self._posteriors:
            self._posteriors[family] = self.fitted.posterior(node, parents)
        return self._posteriors[family]

    def generator(self, node: int, parents: list[int]) -> FamilyPosterior:
        """`posterior`, for drawing values even where an intervention leads beyond the data."""
        numbers, intervened = self.dataset.continuous, self.dataset.intervened
        is_fitted = intervened is None or not intervened[:, node].all()
        if self.fitted.extrapolates or not (is_fitted and numbers[node] and numbers[parents].any()):
            return self.posterior(node, parents)
        if (family := (node, *parents)) not in self._generators:
            posterior = self.posterior(node, parents)
            self._generators[family] = Continued(posterior, self.dataset, node, parents)
        return self._generators[family]

    @cached_property
    def table(self) -> Floats:
        """`[node, row]`. A covariance has one row, of zeros: it can only give linear effects."""
        if self.dataset.values is None:
            return np.zeros((len(self.dataset.names), 1))
        return self.dataset.values.T

    @cached_property
    def weights(self) -> Floats:
        """Of each row."""
        return np.ones(1) if self.dataset.values is None else self.dataset.row_weights


@dataclass(frozen=True, eq=False)
class Model:
    """Draws of graphs, numbered chain after chain, with their data."""

    dataset: Dataset  # with its gaps
    score: Score
    parents: Parents  # (draw, node, slot)
    coords: dict[str, Any]  # the labels of the chains and of their draws
    imputation: Ints  # of each draw
    knowledge: Knowledge
    seed: int
    converged: bool
    frame: pd.DataFrame | None  # the data as the user gave them
    spouses: Parents | None = None  # (draw, node, slot), if the draws are MAGs

    @property
    def names(self) -> tuple[str, ...]:
        return self.dataset.names

    @cached_property
    def copies(self) -> list[Copy]:
        """The completed data sets that the draws were made on."""
        if not self.dataset.incomplete:
            return [Copy(self.dataset, self.score.fit(self.dataset), np.arange(len(self.parents)))]
        imputer, labels = Imputer(self.dataset, self.score, self.seed), self._copy_of_each_draw()
        completed = {label: imputer.copy(label) for label in np.unique(labels).tolist()}
        return [
            Copy(dataset, self.score.fit(dataset), np.flatnonzero(labels == label))
            for label, dataset in completed.items()
        ]

    @cached_property
    def forbidden(self) -> Flags:
        """`[source, target]`: the edges that the run's knowledge rules out."""
        forbidden, _, probabilities = self.knowledge.masks(self.names)
        return forbidden if probabilities is None else forbidden | (probabilities == 0)

    def node(self, name: Any) -> int:
        """The number of the variable called `name`."""
        if str(name) not in self.names:
            raise ValueError(f"The result has no variable {name!r}.")
        return self.names.index(str(name))

    def target(self, name: Any) -> int:
        """`node`, for a variable that is asked about."""
        variable = self.dataset.variables[node := self.node(name)]
        if variable.idle or variable.parent_only:
            reason = f"{variable.idle} in the data" if variable.idle else "only ever a parent"
            raise ValueError(f"{name!r} is {reason}, so it has no model.")
        return node

    def rng(self, seed: int | None) -> np.random.Generator:
        """A stream for a query: by default from the run's seed."""
        return np.random.default_rng(self.seed if seed is None else check_count("seed", seed, 0))

    def require_rows(self, what: str) -> None:
        """Refuse a covariance."""
        if self.dataset.values is None:
            raise ValueError(f"{what} needs the training rows: a covariance matrix has no means.")

    def require_plain_rows(self, what: str) -> None:
        """Refuse a run that took the levels of groups or times out of its rows."""
        design = self.dataset.describe().get("design", {})
        if design.get("groups") or design.get("trends"):
            raise ValueError(
                f"{what} cannot place new rows in the {option('groups')} or the trends of a run."
            )

    def thinned(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Copy, Ints]]:
        """At most `count` draws, spread evenly over the run and grouped by their copy."""
        total, count = len(self.parents), min(count, len(self.parents))
        # Draws take turns among the imputations, so a fixed step could meet only one of those.
        ends = np.arange(count + 1) * total // count
        chosen = rng.integers(ends[:-1], ends[1:])
        for copy in self.copies:
            if len(draws := np.intersect1d(copy.draws, chosen)):
                yield copy, draws

    def _copy_of_each_draw(self) -> Ints:
        """Remaking every copy would take as long as the run. The later ones use a similar one."""
        labels, which = np.unique(self.imputation, return_inverse=True)
        if len(labels) <= _MOST_COPIES:
            return self.imputation
        shares = (edge_shares(self.parents[which == own]).ravel() for own in range(len(labels)))
        kept = np.array([next(shares) for _ in range(_MOST_COPIES)])
        nearest = [((kept - own) ** 2).sum(axis=1).argmin() for own in shares]
        return labels[np.append(np.arange(_MOST_COPIES), nearest)][which]


def open_model(
    graphs: Any,
    data: Any,
    interventions: Any,
    weights: Any,
    reading: dict[str, Any],
    any_run: bool = False,
) -> Model:
    """A result with the data that it was made from; or one graph, with any data.

    Runs with confounders, lags or contexts are refused, unless the caller takes `any_run`.
    """
    if unknown := set(reading) - set(_READING):
        raise ValueError(f"There is no option {quoted(sorted(unknown))}.")
    if is_graph(graphs):
        return _of_graph(graphs, data, interventions=interventions, weights=weights, **reading)
    if reading:
        raise ValueError(f"A result has its own {quoted(reading)}: leave that out.")
    sample = Sample.of(graphs, mags=any_run, lags=any_run, contexts=any_run)
    if sample.has_contexts and not any_run:
        raise ValueError(f"This cannot use a run with categories in {option('groups')} or seasons.")
    return _of_result(sample, graphs, data, interventions, weights)


def is_graph(graphs: Any) -> bool:
    """Whether this is one graph, and not a result."""
    return isinstance(graphs, MixedGraph) or hasattr(graphs, "has_edge")


def _of_result(sample: Sample, idata: Result, data: Any, interventions: Any, weights: Any) -> Model:
    settings, (chains, draws) = sample.settings, parents_of(idata).shape[:2]
    dataset = run_dataset(idata, data, interventions, weights)
    known = settings["score"]["name"] in SCORES
    score = score_from_description(settings["score"]) if known else None
    imputation = stat_of(idata, "imputation")
    return Model(
        dataset,
        score_with_parameters(score, dataset),
        sample.parents,
        draw_labels(idata),
        np.tile(np.zeros(draws, np.int64) if imputation is None else imputation, chains),
        at_each_lag(
            Knowledge.from_description(settings["knowledge"]), dataset.own_names, dataset.lags
        ),
        settings["seed"],
        sample.converged,
        _frame(data),
        sample.spouses,
    )


def _of_graph(graph: Any, data: Any, score: Any = None, **reading: Any) -> Model:
    dag = as_mixed(cpdag_to_dag(graph))
    if data is None:
        raise ValueError("A graph needs data to give it parameters.")
    dataset, score = load_data(data, score, **reading)
    if unshared := set(dag.names) ^ set(dataset.names):
        raise ValueError(f"The graph and the data must share {quoted(sorted(unshared))}.")
    lists, draws = parent_lists(dag.reordered(dataset.names).directed), _DRAWS_OF_ONE_GRAPH
    return Model(
        dataset,
        score_with_parameters(score, dataset),
        np.repeat(lists[None], draws, axis=0),
        {"chain": np.arange(1), "draw": np.arange(draws)},
        np.arange(draws) % _COPIES_OF_ONE_GRAPH,
        Knowledge(),
        0,
        True,
        _frame(data),
    )


def _frame(data: Any) -> pd.DataFrame | None:
    return opened(data) if isinstance(data, pd.DataFrame) else None
