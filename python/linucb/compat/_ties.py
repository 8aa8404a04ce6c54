"""Ties that rounding must not split."""

from __future__ import annotations

from .._types import Floats

# Arms that are alike but for the order of their one-hot features have equal bounds. Their sums
# round in different orders.
_TOLERANCE = 1e-14


def best(bounds: Floats) -> list[int]:
    """Return the positions of the bounds that tie for the largest."""
    top = bounds.item(bounds.argmax())
    positions: list[int] = (bounds >= top - _TOLERANCE * abs(top)).nonzero()[0].tolist()
    return positions
