"""Libraries that are built on MABWiser make the same decisions on our MAB."""

import importlib

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from linucb.compat.mabwiser import MAB, LearningPolicy

POLICIES = {
    "LinUCB": lambda: LearningPolicy.LinUCB(alpha=0.8),
    "LinGreedy": lambda: LearningPolicy.LinGreedy(epsilon=0.2),
    "UCB1": lambda: LearningPolicy.UCB1(),
}


def on_both(monkeypatch, client, name, program):
    """Return what a program gives on the original, and on ours, set up as MAB's docstring says."""
    pytest.importorskip(client.partition(".")[0], reason="needs the `peers` extra")
    _, theirs = program(POLICIES[name]())
    monkeypatch.setattr(importlib.import_module(client), "MAB", MAB)
    mab, ours = program(POLICIES[name]())
    assert isinstance(mab, MAB) == name.startswith("Lin")
    return ours, theirs


def recommend(policy):
    from mab2rec import BanditRecommender

    rng = np.random.default_rng(1)
    users = pd.DataFrame(rng.normal(size=(400, 3)), columns=["u", "v", "w"])
    shown, clicks = pd.Series(np.arange(400) % 11), (rng.normal(size=400) < users["u"]).astype(int)

    recommender = BanditRecommender(policy, top_k=4)
    recommender.set_arms(list(range(1, 13)))  # the log also has an item 0
    contexts = users if recommender.mab.is_contextual else None
    for learn, rows in (recommender.fit, slice(200)), (recommender.partial_fit, slice(200, None)):
        learn(shown[rows], clicks[rows], None if contexts is None else contexts[rows])
    recommender.warm_start(dict(enumerate(rng.normal(size=(12, 2)).tolist(), 1)), 1.0)
    recommender.set_arms([0, 1, 2, *range(4, 13)])
    excluded = [[arm] for arm in shown] if recommender.mab.is_contextual else None
    return recommender.mab, recommender.recommend(contexts, excluded, return_scores=True)


@pytest.mark.parametrize("name", POLICIES)
def test_mab2rec_s_recommender(monkeypatch, name):
    (slates, scores), theirs = on_both(monkeypatch, "mab2rec.rec", name, recommend)
    assert np.shape(slates) == ((4,) if name == "UCB1" else (400, 4))
    assert slates == theirs[0]
    assert_allclose(scores, theirs[1], rtol=1e-9)


class Point:
    """A solution to min ‖x‖²."""

    def __init__(self, x):
        self.x = x

    def objective(self):
        return self.x @ self.x

    def get_context(self):
        return np.append(self.x, 1)


def search(policy):
    from alns import ALNS
    from alns.accept import HillClimbing
    from alns.select import MABSelector
    from alns.stop import MaxIterations

    alns, moves = ALNS(np.random.default_rng(2)), []

    def operator(name, step):
        def move(point, rng):
            moves.append(name)
            return Point(point.x + step * rng.normal(size=3))

        return move

    for step in 0.01, 0.1, 1:
        alns.add_destroy_operator(operator(f"destroy {step}", step), str(step))
    for step in 0, 0.3:
        alns.add_repair_operator(operator(f"repair {step}", step), str(step))
    selector = MABSelector([5, 2, 1, 0.5], 3, 2, policy, seed=3)
    result = alns.iterate(Point(np.full(3, 4.0)), selector, HillClimbing(), MaxIterations(300))
    return selector.mab, (moves, result.best_state.objective())


@pytest.mark.parametrize("name", POLICIES)
def test_alns_s_selector(monkeypatch, name):
    ours, theirs = on_both(monkeypatch, "alns.select.MABSelector", name, search)
    assert len(set(ours[0])) > 2 or name == "UCB1"  # which never tries a second arm
    assert ours == theirs
