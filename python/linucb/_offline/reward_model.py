"""The reward model m(x, a) of `evaluate`: a ridge regression, in the form that suits the log."""

from typing import Any

import numpy as np

from linucb import _core
from linucb._offline.logs import Column, Features, Outcomes, Rows, blocks
from linucb._offline.targets import Target
from linucb._policies.disjoint import DisjointLinUCB
from linucb._policies.hybrid import HybridLinUCB
from linucb._policies.linear import LinUCB
from linucb._types import Floats, Ints

_FOLDS = 5
_SAMPLE = 2**21  # values from which the columns are standardised


class Standardised:
    """A column's features, centred and scaled alike, with a 1 for the intercept."""

    def __init__(self, column: Column) -> None:
        step = 1 + column.shape[0] * column.width // _SAMPLE
        sample = column[slice(None, None, step)].reshape(-1, column.shape[-1]).astype(float)
        self._column, self.dim = column, column.shape[-1] + 1
        self._mean = np.append(sample.mean(axis=0), -1)  # which turns a last column of 0 into 1
        self._deviation = np.append(sample.std(axis=0), 1)
        self._deviation[self._deviation == 0] = 1

    def of(self, rows: Rows, arms: Ints | None = None) -> Floats:
        """Return those of some rows; of a stack, perhaps those of one arm in each."""
        x = self._column[rows]
        x = x if arms is None else x[np.arange(len(x)), arms]
        standardised = np.zeros((*x.shape[:-1], self.dim))
        standardised[..., :-1] = x
        standardised -= self._mean
        standardised /= self._deviation
        return standardised


class NamedArms:
    """A model for each arm, and one of `shared` for all."""

    def __init__(self, features: Features, arms: int) -> None:
        self._x, self._arms = Standardised(features.contexts), arms
        self._shared = [Standardised(features.shared)] if features.shared else []
        self.dim = max(part.dim for part in (self._x, *self._shared))

    def blank(self) -> Any:
        dims = [part.dim for part in (self._x, *self._shared)]
        cls: Any = HybridLinUCB if self._shared else DisjointLinUCB
        return cls(*dims, self._arms)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return actions, self._x.of(rows), *(part.of(rows, actions) for part in self._shared)

    def means(self, model: Any, rows: Rows) -> Any:
        return model.mean(self._x.of(rows), *(part.of(rows) for part in self._shared))


class StackedArms:
    """One model of the arms' own features."""

    def __init__(self, features: Features) -> None:
        self._x = Standardised(features.contexts)
        self.dim = self._x.dim

    def blank(self) -> Any:
        return LinUCB(self.dim)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        return (self._x.of(rows, actions),)

    def means(self, model: Any, rows: Rows) -> Any:
        return self._x.of(rows) @ model.theta


class CrossedArms:
    """One model of user ⊗ item."""

    def __init__(self, features: Features) -> None:
        self._users = Standardised(features.contexts)
        self._items = Standardised(Column(features.items, "arms", [2], "(K, q)")).of(slice(None))
        self.dim = self._users.dim * self._items.shape[1]

    def blank(self) -> Any:
        return LinUCB(self.dim)

    def played(self, rows: Rows, actions: Ints) -> tuple[Any, ...]:
        products = self._users.of(rows)[:, :, None] * self._items[actions, None, :]
        return (products.reshape(-1, self.dim),)

    def means(self, model: Any, rows: Rows) -> Any:
        return self._users.of(rows) @ model.theta.reshape(self._users.dim, -1) @ self._items.T


def _form_for(features: Features, arms: int) -> NamedArms | StackedArms | CrossedArms:
    if features.has_named_arms:
        return NamedArms(features, arms)
    return StackedArms(features) if features.is_stacked else CrossedArms(features)


def cross_fit(
    target: Target, features: Features, log: Outcomes, rng: "np.random.Generator"
) -> tuple[Floats, Floats, Floats]:
    """Return π(action | x), Σₐπ(a|x)m(x, a) and m(x, action) for each row.

    Each row's m is fitted on the other folds. It is then drawn towards the mean reward as far as
    that makes it more accurate, so a model that has learned only noise does no harm.
    """
    form, width = _form_for(features, target.arms), max(features.width, target.arms)
    if form.dim > _core.max_dim:
        raise ValueError(
            f"the reward model would have {form.dim} features with its intercept, and may have "
            f"{_core.max_dim}; use method='snips'"
        )
    y = log.rewards - log.rewards.mean()
    low, high = y.min(), y.max()
    folds = rng.permutation(len(y)) % _FOLDS
    chances, expected, predicted = np.empty((3, len(y)))
    for fold in range(_FOLDS):
        model = form.blank()
        for rows in blocks(np.flatnonzero(folds != fold), features.width):
            model.update(*form.played(rows, log.actions[rows]), y[rows])
        for rows in blocks(np.flatnonzero(folds == fold), width):
            pi, m = target.probabilities(rows), np.clip(form.means(model, rows), low, high)
            logged = np.arange(len(m)), log.actions[rows]
            chances[rows], predicted[rows] = pi[logged], m[logged]
            expected[rows] = np.einsum("ij,ij->i", pi, m)
    trust = np.clip(predicted @ y / (predicted @ predicted or 1), 0, 1)
    return chances, log.rewards.mean() + trust * expected, log.rewards.mean() + trust * predicted
