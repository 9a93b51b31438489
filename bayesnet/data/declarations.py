"""What the user said of the columns' kinds, through `types` and `categorical`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesnet._utils.option_names import OptionError, option
from bayesnet.data.names import name_of, require_columns
from bayesnet.data.variables import KINDS, Kind, Variable


class Declaration(NamedTuple):
    """What is known of one column. None leaves a matter to its values."""

    category: bool | None = None
    kind: Kind | None = None
    levels: Sequence[Any] | None = None
    varies: bool = False  # it is modelled even if these rows show only one value

    @classmethod
    def of(cls, variable: Variable) -> "Declaration":
        """What makes a column be read as `variable` was."""
        return cls(variable.levels is not None, variable.kind, variable.levels, not variable.idle)


def declarations(
    categorical: Any, types: Any, frame: pd.DataFrame
) -> tuple[dict[str, Declaration], set[str]]:
    """The declaration of each column that the options settle, and the columns that they name."""
    names = list(frame.columns)
    implied, named = _from_categorical(categorical, frame)
    require_columns(named, names, "categorical")
    if not isinstance(types, Mapping | None):
        raise OptionError("types", f"must map column names to kinds, not {types!r}.")
    typed = {name_of(key, names): _typed(key, kind) for key, kind in (types or {}).items()}
    require_columns(typed, names, "types")
    for name, declared in typed.items():
        other = named.get(name, declared)
        if other.category != declared.category:
            raise OptionError("types", f"and {option('categorical')} disagree about {name!r}.")
        named[name] = declared._replace(levels=declared.levels or other.levels)
    return implied | named, set(named)


def _from_categorical(
    categorical: Any, frame: pd.DataFrame
) -> tuple[dict[str, Declaration], dict[str, Declaration]]:
    """What the option implies for all columns, and what it says of those that it names."""
    names = list(frame.columns)
    if categorical is None:
        return {}, {}
    if isinstance(categorical, Mapping):
        return {}, {name_of(key, names): _category(key, x) for key, x in categorical.items()}
    if isinstance(categorical, bool):
        return dict.fromkeys(names, Declaration(categorical)), {}
    if not isinstance(categorical, Iterable):
        raise OptionError(
            "categorical", f"must be a list or a mapping of names, not {categorical!r}."
        )
    listed = [categorical] if isinstance(categorical, str) else categorical
    numeric = [name for name, dtype in frame.dtypes.items() if dtype.kind in "biuf"]
    named = {name_of(key, names): Declaration(True) for key in listed}
    return dict.fromkeys(numeric, Declaration(False)), named


def _category(name: object, value: Any) -> Declaration:
    if isinstance(value, bool | np.bool_):
        return Declaration(bool(value))
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise OptionError("categorical", f"must give {name!r} True, False or a list of levels.")
    return Declaration(True, levels=list(value))


def _typed(name: object, kind: Any) -> Declaration:
    if isinstance(kind, Variable):
        return Declaration.of(kind)
    if isinstance(kind, list | tuple):
        return Declaration(True, "ordinal", kind)
    for known in KINDS:
        if isinstance(kind, str) and kind.lower() == known:
            return Declaration(known in ("ordinal", "nominal"), known)
    raise OptionError(
        "types",
        f"must give {name!r} one of {', '.join(KINDS)}, or its levels in order, not {kind!r}.",
    )
