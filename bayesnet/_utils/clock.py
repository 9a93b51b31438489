"""The time limit of a run or a search."""

import time

from bayesnet._jit.compiling import Compilation
from bayesnet._utils.validation import check_time_limit


class OutOfTime(Exception):
    """Raised inside a search or a run, and caught where it can return what it has."""


class Clock:
    """Counts from its creation, less the time of `compilation`. A limit of None never expires."""

    def __init__(self, limit: float | None = None, compilation: Compilation | None = None) -> None:
        self.limit, self.compilation = check_time_limit(limit), compilation
        self._began = time.monotonic()

    @property
    def seconds(self) -> float:
        """The time used so far."""
        compiling = self.compilation.seconds if self.compilation else 0.0
        return time.monotonic() - self._began - compiling

    def expired(self) -> bool:
        """Whether the time is up."""
        return self.seconds >= self.limit

    def check(self) -> None:
        """Raise `OutOfTime` if the time is up."""
        if self.expired():
            raise OutOfTime
