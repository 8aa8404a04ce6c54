"""The policies with one model, whose arms are feature vectors."""

from collections.abc import Iterable
from typing import Any

from numpy.typing import ArrayLike

from linucb._input import convert as _inputs
from linucb._input import indexes as _indexes
from linucb._input.indexes import NO_INDEX
from linucb._policies import base as _policies
from linucb._policies import columns as _columns
from linucb._policies import settings as _settings
from linucb._policies.arm_set import ArmSet, for_core, refuse_retired
from linucb._policies.base import Policy, compiled, public, reading
from linucb._policies.columns import read_features, remember
from linucb._policies.crossed import Crossed, items_of
from linucb._policies.facade import link_of, with_fast_calls
from linucb._types import Floats, Ints


def read_arms(policy: Policy, arms: Any, ndims: list[int], shapes: str) -> Any:
    """Return arms as the core takes them."""
    if isinstance(arms, Crossed):
        return arms
    if not issubclass(type(arms), ArmSet):
        return read_features(policy, arms, "arms", ndims, shapes)[0]
    _columns.checked(policy, {"columns": link_of(arms).columns}, "arms")
    return for_core(arms)


def read_offer(
    policy: Policy, arms: Any, available: Any, exclude: Any, *, batch: bool = False
) -> tuple[Any, Any, Any]:
    """Return a choice's arguments as the core takes them. A `batch` may have them for each row."""
    ndims, shapes = ([2, 3], "(K, d) or (m, K, d)") if batch else ([2], "(K, d)")
    rows = read_arms(policy, arms, ndims, shapes)
    if not isinstance(rows, ArmSet | Crossed):
        refuse_retired(arms, "arms")
    excluded = None if exclude is None else _inputs.integers(exclude, "exclude")
    mask = _inputs.mask(available, ndims[-1] - 1)
    if mask is not None and mask is not available:
        _indexes.check_mask(arms, available, batch=mask.ndim == 2)
    return rows, mask, excluded


# These two are for one model: a vector's `member`, or with None the policy's only one.


def evaluate(policy: Policy, score: Any, given: Any, out: Any, member: Any = None) -> Any:
    """Return what one of the core's scoring calls gives."""
    arms = read_arms(policy, given, [1, 2], "(K, d) or (d,)")
    if out is None:
        return score(arms, member, None)
    if len(arms.shape) == 1:
        raise ValueError("out applies only to arms of shape (K, d)")
    rows = items_of(arms) if isinstance(arms, Crossed) else arms
    score(arms, member, _inputs.output(out, rows))
    return out


def learn(policy: Policy, x: Any, reward: Any, weight: Any, member: Any = None) -> None:
    """Learn one row or a batch."""
    rows, columns = read_features(policy, x, "x", [1, 2], "(d,) or (n, d)", policy.dim)
    if rows.ndim == 1:
        compiled(policy).learn_row(rows, *_inputs.outcome(reward, weight), member)
    else:
        outcomes = _inputs.outcomes(rows, reward, weight)
        if type(reward) not in NO_INDEX or type(weight) not in NO_INDEX:
            _indexes.check_rows(x=x, reward=reward, weight=weight)
        compiled(policy).learn_rows(rows, *outcomes, member)
    remember(policy, columns)


_FAST_CALLS = {
    "select": "select_row",
    "choose": "choose_row",
    "top_k": "top_rows",
    "update": "learn_row",
}


