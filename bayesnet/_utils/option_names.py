"""Options in messages, named as the caller knows them: as keywords, or as the command's flags."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

# The running command's flag for each keyword. Not a context variable, which threads would not see.
_flags: dict[str, str] = {}


class OptionError(ValueError):
    """A bad value of one option: ``OptionError("chains", "must be at least 1, not 0.")``."""

    def __init__(self, option: str, complaint: str) -> None:
        super().__init__(option, complaint)
        self.option, self.complaint = option, complaint

    def __str__(self) -> str:
        return f"{_flags.get(self.option, self.option)} {self.complaint}"


def option(name: str, value: object = None) -> str:
    """An option, or a setting of it, for any message: ``method="exact"`` or ``--method exact``."""
    if name in _flags:
        return _flags[name] if value is None or value is True else f"{_flags[name]} {value}"
    if value is None:
        return f"`{name}`"
    return f'{name}="{value}"' if isinstance(value, str) else f"{name}={value}"


def for_caller(python: str, command: str) -> str:
    """The one of two phrases that suits the caller."""
    return command if _flags else python


@contextmanager
def spelled_as(flags: Mapping[str, str]) -> Iterator[None]:
    """Name options by `flags` in the messages that are worded within the block."""
    _flags.update(flags)
    try:
        yield
    finally:
        _flags.clear()


def flag(name: str) -> str:
    """The usual flag for a keyword."""
    return "--" + name.replace("_", "-")
