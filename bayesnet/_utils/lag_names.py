"""The names of a variable's copies from earlier steps."""

from collections.abc import Sequence


def lag_name(name: str, lag: int) -> str:
    """Such as `rain[t-1]`. At lag 0 it is the variable's own name."""
    return f"{name}[t-{lag}]" if lag else name


def window_names(names: Sequence[str], lags: int) -> tuple[str, ...]:
    """The variables, then all of them at lag 1, and so on: the nodes of a run with lags."""
    return tuple(lag_name(name, lag) for lag in range(lags + 1) for name in names)
