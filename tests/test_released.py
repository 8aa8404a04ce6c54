"""What version 1.0.0 saved still opens, and its seeds still give its choices.

That version wrote tests/saved/format-1 from the functions here. Never write those files again: add
a folder for a new format.
"""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

import linucb
from linucb.compat import coba, contextualbandits, mabwiser, river
from support import FIRST_KINDS, ROOT, Player, close, state

SAVED = ROOT / "tests" / "saved" / "format-1"
ROWS = np.sin(np.arange(1, 13) ** 2).reshape(4, 3) / 2
FRAME = pd.DataFrame(ROWS, columns=["age", "größe", 3])
SHARED = pd.DataFrame(ROWS[::-1, :2], columns=["price", "new"])
RULES = {
    "mixture": ("LinUCB", {"noise": 0.3}),
    "log_det": ("VectorLinUCB", {"noise": 0.2, "rule": "log_det", "ridge": 0.5, "delta": 0.1}),
    "worst_case": (
        "DisjointLinUCB",
        {"noise": 0.1, "rule": "worst_case", "theta_bound": 2, "arm_bound": 3},
    ),
}


def with_rule(rule):
    kind, settings = RULES[rule]
    policy = Player(kind).trained(**settings)
    Player(kind).learn(policy, FRAME, ROWS[:, 0], weight=[1, 0, 2, 0.5])
    policy.forget(0.9)
    return policy


def with_changed_arms(kind):
    policy, shared = Player(kind).new(alpha=2), [SHARED] * (kind == "HybridLinUCB")
    policy.update(policy.arms, FRAME, *shared, ROWS[:, 0])
    policy.remove_arm(7)
    policy.remove_arm("a")
    policy.add_arm("a")
    policy.add_arm(7)
    policy.update([7, 7, "é", "a"], FRAME, *shared, ROWS[:, 1])
    policy.alpha = 0.25
    return policy


HISTORIES = {
    **{f"{kind}-{rule}": (with_rule, rule) for rule, (kind, _) in RULES.items()},
    **{f"{kind}-changed_arms": (with_changed_arms, kind) for kind in FIRST_KINDS[-2:]},
}


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
@pytest.mark.parametrize("name", HISTORIES)
def test_rules_columns_and_changed_arms_still_open(name, suffix):
    file, player = SAVED / f"{name}.{suffix}", Player(name.split("-")[0])
    loaded = linucb.load(file) if suffix == "npz" else pickle.loads(file.read_bytes())
    make, argument = HISTORIES[name]
    fresh = make(argument)
    assert repr(loaded) == repr(fresh)
    for reading in ("theta", "radius", "rounds"):
        close(getattr(loaded, reading), getattr(fresh, reading), 1e-13)
    with pytest.raises(ValueError, match="put them in that order"):
        player.learn(loaded, FRAME.iloc[:, ::-1], np.ones(4))
    assert player.play(loaded, 50, seed=1) == player.play(fresh, 50, seed=1)
    loaded.reset()
    fresh.reset()
    assert state(loaded) == state(fresh)


@pytest.mark.parametrize("name", [*FIRST_KINDS, *HISTORIES])
def test_saving_again_writes_the_same_members(name, tmp_path):
    linucb.load(SAVED / f"{name}.npz").save(tmp_path / "again")
    with np.load(SAVED / f"{name}.npz") as old, np.load(tmp_path / "again") as new:
        assert json.loads(old["header"].item()) == json.loads(new["header"].item())
        arrays = [{n: (f[n].dtype, f[n].tolist()) for n in f if n != "header"} for f in (old, new)]
    assert arrays[0] == arrays[1]


def other_objects():
    """Everything else that can be pickled."""
    mab = mabwiser.MAB(["a", 2.5], mabwiser.LearningPolicy.LinUCB(0.5, 2, scale=True))
    mab.fit(["a", 2.5, 2.5, "a"], ROWS[:, 0], FRAME)
    online = contextualbandits.LinUCB(2, random_state=0).fit(FRAME, [0, 1, 1, 0], [1, 0, 1, 1])
    disjoint, learner = river.LinUCBDisjoint(seed=1), coba.LinUCBLearner()
    disjoint.update("b", {"u": 1, "v": 2}, 3.0)
    learner.learn({"u": 1}, {"red": 1}, -2.0, None)
    bandit = linucb.LinearBandit(FRAME, [1, 0, -1], noise=0.2, offer=3)
    return [linucb.ArmSet(FRAME.astype("f4")), bandit, mab, online, disjoint, learner]


def answers(arm_set, bandit, mab, online, disjoint, learner):
    policy = linucb.LinUCB(3)
    policy.update(FRAME.iloc[:, ::-1], np.ones(4))
    for call, arms in [(policy.select, arm_set), (policy.select, bandit.arms)]:
        with pytest.raises(ValueError, match="columns"):
            call(arms)
    for adapter in (mab, online):
        with pytest.raises(ValueError, match="columns"):
            adapter.predict(FRAME.iloc[:, ::-1])
    disjoint.update("a", {"w": 1}, 1.0)
    learner.learn({"v": 1}, {"blue": 1}, 1.0, None)
    return [
        np.asarray(arm_set).tolist(),
        linucb.simulate(linucb.LinUCB(3), bandit, 20).regret.tolist(),
        mab.predict(FRAME),
        online.predict(FRAME).tolist(),
        [disjoint.pull("abc", {name: 1}) for name in "uvw"],
        learner.predict({"u": 1}, [{"red": 1}, {"blue": 1}]),
    ]


def test_arm_sets_bandits_and_adapters_still_unpickle():
    pytest.importorskip("river", reason="the pickle holds River's own objects")
    loaded = pickle.loads((SAVED / "others.pickle").read_bytes())
    assert answers(*loaded) == answers(*other_objects())


def seeded_choices():
    """No choice here rests on the last bits of a score, so every instruction set makes the same."""
    choices = {kind: Player(kind).play(Player(kind).new(), 40) for kind in FIRST_KINDS}
    arms = np.sin(np.arange(3000 * 5) ** 1.5).reshape(3000, 5)
    for policy in (linucb.LinUCB(5, ties="random", seed=3), linucb.LinTS(5, seed=3)):
        name = type(policy).__name__
        choices[f"{name}.top_k"] = [policy.top_k(arms.round(), 4).tolist() for _ in range(3)]
        for offer in (None, 10):
            bandit = linucb.LinearBandit(arms, arms[7], noise=0.5, offer=offer)
            regret = linucb.simulate(policy, bandit, 60, runs=3, seed=4).regret[:, -1]
            choices[f"{name}.simulate({offer})"] = regret.round(6).tolist()
    log = arms[:300], np.arange(300) % 3, arms[:300, 0], np.where(arms[:300, 1] > 0, 0.5, 0.25)
    policy = linucb.DisjointLinUCB(5, 3, ties="random", seed=1)
    return choices | {"replay": linucb.replay(policy, *log, seed=2).rows.tolist()}


@pytest.mark.filterwarnings("ignore::linucb.LogWarning")
def test_seeds_give_the_choices_that_they_gave():
    assert seeded_choices() == json.loads((SAVED / "choices.json").read_text("utf-8"))
