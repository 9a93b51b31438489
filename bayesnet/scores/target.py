"""The distribution to sample: a fitted score, a structure prior and constraints."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.clock import OutOfTime
from bayesnet._utils.lag_names import window_names
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import FittedScore
from bayesnet.scores.engine.cache import new_cache
from bayesnet.scores.engine.packing import PARENT_LIMIT, PackedScore
from bayesnet.scores.engine.scorer import Scorer
from bayesnet.scores.engine.subsets import weigh_subsets
from bayesnet.scores.graph_prior import graph_log_prior
from bayesnet.scores.idle import refuse_required_edges
from bayesnet.scores.priors import Prior, choose_prior

# What `Knowledge.masks` returns: forbidden edges, required edges, and edge probabilities.
Masks = tuple[Flags, Flags, Floats | None]

_MOST_CANDIDATES = 30
_PASSING_ENTRIES = 2**12
_MOST_SHARING = 64  # up to this many variables, the shared cache is small too


@dataclass(eq=False, repr=False)
class Target:
    """The weight of every family. Threads share one target, and each takes its own `scorer`."""

    fitted: FittedScore
    prior: Prior
    max_parents: int
    forbidden: Flags
    required: Flags
    size_terms: Floats
    edge_terms: Floats
    parent_only: int = 0  # the last nodes, such as lagged copies, which come before all others
    own_past: float = 0.0  # the log odds that the prior adds for each variable's own last step

    @property
    def names(self) -> tuple[str, ...]:
        return self.fitted.names

    @property
    def size(self) -> int:
        return len(self.names)

    @property
    def children(self) -> int:
        """The number of nodes that the graph explains. They have the lowest numbers."""
        return self.size - self.parent_only

    def describe(self) -> dict[str, Any]:
        """The score, the prior and the parent limit, for storing with a result."""
        return {
            "score": self.fitted.score.describe(),
            "prior": self.prior.describe(),
            "max_parents": self.max_parents,
        }

    def scorer(self, packed: PackedScore | None = None) -> Scorer:
        """What `log_family` needs, with scratch space of its own."""
        return self.fitted.scorer(
            self._cache, self.size_terms, self.edge_terms, packed, self._tolls
        )

    def log_prior(self, parents: Parents) -> Floats:
        """The prior's part in the log weight of each DAG in (..., node, slot)."""
        total = graph_log_prior(parents, self.size_terms, self.edge_terms)
        if not self.own_past:
            return total
        copies = self.children + np.arange(self.children)[:, None]
        return total + self.own_past * (parents[..., : self.children, :] == copies).sum(
            axis=(-2, -1)
        )

    def passing_scorer(self) -> Scorer:
        """A scorer for many families that are each needed once.

        Its caches are small: a look-up in a large one costs more than a cheap score.
        """
        if self.size <= _MOST_SHARING or self.fitted.costliness > 2:
            return self.scorer()
        cache = new_cache(self.size, _PASSING_ENTRIES)
        packed = self.fitted.passing_packed(_PASSING_ENTRIES)
        return self.fitted.scorer(cache, self.size_terms, self.edge_terms, packed, self._tolls)

    def subset_weights(self, node: int, candidates: ArrayLike, prune: float = math.inf) -> Floats:
        """The log weight of each subset of `candidates` together with the required parents.

        Bit j of the index stands for `candidates[j]`. For `prune`, see `pruned_weights`.
        """
        return self._table(node, candidates, prune)[0]

    def weights_beside(self, node: int, given: Ints, candidates: Ints) -> Floats:
        """`subset_weights`, where every set also holds the `given` parents."""
        return self._table(node, candidates, math.inf, given)[0]

    def pruned_weights(
        self, node: int, candidates: ArrayLike, prune: float
    ) -> tuple[Floats, Flags]:
        """`subset_weights` with a low guess for hopeless sets, and which entries are exact.

        A set of four or more is hopeless if, whichever member is dropped, the rest is more than
        `prune` nats below the best of its own subsets.
        Scores whose tables are cheap guess nothing.
        """
        weights, exact = self._table(node, candidates, prune)
        return weights, exact if len(exact) else np.ones(len(weights), np.bool_)

    def raise_pending(self) -> None:
        """Raise what compiled code could not: a score function's error, or `OutOfTime`."""
        self.fitted.raise_pending()
        if self.fitted.halted[0]:
            raise OutOfTime

    def _table(
        self, node: int, candidates: ArrayLike, prune: float, given: Ints | None = None
    ) -> tuple[Floats, Flags]:
        node, chosen = int(node), np.array(candidates, np.int64)
        required = self.required[:, node].nonzero()[0]
        required = required if given is None else np.union1d(required, given).astype(np.int64)
        listed = [node, *required.tolist(), *chosen.tolist()]
        self._check_columns(listed, len(chosen))
        quick = self._quick_table(node, chosen, required)
        weights, unfinished = quick or (np.full(1 << len(chosen), -math.inf), True)
        prune = float(prune) if self.fitted.prunable and not quick else math.inf
        exact = np.ones(len(weights) if prune < math.inf else 0, np.bool_)
        if unfinished:
            columns = np.array(listed)
            scorer = self.scorer(self.fitted.narrowed(columns))
            parents, peaks = columns[1:].astype(np.int16), np.empty(len(exact))
            weigh_subsets(scorer, node, chosen, parents, bool(quick), prune, weights, peaks, exact)
            self.raise_pending()
        return weights, exact

    def _quick_table(self, node: int, chosen: Ints, held: Ints) -> tuple[Floats, bool] | None:
        terms, tolls = self.edge_terms, self._tolls
        odds, own = (terms[node, x] if len(terms) else np.empty(0) for x in (chosen, held))
        # A parent with odds of its own is not counted by the prior on sizes.
        own = own[np.isfinite(own)]
        sizes = self.size_terms[len(held) - len(own) : len(self.size_terms) - len(own)] + own.sum()
        quick = self.fitted.quick_subsets(node, chosen, held, sizes, odds)
        if quick is not None and len(tolls):
            paid = tolls[node, held].sum(keepdims=True)
            for toll in tolls[node, chosen]:
                paid = np.concatenate([paid, paid + toll])
            quick[0][:] -= paid
        return quick

    def _check_columns(self, columns: list[int], candidates: int) -> None:
        if candidates > _MOST_CANDIDATES:
            raise ValueError(f"A table can have at most {_MOST_CANDIDATES} candidates.")
        if len(set(columns)) < len(columns) or min(columns) < 0 or max(columns) >= self.size:
            raise ValueError(
                "Candidates must be distinct nodes, other than the node and its required parents."
            )

    @cached_property
    def _tolls(self) -> Floats:
        if not self.own_past:
            return self.fitted.tolls
        tolls = self.fitted.tolls.copy() if len(self.fitted.tolls) else np.zeros((self.size,) * 2)
        tolls[range(self.children), range(self.children, 2 * self.children)] -= self.own_past
        return tolls

    @cached_property
    def _cache(self) -> Ints:
        return self.fitted.new_cache()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def build_target(
    fitted: FittedScore,
    *,
    prior: Prior | str | None = None,
    max_parents: int | None = None,
    forbidden: Flags | None = None,
    required: Flags | None = None,
    edge_probabilities: Floats | None = None,
) -> Target:
    """Combine a fitted score with a prior and constraints. Matrices are [source, target].

    An edge with a probability q (NaN: none) multiplies its family's weight by q / (1 - q), and is
    not counted by `prior`. A probability of 0 forbids the edge, and 1 requires it.
    """
    size = len(fitted.names)
    chosen = choose_prior(fitted.score.default_prior if prior is None else prior)
    banned, needed = np.eye(size, dtype=np.bool_), np.zeros((size, size), np.bool_)
    if forbidden is not None:
        banned |= forbidden
    if required is not None:
        needed |= required
    if edge_probabilities is not None:
        banned |= edge_probabilities == 0
        needed |= edge_probabilities == 1
    parent_only = _constrain_given(fitted, banned, needed)
    for source, node in np.argwhere(banned & needed):
        edge = f"{fitted.names[source]!r} -> {fitted.names[node]!r}"
        raise ValueError(f"The edge {edge} is both required and forbidden.")
    refuse_required_edges(fitted.names, needed, fitted.idle)
    banned |= fitted.idle | fitted.idle[:, None]
    limit = _parent_limit(fitted, max_parents, needed.sum(axis=0))
    fitted.check_constraints(banned, needed, limit)
    edge_terms = _edge_terms(banned, needed, edge_probabilities)
    size_terms = np.array(chosen.log_weights(int(size - fitted.idle.sum()), limit), np.float64)
    window = window_names(fitted.names[: size - parent_only], 1)
    lagged = parent_only and fitted.names[: len(window)] == window
    own_past = chosen.own_past(int(size - fitted.idle.sum())) if lagged else 0.0
    return Target(
        fitted, chosen, limit, banned, needed, size_terms, edge_terms, parent_only, own_past
    )


