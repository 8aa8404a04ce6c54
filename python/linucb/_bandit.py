"""The environments that `simulate` plays against."""

from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from linucb import _core, _inputs, _subclasses
from linucb._arm_set import ArmSet, arm_set_for
from linucb._facade import link_of
from linucb._types import Floats


def _reading(read: Any, doc: str) -> Any:
    return property(read, doc=doc)


def _offer(offer: Any) -> int | None:
    return None if offer is None else _inputs.integer(offer, "offer")


def _compile(arms: ArmSet | None, theta: Any, noise: Any, offer: Any) -> Any:
    _, core, names = (None, None, ()) if arms is None else link_of(arms)
    truth = _inputs.shaped(theta, "theta", [1], "(d,)")
    if _inputs.is_reordering(names, _inputs.column_names(theta, "theta")):
        raise ValueError("theta must be in the order of the columns of arms")
    return _core.Bandit(core, truth, _inputs.number(noise, "noise"), _offer(offer))


class LinearBandit:
    """Arm x pays ⟨x, theta⟩ plus normal noise with standard deviation `noise`.

    `arms` is (K, d) or an ArmSet, and `theta` is (d,). With `offer`, each round shows that many of
    the arms, drawn afresh without replacement. It is immutable.
    """

    __slots__ = ("_arms", "_compiled")
    arms: ArmSet | None = _reading(lambda self: self._arms, "The arms, or None for the ball.")
    theta: Floats = _reading(lambda self: self._compiled.theta(), "θ*, (d,).")
    dim: int = _reading(lambda self: len(self.theta), "The number of features.")
    noise: float = _reading(lambda self: self._compiled.noise(), "The noise's standard deviation.")
    offer: int | None = _reading(lambda self: self._compiled.offer(), "Arms shown in each round.")
    max_gap: float = _reading(lambda self: self._compiled.max_gap(), "Best mean less the worst.")

    def __init__(
        self, arms: ArrayLike, theta: ArrayLike, noise: float = 0.1, *, offer: int | None = None
    ) -> None:
        self._arms: ArmSet | None = arms if isinstance(arms, ArmSet) else ArmSet(arms)
        self._compiled = _compile(self._arms, theta, noise, offer)

    @classmethod
    def _for(cls, compiled: Any) -> "LinearBandit":
        bandit = cls.__new__(cls)
        bandit._arms = None if compiled.arms() is None else arm_set_for(compiled.arms())
        bandit._compiled = compiled
        return bandit

    @classmethod
    def random(
        cls, n_arms: int, dim: int, noise: float = 0.1, seed: int = 0, *, offer: int | None = None
    ) -> "LinearBandit":
        """Return a bandit whose arms and theta are uniform on the unit sphere."""
        sizes = _inputs.integer(n_arms, "n_arms"), _inputs.integer(dim, "dim")
        rest = _inputs.number(noise, "noise"), _inputs.seed(seed), _offer(offer)
        return cls._for(_core.Bandit.random(*sizes, *rest))

    @classmethod
    def ball(cls, theta: ArrayLike, noise: float = 0.1) -> "LinearBandit":
        """Return the bandit in which every unit vector is an arm. `theta` is (d,)."""
        return cls._for(_compile(None, theta, noise, None))

    if not TYPE_CHECKING:  # which would then accept any attribute

        def __getattr__(self, name: str) -> Any:
            if name in LinearBandit.__slots__:
                raise TypeError("__init__ was never called")
            return object.__getattribute__(self, name)

    def __getstate__(self) -> tuple[Any, ...]:
        core, attributes = self._compiled, _subclasses.attributes(self, LinearBandit)
        return self._arms, core.theta(), core.noise(), core.offer(), attributes

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        own = {"_arms": state[0], "_compiled": _compile(*state[:4])}
        attributes = state[4] if len(state) > 4 else {}  # a pickle may lack them
        _subclasses.set_attributes(self, own | attributes)

    def __repr__(self) -> str:
        arms = "the unit ball" if self.arms is None else f"{len(self.arms):,} arms"
        offer = "" if self.offer is None else f", offer={self.offer}"
        return f"<LinearBandit on {arms}, dim={self.dim}, noise={self.noise:g}{offer}>"
