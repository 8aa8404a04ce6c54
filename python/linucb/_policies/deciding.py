"""From the arguments of any policy's deciding call to the core's `decide`."""

from collections.abc import Callable, Mapping
from typing import Any

from .. import _core, _input


def decide(
    core: _core.Policy,
    wanted: _core.Wanted,
    given: Mapping[str, Any],
    inputs: dict[str, Any],
    order: Callable[[], Any] | None,
    source: str = "`arms`",
) -> Any:
    """Make a call, given its `locals()`.

    `inputs` are the arguments that have been read, by the core's names. `order` and `source` are
    `align`'s `arms` and `source`.
    """
    values = _input.align(*inputs.values(), arms=order, source=source)
    aligned = dict(zip(inputs, values, strict=True))
    for name in ("among", "exclude"):
        if name in aligned:
            aligned[name] = aligned[name].native()
    for name, read in {"epsilon": _input.number, "draws": _input.integer}.items():
        if given.get(name) is not None:
            aligned[name] = read(given[name], name)
    # `top_k` must have a k. `choose` and `probabilities` may.
    if "k" in given and (given["k"] is not None or wanted is _core.Wanted.arm):
        aligned["k"] = _input.integer(given["k"], "k")
    return core.decide(wanted, aligned.pop("features"), **aligned)
