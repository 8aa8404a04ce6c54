"""The bandit that shows a context in each round, for policies with named arms."""

from __future__ import annotations

import reprlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.native import set_attributes
from .._types import Floats, Label, Reward
from .bandit import Bandit, read_feedback

Noise = ArrayLike | Mapping[Any, float]


class ContextualBandit(Bandit[_core.ContextualBandit]):
    """A table of contexts, of which each round draws one, for the disjoint policies.

    A policy's arms are paired with the bandit's by position. If the bandit's have labels or names,
    make the policy with `bandit.arms`. A bandit is immutable, and can be pickled.

    Args:
        contexts: `(n, d)`.
        means: The mean reward of each arm in each context, `(n, K)`. They need not be linear in the
            contexts. A table's column names become the `arms`.
        noise: The standard deviation of a normal reward. It is one number, or one for each arm:
            `(K,)` in the order of `arms`, or by label in a dict or a Series. Leave it out for
            Bernoulli rewards.
        reward: `"normal"`, or `"bernoulli"` for 0 or 1. The means must then lie in `[0, 1]`.
        delay: The reward of round t is learned at the end of round t + `delay`.
        replace: Whether rows are drawn with replacement. If not, a run is one shuffled pass over
            them, or the start of that pass, and more than n rounds are a `ValueError`.
    """

    # Pickles hold `_arms`, `_source` and `_columns` under these names.
    _arms: tuple[Label, ...]
    _source: str | None  # the argument that named the arms, if one did

    def __init__(
        self,
        contexts: ArrayLike,
        means: ArrayLike,
        *,
        noise: Noise = 0.0,
        reward: Reward = "normal",
        delay: int = 0,
        replace: bool = True,
    ) -> None:
        x = _input.read_features(contexts, "contexts", "(n, d)")
        table = _input.read_features(means, "means", "(n, K); for labels, use from_labels")
        names = _input.column_labels(means, "means")
        if len(set(names)) < len(names):
            raise ValueError(f"means must have columns of distinct names, got {list(names)}")
        rows, rewards = _input.align(x, table)
        self._arms = names or tuple(range(rewards.shape[1]))
        self._columns, self._source = x.columns, "means" if names else None
        self._compiled = self._compile(rows, rewards, noise, reward, delay, replace)

    @classmethod
    def from_labels(
        cls,
        contexts: ArrayLike,
        labels: ArrayLike,
        *,
        noise: Noise = 0.0,
        delay: int = 0,
        replace: bool = True,
    ) -> ContextualBandit:
        """Return the bandit that pays 1 for a context's own label, and 0 for any other.

        `labels` holds n strings or integers. The bandit's `arms` are the distinct ones, sorted.
        The other arguments are the constructor's.
        """
        x = _input.read_features(contexts, "contexts", "(n, d)")
        rows, given = _input.align(x, _read_labels(labels))
        arms = sorted(set(given), key=lambda label: (isinstance(label, str), label))
        position = {label: i for i, label in enumerate(arms)}
        right = np.array([position[label] for label in given], np.int64)
        bandit = cls.__new__(cls)
        bandit._arms, bandit._columns, bandit._source = tuple(arms), x.columns, "labels"
        bandit._compiled = bandit._compile(rows, right, noise, "normal", delay, replace)
        return bandit

    def _compile(
        self, contexts: Any, rewards: Any, noise: Any, reward: Any, delay: Any, replace: Any
    ) -> _core.ContextualBandit:
        """Return the compiled bandit. `rewards` holds the means, or each row's right arm."""
        is_by_arm = not _input.is_scalar(noise)
        feedback = read_feedback(0 if is_by_arm else noise, reward, delay)
        if self._source == "labels":
            core = _core.ContextualBandit.from_labels(contexts, rewards, len(self._arms), *feedback)
        else:
            core = _core.ContextualBandit(contexts, rewards, *feedback)
        if is_by_arm:
            core = core.with_arm_noise(_read_arm_noise(noise, self.arms))
        return core if _input.flag(replace, "replace") else core.without_replacement()

    @property
    def arms(self) -> list[Label]:
        """The sorted labels, or the column names of `means`, or else 0, 1, 2, ..."""
        return list(self._arms)

    @property
    def contexts(self) -> Floats:
        """The table of contexts, `(n, d)`, which is read-only."""
        return _read_only(self._compiled.contexts())

    @property
    def dim(self) -> int:
        """The number of features."""
        return int(self.contexts.shape[1])

    @property
    def means(self) -> Floats:
        """The mean rewards, `(n, K)`. A bandit of labels forms this table at each reading."""
        if self._source != "labels":
            return _read_only(self._compiled.means())
        is_right = np.equal.outer(self._compiled.labels(), np.arange(len(self._arms)))
        return np.asarray(is_right, float)

    @property
    def noise(self) -> Any:
        """The noise's standard deviation: a float, or `(K,)` if each arm was given its own.

        It is 0.5, the upper limit, for Bernoulli rewards.
        """
        by_arm = self._compiled.arm_noise()
        return _read_only(by_arm) if len(by_arm) else super().noise

    @property
    def replace(self) -> bool:
        """Whether rows are drawn with replacement. If not, a run is one shuffled pass."""
        return self._compiled.replace()

    def __getstate__(self) -> dict[str, Any]:
        core = self._compiled
        return {
            "contexts": core.contexts(),
            "rewards": core.labels() if self._source == "labels" else core.means(),
            "feedback": (self.noise, self.reward, self.delay),
            "replace": self.replace,
            "attributes": self._attributes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        set_attributes(self, state["attributes"])
        x = _input.reals(state["contexts"], "contexts")
        if self._source == "labels":
            rewards = np.asarray(_input.integers(state["rewards"], "labels"), np.int64)
        else:
            rewards = _input.reals(state["rewards"], "means")
        noise, reward, delay = state["feedback"]
        replace = state.get("replace", True)  # older pickles lack it
        core = self._compile(x, rewards, noise, reward, delay, replace)
        set_attributes(self, {"_compiled": core})

    def __repr__(self) -> str:
        rows = _input.counted(len(self.contexts), "context")
        arms = _input.counted(len(self._arms), "arm")
        keywords = self._describe_rewards() + ("" if self.replace else ", replace=False")
        return f"<ContextualBandit on {rows}, {arms}, dim={self.dim}, {keywords}>"

    def _describe_noise(self) -> str:
        if isinstance(self.noise, float):
            return super()._describe_noise()
        return f"noise={self.noise.min():g} to {self.noise.max():g} by arm"


def _read_arm_noise(noise: Any, arms: list[Label]) -> _input.Array:
    """Return the noise in the order of the arms. A dict or a Series must name each of them once."""
    if isinstance(noise, Mapping) or _input.is_series(noise):
        pairs = [(_input.label(key, "noise"), value) for key, value in noise.items()]
        by_label = dict(pairs)
        missing = [arm for arm in arms if arm not in by_label]
        if missing or len(pairs) != len(arms):
            extra = list(Counter(label for label, _ in pairs) - Counter(arms))
            raise ValueError(
                f"noise must have the labels of the arms, but lacks {reprlib.repr(missing)} and "
                f"has {reprlib.repr(extra)} too many; to go by position, pass a list"
            )
        noise = [by_label[arm] for arm in arms]
    return _input.shaped(noise, "noise", "(K,)")


def _read_labels(labels: Any) -> _input.Input:
    """Read labels as Python's own strings and integers, also those of NumPy or of an Enum."""
    try:
        read = _input.read_labels(labels, "labels")
    except TypeError as error:
        if not str(error).endswith(("got bool", "got float")):
            raise
        raise TypeError(f"{error}; for booleans or whole numbers, use astype(int)") from None
    read.values = [str.__str__(one) if isinstance(one, str) else int(one) for one in read.values]
    return read


def _read_only(view: Floats) -> Floats:
    view.flags.writeable = False
    return view
