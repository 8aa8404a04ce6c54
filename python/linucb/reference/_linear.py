"""One parameter vector, and arms that are feature vectors."""

import math
from collections.abc import Iterable, Iterator
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from linucb._types import Floats, Ints, Rule, Ties
from linucb.reference._choice import Chooser, Score, allowed_arms, only


def finite(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return the values as float64, if they are finite and have `dim` columns."""
    array = np.asarray(getattr(values, "toarray", lambda: values)(), float)
    if dim and array.shape == (0,):  # a batch of no rows
        array = array.reshape(0, dim)
    if not np.isfinite(array).all() or (dim is not None and array.shape[-1:] != (dim,)):
        raise ValueError(f"{name} must be finite" + (f", with {dim} features" if dim else ""))
    return array


def outcomes(n: int, reward: ArrayLike, weight: ArrayLike | None) -> tuple[Floats, Floats]:
    """Return n rewards and n weights."""
    weights = finite("weight", 1 if weight is None else weight)
    if (weights < 0).any():
        raise ValueError("weight must be at least 0")
    return finite("reward", reward).reshape(n), np.broadcast_to(weights, n)


def forgetting(discount: float | None) -> tuple[float, float]:
    """Return m and γᵐ: a policy keeps that share once in m rows. Without a discount m is ∞."""
    if discount is None or discount == 1:
        return math.inf, 1.0
    if not 0 < discount < 1:
        raise ValueError(f"discount must be above 0 and at most 1, got {discount}")
    period = max(1, math.floor(math.log(0.95) / math.log(discount)))
    return period, discount**period


def periods(n: int, rounds: int, period: float) -> Iterator[tuple[slice, bool]]:
    """Split n rows where the count of rounds reaches a multiple of m, and say where it does."""
    first = 0
    while first < n:
        end = int(min(n, first + period - (rounds + first) % period))
        yield slice(first, end), (rounds + end) % period == 0
        first = end


def _precision(dim: int, ridge: float | None, given: ArrayLike | None) -> Floats:
    """Return P, (d, d)."""
    if given is None:
        if ridge is not None and not ridge > 0:
            raise ValueError(f"ridge must be above 0, got {ridge}")
        return (ridge or 1.0) * np.eye(dim)
    if ridge is not None:
        raise ValueError("give ridge or prior_precision, not both")
    p = finite("prior_precision", given, dim)
    p = np.diag(p) if p.ndim == 1 else p
    if p.shape != (dim, dim) or np.linalg.eigvalsh(p)[0] <= 0:
        raise ValueError("prior_precision must be (d,) or (d, d), and positive definite")
    if (abs(p - p.T) > 1e-4 * np.sqrt(np.outer(p.diagonal(), p.diagonal()))).any():
        raise ValueError("prior_precision must be symmetric")
    return (p + p.T) / 2


class Ridge(Chooser):
    """V = P + Σcxxᵀ, b = Σcxy and θ̂ = V⁻¹(Pμ + b)."""

    def __init__(
        self,
        dim: int,
        ridge: float | None,
        ties: Ties,
        seed: int | None,
        prior_mean: ArrayLike | None,
        prior_precision: ArrayLike | None,
        discount: float,
        epsilon: float | None,
    ) -> None:
        super().__init__(ties, seed, epsilon)
        self.dim, self.discount = dim, discount or 1.0
        self.prior_mean, self.prior_precision = (
            None if given is None else finite("the prior", given, dim).copy()
            for given in (prior_mean, prior_precision)
        )
        self._period, self._keep = forgetting(discount)
        self._p = _precision(dim, ridge, prior_precision)
        self._mu = np.zeros(dim) if self.prior_mean is None else self.prior_mean.copy()
        if self._mu.shape != (dim,):
            raise ValueError(f"prior_mean must have shape ({dim},), got {self._mu.shape}")
        given = prior_precision is not None
        spectrum = np.linalg.eigvalsh(self._p) if given else np.diag(self._p)
        self.ridge, self._largest = float(spectrum[0]), float(spectrum[-1])
        Ridge.reset(self)

    def reset(self) -> None:
        """Return to the state at construction."""
        self.gram: Floats = self._p.copy()
        self._b: Floats = np.zeros(self.dim)
        self.rounds, self._weight, self._position = 0, 0.0, 0
        self._set_epsilon(self._first_epsilon)

    @property
    def theta(self) -> Floats:
        """θ̂, (d,)."""
        return np.asarray(np.linalg.solve(self.gram, self._p @ self._mu + self._b), float)

    @property
    def cholesky(self) -> Floats:
        """L, with V = LLᵀ."""
        return np.asarray(np.linalg.cholesky(self.gram), float)

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P."""
        return max(0.0, float(np.linalg.slogdet(np.linalg.solve(self._p, self.gram))[1]))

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
        for part, ends_period in periods(len(rows), self.rounds, self._period):
            self.gram = self.gram + (rows[part].T * c[part]) @ rows[part]
            self._b = self._b + rows[part].T @ (c[part] * y[part])
            self.rounds += len(rows[part])
            self._weight += float(c[part].sum())
            if ends_period:
                self.forget(self._keep)

    def _require_same_prior(self, other: "Ridge") -> None:
        if not (np.array_equal(other._p, self._p) and np.array_equal(other._mu, self._mu)):
            raise ValueError("other must have the same dim and prior")

    def merge(self, other: "Ridge") -> None:
        """Add another policy's observations: V₁ + V₂ − P."""
        if other is self:
            raise ValueError("other must be another policy")
        self._require_same_prior(other)
        self.gram = self.gram + other.gram - self._p
        self._b = self._b + other._b
        self.rounds += other.rounds
        self._weight += other._weight

    def forget(self, keep: float) -> None:
        """Scale the observations: V ← kV + (1 − k)P and b ← kb."""
        if not 0 <= keep <= 1:
            raise ValueError(f"keep must be between 0 and 1, got {keep}")
        self.gram = keep * self.gram + (1 - keep) * self._p
        self._b = keep * self._b
        self._weight *= keep

    def _scores(self, arms: Floats) -> Floats:
        return np.asarray(self.mean(arms))

    def _offer(
        self, arms: ArrayLike, available: ArrayLike | None, exclude: Iterable[int] | None
    ) -> tuple[Score, Ints]:
        rows = finite("arms", arms, self.dim)
        allowed = allowed_arms(len(rows), available, exclude)
        if hasattr(type(arms), "retired"):  # an ArmSet or a Crossed
            allowed = np.setdiff1d(allowed, cast(Any, arms).retired)
        return lambda policy: policy._scores(rows), allowed

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> Ints:
        """Return the numbers of the k best rows of `arms`, (K, d)."""
        score, allowed = self._offer(arms, available, exclude)
        return self._rank(score, k, allowed) if len(allowed) else allowed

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
        self,
        dim: int,
        *,
        noise: float = 1.0,
        ridge: float | None = None,
        seed: int | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
    ) -> None:
        super().__init__(dim, ridge, "first", seed, prior_mean, prior_precision, discount, epsilon)
        self.noise = noise

    def sample(self) -> Floats:
        """Return θ̂ + R·L⁻ᵀξ with ξ ~ N(0, I)."""
        return self.theta + self.noise * np.linalg.solve(self.cholesky.T, self._normals(self.dim))

    def _scores(self, arms: Floats) -> Floats:
        return np.asarray((arms * self.sample()).sum(axis=-1))

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        draws: int = 1000,
    ) -> Floats:
        """Return each row's share of the draws, mixed with ε, (K,)."""
        return self._chances(*self._offer(arms, available, exclude), draws)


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
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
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
        if ridge is None and noise is not None and prior_precision is None:
            ridge = dim * noise**2 / self.theta_bound**2
        super().__init__(dim, ridge, ties, seed, prior_mean, prior_precision, discount, epsilon)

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
        bias = np.sqrt(self._largest) * self.theta_bound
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

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> Floats:
        """Return the chance that `select` picks each row, (K,)."""
        return self._chances(*self._offer(arms, available, exclude), draws=1)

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
