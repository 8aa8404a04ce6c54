"""What a subclass adds to an object, for its copies and pickles."""

import copyreg
from typing import Any


def attributes(value: object, base: type) -> dict[str, Any]:
    """Return the attributes, in slots or otherwise, that are not slots of `base`."""
    own, inherited = map(copyreg._slotnames, (type(value), base))  # type: ignore[attr-defined]
    slots = [name for name in own if name not in inherited and hasattr(value, name)]
    return getattr(value, "__dict__", {}) | {name: getattr(value, name) for name in slots}


def set_attributes(value: object, given: dict[str, Any]) -> None:
    """Set them, past any __setattr__ of the subclass."""
    for name, attribute in given.items():
        object.__setattr__(value, name, attribute)
