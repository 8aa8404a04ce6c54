"""A call that raises changes nothing, and one arm comes or goes without a pass over the rest."""

import pickle
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pytest

from linucb import DisjointLinUCB, LinUCB
from linucb.compat import coba, contextualbandits, mabwiser, river

X = np.array([[1.0, 2.0], [3.0, 1.0], [0.0, 1.0]])


def mab(arms=(0, 1, 2)):
    policy = mabwiser.MAB(list(arms), mabwiser.LearningPolicy.LinUCB(scale=True))
    policy.fit([0, 1, 0], [1, 0, 2], X)
    return policy


def online(arms=3):
    return contextualbandits.LinUCB(arms, random_state=0).fit(X, [0, 1, 0], [1, 0, 1])


def disjoint(**settings):
    policy = river.LinUCBDisjoint(seed=0, **settings)
    policy.update("a", {"u": 1}, 1.0)
    return policy


def learner():
    policy = coba.LinUCBLearner()
    policy.learn({"u": 1}, "a", 1.0, None)
    return policy


def saved(policy):
    """Without the order of attributes, and of the objects that they share."""
    return {name: pickle.dumps(value) for name, value in vars(policy).items()}


@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError])
@pytest.mark.parametrize(
    ("make", "failing", "call"),
    [
        (mab, "update", lambda p: p.fit([2], [1], X[:1, :1])),
        (mab, "update", lambda p: p.partial_fit([2, 0, 1], [1, 1, 1], X)),
        (mab, "add_arm", lambda p: p.add_arm(9)),
        (mab, "remove_arm", lambda p: p.remove_arm(0)),
        (online, "update", lambda p: p.fit(X, [2, 2, 2], [1, 1, 1])),
        (online, "update", lambda p: p.partial_fit(X, [2, 2, 2], [1, 1, 1])),
        (online, "add_arm", lambda p: p.add_arm()),
        (online, "remove_arm", lambda p: p.drop_arm(0)),
        (online, "ucb", lambda p: p.topN(X, 2)),
        (disjoint, "update", lambda p: p.update("a", {"u": 1}, 1.0)),
        (disjoint, "update", lambda p: p.update("b", {"u": 1}, 1.0)),
        (disjoint, "update", lambda p: p.update("b", {"v": 1}, 1.0)),
        (disjoint, "add_arm", lambda p: p.update("b", {"u": 1}, 1.0)),
        (learner, "update", lambda p: p.learn({"v": 1}, "b", 1.0, None)),
        (coba.LinUCBLearner, "update", lambda p: p.learn([1], [1], 1.0, None)),
        (coba.LinUCBLearner, "ucb", lambda p: p.predict([1], [[1]])),
    ],
)
def test_a_failure_in_the_core_changes_nothing(monkeypatch, error, make, failing, call):
    def fail(*arguments, **keywords):
        raise error

    policy = make()
    before = saved(policy)
    with monkeypatch.context() as patch:
        for cls in DisjointLinUCB, LinUCB:
            patch.setattr(cls, failing, fail, raising=False)
        with pytest.raises(error):
            call(policy)
    assert saved(policy) == before
    call(policy)


@pytest.mark.parametrize(
    ("make", "call"),
    [
        (coba.LinUCBLearner, lambda p: p.score([1], [[1], [2]], [3])),
        (learner, lambda p: p.predict({"u": 1}, {"a", "b"})),
    ],
)
def test_coba_commits_last(make, call):
    policy = make()
    before = saved(policy)
    with pytest.raises((TypeError, ValueError)):
        call(policy)
    assert saved(policy) == before


def test_a_reward_that_the_tally_refuses_is_not_learned():
    stats = pytest.importorskip("river.stats", reason="needs the `peers` extra")

    class Positive(stats.Mean):
        def update(self, x, w=1.0):
            if x < 0:
                raise ValueError("negative")
            super().update(x, w)

    for policy, reward in (disjoint(), Decimal(1)), (disjoint(reward_obj=Positive()), -1.0):
        with pytest.raises((TypeError, ValueError)):
            policy.update("a", {"u": 1}, reward)
        assert policy._model.rounds.sum() == policy._counts["a"] == 1


