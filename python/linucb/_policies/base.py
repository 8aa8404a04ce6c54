"""What every policy shares: construction, merging, forgetting, copies, pickles and files."""

from __future__ import annotations

import copy
import copyreg
import inspect
import os
from collections.abc import Collection, Mapping
from typing import IO, Any, ClassVar, NamedTuple, NoReturn, TypeVar

import numpy as np

from .. import _core, _input
from .._io import npz
from .._io.upgrade import FORMAT, upgrade
from .._types import Floats, Ints
from .columns import ROLES, KnownColumns, initial_columns
from .native import added_attributes, set_attributes, with_fast_methods
from .settings import UpperBound, converted, prior_columns

P = TypeVar("P", bound="Policy")

_SAVED_KEYS = ("linucb_format", "class", "sizes", "settings", "columns", "state")


class PublicClass(NamedTuple):
    """What is known of one of the six policy classes. A subclass inherits its base's record."""

    cls: type[Policy]
    method: _core.Method
    sizes: tuple[str, ...]  # the positional parameters of __init__
    keywords: dict[str, Any]  # its other parameters, with their defaults
    original_methods: dict[str, Any]  # by name, to tell whether one has been overridden


PUBLIC_CLASSES: dict[str, type[Policy]] = {}


def public(cls: type[P]) -> type[P]:
    """Give a policy class its fast methods and its record, and let `load` find it by name."""
    _, *parameters = inspect.signature(cls.__init__).parameters.values()
    cls._public = PublicClass(
        cls=with_fast_methods(cls),
        method=_core.Method.ucb if issubclass(cls, UpperBound) else _core.Method.thompson,
        sizes=tuple(each.name for each in parameters if each.kind is not each.KEYWORD_ONLY),
        keywords={each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY},
        original_methods=dict(inspect.getmembers(cls)),
    )
    PUBLIC_CLASSES[cls.__name__] = cls
    return cls


