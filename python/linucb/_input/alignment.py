"""The one rule for a call's labelled arguments: their labels agree, are aligned, or are refused."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .agreement import are_unnamed, first_conflict, positions_in
from .arguments import Input

Named = tuple[str, Any]  # an argument's name, and its labels along one axis or None


def align(*inputs: Any, arms: Callable[[], Any] | None = None, source: str = "`arms`") -> list[Any]:
    """Return the values of a call's Inputs, ready to pair by position. Others pass through.

    Axes that run along the rows, or along the arms, must have the same labels in the same order.
    `arms` returns the labels in the order in which the call numbers its arms, and a message calls
    them `source`. An array that is labelled with them in another order is put into that one.
    """
    if Input not in map(type, inputs):
        return list(inputs)
    read = [one for one in inputs if type(one) is Input]
    if along_rows := [(one.name, one.row_labels) for one in read if one.row_labels is not None]:
        require_agreement(along_rows)
    if along_arms := [one for one in read if one.arm_labels]:
        if arms is not None:
            _align_with(arms(), source, along_arms)
        elif any(getattr(one.values, "ndim", 0) == 3 for one in read):
            _require_agreement_in_each_decision(along_arms)
        else:
            require_agreement([(one.name, own) for one in along_arms for own in one.arm_labels])
    return [one.values if type(one) is Input else one for one in inputs]


def _align_with(arms: Any, source: str, inputs: list[Input]) -> None:
    """Put each input into the order of these arms, or raise if its labels leave that in doubt."""
    remaining: list[Named] = [(source, arms)]
    for one in inputs:
        labels = one.arm_labels[0]
        if len(one.arm_labels) == 1 and labels is not None and type(one.values) is np.ndarray:
            fits = len(labels) == len(arms) and not first_conflict(arms, labels)
            if fits and not are_unnamed(arms):
                continue
            if not fits and (order := positions_in(labels, arms)) is not None:
                one.values = one.values.take(order, one.arm_axis)
                continue
        remaining += [(one.name, own) for own in one.arm_labels]
    require_agreement(remaining)


def _require_agreement_in_each_decision(inputs: list[Input]) -> None:
    """Compare the labels of an (m, K, d) batch, in which each decision may have other arms."""
    count = max(len(one.arm_labels) for one in inputs)
    for i in range(count):
        require_agreement([(one.name, one.arm_labels[i % len(one.arm_labels)]) for one in inputs])


def require_agreement(named: list[Named]) -> None:
    """Raise unless the labels all agree. Lengths that differ are left to the checks of shapes."""
    earlier, first = "", None
    for name, labels in named:
        if labels is None or labels is first:
            continue
        is_comparable = first is not None and len(first) == len(labels)
        if is_comparable and (conflict := first_conflict(first, labels)):
            both = f"the entries of {name}" if name == earlier else f"{earlier} and {name}"
            position, own, other = conflict
            raise ValueError(
                f"{both} must have the same labels in the same order, got {own!r} and {other!r} "
                f"at position {position}; to pair them by label, reindex {name}, and to pair them "
                "by position, pass it as a plain array"
            )
        if first is None or (not are_unnamed(labels) and are_unnamed(first)):
            earlier, first = name, labels
