"""The Numba extension, with which compiled code can call a policy. Only Numba imports it.

values.py   policies and ArmSets as Numba's types and values
calls.py    the core's table of C functions, and their errors
methods.py  `select`, `choose`, `mean` and `update`
"""

import contextlib
import functools
from typing import Any

from .._policies.arms import ArmSet
from .._policies.base import Policy


@functools.cache
def register() -> None:
    """Declare the types and their methods. This is the entry point.

    Numba calls it before it first compiles, in any program, so it must compile nothing itself.
    """
    from numba.extending import typeof_impl

    from . import methods, values  # noqa: F401

    # This comes last, since another thread may compile as soon as a value has a type.
    typeof_impl.register(Policy, values.type_of)
    typeof_impl.register(ArmSet, values.type_of)


def load_and_type(value: object) -> Any:
    """Return a value's `_numba_type_`, whether or not the entry point has run."""
    from numba import typeof

    register()
    if isinstance(value, Policy | ArmSet):
        with contextlib.suppress(ValueError):  # Numba then asks `type_of`, and shows its reason
            return typeof(value)
    raise AttributeError("_numba_type_")
