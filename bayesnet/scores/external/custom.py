"""A user's own family score, written in Python."""

import ctypes
import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from bayesnet._utils.arrays import Flags
from bayesnet.data.dataset import Dataset
from bayesnet.scores.base import MOST_SUPPORTED, FittedScore, Score
from bayesnet.scores.engine.packing import PackedScore, pack
from bayesnet.scores.external.callback import CALLBACK, python_score

Function = Callable[[str, list[str]], float]

_FAMILY_COST = 50_000  # a call to Python takes at least as long as counting this many rows


@dataclass(frozen=True)
class CustomScore(Score):
    """Any decomposable score, as a Python function. The data supply only the names.

    Parameters
    ----------
    function : callable
        ``function(name, parent_names)`` returns the log score of one family, in nats, or ``-inf``
        to rule it out. The parents are a list in column order. It must always return the same
        value for the same family, and a finite one for no parents. Calls never overlap.

    Examples
    --------
    >>> score = CustomScore(lambda name, parents: -2.0 * len(parents))
    """

    name = "custom"

    function: Function

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError(f"function must be callable, not {self.function!r}.")

    def describe(self) -> dict[str, Any]:
        label = getattr(self.function, "__qualname__", type(self.function).__qualname__)
        return {"name": self.name, "function": label}

    def prepare(self, data: Any, **options: Any) -> Dataset:
        return super().prepare(data, allow_collinear=True, **options)

    def _fit(self, dataset: Dataset) -> FittedScore:
        names = dataset.names
        supported = max(min(len(names) - 1, MOST_SUPPORTED), 1)
        caller = _Caller(self.function, names, dataset.idle)
        fitted = CustomFit(
            self, names, supported, python_score, *pack({}), 0, 1, _FAMILY_COST, caller=caller
        )
        for name in names:
            if fitted.local(name) == -math.inf:
                raise ValueError(f"The score function must be finite for {name!r} with no parents.")
        return fitted


class _Caller:
    """Calls the function for compiled code, and keeps the first error since that cannot pass."""

    def __init__(self, function: Function, names: tuple[str, ...], idle: Flags) -> None:
        self.function, self.names, self.idle = function, names, idle
        self.error: BaseException | None = None
        self.lock = threading.RLock()
        self.callback = CALLBACK(self._score)
        self.address: Any = ctypes.cast(self.callback, ctypes.c_void_p).value

    def __reduce__(self) -> tuple[Any, ...]:
        return _Caller, (self.function, self.names, self.idle)

    def _score(self, node: int, address: int, count: int) -> float:
        parents = (ctypes.c_int16 * count).from_address(address)
        try:
            with self.lock:
                if self.error is None and not self.idle[node]:
                    return self._checked(self.names[node], [self.names[i] for i in parents])
        except BaseException as error:
            self.error = self.error or error
        # Any finite value lets the kernel run on safely until the error is raised.
        return 0.0 if count == 0 else -math.inf

    def _checked(self, name: str, parents: list[str]) -> float:
        try:
            value = float(self.function(name, list(parents)))
        except Exception as error:
            raise ValueError(
                f"The score function failed for {name!r} with parents {parents}: "
                f"{type(error).__name__}: {error}"
            ) from error
        if not value < math.inf:
            raise ValueError(
                f"The score function returned {value} for {name!r} with parents {parents}. "
                "It must return a finite number, or -inf to rule the family out."
            )
        return value


@dataclass(eq=False, repr=False, kw_only=True)
class CustomFit(FittedScore):
    """Hands the kernel this process's address of the callback."""

    caller: _Caller

    def packed(self) -> PackedScore:
        packed = super().packed()
        packed.tally[0] = self.caller.address
        return packed

    def raise_pending(self) -> None:
        if self.caller.error is not None:
            raise self.caller.error