def build_targets(
    fits: Iterable[FittedScore], masks: Masks, prior: Prior | str | None, max_parents: int | None
) -> tuple[Target, ...]:
    """A target for each completed copy of some data, all with the first one's parent limit."""
    known: dict[str, Any] = dict(
        zip(("forbidden", "required", "edge_probabilities"), masks, strict=True)
    )
    targets = []
    for fitted in fits:
        targets.append(build_target(fitted, prior=prior, max_parents=max_parents, **known))
        max_parents = targets[0].max_parents
    return tuple(targets)


def varying_part(dataset: Dataset, masks: Masks) -> tuple[Dataset, Masks]:
    """The data and the knowledge, without the constant and empty columns."""
    forbidden, required, probabilities = masks
    refuse_required_edges(dataset.names, required, dataset.idle)
    among = np.ix_(~dataset.idle, ~dataset.idle)
    soft = None if probabilities is None else probabilities[among]
    return dataset.varying(), (forbidden[among], required[among], soft)


def _constrain_given(fitted: FittedScore, banned: Flags, needed: Flags) -> int:
    """Give parent-only nodes no parents, and categories their contexts. Returns their number."""
    variables = () if fitted.dataset is None else fitted.dataset.variables
    given = [node for node, variable in enumerate(variables) if variable.parent_only]
    banned[:, given] = True
    for node in given:
        needed[node, [fitted.names.index(name) for name in variables[node].context_of or ()]] = True
    return len(given)