class Policy(KnownColumns):
    """The calls that do not depend on how a policy's arms are given."""

    __slots__ = ()
    _public: ClassVar[PublicClass]

    def _construct(self, arguments: Mapping[str, Any]) -> None:
        """Do the work of `__init__`, given its `locals()`. The core fills in the defaults."""
        self._require_visible_settings()
        defaults = self._public.keywords.items()
        settings = {
            name: arguments[name] for name, default in defaults if arguments[name] is not default
        }
        core = self._compile(arguments, settings)
        self._attach(core, initial_columns(prior_columns(settings)))

    def _compile(
        self, given: Mapping[str, Any], settings: Mapping[str, Any], lengths: Any = None
    ) -> _core.Policy:
        """Return a compiled policy. `given` holds its sizes, such as `dim`, by name.

        If it is to load a state, `lengths` has the length of each array, and of each history.
        """
        sizes: dict[str, Any] = {}
        for name in self._public.sizes:
            size = given[name]
            # A vector without `n` has a list of IDs in its place, which only a file has filled.
            has_ids = name == "n" and (size is None or (lengths and isinstance(size, list)))
            convert = _input.count_or_labels if name == "arms" or has_ids else _input.integer
            sizes[name] = convert([] if has_ids and size is None else size, name)
        # By position, since pybind11 is slow to match keywords, and small policies are made often.
        dim, n, shared_dim, arms = sizes["dim"], *map(sizes.get, ("n", "shared_dim", "arms"))
        method = self._public.method
        return _core.Policy(method, converted(settings), dim, n, shared_dim, arms, lengths)

    def _wrap(self, core: _core.Policy, cls: type[Policy] | None = None) -> Any:
        """Return a policy around `core`, with this one's column names, and by default its class."""
        cls = cls or type(self)
        policy = cls.__new__(cls)
        policy._attach(core, self._known_columns)
        return policy

    @property
    def dim(self) -> int:
        """The number of features, d."""
        return self._compiled.dim

    @property
    def rounds(self) -> Ints:
        """The number of rows that each model has learned."""
        return self._compiled.rounds()

    @property
    def theta(self) -> Floats:
        """The estimates θ̂, with a row for each model."""
        return self._compiled.thetas()

    def __repr__(self) -> str:
        sizes = {name: getattr(self, name) for name in self._public.sizes}
        shown = sizes | self._compiled.settings()
        words = [f"{name}={_brief(value)}" for name, value in shown.items()]
        rounds = sum(self._compiled.rounds().tolist())  # which may exceed 64 bits
        return f"<{type(self).__name__}({', '.join(words)}) after {rounds:,} rows>"

    # Learning

    def merge(self: P, other: P) -> None:
        """Add the observations of another policy of the same class, size and prior.

        The prior is counted once, and `other` is left as it is. With a `discount`, its rows count
        as the newest. A copy, or a policy that was merged before, is refused. O(d³) for each model.
        Self-tuned policies count as having the same prior, and the result is refitted.
        """
        self._merge_checked(other, add_arms=True)

    def _merge_checked(self, other: object, *, add_arms: bool) -> None:
        if not isinstance(other, self._public.cls):
            raise _input.wrong_type("other", f"a {self._public.cls.__name__}", type(other).__name__)
        theirs, columns = other._compiled, self._check_columns_of(other)
        self._compiled.merge(theirs, add_arms)
        self._remember_columns(columns)

    def forget(self, keep: float) -> None:
        """Scale all past observations by `keep` in [0, 1], and leave a given prior as it is.

        O(d³) for each model. It ends the guarantee that holds over all rounds. A policy that tunes
        itself refits.
        """
        self._compiled.forget(_input.number(keep, "keep"))

    def reset(self) -> None:
        """Return to the state at construction. With a `seed`, the same draws follow again."""
        self._compiled.reset()
        self._attach(self._compiled, initial_columns(self._known_columns.get("prior", ())))

    # Subclasses

    def __init_subclass__(cls, **options: Any) -> None:
        """Keep a subclass with its own `select` from inheriting the chances of the original."""
        super().__init_subclass__(**options)
        if hasattr(cls, "_public") and cls._replaces("select"):
            for name in ("choose", "probabilities"):
                if not cls._replaces(name):
                    setattr(cls, name, _unknown_chances)

    @classmethod
    def _require_visible_settings(cls) -> None:
        """Refuse a subclass's `epsilon`, say, which would read back but steer no choice."""
        if cls is not cls._public.cls:
            for name in filter(cls._replaces, cls._public.keywords):
                raise TypeError(
                    f"{cls.__name__}.{name} hides the setting of that name, which the policy would "
                    f"not follow; rename it, or pass {name} to __init__ in its place"
                )

    @classmethod
    def _replaces(cls, name: str) -> bool:
        return getattr(cls, name, None) is not cls._public.original_methods.get(name)

    def _overrides(self, *names: str) -> bool:
        """Return whether a subclass, or the instance, has replaced one of these methods."""
        return any(name in getattr(self, "__dict__", ()) or self._replaces(name) for name in names)

    def _runs_in_core(self) -> bool:
        """Return whether a loop in the core plays as this policy's own methods would."""
        return not self._overrides("select", "update", "best_direction", "sample")

    # Copies, pickles and files

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return an independent copy. It continues this policy's draws only if that has a seed.

        With `seed`, it starts that seed's random stream.
        """
        duplicate = self.__deepcopy__({})
        if seed is not None:
            duplicate._reseed(_input.seed(seed))
        return duplicate

    def _reseed(self, seed: int) -> None:
        self._compiled.reseed(seed)

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the policy to exactly this path, or to an open binary file, for `linucb.load`.

        If the write to a path fails or is killed, an earlier file of that name stays whole.
        A subclass whose attributes or overridden methods would be lost is refused: pickle it.
        """
        methods = [name for name in self._public.original_methods if not name.startswith("_")]
        lost = [*added_attributes(self, Policy), *filter(self._replaces, methods)]
        if lost and "save" not in lost:  # a subclass's own `save` sees to the rest
            raise TypeError(
                f"a saved {type(self).__name__} would load as a {self._public.cls.__name__}, "
                f"without its own {', '.join(lost)}; use pickle, which keeps them"
            )
        npz.write(path, self._take_snapshot())

    def __copy__(self: P) -> P:
        return self.copy()

    def __deepcopy__(self: P, memo: dict[int, Any]) -> P:
        duplicate: P = self._wrap(self._compiled.copy())
        memo[id(self)] = duplicate
        set_attributes(duplicate, copy.deepcopy(added_attributes(self, Policy), memo), Policy)
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        pickled = self._take_snapshot() | {"attributes": added_attributes(self, Policy)}
        state = pickled["state"]
        # Pickle would keep both each array and its bytes alive, which doubles the peak memory.
        for name in _core.model_arrays:
            state[name] = state[name].astype("<f8", copy=False).tobytes()
        return copyreg.__newobj__, (type(self),), pickled  # type: ignore[attr-defined]

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        self._restore_snapshot(
            upgrade({key: pickled[key] for key in pickled if key != "attributes"})
        )
        set_attributes(self, pickled["attributes"], Policy)

    def _take_snapshot(self) -> dict[str, Any]:
        """Return all that is saved. docs/saving.md gives the format."""
        sizes, state = self._compiled.state()
        return {
            "linucb_format": FORMAT,
            "class": self._public.cls.__name__,
            "sizes": sizes,
            "settings": self._compiled.settings(),
            "columns": {role: list(self._known_columns.get(role, ())) for role in ROLES},
            "state": state,
        }

    def _restore_snapshot(self, saved: dict[str, Any]) -> None:
        """Become the policy of a snapshot, which may be damaged, or have come from a newer release.

        The core compares the sizes with the arrays' real lengths before it allocates anything.
        """
        require_known(saved, _SAVED_KEYS, "key")
        sizes, settings, columns = saved["sizes"], saved["settings"], saved.get("columns", {})
        require_known(sizes, self._public.sizes, "size")
        require_known(settings, self._public.keywords, "setting")
        require_known(columns, ROLES, "column role")
        if not isinstance(sizes.get("arms", []), list):  # a count would be allocated unchecked
            raise ValueError("impossible state: the arms are not a list of labels")
        if not all(isinstance(names, list) for names in columns.values()):
            raise ValueError("impossible state: the columns are not a list of names")

        fields = {**saved["state"]}
        arrays = {name: _model_array(fields.pop(name, b""), name) for name in _core.model_arrays}
        lengths = [each.size for each in arrays.values()], fields.get("history_lengths", ())
        core = self._compile(sizes, settings, lengths)
        for name, array in arrays.items():
            for start, piece in npz.pieces(array):
                core.load_piece(name, start, piece)
        core.finish_loading(fields)
        self._attach(core, {role: tuple(map(str, names)) for role, names in columns.items()})


