"""What every score is: a recipe (`Score`) and that recipe applied to data (`FittedScore`)."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints, Parents
from bayesnet._utils.name_lists import quoted
from bayesnet.data.columns import Typing
from bayesnet.data.dataset import Dataset
from bayesnet.data.names import name_of
from bayesnet.data.preparing import prepare
from bayesnet.scores.engine.cache import cache_entries, new_cache
from bayesnet.scores.engine.packing import PARENT_LIMIT, SCORE, PackedScore
from bayesnet.scores.engine.scorer import Scorer
from bayesnet.scores.engine.subsets import weigh_families
from bayesnet.scores.idle import Unvarying, with_stand_ins
from bayesnet.scores.posterior import FamilyPosterior
from bayesnet.scores.relations import Relation

# No score asks for more parents than this unless the user does.
MOST_SUPPORTED = 30


class Score(ABC):
    """A decomposable score of a node given its parents, in nats. Higher is better."""

    name: ClassVar[str]
    columns: ClassVar[Typing] = "auto"
    default_prior: ClassVar[str] = "fair"

    def describe(self) -> dict[str, Any]:
        """The name and the options, for storing with a result."""
        options = dataclasses.asdict(self)  # type: ignore[call-overload]
        plain = {key: np.asarray(value).tolist() for key, value in options.items()}
        return {"name": self.name, **plain}

    def equivalent(self) -> "Score":
        """A form of this score that treats Markov-equivalent DAGs alike.

        Raises
        ------
        ValueError
            If there is none.
        """
        raise ValueError(f"The score {self.name!r} does not treat equivalent graphs alike.")

    def rough(self) -> "Score":
        """A score for the same columns that is much quicker to search, if there is one."""
        return self

    def prepare(self, data: Any, **options: Any) -> Dataset:
        """Read and check `data`, typing its columns as this score needs."""
        return prepare(data, columns=self.columns, **options)

    def fit(self, data: Any, **options: Any) -> "FittedScore":
        """Apply the score to data.

        Parameters
        ----------
        data : DataFrame, 2-D array, path or Covariance
            Complete data.
        **options
            `types`, `categorical`, `interventions` and `weights`, as in `bayesnet.sample`.

        Raises
        ------
        ValueError
            If values are missing or a column has a type that this score cannot take.
        """
        dataset = self.prepare(data, **options)
        if dataset.incomplete:
            gaps = quoted(dataset.names_where(np.isnan(dataset.table).any(axis=0)))
            raise ValueError(
                f"A score needs complete data, but values are missing in {gaps}. "
                "Drop or impute them first."
            )
        fitted = self._fit(with_stand_ins(dataset, self.columns))
        fitted.dataset, fitted.idle = dataset, dataset.idle
        if dataset.tolls is not None:
            fitted.tolls = np.ascontiguousarray(dataset.tolls)
        return fitted

    @abstractmethod
    def _fit(self, dataset: Dataset) -> "FittedScore": ...


@dataclasses.dataclass(eq=False, repr=False)
class FittedScore:
    """A score applied to one data set.

    Attributes
    ----------
    names : tuple of str
        The variables.
    supported_parents : int
        The most parents that the data can support: the default parent limit.
    """

    score: Score
    names: tuple[str, ...]
    supported_parents: int
    function: Callable[[PackedScore, int, Parents, int], float]
    ints: Ints
    reals: Floats
    work_size: int = 0
    tally_size: int = 0
    family_cost: int = 0  # of scoring a new family, as a number of rows of categories

    # Whether a family that scores badly suggests that larger ones do too.
    prunable: ClassVar[bool] = True
    # Whether its families mean something at parents' values far outside the data.
    extrapolates: ClassVar[bool] = True
    # The data that were fitted. This is no field, so that workers are sent no copy.
    dataset = cast(Dataset | None, None)

    @property
    def costliness(self) -> float:
        """How many times as long as a cheap score's a new family takes; at least 1."""
        return max(self.family_cost / 2000, 1)

    def large_fit_microseconds(self, enough: float) -> float:
        """What a family of half the variables takes, where that can be far more than a small one.

        Exact sums meet such families, and chains do not. An estimate may stop at `enough`.
        """
        return 0.0

    @cached_property
    def idle(self) -> Flags:
        """Which variables are constant or empty, and so have no edges."""
        return np.zeros(len(self.names), np.bool_)

    @cached_property
    def tolls(self) -> Floats:
        """What each edge's score is lowered by, or empty. See `Dataset.tolls`."""
        return np.empty((0, 0))

    def local(self, name: str, parent_names: Iterable[str] = ()) -> float:
        """The score of one variable given its parents, without any structure prior.

        It is minus infinity if the family is degenerate. A constant or empty column scores 0,
        and adds nothing as a parent.

        Raises
        ------
        ValueError
            If a name is unknown or appears twice.
        """
        given = [name, *([parent_names] if isinstance(parent_names, str) else parent_names)]
        family = [name_of(member, self.names) for member in given]
        for member in family:
            if member not in self._numbers:
                raise ValueError(f"There is no variable {member!r}.")
            if family.count(member) > 1:
                raise ValueError(f"{member!r} appears twice in the family of {name!r}.")
        if len(family) > PARENT_LIMIT + 1:
            raise ValueError(f"{name!r} has more than the limit of {PARENT_LIMIT} parents.")
        node, *parents = (self._numbers[member] for member in family)
        if self.idle[node]:
            return 0.0
        return self._locals(node, [[parent for parent in parents if not self.idle[parent]]])[0]

    def gains(self, node: int, parents: Sequence[int]) -> list[float]:
        """What each parent adds to the score of the others. Variables are given by number."""
        fewer = [[*parents[:place], *parents[place + 1 :], -1] for place in range(len(parents))]
        whole, *others = self._locals(node, [list(parents), *fewer])
        return [whole - other for other in others]

    def _locals(self, node: int, families: list[list[int]]) -> list[float]:
        scorer = self.scorer(self._cache, np.zeros(PARENT_LIMIT + 1), np.empty((0, 0)))
        values = np.empty(len(families))
        weigh_families(scorer, node, np.array(families, np.int16), values)
        self.raise_pending()
        return list(values.tolist())

    def posterior(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        """The posterior of a family's parameters. Variables are given by number.

        Any set of parents has one, even a set that the score rules out.

        Raises
        ------
        ValueError
            If the score has no parameters, or the family has an edge at an idle column.
        """
        idle = [member for member in (node, *parents) if self.idle[member]]
        if self.dataset is None or not idle:
            return self._posterior(node, parents)
        if len(parents):
            raise ValueError(f"{self.names[idle[0]]!r} does not vary, so it can have no edge.")
        return Unvarying.of(self.dataset, node)

    def _posterior(self, node: int, parents: Sequence[int]) -> FamilyPosterior:
        raise ValueError(f"The score {self.score.name!r} has no parameters to draw.")

    def relations(self, node: int, parents: Sequence[int]) -> list[Relation]:
        """How each parent acts, given the others; empty if the score cannot tell."""
        return []

    def omitted_constant(self) -> float:
        """What to add to any graph's score for a log density of the values that were fitted."""
        return 0.0

    def check_constraints(self, forbidden: Flags, required: Flags, max_parents: int) -> None:
        """Refuse constraints that leave some node without a family to start from."""
        for node in np.flatnonzero(required.any(axis=0)):
            name = self.names[node]
            parents = [self.names[parent] for parent in np.flatnonzero(required[:, node])]
            if self.local(name, parents) == -math.inf:
                raise ValueError(
                    f"The score rules out {name!r} with just its required parents, "
                    f"{quoted(parents)}."
                )

    def scorer(
        self,
        cache: Ints,
        size_terms: Floats,
        edge_terms: Floats,
        packed: PackedScore | None = None,
        tolls: Floats | None = None,
    ) -> Scorer:
        """One thread's scorer, for the given prior terms and the cache that belongs to them."""
        function = SCORE.address(self.function)
        ascending = np.empty(PARENT_LIMIT, np.int16)
        packed = packed or self.packed()
        terms = size_terms, edge_terms, self.tolls if tolls is None else tolls
        return Scorer(function, packed, cache, *terms, ascending, self.halted)

    def packed(self) -> PackedScore:
        """The score's arrays, with fresh scratch space."""
        work, tally = np.empty(self.work_size), np.empty(self.tally_size, np.int64)
        return PackedScore(self.ints, self.reals, self._memo, work, tally)

    def passing_packed(self, entries: int) -> PackedScore:
        """`packed`, remembering at most `entries` partial results, apart from all others."""
        return self.packed()

    def narrowed(self, columns: Ints) -> PackedScore:
        """Arrays that need only be right for families of `columns[0]` within `columns`."""
        return self.packed()

    def quick_subsets(
        self, node: int, candidates: Ints, required: Ints, sizes: Floats, odds: Floats
    ) -> tuple[Floats, bool] | None:
        """A table of subset weights by a faster way than one family at a time, if there is one.

        `sizes` is the log prior by number of candidates chosen, and `odds` holds their
        `Scorer.edge_terms`. The flag says whether entries were left as NaN, for `log_family`.
        """
        return None

    def new_cache(self) -> Ints:
        """An empty cache, large enough for the families that a run revisits. At most 128 MB."""
        size = len(self.names)
        return new_cache(size, cache_entries(size))

    def raise_pending(self) -> None:
        """Raise any error that occurred inside compiled code, which cannot raise it itself."""

    @cached_property
    def halted(self) -> Flags:
        """One flag. While it is set no new family is scored, so that any kernel soon returns.

        What the kernel has then computed is worthless, and `Target.raise_pending` says so.
        """
        return np.zeros(1, np.bool_)

    @contextmanager
    def unhalted(self) -> Iterator[None]:
        """Score a few families even if time is up."""
        flag, self.halted = self.halted, np.zeros(1, np.bool_)
        try:
            yield
        finally:
            self.halted = flag

    def _new_memo(self) -> Ints:
        return np.empty(0, np.int64)

    @cached_property
    def _memo(self) -> Ints:
        return self._new_memo()

    @cached_property
    def _cache(self) -> Ints:
        return self.new_cache()

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    def __getstate__(self) -> dict[str, Any]:
        names = ["idle", "tolls", *(field.name for field in dataclasses.fields(self))]
        return {name: getattr(self, name) for name in names}

    def __repr__(self) -> str:
        return f"<{self.score!r} fitted to {len(self.names)} variables>"
