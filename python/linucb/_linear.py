"""The policies whose arms are feature vectors."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core, _inputs, _settings
from linucb._arm_set import ArmSet, arm_set_around
from linucb._facade import link_of, with_fast_calls
from linucb._policy import (
    Policy,
    Stacked,
    around,
    checked_columns,
    compiled,
    construct,
    features,
    public,
    remember,
)
from linucb._types import Floats, Ints

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _arms(policy: Policy, arms: Any, ndims: list[int], shapes: str) -> Any:
    if not isinstance(arms, ArmSet):
        return features(policy, arms, "arms", ndims, shapes)[0]
    _, core, names = link_of(arms)
    if not names:
        return arms
    checked_columns(policy, {"columns": names}, "arms")
    return arm_set_around(core)


def _filter(available: Any, exclude: Any) -> tuple[Any, Any]:
    return _inputs.mask(available, 1), None if exclude is None else _inputs.integers(
        exclude, "exclude"
    )


def _evaluate(policy: Policy, quantity: _core.Quantity, given: Any, out: Any) -> Any:
    arms = _arms(policy, given, [1, 2], "(K, d) or (d,)")
    single = len(arms.shape) == 1
    if single and out is not None:
        raise ValueError("out applies only to arms of shape (K, d)")
    scores = np.empty(1 if single else len(arms)) if out is None else _inputs.output(out, arms)
    compiled(policy).evaluate_rows(quantity, arms, scores)
    return scores.item() if single else scores


@with_fast_calls(
    select=_core.fast_select_row, top_k=_core.fast_top_rows, update=_core.fast_learn_row
)
class LinearPolicy(Policy):
    """The calls that LinUCB and LinTS share."""

    __slots__ = ()

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> int:
        """Return the number of the best row of `arms`, a (K, d) array or an ArmSet.

        `available` holds K booleans, and `exclude` row numbers. No arm left is a ValueError.
        """
        return compiled(self).select_row(
            _arms(self, arms, [2], "(K, d)"), *_filter(available, exclude)
        )

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> Ints:
        """Return the numbers of the `k` best rows, best first, as int64; fewer if fewer are left.

        The other arguments are those of `select`.
        """
        rows, count = _arms(self, arms, [2], "(K, d)"), _inputs.integer(k, "k")
        return compiled(self).top_rows(rows, count, *_filter(available, exclude))

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row, (d,) with a number, or a batch, (n, d) with (n,).

        `weight` ≥ 0, a number or (n,), is a precision: a weight of 2 counts a row twice.
        """
        rows, columns = features(self, x, "x", [1, 2], "(d,) or (n, d)")
        if rows.ndim == 1 and rows.size:
            compiled(self).learn_row(rows, *_inputs.outcome(reward, weight))
        else:
            rows = _inputs.batch(rows, self.dim)
            compiled(self).learn_rows(rows, *_inputs.outcomes(reward, weight, len(rows)))
        remember(self, columns)

    def mean(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ⟨x, θ̂⟩: (K,) for (K, d) arms, or a float for one (d,) row."""
        return _evaluate(self, _core.Quantity.mean, arms, out)

    def width(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ‖x‖ in the V⁻¹ norm: (K,) for (K, d) arms, or a float for one (d,) row."""
        return _evaluate(self, _core.Quantity.width, arms, out)

    @property
    def rounds(self) -> int:
        """The number of rows learned."""
        return int(compiled(self).rounds()[0])

    @property
    def theta(self) -> Floats:
        """The estimate θ̂, (d,)."""
        return compiled(self).thetas()

    @property
    def cholesky(self) -> Floats:
        """The lower factor L of V = LLᵀ, (d, d). It takes O(d³)."""
        return compiled(self).cholesky().reshape(self.dim, -1)

    @property
    def gram(self) -> Floats:
        """V = λI + Σxxᵀ, (d, d). It takes O(d³)."""
        return compiled(self).gram().reshape(self.dim, -1)

    @property
    def log_det_ratio(self) -> float:
        """log det V − d log λ."""
        return compiled(self).log_det_ratio()


@public
@with_fast_calls(ucb=_core.fast_ucb_rows)
class LinUCB(LinearPolicy, _settings.RadiusRule):
    """Plays the arm with the largest ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹ = (λI + Σxxᵀ)⁻¹.

    `dim` is the number of features, at most 8,192. There is no implicit intercept: add a column of
    ones. Give `alpha` for a fixed radius, 1 by default, or `noise` for one with a guarantee; mixing
    the settings of the two is a ValueError. The property of the same name describes each keyword.
    """

    __slots__ = ()

    def __init__(self, dim: int, **settings: "Unpack[_settings.RadiusRuleKeywords]") -> None:
        construct(self, settings, dim=dim)

    def ucb(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return mean + radius·width: (K,) for (K, d) arms, or a float for one (d,) row."""
        return _evaluate(self, _core.Quantity.ucb, arms, out)

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the (d,) vector with the largest UCB among all of length `norm` or less. O(d³)."""
        return compiled(self).best_direction(1.0 if norm is None else _inputs.number(norm, "norm"))

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta`, (d,), lies in the confidence ellipsoid."""
        return compiled(self).contains(features(self, theta, "theta", [1], "(d,)")[0])

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return the (d,) point of the ellipsoid at which `x`, (d,), reaches its UCB."""
        return compiled(self).optimistic_theta(features(self, x, "x", [1], "(d,)")[0])

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        compiled(self).clear_cache()

    @property
    def radius(self) -> float:
        """√β, which multiplies the width."""
        return compiled(self).radii().item()

    @property
    def beta(self) -> float:
        """β, the square of the radius."""
        return self.radius**2


@public
class LinTS(LinearPolicy, _settings.Noisy):
    """Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).

    `dim` and `ridge` are as in LinUCB, and `seed` fixes the draws.
    """

    __slots__ = ()
    _method = _core.Method.thompson

    def __init__(self, dim: int, **settings: "Unpack[_settings.NoisyKeywords]") -> None:
        construct(self, settings, dim=dim)

    def sample(self) -> Floats:
        """Return one draw of θ ~ N(θ̂, noise²·V⁻¹), (d,)."""
        return compiled(self).sample()


def _arms_for_each(policy: "VectorLinUCB", given: Any) -> Any:
    arms = _arms(policy, given, [2, 3], "(K, d) or (n, K, d)")
    if len(arms.shape) == 3 and len(arms) != policy.n:
        raise _inputs.wrong_shape("arms", f"(K, d) or ({policy.n}, K, d)", arms)
    return arms


@public
@with_fast_calls(select=_core.fast_select_each, update=_core.fast_learn_each)
class VectorLinUCB(Stacked, _settings.RadiusRule):
    """`n` independent LinUCB policies that step together. The keywords are LinUCB's."""

    __slots__ = ()

    def __init__(
        self, dim: int, n: int, **settings: "Unpack[_settings.RadiusRuleKeywords]"
    ) -> None:
        construct(self, settings, dim=dim, n=n)

    def select(self, arms: ArrayLike) -> Ints:
        """Return each policy's best row, (n,). `arms` is (K, d), an ArmSet, or (n, K, d)."""
        return compiled(self).select_each(_arms_for_each(self, arms))

    def ucb(self, arms: ArrayLike) -> Floats:
        """Return each policy's UCB for each arm, (n, K). `arms` is as in `select`."""
        rows = _arms_for_each(self, arms)
        scores = np.empty((self.n, rows.shape[-2]))
        compiled(self).evaluate_rows(_core.Quantity.ucb, rows, scores)
        return scores

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Teach each policy its row of `x`, (n, d), and `reward`, (n,). A weight of 0 skips one."""
        rows, columns = features(self, x, "x", [2], "(n, d)")
        compiled(self).learn_each(rows, *_inputs.outcomes(reward, weight, len(rows)))
        remember(self, columns)

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        compiled(self).clear_cache()

    @property
    def n(self) -> int:
        """The number of policies."""
        return compiled(self).members

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: int) -> LinUCB:
        """Return a copy of one policy."""
        index = _inputs.integer(i, "the index")
        if not -self.n <= index < self.n:
            raise IndexError(f"there is no policy {index}")
        return around(LinUCB, compiled(self).member(index % self.n), self)
