"""The bandit whose mean rewards are linear in the arms' features."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.arms import ArmSet
from .._policies.native import set_attributes
from .._types import Floats, Reward
from .bandit import Bandit, read_feedback

_NOISE = 0.1
_DEFAULTS: tuple[Any, ...] = ("normal", 0, {})  # of reward, delay and changes


class LinearBandit(Bandit[_core.Bandit]):
    """A bandit in which arm x has the mean reward `x @ theta`, for `LinUCB` and `LinTS`.

    It is immutable, and can be pickled.

    Args:
        arms: `(K, d)`, or an `ArmSet` without IDs or retired rows.
        theta: The true parameters, `(d,)`.
        noise: The standard deviation of a normal reward. Leave it out for Bernoulli rewards.
        offer: If given, each round shows this many of the arms, drawn without replacement.
        reward: `"normal"`, or `"bernoulli"` for 0 or 1. The means must then lie in `[0, 1]`.
        delay: The reward of round t is learned at the end of round t + `delay`. So the last `delay`
            rewards of a run are never learned.
        changes: For some rounds, which count from 1, the `theta` that holds from that round on.
    """

    _arms: ArmSet | None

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
        if self._arms._has_ids:
            raise ValueError("a bandit's arms are numbered, and have no IDs; pass arms[:]")
        self._compiled = _compile(self._arms, theta, noise, offer, reward, delay, changes)
        self._columns = _agreed_columns(self._arms, theta, changes)

    @classmethod
    def _wrap(cls, compiled: _core.Bandit, columns: _input.Names) -> LinearBandit:
        bandit, arms = cls.__new__(cls), compiled.arms()
        bandit._arms = None if arms is None else ArmSet._wrap(arms)
        bandit._compiled, bandit._columns = compiled, columns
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
        """Return a bandit whose `n_arms` arms and `theta` are uniform on the unit sphere.

        For Bernoulli rewards each is (1, u)/√2, with u uniform on the sphere of the other
        features, so that the means lie in `[0, 1]`. `seed` fixes them. The other arguments are the
        constructor's.
        """
        sizes = _input.integer(n_arms, "n_arms"), _input.integer(dim, "dim")
        deviation, feedback = read_feedback(noise, reward, delay, _NOISE)
        rest = _input.seed(seed), _offer(offer)
        if feedback.reward == _core.Reward.bernoulli:
            drawn = _core.Bandit.random_bernoulli(*sizes, *rest)
        else:
            drawn = _core.Bandit.random(*sizes, deviation, *rest)
        compiled = _varied(drawn, feedback, _changes(changes))
        return cls._wrap(compiled, _agreed_columns(None, None, changes))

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
        """Return the bandit in which every unit vector is an arm.

        The arguments are the constructor's. Its rewards must be normal, and a policy that plays it
        must have no `epsilon`.
        """
        compiled = _compile(None, theta, noise, None, reward, delay, changes)
        return cls._wrap(compiled, _agreed_columns(None, theta, changes))

    @property
    def arms(self) -> ArmSet | None:
        """The arms, or `None` for the ball."""
        return self._arms

    @property
    def theta(self) -> Floats:
        """The true parameters before any change, `(d,)`."""
        return self._compiled.theta()

    @property
    def dim(self) -> int:
        """The number of features."""
        return len(self.theta)

    @property
    def offer(self) -> int | None:
        """How many arms each round shows, or `None` if it shows them all."""
        return self._compiled.offer()

    @property
    def max_gap(self) -> float:
        """The best mean less the worst, in the round where that is largest."""
        return self._compiled.max_gap()

    @property
    def changes(self) -> dict[int, Floats]:
        """A dict from rounds to the `theta` that holds from each on."""
        return {t: np.array(theta) for t, theta in self._compiled.changes().items()}

    def __getstate__(self) -> tuple[Any, ...]:
        core = self._compiled
        first = self._arms, core.theta(), core.noise(), core.offer()
        return *first, self._attributes(), self.reward, self.delay, core.changes()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        # Older pickles end after the offer, or after the attributes.
        compiled = _compile(*state[:4], *(state[5:] or _DEFAULTS))
        attributes = {"_columns": _input.column_names(state[0], "arms")}
        attributes |= state[4] if len(state) > 4 else {}
        set_attributes(self, attributes | {"_arms": state[0], "_compiled": compiled})

    def __repr__(self) -> str:
        arms = "the unit ball" if self.arms is None else _input.counted(len(self.arms), "arm")
        offer = "" if self.offer is None else f", offer={self.offer}"
        count = self._compiled.count_changes()
        changes = f", {_input.counted(count, 'change')}" if count else ""
        rewards = self._describe_rewards()
        return f"<LinearBandit on {arms}, dim={self.dim}, {rewards}{offer}{changes}>"


def _offer(offer: Any) -> int | None:
    return None if offer is None else _input.integer(offer, "offer")


def _agreed_columns(arms: ArmSet | None, theta: Any, changes: Any) -> _input.Names:
    """Return the names of the features, on which the arms and every θ* must agree."""
    columns = _input.column_names(arms, "arms")
    thetas = {"theta": theta} | {f"changes[{t}]": later for t, later in (changes or {}).items()}
    for name, given in thetas.items():
        names = _input.column_names(given, name)
        columns = _input.checked_columns(names, columns, name, "the bandit has")
    return columns


def _changes(changes: Any) -> dict[int, list[float]]:
    if not isinstance(changes, Mapping | None):
        raise _input.wrong_type("changes", "a dict from rounds to thetas", type(changes).__name__)
    checked = {}
    for t, theta in (changes or {}).items():
        first_round = _input.integer(t, "each round of changes")
        checked[first_round] = _input.shaped(theta, f"changes[{t}]", "(d,)").tolist()
    return checked


def _varied(
    plain: _core.Bandit, feedback: _core.Feedback, changes: dict[int, list[float]]
) -> _core.Bandit:
    """Return `plain` with this feedback and these changes. Either one recomputes the means."""
    is_default = (feedback.reward.name, feedback.delay, changes) == _DEFAULTS
    return plain if is_default else plain.varied(feedback, changes)


def _compile(
    arms: ArmSet | None, theta: Any, noise: Any, offer: Any, reward: Any, delay: Any, changes: Any
) -> _core.Bandit:
    rows = None if arms is None else arms._compiled
    deviation, feedback = read_feedback(noise, reward, delay, _NOISE)
    plain = _core.Bandit(rows, _input.shaped(theta, "theta", "(d,)"), deviation, _offer(offer))
    return _varied(plain, feedback, _changes(changes))
