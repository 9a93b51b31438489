"""What one column of a table is."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

Kind = Literal["continuous", "ordinal", "count", "nominal"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Levels = tuple[str, ...] | None


@dataclass(frozen=True)
class Variable:
    """A column's name and kind.

    Attributes
    ----------
    levels
        The labels of a nominal or ordinal column, whose values are codes from 0. Measurements and
        counts have None, and hold their own values.
    lag
        How many steps before its row the value was recorded.
    idle
        Why the column has no edges, if it is constant or empty. All its rows then hold one number.
    context_of
        For a column that holds the level of some categories in each row's group: their names.
    """

    name: str
    kind: Kind = "continuous"
    levels: Levels = None
    lag: int = 0
    idle: Literal["constant", "empty"] | None = None
    context_of: tuple[str, ...] | None = None

    @property
    def parent_only(self) -> bool:
        """Whether the column is given, and not something that the graph explains."""
        return self.lag > 0 or self.context_of is not None

    def __str__(self) -> str:
        return f"{self.name} ({len(self.levels)})" if self.levels else self.name


def described_variables(description: Mapping[str, Any]) -> dict[str, Variable]:
    """The variables of a table, by name, from what `Dataset.describe` returned."""
    idle = description.get("idle", {})
    levels = {name: tuple(labels) for name, labels in description["levels"].items()}
    kinds = description["types"].items()
    return {
        name: Variable(name, kind, levels.get(name), idle=idle.get(name)) for name, kind in kinds
    }
