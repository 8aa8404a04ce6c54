"""Read-only views of a `MAB`'s arms and models, where MABWiser's users look for them."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from .._types import Floats


class ArmList(list[Any]):
    """A list that refuses to be changed, since a change would not reach the `MAB`."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("mab.arms is read-only; call add_arm or remove_arm, or take list(mab.arms)")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class Standardiser(NamedTuple):
    """An arm's model sees (x − mean_)/scale_. The names are scikit-learn's."""

    mean_: Floats
    scale_: Floats

    def transform(self, X: ArrayLike) -> Floats:
        """Return the contexts as the arm's model sees them."""
        return (_input.dense_doubles(X, "X") - self.mean_) / self.scale_


@dataclass(frozen=True)
class ArmModel:
    """One arm's ridge regression, as it is when it is read. Before `fit`, each reading is None."""

    _mab: Any
    _code: int

    @property
    def beta(self) -> Floats | None:
        """θ̂."""
        return self._read(lambda core: core.theta(self._code))

    @property
    def A(self) -> Floats | None:
        """V = λI + XᵀX. O(d³)."""
        return self._read(lambda core: core.gram(self._code))

    @property
    def A_inv(self) -> Floats | None:
        """V⁻¹. O(d³)."""
        return self._read(lambda core: np.linalg.inv(core.gram(self._code)))

    @property
    def Xty(self) -> Floats | None:
        """Xᵀy = Vθ̂. O(d³)."""
        return self._read(lambda core: core.gram(self._code) @ core.theta(self._code))

    @property
    def scaler(self) -> Standardiser | None:
        """The arm's standardiser, or None unless the policy has `scale=True`."""
        if self._mab._scaler is None:
            return None
        own, dim = self._mab._scaler.moments[self._code], self._mab._model.dim
        return Standardiser(np.broadcast_to(own.mean, dim), np.broadcast_to(own.scale, dim))

    def _read(self, reading: Callable[[Any], Floats]) -> Floats | None:
        """Return a reading of the core as a read-only array, since a write would be lost."""
        if self._mab._model is None:
            return None
        values = reading(self._mab._model._compiled)
        values.setflags(write=False)
        return values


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
