# Types for the compiled core, which takes only what _inputs.py has converted.
from collections.abc import Callable
from typing import Any, ClassVar

from linucb._types import Floats, Ints, Label

version: str
compiler: str
eigen_version: str

def get_num_threads() -> int: ...
def set_num_threads(n: int, /) -> None: ...
def instruction_set() -> str: ...
def instruction_sets() -> list[str]: ...
def is_native_array(value: object, /) -> bool: ...
def are_native_integers(values: object, /) -> bool: ...
def __getattr__(name: str) -> Any: ...  # the other classes, and the makers of fast methods

class Policy:
    dim: int
    members: int
    rounds: Callable[[], Ints]
    radii: Callable[[], Floats]
    thetas: Callable[[], Floats]
    shared_theta: Callable[[], Floats]
    cholesky: Callable[[], Floats]
    gram: Callable[[], Floats]
    log_det_ratio: Callable[[], float]
    shared_dim: Callable[[], int]
    arms: Callable[[], list[Label]]
    select_row: Callable[..., int]
    top_rows: Callable[..., Ints]
    select_each: Callable[..., Ints]
    evaluate_arms: Callable[..., Floats]
    sample: Callable[[], Floats]
    best_direction: Callable[[float], Floats]
    optimistic_theta: Callable[..., Floats]
    contains: Callable[..., bool]
    def __init__(self, *arguments: Any) -> None: ...
    def __getattr__(self, name: str) -> Any: ...

class Bandit:
    arms: Callable[[], Any]
    theta: Callable[[], Floats]
    noise: Callable[[], float]
    offer: Callable[[], int | None]
    max_gap: Callable[[], float]
    random: ClassVar[Callable[..., Bandit]]
    def __init__(self, *arguments: Any) -> None: ...
