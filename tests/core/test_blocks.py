"""A batch that is decided in blocks gives, to the last tie, the full scan's choices."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, Crossed, DisjointLinUCB, LinTS, LinUCB, VectorLinUCB
from support import close, counted, prior, refused, sphere, textbook

K = 1500


def with_outliers(rng, n, d):
    rows = sphere(rng, n, d) * 10.0 ** rng.choice([-30, -3, 0, 0, 0, 0], (n, 1))
    rows[rng.integers(n, size=3)] *= [[1e4], [1e9], [1e17]]
    rows[rng.integers(n)] = 0
    return rows


ROWS = {
    "sphere": sphere,
    "float32": lambda rng, n, d: sphere(rng, n, d).astype("f4"),
    "column-major": lambda rng, n, d: np.asfortranarray(sphere(rng, n, d), "f4"),
    "crowded": lambda rng, n, d: sphere(rng, d) + 0.3 * sphere(rng, n, d),
    "intercept": lambda rng, n, d: np.c_[np.ones(n), 0.1 * sphere(rng, n, d - 1)],
    "copies": lambda rng, n, d: sphere(rng, 30, d)[rng.integers(30, size=n)],
    "near ties": lambda rng, n, d: ROWS["copies"](rng, n, d) + 1e-9 * sphere(rng, n, d),
    "last bits": lambda rng, n, d: sphere(rng, d) + 1e-16 * rng.normal(size=(n, d)),
    "one-hot": lambda rng, n, d: np.eye(d)[rng.integers(d, size=n)],
    "outliers": with_outliers,
    "tiny": lambda rng, n, d: 1e-42 * sphere(rng, n, d),
}


def best(scores, k, allowed=True):
    return np.argsort(np.where(allowed, -scores, np.inf), axis=-1, kind="stable")[..., :k]


def population(rng, rows, **settings):
    """Members that are blank, young, just mature and long trained. Every third has no click."""
    d = rows.shape[1]
    lengths = np.repeat([0, 1, d // 4, d // 4 + 1, 6 * d], [6, 3, 3, 3, 3])
    members, vector = np.repeat(np.arange(18), lengths), VectorLinUCB(d, 18, **textbook(settings))
    modest = rows[np.linalg.norm(rows, axis=1) < 10]
    clicks = (rng.random(len(members)) < 0.3) & (members % 3 > 0)
    vector.update(modest[rng.integers(len(modest), size=len(members))], clicks, members=members)
    return vector


@pytest.mark.parametrize("held_as", [np.asarray, ArmSet])
@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("d", [12, 50])
def test_members_equal_the_scan(rng, d, kind, held_as):
    rows = ROWS[kind](rng, K, d)
    vector, offer = population(rng, rows, alpha=0.5), held_as(rows)
    scores, masks = vector.ucb(rows), rng.random((18, K)) < 0.5
    for k in (1, 10):
        with counted() as work:
            assert_array_equal(vector.top_k(offer, k), best(scores, k))
        assert work.ceilings >= 12 * K
        assert_array_equal(vector.top_k(offer, k, available=masks), best(scores, k, masks))
    assert_array_equal([vector.top_k(offer, 10, members=i) for i in range(18)], best(scores, 10))


@pytest.mark.parametrize("m", [2, 5, 17, 49, 150])
@pytest.mark.parametrize("shape", ["diagonal", "matrix"])
def test_any_size_of_batch_on_a_set_that_has_changed(rng, m, shape):
    rows = ROWS["crowded"](rng, K, 33)
    vector = population(rng, rows, noise=0.2, **prior(rng, 33, shape))
    offer = ArmSet(rows[:1000]).extended(rows[1000:1490]).extended(rows[1490:])
    members, allowed = rng.integers(18, size=m), np.ones(K, bool)
    scores = vector.ucb(rows, members=members)
    retired, excluded = best(scores[0], 8).reshape(2, 4)
    allowed[[*retired, *excluded]] = False
    slates = vector.top_k(offer.without(retired), 7, exclude=excluded, members=members)
    assert_array_equal(slates, best(scores, 7, allowed))


@pytest.mark.parametrize(
    "settings",
    [{"alpha": 0}, {"alpha": 1e20}, {"ridge": 1e-40}, {"ridge": 1e90}, {"prior_mean": [1e18] * 40}],
    ids=str,
)
def test_settings_beyond_the_range_of_float32(rng, settings):
    rows = sphere(rng, K, 40)
    vector = VectorLinUCB(40, 8, **settings)
    vector.update(rows[:8], rng.normal(size=8))
    assert_array_equal(vector.top_k(rows, 5), best(vector.ucb(rows), 5))


def test_widths_whose_squares_underflow(rng):
    rows, vector = 2e-146 * sphere(rng, K, 32), VectorLinUCB(32, 2, ridge=1e30)
    assert vector.select(ArmSet(rows), members=0) == vector.ucb(rows, members=0).argmax()


def test_a_greedy_batch_needs_no_width(rng):
    rows = sphere(rng, K, 40)
    vector = VectorLinUCB(40, 16, alpha=0, prior_precision=np.geomspace(1, 100, 40))
    vector.update(rows[:8], np.ones(8), members=range(8))
    rows[5] *= 1e200  # whose width overflows
    assert_array_equal(vector.select(rows), vector.mean(rows).argmax(axis=1))


@pytest.mark.parametrize(("kind", "most"), [("sphere", 0.05), ("crowded", 0.15)])
def test_few_rows_are_scored_even_if_all_point_one_way(rng, kind, most):
    rows = ROWS[kind](rng, 8000, 64)
    vector, offer = VectorLinUCB(64, 20, alpha=0.5), ArmSet(rows)
    vector.update(rows[:200], np.arange(200) % 3 == 0, members=np.arange(200) // 10)
    with counted() as work:
        slates = vector.top_k(offer, 10)
    assert_array_equal(slates, best(vector.ucb(rows), 10))
    assert 200 <= work.young < most * 20 * 8000


def test_young_members_share_the_widths_of_a_prior_from_the_population(rng):
    rows = sphere(rng, 4000, 40) * np.geomspace(1, 0.01, 40)
    vector = VectorLinUCB(40, 12, prior_precision=rows.T @ rows / 40)
    vector.update(rows[:60], rng.random(60), members=np.arange(60) % 12)
    for offer in (rows, ArmSet(rows[:3000]).extended(rows[3000:])):
        with counted() as work:
            slates = vector.top_k(offer, 10)
        assert_array_equal(slates, best(vector.ucb(rows), 10))
        assert work.widths == 4000
        assert work.young < 12 * 4000 / 20


def test_blank_members_share_one_scan(rng):
    vector, rows = VectorLinUCB(40, 500, ties="random", alpha=1), ROWS["one-hot"](rng, K, 40)
    with counted() as work:
        chosen = vector.select(rows)
    assert (work.means, work.ceilings) == (K, 0)
    assert len(set(chosen)) > 350


@pytest.mark.parametrize("held_as", [np.asarray, ArmSet])
@pytest.mark.parametrize("kind", ["float32", "crowded", "near ties", "outliers"])
def test_crossed_users_equal_the_scan(rng, kind, held_as):
    items, users = ROWS[kind](rng, K, 10), rng.normal(size=(18, 4))
    users[3], users[4] = 0, 1e-170 * users[4]
    formed = np.einsum("up,kq->ukpq", users[:3], sphere(rng, 200, 10)).reshape(-1, 40)
    policy, offer = LinUCB(40, alpha=0.5), Crossed(users, held_as(items))
    policy.update(formed, formed[:, 0])
    for each in (policy, population(rng, formed)):
        with counted() as work:
            assert_array_equal(each.top_k(offer, 10), best(each.ucb(offer), 10))
        assert work.ceilings >= 18 * K


@pytest.mark.parametrize("kind", ["sphere", "copies"])
def test_random_choices_equal_those_made_one_by_one(rng, kind):
    rows, users = ROWS[kind](rng, K, 16), sphere(rng, 20, 2)
    settings, members = {"epsilon": 0.3, "seed": 1}, rng.integers(18, size=40)
    vector = population(rng, rows, ties="random", **settings)
    twin = vector.copy()
    with counted() as work:
        together = vector.choose(rows, members=members)
    assert work.ceilings > 0
    assert_array_equal(np.transpose(together), [twin.choose(rows, members=i) for i in members])

    sampler, twin = LinTS(32, **settings), LinTS(32, **settings)
    with counted() as work:
        together = sampler.choose(Crossed(users, rows), draws=5)
    assert work.ceilings >= 20 * K
    assert_array_equal(
        np.transpose(together), [twin.choose(Crossed(u, rows), draws=5) for u in users]
    )
    assert_array_equal(sampler.sample(), twin.sample())


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_a_bad_row_is_refused_even_if_it_is_not_available(rng, dtype, value):
    rows = sphere(rng, K, 40).astype(dtype)
    vector = population(rng, rows, epsilon=0.1, seed=0)
    rows[1234, 7] = value
    with refused(vector, ValueError, "row 1234, column 7"):
        vector.select(rows, available=np.arange(K) != 1234, members=range(6, 18))


def long_tail(rng, contexts, arms=150, **settings):
    """Named arms of which a few have many rows, and the last have none."""
    policy = DisjointLinUCB(contexts.shape[1], arms, **{"alpha": 0.1} | settings)
    modest = contexts[np.linalg.norm(contexts, axis=1) < 10]
    shown = ((arms - 10) * rng.random(6000) ** 3).astype(int)
    x = modest[rng.integers(len(modest), size=6000)]
    policy.update(shown, x, np.sum(x * sphere(rng, arms, x.shape[1])[shown], axis=1))
    return policy


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("m", [16, 72, 1100])
def test_named_arms_equal_the_scan(rng, m, kind):
    batch, plain = ROWS[kind](rng, m, 26), sphere(rng, 5000, 26)
    policy = long_tail(rng, np.r_[batch, plain])
    batch[:: m // 4] = plain[:4]  # by which it judges that a block will pay
    scores, masks = policy.ucb(batch), rng.random((m, 150)) < 0.4
    for k in (1, 10):
        with counted() as work:
            assert_array_equal(policy.top_k(batch, k), best(scores, k))
        assert work.ceilings >= 3 * m * 150
        assert_array_equal(policy.top_k(batch, k, available=masks), best(scores, k, masks))


def test_few_named_arms_are_scored(rng):
    contexts = sphere(rng, 500, 26)
    policy = long_tail(rng, contexts, 400)
    with counted() as work:
        policy.top_k(contexts, 5)
    assert 5 * 500 <= work.widths < 500 * 400 / 10


def test_named_arms_that_all_tie_are_scanned(rng):
    with counted() as work:
        chosen = DisjointLinUCB(26, 150, alpha=1).select(sphere(rng, 100, 26))
    assert_array_equal(chosen, 0)
    assert (work.ceilings, work.batch_choices) == (0, 100)


def test_named_arms_keep_their_chances_and_their_padding(rng):
    contexts = ROWS["one-hot"](rng, 60, 26)
    policy = long_tail(rng, contexts, alpha=0.3, epsilon=0.2, ties="random", seed=3)
    twin, masks = policy.copy(), rng.random((60, 150)) < np.geomspace(1e-3, 1, 60)[:, None]
    with counted() as work:
        chances = policy.probabilities(contexts)
        slates = policy.top_k(contexts, 6, available=masks, fill=-1)
    assert work.ceilings >= 2 * 60 * 150
    close(chances, [twin.probabilities(x) for x in contexts], 0)
    expected = [
        twin.top_k(x, 6, available=own, fill=-1) for x, own in zip(contexts, masks, strict=True)
    ]
    assert_array_equal(slates, expected)
    with refused(policy, ValueError, "arms left to choose from, but needs 6"):
        policy.top_k(contexts, 6, available=masks)


@pytest.mark.parametrize("kind", ROWS)
@pytest.mark.parametrize("d", [20, 70])
def test_a_stack_of_fresh_candidates_equals_the_scan(rng, d, kind):
    rows = ROWS[kind](rng, 1800, d)
    policy, stack = population(rng, rows, alpha=2)[17], rows.reshape(3, 600, d)
    assert_array_equal(policy.top_k(stack, 10), best(policy.ucb(stack), 10))


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_widths_in_float32_rule_out_what_the_linear_bound_cannot(rng, dtype):
    rows = np.c_[sphere(rng, 2500, 120), np.zeros(2500)].astype(dtype)  # one direction stays wide
    policy = LinUCB(121, alpha=1)
    policy.update(rows[500:], rng.normal(size=2000))
    with counted() as work:
        slate = policy.top_k(rows[:500], 10)
    assert_array_equal(slate, best(policy.ucb(rows[:500]), 10))
    assert work.rough > 400
    assert work.widths < 60


def test_no_answer_depends_on_the_threads(rng):
    rows, before = sphere(rng, 6000, 40), linucb.get_num_threads()
    vector, policy, answers = population(rng, rows), long_tail(rng, rows), []
    try:
        for threads in (1, 3):
            linucb.set_num_threads(threads)
            answers.append(
                [vector.top_k(rows, 5, members=np.arange(300) % 18), policy.select(rows)]
            )
    finally:
        linucb.set_num_threads(before)
    for one, several in zip(*answers, strict=True):
        assert_array_equal(one, several)
