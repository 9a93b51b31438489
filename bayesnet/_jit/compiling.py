"""The one place that sets Numba's options."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core.event import Event, Listener, install_listener

from bayesnet._jit.cache import cache_for
from bayesnet._jit.helpers import HelperCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

# Without the runtime there are no reference counts, which cost more than the moves themselves.
NO_ALLOCATION: dict[str, Any] = {"error_model": "numpy", "_nrt": False}


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, raises nothing and returns no array."""
    return _compile(function, nogil=True, **NO_ALLOCATION)


def inline(function: Function) -> Function:
    """Compile a small helper into each kernel that calls it. Python cannot call it."""
    return _compile(
        function, cached=False, forceinline=True, no_cpython_wrapper=True, **NO_ALLOCATION
    )


def routine(function: Function) -> Function:
    """Compile a large part of a kernel as a function of its own. Python cannot call it."""
    return _compile(function, cached=False, no_cpython_wrapper=True, **NO_ALLOCATION)


class Compilation(Listener):
    """Times the compiler, and says once that it is at work."""

    def __init__(self, say: Callable[[str], None]) -> None:
        self._spent = 0.0
        self._pending = [say]
        self._starts: list[float] = []  # callees compile inside their callers

    @property
    def seconds(self) -> float:
        """The time spent compiling, the work in progress included. Any thread may ask."""
        return sum(time.monotonic() - began for began in self._starts[:1]) + self._spent

    def on_start(self, event: Event) -> None:
        if self._pending:
            self._pending.pop()("Compiling for this machine. Later runs skip this step.")
        self._starts.append(time.monotonic())

    def on_end(self, event: Event) -> None:
        if len(self._starts) == 1:
            self._spent += time.monotonic() - self._starts[0]
        del self._starts[-1:]


@contextmanager
def announce_compilation(say: Callable[[str], None]) -> Iterator[Compilation]:
    """Call `say` once if anything is compiled inside the block."""
    compilation = Compilation(say)
    with install_listener("numba:compile", compilation):
        yield compilation


def _compile(function: Function, cached: bool = True, **options: Any) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    options["no_cfunc_wrapper"] = True
    if not cached:
        options.setdefault("pipeline_class", HelperCompiler)
    compiled: Any = numba.njit(**options)(function)
    if cached:
        compiled._cache = cache_for(function)
    else:
        _ignore_literals(compiled)
    return cast(Function, compiled)


def _ignore_literals(compiled: Any) -> None:
    """Stop a constant argument, such as 0, from compiling a second copy of the callee."""
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(
        tuple(map(numba.types.unliteral, args)), kws
    )
