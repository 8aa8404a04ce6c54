"""Giving each run its own random numbers, wherever a Python policy keeps its generators."""

import contextlib
import gc
import random
import secrets
import threading
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

_SHARING = threading.RLock()  # runs that draw from one generator take turns


@contextlib.contextmanager
def seeded(duplicate: Any, original: Any, seed: int) -> Iterator[Callable[[], None]]:
    """Seed the generators in a copy of a policy. Yield a call that seeds those it has made since.

    The first linucb policy gets `seed` itself, so that a wrapper plays as the bare policy does.
    Each generator gets its state back at the end, since the caller may hold it too, as a closure's.
    """
    held = _sources(duplicate)
    shared = held.keys() & _sources(original).keys() if held else set()

    def borrow(sources: list[Any], first_seed: int, may_be_shared: bool) -> None:
        if may_be_shared:
            stack.enter_context(_SHARING)
        for generator in filter(_is_generator, sources):
            stack.callback(generator.__setstate__, generator.__reduce__()[2])
        _reseed(sources, first_seed)

    def seed_newcomers() -> None:
        new = [source for key, source in _sources(duplicate).items() if key not in held]
        borrow(new, seed + len(held), may_be_shared=bool(new))

    own = sorted((held[key] for key in held if key not in shared), key=_is_generator)
    lent = [held[key] for key in held if key in shared and _is_generator(held[key])]
    with contextlib.ExitStack() as stack:
        borrow(own + lent, seed, may_be_shared=bool(lent))
        yield seed_newcomers


def renew_global_generators(policy: Any) -> None:
    """Seed afresh NumPy's and Python's global generators, and those of the policy's modules.

    Worker processes are given these in one state, and would repeat each other's draws.
    """
    modules = {id(f.__globals__): f.__globals__ for f in _parts(policy) if type(f) is FunctionType}
    values = [value for names in modules.values() for value in list(names.values())]
    kinds = np.random.Generator, np.random.RandomState, random.Random
    generators = [value for value in values if issubclass(type(value), kinds)]
    _reseed([*_sources([np.random.rand, random.random, generators]).values()], secrets.randbits(64))


def _parts(root: Any) -> Iterator[Any]:
    """Yield each object that `root` holds, depth first, with classes but without modules."""
    seen, stack = {}, [root]
    while stack:
        part = stack.pop()
        if id(part) in seen or issubclass(type(part), ModuleType):
            continue
        seen[id(part)] = part  # kept alive, so that no other object gets its id
        yield part
        if type(part) is FunctionType:
            stack += part.__closure__, part.__defaults__, part.__kwdefaults__
        elif type(part) is np.ndarray and part.dtype == object:
            stack += part.flat
        else:
            stack += gc.get_referents(part)


def _sources(root: Any) -> dict[int, Any]:
    """Return the generators and linucb policies that `root` holds, by their ids."""
    parts = list(_parts(root))
    kinds = set(filter(_reseeder, set(map(type, parts))))
    return {id(part): part for part in parts if type(part) in kinds}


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
