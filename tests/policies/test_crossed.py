"""Crossed gives what the formed matrix gives."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import linucb
from linucb import ArmSet, Crossed, LinearBandit, LinTS, LinUCB, VectorLinUCB
from support import close, counted, prior, sphere, state, trained_pair


def trained(rng, p, q, cls=LinUCB, rows=None, **settings):
    rows = 4 * p * q if rows is None else rows
    x = (sphere(rng, rows, p, 1) * sphere(rng, rows, 1, q)).reshape(rows, p * q)
    policy = cls(p * q, **settings)
    policy.update(x, x @ rng.normal(size=p * q))
    return policy


def best_first(scores, k, allowed=True):
    rows = np.flatnonzero(np.broadcast_to(allowed, scores.shape))
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


@pytest.mark.parametrize("wrap", [np.asarray, ArmSet, lambda x: ArmSet(x[:2]).extended(x[2:])])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_it_reads_as_the_formed_matrix(rng, wrap, dtype):
    user, items = rng.normal(size=3).astype(dtype), rng.normal(size=(5, 2)).astype(dtype)
    formed = np.array([np.kron(user.astype(float), item) for item in items])
    offer = Crossed(user, wrap(items))
    assert_array_equal(linucb.reference.Crossed(user, wrap(items)), formed, strict=True)
    user[:] = 0
    assert (len(offer), offer.shape, repr(offer)) == (5, (5, 6), "<Crossed of 5 arms, dim=3×2>")
    for index in (3, -1, [4, 0, 0], np.array([[1], [2]]), [], slice(1, 4), items[:, 0] > 0, (1, 2)):
        assert_array_equal(offer[index], formed[index], strict=True)
    for same in (offer, list(offer), copy.deepcopy(offer), pickle.loads(pickle.dumps(offer))):
        assert_array_equal(same, formed, strict=True)
    with pytest.raises(IndexError):
        offer[5]


@pytest.mark.parametrize(("p", "q"), [(1, 1), (1, 9), (9, 1), (2, 3), (5, 7), (3, 16), (7, 33)])
def test_scores_equal_the_formed_matrix_and_the_reference(rng, p, q):
    policy, reference = trained_pair(rng, p * q, 50, noise=0.3, **prior(rng, p * q))
    items = rng.normal(size=(q, 60)).T
    for user in (rng.normal(size=p), np.eye(p)[-1], np.zeros(p)):
        offer = Crossed(user, items)
        for name in ("mean", "width", "ucb"):
            with counted() as work:
                scores = getattr(policy, name)(offer)
            assert work.contractions == (name != "mean")
            close(scores, getattr(policy, name)(np.asarray(offer)), 1e-12)
            close(scores, getattr(reference, name)(linucb.reference.Crossed(user, items)))


@pytest.mark.parametrize("scale", [1e-200, 1e-30, 1e30])
def test_the_scale_may_lie_in_either_vector(rng, scale):
    policy, user, items = trained(rng, 3, 4), sphere(rng, 3), sphere(rng, 400, 4)
    offer = Crossed(scale * user, items / max(scale, 1e-100))
    assert_allclose(policy.width(offer), policy.width(np.asarray(offer)), rtol=1e-12)
    assert policy.select(offer) == policy.ucb(offer).argmax()


def test_narrow_widths_keep_their_digits(rng):
    """The widths span eight orders of magnitude, and a Gram matrix would lose the narrow ones."""
    policy, user, items = LinUCB(12), sphere(rng, 3), sphere(rng, 2, 4)
    offer = Crossed(user, items)
    policy.update(offer[0], 1.0, weight=1e16)
    assert_allclose(policy.width(offer), policy.width(np.asarray(offer)), rtol=1e-6)
    assert policy.width(offer)[0] < 2e-8


@pytest.mark.parametrize("alpha", [0, 0.3])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize(("q", "count"), [(16, 700), (32, 500), (32, 20_000)])
def test_choices_agree_exactly_with_its_scores(rng, alpha, dtype, q, count):
    items = (sphere(rng, count, q) * rng.uniform(0.8, 1, (count, 1))).astype(dtype)
    items[-50:] = items[:50]
    policy, live = trained(rng, 3, q, rows=5000, alpha=alpha), np.ones(count, bool)
    arm_set = ArmSet(items[:-100]).extended(items[-100:])
    for _ in range(15):
        user = sphere(rng, 3)
        scores = policy.ucb(Crossed(user, items))
        assert_array_equal(policy.ucb(Crossed(user, arm_set)), scores)
        with counted() as plain:
            assert policy.select(Crossed(user, items)) == scores.argmax()
        with counted() as coded:
            assert policy.select(Crossed(user, arm_set)) == best_first(scores, 1, live)
        if alpha:
            assert plain.screened > 0
            assert plain.widths < count / 2
        if alpha or q >= 24:  # narrow rows come to have codes too, for the means alone
            assert (coded.coded > 0) == (q >= 24)
        for share in (0.02, 0.7):
            mask, seen = rng.random(count) < share, best_first(scores, 3)
            for arms, allowed in (items, mask.copy()), (arm_set, mask & live):
                allowed[seen] = False
                slate = policy.top_k(Crossed(user, arms), 8, available=mask, exclude=seen)
                assert_array_equal(slate, best_first(scores, 8, allowed))
        live[seen] = False
        arm_set = arm_set.without(seen)
        policy.update(Crossed(user, arm_set)[seen], rng.normal(size=3))


@pytest.mark.parametrize("count", [600, 20_000])
@pytest.mark.parametrize("correlated", [False, True])
def test_the_widest_item_is_not_screened_out(rng, count, correlated):
    """Every mean is 0. The last item lies along the widest direction, where the bound is tight."""
    q = 32
    widest = np.ones(q) / q**0.5 if correlated else np.eye(q)[5]
    spread = np.eye(q) + 50 * np.outer(widest, widest)
    policy = LinUCB(2 * q, prior_precision=np.linalg.inv(np.kron(np.eye(2), spread)))
    items = sphere(rng, count, q)
    items[0], items[-1] = widest * (1 - 1e-9), widest
    for arms in (items, ArmSet(items)):
        assert policy.select(Crossed([0.6, 0.8], arms)) == count - 1


def test_random_ties_and_draws_are_those_of_the_formed_matrix(rng):
    items = np.tile(sphere(rng, 200, 24), (5, 1))
    for policy in (trained(rng, 2, 24, ties="random", seed=1), trained(rng, 2, 24, LinTS, seed=1)):
        twin, arm_set = policy.copy(), ArmSet(items).without([3])
        for user in sphere(rng, 10, 2):
            offer = Crossed(user, arm_set)
            assert_array_equal(policy.top_k(offer, 4), twin.top_k(offer[:], 4, exclude=[3]))
        assert state(policy) == state(twin)


def test_members_of_a_vector_take_it(rng):
    vector, offer = VectorLinUCB(6, 20, alpha=1), Crossed(sphere(rng, 2), sphere(rng, 9, 3))
    vector.update(sphere(rng, 20, 6), rng.normal(size=20))
    close(vector.ucb(offer), vector.ucb(offer[:]))
    assert_array_equal(vector.select(offer), vector.ucb(offer).argmax(axis=1))
    assert vector.select(offer, members=4) == vector[4].select(offer)


def test_retired_rows_stay_retired_wherever_it_goes():
    offer = Crossed([1, 2], ArmSet([[1.0], [3.0], [2.0]]).without([1]))
    assert offer.retired.tolist() == ArmSet(offer).retired.tolist() == [1]
    assert (
        LinUCB(2, alpha=1).select(offer) == linucb.reference.LinUCB(2, alpha=1).select(offer) == 2
    )
    with pytest.raises(ValueError, match="retired rows"):
        ArmSet([[1, 1]]).extended(offer)
    with pytest.raises(ValueError, match="retired rows"):
        LinearBandit(offer, [1, 1])
    for call in (
        lambda: LinUCB(2, alpha=1).select([offer, offer]),
        lambda: VectorLinUCB(2, 2, alpha=1).select([offer, offer]),
        lambda: VectorLinUCB(2, 2, alpha=1).top_k([offer[:], ArmSet(offer)], 2),
        lambda: linucb.DisjointLinUCB(2, 3, alpha=1).select(offer, per_arm=True),
        lambda: LinUCB(2, alpha=1).select(linucb.reference.Crossed([1], ArmSet(offer))),
    ):
        with pytest.raises(ValueError, match="retired rows, which this call would offer again"):
            call()


def test_input_as_users_hold_it(rng):
    policy, items = trained(rng, 2, 3), rng.integers(3, size=(6, 3))
    frame = pd.DataFrame(items, columns=list("abc"), index=list("uvwxyz"))
    expected, out = policy.ucb(Crossed([1.0, 2.0], items * 1.0)), np.empty(6)
    for held in (items, items.tolist(), frame, ArmSet(frame), sparse.csr_array(items)):
        assert policy.ucb(Crossed(pd.Series([1, 2]), held), out=out) is out
        assert_array_equal(out, expected)


USER = pd.Series({"age": 1.0, "pay": 2.0})
FRAME = pd.DataFrame([[1.0, 0, 2], [0, 3, 1]], columns=list("abc"))


@pytest.mark.parametrize("held", [lambda frame: frame, ArmSet])
@pytest.mark.parametrize(
    ("pick", "reward"),
    [
        (lambda offer: offer, [1, 0]),
        (lambda offer: offer[0], 1),
        (lambda offer: offer[np.array([1, 0])], [0, 1]),
        (lambda offer: [offer[0], offer[1]], [1, 0]),
    ],
)
def test_the_names_of_the_user_and_the_items_are_learned(held, pick, reward, tmp_path):
    policy, plain = linucb.LinUCB(6, alpha=1), linucb.LinUCB(6, alpha=1)
    offer, unnamed = Crossed(USER, held(FRAME)), Crossed(USER.to_numpy(), FRAME.to_numpy())
    policy.update(pick(offer), reward)
    plain.update(pick(unnamed), reward)
    policy.save(tmp_path / "policy")
    for same in policy, linucb.load(tmp_path / "policy"), pickle.loads(pickle.dumps(policy)):
        for right in offer, unnamed, Crossed([1, 2], held(FRAME)), Crossed(USER, FRAME.to_numpy()):
            assert_array_equal(same.ucb(right), plain.ucb(unnamed))
        for part, wrong in [
            ("user", Crossed(USER[::-1], held(FRAME))),
            ("items", Crossed([1, 2], held(FRAME[list("cba")]))),
            ("items", pickle.loads(pickle.dumps(Crossed(USER, held(FRAME[list("cba")]))))),
        ]:
            with pytest.raises(ValueError, match=f"the {part} in arms must .* in that order"):
                same.select(wrong)
            with pytest.raises(ValueError, match=f"the {part} in x must .* in that order"):
                same.update(pick(wrong), reward)


def test_each_side_s_names_may_be_learned_at_another_time():
    policy, other = linucb.LinUCB(6, prior_mean=pd.Series(np.zeros(6))), linucb.LinUCB(6)
    policy.update(Crossed(USER, FRAME.to_numpy())[0], 1)
    policy.update(Crossed([1, 2], FRAME)[0], 1)
    for wrong in Crossed(USER[::-1], FRAME), Crossed(USER, FRAME[list("cba")]):
        with pytest.raises(ValueError, match="in that order"):
            policy.mean(wrong)
    other.update(pd.DataFrame(np.eye(6), columns=list("uvwxyz")), np.ones(6))
    with pytest.raises(ValueError, match="pass a plain array"):
        other.mean(Crossed(USER, FRAME))


@pytest.mark.parametrize(
    ("user", "items", "error", "message"),
    [
        ([[[1, 2]]], np.eye(2), ValueError, r"user must have shape \(p,\)"),
        ([], np.eye(2), ValueError, r"user must have shape \(p,\)"),
        ([1, 2], np.ones(2), ValueError, r"items must have shape \(K, q\)"),
        ([1], Crossed([1], np.eye(2)), TypeError, "got a Crossed"),
    ],
)
def test_bad_arguments(user, items, error, message):
    with pytest.raises(error, match=message):
        Crossed(user, items)


@pytest.mark.parametrize(
    ("gap", "reflects"), [(1, False), (0.1, False), (1e-3, True), (1e-7, True)]
)
def test_a_user_s_factor_is_accurate_however_collinear_the_items(rng, gap, reflects):
    users, items = rng.normal(size=(300, 3)), rng.normal(size=(300, 11))
    items[:, 7] = items[:, 2] + gap * items[:, 7]
    policy, offer = LinUCB(33, ridge=1e-12), Crossed(users[0], items)
    policy.update(Crossed.pairs(users, items), items[:, 0])
    with counted() as work:
        widths = policy.width(offer)
    assert (work.compressed > 0) == reflects
    np.testing.assert_allclose(widths, policy.width(np.asarray(offer)), rtol=1e-12 + 1e-14 / gap)
