"""A flag that compiled code can read, raised by a thread that watches for the time to stop."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from bayesnet._utils.arrays import Flags

_WATCH_SECONDS = 0.05


@contextmanager
def raised_when(stop: Callable[[], bool]) -> Iterator[Flags]:
    """Yield one flag, which is set once: when `stop()` is true, or else when the block ends."""
    flag, ended = np.zeros(1, np.bool_), threading.Event()

    def watch() -> None:
        while not (ended.wait(_WATCH_SECONDS) or stop()):
            pass
        flag[0] = True  # after an exception, other threads may still be at work

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield flag
    finally:
        ended.set()
        watcher.join()
