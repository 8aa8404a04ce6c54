"""Policies and ArmSets as Numba's types, and as values in compiled code."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.typeof import Purpose
from numba.extending import NativeValue, box, models, register_model, unbox

from .. import _core, _input
from .._policies.arms import ArmSet
from .._policies.base import Policy
from .._policies.disjoint import DisjointPolicy
from .._policies.linear import LinearPolicy

# Numba finds a cached loop by the names of its arguments' types, and those hold this number. Raise
# it with any change to a value's fields, or to what calls.py mirrors.
LAYOUT = 1


class NativeType(types.Type):
    """The type of an object that has a part in the core."""

    def __init__(self, cls: type) -> None:
        super().__init__(f"linucb.{cls.__name__}[{_core.version}, layout {LAYOUT}]")


class ArmSetType(NativeType):
    """The type of every ArmSet."""


class LinearType(NativeType):
    """The type of a LinUCB, or that of a LinTS."""


class DisjointType(NativeType):
    """The type of a DisjointLinUCB, or that of a DisjointLinTS."""


def type_of(value: Policy | ArmSet, context: Any) -> NativeType:
    """Return a value's type, or raise a ValueError, which to Numba means that it has none."""
    name = type(value).__name__
    if not isinstance(value, ArmSet | LinearPolicy | DisjointPolicy):
        raise ValueError(
            f"compiled code takes a LinUCB, LinTS, DisjointLinUCB or DisjointLinTS, not a {name}"
        )
    if context.purpose is Purpose.constant:
        raise ValueError(
            f"pass the {name} as an argument, since Numba freezes a global, a default or a "
            "variable of a closure"
        )
    if isinstance(value, ArmSet):
        return ArmSetType(ArmSet)
    if value._overrides("select", "choose", "mean", "update"):
        raise ValueError(
            f"this {name} has its own select, choose, mean or update, which compiled code "
            "would not call"
        )
    return (LinearType if isinstance(value, LinearPolicy) else DisjointType)(value._public.cls)


@register_model(ArmSetType)
@register_model(LinearType)
@register_model(DisjointType)
class NativeModel(models.StructModel):
    """A value carries every address that a call needs, so that compiled code can be cached."""

    def __init__(self, manager: Any, numba_type: NativeType) -> None:
        fields = [
            ("owner", types.MemInfoPointer(types.voidptr)),  # keeps the next two alive
            ("object", types.voidptr),  # the Python object
            ("core", types.voidptr),  # its SharedPolicy or ArmSet
            ("table", types.voidptr),  # the table of C functions
            ("columns", types.intp),  # a hash of its column names, or 0 for none
        ]
        super().__init__(manager, numba_type, fields)


def _parts_of(value: Policy | ArmSet) -> tuple[int, int, int, object, object]:
    """Return the fields `core`, `table` and `columns`, and then the objects that they rest on."""
    core = value._compiled  # returned too, since `__init__` or `__setstate__` could replace it
    names = value._columns if isinstance(value, ArmSet) else value._known_columns.get("features")
    columns = hash(names) if names and not _input.are_unnamed(names) else 0
    return _core.address_of(core), _core.compiled_calls, columns, value, core


@unbox(NativeType)
def _unbox(numba_type: NativeType, given: Any, c: Any) -> NativeValue:
    api, builder = c.pyapi, c.builder
    value = cgutils.create_struct_proxy(numba_type)(c.context, builder)
    parts_of = api.unserialize(api.serialize_object(_parts_of))
    parts = api.call_function_objargs(parts_of, [given])
    api.decref(parts_of)
    with builder.if_then(cgutils.is_not_null(builder, parts), likely=True):
        value.owner = api.nrt_meminfo_new_from_pyobject(given, parts)
        value.object = given
        value.core = api.long_as_voidptr(api.tuple_getitem(parts, 0))
        value.table = api.long_as_voidptr(api.tuple_getitem(parts, 1))
        value.columns = api.long_as_longlong(api.tuple_getitem(parts, 2))
        api.decref(parts)
    return NativeValue(value._getvalue(), is_error=cgutils.is_null(builder, parts))


@box(NativeType)
def _box(numba_type: NativeType, value: Any, c: Any) -> Any:
    given = cgutils.create_struct_proxy(numba_type)(c.context, c.builder, value).object
    c.pyapi.incref(given)
    c.context.nrt.decref(c.builder, numba_type, value)  # boxing takes over the value's reference
    return given