class LinearPolicy(Policy):
    """The calls that LinUCB and LinTS share."""

    __slots__ = ()
    rounds: int = reading(lambda core: core.rounds().item(), "The number of rows learned.")
    theta: Floats = reading(lambda core: core.thetas(), "The estimate θ̂, (d,).")
    cholesky: Floats = reading(
        lambda core: core.cholesky().reshape(core.dim, -1), "The lower factor L of V = LLᵀ. O(d³)."
    )
    gram: Floats = reading(lambda core: core.gram().reshape(core.dim, -1), "V = P + Σxxᵀ. O(d³).")
    log_det_ratio: float = reading(lambda core: core.log_det_ratio(), "log det V − log det P.")

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> int:
        """Return the number of the best row of `arms`, a (K, d) array, an ArmSet or a Crossed.

        `available` holds K booleans, and `exclude` row numbers. No arm left is a ValueError.
        """
        return compiled(self).select_row(*read_offer(self, arms, available, exclude), None)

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
        offer = read_offer(self, arms, available, exclude)
        return compiled(self).top_rows(*offer, None, _inputs.integer(k, "k"))

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row, (d,) with a number, or a batch, (n, d) with (n,).

        `weight` ≥ 0, a number or (n,), is a precision: a weight of 2 counts a row twice.
        """
        learn(self, x, reward, weight)

    def mean(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ⟨x, θ̂⟩: (K,) for (K, d) arms, or a float for one (d,) row."""
        return evaluate(self, compiled(self).mean_rows, arms, out)

    def width(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ‖x‖ in the V⁻¹ norm: (K,) for (K, d) arms, or a float for one (d,) row."""
        return evaluate(self, compiled(self).width_rows, arms, out)


@public
@with_fast_calls(**_FAST_CALLS, ucb="ucb_rows")
class LinUCB(LinearPolicy, _settings.RadiusRule):
    """Plays the arm with the largest ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹ = (P + Σxxᵀ)⁻¹.

    `dim` is the number of features, at most 8,192. There is no implicit intercept: add a column of
    ones. P is `ridge` times the identity, or `prior_precision`. Give `alpha` for a fixed radius, 1
    by default, or `noise` for one with a guarantee; mixing the settings of the two is a ValueError.
    The property of the same name describes each keyword.
    """

    __slots__ = ()
    radius: float = reading(lambda core: core.radii().item(), "√β, which multiplies the width.")

    def __init__(self, dim: int, **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim)

    def choose(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> tuple[int, float]:
        """Return the row that `select` would, and its chance: the pair to write into a log."""
        return compiled(self).choose_row(*read_offer(self, arms, available, exclude), None, None)

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
    ) -> Floats:
        """Return the chance that `select` picks each row, (K,). The random stream does not move."""
        offer = read_offer(self, arms, available, exclude)
        return compiled(self).chances_of_rows(*offer, None, None)

    def ucb(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return mean + radius·width: (K,) for (K, d) arms, or a float for one (d,) row."""
        return evaluate(self, compiled(self).ucb_rows, arms, out)

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the (d,) vector with the largest UCB among all of length `norm` or less. O(d³)."""
        return compiled(self).best_direction(1.0 if norm is None else _inputs.number(norm, "norm"))

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta`, (d,), lies in the confidence ellipsoid."""
        return compiled(self).contains(read_features(self, theta, "theta", [1], "(d,)")[0])

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return the (d,) point of the ellipsoid at which `x`, (d,), reaches its UCB."""
        return compiled(self).optimistic_theta(read_features(self, x, "x", [1], "(d,)")[0])

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        compiled(self).clear_cache()


@public
@with_fast_calls(**_FAST_CALLS)
class LinTS(LinearPolicy, _settings.Noisy):
    """Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).

    `dim`, the prior, `discount` and `epsilon` are as in LinUCB, and `seed` fixes the draws.
    """

    __slots__ = ()

    def __init__(self, dim: int, **settings: Any) -> None:
        _policies.construct(self, settings, dim=dim)

    def choose(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        draws: int = 1000,
    ) -> tuple[int, float]:
        """Return the row that `select` would, and its chance: the pair to write into a log.

        The row is a sample from `probabilities`, so the chance is exact for this decision.
        """
        offer = read_offer(self, arms, available, exclude)
        return compiled(self).choose_row(*offer, None, _inputs.draws(draws))

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        exclude: Iterable[int] | None = None,
        draws: int = 1000,
    ) -> Floats:
        """Return each row's share of `draws` draws, mixed with `epsilon`, (K,).

        The random stream does not move.
        """
        offer = read_offer(self, arms, available, exclude)
        return compiled(self).chances_of_rows(*offer, None, _inputs.draws(draws))

    def sample(self) -> Floats:
        """Return one draw of θ ~ N(θ̂, noise²·V⁻¹), (d,)."""
        return compiled(self).sample()
