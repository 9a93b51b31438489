"""Compiling the longest kernel in a second process, as Numba compiles on one core at a time."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from numba.core.event import trigger_event

from bayesnet._jit.cache import KernelCache


@contextmanager
def compiled_ahead(kernel: Any, module: str) -> Iterator[None]:
    """Unless `kernel` is cached, run `module`, which calls it, and let the first call here wait.

    If that process fails, the kernel is compiled here as usual.
    """
    cache = getattr(kernel, "_cache", None)
    wanted = isinstance(cache, KernelCache) and not kernel.overloads and cache.is_empty()
    process = _started(module) if wanted else None
    if process is None or cache is None:
        yield
        return

    def wait() -> None:
        with trigger_event("numba:compile", {"dispatcher": kernel}):
            process.wait()

    cache.before_loading = wait
    try:
        yield
    finally:
        cache.before_loading = None
        process.kill()
        process.wait()


def _started(module: str) -> subprocess.Popen[bytes] | None:
    # The executable of a frozen program is the program itself.
    if sys.executable and not getattr(sys, "frozen", False):
        quiet, path = subprocess.DEVNULL, os.pathsep.join(map(os.path.abspath, sys.path))
        with suppress(OSError):
            return subprocess.Popen(
                [sys.executable, "-P", "-m", module],
                env=os.environ | {"PYTHONPATH": path},
                stdin=quiet,
                stdout=quiet,
                stderr=quiet,
            )
    return None
