"""Stand-ins for the linear bandits of other libraries. Import the one that you need.

from linucb.compat.coba import LinUCBLearner
from linucb.compat.contextualbandits import LinTS, LinUCB
from linucb.compat.mabwiser import MAB, LearningPolicy, NeighborhoodPolicy
from linucb.compat.river import LinUCBDisjoint
"""

__all__: list[str] = []