def _parent_limit(fitted: FittedScore, max_parents: int | None, required: Ints) -> int:
    if max_parents is None:
        max_parents = max(fitted.supported_parents, min(int(required.max()), PARENT_LIMIT), 1)
    check_count("max_parents", max_parents, 1)
    limit = int(min(max_parents, max(int((~fitted.idle).sum()) - 1, 1)))
    if limit > PARENT_LIMIT:
        raise OptionError("max_parents", f"can be at most {PARENT_LIMIT}, not {max_parents}.")
    if required.max() > limit:
        raise ValueError(
            f"{fitted.names[required.argmax()]!r} has {required.max()} required parents, "
            f"but max_parents is {limit}."
        )
    return limit


def _edge_terms(forbidden: Flags, required: Flags, probabilities: Floats | None) -> Floats:
    if probabilities is None:
        if not required.any() and np.count_nonzero(forbidden) == len(forbidden):
            return np.empty((0, 0))
        terms = np.full(forbidden.shape, math.nan)
    else:
        if np.any((probabilities < 0) | (probabilities > 1)):
            raise ValueError("Edge probabilities must lie between 0 and 1.")
        with np.errstate(divide="ignore"):
            terms = np.ascontiguousarray(
                (np.log(probabilities) - np.log1p(-probabilities)).T, float
            )
    terms[forbidden.T] = -math.inf
    terms[required.T] = math.inf
    np.fill_diagonal(terms, required.sum(axis=0))
    return terms
