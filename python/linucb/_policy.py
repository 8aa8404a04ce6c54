"""What every policy shares: copies, pickles, files and settings."""

import copy
import copyreg
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from linucb import _files
from linucb._types import Rule, Ties

if TYPE_CHECKING:
    from linucb._core import _Policy as _Compiled
    from linucb._core import _WithAlpha as _CompiledAlpha
else:
    _Compiled = _CompiledAlpha = object

P = TypeVar("P", bound="Policy")


class Policy(_Compiled):
    """Mixed in ahead of a compiled class, whose deciding and learning calls stay unwrapped."""

    __slots__ = ()
    _kind: ClassVar[str]  # the class's name in a file
    _sizes: ClassVar[tuple[str, ...]] = ("dim",)  # its positional arguments

    def _construct(self, *arguments: Any) -> None:
        super().__init__(*arguments)

    @property
    def ridge(self) -> float:
        """λ, the prior's precision."""
        return float(self._settings()["ridge"])

    @property
    def seed(self) -> int | None:
        """The seed that was given, if any."""
        return self._settings().get("seed")

    def _clone(self: P) -> P:
        twin = type(self).__new__(type(self))
        twin._construct(self)
        return twin

    def _attributes(self) -> dict[str, Any]:
        """Return what a subclass has added, in slots or otherwise."""
        slots = [name for name in copyreg._slotnames(type(self)) if hasattr(self, name)]  # type: ignore[attr-defined]
        return getattr(self, "__dict__", {}) | {name: getattr(self, name) for name in slots}

    def _adopt(self, attributes: dict[str, Any]) -> None:
        for name, value in attributes.items():
            object.__setattr__(self, name, value)

    def __deepcopy__(self: P, memo: dict[int, Any]) -> P:
        twin = memo[id(self)] = self._clone()
        twin._adopt(copy.deepcopy(self._attributes(), memo))
        return twin

    def __copy__(self: P) -> P:
        return self.copy()

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return a policy that continues bit for bit; with `seed`, on a new random stream."""
        twin = self.__deepcopy__({})
        if seed is not None:
            twin._reseed(seed)
        return twin

    def save(self, path: _files.Path) -> None:
        """Write the policy to exactly this path, for `linucb.load`.

        If the write fails or is killed, an earlier file of that name stays whole.
        """
        _files.write(path, self._snapshot())

    def _snapshot(self) -> dict[str, Any]:
        still = self._clone()  # other threads may go on changing `self`
        return {
            "linucb_format": _files.FORMAT,
            "class": self._kind,
            "sizes": {name: getattr(still, name) for name in self._sizes},
            "settings": still._settings(),
            **still._state(),
        }

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._snapshot()
        state["attributes"] = self._attributes()
        for name, kind in _files.ARRAYS.items():  # as bytes, to be free of NumPy's pickles
            state[name] = state[name].astype(f"<{kind}").tobytes()
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: dict[str, Any]) -> None:
        _files.require_known_format(state["linucb_format"])
        arrays = {n: np.frombuffer(state[n], f"<{kind}") for n, kind in _files.ARRAYS.items()}
        self._revive(state | arrays)
        self._adopt(state["attributes"])

    def _revive(self, state: dict[str, Any]) -> None:
        sizes, settings = state["sizes"], state["settings"]
        if set(sizes) != set(self._sizes) or not set(settings) <= _files.SETTINGS:
            raise ValueError(f"impossible state: a {self._kind} has no such sizes or settings")
        if _factor_entries(sizes) != len(state["factors"]):  # before anything is allocated
            raise ValueError("impossible state: the shapes disagree")
        self._construct(*(sizes[name] for name in self._sizes), settings)
        self._restore(state)

    def __repr__(self) -> str:
        shown = {name: getattr(self, name) for name in self._sizes} | self._settings()
        words = [f"{name}={_brief(value)}" for name, value in shown.items()]
        rounds = self.rounds if isinstance(self.rounds, int) else self.rounds.sum()
        return f"<{type(self).__name__}({', '.join(words)}) after {rounds:,} rows>"


class WithAlpha(Policy, _CompiledAlpha):
    """A policy whose radius may be fixed."""

    __slots__ = ()

    @property
    def alpha(self) -> float | None:
        """The fixed radius, which may be assigned; None if a rule sets the radius."""
        return self._settings().get("alpha")

    @alpha.setter
    def alpha(self, value: float) -> None:
        self._set_alpha(value)

    @property
    def ties(self) -> Ties:
        """Which of several equal arms is chosen: "first" or "random"."""
        return "random" if "ties" in self._settings() else "first"


class WithRule(WithAlpha):
    """A policy whose radius may also follow a rule. A setting that does not apply is None."""

    __slots__ = ()

    @property
    def rule(self) -> Rule | None:
        """How the radius follows from `noise`."""
        return self._settings().get("rule")

    @property
    def noise(self) -> float | None:
        """R, the sub-Gaussian scale of the noise."""
        return self._settings().get("noise")

    @property
    def theta_bound(self) -> float | None:
        """S ≥ ‖θ*‖."""
        return self._settings().get("theta_bound")

    @property
    def arm_bound(self) -> float | None:
        """X ≥ ‖x‖, for the worst-case rule."""
        return self._settings().get("arm_bound")

    @property
    def delta(self) -> float | None:
        """The probability that θ* ever leaves the ellipsoid."""
        return self._settings().get("delta")


def is_unchanged(policy: object, compiled: type) -> bool:
    """Whether a loop in the core does what this policy would: a subclass may have other calls."""
    calls = {"select", "update", "best_direction", "sample"}
    inherited = (getattr(type(policy), n, None) is getattr(compiled, n, None) for n in calls)
    return all(inherited) and calls.isdisjoint(getattr(policy, "__dict__", ()))


def _factor_entries(sizes: dict[str, Any]) -> int:
    """Return how many entries of W a policy of these sizes has."""
    models = len(sizes["arms"]) if "arms" in sizes else sizes.get("n", 1)
    own, shared = sizes["dim"], sizes.get("shared_dim", 0)
    if not all(type(size) is int for size in (models, own, shared)):
        raise ValueError("impossible state: a size is not an integer")
    return int(models * own * (own + 1) + shared * (shared + 1)) // 2


def _brief(value: object) -> str:
    if isinstance(value, list) and len(value) > 6:
        return f"[{value[0]!r}, {value[1]!r}, ... {len(value):,} in all]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
