"""The arguments of the deciding and learning calls, read into arrays."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._types import Bools, Floats


def finite(name: str, values: ArrayLike, dim: int | None = None) -> Floats:
    """Return the values as dense float64, if they are finite and have `dim` columns."""
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values, float)
    if dim and array.shape == (0,):  # a batch of no rows
        array = array.reshape(0, dim)
    if not np.isfinite(array).all() or (dim is not None and array.shape[-1:] != (dim,)):
        raise ValueError(f"{name} must be finite" + (f", with {dim} features" if dim else ""))
    return array


def listed(name: str, values: Any) -> list[Any]:
    """Return a collection as a list. A string is refused, and not split into its letters."""
    if isinstance(values, str):
        raise TypeError(f"{name} must be a list, got a string")
    return list(values.to_pylist() if hasattr(values, "to_pylist") else values)  # Arrow's scalars


class Observation(NamedTuple):
    """One row to learn. `key` names the model that learns it: a label, a member, or 0."""

    key: Any
    row: Floats
    reward: float
    weight: float


def read_observations(
    keys: Any, rows: Floats, reward: ArrayLike, weight: ArrayLike | None
) -> list[Observation]:
    """Return one row or a batch as a list. One key or one weight may serve all the rows."""
    rows = np.atleast_2d(rows)
    keys = [np.asarray(keys).item()] * len(rows) if np.ndim(keys) == 0 else listed("arm", keys)
    rewards = finite("reward", reward).reshape(len(rows))
    weights = np.broadcast_to(finite("weight", 1 if weight is None else weight), len(rows))
    if len(keys) != len(rows) or rows.ndim != 2:
        raise ValueError(f"there must be {len(keys)} rows, got the shape {rows.shape}")
    if (weights < 0).any():
        raise ValueError("weight must be at least 0")
    return list(map(Observation, keys, rows, rewards, weights))


class Offer(NamedTuple):
    """What the keywords of a deciding call say, for m decisions among K arms."""

    names: Sequence[Any]  # of the arms: a range of row numbers, or a list of labels or IDs
    allowed: Bools  # (m, K)
    offsets: Floats  # (m, K)
    has_own_filters: bool  # whether each decision was given its own mask or list
    epsilon: float | None
    fill: Any


def read_offer(
    m: int,
    names: Sequence[Any],
    are_ids: bool,
    *,
    available: Any = None,
    among: Any = None,
    exclude: Any = None,
    offset: Any = None,
    epsilon: float | None = None,
    fill: Any = None,
) -> Offer:
    """Read the keywords that all deciding calls share. `exclude` may hold unknown IDs."""
    shape, positions = (m, len(names)), {name: i for i, name in enumerate(names)}
    flags = np.ones(len(names), bool) if available is None else np.asarray(available)
    if flags.dtype != bool or flags.shape not in [shape[1:], shape]:
        raise ValueError(f"available must be {len(names)} booleans, or that many for each decision")
    allowed, has_own_filters = np.broadcast_to(flags, shape).copy(), flags.ndim == 2

    for keyword, given in ("among", among), ("exclude", exclude):
        if given is None:
            continue
        lists, has_own_lists = _lists(keyword, given, m, names)
        has_own_filters |= has_own_lists
        for row, padded in zip(allowed, lists, strict=True):
            arms = [arm for arm in padded if arm in positions or arm != fill]
            if any(isinstance(arm, bool | np.bool_) for arm in arms):
                raise TypeError(f"{keyword} must hold arms, not booleans; a mask is `available`")
            unknown = [arm for arm in arms if arm not in positions]
            if unknown and not (keyword == "exclude" and are_ids):
                error = ValueError if isinstance(names, range) else KeyError
                raise error(f"{keyword} must hold arms, got {unknown[0]!r}")
            if keyword == "among" and len(set(arms)) < len(arms):
                raise ValueError("among must list each arm once")
            is_listed = np.zeros(len(names), bool)
            is_listed[[positions[arm] for arm in arms if arm in positions]] = True
            row &= is_listed if keyword == "among" else ~is_listed

    offsets = np.zeros(shape)
    if hasattr(offset, "keys") and np.ndim(offset) < 2 and not isinstance(names, range):
        for name, value in dict(offset).items():
            offsets[:, positions[name]] = finite("offset", value)
    elif offset is not None:
        offsets += finite("offset", offset, len(names))
    return Offer(names, allowed, offsets, has_own_filters, epsilon, fill)


def _lists(keyword: str, given: Any, m: int, names: Sequence[Any]) -> tuple[list[list[Any]], bool]:
    """Return a list of arms for each decision, and whether each was given its own."""
    if hasattr(given, "toarray"):
        return [[names[i] for i in np.flatnonzero(row).tolist()] for row in given.toarray()], True
    entries = listed(keyword, given)
    if entries and not isinstance(entries[0], str) and hasattr(entries[0], "__iter__"):
        return [listed(keyword, entry) for entry in entries], True
    return [entries] * m, False
