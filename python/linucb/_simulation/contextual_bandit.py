"""The bandit that shows a context in each round, for policies with named arms."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, _input
from .._policies.native import set_attributes
from .._types import Floats, Label, Reward
from .bandit import Bandit, read_feedback


class ContextualBandit(Bandit[_core.ContextualBandit]):
    """A table of contexts, of which each round draws one, with replacement. It is immutable.

    Args:
        contexts: (n, d).
        means: The mean reward of each arm in each context, (n, K), in the order of the policy's
            arms. They need not be linear in the contexts.
        noise: The standard deviation of a normal reward.
        reward: "normal", or "bernoulli" for a reward of 0 or 1. The means must then lie in [0, 1].
        delay: The reward of round t is learned at the end of round t + delay.
    """

    # Pickles hold these two, and `_columns`, under their names.
    _arms: tuple[Label, ...]
    _source: str | None  # the argument that named the arms, if one did

    def __init__(
        self,
        contexts: ArrayLike,
        means: ArrayLike,
        *,
        noise: float = 0.0,
        reward: Reward = "normal",
        delay: int = 0,
    ) -> None:
        x = _input.read_features(contexts, "contexts", "(n, d)")
        table = _input.read_features(means, "means", "(n, K); for labels, use from_labels")
        names = _input.column_labels(means, "means")
        if len(set(names)) < len(names):
            raise ValueError(f"means must have columns of distinct names, got {list(names)}")
        rows, rewards = _input.align(x, table)
        self._compiled = _core.ContextualBandit(rows, rewards, *read_feedback(noise, reward, delay))
        self._arms = names or tuple(range(rewards.shape[1]))
        self._columns, self._source = x.columns, "means" if names else None

    @classmethod
    def from_labels(
        cls, contexts: ArrayLike, labels: ArrayLike, *, noise: float = 0.0, delay: int = 0
    ) -> ContextualBandit:
        """Return the bandit that pays 1 for a context's own label, and 0 for any other.

        `labels` holds n strings or integers. The bandit's `arms` are the distinct ones, sorted.
        """
        x = _input.read_features(contexts, "contexts", "(n, d)")
        rows, given = _input.align(x, _read_labels(labels))
        arms = sorted(set(given), key=lambda label: (isinstance(label, str), label))
        position = {label: i for i, label in enumerate(arms)}
        right = np.array([position[label] for label in given], np.int64)
        feedback = read_feedback(noise, "normal", delay)
        bandit = cls.__new__(cls)
        bandit._compiled = _core.ContextualBandit.from_labels(rows, right, len(arms), *feedback)
        bandit._arms, bandit._columns, bandit._source = tuple(arms), x.columns, "labels"
        return bandit

    @property
    def arms(self) -> list[Label]:
        """The sorted labels, or the column names of `means`, or else 0, 1, 2, ..."""
        return list(self._arms)

    @property
    def contexts(self) -> Floats:
        """The table of contexts, (n, d)."""
        return _read_only(self._compiled.contexts())

    @property
    def dim(self) -> int:
        """The number of features."""
        return int(self.contexts.shape[1])

    @property
    def means(self) -> Floats:
        """The mean rewards, (n, K). A bandit of labels forms this table at each reading."""
        if self._source != "labels":
            return _read_only(self._compiled.means())
        is_right = np.equal.outer(self._compiled.labels(), np.arange(len(self._arms)))
        return np.asarray(is_right, float)

    def __getstate__(self) -> dict[str, Any]:
        core = self._compiled
        return {
            "contexts": core.contexts(),
            "rewards": core.labels() if self._source == "labels" else core.means(),
            "feedback": (core.noise(), self.reward, self.delay),
            "attributes": self._attributes(),
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        set_attributes(self, state["attributes"])
        x, feedback = _input.reals(state["contexts"], "contexts"), read_feedback(*state["feedback"])
        if self._source == "labels":
            right = np.asarray(_input.integers(state["rewards"], "labels"), np.int64)
            core = _core.ContextualBandit.from_labels(x, right, len(self._arms), *feedback)
        else:
            core = _core.ContextualBandit(x, _input.reals(state["rewards"], "means"), *feedback)
        set_attributes(self, {"_compiled": core})

    def __repr__(self) -> str:
        rows = _input.counted(len(self.contexts), "context")
        arms = _input.counted(len(self._arms), "arm")
        return f"<ContextualBandit on {rows}, {arms}, dim={self.dim}, {self._describe_rewards()}>"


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
