"""Data that have been read, typed and checked."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from bayesnet._utils.arrays import Flags, Floats, Ints
from bayesnet.data.covariance import Covariance
from bayesnet.data.variables import Levels, Variable


class Source(NamedTuple):
    """The table as it was read, before its rows were modelled."""

    digest: str
    description: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Dataset:
    """What the scores see of the user's data. `prepare` makes one.

    Attributes
    ----------
    variables
        One for each column.
    values
        Rows by variables, in Fortran order, after any transforms. Categories are codes from 0,
        and missing cells are NaN. None for a covariance.
    weights
        How many observations each row stands for.
    intervened
        Rows by variables: whether an experiment set this cell.
    covariance
        The input, if it was a covariance.
    transforms
        By column name, in the form that `apply_transform` takes.
    notes
        Sentences for the user about what was done to the data.
    missing
        The number of empty cells that each incomplete column came with.
    tolls
        Variables by variables: the nats that an edge costs for its pair's rows being worth less.
    source
        What `digest` and `describe` report, if the rows were not taken as they came.
    """

    variables: tuple[Variable, ...]
    values: Floats | None
    weights: Floats | None = None
    intervened: Flags | None = None
    covariance: Covariance | None = None
    transforms: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    missing: dict[str, int] = field(default_factory=dict)
    tolls: Floats | None = None
    source: Source | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The name of each variable."""
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def levels(self) -> tuple[Levels, ...]:
        """The labels of each category's codes; None for a column of numbers."""
        return tuple(variable.levels for variable in self.variables)

    @property
    def n(self) -> float:
        """The sample size: the sum of the weights, or the number of rows."""
        if self.covariance is not None:
            return self.covariance.n
        return len(self.table) if self.weights is None else float(self.weights.sum())

    @property
    def table(self) -> Floats:
        """`values`, for work that cannot be done on a covariance."""
        if self.values is None:
            raise ValueError("This needs the rows of the data, not a covariance matrix.")
        return self.values

    @property
    def row_weights(self) -> Floats:
        """`weights`, or a one for each row."""
        return np.ones(len(self.table)) if self.weights is None else self.weights

    @property
    def continuous(self) -> Flags:
        """Which columns hold measurements or counts, not the codes of categories."""
        return np.array([labels is None for labels in self.levels])

    @property
    def idle(self) -> Flags:
        """Which columns are constant or empty."""
        return np.array([variable.idle is not None for variable in self.variables])

    def varying(self) -> "Dataset":
        """Without the idle columns."""
        return self.reordered(np.flatnonzero(~self.idle).tolist()) if self.idle.any() else self

    @property
    def lags(self) -> int:
        """How many steps back the copies among the columns reach."""
        return max(variable.lag for variable in self.variables)

    @property
    def own_names(self) -> tuple[str, ...]:
        """The names of the user's variables, without lagged copies and contexts."""
        return tuple(variable.name for variable in self.variables if not variable.parent_only)

    @property
    def incomplete(self) -> bool:
        """Whether any cell is still missing."""
        return self.values is not None and bool(np.isnan(self.values.min()))

    def names_where(self, chosen: Any) -> list[str]:
        """The names of the flagged columns."""
        return list(compress(self.names, chosen))

    def take(self, rows: Ints | slice) -> "Dataset":
        """Some of the rows."""
        return replace(
            self,
            values=np.asfortranarray(self.table[rows]),
            weights=None if self.weights is None else self.weights[rows],
            intervened=None if self.intervened is None else self.intervened[rows],
        )

    def reordered(self, order: list[int]) -> "Dataset":
        """The columns in another order."""
        names = tuple(self.names[column] for column in order)
        return replace(
            self,
            variables=tuple(self.variables[column] for column in order),
            values=None if self.values is None else np.asfortranarray(self.values[:, order]),
            intervened=None if self.intervened is None else self.intervened[:, order],
            covariance=None if self.covariance is None else self.covariance.select(names),
            tolls=None if self.tolls is None else self.tolls[np.ix_(order, order)],
        )

    def intervention_targets(self) -> list[list[int]]:
        """The distinct sets of variables that a row intervenes on.

        The empty set is among them if some rows are observational. Without interventions the list
        is empty.
        """
        if self.intervened is None:
            return []
        packed = np.ascontiguousarray(np.packbits(self.intervened, axis=1))
        _, rows = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)
        return sorted(np.flatnonzero(self.intervened[row]).tolist() for row in rows)

    def digest(self) -> str:
        """A SHA-256 digest of everything that a score can depend on."""
        if self.source is not None:
            return self.source.digest
        digest = hashlib.sha256(json.dumps([self.names, self.levels, float(self.n)]).encode())
        numbers = self.values if self.covariance is None else self.covariance.matrix
        for array in (numbers, self.weights, self.intervened):
            digest.update(b"-" if array is None else np.ascontiguousarray(array.T).data)
        # The levels tell the other two kinds apart.
        for variable in self.variables:
            if variable.kind in ("ordinal", "count"):
                digest.update(repr((variable.name, variable.kind)).encode())
        return digest.hexdigest()

    def describe(self) -> dict[str, Any]:
        """The size, types, levels, missing counts and transforms, ready for JSON."""
        if self.source is not None:
            return self.source.description
        columns = list(zip(self.names, self.levels, strict=True))
        idle = {variable.name: variable.idle for variable in self.variables if variable.idle}
        return {
            "n": self.n,
            "rows": None if self.values is None else len(self.values),
            "weighted": self.weights is not None,
            "types": {variable.name: variable.kind for variable in self.variables},
            "levels": {name: list(labels) for name, labels in columns if labels},
            "missing": dict(self.missing),
            "transforms": dict(self.transforms),
            **({"idle": idle} if idle else {}),
        }
