"""Each run's own regret bound, and the policies and bandits for which it can hold."""

from numbers import Real
from typing import Any

import numpy as np

from .. import theory
from .._types import Floats, Ints
from .linear_bandit import LinearBandit
from .pairing import AnyBandit, has_epsilon

_BLOCK = 2**14  # readings for which the bound is computed at a time


def policy_has_bound(policy: Any) -> bool:
    """Whether the policy has no `epsilon`, `discount` or fitted prior."""
    discount = getattr(policy, "discount", 1)
    forgets = isinstance(discount, Real) and float(discount) < 1
    return not (has_epsilon(policy) or forgets or getattr(policy, "_is_self_tuned", False))


def bandit_has_bound(bandit: AnyBandit) -> bool:
    """Whether the bandit has one θ*, and no reward is late."""
    return isinstance(bandit, LinearBandit) and not (
        bandit.delay or bandit._compiled.count_changes()
    )


def regret_bound(policy: Any, checkpoints: Ints, traces: dict[str, Any]) -> Floats | None:
    """Return the bound, (runs, c), if there is one. To save memory, it overwrites the radii."""
    if not (traces.keys() >= {"radius", "log_det_ratio", "max_gap"} and policy_has_bound(policy)):
        return None
    radius, log_det_ratio, max_gap = traces["radius"], traces["log_det_ratio"], traces["max_gap"]
    bound: Floats = radius.astype(float, copy=False)
    size = max(1, _BLOCK // len(checkpoints))
    for first in range(0, len(bound), size):
        runs = slice(first, first + size)
        bound[runs] = theory.realized_regret_bound(
            checkpoints, radius[runs], log_det_ratio[runs], max_gap=max_gap[runs, None]
        )
    # A covered run above the bound shows that the policy does not choose by its radius.
    is_refuted = np.any((traces["regret"] > bound).any(axis=1) & traces.get("covered", True))
    return None if is_refuted else bound
