"""Calling a compiled function by its address.

Numba's own function values unpickle their signature whenever a kernel is entered, which takes
longer than many kernels do.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, TypeVar

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing.templates import AbstractTemplate, infer_global, signature
from numba.extending import NativeValue, lower_builtin, register_model, unbox

Result = TypeVar("Result")


def call(function: Callable[..., Result], *arguments: Any) -> Result:
    """Call what `compiling.pointer` returned, which Numba must know as an `Address`."""
    return function(*arguments)


def addressed(compiled: Callable[..., Result], called_as: Any) -> Callable[..., Result]:
    """Have Numba know what `compiling.pointer` returned as an `Address`."""
    if not hasattr(compiled, "address"):  # the compiler is switched off
        return compiled
    known: Any = SimpleNamespace(address=compiled.address, _numba_type_=Address(called_as))
    return known


class Address(types.Type):
    """A Numba type for what `compiling.pointer` returns for this signature."""

    def __init__(self, called_as: Any) -> None:
        self.result, self.arguments = called_as.return_type, called_as.args
        super().__init__(f"Address({called_as})")


@register_model(Address)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Address) -> None:
        super().__init__(manager, kind, cgutils.voidptr_t)


@unbox(Address)
def _unbox(kind: Address, compiled: Any, unboxer: Any) -> Any:
    number = unboxer.pyapi.object_getattr_string(compiled, "address")
    address = unboxer.pyapi.long_as_voidptr(number)
    unboxer.pyapi.decref(number)
    return NativeValue(address, is_error=unboxer.pyapi.c_api_error())


@infer_global(call)
class _Call(AbstractTemplate):
    def generic(self, given: Any, keywords: Any) -> Any:
        return signature(given[0].result, given[0], *given[0].arguments)


@lower_builtin(call, Address, types.VarArg(types.Any))
def _call(context: Any, builder: Any, called_as: Any, values: Any) -> Any:
    address, *arguments = values
    result = context.get_value_type(called_as.return_type)
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.bitcast(address, kind.as_pointer()), arguments)
