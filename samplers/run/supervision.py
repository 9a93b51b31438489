"""When a run must stop or be saved."""

import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from bayesnet._jit.compiling import Compilation
from bayesnet._utils.clock import Clock
from bayesnet._utils.watching import raised_when
from bayesnet.samplers.run.driver import Run

# A step that is under way may end by itself, and is kept. One that takes longer is given up.
_GRACE_SECONDS = 0.5


class Supervisor(Clock):
    """A clock that also heeds Ctrl-C, and asks for checkpoints."""

    def __init__(self, limit: float | None, compilation: Compilation) -> None:
        super().__init__(limit, compilation)
        self._pause_at = math.inf
        self.interrupts = 0

    def reason_to_stop(self) -> str | None:
        """Why the run must stop now, if it must."""
        if self.interrupts:
            return "interrupted"
        return "time_limit" if self.expired() else None

    def pause_after(self, seconds: float | None) -> None:
        """Ask for a checkpoint in `seconds` from now, or for none."""
        self._pause_at = math.inf if seconds is None else self.seconds + seconds

    def reason_to_pause(self) -> str | None:
        """Why the run must stop or be saved now, if it must."""
        return self.reason_to_stop() or ("checkpoint" if self.seconds > self._pause_at else None)

    @contextmanager
    def halting(self, run: Run) -> Iterator[None]:
        """Halt the scores soon after the run must stop. Kernels cannot look at the clock."""
        deadline = math.inf

        def overdue() -> bool:
            nonlocal deadline
            if self.reason_to_stop():
                deadline = min(deadline, self.seconds + _GRACE_SECONDS)
            return self.seconds >= deadline

        with raised_when(overdue) as flag:
            for method in run.methods:
                method.target.fitted.halted = flag
            yield

    @contextmanager
    def catching_interrupt(self, run: Run) -> Iterator[None]:
        """Let Ctrl-C end the run at its next step. A second one, or one before any draw, raises."""

        def handle(*_: Any) -> None:
            self.interrupts += 1
            if self.interrupts > 1 or run.window.empty:
                raise KeyboardInterrupt

        ours = (
            threading.current_thread() is threading.main_thread()
            and signal.getsignal(signal.SIGINT) is signal.default_int_handler
        )
        if ours:
            signal.signal(signal.SIGINT, handle)
        try:
            yield
        finally:
            if ours:
                signal.signal(signal.SIGINT, signal.default_int_handler)
