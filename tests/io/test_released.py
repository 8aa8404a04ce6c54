"""What each release saved or pickled still opens, whole.

tests/saved has a folder for each format, whose files were written by a release and never change.
Its readings.json has what a release read from them, by the functions here: 1.0.0 for formats 1 to
3, and 2.0.0 for format 4.
"""

import copy
import io
import json
import pickle

import numpy as np
import pandas as pd
import pytest

import linucb
from linucb.compat import coba, contextualbandits, mabwiser, river
from support import ROOT, close, rewritten
from support import SAVED_ROWS as ROWS

SAVED = ROOT / "tests" / "saved"
POLICIES = sorted(f"{file.parent.name}/{file.stem}" for file in SAVED.glob("format-[123]/*.npz"))
FORMAT_4 = sorted(f"format-4/{file.stem}" for file in SAVED.glob("format-4/*.npz"))
FRAME = pd.DataFrame(ROWS, columns=["age", "größe", 3])
SHARED = pd.DataFrame(ROWS[::-1, :2], columns=["price", "new"])
EXACT = ["dim", "n", "shared_dim", "arms", "rounds", "seed", "ties", "rule", "alpha", "epsilon"]
EXACT += ["noise", "theta_bound", "arm_bound", "delta", "discount", "prior_mean", "prior_precision"]
ROUNDED = ["ridge", "theta", "shared_theta", "radius"]


def recorded(name):
    folder, _, stem = name.partition("/")
    return json.loads((SAVED / folder / "readings.json").read_text("utf-8"))[stem]


def opened(name, suffix):
    file = SAVED / f"{name}.{suffix}"
    return linucb.load(file) if suffix == "npz" else pickle.loads(file.read_bytes())


def learn(policy, x, shared):
    """Learn a row for each arm or member, of which there are four, or one after a reset."""
    count = len(policy) if hasattr(policy, "n") else 4
    arms = [policy.arms] if hasattr(policy, "arms") else []
    shared = [shared] if hasattr(policy, "shared_dim") else []
    policy.update(*arms, x[:count], *shared, ROWS[:count, 0])


def refuses(policy, x, shared):
    try:
        learn(policy.copy(), x, shared)
    except ValueError as error:
        return "put them in that order" in str(error)
    return False


def readings(policy):
    """What a user can read from a policy: the values that are exact, and those that are rounded."""

    def attributes(names):
        values = {name: getattr(policy, name, None) for name in names}
        return {n: v.tolist() if isinstance(v, np.ndarray) else v for n, v in values.items()}

    exact = attributes(EXACT) | {
        "class": type(policy).__name__,
        "knows_columns": refuses(policy, FRAME.iloc[:, ::-1], SHARED),
        "knows_shared_columns": refuses(policy, FRAME, SHARED.iloc[:, ::-1]),
    }
    offer = [ROWS[0], SHARED.to_numpy()] if hasattr(policy, "shared_dim") else [ROWS]
    calls = [name for name in ("mean", "width", "ucb") if hasattr(policy, name)]
    rounded = attributes(ROUNDED) | {name: getattr(policy, name)(*offer).tolist() for name in calls}
    return [{n: v for n, v in each.items() if v is not None} for each in (exact, rounded)]


def history(policy):
    """Its readings as it is, after more rows, which show a discount's phase, and after a reset."""
    first = readings(policy)
    learn(policy, ROWS, SHARED.to_numpy())
    second = readings(policy)
    policy.reset()
    return [first, second, readings(policy)]


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
@pytest.mark.parametrize("name", POLICIES)
def test_a_policy_reads_as_it_did_in_its_release(name, suffix):
    stages = zip(history(opened(name, suffix)), recorded(name), strict=True)
    for (exact, rounded), (expected_exact, expected_rounded) in stages:
        assert (exact, rounded.keys()) == (expected_exact, expected_rounded.keys())
        for key, expected in expected_rounded.items():
            close(rounded[key], expected, 1e-13)


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
@pytest.mark.parametrize("name", POLICIES)
def test_saving_again_keeps_every_bit_of_the_arrays(name, suffix, tmp_path):
    opened(name, suffix).save(tmp_path / "again")
    with np.load(SAVED / f"{name}.npz") as old, np.load(tmp_path / "again") as new:
        for array in ("factors", "thetas", "totals", "couplings", "streams"):
            assert new[f"state/{array}"].tobytes() == old[array].tobytes()


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
@pytest.mark.parametrize(
    "name", [name for name in FORMAT_4 if "Lin" in name and "young" not in name]
)
def test_a_policy_of_format_4_reads_as_it_did(name, suffix):
    """A fitted prior and noise are worked out on loading, so they too are rounded."""
    for stage, expected_stage in zip(history(opened(name, suffix)), recorded(name), strict=True):
        values, expected = stage[0] | stage[1], expected_stage[0] | expected_stage[1]
        assert values.keys() == expected.keys()
        for key in [*ROUNDED, "mean", "width", "ucb", "noise", "prior_mean", "prior_precision"]:
            close(values.pop(key, 0), expected.pop(key, 0), 1e-13)
        assert values == expected


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
@pytest.mark.parametrize("name", FORMAT_4)
def test_saving_format_4_again_keeps_every_bit(name, suffix, tmp_path):
    opened(name, suffix).save(tmp_path / "again")
    with np.load(SAVED / f"{name}.npz") as old, np.load(tmp_path / "again") as new:
        assert json.loads(new["header"].tobytes()) == json.loads(old["header"].tobytes())
        assert all(
            new[array].tobytes() == old[array].tobytes() for array in old.keys() - {"header"}
        )


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_young_members_of_format_4_score_as_they_did(suffix):
    name, wide = "format-4/VectorLinUCB-young", np.tile(ROWS, 11)
    users = opened(name, suffix)
    assert (users.members, users.rounds.tolist()) == (["mature", 2**63], [12, 2])
    close(users.ucb(wide), recorded(name), 1e-13)
    with pytest.raises(ValueError, match="shares rows"):
        users.merge(opened(name, suffix))


