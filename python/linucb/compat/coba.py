"""Coba's `LinUCBLearner`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from .. import _input
from .._policies.linear import LinUCB
from .._types import Floats
from . import _checks, _terms, _ties, _unseeded, _vocabulary

__all__ = ["LinUCBLearner"]

# Coba's linear congruential generator, so that a seed breaks ties in the same way.
_MULTIPLIER, _INCREMENT, _MODULUS = 116646453, 9, 2**30


class _Dense:
    """A model on numeric sequences of fixed lengths."""

    def __init__(self, alpha: float, encoder: _terms.DenseEncoder) -> None:
        self._encoder, self._model = encoder, LinUCB(encoder.dim, alpha=alpha)

    def bounds(self, context: Any, actions: Any) -> Floats:
        return self._model.ucb(self._encoder.rows(context, actions))

    def learn(self, context: Any, action: Any, reward: float) -> None:
        self._model.update(self._encoder.row(context, action), reward)

    def coefficients(self) -> Iterable[tuple[_terms.Product, float]]:
        return zip(self._encoder.products(), self._model.theta.tolist(), strict=True)


class _Sparse:
    """A model on named features, which widens as it learns new ones."""

    def __init__(self, alpha: float, terms: _terms.Terms, has_context: bool) -> None:
        self._terms, self._has_context = terms, has_context
        self._model, self._vocabulary = LinUCB(1, alpha=alpha), _vocabulary.Vocabulary()

    def bounds(self, context: Any, actions: Any) -> Floats:
        rows = [self._vocabulary.row(self._features(context, action)) for action in actions]
        return self._model.ucb(np.array(rows))

    def learn(self, context: Any, action: Any, reward: float) -> None:
        features = self._features(context, action)
        vocabulary, model = self._vocabulary.extended(features, self._model)
        model.update(vocabulary.row(features), reward)
        self._model, self._vocabulary = model, vocabulary

    def coefficients(self) -> Iterable[tuple[_terms.Product, float]]:
        for name, value in self._vocabulary.named(self._model.theta).items():
            yield _terms.CONSTANT if name == "constant" else name[1:], value

    def _features(self, context: Any, action: Any) -> dict[Any, float]:
        if not (self._has_context or _terms.is_absent(context)):
            raise ValueError(f"context must be absent, as in the first call, got {context!r}")
        return self._terms.sparse_row(context, action)


class LinUCBLearner:
    """Coba 8.1.0's `LinUCBLearner`: one model, with λ = 1, on products of context and action.

    It runs in an `Experiment`. Contexts and actions may be numbers, sequences or arrays. They may
    also be dicts and strings, which Coba refuses: those give named features, which may appear at
    any time, and are slower. The first call settles whether there is a context, and whether
    features are dense or named.

    The answers differ from Coba's in these ways:

    - Scores within a relative 1e-14 tie, as one-hot features often make them. In Coba rounding may
      split them, so the probability may differ, and from there a seeded run.
    - A first context of `0` is a number. Coba takes it for no context.
    - A context after a first call without one is a `ValueError`. Coba ignores it.
    - Constants add up, a repeated term counts once, and each product has one column. Coba loses or
      repeats some columns for repeated terms and for third powers.

    Args:
        alpha: The radius, finite and at least 0.
        features: The terms: numbers for a constant, and words in the context x and the action a,
            such as `"a"`, `"ax"` or `"xxa"`.
        seed: Gives Coba's random stream, by which ties are broken.
    """

    def __init__(
        self,
        alpha: float = 1,
        features: Sequence[str | float] = [1, "a", "ax"],
        seed: int | None = 1,
    ) -> None:
        _checks.setting(alpha, "alpha", zero=True)
        _terms.Terms.parse(features, has_context=True)
        self._alpha, self._seed = alpha, None if seed is None else _whole_seed(seed)
        self._features = features if isinstance(features, str) else list(features)
        self._draw = self._seed or 0
        self._model: _Dense | _Sparse | None = None

    @property
    def params(self) -> dict[str, Any]:
        """The settings, as an `Experiment` records them."""
        features = self._features[:]
        return {"family": "LinUCB", "alpha": self._alpha, "features": features, "seed": self._seed}

    @property
    def coefficients(self) -> dict[_terms.Product, float]:
        """The estimated reward's coefficient on each product, at `(keys of x, keys of a)`.

        A key is a position or a name, and the string s at k has the key `(k, s)`. The constant is
        at `((), ())`.
        """
        sums: dict[_terms.Product, float] = {}
        for product, value in self._model.coefficients() if self._model else ():
            sums[product] = sums.get(product, 0.0) + value  # "ax" and "xa" have the same products
        if _terms.CONSTANT in sums:
            sums[_terms.CONSTANT] *= _terms.Terms.parse(self._features, has_context=True).constant
        return sums

    def predict(self, context: Any, actions: Sequence[Any]) -> tuple[Any, float]:
        """Return an action, uniformly among the best, and the probability of that choice."""
        model, best = self._best(context, actions)
        draw = (_MULTIPLIER * self._draw + _INCREMENT) % _MODULUS
        uniform = _unseeded.generator().random() if self._seed is None else draw / _MODULUS
        action = actions[best[int(uniform * len(best))]]
        self._model, self._draw = model, draw
        return action, 1 / len(best)

    def score(self, context: Any, actions: Sequence[Any], action: Any) -> float:
        """Return the probability that `predict` gives `action`."""
        model, best = self._best(context, actions)
        if isinstance(actions, np.ndarray) or _input.library(actions):
            actions = _input.to_list(actions)
            action = np.asarray(_input.to_list(_input.scalar(action))).tolist()
        if action not in actions:
            raise ValueError(f"action must be one of actions, got {action!r}")
        probability = 1 / len(best) if actions.index(action) in best else 0.0
        self._model = model
        return probability

    def learn(self, context: Any, action: Any, reward: float, probability: float | None) -> None:
        """Learn one reward. Ridge regression has no use for `probability`."""
        model = self._model or self._new_model(context, [action])
        model.learn(context, action, reward)
        self._model = model

    def _new_model(self, context: Any, actions: Sequence[Any]) -> _Dense | _Sparse:
        has_context = not _terms.is_absent(context)
        terms = _terms.Terms.parse(self._features, has_context)
        if any(map(_terms.is_sparse, (context, *actions))):
            return _Sparse(self._alpha, terms, has_context)
        return _Dense(self._alpha, _terms.DenseEncoder(terms, context, actions[0]))

    def _best(self, context: Any, actions: Any) -> tuple[_Dense | _Sparse, list[int]]:
        """Return the model to keep, and the positions of the actions with the largest bound."""
        if type(actions) is not list and not _is_list_like(actions):
            raise TypeError(f"actions must be a list of actions, got {type(actions).__name__}")
        if not len(actions):
            raise ValueError("actions must hold at least one action")
        model = self._model or self._new_model(context, actions)
        return model, _ties.best(model.bounds(context, actions))


def _whole_seed(seed: Any) -> int:
    """Return the integer that Coba makes of a seed. It reads a NumPy integer as text."""
    if isinstance(seed, int) or (isinstance(seed, float) and seed.is_integer()):
        return int(seed)
    return int.from_bytes(str(seed).encode(), "big") % 2**20


def _is_list_like(actions: Any) -> bool:
    is_other = actions is None or isinstance(actions, str) or hasattr(actions, "items")
    return not (is_other or _input.is_table(actions))
