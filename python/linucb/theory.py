"""The radius and the regret bounds of LinUCB. docs/mathematics.md derives them.

`rounds` may be a number or an array, and the result has its shape. The regret bounds hold only if
every row was the policy's own choice, learned at weight 1 before the next choice. `max_gap` is Δ,
the largest difference between two arms' means.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "expected_regret_bound",
    "potential_bound",
    "radius",
    "realized_regret_bound",
    "regret_bound",
]


def _checked(name: str, value: ArrayLike, *, positive: bool = False) -> Any:
    """Return finite numbers that are at least 0, or above 0 if `positive`, as float64."""
    array = np.asarray(value)
    if array.dtype.kind not in "fiu":
        raise TypeError(f"{name} must be real numbers, got {array.dtype}")
    good = np.isfinite(array) & (array > 0 if positive else array >= 0)
    if not good.all():
        least = "above 0" if positive else "at least 0"
        raise ValueError(f"{name} must be finite and {least}, got {array[~good].flat[0]}")
    return array.astype(float)


def potential_bound(rounds: ArrayLike, *, dim: int, ridge: float, arm_bound: float = 1.0) -> Any:
    """Return 2d·log(1 + TX²/(dλ)), which bounds Σ min(1, w²) over the arms played."""
    d, prior = _checked("dim", dim, positive=True), _checked("ridge", ridge, positive=True)
    mass = _checked("rounds", rounds) * _checked("arm_bound", arm_bound) ** 2
    return 2 * d * np.log1p(mass / (d * prior))


def _radius(
    potential: Any, ridge: float, noise: float, theta_bound: float, delta: ArrayLike
) -> Any:
    """Return √λ·S + R·√(potential/2 + 2 log(1/δ))."""
    bias = np.sqrt(ridge) * _checked("theta_bound", theta_bound)
    return bias + _checked("noise", noise) * np.sqrt(potential / 2 - 2 * np.log(delta))


def radius(
    rounds: ArrayLike,
    *,
    dim: int,
    ridge: float,
    noise: float,
    theta_bound: float = 1.0,
    arm_bound: float = 1.0,
    delta: float = 0.01,
) -> Any:
    """Return the worst-case radius, √λ·S + R·√(2 log(1/δ) + d·log(1 + TX²/(dλ)))."""
    if not 0 < _checked("delta", delta) < 1:
        raise ValueError(f"delta must be above 0 and below 1, got {delta}")
    potential = potential_bound(rounds, dim=dim, ridge=ridge, arm_bound=arm_bound)
    return _radius(potential, ridge, noise, theta_bound, delta)


def realized_regret_bound(
    rounds: ArrayLike, radius: ArrayLike, log_det_ratio: ArrayLike, *, max_gap: ArrayLike
) -> Any:
    """Return max(Δ, 2r)·√(2T·log_det_ratio), from a run's own figures after T rounds.

    It bounds that run's regret if θ* stayed in the ellipsoid.
    """
    step = np.maximum(_checked("max_gap", max_gap), 2 * _checked("radius", radius))
    return step * np.sqrt(2 * _checked("rounds", rounds) * _checked("log_det_ratio", log_det_ratio))


def regret_bound(
    rounds: ArrayLike,
    *,
    dim: int,
    ridge: float,
    noise: float,
    theta_bound: float = 1.0,
    arm_bound: float = 1.0,
    delta: float = 0.01,
    max_gap: float,
) -> Any:
    """Return the bound on the regret of any of the three rules, true with probability 1 − δ."""
    model: dict[str, Any] = {"dim": dim, "ridge": ridge, "arm_bound": arm_bound}
    r = radius(rounds, **model, noise=noise, theta_bound=theta_bound, delta=delta)
    return realized_regret_bound(rounds, r, potential_bound(rounds, **model) / 2, max_gap=max_gap)


def expected_regret_bound(
    rounds: ArrayLike,
    *,
    dim: int,
    ridge: float,
    noise: float,
    theta_bound: float = 1.0,
    arm_bound: float = 1.0,
    max_gap: float,
) -> Any:
    """Return the bound on the expected regret of a policy with δ = 1/T: `regret_bound` plus Δ."""
    potential = potential_bound(rounds, dim=dim, ridge=ridge, arm_bound=arm_bound)
    r = _radius(potential, ridge, noise, theta_bound, 1 / np.maximum(rounds, 1))
    return realized_regret_bound(rounds, r, potential / 2, max_gap=max_gap) + max_gap
