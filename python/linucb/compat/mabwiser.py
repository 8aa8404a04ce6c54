"""MABWiser's `MAB`. Its linear policies run on linucb, and any other is handed to MABWiser."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _input
from .._core import Quantity
from .._policies.disjoint import DisjointLinUCB
from .._types import Floats
from . import _arms, _checks, _mab_models, _mab_policies, _neighbours, _scaler, _unseeded
from ._mab_policies import LinGreedy, LinTS

if TYPE_CHECKING:
    from ._mab_policies import LearningPolicy, NeighborhoodPolicy

    _Base = object
else:
    try:
        from mabwiser.mab import MAB as _Base  # its Simulator takes only subclasses
        from mabwiser.mab import LearningPolicy, NeighborhoodPolicy
    except ImportError:
        from ._mab_policies import LearningPolicy, NeighborhoodPolicy

        _Base = object

__all__ = ["MAB", "LearningPolicy", "NeighborhoodPolicy"]

# Programs import these names from MABWiser for their annotations.
Arm = Num = LearningPolicyType = NeighborhoodPolicyType = Any


class MAB(_Base):
    """MABWiser 2.7.4's `MAB`: a ridge regression for each arm, without an intercept.

    `LearningPolicy.LinUCB`, `LinGreedy` and `LinTS` run on linucb, with `scale` and `warm_start`,
    and in MABWiser's `Simulator`. The first arm wins ties. With any other policy, or with a
    neighbourhood policy, the result is MABWiser's own `MAB`, which is no instance of this class.
    Such a policy is refused if MABWiser is not installed, and by a subclass.

    The answers differ from MABWiser's in these ways:

    - An untrained arm has the width ‖x‖/√λ. MABWiser's is λ times that.
    - `LinTS` has another random stream, and draws the arms independently, so it explores more.
      MABWiser's draws for different arms are almost perfectly correlated.
    - Boolean, integer and float32 contexts are read as float64. MABWiser forms XᵀX in their type.
    - A decision that MABWiser would skip may be refused, as `fit` describes.
    - Labels of mixed types come back as they were given.

    `_imp.arm_to_model[arm]` has MABWiser's `beta`, `A`, `A_inv`, `Xty` and `scaler`. They are
    read-only, and the model follows the arm as it learns. Mab2Rec and ALNS import `MAB` themselves,
    so assign this class to the `MAB` of the module `mab2rec.rec` or `alns.select.MABSelector`.

    Args:
        arms: A list of distinct, hashable labels.
        learning_policy: The settings, from `LearningPolicy`.
        neighborhood_policy: `None`, or a policy for MABWiser's own `MAB`.
        seed: Fixes the draws of `LinTS`, and gives `LinGreedy` MABWiser's own choices.
        n_jobs: Has no effect.
        backend: Has no effect.
    """

    is_contextual = True
    _generator: np.random.Generator | None = None  # LinTS and LinGreedy have one, if seeded
    _removed: frozenset[Hashable] = frozenset()  # arms whose rows a log may still hold

    def __init__(
        self,
        arms: list[Any],
        learning_policy: Any,
        neighborhood_policy: Any = None,
        seed: int | None = 123456,
        n_jobs: int = 1,
        backend: str | None = None,
    ) -> None:
        kind = type(learning_policy).__name__
        if neighborhood_policy is not None or kind not in _mab_policies.LINEAR:
            self._hand_over(arms, learning_policy, neighborhood_policy, seed, n_jobs, backend)
            return
        if not isinstance(arms, list):
            raise TypeError(f"arms must be a list, got {type(arms).__name__}")
        self._policy = _mab_policies.checked(learning_policy)
        if not (seed is None or isinstance(seed, int | np.integer)):
            raise _input.wrong_type("seed", "an integer or None", type(seed).__name__)
        if kind != "LinUCB" and seed is not None:
            self._generator = np.random.default_rng(seed)
        self.seed, self.n_jobs, self.backend = seed, n_jobs, backend
        self._arms = _arms.Arms(arms)
        self._model: DisjointLinUCB | None = None
        self._scaler: _scaler.Scaler | None = None
        self._columns: _checks.Columns = None
        self._borrowers: set[int] = set()  # codes of warm-started arms with no row of their own

    def _hand_over(self, arms: Any, learning: Any, neighborhood: Any, *rest: Any) -> None:
        """Turn this object into MABWiser's own MAB, which has the policies that we lack."""
        if _Base is object or type(self) is not MAB:
            why = "MABWiser is not installed" if _Base is object else "this is a subclass"
            if neighborhood is not None:
                raise ValueError(f"neighborhood_policy needs MABWiser's own MAB, but {why}")
            ours = ", ".join(_mab_policies.LINEAR)
            raise TypeError(f"learning_policy must be one of {ours}, as {why}; got {learning!r}")
        original: Any = _Base
        self.__class__ = original
        original.__init__(self, arms, learning, neighborhood, *rest)

    @property
    def arms(self) -> list[Any]:
        """The labels, in a read-only list. To change them, use `add_arm` and `remove_arm`."""
        return _mab_models.ArmList(self._arms.codes)

    @property
    def cold_arms(self) -> list[Any]:
        """The arms that are neither trained nor warm-started."""
        if self._model is None:
            return list(self.arms)
        return [arm for arm, rows in zip(self.arms, self._model.rounds, strict=True) if not rows]

    @property
    def coefficients(self) -> dict[Any, Floats]:
        """Each arm's θ̂, or `{}` before `fit`. With `scale`, it is for standardised contexts."""
        return self._arms.coefficients(self._model)

    @property
    def learning_policy(self) -> Any:
        """The `LearningPolicy` that was given."""
        return getattr(LearningPolicy, type(self._policy).__name__)(*self._policy)

    @property
    def neighborhood_policy(self) -> None:
        """Always `None`."""

    @property
    def _is_initial_fit(self) -> bool:  # Mab2Rec and ALNS read it
        return self._model is not None

    @property
    def _imp(self) -> SimpleNamespace:
        return SimpleNamespace(arm_to_model=_mab_models.ArmModels(self))

    def add_arm(self, arm: Any, binarizer: None = None) -> None:
        """Add an untrained arm. A `binarizer` is refused."""
        _checks.refuse(binarizer=binarizer is not None)
        code = self._arms.add(arm, self._model)
        if self._scaler:
            self._scaler.add(code)

    def remove_arm(self, arm: Any) -> None:
        """Remove an arm and its model. Its rows in any later log are skipped."""
        code, label = self._arms.remove(arm, self._model)
        self._removed |= {label}
        self._borrowers.discard(code)
        if self._scaler:
            self._scaler.remove(code)

    def fit(self, decisions: Any, rewards: ArrayLike, contexts: ArrayLike | None = None) -> None:
        """Start afresh from these rows.

        Two kinds of row are skipped: those of a removed arm, and those of another item, whose ID is
        an integer or a string as the arms' are.

        Args:
            decisions: The arms that were played, (n,).
            rewards: Their rewards, (n,).
            contexts: Their contexts, (n, d). A Series is one row, or else one feature's column.

        Raises:
            ValueError: If a decision is missing, is another type or spelling of an arm, such as
                `"1"` for `1`, or is a float to which several arms round. Also if no decision is or
                was an arm.
        """
        x, columns = _rows(contexts, None, None, decisions)
        alpha = getattr(self._policy, "alpha", 0)
        model = self._arms.new_model(x.shape[1], alpha, self._policy.l2_lambda)
        scaler = None
        if self._policy.scale:
            scaler = _scaler.Scaler(list(self._arms.labels), model.dim)
        self._learn(model, scaler, decisions, rewards, contexts, x)
        self._model, self._scaler, self._columns, self._borrowers = model, scaler, columns, set()

    def partial_fit(
        self, decisions: Any, rewards: ArrayLike, contexts: ArrayLike | None = None
    ) -> None:
        """Learn more rows, which are as in `fit`."""
        if self._model is None:
            self.fit(decisions, rewards, contexts)
            return
        x, columns = _rows(contexts, self._model.dim, self._columns, decisions)
        self._learn(self._model, self._scaler, decisions, rewards, contexts, x)
        self._columns = columns

    def predict(self, contexts: ArrayLike | None = None) -> Any:
        """Return the best arm for (1, d) contexts, or a list of arms for (n, d).

        Raises:
            RuntimeError: Before the first `fit` or `partial_fit`.
        """
        model, x = self._fitted(contexts)
        if not isinstance(self._policy, LinTS | LinGreedy) and self._scaler is None:
            labels: Any = self._arms.labels
            best = model.select(x)  # quicker than scoring every arm
        else:
            labels, best = self.arms, self._scores(model, x).argmax(axis=1)
        arms = [_arms.plain(labels[i]) for i in best.tolist()]
        return arms[0] if len(arms) == 1 else arms

    def predict_expectations(self, contexts: ArrayLike | None = None) -> Any:
        """Return the scores behind `predict`: `{arm: score}`, or a list of those for n contexts."""
        scores = self._scores(*self._fitted(contexts)).tolist()
        tables = [dict(zip(self._arms.codes, row, strict=True)) for row in scores]
        return tables[0] if len(tables) == 1 else tables

    def warm_start(self, arm_to_features: Mapping[Any, Any], distance_quantile: float) -> None:
        """Give each cold arm a copy of the nearest trained arm's model, if that is near enough.

        Of equally near arms, the first is taken.

        Args:
            arm_to_features: A feature vector for every arm. Distance is 1 − their cosine.
            distance_quantile: Sets the reach, as this quantile of all the arms' distances to their
                nearest other arm.
        """
        _checks.require_fraction(distance_quantile, "distance_quantile")
        if not isinstance(arm_to_features, Mapping):
            raise TypeError(f"arm_to_features must be a dict, got {type(arm_to_features).__name__}")
        if odd := set(arm_to_features) ^ set(self._arms.codes):
            raise ValueError(f"arm_to_features must have exactly the arms; these differ: {odd}")
        rows = [arm_to_features[arm] for arm in self.arms]
        features = _input.shaped(rows, "arm_to_features", "(K, d)").astype(np.float64)
        # Rows that are Series must have their labels in one order.
        _input.align(_input.Input(rows, "arm_to_features", "(n, K)", rows))
        _checks.require_finite(features, "arm_to_features")
        if self._model is None:
            return
        codes = list(self._arms.labels)
        cold = self._model.rounds == 0
        trained = ~cold & ~np.isin(codes, list(self._borrowers))
        sources, targets = _neighbours.nearest_trained(features, trained, cold, distance_quantile)
        copies = {codes[to]: codes[source] for source, to in zip(sources, targets, strict=True)}
        self._model._compiled.copy_arms(sources, targets)
        self._borrowers.update(copies)
        if self._scaler:
            self._scaler.commit({to: self._scaler.moments[source] for to, source in copies.items()})

    def _learn(
        self,
        model: DisjointLinUCB,
        scaler: _scaler.Scaler | None,
        decisions: Any,
        rewards: ArrayLike,
        contexts: Any,
        x: Floats,
    ) -> None:
        """Learn into this model and scaler. `x` is `contexts`, as `_rows` has read it."""
        labels, y = _checks.read_log(len(x), decisions, "decisions", rewards, "rewards")
        if len(x) == 1 and _input.is_series(contexts):  # its index names the features
            contexts = x
        _checks.align_rows(decisions=decisions, rewards=rewards, contexts=contexts)
        codes = self._arms.find(labels, "decisions", self._removed)
        if scaler or -1 in codes:  # the core would check other values, or other row numbers
            _checks.require_finite(x, "contexts")
            _checks.require_finite(y, "rewards")
        if -1 in codes:
            known = np.array(codes) >= 0
            codes, x, y = [code for code in codes if code >= 0], x[known], y[known]
        if scaler:
            x, moments = scaler.training_rows(codes, x)
        model.update(codes, x, y)
        if scaler:
            scaler.commit(moments)
        if self._borrowers:
            self._borrowers.difference_update(codes)

    def _fitted(self, contexts: Any) -> tuple[DisjointLinUCB, Floats]:
        """Return the model, and the contexts to predict for, (n, d)."""
        if self._model is None:
            raise RuntimeError("call fit or partial_fit before predicting")
        return self._model, _rows(contexts, self._model.dim, self._columns)[0]

    def _scores(self, model: DisjointLinUCB, x: Floats) -> Floats:
        """Return (n, K): the upper bounds, a draw from each posterior, or LinGreedy's scores."""
        policy = self._policy
        if not isinstance(policy, LinTS | LinGreedy):
            return self._query(model, Quantity.ucb, x)
        generator = self._generator or _unseeded.generator()
        scores = self._query(model, Quantity.mean, x)
        if isinstance(policy, LinTS):  # ⟨x, θ⟩ is normal, so θ itself is not drawn
            widths = self._query(model, Quantity.width, x)
            scores += policy.alpha * widths * generator.standard_normal(scores.shape)
        else:  # LinGreedy draws in MABWiser's order, so that a seed gives its choices
            explores = generator.random(len(scores)) < policy.epsilon
            if count := np.count_nonzero(explores):
                scores[explores] = generator.random((count, scores.shape[1]))
        return scores

    def _query(self, model: DisjointLinUCB, quantity: Quantity, x: Floats) -> Floats:
        """Return a quantity for each row and arm. With `scale`, each arm standardises the rows."""
        if self._scaler is None:
            return _arms.score(model, quantity, x)
        _checks.require_finite(x, "contexts")
        blocks = self._scaler.blocks_by_arm(x)
        return np.concatenate([_arms.score(model, quantity, b, per_arm=True) for b in blocks])


def _rows(
    contexts: Any, dim: int | None, columns: _checks.Columns, decisions: Any = ()
) -> tuple[Floats, _checks.Columns]:
    """Return (n, d) and the feature names. A Series is one row, or else one feature's column."""
    if contexts is None:
        raise ValueError("contexts are required: the linear policies are contextual")
    x = _input.dense_doubles(contexts, "contexts")
    if x.ndim == 1 and _input.is_series(contexts):
        x, contexts = (x[:, None], None) if dim == 1 or len(decisions) > 1 else (x[None], contexts)
    return x, _checks.check_contexts(x, contexts, "contexts", dim, columns)
