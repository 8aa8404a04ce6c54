"""The policies' settings. Each is declared here, as a keyword and as the property that reads it.

The core checks their ranges and fills in the defaults.
"""

import copy
from collections.abc import Callable, Mapping
from inspect import Parameter
from typing import Any, get_type_hints

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input.convert import number
from linucb._policies.facade import Assignable, Facade, Overridable, link_of
from linucb._types import Floats, Rule, Ties

_CONVERTERS: dict[str, Callable[[Any, str], Any]] = {}
_DEFAULTS: dict[str, Any] = {}  # as a signature shows them


def _setting(name: str, convert: Any, default: Any, doc: str, *, assignable: bool = False) -> Any:
    _CONVERTERS[name], _DEFAULTS[name] = convert, default

    def read(policy: Facade) -> Any:
        return settings_of(policy).get(name, default if isinstance(default, str) else None)

    def assign(policy: Facade, value: Any) -> None:
        link_of(policy).compiled.assign({name: convert(value, name)})

    return property(read, assign if assignable else None, doc=doc)


def _overridable(name: str, convert: Any, default: Any, doc: str) -> Any:
    _CONVERTERS[name], _DEFAULTS[name] = convert, default
    return Overridable(lambda policy: copy.copy(settings_of(policy).get(name, default)), doc)


def _assignable(name: str, convert: Any, default: Any, doc: str) -> Any:
    # The signature shows None, since for a subclass it matters whether a value was given.
    setting = _setting(name, convert, None, doc, assignable=True)
    return Assignable(setting.getter(lambda policy: settings_of(policy).get(name, default)))


def _array(ndims: list[int], shapes: str) -> Callable[[Any, str], Any]:
    return lambda value, name: _inputs.shaped(
        _inputs.dense_doubles(value, name), name, ndims, shapes
    )


def one_of(enum: Any) -> Callable[[Any, str], Any]:
    choices = enum.__members__

    def convert(value: Any, name: str) -> Any:
        if isinstance(value, str) and value in choices:
            return choices[value]
        error = ValueError if isinstance(value, str) else TypeError
        raise error(f"{name} must be one of {list(choices)}, got {value!r}")

    return convert


class Common(Facade):
    """The settings of every policy."""

    __slots__ = ()
    ridge: float = _setting(
        "ridge",
        number,
        1.0,
        "λ: 1, or dim·noise²/theta_bound² with a rule, or `prior_precision`'s least eigenvalue.",
    ).getter(lambda policy: link_of(policy).compiled.ridge)
    seed: int | None = _setting("seed", _inputs.seed, None, "The random stream's seed, if given.")
    discount: float = _overridable(
        "discount", number, 1.0, "γ in (0, 1]: each row leaves about this share of the past."
    )
    epsilon: float = _assignable(
        "epsilon", number, 0.0, "ε in [0, 1]: the chance that a choice is uniform over the offer."
    )


class Noisy(Common):
    """Those of every policy but the hybrid."""

    __slots__ = ()
    noise: float | None = _setting("noise", number, 1.0, "R, the sub-Gaussian scale of the noise.")
    prior_mean: Floats | None = _overridable(
        "prior_mean", _array([1], "(d,)"), None, "μ, (d,): the estimate before any data, if given."
    )
    prior_precision: Floats | None = _overridable(
        "prior_precision",
        _array([1, 2], "(d,) or (d, d)"),
        None,
        "P, (d, d), or its diagonal, (d,), if it was given in place of `ridge`.",
    )


class FixedRadius(Common):
    """Those of a policy that plays the highest upper bound."""

    __slots__ = ()
    alpha: float | None = _setting("alpha", number, 1.0, "The fixed radius.", assignable=True)
    ties: Ties = _setting(
        "ties", one_of(_core.Ties), "first", 'For exact ties: "first" or "random".'
    )


class RadiusRule(FixedRadius, Noisy):
    """Those of a policy whose radius may also follow from `noise`. Without it they are None."""

    __slots__ = ()
    rule: Rule | None = _setting(
        "rule", one_of(_core.Rule), None, '"mixture" (the default), "log_det" or "worst_case".'
    )
    theta_bound: float | None = _setting("theta_bound", number, 1.0, "S ≥ ‖θ* − μ‖, or 1.")
    arm_bound: float | None = _setting("arm_bound", number, 1.0, 'X ≥ ‖x‖ for "worst_case", or 1.')
    delta: float | None = _setting("delta", number, 0.01, "The chance of failure, 0.01 by default.")
    beta: Any = property(lambda self: self.radius**2, doc="β, the square of `radius`.")


def parameters(cls: type) -> list[Parameter]:
    """Return a class's keywords. A default that depends on another keyword is shown as None."""
    types, dependent = get_type_hints(cls), {"ridge"} if issubclass(cls, Noisy) else set()
    if issubclass(cls, RadiusRule):
        dependent |= {"alpha", "noise", "theta_bound", "arm_bound", "delta"}
    return [
        Parameter(
            name, Parameter.KEYWORD_ONLY, default=None if name in dependent else _DEFAULTS[name]
        )
        for name in sorted(_DEFAULTS, key=lambda name: name not in ("alpha", "noise"))
        if name in types
    ]


def converted(given: Mapping[str, Any]) -> dict[str, Any]:
    """Return settings as the core takes them. None stands for the default."""
    return {name: _CONVERTERS[name](v, name) for name, v in given.items() if v is not None}


def settings_of(policy: Facade) -> dict[str, Any]:
    """Return the settings that apply, with the defaults filled in. Arrays are read-only."""
    settings = link_of(policy).compiled.settings()
    return {name: getattr(value, "name", value) for name, value in settings.items()}
