"""The policies in plain NumPy, to be read beside docs/mathematics.md and to test the core against.

They call nothing in the core, and share its deciding and learning calls and its random streams.
They form V and factor it afresh, so they suit well-scaled data, and they check their input lightly.
"""

from linucb.reference._crossed import Crossed
from linucb.reference._linear import LinTS, LinUCB
from linucb.reference._per_arm import DisjointLinUCB, HybridLinUCB
from linucb.reference._vector import VectorLinUCB

__all__ = ["Crossed", "DisjointLinUCB", "HybridLinUCB", "LinTS", "LinUCB", "VectorLinUCB"]

for _class in (Crossed, DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB):
    _class.__module__ = __name__
