"""What both kinds of bandit share: how they pay, and when."""

from __future__ import annotations

from typing import Any, Generic, TypeVar, cast

from .. import _core, _input
from .._policies.native import added_attributes
from .._types import Reward

Compiled = TypeVar("Compiled", _core.Bandit, _core.ContextualBandit)


class Bandit(Generic[Compiled]):
    """The base of both public bandits, each of which wraps a compiled one."""

    _compiled: Compiled
    _columns: _input.Names = ()  # the names of its features

    @property
    def noise(self) -> float:
        """The noise's standard deviation. It is 0.5, the upper limit, for Bernoulli rewards."""
        return self._compiled.noise()

    @property
    def reward(self) -> Reward:
        """The kind of reward: `"normal"` or `"bernoulli"`."""
        return cast(Reward, self._compiled.feedback().reward.name)

    @property
    def delay(self) -> int:
        """How many rounds late a reward comes."""
        return self._compiled.feedback().delay

    def _attributes(self) -> dict[str, Any]:
        """Return what a pickle holds besides the compiled bandit, with a subclass's attributes."""
        attributes = added_attributes(self, Bandit)
        return {name: value for name, value in attributes.items() if name != "_compiled"}

    def _describe_rewards(self) -> str:
        """Return the keywords that a repr shows."""
        payment = self._describe_noise() if self.reward == "normal" else f"reward={self.reward!r}"
        return payment + (f", delay={self.delay}" if self.delay else "")

    def _describe_noise(self) -> str:
        return f"noise={self.noise:g}"


def read_feedback(
    noise: Any, reward: Any, delay: Any, default_noise: float = 0.0
) -> tuple[float, _core.Feedback]:
    """Return a bandit's noise, and its kind of reward with its delay, as the core takes them."""
    if not _input.is_scalar(noise):
        raise ValueError("noise must be one number; only a ContextualBandit takes one for each arm")
    deviation = _input.number(noise, "noise")
    kinds = _core.Reward.__members__
    kind = kinds[_input.one_of(reward, "reward", kinds)]
    if kind == _core.Reward.bernoulli and deviation not in (0, 0.5, default_noise):
        raise ValueError(f"noise={deviation:g} has no effect with reward='bernoulli'; leave it out")
    return deviation, _core.Feedback(kind, _input.integer(delay, "delay"))
