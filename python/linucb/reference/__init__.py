"""The policies in plain NumPy, to be read beside docs/mathematics.md and to test the core against.

They call nothing in the core, and share its deciding and learning calls and its random streams.
They form V and factor it afresh, so they suit well-scaled data, and they check their input lightly.

Read `_model`, `_settings`, `_choice` and `_policy` first. Each public class then only says what its
arms are and how it scores them.
"""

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
