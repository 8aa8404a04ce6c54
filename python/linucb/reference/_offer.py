"""Which arms each decision may choose, and at what price."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._types import Bools, Floats
from ._model import finite


class Offer(NamedTuple):
    """For m decisions among K arms."""

    allowed: Bools  # (m, K)
    offsets: Floats  # (m, K)
    differs: bool  # whether each decision has its own mask or list


def read_offer(
    given: Mapping[str, Any], m: int, names: Sequence[Any], skips_unknown: bool
) -> Offer:
    """Read a deciding call's keywords. `names` are the arms' row numbers, labels or IDs, in order.

    With `skips_unknown`, `exclude` may hold other names too.
    """
    shape, positions = (m, len(names)), {name: i for i, name in enumerate(names)}
    available = given.get("available")
    flags = np.ones(len(names), bool) if available is None else np.asarray(available)
    if flags.dtype != bool or flags.shape not in [shape[1:], shape]:
        raise ValueError(f"available must be {len(names)} booleans, or that many for each decision")
    allowed, differs = np.broadcast_to(flags, shape).copy(), flags.ndim == 2

    for keyword in ("among", "exclude"):
        if given.get(keyword) is None:
            continue
        lists, has_each = _lists(given[keyword], m, names)
        differs |= has_each
        for row, padded in zip(allowed, lists, strict=True):
            arms = [arm for arm in padded if arm in positions or arm != given.get("fill")]
            unknown = [arm for arm in arms if arm not in positions]
            if unknown and not (keyword == "exclude" and skips_unknown):
                error = ValueError if isinstance(names, range) else KeyError
                raise error(f"{keyword} must hold arms, got {unknown[0]!r}")
            if keyword == "among" and len(set(arms)) < len(arms):
                raise ValueError("among must list each arm once")
            is_listed = np.zeros(len(names), bool)
            is_listed[[positions[arm] for arm in arms if arm in positions]] = True
            row &= is_listed if keyword == "among" else ~is_listed

    offsets = np.zeros(shape)
    offset: Any = given.get("offset")
    if hasattr(offset, "keys") and np.ndim(offset) < 2 and not isinstance(names, range):
        for name, value in dict(offset).items():
            offsets[:, positions[name]] = finite("offset", value)
    elif offset is not None:
        offsets += finite("offset", offset, len(names))
    return Offer(allowed, offsets, differs)


def _lists(given: Any, m: int, names: Sequence[Any]) -> tuple[list[list[Any]], bool]:
    """Return a list of arms for each decision, and whether each was given its own."""
    if hasattr(given, "toarray"):
        return [[names[i] for i in np.flatnonzero(row).tolist()] for row in given.toarray()], True
    entries = list(given)
    if entries and not isinstance(entries[0], str) and hasattr(entries[0], "__iter__"):
        return [list(entry) for entry in entries], True
    return [entries] * m, False
