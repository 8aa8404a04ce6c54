"""A read-only view of a `MAB`'s models, where MABWiser's users look for them."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linucb._input import convert as _inputs
from linucb._policies.base import compiled
from linucb._types import Floats


class Standardiser(NamedTuple):
    """An arm's model sees (x − mean_)/scale_. The names are scikit-learn's."""

    mean_: Floats
    scale_: Floats

    def transform(self, X: ArrayLike) -> Floats:
        """Return the contexts as the arm's model sees them."""
        return (_inputs.dense_doubles(X, "X") - self.mean_) / self.scale_


def _read_only(values: Floats) -> Floats:
    values.setflags(write=False)
    return values


@dataclass(frozen=True)
class ArmModel:
    """One arm's ridge regression, as it is when it is read. Before `fit`, each reading is None."""

    _mab: Any
    _code: int

    @property
    def beta(self) -> Floats | None:
        """θ̂."""
        model = self._mab._model
        return None if model is None else _read_only(compiled(model).theta_of(self._code))

    @property
    def A(self) -> Floats | None:
        """V = λI + XᵀX. O(d³)."""
        model = self._mab._model
        return (
            None
            if model is None
            else _read_only(compiled(model).gram_of(self._code).reshape(model.dim, -1))
        )

    @property
    def A_inv(self) -> Floats | None:
        """V⁻¹. O(d³)."""
        gram: Any = self.A
        return None if gram is None else _read_only(np.linalg.inv(gram))

    @property
    def Xty(self) -> Floats | None:
        """Xᵀy. O(d³)."""
        gram: Any = self.A
        return None if gram is None else _read_only(gram @ self.beta)

    @property
    def scaler(self) -> Standardiser | None:
        """None unless the policy has `scale=True`."""
        if self._mab._scaler is None:
            return None
        own, dim = self._mab._scaler.moments[self._code], self._mab._model.dim
        return Standardiser(np.broadcast_to(own.mean, dim), np.broadcast_to(own.scale, dim))


class ArmModels(Mapping[Hashable, ArmModel]):
    """The models by arm."""

    def __init__(self, mab: Any) -> None:
        self._mab = mab
        self._codes: dict[Hashable, int] = mab._arms.codes

    def __getitem__(self, arm: Hashable) -> ArmModel:
        return ArmModel(self._mab, self._codes[arm])

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._codes)

    def __len__(self) -> int:
        return len(self._codes)


class Implementation(NamedTuple):
    """What `MAB._imp` gives."""

    arm_to_model: ArmModels
