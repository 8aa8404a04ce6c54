"""Every policy and `Crossed` in plain NumPy: the mathematics to read, and to test the core against.

Each class has the arguments, calls, readings and random streams of its namesake in `linucb`. With
the same seed it makes the same choices, and its scores are the same to rounding. It can be copied
and pickled, and `simulate` takes it where it takes its namesake. It differs in these ways:

- It forms V and factors it at each call. So it is slow, and suits only well-scaled data.
- It checks its input lightly. It reads a Series as `offset` by its labels or IDs, and every other
  pandas argument by position, whatever its index and column names.
- An array of labels or IDs has the dtype `object`.
- It has no `save`, `clear_cache` or `out=`. `evaluate` and `replay` refuse it.
- It is not safe to share between threads.
"""

# Read `_model`, `_settings`, `_choice`, `_policy` and `_learner` first. Each public class then only
# says what its arms are and how it scores them.
from ._crossed import Crossed
from ._hybrid import HybridLinUCB
from ._linear import LinTS, LinUCB
from ._per_arm import DisjointLinTS, DisjointLinUCB
from ._vector import VectorLinUCB

__all__ = [
    "Crossed",
    "DisjointLinTS",
    "DisjointLinUCB",
    "HybridLinUCB",
    "LinTS",
    "LinUCB",
    "VectorLinUCB",
]

for _name in __all__:
    globals()[_name].__module__ = __name__
