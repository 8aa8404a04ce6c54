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
        """Return a reading, given its value for each fitted prior along the first axis."""
        return cast(Floats, each[0])

    @property
    def ridge(self) -> float:
        """λ, the present prior's precision; or the least eigenvalue of `prior_precision`."""
        return self._compiled.ridge()

    @property
    def noise(self) -> float | None:
        """R, the sub-Gaussian scale of the noise. Self-tuned Thompson sampling has fitted one."""
        return self._compiled.noise()

    @property
    def prior_mean(self) -> Floats | None:
        """μ, (d,): the estimate before any data, if it was given or is fitted."""
        if self._is_self_tuned:
            return self._of_priors(self._compiled.prior_means())
        return copy.copy(self._compiled.settings().get("prior_mean"))

    @property
    def prior_precision(self) -> Floats | None:
        """P, (d, d), if it is fitted. If it was given in place of `ridge`, it is as given."""
        if self._is_self_tuned:
            dim = self._compiled.dim
            return self._of_priors(self._compiled.prior_precisions().reshape(-1, dim, dim))
        return copy.copy(self._compiled.settings().get("prior_precision"))

    @property
    def seed(self) -> int | None:
        """The random stream's seed, if it was given."""
        return self._compiled.settings().get("seed")

    @property
    def discount(self) -> float:
        """γ in (0, 1]: each row leaves about this share of the past."""
        return float(self._compiled.settings().get("discount", 1.0))

    @property
    def epsilon(self) -> float:
        """ε in [0, 1]: the chance that a choice is uniform over the offer. It can be assigned."""
        return float(self._compiled.settings().get("epsilon", 0.0))

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self._compiled.assign({"epsilon": _input.number(value, "epsilon")})


class UpperBound(Settings):
    """The further settings of a policy that plays the highest upper bound, and its radius."""

    __slots__ = ()

    @property
    def alpha(self) -> float | None:
        """The fixed radius, or None if it is fitted or follows from `noise`. It can be assigned."""
        return self._compiled.settings().get("alpha")

    @alpha.setter
    def alpha(self, value: float) -> None:
        self._compiled.assign({"alpha": _input.number(value, "alpha")})

    @property
    def ties(self) -> Ties:
        """Which arm wins an exact tie: the "first", or a "random" one."""
        return cast(Ties, self._compiled.settings()["ties"])

    @property
    def rule(self) -> Rule | None:
        """How the radius follows from `noise`: "mixture", "log_det" or "worst_case"."""
        return self._compiled.settings().get("rule")

    @property
    def theta_bound(self) -> float | None:
        """S, a rule's present bound on ‖θ* − μ‖."""
        return self._compiled.theta_bound()

    @property
    def arm_bound(self) -> float | None:
        """X, the bound on ‖x‖ of the rule "worst_case"."""
        return self._compiled.settings().get("arm_bound")

    @property
    def delta(self) -> float | None:
        """δ, the chance that a rule's guarantee fails."""
        return self._compiled.settings().get("delta")

    @property
    def radius(self) -> Floats:
        """Each model's √β, which multiplies the width."""
        return self._compiled.radii()

    @property
    def beta(self) -> Any:
        """β, the square of `radius`."""
        return self.radius**2
