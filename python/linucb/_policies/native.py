"""How a public object is tied to the compiled core: its native slot, and its fast methods."""

import copyreg
import importlib
import inspect
import sys
from typing import Any, TypeVar

from .. import _core

C = TypeVar("C", bound=type)

_FAST_METHODS = ("select", "choose", "top_k", "probabilities", "ucb", "mean", "width", "update")


class Native:
    """The base of policies, ArmSet and Crossed, whose slot `_linucb` the fast methods read.

    A policy keeps (compiled policy, its address) there, an ArmSet its compiled set, and a Crossed
    (user, items). The slot's name is fixed, since a pickle of a Crossed holds it.
    """

    __slots__ = ("__weakref__", "_linucb")
    _linucb: Any

    @property
    def _numba_type_(self) -> Any:
        """The object's Numba type, which Numba reads if it has not yet loaded its extensions.

        That happens in `numba.typeof`, and in threads that make the first compiled call together.
        """
        if sys.modules.get("numba") is None:
            raise AttributeError("_numba_type_")
        return importlib.import_module("linucb._numba").load_and_type(self)


_core.set_native_slot(vars(Native)["_linucb"])


def with_fast_methods(cls: C) -> C:
    """Put a compiled method in front of each method that leads to one of the core's entries.

    The Python method then runs only to convert an argument, or to raise an error.
    """
    for name in _FAST_METHODS:
        if method := getattr(cls, name, None):
            _, *parameters = inspect.signature(method).parameters.values()
            # CPython reads a compiled method's signature from its docstring, without annotations.
            plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
            doc = f"{name}($self, /, {str(plain)[1:]}\n--\n\n{inspect.getdoc(method)}"
            positional = sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in parameters)
            fast = _core.fast_method(cls, method, tuple(plain.parameters), positional, doc)
            setattr(cls, name, fast)
    return cls


def added_attributes(value: object, base: type) -> dict[str, Any]:
    """Return what a subclass has added to `base`: the `__dict__`, and the slots that are set."""
    own, inherited = map(copyreg._slotnames, (type(value), base))  # type: ignore[attr-defined]
    slots = [name for name in own if name not in inherited and hasattr(value, name)]
    return getattr(value, "__dict__", {}) | {name: getattr(value, name) for name in slots}


def set_attributes(value: object, attributes: dict[str, Any], base: type = object) -> None:
    """Put back what `added_attributes` returned, without running a setter or `__setattr__`.

    An attribute that has the name of one of `base`'s slots goes into the `__dict__`, so that it
    cannot overwrite the slot.
    """
    inherited = copyreg._slotnames(base)  # type: ignore[attr-defined]
    for name, attribute in attributes.items():
        if name not in inherited and inspect.ismemberdescriptor(getattr(type(value), name, None)):
            object.__setattr__(value, name, attribute)
        else:
            vars(value)[name] = attribute