def test_a_file_of_1_0_shares_its_rows_with_what_2_0_saved_from_it():
    """Such a file has no lineage, so this holds the hash that stands for one."""
    with pytest.raises(ValueError, match="shares rows"):
        opened("format-4/upgraded", "npz").merge(opened("format-3/LinUCB", "npz"))


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_sets_of_format_4_keep_their_rows_and_labels(suffix):
    by_id, by_row = (opened(f"format-4/ArmSet-{kind}", suffix) for kind in ("ids", "index"))
    assert by_id.ids.tolist() == [7, 2**63, "é"]
    assert np.asarray(by_id).tobytes() == ROWS[[1, 3, 0]].astype("f4").tobytes()
    assert (np.asarray(by_row).tolist(), by_row.retired.tolist()) == (ROWS.tolist(), [1])
    in_stock = pd.Series({40: False, 30: True, 20: True, 10: False})
    assert linucb.LinUCB(3).select(by_row, available=in_stock) == 2
    policy = linucb.LinUCB(3)
    policy.update(FRAME.iloc[:, ::-1], np.ones(4))
    for arms in (by_id, by_row):
        with pytest.raises(ValueError, match="put them in that order"):
            policy.select(arms)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda members: members.pop("prior_mean"), "lacks 'prior_mean'"),
        (lambda members: members["header"].pop("first_n"), "lacks 'first_n'"),
        (lambda members: members["header"]["settings"].pop("prior_mean"), "its settings do not"),
        (lambda members: members["header"]["settings"].update(prior_mean=[4]), "shape"),
        (lambda members: members["header"].update(settings=3), "cannot load"),
        (lambda members: members["header"].update(linucb_format=1), "cannot load"),
        (lambda members: members["header"].update(linucb_format=3), "lacks 'first_epsilon'"),
    ],
)
def test_an_impossible_file_of_an_earlier_format_is_refused(tmp_path, change, message):
    (tmp_path / "policy").write_bytes((SAVED / "format-2" / "LinUCB.npz").read_bytes())
    with pytest.raises(ValueError, match=message):
        linucb.load(rewritten(tmp_path / "policy", change))


def test_an_arrow_tables_printed_data_are_not_taken_as_column_names(tmp_path):
    """Format 1 has them in place of the names, if the policy learned from such a table."""
    (tmp_path / "policy").write_bytes((SAVED / "format-1" / "LinUCB.npz").read_bytes())
    printed = ["[\n  [\n    1,\n    0\n  ]\n]", "[]", "[\n  [\n    true\n  ]\n]"]
    policy = linucb.load(
        rewritten(tmp_path / "policy", lambda m: m["header"].update(columns=printed))
    )
    close(policy.ucb(FRAME), policy.ucb(ROWS), 0)


def test_a_crossed_still_unpickles():
    offer = opened("format-3/Crossed", "pickle")
    close(np.asarray(offer), np.kron([1, 2], ROWS), 0)
    assert linucb.LinUCB(6, alpha=1).top_k(offer, 4).tolist() == [2, 3, 0]


class OwnPolicy(linucb.LinUCB):
    __slots__ = ("__dict__", "slot")


class OwnArms(linucb.ArmSet):
    pass


class OwnUnpickler(pickle.Unpickler):
    """Finds here the subclasses that a script defined when it wrote the pickle."""

    def find_class(self, module, name):
        return globals()[name] if module == "__main__" else super().find_class(module, name)