def require_known(entries: object, known: Collection[str], what: str) -> None:
    """Raise unless a part of a saved file is a dict with none but these keys."""
    if not isinstance(entries, dict):
        raise ValueError(f"impossible state: its {what}s are not a dict")
    for name in entries:
        if name not in known:
            raise ValueError(f"it has the unknown {what} {name!r}; it may be from a newer linucb")


def _model_array(saved: object, name: str) -> Floats | npz.Member:
    """Return one of the models' flat arrays: a member of a file, or the bytes in a pickle."""
    array = np.frombuffer(saved, "<f8") if isinstance(saved, bytes) else saved
    if not isinstance(array, np.ndarray | npz.Member):
        raise ValueError(f"impossible state: {name} is not an array")
    if array.dtype.type != np.float64 or len(array.shape) != 1:
        raise ValueError(f"{name} has the wrong type or shape: {array.dtype} {array.shape}")
    return array


def _unknown_chances(policy: Policy, *arguments: Any, **options: Any) -> NoReturn:
    raise TypeError(
        f"{type(policy).__name__} overrides select, so only its own choose and probabilities can "
        "give the chances of its choices; override them too"
    )


def _brief(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"<array of shape {value.shape}>"
    if isinstance(value, list) and len(value) > 6:
        return f"[{value[0]!r}, {value[1]!r}, ... {len(value):,} in all]"
    return f"{value:.6g}" if isinstance(value, float) else repr(value)
