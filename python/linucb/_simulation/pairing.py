"""Which policy can play which bandit. An error names a pairing that would work."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from linucb import reference
from linucb._input import convert as _inputs
from linucb._input import libraries as _libraries
from linucb._policies import columns as _columns
from linucb._policies.arm_set import ArmSet
from linucb._policies.base import Policy, compiled, runs_in_core
from linucb._policies.disjoint import DisjointPolicy
from linucb._policies.facade import link_of
from linucb._policies.hybrid import HybridLinUCB
from linucb._policies.linear import LinearPolicy
from linucb._policies.settings import settings_of
from linucb._policies.vector import VectorLinUCB
from linucb._simulation.contextual_bandit import ContextualBandit
from linucb._simulation.linear_bandit import LinearBandit
from linucb.reference._choice import Chooser

AnyBandit = LinearBandit | ContextualBandit

_LINEAR = (LinearPolicy, reference.LinUCB, reference.LinTS)
_DISJOINT = (DisjointPolicy, reference.DisjointLinUCB, reference.DisjointLinTS)


def explores(policy: Any) -> bool:
    """Whether this is a policy of ours, or its reference, with an ε above 0."""
    if isinstance(policy, Policy):
        return "epsilon" in settings_of(policy)
    return isinstance(policy, Chooser) and policy._epsilon > 0


def forgets(policy: Any) -> bool:
    """Whether this is a policy of ours, or its reference, with a discount below 1."""
    if isinstance(policy, Policy):
        return "discount" in settings_of(policy)
    return isinstance(policy, Chooser) and getattr(policy, "discount", 1) < 1


def plays_in_core(policy: Any) -> bool:
    """Whether the compiled loop can play it."""
    return runs_in_core(policy, LinearPolicy, DisjointPolicy)


def require_playable(policy: Any, name: str) -> None:
    """Raise unless some bandit suits the policy, which an error calls `name`."""
    if isinstance(policy, type) or not (hasattr(policy, "select") and hasattr(policy, "update")):
        cure = "; for several policies, use compare" if isinstance(policy, Mapping) else ""
        raise TypeError(f"{name} must have select and update methods, got {policy!r}{cure}")
    if isinstance(policy, VectorLinUCB | reference.VectorLinUCB):
        raise TypeError(
            f"{name} must have one model, and a VectorLinUCB has many; each run plays a copy of "
            "its own, so pass a LinUCB, with a LinearBandit and runs=n"
        )
    if isinstance(policy, HybridLinUCB | reference.HybridLinUCB):
        raise TypeError(
            f"{name} must have no shared features, since no bandit gives a HybridLinUCB any; pass "
            "a DisjointLinUCB, with a ContextualBandit"
        )


def require_pairing(policy: Any, bandit: AnyBandit, name: str) -> None:
    """Raise unless this bandit suits the policy. One of the user's own is taken on trust."""
    kind = type(policy).__name__
    if isinstance(bandit, ContextualBandit):
        if isinstance(policy, _LINEAR):
            raise TypeError(
                f"{name} must have a model for each arm to play a ContextualBandit, such as "
                f"DisjointLinUCB({bandit.dim}, bandit.arms); a {kind} plays a LinearBandit"
            )
        _require_arms(policy, bandit, name)
        if isinstance(policy, Policy):
            _columns.checked(policy, {"columns": bandit._columns}, "the bandit's contexts")
    elif isinstance(policy, _DISJOINT):
        raise TypeError(
            f"{name} must have one model for all arms to play a LinearBandit, such as "
            f"LinUCB({bandit.dim}); a {kind} plays a ContextualBandit"
        )
    elif bandit.arms is None and explores(policy):
        raise ValueError(
            "epsilon needs a list of arms to choose from, and the ball has none; leave it out of "
            f"{name}, or give the bandit arms"
        )
    elif bandit.arms is not None and plays_in_core(policy):
        _check_columns(policy, bandit.arms)
    if plays_in_core(policy) and (dim := compiled(policy).dim) != bandit.dim:
        raise ValueError(f"the bandit must have {dim} features, as {name} has, got {bandit.dim}")


def arms_of(policy: Any, bandit: ContextualBandit) -> list[Any]:
    """Return the labels that a policy chooses from, in the order of the bandit's means."""
    return _inputs.items(getattr(policy, "arms", bandit.arms), "the policy's arms", "labels")


def _check_columns(policy: Policy, arms: ArmSet) -> None:
    """Warn of the names that `select` would refuse. The compiled loop pairs columns by position."""
    try:
        _columns.checked(policy, {"columns": link_of(arms).columns}, "the bandit's arms")
    except ValueError as error:  # an error would stop programs that were written for 1.0.0
        _libraries.warn(str(error))


def _require_arms(policy: Any, bandit: ContextualBandit, name: str) -> None:
    """Arms are paired by position, so names that contradict it are refused."""
    given, own = tuple(map(str, arms_of(policy, bandit))), tuple(map(str, bandit.arms))
    is_counted = _inputs.are_unnamed(given)
    is_blank = not np.any(getattr(policy, "rounds", True))
    misplaced = {arm for arm, other in zip(given, own, strict=False) if arm != other}
    if len(given) != len(own):
        fault = f"{len(own):,} arms, as the bandit has, got {len(given):,}"
    elif bandit._source is None or (is_counted and is_blank):  # one side's numbers mean nothing
        return
    elif misplaced.intersection(own):
        fault = f"its arms in the order of the bandit's {bandit._source}"
    elif misplaced and bandit._source == "labels" and not is_counted:
        fault = "the bandit's labels as its arms"
    else:
        return
    raise ValueError(f"{name} must have {fault}; make it with arms=bandit.arms")
