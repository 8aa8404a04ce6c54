"""The two changes to a model that its public calls cannot make."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from linucb import DisjointLinUCB, LinUCB

Model = TypeVar("Model", LinUCB, DisjointLinUCB)

_MAX_DIM = 8192  # the core's, checked here before the new factors are allocated


def _opened(model: Model) -> dict[str, Any]:
    """Return the state, with a row for each arm in its arrays."""
    state = model._snapshot()
    dim = model.dim
    for name, size in ("factors", dim * (dim + 1) // 2), ("thetas", dim), ("totals", 5):
        state[name] = state[name].reshape(-1, size)
    return state


def _closed(cls: type[Model], state: dict[str, Any]) -> Model:
    model = cls.__new__(cls)
    model._revive(state | {k: state[k].ravel() for k in ("factors", "thetas", "totals")})
    return model


def widened(model: Model, dim: int) -> Model:
    """Return a model with more features, as if they had been 0 in every row so far.

    V gains the block λI, so its inverse factor gains I/√λ, and θ̂ gains zeros.
    """
    if dim > _MAX_DIM:
        raise ValueError(f"there is room for {_MAX_DIM - 1:,} distinct features, got {dim - 1:,}")
    state = _opened(model)
    for name, size in ("factors", dim * (dim + 1) // 2), ("thetas", dim):
        state[name] = np.pad(state[name], ((0, 0), (0, size - state[name].shape[1])))
    new = np.arange(model.dim, dim)
    state["factors"][:, new * (new + 3) // 2] = 1 / math.sqrt(model.ridge)  # the diagonal
    state["sizes"]["dim"] = dim
    return _closed(type(model), state)


def with_copied_arms(
    model: DisjointLinUCB, sources: Sequence[int], targets: Sequence[int]
) -> DisjointLinUCB:
    """Return a model whose arms at the positions `targets` are copies of those at `sources`."""
    state = _opened(model)
    for name in "factors", "thetas", "totals":
        state[name][targets] = state[name][sources]
    return _closed(DisjointLinUCB, state)
