"""What every policy shares: construction, merging, forgetting, copies, pickles and files."""

from __future__ import annotations

import copy
import copyreg
import inspect
import os
from collections.abc import Mapping
from typing import IO, Any, ClassVar, NamedTuple, NoReturn, TypeVar

import numpy as np

from .. import _core, _input
from .._io import contents, npz
from .._io.upgrade import FORMAT, upgrade
from .._types import Floats, Ints
from .calls import CheckedCalls, initial_columns
from .native import added_attributes, set_attributes, with_fast_methods
from .settings import UpperBound, converted, prior_columns

P = TypeVar("P", bound="Policy")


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


class Policy(CheckedCalls):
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

        A policy that is to be loaded has `lengths`: of each saved array, and of each history.
        """
        sizes: dict[str, Any] = {}
        for name in self._public.sizes:
            size = given[name]
            if name == "n" and size is None:  # a vector whose members are IDs has their list as n
                sizes[name] = []
            elif name == "arms" or (name == "n" and lengths and isinstance(size, list)):
                sizes[name] = _input.count_or_labels(size, name)
            else:
                sizes[name] = _input.integer(size, name)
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
        """The number of rows that each arm or member has learned, forgotten ones included."""
        return self._compiled.rounds()

    @property
    def theta(self) -> Floats:
        """The estimates θ̂, with a row of d for each arm or member."""
        return self._compiled.thetas()

    def __repr__(self) -> str:
        sizes = {name: getattr(self, name) for name in self._public.sizes}
        shown = sizes | self._compiled.settings()
        words = [f"{name}={_brief(value)}" for name, value in shown.items()]
        rounds = sum(self._compiled.rounds().tolist())  # which may exceed 64 bits
        return f"<{type(self).__name__}({', '.join(words)}) after {rounds:,} rows>"

    # Learning

    def merge(self: P, other: P) -> None:
        """Add the observations of `other`, which is left as it is. O(d³) for each model.

        The prior is counted once, so shards of a log can be fitted apart. Members that are IDs are
        joined by ID. With a `discount`, the merged rows count as the newest. Two self-tuned
        policies count as having the same prior, and the result is refitted.

        Raises:
            TypeError: `other` is of another class.
            ValueError: It has other sizes, another prior or other column names. Or it shares rows
                with this policy, as a copy does, or a policy that was merged before.
        """
        self._merge_checked(other, add_arms=True)

    def _merge_checked(self, other: object, *, add_arms: bool) -> None:
        if not isinstance(other, self._public.cls):
            raise _input.wrong_type("other", f"a {self._public.cls.__name__}", type(other).__name__)
        theirs, columns = other._compiled, self._check_columns_of(other)
        self._compiled.merge(theirs, add_arms)
        self._remember_columns(columns)

    def forget(self, keep: float) -> None:
        """Scale all past observations by `keep`, from 0 to 1. O(d³) for each model.

        A prior that was given stays, so `forget(0)` returns to it, and a self-tuned policy refits.
        `rounds` does not change. Forgetting ends the guarantee that `noise` gives.
        """
        self._compiled.forget(_input.number(keep, "keep"))

    def reset(self) -> None:
        """Return to the state at construction, with its `alpha`, `epsilon`, and arms or members.

        With a `seed`, the same draws follow again.
        """
        self._compiled.reset()
        self._attach(self._compiled, initial_columns(self._known_columns.get("prior", ())))

    # Subclasses

    def __init_subclass__(cls, **options: Any) -> None:
        # The inherited `choose` and `probabilities` would be wrong for a subclass's own `select`.
        super().__init_subclass__(**options)
        if hasattr(cls, "_public") and cls._replaces("select"):
            for name in ("choose", "probabilities"):
                if not cls._replaces(name):
                    setattr(cls, name, _unknown_chances)

    @classmethod
    def _require_visible_settings(cls) -> None:
        """Refuse a subclass that defines a setting's name, since the core would not see it."""
        if cls is not cls._public.cls:
            for name in filter(cls._replaces, cls._public.keywords):
                raise TypeError(
                    f"{cls.__name__}.{name} hides the setting of that name, which the policy would "
                    f"not follow; rename it, or pass {name} to __init__ in its place"
                )

    @classmethod
    def _replaces(cls, name: str) -> bool:
        """Return whether this class's attribute is no longer the public class's original."""
        return getattr(cls, name, None) is not cls._public.original_methods.get(name)

    def _overrides(self, *names: str) -> bool:
        """Return whether a subclass, or the instance, has replaced one of these methods."""
        return any(name in getattr(self, "__dict__", ()) or self._replaces(name) for name in names)

    def _runs_in_core(self) -> bool:
        """Return whether a loop in the core plays as this policy's own methods would."""
        return not self._overrides("select", "update", "best_direction", "sample")

    # Copies, pickles and files

    def copy(self: P, *, seed: int | None = None) -> P:
        """Return an independent copy.

        Args:
            seed: Starts that seed's random stream in the copy. Without it, the copy continues this
                policy's stream if that has a seed, and otherwise draws its own random numbers.
        """
        duplicate = self.__deepcopy__({})
        if seed is not None:
            duplicate._reseed(_input.seed(seed))
        return duplicate

    def _reseed(self, seed: int) -> None:
        self._compiled.reseed(seed)

    def save(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the policy as an uncompressed `.npz` file, for `linucb.load`.

        Args:
            path: The file's exact name. If the write fails or is killed, an earlier file of that
                name stays whole. Or an open binary file, which is written from its position.

        Raises:
            TypeError: A subclass adds attributes or overrides methods, which the file would lose,
                and does not override `save`. Pickle keeps a subclass whole.
        """
        methods = [name for name in self._public.original_methods if not name.startswith("_")]
        lost = [*added_attributes(self, Policy), *filter(self._replaces, methods)]
        if lost and "save" not in lost:  # a subclass that overrides `save` may store them itself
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
        """Return all that is saved. docs/format.md gives the format."""
        sizes, state = self._compiled.state()
        return {
            "linucb_format": FORMAT,
            "class": self._public.cls.__name__,
            "sizes": sizes,
            "settings": self._compiled.settings(),
            "columns": {
                role: list(self._known_columns.get(role, ())) for role in contents.COLUMN_ROLES
            },
            "state": state,
        }

    def _restore_snapshot(self, saved: dict[str, Any]) -> None:
        """Become the policy of a snapshot.

        The snapshot may be damaged, so the core compares its sizes with the arrays' real lengths
        before it allocates anything.
        """
        contents.check_policy(saved, self._public.sizes, self._public.keywords)
        fields = {**saved["state"]}
        arrays = {
            name: contents.model_array(fields.pop(name, b""), name) for name in _core.model_arrays
        }
        lengths = [each.size for each in arrays.values()], fields.get("history_lengths", ())
        core = self._compile(saved["sizes"], saved["settings"], lengths)
        for name, array in arrays.items():
            for start, piece in npz.pieces(array):
                core.load_piece(name, start, piece)
        core.finish_loading(fields)
        columns = {role: tuple(map(str, names)) for role, names in saved.get("columns", {}).items()}
        self._attach(core, columns)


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
