"""Passing a NamedTuple between compiled functions as one pointer.

Numba passes a tuple field by field, and each array as seven words. For a tuple of many arrays, that
is most of the cost of a call, and much of the cost of compiling it.
"""

from typing import Any, TypeVar

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import (
    lower_builtin,
    lower_getattr_generic,
    register_model,
    type_callable,
)

Fields = TypeVar("Fields", bound=tuple)


def reference(fields: Fields) -> Fields:
    """A stand-in for a NamedTuple, valid until the function that asked for it returns.

    Its fields are read by name, and those that are NamedTuples come as references too. It is only
    for kernels, which keep no reference counts.
    """
    return fields


def referent(fields: Fields) -> Fields:
    """The tuple that a reference stands for."""
    return fields


class Reference(types.Type):
    """The Numba type of what `reference` returns."""

    def __init__(self, referent: Any) -> None:
        self.referent = referent
        super().__init__(f"Reference({referent})")


@register_model(Reference)
class _Pointer(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.referent).get_value_type().as_pointer())


@type_callable(reference)
def _type_reference(context: Any) -> Any:
    return lambda fields: _referring(fields)


@type_callable(referent)
def _type_referent(context: Any) -> Any:
    return lambda fields: fields.referent


@lower_builtin(reference, types.Any)
def _store(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    is_stored = isinstance(signature.args[0], Reference)
    return values[0] if is_stored else cgutils.alloca_once_value(builder, values[0])


@lower_builtin(referent, Reference)
def _load(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.load(values[0])


@infer_getattr
class _Attributes(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:  # type: ignore[override]
        fields = kind.referent.fields
        return _referring(kind.referent[fields.index(name)]) if name in fields else None


@lower_getattr_generic(Reference)
def _load_field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    index = kind.referent.fields.index(name)
    field = cgutils.gep_inbounds(builder, pointer, 0, index)
    return field if isinstance(kind.referent[index], types.BaseNamedTuple) else builder.load(field)


def _referring(kind: Any) -> Any:
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind
