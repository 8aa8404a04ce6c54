"""One parameter vector, and arms that are feature vectors."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Ints, Rule, Ties
from linucb.reference._choice import Chooser, allowed_arms, only


def finite(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return the values as float64, if they are finite and have `dim` columns."""
    array = np.asarray(values, float)
    if not np.isfinite(array).all() or (dim is not None and array.shape[-1:] != (dim,)):
        raise ValueError(f"{name} must be finite" + (f", with {dim} features" if dim else ""))
    return array


def outcomes(n: int, reward: ArrayLike, weight: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return n rewards and n weights."""
    weights = finite("weight", 1 if weight is None else weight)
    if (weights < 0).any():
        raise ValueError("weight must be at least 0")
    return finite("reward", reward).reshape(n), np.broadcast_to(weights, n)


class Ridge(Chooser):
    """V = λI + Σcxxᵀ, b = Σcxy and θ̂ = V⁻¹b."""

    def __init__(self, dim: int, ridge: float, ties: Ties, seed: int | None) -> None:
        if not ridge > 0:
            raise ValueError(f"ridge must be above 0, got {ridge}")
        super().__init__(ties, seed)
        self.dim, self.ridge = dim, ridge
        Ridge.reset(self)

    def reset(self) -> None:
        """Return to the state at construction."""
        self.gram: Floats = self.ridge * np.eye(self.dim)
        self._b: Floats = np.zeros(self.dim)
        self.rounds, self._weight, self._position = 0, 0.0, 0

    @property
    def theta(self) -> Floats:
        """θ̂, (d,)."""
        return np.asarray(np.linalg.solve(self.gram, self._b), float)

    @property
    def cholesky(self) -> Floats:
        """L, with V = LLᵀ."""
        return np.asarray(np.linalg.cholesky(self.gram), float)

    @property
    def log_det_ratio(self) -> float:
        """log det V − d log λ."""
        return max(0.0, float(np.linalg.slogdet(self.gram / self.ridge)[1]))

    def mean(self, arms: ArrayLike) -> Any:
        """Return ⟨x, θ̂⟩ for (K, d) arms or one (d,) row."""
        return (finite("arms", arms, self.dim) * self.theta).sum(axis=-1)

    def width(self, arms: ArrayLike) -> Any:
        """Return ‖L⁻¹x‖ for (K, d) arms or one (d,) row."""
        # einsum, unlike BLAS, rounds equal rows alike wherever they sit.
        x = finite("arms", arms, self.dim)
        return np.linalg.norm(np.einsum("ij,...j->...i", np.linalg.inv(self.cholesky), x), axis=-1)

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row or a batch."""
        rows = np.atleast_2d(finite("x", x, self.dim))
        y, c = outcomes(len(rows), reward, weight)
        self.gram = self.gram + (rows.T * c) @ rows
        self._b = self._b + rows.T @ (c * y)
        self.rounds += len(rows)
        self._weight += float(c.sum())

    def merge(self, other: "Ridge") -> None:
        """Add another policy's observations: V₁ + V₂ − λI."""
        if other is self or (other.dim, other.ridge) != (self.dim, self.ridge):
            raise ValueError("other must be another policy with the same dim and ridge")
        self.gram = self.gram + other.gram - self.ridge * np.eye(self.dim)
        self._b = self._b + other._b
        self.rounds += other.rounds
        self._weight += other._weight

    def forget(self, keep: float) -> None:
        """Scale the observations: V ← kV + (1 − k)λI and b ← kb."""
        if not 0 <= keep <= 1:
            raise ValueError(f"keep must be between 0 and 1, got {keep}")
        self.gram = keep * self.gram + (1 - keep) * self.ridge * np.eye(self.dim)
        self._b = keep * self._b
        self._weight *= keep

    def _scores(self, arms: Floats) -> Floats:
        return np.asarray(self.mean(arms))

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> Ints:
        """Return the numbers of the k best rows of `arms`, (K, d)."""
        rows = finite("arms", arms, self.dim)
        allowed = allowed_arms(len(rows), available, exclude)
        if hasattr(type(arms), "retired"):  # an ArmSet
            allowed = np.setdiff1d(allowed, cast(Any, arms).retired)
        return self._rank(self._scores(rows), k, allowed) if len(allowed) else allowed

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> int:
        """Return the number of the best row of `arms`, (K, d)."""
        return only(self.top_k(arms, 1, available=available, exclude=exclude))


class LinTS(Ridge):
    """The reference for `linucb.LinTS`."""

    def __init__(
        self, dim: int, *, noise: float = 1.0, ridge: float = 1.0, seed: int | None = None
    ) -> None:
        super().__init__(dim, ridge, "first", seed)
        self.noise = noise

    def sample(self) -> Floats:
        """Return θ̂ + R·L⁻ᵀξ with ξ ~ N(0, I)."""
        return self.theta + self.noise * np.linalg.solve(self.cholesky.T, self._normals(self.dim))

    def _scores(self, arms: Floats) -> Floats:
        return np.asarray((arms * self.sample()).sum(axis=-1))


class LinUCB(Ridge):
    """The reference for `linucb.LinUCB`."""

    def __init__(
        self,
        dim: int,
        *,
        alpha: float | None = None,
        noise: float | None = None,
        ridge: float | None = None,
        rule: Rule | None = None,
        theta_bound: float | None = None,
        arm_bound: float | None = None,
        delta: float | None = None,
        ties: Ties = "first",
        seed: int | None = None,
    ) -> None:
        if noise is None and (rule, theta_bound, arm_bound, delta) != (None,) * 4:
            raise ValueError("rule, theta_bound, arm_bound and delta apply only with noise")
        if noise is not None and alpha is not None:
            raise ValueError("give alpha or noise, not both")
        if rule not in (None, "mixture", "log_det", "worst_case"):
            raise ValueError(f"there is no rule {rule!r}")
        self.alpha = self._first_alpha = 1.0 if alpha is None and noise is None else alpha
        self.noise, self.rule = noise, None if noise is None else rule or "mixture"
        self.theta_bound = 1.0 if theta_bound is None else theta_bound
        self.arm_bound = 1.0 if arm_bound is None else arm_bound
        self.delta = 0.01 if delta is None else delta
        if ridge is None:
            ridge = 1.0 if noise is None else dim * noise**2 / self.theta_bound**2
        super().__init__(dim, ridge, ties, seed)

    def reset(self) -> None:
        """Return to the state at construction."""
        super().reset()
        self.alpha = self._first_alpha

    @property
    def radius(self) -> float:
        """√β."""
        if self.noise is None:
            return float(self.alpha or 0)
        growth = self.log_det_ratio
        if self.rule == "worst_case":
            growth = self.dim * np.log1p(self._weight * self.arm_bound**2 / (self.dim * self.ridge))
        bias = np.sqrt(self.ridge) * self.theta_bound
        spread = self.noise * np.sqrt(growth + 2 * np.log(1 / self.delta))
        return float(np.hypot(bias, spread) if self.rule == "mixture" else bias + spread)

    @property
    def beta(self) -> float:
        """β."""
        return self.radius**2

    def ucb(self, arms: ArrayLike) -> Any:
        """Return mean + radius·width for (K, d) arms or one (d,) row."""
        return self.mean(arms) + self.radius * self.width(arms)

    def _scores(self, arms: Floats) -> Floats:
        return np.asarray(self.ucb(arms))

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether ‖θ − θ̂‖ ≤ radius in the norm of V, to a relative 1e-9."""
        offset = finite("theta", theta, self.dim) - self.theta
        return bool(np.sqrt(offset @ self.gram @ offset) <= self.radius * (1 + 1e-9))

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return θ̂ + radius·V⁻¹x / width(x)."""
        toward = np.linalg.solve(self.gram, finite("x", x, self.dim))
        return np.asarray(self.theta + self.radius * toward / (self.width(x) or 1))

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the best vector of length `norm`: it points at the ellipsoid's longest θ."""
        v, q = np.linalg.eigh(self.gram)
        c, gaps = q.T @ self.theta, v / v[0] - 1
        e = np.zeros(self.dim)
        if self.beta > 0:
            low, high = 0.0, np.sqrt((c * c / v).sum() / self.beta) + 1
            for _ in range(200):  # bisection on s, with e = c / (gaps + s·v) on the boundary
                s = (low + high) / 2
                low, high = (s, high) if v @ (c / (gaps + s * v)) ** 2 > self.beta else (low, s)
            e = c / (gaps + high * v)
            # The widest axis takes what is left, which is all of its share in the hard case.
            e[0] = np.copysign(np.sqrt(max(0, self.beta - v[1:] @ e[1:] ** 2) / v[0]), c[0])
        theta = q @ (c + e) if (c + e).any() else q[:, 0]
        return np.asarray(norm * theta / np.linalg.norm(theta))
