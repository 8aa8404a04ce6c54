"""The policies whose arms are feature vectors."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _input
from .._core import Quantity, Wanted
from .._types import Arms, Floats, Label, Offset, Rule, Ties
from .arms import ArmSet, require_plain_rows
from .base import Policy, public
from .crossed import OWN_ARMS, Crossed, Pairs
from .deciding import decide
from .rows import NamedRows
from .settings import UpperBound


class FeaturePolicy(Policy):
    """Deciding, scoring and learning, for LinUCB, LinTS and VectorLinUCB."""

    __slots__ = ()

    def _read_members(self, members: Any) -> tuple[Any, bool]:
        """Return `members` as `align` takes it, and whether the call has a row for each member."""
        return None, False

    def _read_arms(self, arms: Any, shapes: str) -> Any:
        """Return `arms` as `align` takes them, once their column names are checked."""
        if not isinstance(arms, OWN_ARMS):
            return self._read_checked(arms, "arms", shapes)
        self._check_columns(getattr(arms, "_columns", ()), "arms")
        if arms._row_index is None or len(arms.shape) == 2:
            return arms._unnamed()
        offer = _input.Input(None, "the users", shapes, arms._unnamed())
        offer.row_labels = arms._row_index
        return offer

    def _read_and_decide(self, wanted: Wanted, given: Mapping[str, Any]) -> Any:
        """Make a deciding call, given its `locals()`."""
        arms = given["arms"]
        members, has_many = self._read_members(given.get("members"))
        offer = self._read_arms(arms, "(K, d) or (m, K, d)")
        is_own = isinstance(arms, OWN_ARMS)
        if not is_own:
            require_plain_rows(arms, "arms")
        shape, index = (arms if is_own else offer.values).shape, _input.arm_index_of(arms)
        items = arms._items if isinstance(arms, Crossed) else arms
        has_ids = isinstance(items, ArmSet) and items._has_ids
        naming = _input.Naming(shape[-2], items.__contains__ if has_ids else None, index)
        filters = _input.read_filters(given, naming, has_many or len(shape) == 3)
        order = items._id_list if has_ids else None
        if index is not None and filters.keys() & {"available", "offset"}:
            order = index.copy
        inputs = {"features": offer, "members": members, **filters}
        return decide(self._compiled, wanted, given, inputs, order, "arms")

    def _read_and_score(self, quantity: Quantity, arms: Any, out: Any, members: Any = None) -> Any:
        members, has_many = self._read_members(members)
        shapes = "(K, d) or (m, K, d)" if has_many else "(d,), (K, d) or (m, K, d)"
        rows, members = _input.align(self._read_arms(arms, shapes), members)
        if out is None:
            return self._compiled.score(quantity, rows, members=members)
        if has_many:
            raise ValueError("out applies only if members is one number")
        if len(rows.shape) != 2:
            raise ValueError("out applies only to arms of shape (K, d)")
        checked_out = _input.output(out, rows._items if isinstance(rows, Crossed) else rows)
        self._compiled.score(quantity, rows, members=members, out=checked_out)
        return out

    def _read_and_learn(self, x: Any, reward: Any, weight: Any, members: Any = None) -> None:
        if type(x) is NamedRows and x._columns == self._known_columns.get("features"):
            update = self._public.original_methods["update"]  # whose compiled part takes an array
            others = {} if members is None else {"members": members}
            update(self, np.asarray(x), reward, weight=weight, **others)
            return
        members, has_many = self._read_members(members)
        shapes = "(m, d)" if has_many else "(d,) or (n, d)"
        if isinstance(x, Pairs):
            rows = _input.Input(x, "x", shapes, x._rows)
        else:
            rows = _input.read_features(x, "x", shapes, self.dim)
        self._align_and_learn(rows, reward, weight, members)


class LinearPolicy(FeaturePolicy):
    """The calls that LinUCB and LinTS share."""

    __slots__ = ()

    @property
    def rounds(self) -> int:  # type: ignore[override]
        """The number of rows learned."""
        return self._compiled.rounds().item()

    @property
    def theta(self) -> Floats:
        """The estimate θ̂, (d,)."""
        return self._compiled.theta()

    @property
    def gram(self) -> Floats:
        """V = P + Σxxᵀ, (d, d). O(d³)."""
        return self._compiled.gram()

    @property
    def cholesky(self) -> Floats:
        """The lower factor L of V = LLᵀ, (d, d). O(d³)."""
        return self._compiled.cholesky()

    @property
    def log_det_ratio(self) -> float:
        """log det V − log det P."""
        return self._compiled.log_det_ratio()

    def select(
        self,
        arms: ArrayLike,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> int | Any:
        """Return the best row of `arms`: its number, or in a set with IDs its ID.

        No arm left is a ValueError. An arm must pass each filter that is given.

        Args:
            arms: A (K, d) array, an ArmSet or a Crossed. An (m, K, d) array, or a Crossed of m
                users, is m decisions, and the result of any call then gains a first axis.
            available: Whether each arm may be chosen: (K,) booleans, or (m, K) for m decisions.
            among: The arms on offer, each once. The cost follows their number, and not K.
            exclude: Arms that may not be chosen. In a batch, it and `among` may have a list for
                each decision: lists of any lengths, a 2-D array, or a sparse (m, K) matrix whose
                columns are the arms in order.
            offset: Known numbers that are added to the scores, such as minus a price: (K,) or
                (m, K). With IDs also a dict or a Series, in which an item that is left out has 0.
            epsilon: Takes the place of the policy's own, for this call.
            fill: Is returned for each place that no arm is left for, with the chance 0. Unless it
                is an arm, `among` and `exclude` may be padded with it too.
        """
        return self._read_and_decide(Wanted.arm, locals())

    def top_k(
        self,
        arms: ArrayLike,
        k: int,
        *,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> NDArray[Any]:
        """Return the `k` best rows, best first; without `fill`, fewer if fewer are left.

        The other arguments are those of `select`. For (m, K, d) arms the result is (m, k).
        """
        return self._read_and_decide(Wanted.arm, locals())

    def update(self, x: ArrayLike, reward: ArrayLike, *, weight: ArrayLike | None = None) -> None:
        """Learn one row, (d,) with a number, or a batch, (n, d) or `Crossed.pairs` with (n,).

        `weight` ≥ 0, a number or (n,), is a precision: a row of weight 2 is the mean of two.
        """
        self._read_and_learn(x, reward, weight)

    def mean(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ⟨x, θ̂⟩: a float for a (d,) row, (K,) for (K, d) arms, or (m, K) for (m, K, d).

        For (K, d) arms, `out` may be a (K,) float64 array, which is filled and returned.
        """
        return self._read_and_score(Quantity.mean, arms, out)

    def width(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return ‖x‖ in the V⁻¹ norm, without the radius. The shapes are those of `mean`."""
        return self._read_and_score(Quantity.width, arms, out)


@public
class LinUCB(LinearPolicy, UpperBound):
    """Plays the arm with the largest ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹ = (P + Σxxᵀ)⁻¹.

    With none of `alpha`, `noise`, `ridge` and a prior it tunes itself: it fits its prior and its
    radius to what it has learned, in any units. Give `alpha` for the textbook policy, or `noise`
    for a radius with a guarantee. A radius setting that would have no effect is a ValueError. Each
    setting can be read back under its own name.

    Args:
        dim: The number of features, d, at most 8,192. For an intercept, add a column of ones.
        noise: R, the sub-Gaussian scale of the noise. `noise=0` needs a `ridge`.
        alpha: The fixed radius, at least 0. It is 1 if only a ridge or a prior is given. Assigning
            it later fixes the radius, while a prior that is fitted goes on being so.
        ridge: λ, for the prior precision P = λI. It is 1 with `alpha`, and with `noise`
            dim·noise²/theta_bound².
        seed: Fixes the random stream, which by default is seeded by the system.
        discount: γ in (0, 1]. The policy forgets by itself, and remembers about 1/(1 − γ) rows.
        epsilon: The chance that a choice is uniform over the arms on offer. It is 0 by default,
            and can be assigned later.
        prior_mean: μ, (d,): the estimate before any data, 0 by default.
        prior_precision: P, (d, d), or its diagonal, (d,), in place of `ridge`.
        ties: Which arm wins an exact tie: the "first", or a "random" one. The default is "random"
            if the policy tunes itself, and else "first".
        rule: How the radius follows from `noise`: "mixture" by default, "log_det" or "worst_case".
        theta_bound: With `noise`, a bound on ‖θ* − μ‖. If left out it starts at 1, and rises when
            the data refute it.
        arm_bound: With "worst_case", a bound on ‖x‖, 1 by default. A longer row is refused.
        delta: With `noise`, the chance that the guarantee fails, 0.01 by default.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        *,
        noise: float | None = None,
        alpha: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
        ties: Ties | None = None,
        rule: Rule | None = None,
        theta_bound: float | None = None,
        arm_bound: float | None = None,
        delta: float | None = None,
    ) -> None:
        self._construct(locals())

    @property
    def radius(self) -> float:  # type: ignore[override]
        """√β, which multiplies the width."""
        return self._compiled.radii().item()

    def choose(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> tuple[Any, Any]:
        """Return the row that `select` would, and its chance: the pair to write into a log.

        With `k`, return the slate that `top_k` would, and for each place the chance that this arm
        stands in that place.
        """
        return self._read_and_decide(Wanted.arm_and_chance, locals())

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
    ) -> Floats:
        """Return the chance that `select` picks each row, (K,) or (m, K).

        With `k`, return its chance of each place of `top_k`'s slate, (k, K) or (m, k, K). The
        random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def ucb(self, arms: ArrayLike, *, out: Floats | None = None) -> Floats | Any:
        """Return mean + radius·width. The shapes are those of `mean`."""
        return self._read_and_score(Quantity.ucb, arms, out)

    def best_direction(self, norm: float = 1.0) -> Floats:
        """Return the (d,) vector with the largest UCB among all of length `norm` or less. O(d³)."""
        return self._compiled.best_direction(1.0 if norm is None else _input.number(norm, "norm"))

    def contains(self, theta: ArrayLike) -> bool:
        """Return whether `theta`, (d,), lies in the confidence ellipsoid."""
        return self._compiled.contains(self._read_checked(theta, "theta", "(d,)").values)

    def optimistic_theta(self, x: ArrayLike) -> Floats:
        """Return the (d,) point of the ellipsoid at which `x`, (d,), reaches its UCB."""
        return self._compiled.optimistic_theta(self._read_checked(x, "x", "(d,)").values)

    def clear_cache(self) -> None:
        """Free the search state. No answer changes."""
        self._compiled.clear_cache()


@public
class LinTS(LinearPolicy):
    """Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).

    With none of `noise`, `ridge` and a prior it tunes itself: it fits its prior and its noise to
    what it has learned, in any units. Each setting can be read back under its own name.

    Args:
        dim: The number of features, d, at most 8,192. For an intercept, add a column of ones.
        noise: The standard deviation of the noise, which scales the draws. It is 1 if only a ridge
            or a prior is given.
        ridge: λ, for the prior precision P = λI. With `noise` it is dim·noise²/S², for a bound S on
            ‖θ* − μ‖ that starts at 1 and rises when the data refute it. With only a mean it is 1.
        seed: Fixes the draws, which by default are seeded by the system.
        discount: γ in (0, 1]. The policy forgets by itself, and remembers about 1/(1 − γ) rows.
        epsilon: The chance that a choice is uniform over the arms on offer. It is 0 by default,
            and can be assigned later.
        prior_mean: μ, (d,): the estimate before any data, 0 by default.
        prior_precision: P, (d, d), or its diagonal, (d,), in place of `ridge`.
    """

    __slots__ = ()

    def __init__(
        self,
        dim: int,
        *,
        noise: float | None = None,
        ridge: float | None = None,
        seed: int | None = None,
        discount: float = 1.0,
        epsilon: float | None = None,
        prior_mean: ArrayLike | None = None,
        prior_precision: ArrayLike | None = None,
    ) -> None:
        self._construct(locals())

    def choose(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        draws: int = 1000,
    ) -> tuple[Any, Any]:
        """Return the row that `select` would, and its chance: the pair to write into a log.

        With `k`, return the slate that `top_k` would, and the chance of each place. The choice is a
        sample from `probabilities`, so its chance is exact for this decision.
        """
        return self._read_and_decide(Wanted.arm_and_chance, locals())

    def probabilities(
        self,
        arms: ArrayLike,
        *,
        k: int | None = None,
        available: ArrayLike | None = None,
        among: Arms | None = None,
        exclude: Arms | None = None,
        offset: Offset | None = None,
        epsilon: float | None = None,
        fill: Label | None = None,
        draws: int = 1000,
    ) -> Floats:
        """Return each row's share of `draws` draws, mixed with `epsilon`, (K,) or (m, K).

        With `k`, return its chance of each place of `top_k`'s slate, (k, K) or (m, k, K). The
        random stream does not move.
        """
        return self._read_and_decide(Wanted.chances, locals())

    def sample(self) -> Floats:
        """Return one draw of θ ~ N(θ̂, noise²·V⁻¹), (d,)."""
        return self._compiled.sample()
