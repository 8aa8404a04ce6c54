"""The policies' methods in compiled code.

Numba calls each with its arguments' types, and compiles the function that it returns. The two must
have the same signature, down to the annotations.
"""

from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.extending import overload_method, register_jitable

from . import calls
from .calls import checked
from .values import ArmSetType, DisjointType, LinearType

_KINDS = {
    "a number": (types.Float, types.Integer, types.Boolean),
    "a number or None": (types.Float, types.Integer, types.Boolean, types.NoneType),
    "an integer": (types.Integer,),
    "a boolean": (types.Boolean,),
}


def _require(kind: str, **arguments: Any) -> None:
    """Refuse what Numba would otherwise cast in silence, such as a float for an arm."""
    for name, given in arguments.items():
        is_omitted = isinstance(given, types.Omitted) or not isinstance(given, types.Type)
        if not (is_omitted or isinstance(given, _KINDS[kind])):
            raise TypingError(f"in compiled code, {name} must be {kind}, got {given}")


def _require_features(name: str, given: Any) -> None:
    is_floats = isinstance(given, types.Array) and given.dtype in (types.float32, types.float64)
    if not (given.ndim in (1, 2) if is_floats else isinstance(given, ArmSetType)):
        raise TypingError(
            f"in compiled code, {name} must be the float32 or float64 features of one decision or "
            f"row, got {given}"
        )


@register_jitable
def _means(policy: Any, features: Any, per_arm: bool) -> Any:
    (count,) = checked(calls.count_arms(policy, features, ()))
    means = np.empty(count)
    checked(calls.score_means(policy, features, (per_arm, count, means.ctypes.data)))
    return means


# LinUCB and LinTS


@overload_method(LinearType, "select")
def _select(policy: Any, arms: Any) -> Any:
    _require_features("arms", arms)

    def select(policy: Any, arms: Any) -> Any:
        return checked(calls.select_arm(policy, arms, (False,)))[0]

    return select


@overload_method(LinearType, "choose")
def _choose(policy: Any, arms: Any, draws: Any = 1000) -> Any:
    _require_features("arms", arms)
    _require("an integer", draws=draws)

    def choose(policy: Any, arms: Any, draws: Any = 1000) -> Any:
        return checked(calls.choose_arm(policy, arms, (False, draws)))

    return choose


@overload_method(LinearType, "mean")
def _mean(policy: Any, arms: Any) -> Any:
    _require_features("arms", arms)

    def mean_of_row(policy: Any, arms: Any) -> Any:
        return checked(calls.score_mean(policy, arms, (False, 1)))[0]

    def mean_of_each(policy: Any, arms: Any) -> Any:
        return _means(policy, arms, False)

    return mean_of_row if isinstance(arms, types.Array) and arms.ndim == 1 else mean_of_each


@overload_method(LinearType, "update")
def _update(policy: Any, x: Any, reward: Any, weight: Any = None) -> Any:
    _require_features("x", x)
    _require("a number", reward=reward)
    _require("a number or None", weight=weight)

    def update(policy: Any, x: Any, reward: Any, weight: Any = None) -> None:
        checked(calls.learn_row(policy, x, (0, reward, 1.0 if weight is None else weight)))

    return update


# DisjointLinUCB and DisjointLinTS


@overload_method(DisjointType, "select")
def _select_named(policy: Any, context: Any, per_arm: Any = False) -> Any:
    _require_features("context", context)
    _require("a boolean", per_arm=per_arm)

    def select(policy: Any, context: Any, per_arm: Any = False) -> Any:
        return checked(calls.select_arm(policy, context, (per_arm,)))[0]

    return select


@overload_method(DisjointType, "choose")
def _choose_named(policy: Any, context: Any, per_arm: Any = False, draws: Any = 1000) -> Any:
    _require_features("context", context)
    _require("a boolean", per_arm=per_arm)
    _require("an integer", draws=draws)

    def choose(policy: Any, context: Any, per_arm: Any = False, draws: Any = 1000) -> Any:
        return checked(calls.choose_arm(policy, context, (per_arm, draws)))

    return choose


@overload_method(DisjointType, "mean")
def _mean_named(policy: Any, context: Any, per_arm: Any = False) -> Any:
    _require_features("context", context)
    _require("a boolean", per_arm=per_arm)

    def mean(policy: Any, context: Any, per_arm: Any = False) -> Any:
        return _means(policy, context, per_arm)

    return mean


@overload_method(DisjointType, "update")
def _update_named(policy: Any, arm: Any, context: Any, reward: Any, weight: Any = None) -> Any:
    _require_features("context", context)
    _require("an integer", arm=arm)
    _require("a number", reward=reward)
    _require("a number or None", weight=weight)

    def update(policy: Any, arm: Any, context: Any, reward: Any, weight: Any = None) -> None:
        checked(calls.learn_row(policy, context, (arm, reward, 1.0 if weight is None else weight)))

    return update
