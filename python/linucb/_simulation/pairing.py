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


def has_epsilon(policy: Any) -> bool:
    """Whether some of the policy's choices are uniformly random."""
    epsilon = getattr(policy, "epsilon", 0)
    return isinstance(epsilon, Real) and float(epsilon) > 0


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


def require_pairing(policy: Any, bandit: AnyBandit, rounds: int, name: str) -> None:
    """Raise unless the policy can play this bandit for so many rounds. A user's own is trusted."""
    if isinstance(bandit, ContextualBandit):
        _require_contextual_player(policy, bandit, name)
        bandit._compiled.require_rounds(rounds)
    else:
        _require_linear_player(policy, bandit, name)
    if plays_in_core(policy) and policy.dim != bandit.dim:
        features = _input.counted(policy.dim, "feature")
        raise ValueError(f"the bandit must have {features}, as {name} has, got {bandit.dim}")
    if isinstance(policy, Policy):
        policy._check_columns(bandit._columns, "the bandit")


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
    if bandit.arms is None and has_epsilon(policy) and hasattr(policy, "probabilities"):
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
    given, own = tuple(map(str, arms_of(policy, bandit))), tuple(map(str, bandit.arms))
    cure = "make it with arms=bandit.arms"
    if len(given) != len(own):
        arms = _input.counted(len(own), "arm")
        raise ValueError(f"{name} must have {arms}, as the bandit has, got {len(given):,}; {cure}")

    # Arms pair by position. Where both sides have named them, the names must not contradict that.
    is_counted, is_blank = _input.are_unnamed(given), not np.any(getattr(policy, "rounds", True))
    if bandit._source is None or (is_counted and is_blank):
        return
    # Unlike a table's default columns, labels are meant even if they are 0, 1, 2, ...
    has_other_labels = bandit._source == "labels" and given != own and not is_counted
    if has_other_labels or _input.first_conflict(given, own):
        raise ValueError(
            f"{name} must have the arms of the bandit's {bandit._source}, in their order; {cure}"
        )
