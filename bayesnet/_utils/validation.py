"""Checks on the values of options."""

import math
from numbers import Integral, Real
from typing import Any

from bayesnet._utils.option_names import OptionError


def check_number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> None:
    """Refuse anything but a number strictly between `low` and `high`."""
    if isinstance(value, Real) and not isinstance(value, bool) and low < float(value) < high:
        return
    bounds = [f" above {low:g}"] * (low > -math.inf) + [f" below {high:g}"] * (high < math.inf)
    raise OptionError(name, f"must be a finite number{' and'.join(bounds)}, not {value!r}.")


def check_count(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """Return a whole number from `least` to `most`, and refuse anything else."""
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise OptionError(name, f"must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise OptionError(name, f"can be at most {most}, not {value}.")
    return int(value)


def check_probability(name: str, value: Any) -> None:
    """Refuse anything but a number from 0 to 1."""
    if not (isinstance(value, Real) and 0 <= float(value) <= 1):
        raise OptionError(name, f"must be between 0 and 1, not {value!r}.")


def check_time_limit(value: Any) -> float:
    """Return a limit in seconds, which is infinite for None."""
    if value is None or value == math.inf:
        return math.inf
    check_number("time_limit", value, 0)
    return float(value)


def check_flag(name: str, value: Any) -> None:
    """Refuse anything but True or False."""
    if value not in (True, False):
        raise OptionError(name, f"must be True or False, not {value!r}.")
