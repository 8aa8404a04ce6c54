"""Fast, exact LinUCB for linear bandits.

policy = LinUCB(dim=32, noise=0.1)
i = policy.select(arms)          # arms: (K, 32), or an ArmSet
policy.update(arms[i], reward)
"""

from linucb import _core, _signatures, reference, theory
from linucb._offline.evaluate import EvaluationResult, evaluate
from linucb._offline.log_warnings import LogWarning
from linucb._offline.replay import ReplayResult, replay
from linucb._policies.arm_set import ArmSet
from linucb._policies.base import load
from linucb._policies.crossed import Crossed
from linucb._policies.disjoint import DisjointLinTS, DisjointLinUCB
from linucb._policies.hybrid import HybridLinUCB
from linucb._policies.linear import LinTS, LinUCB
from linucb._policies.vector import VectorLinUCB
from linucb._runtime import (
    get_cache_budget,
    get_num_threads,
    set_cache_budget,
    set_num_threads,
    show_config,
)
from linucb._simulation.compare import Comparison, compare
from linucb._simulation.contextual_bandit import ContextualBandit
from linucb._simulation.linear_bandit import LinearBandit
from linucb._simulation.result import SimulationResult
from linucb._simulation.simulate import simulate

__version__: str = _core.version

__all__ = [
    "ArmSet",
    "Comparison",
    "ContextualBandit",
    "Crossed",
    "DisjointLinTS",
    "DisjointLinUCB",
    "EvaluationResult",
    "HybridLinUCB",
    "LinTS",
    "LinUCB",
    "LinearBandit",
    "LogWarning",
    "ReplayResult",
    "SimulationResult",
    "VectorLinUCB",
    "compare",
    "evaluate",
    "get_cache_budget",
    "get_num_threads",
    "load",
    "reference",
    "replay",
    "set_cache_budget",
    "set_num_threads",
    "show_config",
    "simulate",
    "theory",
]

_signatures.shorten(*(globals()[_name] for _name in __all__))

# Pickles name a class by its module, so they must get the public one.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
