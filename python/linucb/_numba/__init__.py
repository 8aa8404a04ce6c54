"""The Numba extension, with which compiled code can call a policy. Only Numba imports it.

values.py   policies and ArmSets as Numba's types and values
calls.py    the core's table of C functions, and their errors
methods.py  `select`, `choose`, `mean` and `update`
"""


def register() -> None:
    """Declare the types and their methods. This is the entry point.

    Numba calls it before it first compiles, in any program, so it must compile nothing itself.
    """
    from . import methods  # noqa: F401
