"""What both kinds of bandit share: how they pay, and when."""

from typing import TYPE_CHECKING, Any

from linucb import _core
from linucb._input import convert as _inputs
from linucb._input import libraries as _libraries
from linucb._policies.facade import Overridable
from linucb._policies.settings import one_of


def read_feedback(noise: Any, reward: Any, delay: Any, default_noise: float) -> tuple[float, Any]:
    """Return the noise and the rest, as the core takes them."""
    deviation, kind = _inputs.number(noise, "noise"), one_of(_core.Reward)(reward, "reward")
    if kind == _core.Reward.bernoulli and deviation not in (0, 0.5, default_noise):
        _libraries.warn(f"noise={deviation:g} has no effect with reward='bernoulli'")
    return deviation, _core.Feedback(kind, _inputs.integer(delay, "delay"))


def feedback_of(bandit: "Bandit") -> tuple[str, int]:
    """Return its `reward` and `delay`. A subclass may use those names for its own ends."""
    feedback = bandit._compiled.feedback()
    return feedback.reward.name, feedback.delay


def describe(bandit: "Bandit") -> str:
    """Return the keywords for a repr."""
    reward, delay = feedback_of(bandit)
    payment = f"noise={bandit._compiled.noise():g}" if reward == "normal" else f"reward={reward!r}"
    return payment + (f", delay={delay}" if delay else "")


def reading(read: Any, doc: str) -> Any:
    """Return a read-only property."""
    return property(read, doc=doc)


class Bandit:
    """A facade over a compiled bandit."""

    __slots__ = ("_compiled",)
    _compiled: Any
    noise: float = reading(
        lambda self: self._compiled.noise(),
        "The noise's standard deviation. For Bernoulli rewards it is 0.5, the most that it can be.",
    )
    reward = Overridable(lambda self: feedback_of(self)[0], '"normal" or "bernoulli".')
    delay = Overridable(lambda self: feedback_of(self)[1], "How many rounds late a reward comes.")

    if not TYPE_CHECKING:  # which would then accept any attribute

        def __getattr__(self, name: str) -> Any:
            if name in ("_compiled", "_arms"):
                raise TypeError("__init__ was never called")
            return object.__getattribute__(self, name)
