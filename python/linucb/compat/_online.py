"""What the policies of `contextualbandits.online` share."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _input
from .._core import max_padded_label
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats
from . import _arms, _checks, _unseeded

P = TypeVar("P", bound="OnlinePolicy")


class OnlinePolicy:
    """A ridge regression for each arm, with a penalised intercept. A subclass scores the arms."""

    _alpha = 0.0  # the model's radius, which only LinUCB uses

    def __init__(
        self,
        nchoices: Any,
        lambda_: float,
        fit_intercept: bool,
        method: str,
        beta_prior: None,
        smoothing: None,
        assume_unique_reward: bool,
        random_state: Any,
    ) -> None:
        _checks.refuse(
            beta_prior=beta_prior is not None,
            smoothing=smoothing is not None,
            assume_unique_reward=bool(assume_unique_reward),
        )
        if method not in ("sm", "chol"):
            raise ValueError(f"method must be 'sm' or 'chol', got {method!r}")
        self._ridge, self._intercept = _checks.setting(lambda_, "lambda_"), bool(fit_intercept)
        self._rng = None if random_state is None else _seeded(random_state)
        self._named = not isinstance(nchoices, int | np.integer)
        if isinstance(nchoices, str | set) or (self._named and not hasattr(nchoices, "__len__")):
            raise TypeError(f"nchoices must be a count or a sequence of names, got {nchoices!r}")
        names = _flat(nchoices, "nchoices") if self._named else range(nchoices)
        self._arms = _arms.Arms(_checks.read_arms(names, "nchoices"))
        if not self.nchoices:
            raise ValueError(f"nchoices must give at least one arm, got {nchoices!r}")
        self._model: DisjointLinUCB | None = None
        self._columns: _checks.Columns = None

    @property
    def lambda_(self) -> float:
        """The ridge."""
        return self._ridge

    @property
    def fit_intercept(self) -> bool:
        """Whether a column of ones follows the features."""
        return self._intercept

    @property
    def nchoices(self) -> int:
        """The number of arms."""
        return len(self._arms.codes)

    @property
    def choice_names(self) -> NDArray[Any] | None:
        """The arms' names, or `None` while they are just 0, 1, 2, ..."""
        return self._names.copy() if self._named else None

    @property
    def is_fitted(self) -> bool:
        """Whether any row has been learned."""
        return self._model is not None

    @property
    def coefficients(self) -> dict[Any, Floats]:
        """Each arm's θ̂, with any intercept last, or `{}` before `fit`."""
        return self._arms.coefficients(self._model)

    def fit(
        self: P, X: ArrayLike, a: ArrayLike, r: ArrayLike, continue_from_last: bool = False
    ) -> P:
        """Start afresh from these rows, and return the policy. With no rows, nothing changes.

        Args:
            X: The contexts, (n, d), or one of them. A sparse matrix is made dense.
            a: The arms that were played, (n,).
            r: Their rewards, (n,).
            continue_from_last: Has no effect.
        """
        return self._learn(None, None, X, a, r)

    def partial_fit(self: P, X: ArrayLike, a: ArrayLike, r: ArrayLike) -> P:
        """Learn more rows, which are as in `fit`, and return the policy."""
        return self._learn(self._model, self._columns, X, a, r)

    def decision_function(self, X: ArrayLike) -> Floats:
        """Return the scores, (n, nchoices); until fitted, uniform random numbers."""
        x = self._rows(X, self._model, self._columns)[0]
        if self._model is None:
            return self._generator.random((len(x), self.nchoices))
        return self._scores(self._model, x)

    def predict(
        self,
        X: ArrayLike,
        exploit: bool = False,
        output_score: bool = False,
        output_all_scores: bool = False,
    ) -> Any:
        """Return the best arm for each context, (n,).

        Args:
            X: The contexts, (n, d), or one of them.
            exploit: Whether to rank the arms by their estimated rewards alone.
            output_score: Whether to return a dict of `"choice"`, (n,), and `"score"`, (n, 1).
            output_all_scores: Whether to return that dict with `"scores"` too, (n, nchoices).
        """
        if self._model is None:
            n = len(self._rows(X, None, None)[0])
            scores = np.full((n, self.nchoices), 1 / self.nchoices)
            best = self._generator.integers(self.nchoices, size=n)
        else:
            if exploit:
                scores = self._model.mean(self._rows(X, self._model, self._columns)[0])
            else:
                scores = self.decision_function(X)
            best = scores.argmax(axis=1)
        choice = self._names[best]
        if not (output_score or output_all_scores):
            return choice
        answer = {"choice": choice, "score": np.take_along_axis(scores, best[:, None], axis=1)}
        return answer | {"scores": scores} if output_all_scores else answer

    def topN(self, X: ArrayLike, n: Any) -> NDArray[Any]:
        """Return a row of the `n` best arms for each context, best first."""
        n = int(n) if isinstance(n, float) and n.is_integer() else operator.index(n)
        if not 1 <= n <= self.nchoices:
            raise ValueError(f"n must be from 1 to nchoices, {self.nchoices}, got {n}")
        best = np.argsort(-self.decision_function(X), axis=1, kind="stable")[:, :n]
        return self._names[best]

    def add_arm(
        self: P,
        arm_name: Any = None,
        fitted_classifier: None = None,
        n_w_rew: int = 0,
        n_wo_rew: int = 0,
        smoothing: None = None,
        beta_prior: None = None,
        refit_buffer_X: None = None,
        refit_buffer_r: None = None,
        f_grad_norm: None = None,
        case_one_class: None = None,
    ) -> P:
        """Add an untrained arm, and return the policy. Every argument but the name is refused.

        Without a name, the arm is the last one plus 1. Arms that were given as a count take none.
        """
        _checks.refuse(
            fitted_classifier=fitted_classifier is not None,
            n_w_rew=n_w_rew != 0,
            n_wo_rew=n_wo_rew != 0,
            smoothing=smoothing is not None,
            beta_prior=beta_prior is not None,
            refit_buffer_X=refit_buffer_X is not None,
            refit_buffer_r=refit_buffer_r is not None,
            f_grad_norm=f_grad_norm is not None,
            case_one_class=case_one_class is not None,
        )
        if arm_name is None:
            last = self._arms.at(self.nchoices - 1, self._model)
            if isinstance(last, bool) or not isinstance(last, int | np.integer):
                raise ValueError("arm_name is required, since the last name is not an integer")
            arm_name = int(last) + 1
        elif not self._named:
            raise ValueError(f"arm_name must be None, since nchoices was a count, got {arm_name!r}")
        self._arms.add(arm_name, self._model)
        vars(self).pop("_names", None)
        return self

    def drop_arm(self: P, arm_name: Any) -> P:
        """Remove an arm, and return the policy. The other arms keep their names.

        As in the original, a Python `int` is a position, and anything else is a name.
        """
        if self.nchoices == 1:
            raise ValueError("cannot drop the only arm")
        if isinstance(arm_name, int):
            if not 0 <= arm_name < self.nchoices:
                raise ValueError(
                    f"an int arm_name is a position, from 0 to {self.nchoices - 1}, got {arm_name}"
                )
            arm_name = self._arms.at(arm_name, self._model)
        self._arms.remove(arm_name, self._model)
        vars(self).pop("_names", None)
        self._named = True
        return self

    def _scores(self, model: DisjointLinUCB, x: Floats) -> Floats:
        """Return each arm's score for each of the rows, (n, K)."""
        raise NotImplementedError

    @property
    def _generator(self) -> np.random.Generator:
        return self._rng or _unseeded.generator()

    @cached_property
    def _names(self) -> NDArray[Any]:
        """The names, in an array whose dtype holds them exactly. A change of arms discards it."""
        names = list(self._arms.codes)
        kinds = set(map(type, names))
        # An array of strings pads every name to the longest, so long names are held as objects.
        is_long = any(isinstance(name, str) and len(name) > max_padded_label for name in names)
        for family, letters in (str, "U"), (int | np.integer, "biu"), (float | np.floating, "f"):
            if not is_long and all(issubclass(kind, family) for kind in kinds):
                array = np.array(names)  # NumPy drops a trailing NUL, and may round integers
                if array.dtype.kind in letters and array.tolist() == names:
                    return array
        return np.fromiter(names, object)

    def _rows(
        self, X: Any, model: DisjointLinUCB | None, columns: _checks.Columns
    ) -> tuple[Floats, _checks.Columns]:
        """Return the rows as the model sees them, and the feature names."""
        x = _input.dense_doubles(X, "X")
        if x.ndim == 1:
            x = x[None]
        dim = None if model is None else model.dim - self._intercept
        columns = _checks.check_contexts(x, X, "X", dim, columns)
        if model is None:
            _checks.require_finite(x, "X")
        if self._intercept:
            features, x = x, np.empty((len(x), x.shape[1] + 1))
            x[:, :-1], x[:, -1] = features, 1.0
        return x, columns

    def _learn(
        self: P, model: DisjointLinUCB | None, columns: _checks.Columns, X: Any, a: Any, r: Any
    ) -> P:
        """Learn into `model`, or a new one if it is None. Keep it only if there are rows."""
        x, columns = self._rows(X, model, columns)
        labels, rewards = _checks.read_log(len(x), _flat(a, "a"), "a", _flat(r, "r"), "r")
        _checks.align_rows(X=x if _input.is_series(X) else X, a=a, r=r)  # a Series is one row
        if codes := self._arms.find(labels, "a"):
            model = model or self._arms.new_model(x.shape[1], self._alpha, self._ridge)
            model.update(codes, x, rewards)
            self._model, self._columns = model, columns
        return self


def _flat(values: Any, name: str) -> Any:
    """Return a table of one column, or an array of one column or row, as (n,)."""
    shape: Any = getattr(values, "shape", ())
    if len(shape) != 2 or not (shape[1] == 1 or (shape[0] == 1 and isinstance(values, np.ndarray))):
        return values
    if _input.is_table(values):  # as a column, its strings and large integers stay exact
        return values[getattr(values, "column_names", values.columns)[0]]
    if isinstance(values, np.ma.MaskedArray):  # keep the mask, so that it is refused by name
        return values.ravel()
    return _input.as_array(values, name).ravel()


def _seeded(random_state: Any) -> np.random.Generator:
    """Return the generator that the original makes, so that the unfitted choices are its own."""
    if isinstance(random_state, np.random.Generator):
        return random_state
    if isinstance(random_state, np.random.RandomState) or random_state is np.random:
        random_state = random_state.randint(2**31 - 1) + 1
    if isinstance(random_state, float):
        random_state = int(random_state)
    if not isinstance(random_state, int | np.integer):
        raise TypeError(f"random_state must be an int or a NumPy generator, got {random_state!r}")
    return np.random.Generator(np.random.MT19937(random_state))
