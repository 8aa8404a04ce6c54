"""How a public class is tied to the compiled object that does its work."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from linucb import _core, _inputs

C = TypeVar("C", bound=type)
_SPARE_SLOT = 7  # the last of the binding's Slots


class Link(NamedTuple):
    address: object  # of the compiled object, for the fast calls
    compiled: Any
    columns: Any  # the names of the features


class Facade:
    """Its one slot has a name that no subclass is likely to use."""

    if not TYPE_CHECKING:  # which would take an assignable setting for a missing slot
        __slots__ = ("__weakref__", "_linucb")
    _linucb: Link


_core.set_link_slot(vars(Facade)["_linucb"])  # the fast calls read it without a lookup by name


class Overridable:
    """A read-only property under whose name a subclass may keep an attribute of its own.

    Readings are added in this form, since a program may be using the name already.
    """

    def __init__(self, read: Callable[[Any], Any], doc: str) -> None:
        self._read, self.__doc__ = read, doc

    def __get__(self, facade: Facade | None, owner: type) -> Any:
        return self if facade is None else self._read(facade)


def link(facade: Facade, compiled: Any, columns: Any) -> None:
    parts = compiled.address(), compiled, columns
    object.__setattr__(facade, "_linucb", tuple.__new__(Link, parts))  # at half the cost of Link()


def link_of(facade: Facade) -> Link:
    try:
        return facade._linucb
    except AttributeError:
        raise TypeError("__init__ was never called") from None


def with_fast_calls(**calls: str) -> Callable[[C], C]:
    """Put a compiled call, as cpp/bindings/fast_call.hpp describes, in front of each method named.

    The Python method then runs only if an argument needs converting, or to raise an error.
    """

    def install(cls: C) -> C:
        for name, call in calls.items():
            method, (known, make) = getattr(cls, name), _core.Policy.fast_calls[call]
            _, *given = inspect.signature(method).parameters.values()
            plain = inspect.Signature([p.replace(annotation=p.empty) for p in given])
            slots = [known.index(p.name) if p.name in known else _SPARE_SLOT for p in given]
            positional = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in given)
            doc = f"{name}($self, /, {str(plain)[1:]}\n--\n\n{inspect.getdoc(method)}"
            parameters = tuple(plain.parameters), slots, positional
            setattr(cls, name, make(cls, method, _inputs.label_array, *parameters, doc))
        return cls

    return install
