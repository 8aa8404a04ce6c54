"""How a public class is tied to the compiled object that does its work."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

C = TypeVar("C", bound=type)


class Link(NamedTuple):
    """The compiled object's address, which fast calls read; the object; and its column names."""

    address: object
    compiled: Any
    columns: Any


class Facade:
    """Its one slot has a name that no subclass is likely to use."""

    __slots__ = ("__weakref__", "_linucb")
    _linucb: Link


def link(facade: Facade, compiled: Any, columns: Any) -> None:
    """Put a compiled object behind a facade."""
    object.__setattr__(facade, "_linucb", Link(compiled.address(), compiled, columns))


def link_of(facade: Facade) -> Link:
    """Return what `link` was given."""
    try:
        return facade._linucb
    except AttributeError:
        raise TypeError("__init__ was never called") from None


def with_fast_calls(**makers: Callable[..., Any]) -> Callable[[C], C]:
    """Put a fast method, from cpp/bindings/fast_call.hpp, in front of each method named.

    The Python method then runs only if an argument needs converting, or to raise an error.
    """

    def install(cls: C) -> C:
        for name, make in makers.items():
            method = getattr(cls, name)
            given = [*inspect.signature(method).parameters.values()][1:]
            plain = inspect.Signature([p.replace(annotation=p.empty) for p in given])
            doc = f"{name}($self, /, {str(plain)[1:]}\n--\n\n{inspect.getdoc(method)}"
            positional = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in given)
            setattr(cls, name, make(cls, method, tuple(plain.parameters), positional, doc))
        return cls

    return install
