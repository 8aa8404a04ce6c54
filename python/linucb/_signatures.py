"""Short signatures for `help`. Written out, one ArrayLike takes 300 characters."""

import inspect
from typing import Any


def without_types(signature: inspect.Signature) -> inspect.Signature:
    """Return the names and the defaults alone."""
    return inspect.Signature([p.replace(annotation=p.empty) for p in signature.parameters.values()])


def shorten(*values: Any) -> None:
    """Give short signatures to our functions, and to the methods of our classes and modules.

    Their annotations stay, for type checkers and for `typing.get_type_hints`.
    """
    for value in values:
        if inspect.ismodule(value):
            shorten(*(v for name, v in vars(value).items() if _is_public(name) and _is_ours(v)))
        elif inspect.isclass(value):
            members = [getattr(value, name, None) for name in dir(value) if _is_public(name)]
            unwrapped = [getattr(member, "__func__", member) for member in members]
            shorten(*filter(_is_ours, filter(inspect.isfunction, unwrapped)))
        elif value.__annotations__ and not hasattr(value, "__signature__"):
            value.__signature__ = without_types(inspect.signature(value))


def _is_public(name: str) -> bool:
    return not name.startswith("_") or name.endswith("__")


def _is_ours(value: Any) -> bool:
    is_code = inspect.isclass(value) or inspect.isfunction(value)
    return is_code and str(value.__module__).partition(".")[0] == "linucb"
