"""River's `bandit.LinUCBDisjoint`."""

from __future__ import annotations

import math
import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _input
from .._core import Quantity
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats
from . import _checks, _ties, _unseeded, _vocabulary

__all__ = ["LinUCBDisjoint"]

_NUMBERS = (float, int, np.number, np.bool_)
_NO_FEATURES = {(): 1.0}  # stands for an empty context, whose row of zeros would teach nothing
_FEW = 8  # a pull that offers under an eighth of the known arms scores only those


class _MeanRewards:
    """Stands in for River's base class, which keeps each arm's mean reward and count."""

    def __init__(self, reward_obj: Any, burn_in: int) -> None:
        if reward_obj is not None:
            raise ValueError("reward_obj needs River, which is not installed")
        self.reward_obj, self.burn_in = reward_obj, burn_in
        self._counts: Counter[Hashable] = Counter()
        self._sums: defaultdict[Hashable, float] = defaultdict(float)

    def update(self, arm_id: Hashable, context: Any, reward: float, /) -> None:
        self._sums[arm_id] += float(reward)
        self._counts[arm_id] += 1

    @property
    def ranking(self) -> list[Any]:
        """The arms that were played, by mean reward, best first."""
        return sorted(self._sums, key=lambda arm: -self._sums[arm] / self._counts[arm])


if TYPE_CHECKING:
    _Base = _MeanRewards
else:
    try:
        from river.bandit.base import ContextualPolicy as _Base  # its harness takes only subclasses
    except ImportError:
        _Base = _MeanRewards


