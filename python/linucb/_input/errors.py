"""The errors for bad input. `name` is always the argument that is blamed."""

from collections.abc import Sequence
from typing import Any


def wrong_type(name: str, expected: str, got: object) -> TypeError:
    """Return the error for an argument that is not what it must be."""
    return TypeError(f"{name} must be {expected}, got {got}")


def wrong_shape(name: str, expected: str, got: Any) -> ValueError:
    """Return the error for an array of another shape."""
    return ValueError(f"{name} must have shape {expected}, got {got.shape}")


def counted(count: int, noun: str) -> str:
    """Return a count with its noun, such as "1 arm" or "2,000 arms"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def place(position: Sequence[int]) -> str:
    """Return the words for a position in an array of up to three dimensions."""
    axes = ["row", "arm", "column"] if len(position) == 3 else ["row", "column"]
    return ", ".join(f"{axis} {i}" for axis, i in zip(axes, position, strict=False))


def missing(name: str, got: object, position: Sequence[int]) -> ValueError:
    """Return the error for a null."""
    return ValueError(f"{name} must have no missing values, got {got} in {place(position)}")
