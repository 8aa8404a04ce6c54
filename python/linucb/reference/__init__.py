"""The policies in plain NumPy, to be read beside docs/mathematics.md and to test the core against.

They call nothing in the core, and share its deciding and learning calls and its random streams.
They form V and factor it afresh, so they suit well-scaled data, and they check their input lightly.
"""

from linucb.reference._crossed import Crossed
from linucb.reference._disjoint import DisjointLinTS, DisjointLinUCB
from linucb.reference._hybrid import HybridLinUCB
from linucb.reference._linear import LinTS, LinUCB
from linucb.reference._vector import VectorLinUCB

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