def test_subclasses_keep_attributes_that_are_named_like_properties():
    content = (SAVED / "format-3" / "subclasses.pickle").read_bytes()
    named_alike, exploring, arms = OwnUnpickler(io.BytesIO(content)).load()
    assert vars(named_alike) == {"discount": "own", "epsilon": "own", "note": ["kept"]}
    assert (named_alike.slot, named_alike.discount, named_alike.epsilon) == (1, 1, 0)
    assert (type(exploring), exploring.epsilon) == (OwnPolicy, 0.25)
    assert (type(arms), vars(arms)) == (OwnArms, {"retired": "own"})
    assert np.asarray(arms).tolist() == ROWS.tolist()
    assert arms.retired.tolist() == [1]


def test_a_subclass_keeps_attributes_that_are_named_like_private_slots():
    content = (SAVED / "format-3" / "private-names.pickle").read_bytes()
    loaded = OwnUnpickler(io.BytesIO(content)).load()
    for arms in (loaded, copy.copy(loaded), copy.deepcopy(loaded)):
        assert vars(arms) == {"_columns": ["own"], "_compiled": True}
        assert np.asarray(arms).tolist() == ROWS.tolist()
        policy = linucb.LinUCB(3)
        policy.update(FRAME, ROWS[:, 0])
        assert policy.select(arms) == policy.select(ROWS)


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
    loaded = opened("format-1/others", "pickle")
    assert answers(*loaded) == answers(*other_objects())


def bandits():
    """Those of studies.pickle: one of each kind."""
    rows = np.sin(np.arange(1, 25) ** 2).reshape(6, 4) ** 2 / 2
    contexts = pd.DataFrame(rows, columns=[*"wxyz"])
    means = pd.DataFrame(rows[::-1, :3], columns=[*"cab"])
    clicks = {"reward": "bernoulli", "delay": 2}
    return [
        linucb.LinearBandit(contexts, rows[0], offer=3, changes={9: rows[1]}, **clicks),
        linucb.LinearBandit.ball(rows[0], 0.2, delay=1, changes={9: rows[1]}),
        linucb.ContextualBandit(contexts, means, **clicks),
        linucb.ContextualBandit.from_labels(rows, [7, "é", 7, "a", "a", 7], noise=0.2),
    ]


def regret_on(bandit):
    is_contextual = isinstance(bandit, linucb.ContextualBandit)
    policy = linucb.DisjointLinTS(4, bandit.arms) if is_contextual else linucb.LinTS(4)
    return linucb.simulate(policy, bandit, 30, runs=2).regret


def table_of(comparison):
    return comparison.to_frame().to_dict("list")


def test_bandits_and_comparisons_still_unpickle():
    loaded = opened("format-3/studies", "pickle")
    expected = zip(bandits(), recorded("format-3/studies"), strict=True)
    for (bandit, comparison), (same, table) in zip(loaded, expected, strict=True):
        assert repr(bandit) == repr(same)
        close(regret_on(bandit), regret_on(same))
        np.testing.assert_equal(table_of(comparison), table)
    table, labelled = (bandit for bandit, _ in loaded[2:])
    assert (table.arms, labelled.arms) == ([*"cab"], [7, "a", "é"])
    policy = linucb.DisjointLinUCB(4, table.arms)
    policy.update("a", pd.DataFrame(np.eye(4), columns=[*"zyxw"]), np.ones(4))
    with pytest.raises(ValueError, match="put them in that order"):
        linucb.simulate(policy, table, 5)


def objects_of_format_4():
    """Those of others.pickle: the forms that are new in 2.0.0."""
    items = linucb.ArmSet(FRAME, ids=[*"abcd"])
    means = pd.DataFrame(ROWS[::-1, :2], columns=[*"ba"])
    bandit = linucb.ContextualBandit(FRAME, means, noise={"a": 0.1, "b": 0.3}, replace=False)
    pairs = linucb.Crossed.pairs(SHARED, FRAME)
    return linucb.Crossed(SHARED, items), pairs, bandit, linucb.Difference(1.0, (0.5, 1.5))


def test_batches_and_bandits_of_format_4_still_unpickle():
    users, pairs, bandit, difference = opened("format-4/others", "pickle")
    expected = objects_of_format_4()
    assert users.ids.tolist() == [*"abcd"]
    close(np.asarray(users), np.asarray(expected[0]), 0)
    close(np.asarray(pairs), np.asarray(expected[1]), 0)
    assert (bandit.arms, bandit.noise.tolist(), bandit.replace) == ([*"ba"], [0.3, 0.1], False)
    close(bandit.means, expected[2].means, 0)
    assert difference == expected[3]
