"""Stand-ins for the LinUCB of other libraries. Import the one that you need.

from linucb.compat.coba import LinUCBLearner
from linucb.compat.contextualbandits import LinUCB
from linucb.compat.mabwiser import MAB, LearningPolicy
from linucb.compat.river import LinUCBDisjoint
"""

__all__: list[str] = []
