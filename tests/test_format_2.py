"""Format 2, which holds a prior, a discount and a grown vector.

tests/saved/format-2 was written from POLICIES. Never write those files again.
"""

import pickle

import numpy as np
import pandas as pd
import pytest

import linucb
from support import ROOT, Player, close, format_of, rewritten, state

SAVED = ROOT / "tests" / "saved" / "format-2"
MEAN = [0.5, -0.25, 0.125]
MATRIX = [[2, 0.5, 0], [0.5, 1, -0.25], [0, -0.25, 3]]
POLICIES = {
    "LinUCB": {"noise": 0.3, "prior_mean": MEAN, "prior_precision": MATRIX, "discount": 0.98},
    "LinTS": {"prior_mean": pd.Series(MEAN, index=["age", "größe", "3"]), "ridge": 2},
    "VectorLinUCB": {"prior_precision": [1, 2, 3]},
    "DisjointLinUCB": {"prior_precision": MATRIX, "discount": 0.993},
    "HybridLinUCB": {"discount": 0.993},
}


@pytest.fixture
def player(first_player):
    return first_player


def made(kind):
    player = Player(kind)
    if kind == "VectorLinUCB":
        policy = linucb.VectorLinUCB(3, 1, ties="random", seed=5, **POLICIES[kind])
        policy.grow(3)
    else:
        policy = player.new(**POLICIES[kind])
    player.play(policy, 5)
    return policy


@pytest.mark.parametrize("suffix", ["npz", "pickle"])
def test_its_files_still_open(player, suffix):
    file, fresh = SAVED / f"{player.kind}.{suffix}", made(player.kind)
    loaded = linucb.load(file) if suffix == "npz" else pickle.loads(file.read_bytes())
    assert repr(loaded) == repr(fresh)
    assert player.play(loaded, 50, seed=1) == player.play(fresh, 50, seed=1)
    close(loaded.theta, fresh.theta, 1e-13)
    loaded.reset()
    fresh.reset()
    assert state(loaded) == state(fresh)


def test_a_policy_continues_bit_for_bit(player, tmp_path):
    policy = made(player.kind)
    assert format_of(policy, tmp_path / "policy") == 2
    twins = [linucb.load(tmp_path / "policy"), pickle.loads(pickle.dumps(policy)), policy.copy()]
    choices = player.play(policy, 20)
    for twin in twins:
        assert player.play(twin, 20) == choices
        assert state(twin) == state(policy)


def test_format_1_is_written_unless_something_new_is_used(player, tmp_path):
    assert format_of(player.trained(discount=1), tmp_path / "policy") == 1
    vector = linucb.VectorLinUCB(2, 2)
    vector.update([1, 0], 1, members=0)
    vector.grow(0)
    assert format_of(vector, tmp_path / "policy") == 1
    vector.grow(1)
    assert format_of(vector, tmp_path / "policy") == 2
    vector.reset()
    assert format_of(vector, tmp_path / "policy") == 1


def test_a_prior_is_saved_once(tmp_path):
    linucb.VectorLinUCB(3, 50, prior_precision=MATRIX).save(tmp_path / "policy")
    with np.load(tmp_path / "policy") as file:
        assert file["prior_precision"].tolist() == np.ravel(MATRIX).tolist()


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("LinUCB", lambda m: m.pop("prior_mean"), "prior_mean"),
        ("LinUCB", lambda m: m["header"].pop("first_n"), "lacks 'first_n'"),
        ("LinUCB", lambda m: m["header"]["settings"].pop("prior_mean"), "its settings do not"),
        ("LinUCB", lambda m: m["header"]["settings"].update(prior_mean=[4]), "shape"),
        ("LinUCB", lambda m: m["header"]["settings"].update(prior_mean="x"), "cannot load"),
        ("LinUCB", lambda m: m["header"]["settings"].update(ridge=1), "not both"),
        ("LinUCB", lambda m: m["header"]["settings"].update(discount=2), "discount must be"),
        ("LinUCB", lambda m: m["header"].update(settings=3), "cannot load"),
        ("LinUCB", lambda m: m.update(prior_precision=np.ones(9)), "positive definite"),
        ("LinUCB", lambda m: m.update(prior_precision=m["prior_precision"] * 1e3), "less certain"),
        ("LinUCB", lambda m: m["header"].update(discount_phase=1), "discount_phase is 1"),
        ("LinUCB", lambda m: m["header"].update(first_n=1), "first_n=1"),
        ("LinUCB", lambda m: m["header"].update(linucb_format=1), "cannot load"),
        ("HybridLinUCB", lambda m: m["header"].update(discount_phase=7), "not below 7"),
        ("HybridLinUCB", lambda m: m["header"].update(discount_phase=-1), "discount_phase is -1"),
        ("VectorLinUCB", lambda m: m["header"].update(first_n=5), "first_n=5"),
        ("VectorLinUCB", lambda m: m["header"].update(first_n=0), "first_n=0"),
        ("VectorLinUCB", lambda m: m["header"].update(first_n=1.0), "'first_n' is a float"),
    ],
)
def test_impossible_files_name_their_cause(tmp_path, kind, change, message):
    made(kind).save(tmp_path / "policy")
    with pytest.raises(ValueError, match=message):
        linucb.load(rewritten(tmp_path / "policy", change))
