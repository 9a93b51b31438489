"""Column names."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from numbers import Integral

from bayesnet._utils.name_lists import quoted

IDENTIFIER_NAME = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^index$|^unnamed: 0)|[a-z]I[Dd]$")


def default_names(count: int) -> tuple[str, ...]:
    """Names for columns that have none: X0, X1 and so on."""
    return tuple(f"X{index}" for index in range(count))


def checked_names(labels: Iterable[object]) -> tuple[str, ...]:
    """The labels as text, refusing repeated ones."""
    names = tuple(str(label) for label in labels)
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"Column names must differ, but these are repeated: {quoted(repeated)}.")
    # Otherwise the run would be lost when it is saved.
    if unsavable := [name for name in names if re.search("[\0\ud800-\udfff]", name)]:
        raise ValueError(f"Rename {quoted(unsavable)}: a name cannot hold NUL or invalid Unicode.")
    return names


def name_of(key: object, names: Sequence[str]) -> str:
    """The name that `key` stands for. A number that names no column is a position."""
    if isinstance(key, Integral) and str(key) not in names and 0 <= int(key) < len(names):
        return names[int(key)]
    return str(key)


def require_columns(wanted: Iterable[str], names: Iterable[str], option: str) -> None:
    """Refuse an option that mentions a column which the data lack."""
    known = dict.fromkeys(names)
    unknown = [name for name in wanted if name not in known]
    if unknown:
        raise ValueError(
            f"{option}: there is no column named {quoted(unknown)}. "
            f"The columns are {quoted(known, 12)}."
        )
