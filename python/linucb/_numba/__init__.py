"""The Numba extension, with which compiled code can call a policy. Only Numba imports it.

values.py   policies and ArmSets as Numba's types and values
calls.py    the core's table of C functions, and their errors
methods.py  `select`, `choose`, `mean` and `update`
"""

from .._policies.arms import ArmSet
from .._policies.base import Policy


def register() -> None:
    """Declare the types and their methods. This is the entry point.

    Numba calls it before it first compiles, in any program, so it must compile nothing itself.
    """
    from numba.extending import typeof_impl

    from . import methods, values  # noqa: F401

    # This comes last, since another thread may compile as soon as a value has a type.
    typeof_impl.register(Policy, values.type_of)
    typeof_impl.register(ArmSet, values.type_of)
