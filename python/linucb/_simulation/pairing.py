"""Which policy can play which bandit. An error names a pairing that would work."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .. import _input
from .._policies.base import Policy
from .._policies.disjoint import DisjointPolicy
from .._policies.linear import LinearPolicy
from .contextual_bandit import ContextualBandit
from .linear_bandit import LinearBandit

AnyBandit = LinearBandit | ContextualBandit


def plays_in_core(policy: Any) -> bool:
    """Whether the compiled loop can play this policy."""
    return isinstance(policy, LinearPolicy | DisjointPolicy) and policy._runs_in_core()


def _is_one_of(policy: Any, *names: str) -> bool:
    """Whether the policy is an instance of one of these classes, or of its reference."""
    ours = (cls for cls in type(policy).__mro__ if cls.__module__ in ("linucb", "linucb.reference"))
    return any(cls.__name__ in names for cls in ours)


def policy_has_bound(policy: Any) -> bool:
    """Whether the regret bound can hold: it has no `epsilon`, `discount` or fitted prior."""
    discount = getattr(policy, "discount", 1)
    forgets = isinstance(discount, Real) and float(discount) < 1
    return not (_explores(policy) or forgets or getattr(policy, "_is_self_tuned", False))


def _explores(policy: Any) -> bool:
    epsilon = getattr(policy, "epsilon", 0)
    return isinstance(epsilon, Real) and float(epsilon) > 0


def bandit_has_bound(bandit: LinearBandit) -> bool:
    """Whether the regret bound can hold on this bandit: it has one θ*, and no reward is late."""
    return not bandit.delay and not bandit._compiled.count_changes()


def require_playable(policy: Any, name: str) -> None:
    """Raise unless some bandit suits the policy, which an error calls `name`."""
    if isinstance(policy, type) or not (hasattr(policy, "select") and hasattr(policy, "update")):
        cure = "; for several policies, use compare" if isinstance(policy, Mapping) else ""
        raise TypeError(f"{name} must have select and update methods, got {policy!r}{cure}")
    if _is_one_of(policy, "VectorLinUCB"):
        raise TypeError(
            f"{name} must have one model, and a VectorLinUCB has many; each run plays a copy of "
            "its own, so pass a LinUCB, with a LinearBandit and runs=n"
        )
    if _is_one_of(policy, "HybridLinUCB"):
        raise TypeError(
            f"{name} must have no shared features, since no bandit gives a HybridLinUCB any; pass "
            "a DisjointLinUCB, with a ContextualBandit"
        )


def require_pairing(policy: Any, bandit: AnyBandit, name: str) -> None:
    """Raise unless this bandit suits the policy. A policy of the user's own is taken on trust."""
    if isinstance(bandit, ContextualBandit):
        _require_contextual_player(policy, bandit, name)
    else:
        _require_linear_player(policy, bandit, name)
    if plays_in_core(policy) and policy.dim != bandit.dim:
        features = _input.counted(policy.dim, "feature")
        raise ValueError(f"the bandit must have {features}, as {name} has, got {bandit.dim}")
    if isinstance(policy, Policy):
        policy._check_columns(bandit._columns, "the bandit")


def require_rounds(bandit: AnyBandit, rounds: int) -> None:
    """Raise if the bandit runs out of rows before a run of this many rounds ends."""
    if isinstance(bandit, ContextualBandit):
        bandit._compiled.require_rounds(rounds)


def arms_of(policy: Any, bandit: ContextualBandit) -> list[Any]:
    """Return the labels that a policy chooses from, in the order of the bandit's means."""
    return _input.items(getattr(policy, "arms", bandit.arms), "the policy's arms", "labels")


def _require_linear_player(policy: Any, bandit: LinearBandit, name: str) -> None:
    if _is_one_of(policy, "DisjointLinUCB", "DisjointLinTS"):
        raise TypeError(
            f"{name} must have one model for all arms to play a LinearBandit, such as "
            f"LinUCB({bandit.dim}); a {type(policy).__name__} plays a ContextualBandit"
        )
    # A policy with `probabilities`, as ours and their references are, spreads ε over listed arms.
    if bandit.arms is None and _explores(policy) and hasattr(policy, "probabilities"):
        raise ValueError(
            "epsilon needs a list of arms to choose from, and the ball has none; leave it out of "
            f"{name}, or give the bandit arms"
        )


def _require_contextual_player(policy: Any, bandit: ContextualBandit, name: str) -> None:
    if _is_one_of(policy, "LinUCB", "LinTS"):
        raise TypeError(
            f"{name} must have a model for each arm to play a ContextualBandit, such as "
            f"DisjointLinUCB({bandit.dim}, bandit.arms); a {type(policy).__name__} plays a "
            "LinearBandit"
        )
    _require_arms(policy, bandit, name)


def _require_arms(policy: Any, bandit: ContextualBandit, name: str) -> None:
    """Raise if the labels of the policy's arms and the bandit's contradict their positions."""
    given, own = tuple(map(str, arms_of(policy, bandit))), tuple(map(str, bandit.arms))
    is_counted = _input.are_unnamed(given)
    is_renamed = given != own and not is_counted  # labels are meant even if they are 0, 1, 2, ...
    is_blank = not np.any(getattr(policy, "rounds", True))
    if len(given) != len(own):
        fault = f"{_input.counted(len(own), 'arm')}, as the bandit has, got {len(given):,}"
    elif bandit._source is None or (is_counted and is_blank):  # one side's arms have no names
        return
    elif _input.first_conflict(given, own) or (is_renamed and bandit._source == "labels"):
        fault = f"the arms of the bandit's {bandit._source}, in their order"
    else:
        return
    raise ValueError(f"{name} must have {fault}; make it with arms=bandit.arms")