class LinUCBDisjoint(_Base):
    """River 0.27.0's `bandit.LinUCBDisjoint`: a Bayesian linear regression for each arm.

    An arm scores its predictive mean plus one deviation, ⟨x, θ̂⟩ + √((1 + width²)/`beta`), with the
    ridge `alpha`/`beta`. Ties are random. It runs in `bandit.evaluate_offline`, and has River's
    `ranking`. The cost of `pull` grows with all the arms and features that were ever learned.

    The answers differ from River's in these ways:

    - The context `{}` has a constant feature of its own, at the key `()`, so its best arm is
      learned. In River it teaches nothing.
    - Scores within a relative 1e-14 tie, as one-hot features often make them. In River rounding may
      split them, and from there a seeded run may differ.

    Args:
        alpha: The precision of the prior, above 0.
        beta: The precision of the noise, above 0.
        smoothing: Is refused. `linucb.DisjointLinUCB` has `discount` for that purpose.
        reward_obj: The River statistic or metric by which `ranking` goes, by default the mean. It
            needs River, as does the loading of a pickle that was made with River installed.
        burn_in: How often each arm is played before the scores decide.
        seed: Gives River's random stream.
    """

    def __init__(
        self,
        alpha: float = 1.0,
        beta: float = 1.0,
        smoothing: None = None,
        reward_obj: Any = None,
        burn_in: int = 0,
        seed: int | None = None,
    ) -> None:
        _checks.refuse(smoothing=smoothing is not None)
        ridge = _checks.setting(alpha, "alpha") / _checks.setting(beta, "beta")
        _checks.setting(burn_in, "burn_in", zero=True)
        super().__init__(reward_obj=reward_obj, burn_in=burn_in)
        self.alpha, self.beta, self.smoothing, self.seed = alpha, beta, smoothing, seed
        self._rng = random.Random(seed)
        # Arm 0 is never trained, and answers for every arm that has not been.
        self._model = DisjointLinUCB(1, 1, alpha=beta**-0.5, ridge=ridge)
        self._codes: dict[Hashable, int] = {}
        self._vocabulary = _vocabulary.Vocabulary()
        self._spare = math.sqrt(ridge)  # as an unlearned feature, this adds 1 to the squared width
        self._offer: tuple[list[Any], Any] = [], None  # the last arm_ids, and their codes

    @property
    def coefficients(self) -> dict[Any, dict[Any, float]]:
        """θ̂ as `{arm: {feature: coefficient}}`, for the arms and features that were learned."""
        thetas = self._model.theta
        return {arm: self._vocabulary.named(thetas[code]) for arm, code in self._codes.items()}

    def pull(self, arm_ids: Iterable[Any], context: Mapping[Any, float] | None = None) -> Any:
        """Return the one of `arm_ids` to play. New arms and new features may come at any time.

        `context` is a dict or a Series of numbers, or `{}` for no features. `None` is refused.
        """
        arms = arm_ids if type(arm_ids) is list else _checks.read_arms(arm_ids, "arm_ids")
        if not arms:
            raise ValueError("arm_ids must hold at least one arm")
        bounds = self._bounds(arms, context)
        if self.burn_in:
            for arm in arms:
                if self._counts[_input.scalar(arm)] < self.burn_in:
                    return arm
        best = [arms[i] for i in _ties.best(bounds)]
        return best[0] if len(best) == 1 else self._break_tie(best)

    _pull = pull  # abstract in River's base class

    def update(self, arm_id: Any, context: Any, *reward_args: Any, **reward_kwargs: Any) -> None:
        """Learn the reward, `reward_args[0]`. All reward arguments go on to `reward_obj`."""
        features = _features(context)
        code = self._codes.get(arm_id)
        if code is None or reward_kwargs or not self._is_plain_reward(reward_args):
            arm_id, *arguments = _input.scalars([arm_id, *reward_args])
            code, reward_args = self._codes.get(arm_id), tuple(arguments)
            self._check_reward(reward_args, reward_kwargs)
        vocabulary, model = self._vocabulary.extended(features, self._model)
        x = vocabulary.row(features)
        slot = code or len(self._codes) + 1
        if code is None:
            model.add_arm(slot)
        try:
            model.update(slot, x, reward_args[0])
        except BaseException as error:
            if code is None:
                model.remove_arm(slot)
            if isinstance(error, TypeError | ValueError):
                _vocabulary.require_numbers(features)  # to name the feature, if one is at fault
            raise
        self._model, self._vocabulary = model, vocabulary
        if code is None:
            self._codes[arm_id], self._offer = slot, ([], None)
        super().update(arm_id, context, *reward_args, **reward_kwargs)

    def __repr__(self) -> str:
        return super().__repr__() if self._codes else f"{type(self).__name__}()"

    def _break_tie(self, tied: list[Any]) -> Any:
        """Return one of these arms at random. An arm that is offered twice counts once."""
        arms = list(dict.fromkeys(_input.scalars(tied)))
        if self.seed is None:
            return arms[_unseeded.generator().integers(len(arms))]
        return self._rng.choice(arms) if len(arms) > 1 else arms[0]

    def _is_plain_reward(self, arguments: tuple[Any, ...]) -> bool:
        """Whether the reward is one plain number, and `reward_obj` a mean, which accepts any."""
        is_mean = self.reward_obj is None or type(self.reward_obj).__module__ == "river.stats.mean"
        return is_mean and len(arguments) == 1 and isinstance(arguments[0], _NUMBERS)

    def _check_reward(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        """Raise now, before anything is learned, if `reward_obj` would refuse these arguments."""
        if not arguments or (self.reward_obj is None and (keywords or len(arguments) > 1)):
            raise TypeError("update takes the reward as its third positional argument")
        _input.dense_doubles(arguments[0], "reward")
        if self.reward_obj is not None:
            self.reward_obj.clone().update(*arguments, **keywords)

    def _bounds(self, arms: list[Any], context: Any) -> Floats:
        """Return the upper bound of each of these arms."""
        features = _features(context)
        offered, codes = self._offer
        if arms != offered:
            known = [self._codes.get(arm, 0) for arm in _input.scalars(arms)]
            codes = np.array(known, np.int64)
            self._offer = arms.copy(), codes
        try:
            x = self._vocabulary.row(features, self._spare)
            if _FEW * len(codes) < len(self._codes):
                bounds: Floats = self._model._compiled.score(Quantity.ucb, x, among=codes)
            else:
                bounds = self._model.ucb(x)[codes]
        except ValueError:
            _vocabulary.require_numbers(features)
            raise
        return bounds


def _features(context: Any) -> dict[Any, Any]:
    if not hasattr(context, "items"):
        expected = "a dict of features, or {} for a bandit without any"
        raise _input.wrong_type("context", expected, type(context).__name__)
    return _vocabulary.by_name(context) or _NO_FEATURES
