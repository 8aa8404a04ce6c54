"""The adapters that a release pickled still open, and go on as new ones do.

Each release wrote its adapters-VERSION.pickle from `trained`. Never write those files again.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linucb.compat import coba, contextualbandits, mabwiser, river
from skips import skip_on_this_platform

X = pd.DataFrame(np.sin(np.arange(1, 13) ** 2).reshape(4, 3), columns=["u", "v", "w"])
ARMS, R = ["a", "b", "c", "d"], [1.0, 0.0, 0.5, 2.0]
Policies = mabwiser.LearningPolicy


def mab(policy):
    adapter = mabwiser.MAB(ARMS, policy, seed=1)
    adapter.fit(["a", "b", "a", "b"], R, X)
    adapter.warm_start({"a": [1, 0], "b": [0, 1], "c": [1, 0.1], "d": [0.1, 1]}, 1.0)
    adapter.remove_arm("b")
    adapter.predict(X)
    return adapter


def go_on_mab(adapter):
    adapter.add_arm("e")
    adapter.partial_fit(["c", "e", "a", "e"], R, X)
    return [list(row.values()) for row in adapter.predict_expectations(X)]


def online(cls):
    adapter = cls(ARMS, random_state=1).fit(X, ["a", "b", "a", "d"], R).drop_arm(1)
    adapter.predict(X)
    return adapter


def go_on_online(adapter):
    adapter.add_arm("e").drop_arm(1).partial_fit(X, ["e", "a", "e", "d"], R)
    assert adapter.choice_names.tolist() == ["a", "d", "e"]
    return adapter.decision_function(X)


def disjoint():
    adapter = river.LinUCBDisjoint(alpha=2, beta=3, seed=1)
    adapter.update("b", {"u": 1, "v": 2}, 3.0)
    adapter.pull(ARMS, {"u": 1})
    return adapter


def go_on_disjoint(adapter):
    adapter.update("a", {"w": 1, "u": 2}, 1.0)
    pulls = [ARMS.index(adapter.pull(ARMS, {name: -1})) for name in "uvw"]
    return pulls + [value for row in adapter.coefficients.values() for value in row.values()]


def learner(context):
    adapter = coba.LinUCBLearner(features=[2, "a", "xxa"])
    adapter.learn(context, [1, 2], 1.0, None)
    return adapter


def go_on_learner(context):
    def go_on(adapter):
        adapter.learn(context, [3, -1], 2.0, None)
        action, chance = adapter.predict(context, [[0, 1], [1, 0], [1, 0]])
        return [*action, chance, *adapter.coefficients.values()]

    return go_on


CASES = {
    "MAB LinUCB": (lambda: mab(Policies.LinUCB(0.5, 2)), go_on_mab),
    "MAB LinTS": (lambda: mab(Policies.LinTS(0.5, scale=True)), go_on_mab),
    "MAB LinGreedy": (lambda: mab(Policies.LinGreedy(0.5)), go_on_mab),
    "online LinUCB": (lambda: online(contextualbandits.LinUCB), go_on_online),
    "online LinTS": (lambda: online(contextualbandits.LinTS), go_on_online),
    "River": (disjoint, go_on_disjoint),
    "Coba dense": (lambda: learner([1, 2]), go_on_learner([2, -1])),
    "Coba named": (lambda: learner({"u": 1}), go_on_learner({"u": 2, "v": "k"})),
}


def trained():
    """Each is pickled apart, since River's needs River."""
    return {name: pickle.dumps(make()) for name, (make, _) in CASES.items()}


@pytest.mark.parametrize("version", ["1.0.0", "2.0.0"])
@pytest.mark.parametrize("name", CASES)
def test_a_released_pickle_goes_on_as_a_new_adapter_does(name, version):
    if name == "River":
        pytest.importorskip("river", reason="needs the `peers` extra")
    saved = pickle.loads(Path(__file__).with_name(f"adapters-{version}.pickle").read_bytes())
    if b"numpy.random" in saved[name] and np.__version__.startswith("1."):
        skip_on_this_platform("NumPy 1 cannot open a generator that NumPy 2 pickled")
    make, go_on = CASES[name]
    assert_allclose(go_on(pickle.loads(saved[name])), go_on(make()), rtol=0, atol=1e-12)
