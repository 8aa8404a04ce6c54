"""A member with a short history holds its rows, and answers as one that holds a factor does."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import linucb
from linucb import Crossed, LinUCB, VectorLinUCB
from support import close, counted, prior, refused, rewritten, sphere, state, textbook

D, MOST = 44, 11  # the rows that a member of this width keeps
SETTINGS = {
    "alpha": lambda rng: {"alpha": 0.7, "ridge": 0.3},
    "noise": lambda rng: {"noise": 0.3},
    "diagonal prior": lambda rng: {"noise": 0.3, **prior(rng, D, "diagonal")},
    "full prior": lambda rng: {"noise": 0.3, **prior(rng, D)},
    "discount": lambda rng: {"noise": 0.3, "discount": 0.97},
}


def kept_rows(vector):
    """The rows that each member holds, or −1 if it is mature."""
    lengths = vector._take_snapshot()["state"]["history_lengths"]
    return lengths.tolist() or [-1] * vector.n


def readings(vector, arms):
    names = {name: getattr(vector, name) for name in ("theta", "radius", "rounds")}
    return names | {name: getattr(vector, name)(arms) for name in ("mean", "width", "ucb")}


def taught(lengths, module=linucb, seed=0, **settings):
    rng, members = np.random.default_rng(seed), np.repeat(np.arange(len(lengths)), lengths)
    vector, n = module.VectorLinUCB(D, len(lengths), **textbook(settings)), len(members)
    vector.update(
        sphere(rng, n, D), rng.normal(size=n), weight=rng.uniform(0.5, 2, n), members=members
    )
    return vector


@pytest.mark.parametrize("settings", SETTINGS)
def test_a_member_equals_the_reference_on_both_sides_of_maturing(rng, settings):
    settings, arms = SETTINGS[settings](rng), rng.normal(size=(29, D))
    pair = [module.VectorLinUCB(D, 3, **settings) for module in (linucb, linucb.reference)]
    for t in range(MOST + 3):
        assert kept_rows(pair[0]) == [t if t <= MOST else -1, (t + 1) // 2, 0]
        close(*(readings(vector, arms) for vector in pair))
        x, y = sphere(rng, 3, D), rng.normal(size=3)
        for vector in pair:
            vector.update(x, y, weight=[2, 1 - t % 2, 0])


@pytest.mark.parametrize("settings", ["alpha", "full prior"])
def test_every_form_of_offer_is_scored_alike(rng, settings):
    settings = SETTINGS[settings](rng)
    vector, reference = (
        taught([0, 1, 9], module, **settings) for module in (linucb, linucb.reference)
    )
    rows = (sphere(rng, 61, D) * (rng.random((61, D)) < 0.3)).astype("f4")
    with counted() as work:
        scores = vector.ucb(rows)
    assert work.young == 2 * 61
    for same in (rows.astype(float), np.asfortranarray(rows), sparse.csr_array(rows)):
        assert_array_equal(vector.ucb(same), scores)
    for n in (1, 9, 17, 33):
        assert_array_equal(vector.ucb(rows[-n:]), scores[:, -n:])
    user, items = rng.normal(size=4), sphere(rng, 20, 11)
    close(vector.ucb(Crossed(user, items)), reference.ucb(np.kron(user, items)))


def test_a_copy_of_a_member_has_the_bits_of_a_policy_that_learned_its_rows(rng):
    x, y, vector, policy = (
        sphere(rng, 7, D),
        rng.normal(size=7),
        VectorLinUCB(D, 2, alpha=1),
        LinUCB(D, alpha=1),
    )
    vector.update(x, y, members=1)
    policy.update(x, y)
    assert_array_equal(vector[1].cholesky, policy.cholesky)
    assert_array_equal(vector[1].theta, policy.theta)
    assert kept_rows(vector) == [0, 7]


@pytest.mark.parametrize("scale", [1, 10, 70, 1e3, 1e6])
def test_large_and_repeated_rows_cost_no_accuracy(rng, scale):
    x = scale * sphere(rng, 3, D)[[0, 1, 0, 0, 2, 1, 0, 2, 0, 0]]
    y, vector, policy = rng.normal(size=10), VectorLinUCB(D, 1, alpha=1), LinUCB(D, alpha=1)
    for row, reward in zip(x, y, strict=True):
        vector.update([row], [reward])
        policy.update(row, reward)
    assert kept_rows(vector) == [10 if scale < 80 else -1]
    assert_allclose(vector.width(x)[0], policy.width(x), rtol=1e-10)
    close(vector.mean(x)[0], policy.mean(x))


def test_merging_and_forgetting_in_every_pair_of_forms(rng):
    ours, theirs, arms = [0, 3, 8, 3, 20, 20], [2, 4, 8, 20, 3, 20], sphere(rng, 9, D)
    pair = [taught(ours, module, noise=0.3) for module in (linucb, linucb.reference)]
    for vector, module in zip(pair, (linucb, linucb.reference), strict=True):
        vector.merge(taught(theirs, module, seed=1, noise=0.3))
        vector.forget(0.4)
    assert kept_rows(pair[0]) == [2, 7, -1, -1, -1, -1]
    close(*(readings(vector, arms) for vector in pair))
    pair[0].forget(0)
    assert kept_rows(pair[0])[:2] == [0, 0]
    close(pair[0].width(arms), [np.full(9, member.ridge**-0.5) for member in pair[0]])


def test_a_copy_that_learns_leaves_the_original(rng):
    vector = taught([2, MOST])
    before, twin = state(vector), vector.copy()
    twin.update(sphere(rng, 2, D), [1, 1])
    twin.forget(0.5)
    twin.grow(1)
    assert (state(vector), kept_rows(twin)) == (before, [3, -1, 0])


def test_a_bad_row_matures_nobody(rng):
    vector, x = taught([MOST, 2]), sphere(rng, 2, D)
    with refused(vector, ValueError, "NaN"):
        vector.update(x, [1, np.nan])
    with refused(vector, ValueError, "rounding would swamp"):
        vector.update(x * [[1], [1e17]], [1, 1])


def test_files_and_pickles_keep_the_form_and_the_bits(rng):
    lengths = rng.choice([0, 1, MOST, 30], 400)  # many pieces, which end inside rows
    vector, file, arms = taught(lengths, noise=0.3), io.BytesIO(), sphere(rng, 5, D)
    vector.save(file)
    for loaded in (linucb.load(file), pickle.loads(pickle.dumps(vector))):
        assert state(loaded) == state(vector)
        close(readings(loaded, arms), readings(vector, arms), 0)


def test_memory_and_files_follow_the_rows(rng):
    vector, file = VectorLinUCB(2048, 100_000, alpha=1), io.BytesIO()  # 1.7 TB if all were mature
    vector.update(sphere(rng, 50, 2048), np.ones(50), members=np.arange(50) // 5)
    vector.save(file)
    assert file.tell() < 50 * 2050 * 8 + 100_000 * 60
    assert linucb.load(file).rounds.sum() == 50


def test_a_forgotten_row_no_longer_counts_against_arm_bound(rng):
    long = VectorLinUCB(D, 1, ridge=1)
    long.update(9 * sphere(rng, 1, D), [1])
    long.forget(0)
    bounded = VectorLinUCB(D, 1, ridge=1, noise=1, rule="worst_case")
    bounded.merge(long)
    assert bounded.rounds == 1


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("history_lengths", lambda a: np.add(a, [1, 0, 0]), "shapes disagree"),
        ("history_lengths", lambda a: a[:2], "shapes disagree"),
        ("history_lengths", lambda a: a * 2**61, "shapes disagree"),
        ("history_lengths", lambda a: np.add(a, [8, -8, 0]), "history is too long"),
        ("history_lengths", lambda a: a + 0.5, "cannot load"),
        ("histories", lambda a: a[:-1], "shapes disagree"),
        ("histories", lambda a: np.r_[np.nan, a[1:]], "NaN or a huge value"),
        ("histories", lambda a: np.r_[1e9, a[1:]], "NaN or a huge value"),
        ("histories", lambda a: np.r_[a[:-2], np.inf, 1], "NaN or a huge value"),
        ("histories", lambda a: np.r_[a[:-1], -1], "weight is not positive"),
    ],
)
def test_an_impossible_history_is_refused(tmp_path, name, change, message):
    taught([5, 9, 20]).save(path := tmp_path / "vector.npz")
    key = f"state/{name}"
    with pytest.raises(ValueError, match=message):
        linucb.load(rewritten(path, lambda members: members.update({key: change(members[key])})))


def test_only_a_vector_s_file_may_have_histories(tmp_path):
    linucb.DisjointLinUCB(D, 3, alpha=1).save(path := tmp_path / "policy.npz")
    young = {"state/history_lengths": np.zeros(3, np.int64)}
    young |= {"state/factors": np.empty(0), "state/thetas": np.empty(0)}
    with pytest.raises(ValueError, match="no model of this policy can have a history"):
        linucb.load(rewritten(path, lambda members: members.update(young)))
