"""The settings of the MABWiser policies that run on linucb."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn

import numpy as np

from . import _checks


class LinUCB(NamedTuple):
    """The radius, the ridge, and whether each arm standardises its contexts."""

    alpha: float = 1.0
    l2_lambda: float = 1.0
    scale: bool = False


class LinTS(NamedTuple):
    """Each arm's θ is drawn from N(θ̂, alpha²·V⁻¹) for each row. The rest is as in LinUCB."""

    alpha: float = 1.0
    l2_lambda: float = 1.0
    scale: bool = False


class LinGreedy(NamedTuple):
    """The best mean, or with chance `epsilon` a uniform arm. The rest is as in LinUCB."""

    epsilon: float = 0.1
    l2_lambda: float = 1.0
    scale: bool = False


Linear = LinUCB | LinTS | LinGreedy
LINEAR = {cls.__name__: cls for cls in (LinUCB, LinTS, LinGreedy)}


def checked(policy: Any) -> Linear:
    """Return checked settings in this module's class, so that a pickle does not need MABWiser."""
    own: Linear = LINEAR[type(policy).__name__](*policy)
    if isinstance(own, LinGreedy):
        _checks.require_fraction(own.epsilon, "epsilon")
    else:
        _checks.setting(own.alpha, "alpha", zero=True)
    _checks.setting(own.l2_lambda, "l2_lambda")
    if not isinstance(own.scale, bool | np.bool_):
        raise TypeError(f"scale must be True or False, got {own.scale!r}")
    return own


class _RefusingOthers(type):
    """Makes an attribute that a class lacks say that it needs MABWiser."""

    def __getattr__(cls, name: str) -> NoReturn:
        raise AttributeError(
            f"{cls.__name__}.{name} is not supported without MABWiser, which is not installed; "
            f"linucb.compat itself has {', '.join(LINEAR)}"
        )


class LearningPolicy(metaclass=_RefusingOthers):
    """MABWiser's own `LearningPolicy` if that is installed; otherwise its three linear policies."""

    LinUCB = LinUCB
    LinTS = LinTS
    LinGreedy = LinGreedy


class NeighborhoodPolicy(metaclass=_RefusingOthers):
    """MABWiser's own `NeighborhoodPolicy` if that is installed; otherwise empty."""
