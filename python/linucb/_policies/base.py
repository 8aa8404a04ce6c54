"""What every policy shares: construction, merging, copies, pickles and files."""

import copy
import copyreg
import inspect
import os
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import IO, Any, ClassVar, NamedTuple, NoReturn, TypeVar

import numpy as np

from linucb import _core, _signatures
from linucb._input import convert as _inputs
from linucb._io import npz as _files
from linucb._policies import columns as _columns
from linucb._policies import settings as _settings
from linucb._policies import subclasses as _subclasses
from linucb._policies.facade import Facade, link, link_of
from linucb._types import Floats, Ints

P = TypeVar("P", bound="Policy")

_SIMULATED = ("select", "update", "best_direction", "sample")
_CHANCES = ("choose", "probabilities")
_OVERRIDABLE = (*_SIMULATED, *_CHANCES)

_HEADER_TYPES: dict[str, Any] = {
    "class": str,
    "sizes": dict,
    "settings": dict,
    "first_alpha": float | int | None,
    "first_arms": list,
    "discount_phase": int,
    "first_n": int | None,
    "first_epsilon": float | int,
    **dict.fromkeys(_columns.KEYS, list),
}


class _Public(NamedTuple):
    cls: type["Policy"]
    method: Any
    sizes: tuple[str, ...]  # the constructor's positional arguments
    keywords: frozenset[str]
    methods: dict[str, Any]  # its own, of the names in _OVERRIDABLE


_PUBLIC: dict[str, _Public] = {}


def compiled(policy: Facade) -> Any:
    """Return the object that does a policy's work."""
    return link_of(policy).compiled


def _unknown_chances(policy: Facade, *arguments: Any, **options: Any) -> NoReturn:
    raise TypeError(
        f"{type(policy).__name__} overrides select, so only its own choose and probabilities can "
        "give the chances of its choices; override them too"
    )


def reading(read: Callable[[Any], Any], doc: str) -> Any:
    """Return a property that is read from that object."""
    return property(lambda policy: read(link_of(policy).compiled), doc=doc)


