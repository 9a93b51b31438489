"""Calling a compiled function by its address.

Numba's own function values unpickle their signature whenever a kernel is entered, which takes
longer than many kernels do. An address is a plain integer, so a tuple that holds one is typed as
quickly as any other, and one sampler serves every score.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.ccallback import CFunc
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import lower_builtin

from bayesnet._jit.cache import cache_for
from bayesnet._jit.compiling import NO_ALLOCATION
from bayesnet._jit.references import Reference

INT, FLOAT = numba.int64, numba.float64
INTS, FLOATS, PARENTS = INT[::1], FLOAT[::1], numba.int16[::1]
# Stands for a `reference` to the tuple that holds the address, whatever its type.
HOLDER = None

# An integer or, if the compiler is switched off, the function itself.
Address = Any


def tuple_of(tuple_class: type, *fields: Any) -> Any:
    """The type of a NamedTuple with these types of fields."""
    return numba.types.BaseTuple.from_types(fields, tuple_class)


class Convention:
    """The types of a function's result and arguments.

    Attributes
    ----------
    call : function
        ``call(address, *arguments)``. Arguments of other types fail to compile.
    """

    def __init__(
        self, result: Any, *arguments: Any, resolve: Callable[[Address], Any] = lambda same: same
    ) -> None:
        """`resolve` turns an address into what uncompiled code can call."""

        def call(address: Address, *values: Any) -> Any:
            return resolve(address)(*values)

        class _Call(AbstractTemplate):
            key = call

            def generic(self, given: Any, keywords: Any) -> Any:
                wanted = INT, *_filled(arguments, given[1])
                fits = all(map(self.context.can_convert, given, wanted))
                return signature(result, *wanted) if fits else None

        infer_global(call, numba.types.Function(_Call))
        lower_builtin(call, numba.types.VarArg(numba.types.Any))(_jump)
        self._result, self._arguments, self.call = result, arguments, call
        self._addresses: dict[Callable[..., Any], Address] = {}

    def address(self, function: Callable[..., Any], holder: tuple[Any, ...] = ()) -> Address:
        """Compile `function` now. `holder` is to hold the address, and always has one type."""
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            return function
        if function not in self._addresses:
            arguments = self._arguments
            if holder:
                arguments = _filled(arguments, Reference(numba.typeof(holder)))
            self._addresses[function] = _compiled(function, self._result, arguments).address
        return self._addresses[function]


def _filled(arguments: tuple[Any, ...], holder: Any) -> tuple[Any, ...]:
    return tuple(holder if kind is HOLDER else kind for kind in arguments)


def _compiled(function: Callable[..., Any], result: Any, arguments: tuple[Any, ...]) -> Any:
    compiled: Any = CFunc(function, (arguments, result), {}, dict(NO_ALLOCATION))
    compiled._cache = cache_for(function)
    compiled.compile()
    _alive.append(compiled)
    return compiled


# Two threads may compile one function at once, and each is given the address of its own copy.
_alive: list[Any] = []


def _jump(context: Any, builder: Any, called_as: Any, values: Any) -> Any:
    address, *arguments = values
    result = context.get_value_type(called_as.return_type)
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.inttoptr(address, kind.as_pointer()), arguments)
