"""The public policies. Their deciding and learning calls are inherited from the compiled core."""

import os
from collections.abc import Iterable
from typing import Any

from linucb import _core, _files
from linucb._policy import Policy, WithAlpha, WithRule
from linucb._types import Floats, Label, Rule, Ties


def _keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """Return the settings among a constructor's `locals()`."""
    return {name: value for name, value in arguments.items() if name in _files.SETTINGS}


class LinUCB(WithRule, _core.LinUCB):
    """Plays the arm with the largest ⟨x, θ̂⟩ + radius·‖x‖, in the norm of V⁻¹ = (λI + Σxxᵀ)⁻¹.

    Give `alpha` for a fixed radius, or `noise` for one with a guarantee. Mixing the settings of
    the two is a ValueError. There is no implicit intercept: add a column of ones.

    Args:
        dim: The number of features, d, at most 8,192.
        alpha: The fixed radius, 1 by default. It can be assigned later.
        noise: R, the sub-Gaussian scale of the rewards' noise.
        ridge: λ. By default 1 with `alpha`, and dim·noise²/theta_bound² with `noise`.
        rule: "mixture" (the default and the tightest), "log_det" or "worst_case".
        theta_bound: S ≥ ‖θ*‖, 1 by default.
        arm_bound: X ≥ ‖x‖, for "worst_case" alone, 1 by default.
        delta: The probability that θ* ever leaves the ellipsoid, 0.01 by default.
        ties: "first", or "random" for a uniform choice among exact ties.
        seed: For random ties.
    """

    __slots__ = ()
    _kind = "LinUCB"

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
        self._construct(dim, _keywords(locals()))

    @property
    def beta(self) -> float:
        """β, the square of the radius."""
        return self.radius**2


class LinTS(Policy, _core.LinTS):
    """Linear Thompson sampling: plays the best arm for one draw θ ~ N(θ̂, noise²·V⁻¹).

    `dim` and `ridge` are as in LinUCB, and `seed` fixes the draws.
    """

    __slots__ = ()
    _kind = "LinTS"

    def __init__(
        self, dim: int, *, noise: float = 1.0, ridge: float = 1.0, seed: int | None = None
    ) -> None:
        self._construct(dim, _keywords(locals()))

    @property
    def noise(self) -> float:
        """The scale of the draws."""
        return float(self._settings()["noise"])


class VectorLinUCB(WithRule, _core.VectorLinUCB):
    """`n` independent LinUCB policies that step together. The keywords are LinUCB's."""

    __slots__ = ()
    _kind = "VectorLinUCB"
    _sizes = ("dim", "n")

    def __init__(
        self,
        dim: int,
        n: int,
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
        self._construct(dim, n, _keywords(locals()))

    @property
    def beta(self) -> Floats:
        """Each policy's β, (n,)."""
        return self.radius**2

    def __len__(self) -> int:
        return self.n

    def __getitem__(self, i: int) -> LinUCB:
        """Return a copy of one policy."""
        member = LinUCB.__new__(LinUCB)
        member._construct(self._member(i))
        return member


class DisjointLinUCB(WithRule, _core.DisjointLinUCB):
    """One LinUCB model for each arm, deciding on a context of `dim` features.

    `arms` is a count, or a sequence of labels (strings or integers). The keywords are LinUCB's,
    and `delta` is for each arm.
    """

    __slots__ = ()
    _kind = "DisjointLinUCB"
    _sizes = ("dim", "arms")

    def __init__(
        self,
        dim: int,
        arms: int | Iterable[Label],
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
        self._construct(dim, arms, _keywords(locals()))

    @property
    def beta(self) -> Floats:
        """Each arm's β, (K,)."""
        return self.radius**2


class HybridLinUCB(WithAlpha, _core.HybridLinUCB):
    """reward = ⟨shared, θ₀⟩ + ⟨context, θₐ⟩: a part for all arms and one for each (Li et al. 2010).

    Its calls are DisjointLinUCB's, with `shared` after `context`.
    """

    __slots__ = ()
    _kind = "HybridLinUCB"
    _sizes = ("dim", "shared_dim", "arms")

    def __init__(
        self,
        dim: int,
        shared_dim: int,
        arms: int | Iterable[Label],
        *,
        alpha: float = 1.0,
        ridge: float = 1.0,
        ties: Ties = "first",
        seed: int | None = None,
    ) -> None:
        self._construct(dim, shared_dim, arms, _keywords(locals()))


_CLASSES = {cls._kind: cls for cls in (LinUCB, LinTS, VectorLinUCB, DisjointLinUCB, HybridLinUCB)}


def load(path: _files.Path) -> Any:
    """Return the policy that `save` wrote, of its own class. No code in the file is run.

    A damaged, foreign or newer file is a ValueError that names the cause.
    """
    name = os.fsdecode(path)
    try:
        state = _files.read(path)
        if state["class"] not in _CLASSES:
            raise ValueError(f"there is no policy class {state['class']!r}")
        cls = _CLASSES[state["class"]]
        policy = cls.__new__(cls)
        policy._revive(state)
    except KeyError as error:
        raise ValueError(f"cannot load {name!r}: its header lacks {error}") from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from error
    return policy