class Policy(_settings.Common):
    """A facade over the one compiled policy class."""

    __slots__ = ()
    _kind: ClassVar[str]  # its public class's name
    dim: int = reading(lambda core: core.dim, "The number of features, d.")

    def __init_subclass__(cls, **options: Any) -> None:
        """A subclass with a `select` of its own does not inherit the chances of ours."""
        super().__init_subclass__(**options)
        if ours := _PUBLIC.get(getattr(cls, "_kind", "")):
            inherited = {
                name for name in _OVERRIDABLE if getattr(cls, name, None) == ours.methods[name]
            }
            if "select" not in inherited:
                for name in inherited.intersection(_CHANCES):
                    setattr(cls, name, _unknown_chances)

    def merge(self: P, other: P) -> None:
        """Add the observations of another policy of the same class, size and prior.

        The prior is counted once, and `other` is left as it is. O(d³) for each model.
        """
        merge(self, other, add_arms=True)

    def forget(self, keep: float) -> None:
        """Scale all past observations by `keep` in [0, 1], and leave the prior as it is.

        O(d³) for each model. It ends the guarantee that holds over all rounds.
        """
        compiled(self).forget(_inputs.number(keep, "keep"))

    def reset(self) -> None:
        """Return to the state at construction, random stream included."""
        compiled(self).reset()
        link(self, compiled(self), _columns.after_reset(link_of(self).columns))

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return a policy that continues bit for bit; with `seed`, on a new random stream."""
        duplicate = self.__deepcopy__({})
        if seed is not None:
            compiled(duplicate).reseed(_inputs.seed(seed))
        return duplicate

    def save(self, path: _files.Path | IO[bytes]) -> None:
        """Write the policy to exactly this path, or to an open binary file, for `linucb.load`.

        If the write to a path fails or is killed, an earlier file of that name stays whole.
        """
        _files.write(path, self._snapshot())

    def __copy__(self: P) -> P:
        return self.copy()

    def __deepcopy__(self: P, memo: dict[int, Any]) -> P:
        duplicate = memo[id(self)] = facade_for(type(self), compiled(self).copy(), self)
        added = copy.deepcopy(_subclasses.attributes(self, Facade), memo)
        _subclasses.set_attributes(duplicate, added)
        return duplicate

    def _snapshot(self) -> dict[str, Any]:
        """Return all that is saved. docs/saving.md gives the format."""
        core = compiled(self)
        state, arms = core.state()  # in one call, since other threads may go on
        members = len(state["streams"]) // 2
        sizes = {"dim": core.dim, "shared_dim": core.shared_dim, "n": members, "arms": arms}
        whole = {
            "class": self._kind,
            "sizes": {name: sizes[name] for name in _PUBLIC[self._kind].sizes},
            "settings": _settings.settings_of(self),
            **state,
            **{key: list(link_of(self).columns.get(key, ())) for key in _columns.KEYS},
        }
        return _files.in_oldest_format(whole)

    def __reduce__(self) -> tuple[Any, ...]:
        state = self._snapshot()
        state["attributes"] = _subclasses.attributes(self, Facade)
        for name, kind in _files.arrays_of(state).items():  # bytes are free of NumPy's pickles
            state[name] = state[name].astype(f"<{kind}", copy=False).tobytes()
        return copyreg.__newobj__, (type(self),), state  # type: ignore[attr-defined]

    def __setstate__(self, state: dict[str, Any]) -> None:
        _files.require_known_format(state["linucb_format"])
        arrays = {
            name: _files.in_pieces(np.frombuffer(state[name], f"<{kind}").astype(kind, copy=False))
            for name, kind in _files.arrays_of(state).items()
        }
        _restore(self, _files.from_any_format(state | arrays))
        _subclasses.set_attributes(self, state["attributes"])

    def __repr__(self) -> str:
        shown = {
            name: getattr(self, name) for name in _PUBLIC[self._kind].sizes
        } | _settings.settings_of(self)
        words = [f"{name}={_brief(value)}" for name, value in shown.items()]
        rounds = sum(compiled(self).rounds().tolist())  # which may exceed 64 bits
        return f"<{type(self).__name__}({', '.join(words)}) after {rounds:,} rows>"


class ManyModels(Policy):
    """A policy with several models, whose readings have an entry for each."""

    __slots__ = ()
    rounds: Ints = reading(lambda core: core.rounds(), "The rows that each model has learned.")
    theta: Floats = reading(lambda core: core.thetas().reshape(-1, core.dim), "A row for each θ̂.")


class ManyRadii(ManyModels):
    """Such a policy that plays the highest upper bound."""

    __slots__ = ()
    radius: Floats = reading(lambda core: core.radii(), "Each model's √β.")


def public(cls: type[P]) -> type[P]:
    """Register a public class, and spell out its keywords for `help`."""
    own, *sizes, _ = inspect.signature(cls.__init__).parameters.values()
    keywords = _settings.parameters(cls)
    spelled_out = inspect.Signature([own, *sizes, *keywords])
    cls.__init__.__signature__ = _signatures.without_types(spelled_out)  # type: ignore[attr-defined]
    method = _core.Method.ucb if issubclass(cls, _settings.FixedRadius) else _core.Method.thompson
    names = tuple(size.name for size in sizes), frozenset(keyword.name for keyword in keywords)
    methods = {name: getattr(cls, name, None) for name in _OVERRIDABLE}
    cls._kind = cls.__name__
    _PUBLIC[cls._kind] = _Public(cls, method, *names, methods)
    return cls


def overrides(policy: Policy, *names: str) -> bool:
    """Whether a subclass, or the instance, has replaced one of these methods."""
    methods, own = _PUBLIC[policy._kind].methods, getattr(policy, "__dict__", {})
    return any(name in own or getattr(type(policy), name, None) != methods[name] for name in names)


def runs_in_core(policy: object, *classes: type) -> bool:
    """Whether a loop in the core does what this policy would: a subclass may have other calls."""
    if not isinstance(policy, classes) or not isinstance(policy, Policy):
        return False
    return not overrides(policy, *_SIMULATED)


def construct(policy: Policy, settings: Mapping[str, Any], **sizes: Any) -> None:
    """Do the work of a public class's __init__. A second call does nothing."""
    if not hasattr(policy, "_linucb"):
        link(policy, _compile(policy._kind, settings, sizes), _columns.of_prior(settings))
        if settings.get("epsilon") is not None:
            vars(_settings.Common)["epsilon"].claim(policy)


