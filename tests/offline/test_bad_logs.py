"""`evaluate` and `replay` name what is wrong with a log, or with the policy to judge."""

import numpy as np
import pytest

import linucb
from linucb import DisjointLinUCB, LinUCB, evaluate, replay


class Stubborn(DisjointLinUCB):
    def select(self, context):
        return 1


BOTH = [
    ({"actions": [0, 5]}, KeyError, "every arm in actions, but there is no arm 5"),
    ({"actions": [0]}, ValueError, "actions must have 2 values"),
    ({"rewards": [1, 1, 1]}, ValueError, "rewards must have 2 values"),
    ({"rewards": [1, np.inf]}, ValueError, "rewards must be finite, got inf in row 1"),
    ({"propensities": [0.5, 0]}, ValueError, r"\(0, 1\], got 0 in row 1"),
    ({"propensities": [50, 50]}, ValueError, r"\(0, 1\], got 50 in row 0"),
    ({"propensities": [1]}, ValueError, "propensities must have 2 values"),
    ({"contexts": [[1], [np.nan]]}, ValueError, "contexts must be finite, got NaN in row 1"),
    ({"contexts": [[1, 1]] * 2}, ValueError, "contexts must have 1 features"),
    ({"policy": Stubborn(1, 2)}, TypeError, "overrides select"),
    ({"rewards": [1, np.nan]}, ValueError, "rewards must be finite, got NaN in row 1"),
    ({"propensities": [1.1, 1]}, ValueError, r"\(0, 1\], got 1.1 in row 0"),
    ({"propensities": None}, ValueError, "needs the propensities"),
    ({"propensities": 2}, ValueError, r"\(0, 1\], got 2 in row 0"),
]
EVALUATE = [
    ({"rewards": [1, 1e300]}, ValueError, "could overflow"),
    ({"contexts": np.empty((0, 1))}, ValueError, "no rows"),
    ({"contexts": None}, TypeError, "contexts may be None only"),
    ({"method": "dm"}, ValueError, "method must be one of"),
    ({"level": 95}, ValueError, "level must be"),
    ({"available": [[True, True], [False, False]]}, ValueError, "no arm to choose in row 1"),
    ({"available": [True]}, ValueError, "available must have shape"),
    ({"shared": np.ones((2, 2, 1))}, ValueError, "shared applies only"),
    ({"arms": np.eye(2)}, ValueError, "arms applies only"),
    ({"policy": linucb.HybridLinUCB(1, 1, 2)}, TypeError, "needs shared"),
    ({"policy": linucb.reference.LinUCB(1)}, TypeError, "must be one of linucb's own"),
    ({"policy": LinUCB(1)}, ValueError, r"must have shape \(n, K, d\)"),
    ({"policy": [[1, 0], [0.5, 0.4]]}, ValueError, "do not add up to 1, in row 1"),
    ({"policy": [[2, -1], [1, 0]]}, ValueError, "negative probability, in row 0"),
    ({"policy": np.eye(2), "available": [True, False]}, ValueError, "not available, in row 1"),
    ({"policy": np.eye(2), "actions": [0, -1]}, ValueError, "from 0 to 1, got -1 in row 1"),
    ({"policy": np.eye(2), "actions": ["a", "b"]}, TypeError, "for labels, pass .* DataFrame"),
    ({"policy": np.eye(3)}, ValueError, "contexts must cover the log's 3 rows"),
]
REPLAY = [
    ({"actions": [1, 1]}, linucb.LogError, "no row was kept"),
    ({"contexts": np.empty((0, 1)), "actions": [], "rewards": []}, ValueError, "no rows"),
    ({"min_propensity": 0.6}, linucb.LogError, "a chance of at most 0.5; lower it"),
    ({"min_propensity": 0}, ValueError, "min_propensity must be above 0"),
    ({"policy": linucb.VectorLinUCB(1, 2)}, TypeError, "must be a LinUCB, LinTS, Disjoint"),
    ({"policy": LinUCB(1)}, ValueError, r"must have shape \(n, K, d\); or"),
]

GOOD = {"policy": DisjointLinUCB(1, 2, alpha=1), "contexts": [[1], [1]], "rewards": [1, 1]}


@pytest.mark.parametrize(("change", "error", "message"), BOTH + EVALUATE)
def test_evaluate(change, error, message):
    with pytest.raises(error, match=message):
        evaluate(**GOOD | {"actions": [0, 1], "propensities": [0.5, 0.5]} | change)


@pytest.mark.parametrize(("change", "error", "message"), BOTH + REPLAY)
def test_replay(change, error, message):
    with pytest.raises(error, match=message):
        replay(**GOOD | {"actions": [0, 0], "propensities": 0.5} | change)
