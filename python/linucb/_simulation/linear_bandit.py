"""The bandit whose mean rewards are linear in the arms' features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from linucb import _core
from linucb._input import convert as _inputs
from linucb._policies import subclasses as _subclasses
from linucb._policies.arm_set import ArmSet, arm_set_for
from linucb._policies.facade import Overridable, link_of
from linucb._simulation.feedback import Bandit, describe, feedback_of, read_feedback, reading
from linucb._types import Floats, Reward

_NOISE = 0.1
_PLAIN: tuple[Any, ...] = ("normal", 0, {})  # reward, delay and changes


class LinearBandit(Bandit):
    """A bandit in which arm x has the mean reward ⟨x, theta⟩. It is immutable.

    Args:
        arms: (K, d), or an ArmSet.
        theta: θ*, (d,).
        noise: The standard deviation of a normal reward.
        offer: If given, each round shows this many of the arms, drawn without replacement.
        reward: "normal", or "bernoulli" for a reward of 0 or 1. The means must then lie in [0, 1].
        delay: The reward of round t is learned at the end of round t + delay.
        changes: For some rounds, which count from 1, the θ* that holds from that round on.
    """

    __slots__ = ("_arms",)
    _arms: ArmSet | None
    arms: ArmSet | None = reading(lambda self: self._arms, "The arms, or None for the ball.")
    theta: Floats = reading(lambda self: self._compiled.theta(), "θ* before any change, (d,).")
    dim: int = reading(lambda self: len(self.theta), "The number of features.")
    offer: int | None = reading(lambda self: self._compiled.offer(), "Arms shown in each round.")
    max_gap: float = reading(lambda self: self._compiled.max_gap(), "The largest gap in any round.")
    changes = Overridable(
        lambda self: {t: np.array(theta) for t, theta in self._compiled.changes().items()},
        "A dict from rounds to the θ* that holds from each on.",
    )

    def __init__(
        self,
        arms: ArrayLike,
        theta: ArrayLike,
        noise: float = _NOISE,
        *,
        offer: int | None = None,
        reward: Reward = "normal",
        delay: int = 0,
        changes: Mapping[int, ArrayLike] | None = None,
    ) -> None:
        self._arms = arms if isinstance(arms, ArmSet) else ArmSet(arms)
        self._compiled = _compile(self._arms, theta, noise, offer, reward, delay, changes)

    @classmethod
    def _for(cls, compiled: Any) -> LinearBandit:
        bandit = cls.__new__(cls)
        bandit._arms = None if compiled.arms() is None else arm_set_for(compiled.arms())
        bandit._compiled = compiled
        return bandit

    @classmethod
    def random(
        cls,
        n_arms: int,
        dim: int,
        noise: float = _NOISE,
        seed: int = 0,
        *,
        offer: int | None = None,
        reward: Reward = "normal",
        delay: int = 0,
        changes: Mapping[int, ArrayLike] | None = None,
    ) -> LinearBandit:
        """Return a bandit whose arms and theta are uniform on the unit sphere.

        For Bernoulli rewards each is (1, u)/√2, with u uniform on the sphere of the other
        features, so that the means lie in [0, 1].
        """
        sizes = _inputs.integer(n_arms, "n_arms"), _inputs.integer(dim, "dim")
        deviation, feedback = read_feedback(noise, reward, delay, _NOISE)
        rest = _inputs.seed(seed), _offer(offer)
        if feedback.reward == _core.Reward.bernoulli:
            drawn = _core.Bandit.random_bernoulli(*sizes, *rest)
        else:
            drawn = _core.Bandit.random(*sizes, deviation, *rest)
        return cls._for(_varied(drawn, feedback, _changes(changes, ())))

    @classmethod
    def ball(
        cls,
        theta: ArrayLike,
        noise: float = _NOISE,
        *,
        reward: Reward = "normal",
        delay: int = 0,
        changes: Mapping[int, ArrayLike] | None = None,
    ) -> LinearBandit:
        """Return the bandit in which every unit vector is an arm. Its rewards must be normal."""
        return cls._for(_compile(None, theta, noise, None, reward, delay, changes))

    def __getstate__(self) -> tuple[Any, ...]:
        core, attributes = self._compiled, _subclasses.attributes(self, LinearBandit)
        first = self._arms, core.theta(), core.noise(), core.offer(), attributes
        return *first, *feedback_of(self), core.changes()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Older pickles end after the offer, or after the attributes.
        own = {"_arms": state[0], "_compiled": _compile(*state[:4], *(state[5:] or _PLAIN))}
        _subclasses.set_attributes(self, own | (state[4] if len(state) > 4 else {}))

    def __repr__(self) -> str:
        arms = "the unit ball" if self.arms is None else f"{len(self.arms):,} arms"
        offer = "" if self.offer is None else f", offer={self.offer}"
        count = self._compiled.count_changes()
        changes = f", {count:,} change{'s' * (count > 1)}" if count else ""
        return f"<LinearBandit on {arms}, dim={self.dim}, {describe(self)}{offer}{changes}>"


def _offer(offer: Any) -> int | None:
    return None if offer is None else _inputs.integer(offer, "offer")


def _theta(theta: Any, name: str, columns: _inputs.Names) -> Any:
    values = _inputs.shaped(theta, name, [1], "(d,)")
    if _inputs.is_reordering(columns, _inputs.column_names(theta, name)):
        raise ValueError(f"{name} must be in the order of the columns of arms")
    return values


def _changes(changes: Any, columns: _inputs.Names) -> dict[int, list[float]]:
    if not isinstance(changes, Mapping | None):
        raise _inputs.wrong_type("changes", "a dict from rounds to thetas", type(changes).__name__)
    return {
        _inputs.integer(t, "each round of changes"): _theta(
            theta, f"changes[{t}]", columns
        ).tolist()
        for t, theta in (changes or {}).items()
    }


def _varied(plain: Any, feedback: Any, changes: dict[int, list[float]]) -> Any:
    """Varying a bandit computes its means again, so one that stays plain is kept."""
    stays_plain = (feedback.reward.name, feedback.delay, changes) == _PLAIN
    return plain if stays_plain else plain.varied(feedback, changes)


def _compile(
    arms: ArmSet | None, theta: Any, noise: Any, offer: Any, reward: Any, delay: Any, changes: Any
) -> Any:
    _, core, columns = (None, None, ()) if arms is None else link_of(arms)
    deviation, feedback = read_feedback(noise, reward, delay, _NOISE)
    plain = _core.Bandit(core, _theta(theta, "theta", columns), deviation, _offer(offer))
    return _varied(
        plain, feedback, _changes(changes, columns or _inputs.column_names(theta, "theta"))
    )