def _compile(
    kind: str, settings: Mapping[str, Any], sizes: Mapping[str, Any], saved: Any = None
) -> Any:
    """Return a new compiled policy. `saved` has the lengths of the arrays that it is to load."""
    for name in settings.keys() - _PUBLIC[kind].keywords:
        raise TypeError(f"{kind}() got an unexpected keyword argument {name!r}")
    checked = {
        name: (_inputs.count_or_labels if name == "arms" else _inputs.integer)(size, name)
        for name, size in sizes.items()
    }
    shape = map(checked.get, ("dim", "n", "shared_dim", "arms"))
    return _core.Policy(_PUBLIC[kind].method, _settings.converted(settings), saved, *shape)


def facade_for(cls: type[P], core: Any, source: Policy) -> P:
    """Return a new facade for a compiled policy that was made from `source`."""
    policy = cls.__new__(cls)
    link(policy, core, link_of(source).columns)
    return policy


def merge(policy: Policy, other: Any, *, add_arms: bool) -> None:
    """Do the work of a public class's `merge`."""
    if not isinstance(other, _PUBLIC[policy._kind].cls):
        raise _inputs.wrong_type("other", f"a {policy._kind}", type(other).__name__)
    columns = _columns.checked(policy, link_of(other).columns, "other")
    compiled(policy).merge(compiled(other), add_arms)
    _columns.remember(policy, columns)


def load(path: _files.Path | IO[bytes]) -> Any:
    """Return the policy that `save` wrote, of its own class, from a path or an open binary file.

    No code in it is run. A damaged, foreign or newer file is a ValueError that names the cause.
    """
    source: Any = path
    is_open = _files.is_open_file(source, "read")
    name = getattr(source, "name", source) if is_open else os.fsdecode(source)
    try:
        with (
            nullcontext(source) if is_open else open(name, "rb") as file,
            _files.reading(file) as state,
        ):
            for key, expected in _HEADER_TYPES.items():
                if not isinstance(state[key], expected):
                    raise ValueError(f"its header's {key!r} is a {type(state[key]).__name__}")
            if state["class"] not in _PUBLIC:
                raise ValueError(f"there is no policy class {state['class']!r}")
            cls = _PUBLIC[state["class"]].cls
            policy = cls.__new__(cls)
            _restore(policy, state)
    except KeyError as error:
        raise ValueError(f"cannot load {name!r}: its header lacks {error}") from error
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from error
    return policy


def _restore(policy: Policy, state: dict[str, Any]) -> None:
    sizes, settings = state["sizes"], state["settings"]
    if (
        set(sizes) != set(_PUBLIC[policy._kind].sizes)
        or not set(settings) <= _PUBLIC[policy._kind].keywords
    ):
        raise ValueError(f"impossible state: a {policy._kind} has no such sizes or settings")
    if not isinstance(sizes.get("arms", []), list):  # a count would allocate before it is checked
        raise ValueError("impossible state: the arms are not a list of labels")
    core = _compile(policy._kind, settings, sizes, [state[n].size for n in _files.MODEL_ARRAYS])
    for number, name in enumerate(_files.MODEL_ARRAYS):
        first = 0
        for piece in state[name].pieces:
            core.load(number, first, piece)
            first += piece.size
    alpha, n = state["first_alpha"], state["first_n"]
    core.finish_loading(
        {
            "streams": state["streams"].joined(np.uint64),
            "discount_phase": _inputs.integer(state["discount_phase"], "discount_phase"),
            "first_alpha": None if alpha is None else _inputs.number(alpha, "first_alpha"),
            "first_epsilon": _inputs.number(state["first_epsilon"], "first_epsilon"),
            "first_n": None if n is None else _inputs.integer(n, "first_n"),
            "first_arms": _inputs.count_or_labels(state["first_arms"], "first_arms"),
        }
    )
    link(policy, core, _columns.from_saved(state))


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<array of shape {value.shape}>"
    if isinstance(value, list) and len(value) > 6:
        return f"[{value[0]!r}, {value[1]!r}, ... {len(value):,} in all]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