def test_a_reward_that_a_metric_refuses_is_not_learned():
    metrics = pytest.importorskip("river.metrics", reason="needs the `peers` extra")
    policy = river.LinUCBDisjoint(reward_obj=metrics.MAE())
    policy.update("a", {"u": 1}, 1.0, 0.5)
    with pytest.raises(TypeError, match="y_pred"):
        policy.update("a", {"u": 1}, 9.0)
    assert policy.coefficients["a"] == pytest.approx({"u": 0.5})


def play_mab(policy):
    policy.partial_fit([2, 0, 1], [1, 1, 1], X)
    return policy.predict_expectations(X)


def play_online(policy):
    return policy.partial_fit(X, [1, 1, 0], [1, 1, 1]).topN(X, 3).tolist()


def play_disjoint(policy):
    arm = policy.pull(["a", "b", "c"], {"u": -1})
    policy.update(arm, {"u": 1, "v": 2}, 2.0)
    return policy.coefficients


def play_learner(policy):
    policy.learn([1, 2], [3], 1.0, None)
    return policy.predict([1, 2], [[1], [1], [2]]), policy.coefficients


@pytest.mark.parametrize(
    ("make", "play"),
    [
        (mab, play_mab),
        (lambda: online(5), play_online),
        (disjoint, play_disjoint),
        (learner, play_learner),
        (coba.LinUCBLearner, play_learner),
    ],
)
def test_a_policy_that_is_loaded_read_only_goes_on(tmp_path, make, play):
    joblib = pytest.importorskip("joblib", reason="needs the `peers` extra")
    policy = make()
    play(policy)
    joblib.dump(policy, tmp_path / "policy")
    assert play(joblib.load(tmp_path / "policy", mmap_mode="r")) == play(policy)


def work_of(call):
    """The lines of Python that a call runs, and the bytes that it holds at most."""
    lines, before = 0, sys.gettrace()

    def trace(frame, event, argument):
        nonlocal lines
        lines += 1
        return trace

    tracemalloc.start()
    sys.settrace(trace)
    try:
        call()
        return lines, tracemalloc.get_traced_memory()[1]
    finally:
        sys.settrace(before)
        tracemalloc.stop()


K = 4000


@pytest.mark.parametrize(
    ("make", "change"),
    [
        (lambda: mab(range(K)), lambda p, i: p.remove_arm(i)),
        (lambda: mab(range(K)), lambda p, i: p.add_arm(K + i)),
        (lambda: online(K), lambda p, i: p.drop_arm(K // 2)),
        (lambda: online(K), lambda p, i: p.drop_arm(np.int64(i))),
        (lambda: online(K), lambda p, i: p.add_arm()),
        (lambda: contextualbandits.LinUCB(K), lambda p, i: p.add_arm().drop_arm(K // 2)),
        (lambda: online(K), lambda p, i: p.add_arm().drop_arm(0)),
    ],
)
def test_one_arm_changes_without_a_pass_over_the_rest(make, change):
    policy = make()
    change(policy, 0)
    lines, held = np.median([work_of(lambda i=i: change(policy, i)) for i in range(1, 8)], axis=0)
    assert lines < K / 10
    assert held < 2 * K  # a list of the arms takes 8 bytes for each


@pytest.mark.parametrize("first_fit", [0, 700])
def test_positions_follow_additions_and_removals(rng, first_fit):
    policy, names = contextualbandits.LinUCB([0, 1, 2]), [0, 1, 2]
    for step in range(1500):
        if step == first_fit:
            policy.fit(X, [names[0]] * 3, [1, 0, 1])
        if len(names) == 1 or rng.random() < (0.7 if step // 250 % 2 else 0.35):
            names.append(names[-1] + 1)
            policy.add_arm()
        else:
            position = int(rng.integers(len(names)))
            name = names.pop(position)
            policy.drop_arm(position if step % 3 else np.int64(name))
        if step % 400 == 0:
            policy = pickle.loads(pickle.dumps(policy))
        assert policy.choice_names.tolist() == names
    assert policy.decision_function(X).shape == (3, len(names))
