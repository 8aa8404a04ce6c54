"""Giving each run its own random numbers, wherever a Python policy keeps its generators.

A deep copy of a policy has generators in the same state, so all its runs would draw alike. A source
of random numbers is a generator or a linucb policy. They are found by following references.
"""

import contextlib
import gc
import itertools
import random
import secrets
import threading
from collections.abc import Callable, Container, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_SHARING = threading.RLock()  # runs that draw from one generator take turns


class Seeder:
    """Seeds the sources that each copy of one policy holds."""

    def __init__(self, policy: Any) -> None:
        self.original = _parts(policy)
        self.shared: list[Any] | None = None  # generators that a copy holds too, as in a closure

    @contextlib.contextmanager
    def seeded(self, duplicate: Any, seed: int) -> Iterator[Callable[[], None]]:
        """Seed a copy. Yield a call that seeds the sources that the copy has gained since.

        The first linucb policy gets `seed` itself, so that a wrapper plays as the bare policy does.
        Each generator gets its state back at the end, since the caller may hold it too.
        """
        if self.shared is None:  # what the copies share may be large, so it is searched once
            reached = _sources(_parts(duplicate))
            self.shared = [s for s in reached if id(s) in self.original and _is_generator(s)]
        held = sorted(_sources(_parts(duplicate, self.original)), key=_is_generator) + self.shared

        def borrow(sources: list[Any], first_seed: int) -> None:
            for generator in filter(_is_generator, sources):
                stack.callback(generator.__setstate__, generator.__reduce__()[2])
            _reseed(sources, first_seed)

        def seed_newcomers() -> None:
            known = set(map(id, held))
            new = [s for s in _sources(_parts(duplicate, self.original)) if id(s) not in known]
            # A new source may be the caller's own, so it is locked, and restored at the end. A
            # linucb policy without a seed is left alone, since its draws are its own already.
            new = [s for s in new if _is_generator(s) or s.seed is not None]
            if new:
                stack.enter_context(_SHARING)
            for policy in itertools.filterfalse(_is_generator, new):
                stack.callback(policy._reseed, policy.seed)
            borrow(new, seed + len(held))

        with contextlib.ExitStack() as stack:
            if self.shared:
                stack.enter_context(_SHARING)
            borrow(held, seed)
            yield seed_newcomers


def renew_global_generators(policy: Any) -> None:
    """Seed afresh NumPy's and Python's global generators, and those of the policy's modules.

    Worker processes are given these in one state, and would repeat each other's draws.
    """
    functions = [part for part in _parts(policy).values() if type(part) is FunctionType]
    modules = {id(function.__globals__): function.__globals__ for function in functions}
    values = [value for names in modules.values() for value in list(names.values())]
    kinds = np.random.Generator, np.random.RandomState, random.Random
    generators = [value for value in values if issubclass(type(value), kinds)]
    _reseed(_sources(_parts([np.random.rand, random.random, generators])), secrets.randbits(64))


def _parts(root: Any, skip: Container[int] = ()) -> dict[int, Any]:
    """Return each object that `root` holds, by its id. Modules and the ids in `skip` end a path."""
    parts: dict[int, Any] = {}
    stack = [root]
    while stack:
        part = stack.pop()
        if id(part) in parts or id(part) in skip or issubclass(type(part), ModuleType):
            continue
        parts[id(part)] = part
        if type(part) is FunctionType:
            stack += part.__closure__, part.__defaults__, part.__kwdefaults__
        elif type(part) is np.ndarray and part.dtype == object:
            stack += part.flat
        else:
            stack += gc.get_referents(part)
    return parts


def _sources(parts: dict[int, Any]) -> list[Any]:
    """Return the sources of random numbers among these objects."""
    kinds = set(filter(_reseeder, set(map(type, parts.values()))))
    return [part for part in parts.values() if type(part) in kinds]


def _is_generator(source: Any) -> bool:
    """Whether a source of random numbers is a generator, and not a linucb policy."""
    return not hasattr(source, "select")


def _reseed(sources: list[Any], seed: int) -> None:
    for i, source in enumerate(sources):  # each kind hashes its seed, so neighbours are independent
        _reseeder(type(source))(source, (seed + i) % 2**64)


def _reseeder(cls: Any) -> Any:
    """Return the function that seeds an object of this class in place, or None.

    A NumPy Generator needs none, since all its state is in its BitGenerator.
    """
    if issubclass(cls, np.random.BitGenerator | np.random.SeedSequence):
        return lambda bits, seed: bits.__setstate__(cls(seed).__reduce__()[2])
    if issubclass(cls, np.random.RandomState):  # beside its BitGenerator, it keeps a spare normal
        return lambda rng, seed: rng.set_state(rng.get_state(legacy=False) | {"has_gauss": 0})
    if issubclass(cls, random.Random) and not issubclass(cls, random.SystemRandom):
        return cls.seed
    if any(str(base.__module__).startswith("linucb.") for base in cls.__mro__):
        return getattr(cls, "_reseed", None)
    return cls.manual_seed if (cls.__module__, cls.__name__) == ("torch._C", "Generator") else None
