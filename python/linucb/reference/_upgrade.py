"""Turns the attributes in a pickle of version 1.0 into the present ones.

Such a pickle holds each arm's or member's model as a whole LinUCB. Pickle restores those before the
policy that holds them, so they arrive here in their present form. The earliest pickles have no ε,
discount or prior.
"""

from __future__ import annotations

import hashlib
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ._model import Model, Prior
from ._stream import Stream

Attributes = dict[str, Any]

_REPLACED = (
    *("_key", "_position", "_epsilon", "_first_epsilon", "_was_given_epsilon", "_first_alpha"),
    *("gram", "_b", "rounds", "_weight", "_mu", "_p", "_largest", "_period", "_keep"),
    *("_blank", "_members", "_models", "_shared"),
)
_PRIOR = ("_prior", "_first_prior")


def upgraded(old: Attributes, cls: type) -> Attributes:
    """Return the attributes for a policy of class `cls`. Those that a subclass added are kept."""
    if "_members" in old:
        new = _from_blank(old["_blank"], cls) | _vector(old)
    elif "_first_arms" in old:
        new = _from_blank(_untuned(old["_blank"]), cls) | _per_arm(old)
    else:
        new = _linear(old)
    new["_stream"] = Stream(old["_key"], old["_position"])
    new["epsilon"] = old.get("_epsilon", 0.0)
    new["_initial"]["epsilon"] = old.get("_first_epsilon", 0.0)
    return new | {name: value for name, value in old.items() if name not in _REPLACED}


def _linear(old: Attributes) -> Attributes:
    mean = old.get("_mu", np.zeros(old["dim"]))
    precision = old.get("_p", old["ridge"] * np.eye(old["dim"]))
    model = Model(Prior(mean, precision))
    model.moments, model.b, model.rounds = old["gram"] - precision, old["_b"], old["rounds"]
    model.summary = replace(model.summary, weight=old["_weight"])  # only a fit reads the rest
    return {
        **dict.fromkeys(_PRIOR, model.prior),
        **_holding({0: model}),
        "_rows": model.rounds,
        "_initial": {"alpha": old["_first_alpha"]} if "_first_alpha" in old else {},
    }


def _holding(models: dict[Any, Model]) -> Attributes:
    """Return the models, with an origin if they have rows."""
    has_rows = any(model.rounds for model in models.values())
    return {"_models": models, "_origins": frozenset([_origin(models)] if has_rows else [])}


def _origin(models: dict[Any, Model]) -> int:
    """Return a digest of the models, which is alike at each loading and in each process."""
    sums = [(key, model.gram.tobytes(), model.b.tobytes()) for key, model in models.items()]
    return int(hashlib.sha256(repr(sums).encode()).hexdigest(), 16)


def _untuned(make: partial[Any]) -> Any:
    """Return the LinUCB that this partial made in 1.0, where no setting tuned itself."""
    given = make.keywords
    if given.get("noise") is not None:
        return make(theta_bound=1.0) if given.get("theta_bound") is None else make()
    return make(alpha=1.0) if given.get("alpha") is None else make()


def _from_blank(blank: Any, cls: type) -> Attributes:
    """Return the prior of an untrained LinUCB, and those of its settings that `cls` has."""
    new = {k: value for k, value in vars(blank).items() if hasattr(cls, k) or k in _PRIOR}
    new["_initial"] = {k: value for k, value in blank._initial.items() if hasattr(cls, k)}
    return new


def _vector(old: Attributes) -> Attributes:
    blank, members = old["_blank"], old["_members"]
    for member in [blank, *members]:
        member.seed = old["seed"]
    # A member's origin follows from all the members, since its own few rows may recur in a shard.
    origin = _origin({i: member._model for i, member in enumerate(members)})
    for i, member in enumerate(members):
        member._origins = frozenset([origin + i] if member.rounds else [])
    return {"n": len(members), "_blank": blank, "_members": dict(enumerate(members))}


def _per_arm(old: Attributes) -> Attributes:
    models = {label: policy._model for label, policy in old["_models"].items()}
    new = _holding(models) | {"_rows": old.get("_rows", 0)}
    if "_shared" in old:
        new["_shared"] = old["_shared"]._model
    return new
