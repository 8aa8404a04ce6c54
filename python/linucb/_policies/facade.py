"""How a public class is tied to the compiled object that does its work."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from linucb import _core, _signatures
from linucb._input import convert as _inputs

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

    Readings are added in this form, since a program may be using the name already. The attribute
    may also come from a mixin that follows our class, or be a field of a dataclass.
    """

    def __init__(self, read: Callable[[Any], Any], doc: str | None = None) -> None:
        self._read, self.__doc__ = read, doc or read.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self._owner, self._name = owner, name

    def __get__(self, facade: Any, owner: type) -> Any:
        if owner.__module__.partition(".")[0] == "linucb":
            return self if facade is None else self._read(facade)
        later = super(self._owner, owner if facade is None else facade)
        if facade is None or hasattr(later, self._name):
            return getattr(later, self._name)
        if isinstance(facade, Facade) and not hasattr(facade, "_linucb"):
            raise AttributeError(self._name)
        return self._read(facade)


class Assignable(Overridable):
    """The same, for a property that can be assigned.

    An instance that has a __dict__ keeps what is assigned there, until `claim` is called on it.
    """

    def __init__(self, setting: property) -> None:
        super().__init__(setting.__get__, setting.__doc__)
        self._setting = setting

    @property
    def _claim(self) -> str:
        return f"_linucb_claims_{self._name}"

    def claim(self, facade: Facade) -> None:
        """Let assignments reach the setting, in copies and pickles of the instance too."""
        own = getattr(facade, "__dict__", {})
        own.pop(self._name, None)
        own[self._claim] = True

    def __get__(self, facade: Facade | None, owner: type) -> Any:
        own = getattr(facade, "__dict__", {})
        if self._name in own:
            return own[self._name]
        return self._read(facade) if self._claim in own else super().__get__(facade, owner)

    def __set__(self, facade: Facade, value: Any) -> None:
        if hasattr(facade, "__dict__") and self._claim not in vars(facade):
            vars(facade)[self._name] = value
        else:
            self._setting.__set__(facade, value)

    def __delete__(self, facade: Facade) -> None:
        if self._name not in getattr(facade, "__dict__", {}):
            raise AttributeError(self._name)
        del vars(facade)[self._name]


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
            plain = _signatures.without_types(inspect.Signature(given))
            slots = [known.index(p.name) if p.name in known else _SPARE_SLOT for p in given]
            positional = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in given)
            doc = f"{name}($self, /, {str(plain)[1:]}\n--\n\n{inspect.getdoc(method)}"
            parameters = tuple(plain.parameters), slots, positional
            setattr(cls, name, make(cls, method, _inputs.labelled, *parameters, doc))
        return cls

    return install
