"""The policies' settings: how they are converted for the core, and the properties that read them.

A setting is a keyword of a public class's `__init__`, and a property here. The core checks its
range and fills in its default.
"""

import copy
from collections.abc import Mapping
from typing import Any, cast

from .. import _core, _input
from .._types import Floats, Rule, Ties
from .native import Native

_PRIOR_SHAPES = {"prior_mean": "(d,)", "prior_precision": "(d,) or (d, d)"}


def _convert(value: Any, name: str) -> Any:
    if name in _PRIOR_SHAPES:
        return _input.shaped(_input.dense_doubles(value, name), name, _PRIOR_SHAPES[name])
    if name in ("rule", "ties"):
        return value  # the core knows the choices
    return _input.seed(value) if name == "seed" else _input.number(value, name)


def converted(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings as the core takes them. None stands for the default, and is left out."""
    return {name: _convert(value, name) for name, value in settings.items() if value is not None}


def prior_columns(settings: Mapping[str, Any]) -> _input.Names:
    """Return the labels of a prior that is given as pandas objects, which must agree."""
    names: _input.Names = ()
    for name in _PRIOR_SHAPES:
        if settings.get(name) is not None:
            given = _input.column_names(settings[name], name)
            names = _input.checked_columns(given, names, name, "prior_mean has")
    if (index := _input.index_of(settings.get("prior_precision"))) is not None:
        _input.checked_columns(tuple(map(str, index)), names, "prior_precision's index", "it has")
    return names


class Settings(Native):
    """The settings that any policy can read. One that does not apply is None."""

    __slots__ = ()

    @property
    def _compiled(self) -> _core.Policy:
        """The object that does the policy's work."""
        try:
            core: _core.Policy = self._linucb[0]
        except AttributeError:
            raise TypeError("__init__ was never called") from None
        return core

    @property
    def _is_self_tuned(self) -> bool:
        return self._compiled.is_self_tuned()

    def _of_priors(self, each: Floats) -> Floats:
        """Return the one prior's entry of an array whose first axis runs over the fitted priors."""
        return each[0]

    @property
    def ridge(self) -> float:
        """λ, the present prior's precision, or else the least eigenvalue of `prior_precision`.

        Of a vector's members, it is the least.
        """
        return self._compiled.ridge()

    @property
    def noise(self) -> float | None:
        """R, the sub-Gaussian scale of the noise, or None. Thompson sampling may fit it."""
        return self._compiled.noise()

    @property
    def prior_mean(self) -> Floats | None:
        """μ, the estimate before any data, (d,); or None if it is neither given nor fitted.

        A self-tuned vector has one for each member, (n, d).
        """
        if self._is_self_tuned:
            return self._of_priors(self._compiled.prior_means())
        return copy.copy(self._compiled.settings().get("prior_mean"))

    @property
    def prior_precision(self) -> Floats | None:
        """P, as it was given, or (d, d) if it is fitted; or else None.

        A self-tuned vector has one for each member, (n, d, d).
        """
        if self._is_self_tuned:
            dim = self._compiled.dim
            return self._of_priors(self._compiled.prior_precisions().reshape(-1, dim, dim))
        return copy.copy(self._compiled.settings().get("prior_precision"))

    @property
    def seed(self) -> int | None:
        """The random stream's seed, or None."""
        return self._compiled.settings().get("seed")

    @property
    def discount(self) -> float:
        """γ: each new row scales the past by about this factor. At 1, nothing is forgotten."""
        return float(self._compiled.settings().get("discount", 1.0))

    @property
    def epsilon(self) -> float:
        """ε, the chance that a choice is uniform over the arms on offer. It can be assigned."""
        return float(self._compiled.settings().get("epsilon", 0.0))

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self._compiled.set_epsilon(_input.number(value, "epsilon"))


class UpperBound(Settings):
    """The further settings of a policy that plays the highest upper bound, and its radius."""

    __slots__ = ()

    @property
    def alpha(self) -> float | None:
        """The fixed radius, or None if the radius is fitted or follows from `noise`.

        It can be assigned, unless the policy has `noise`. A self-tuned policy then keeps that
        radius, and goes on fitting its prior.
        """
        return self._compiled.settings().get("alpha")

    @alpha.setter
    def alpha(self, value: float) -> None:
        self._compiled.set_alpha(_input.number(value, "alpha"))

    @property
    def ties(self) -> Ties:
        """Which arm wins an exact tie: the `"first"`, or a `"random"` one."""
        return cast(Ties, self._compiled.settings()["ties"])

    @property
    def rule(self) -> Rule | None:
        """How the radius follows from `noise`, or None without `noise`."""
        return self._compiled.settings().get("rule")

    @property
    def theta_bound(self) -> float | None:
        """S, the present bound on `‖θ* − μ‖`, or None without `noise`. Of a vector, the largest."""
        return self._compiled.theta_bound()

    @property
    def arm_bound(self) -> float | None:
        """The bound on ‖x‖ of the rule `"worst_case"`, or None under any other."""
        return self._compiled.settings().get("arm_bound")

    @property
    def delta(self) -> float | None:
        """δ, the chance that the guarantee fails, or None without `noise`."""
        return self._compiled.settings().get("delta")

    @property
    def radius(self) -> Floats:
        """√β, which multiplies the width, for each arm or member."""
        return self._compiled.radii()

    @property
    def beta(self) -> Any:
        """β, the square of `radius`."""
        return self.radius**2
