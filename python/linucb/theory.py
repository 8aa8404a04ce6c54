"""The confidence radius and the regret bounds of LinUCB, as formulas.

They are for the prior precision λI. The regret bounds hold only if every row was the policy's own
choice, learned at weight 1 before the next choice.

`radius` describes the arguments that the functions share. `rounds` may be a number or an array, and
the result has its shape. A value that is out of range or not finite is a `ValueError`.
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
    """Return 2d·log(1 + TX²/(dλ)), which bounds Σ min(1, w²) over the played widths w."""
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
    """Return the worst-case radius, √λ·S + R·√(2 log(1/δ) + d·log(1 + TX²/(dλ))).

    It is the radius of `rule="worst_case"`, and bounds those of the other rules.

    Args:
        rounds: T, the number of rows learned.
        dim: d, the number of features.
        ridge: λ, above 0.
        noise: R, the sub-Gaussian scale of the noise.
        theta_bound: S, a bound on the distance of the true θ from the prior's mean.
        arm_bound: X, a bound on the length of an arm.
        delta: δ, the probability that the true θ ever leaves the ellipsoid. It lies in (0, 1).
    """
    if not 0 < _checked("delta", delta) < 1:
        raise ValueError(f"delta must be above 0 and below 1, got {delta}")
    potential = potential_bound(rounds, dim=dim, ridge=ridge, arm_bound=arm_bound)
    return _radius(potential, ridge, noise, theta_bound, delta)


def realized_regret_bound(
    rounds: ArrayLike, radius: ArrayLike, log_det_ratio: ArrayLike, *, max_gap: ArrayLike
) -> Any:
    """Return max(Δ, 2r)·√(2T·Γ), which bounds a run's regret if the true θ stayed in the ellipsoid.

    Args:
        rounds: T, the number of rounds played.
        radius: r, the policy's `radius` after them.
        log_det_ratio: Γ, the policy's `log_det_ratio` after them.
        max_gap: Δ, the largest difference between the mean rewards of two arms.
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
    """Return a bound on the regret under any `rule`, which holds with probability 1 − δ.

    It is `realized_regret_bound` for the worst-case `radius`, and for half of `potential_bound`.
    """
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
