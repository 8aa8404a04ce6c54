"""Threads, memory and the instruction set: the settings of the whole process."""

from __future__ import annotations

import platform

import numpy as np

from . import _core, _input


def get_num_threads() -> int:
    """Return the most threads that one call may use."""
    return _core.get_num_threads()


def set_num_threads(n: int) -> None:
    """Set the most threads that one call may use, from 1 to 1,024. No result depends on it.

    It starts at `LINUCB_NUM_THREADS`, else `OMP_NUM_THREADS`, else the number of CPUs that the
    process may use, within its container's quota. threadpoolctl's limits apply to it.
    """
    _core.set_num_threads(_input.integer(n, "n"))


def get_cache_budget() -> int:
    """Return the most bytes that all policies together keep for searching an `ArmSet`."""
    return _core.get_cache_budget()


def set_cache_budget(bytes: int) -> None:
    """Set the most bytes that all policies together keep for searching an `ArmSet`.

    A policy, or a member of a vector, keeps about 32 bytes an arm for each set that it comes back
    to. Past the budget it gives the same answers, but reads every arm for each choice. Room goes to
    the policies that ask first, so call `clear_cache` on one that falls idle.

    The budget starts at 1 GiB, or an eighth of the memory if that is less. A lower one takes effect
    at each policy's next choice.
    """
    _core.set_cache_budget(_input.integer(bytes, "bytes"))


def show_config() -> None:
    """Print the versions, the instruction set, the thread count and the use of the cache budget.

    The widest instruction set that the CPU has is chosen at import, unless the environment variable
    `LINUCB_ISA` is `avx512`, `avx2`, `neon` or `baseline`.
    """
    rows = {
        "linucb": _core.version,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "Eigen": _core.eigen_version,
        "compiler": _core.compiler,
        "instruction set": f"{_core.instruction_set()} (of {', '.join(_core.instruction_sets())})",
        "threads": get_num_threads(),
        "cache": f"{_core.cache_bytes() / 1e6:,.0f} of {get_cache_budget() / 1e6:,.0f} MB in use",
    }
    for name, value in rows.items():
        print(f"{name:16} {value}")


def _register_with_threadpoolctl() -> None:
    try:
        from threadpoolctl import LibController, register
    except ImportError:  # not installed, or older than 3.2
        return
    at_start = get_num_threads()

    class Controller(LibController):  # type: ignore[misc]
        user_api = internal_api = "linucb"
        filename_prefixes = ("_core",)
        check_symbols = ("linucb_get_num_threads",)

        def get_num_threads(self) -> int:
            return get_num_threads()

        def set_num_threads(self, num_threads: int) -> None:
            # Like OpenBLAS, refuse no number: the limit may be meant for another library.
            set_num_threads(at_start if num_threads < 1 else min(num_threads, _core.max_threads))

        def get_version(self) -> str:
            return _core.version

    register(Controller)


_register_with_threadpoolctl()
