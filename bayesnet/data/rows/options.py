"""What the user says about how the rows relate to each other."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

from bayesnet._utils.name_lists import quoted
from bayesnet._utils.option_names import OptionError
from bayesnet._utils.validation import check_count

MAX_LAGS = 100
WEIGHT_KINDS = ("counts", "sampling")
# The keywords of `sample` that `RowOptions.of` takes.
ROW_OPTIONS = ("lags", "time", "groups", "weight_kind")


@dataclass(frozen=True)
class RowOptions:
    """The checked options. With none given, the rows count for what they are found to be worth.

    Attributes
    ----------
    tolls
        False for a method that cannot charge single pairs, where all pay for the worst.
    """

    lags: int | Literal["auto"] | None = None
    time: str | None = None
    groups: tuple[str, ...] = ()
    weight_kind: str | None = None
    tolls: bool = True

    @classmethod
    def of(
        cls,
        lags: Any = None,
        time: Any = None,
        groups: Any = None,
        weight_kind: Any = None,
        tolls: bool = True,
    ) -> "RowOptions":
        """Check the options as `sample` takes them."""
        if isinstance(lags, str) and lags != "auto":
            raise OptionError("lags", f'must be a whole number or "auto", not {lags!r}.')
        if not isinstance(lags, str | None):
            lags = check_count("lags", lags, 0, MAX_LAGS)
        if not isinstance(time, str | int | None):
            raise OptionError("time", f"must be the name of one column, not {type(time).__name__}.")
        several = isinstance(groups, Iterable) and not isinstance(groups, str)
        listed = [] if groups is None else list(groups) if several else [groups]
        if not all(isinstance(name, str | int) for name in listed) or hasattr(groups, "to_numpy"):
            raise OptionError("groups", "must be the name of a column, or a list of names.")
        names = tuple(map(str, listed))
        if len(set(names)) < len(names):
            raise OptionError("groups", f"repeats a name: {quoted(names)}.")
        if not isinstance(weight_kind, str | None) or weight_kind not in (None, *WEIGHT_KINDS):
            raise OptionError(
                "weight_kind", f'must be "counts" or "sampling", not {weight_kind!r}.'
            )
        return cls(lags, None if time is None else str(time), names, weight_kind, tolls)

    @property
    def columns(self) -> list[str]:
        """The columns that the options name, which are not variables."""
        return list(dict.fromkeys([*self.groups, *([] if self.time is None else [self.time])]))

    @property
    def given(self) -> dict[str, Any]:
        """The options that ask for something which only a table of rows can give."""
        values = (self.lags or None, self.time, self.groups or None, self.weight_kind)
        return dict(zip(ROW_OPTIONS, values, strict=True))
