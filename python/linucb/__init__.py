"""Fast, exact LinUCB for linear bandits.

```python
policy = LinUCB(dim=32)
i = policy.select(arms)  # arms: (K, 32), or an ArmSet
policy.update(arms[i], reward)
```

These rules hold for every policy:

- **Errors.** A wrong value or shape is a `ValueError`, a wrong type is a `TypeError`, and an
  unknown label or ID is a `KeyError`. A call that raises leaves the policy as it was.
- **Exactness.** Equal rows get bit-equal scores, and no result depends on the number of threads.
  The last bits may differ between instruction sets.
- **Threads.** Each call is atomic, so threads may share a policy. Large calls release the GIL.
- **Ctrl-C** stops a long call on the main thread, and leaves the policy as it was. A call that is
  nearly done finishes first, so compare `rounds` before you repeat an update.
- **Readings,** such as `theta`, are copies. Each setting can be read under its own name.
"""

from . import _core, reference, theory
from ._core import LogError
from ._offline.evaluate import EvaluationResult, evaluate
from ._offline.log_warnings import LogWarning
from ._offline.replay import ReplayResult, replay
from ._policies.arms import ArmSet
from ._policies.crossed import Crossed
from ._policies.disjoint import DisjointLinTS, DisjointLinUCB
from ._policies.hybrid import HybridLinUCB
from ._policies.linear import LinTS, LinUCB
from ._policies.load import load
from ._policies.vector import VectorLinUCB
from ._runtime import (
    get_cache_budget,
    get_num_threads,
    set_cache_budget,
    set_num_threads,
    show_config,
)
from ._simulation.compare import Comparison, compare
from ._simulation.contextual_bandit import ContextualBandit
from ._simulation.estimates import Difference
from ._simulation.linear_bandit import LinearBandit
from ._simulation.result import SimulationResult
from ._simulation.simulate import simulate

__version__: str = _core.version

__all__ = [
    "ArmSet",
    "Comparison",
    "ContextualBandit",
    "Crossed",
    "Difference",
    "DisjointLinTS",
    "DisjointLinUCB",
    "EvaluationResult",
    "HybridLinUCB",
    "LinTS",
    "LinUCB",
    "LinearBandit",
    "LogError",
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

# Pickles name a class by its module, so they must get the public one.
for _name in __all__:
    if isinstance(globals()[_name], type):
        globals()[_name].__module__ = __name__
