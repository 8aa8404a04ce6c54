"""A policy with no settings is an exact LinUCB on a prior that it fits, in any units."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import linucb
from linucb import (
    ArmSet,
    ContextualBandit,
    Crossed,
    DisjointLinTS,
    DisjointLinUCB,
    HybridLinUCB,
    LinearBandit,
    LinTS,
    LinUCB,
    LogError,
    VectorLinUCB,
    evaluate,
    reference,
    simulate,
)
from policies.table import KEYWORDS, each, policies, row_of
from support import close, counted, refused, rewritten, sphere, state

SELF_TUNED = policies(rows=["self-tuned"])
DISCOUNTED = policies(rows=["self-tuned + discount 0.99"])


def with_ones(x):
    return np.c_[x, np.ones(len(x))]


def customers(rng, n):
    """An age, an income, a rare flag, a year and a column of ones, with spending in dollars."""
    columns = rng.normal(40, 12, n), rng.lognormal(11, 0.5, n), rng.random(n) < 0.05
    x = with_ones(np.c_[(*columns, rng.integers(2015, 2025, n))])
    return x, x @ [0.3, 1e-4, 8, -1, 2060] + 5 * rng.normal(size=n)


def raw_rows(case, rng, n):
    """The table's rows, shifted and in mixed units, with a column of ones in the middle."""
    rows = case.rows(rng, n)
    x = rows["context" if "arm" in rows else "x"]
    rows["reward"] = 50 + 9 * x[:, 0] + rows["reward"]
    x *= 10.0 ** (np.arange(case.dim) % 3 - 1)
    x += np.arange(case.dim) % 2
    x[:, 1] = 1
    x[:, -1] = rng.random(n) < 0.1
    if "shared" in rows:
        rows["reward"] += 4 * rows["shared"][:, 0]
        rows["shared"] += 3
    return rows


def alike(case, policy, expected, tolerance=1e-8):
    """Each reading agrees, to a share of its largest value."""
    ours, theirs = (case.readings(p) | {"P": p.prior_precision} for p in (policy, expected))
    for name, value in theirs.items():
        close(ours[name], value, tolerance * max(1, np.abs(value).max()))


# The contract


@each(SELF_TUNED)
def test_what_it_reads(case):
    policy = case.trained()
    if case.kind.endswith("UCB"):
        assert (policy.alpha, policy.noise, policy.ties) == (None, None, "random")
        assert case.new(ties="first").copy().ties == "first"
    else:
        assert policy.noise == pytest.approx(case.trained(reference).noise)
    members = (case.batch,) * (case.kind == "VectorLinUCB")
    assert policy.prior_mean.shape == (*members, case.dim)
    assert policy.prior_precision.shape == (*members, case.dim, case.dim)
    assert policy.ridge == pytest.approx(np.linalg.eigvalsh(policy.prior_precision).min())


@each(SELF_TUNED)
def test_any_radius_or_prior_makes_it_the_textbook_policy(case):
    given = {
        "alpha": 1,
        "noise": 1,
        "ridge": 1,
        "prior_mean": np.zeros(4),
        "prior_precision": [1] * 4,
    }
    for name in given.keys() & KEYWORDS[case.kind]:
        policy = case.trained(**{name: given[name]})
        assert policy.ridge == (4 if name == "noise" else 1)
        assert getattr(policy, "ties", "first") == "first"


@pytest.mark.parametrize("rows", [1, 2, 7, 100, 3000])
def test_it_is_the_textbook_policy_on_the_prior_that_it_shows(rng, rows):
    policy, (x, y) = LinUCB(5), customers(rng, rows)
    for row, reward in zip(x, y, strict=True):
        policy.update(row, reward)
    precision, mean, arms = policy.prior_precision, policy.prior_mean, customers(rng, 50)[0]
    assert_allclose(policy.gram, precision + x.T @ x, rtol=1e-9, atol=1e-9)
    assert_allclose(policy.gram @ policy.theta, precision @ mean + y @ x, rtol=1e-8, atol=1e-8)
    assert_allclose(policy.mean(arms), arms @ policy.theta, rtol=1e-9)
    assert_allclose(
        policy.width(arms), np.linalg.norm(np.linalg.solve(policy.cholesky, arms.T), axis=0)
    )
    assert_allclose(policy.ucb(arms), policy.mean(arms) + policy.radius * policy.width(arms))


def test_the_noise_that_it_finds_is_the_true_one(rng):
    policy = LinTS(5)
    policy.update(*customers(rng, 4000))
    assert policy.noise / 0.8 == pytest.approx(5, rel=0.05)


@each(policies([kind for kind in KEYWORDS if kind.endswith("UCB")], ["self-tuned"]))
def test_an_assigned_alpha_fixes_the_radius_while_the_prior_is_still_fitted(rng, case):
    policy, free, rows = case.new(), case.new(), raw_rows(case, rng, 100)
    policy.alpha = 0.25
    policy = pickle.loads(pickle.dumps(policy))
    for either in (policy, free):
        either.update(**rows)
    assert policy.alpha == 0.25
    assert np.all(policy.radius == 0.25)
    assert_array_equal(policy.prior_precision, free.prior_precision)
    policy.reset()
    assert state(policy) == state(case.new())


def test_it_refits_at_powers_of_two_and_when_a_row_refutes_the_fit(rng):
    policy, refits = LinUCB(4), []
    x, y = with_ones(rng.uniform(-1, 1, (200, 3))), np.arange(200.0) % 2
    x[:150, 2] = 0
    x[150:, 2] *= 1e-6  # a new feature, in far smaller units
    x[100, 0], y[70], x[180, 3] = 1e5, 9, 0
    for n, (row, reward) in enumerate(zip(x, y, strict=True), 1):
        before = policy.prior_precision
        policy.update(row, reward)
        policy.update(-row, 1e6, weight=0)
        refits += [n] * (not np.array_equal(policy.prior_precision, before))
    assert refits == [1, 2, 4, 8, 16, 32, 64, 71, 101, 128, 151, 181]


@each(SELF_TUNED, DISCOUNTED, policies(["VectorLinUCB"], ["self-tuned"], dim=40))
def test_raw_rows_are_learned_as_the_reference_does(rng, case):
    pair = case.new(), case.new(reference)
    for step, n in enumerate([3, *[1] * 30, 200, 1, 3, 3, 40]):
        rows = raw_rows(case, rng, n)
        if n == case.batch:
            rows.pop("members", None)  # a row for each
        for policy in pair:
            policy.update(**rows)
            if step == 20 and "arm" in rows:
                policy.remove_arm(0)
                policy.add_arm(0)
            if step == 25:
                policy.forget(0.5)
        pair = tuple(pickle.loads(pickle.dumps(policy)) for policy in pair)
        if step > 12:  # before which the reference's V is too ill conditioned
            alike(case, *pair, 1e-6)


@each(SELF_TUNED, policies(["VectorLinUCB"], ["self-tuned"], dim=40))
def test_shards_in_any_order_give_the_model_of_one_fit(rng, case):
    rows = raw_rows(case, rng, 300)
    whole, merged = case.new(), case.new()
    whole.update(**rows)
    for part in np.split(rng.permutation(300), [0, 1, 9, 170]):
        shard = case.new()
        for i in part:
            shard.update(**row_of(rows, i))
        merged.merge(shard)
    alike(case, merged, whole)
    with refused(merged, ValueError, "only one of the two policies tunes itself"):
        merged.merge(case.trained(ridge=1))


def test_a_batch_and_its_rows_agree_once_both_have_refitted(rng):
    (x, y), batched, single = customers(rng, 512), LinUCB(5), LinUCB(5)
    for part in np.split(np.arange(512), [300, 500]):
        batched.update(x[part], y[part])
    for row, reward in zip(x, y, strict=True):
        single.update(row, reward)
    assert_allclose(batched.ucb(x), single.ucb(x), rtol=1e-9)


@pytest.mark.parametrize("d", [5, 40])
def test_each_member_tunes_itself_to_its_own_rows(rng, d):
    vector, singles = VectorLinUCB(d, 3), [LinUCB(d) for _ in range(3)]
    arms = with_ones(sphere(rng, 50, d - 1))
    for t in range(40):
        x, y = arms[rng.integers(50, size=3)], rng.normal(size=3) * [1, 100, 1e-3]
        vector.update(x, y)
        for policy, row, reward in zip(singles, x, y, strict=True):
            policy.update(row, reward)
        with counted() as work:
            scores = vector.ucb(arms)
        assert (work.young > 0) == (d == 40 and t < 10)
        assert_allclose(scores, [policy.ucb(arms) for policy in singles], rtol=1e-7)
        assert_allclose(vector[1].ucb(arms), scores[1], rtol=1e-7)


@pytest.mark.parametrize("make", [lambda d: LinUCB(d), lambda d: VectorLinUCB(d, 9)])
@pytest.mark.parametrize("has_ones", [False, True])
@pytest.mark.parametrize("crossed", [False, True])
def test_the_search_stays_exact_through_refits(rng, make, has_ones, crossed):
    items = (sphere(rng, 5000, 48) * rng.uniform(0.2, 3, 48) + 0.2).astype("f4")
    items[:, 7] = 1 if has_ones else items[:, 7]
    policy, offer, theta = make(48), ArmSet(items), sphere(rng, 48)
    offer = Crossed([1.0], offer) if crossed else offer
    for _ in range(40):
        slates, scores = policy.top_k(offer, 3), policy.ucb(offer)
        assert_array_equal(np.take_along_axis(scores, slates, -1), -np.sort(-scores)[..., :3])
        x = items[slates[..., 0]]
        policy.update(x, x @ theta + 0.1 * rng.normal(size=x.shape[:-1]))


def test_after_a_refit_on_few_rows_the_prior_s_widths_spare_a_scan(rng):
    items = with_ones(sphere(rng, 20_000, 63))
    policy, offer = LinUCB(64, seed=0), ArmSet(items)
    policy.select(offer)
    policy.update(items[:2], [0.3, 0.1])
    with counted() as work:
        best = policy.select(offer)
    assert best == policy.ucb(items).argmax()
    # A refresh renews as many widths as its budget buys. With AVX-512 that is its cap, a quarter.
    ratio = 3 if linucb._core.instruction_set() == "avx512" else 10
    assert work.young == len(items) > ratio * (work.widths + work.rough)


def test_pairs_are_learned_as_their_formed_rows_are(rng):
    users, items = with_ones(rng.normal(size=(99, 2))), with_ones(rng.normal(size=(99, 3)))
    pairs, y = Crossed.pairs(users, items), users[:, 0] * items[:, 1] + rng.normal(size=99)
    formed = np.einsum("np,nq->npq", users, items).reshape(99, -1)
    policy, expected = LinUCB(12), LinUCB(12)
    policy.update(pairs, y)
    expected.update(formed, y)
    close(policy.ucb(formed), expected.ucb(formed))


# Units


UNITS = [(1e-9, 0), (1e9, 0), (1, 1e6), (1e3, 1.7e12), (1e-3, -50)]


@pytest.mark.parametrize("kind", ["LinUCB", "DisjointLinUCB", "HybridLinUCB"])
@pytest.mark.parametrize("batch", [1, 256])
def test_units_change_no_score(rng, kind, batch):
    """Each of a feature, a shared feature and the reward is scaled and shifted in turn."""
    columns = rng.uniform(-1, 1, (256, 5))
    columns[:, 4] += columns[:, 0] - columns[:, 3]
    arms = rng.integers(3, size=256)

    def scores(values, weight=1):
        x, shared, y = np.c_[values[:, :3], np.ones(256)], values[:, 3:4], values[:, 4]
        sizes = {"LinUCB": (4,), "DisjointLinUCB": (4, 3), "HybridLinUCB": (4, 1, 3)}[kind]
        parts = [[x], [arms, x], [arms, x, shared]][len(sizes) - 1]
        policy = getattr(linucb, kind)(*sizes)
        for rows in np.split(np.arange(256), 256 // batch):
            policy.update(*(part[rows] for part in parts), y[rows], weight=weight)
        return policy.ucb(x, *[np.repeat(shared[:, None], 3, 1)] * (len(sizes) == 3))

    expected = scores(columns)
    for column, (scale, shift) in itertools.product([0, 3, 4], UNITS):
        values = columns.copy()
        values[:, column] = scale * values[:, column] + shift
        found = (scores(values) - shift) / scale if column == 4 else scores(values)
        close(found, expected, 1e-9 + 1e-13 * abs(shift) / scale)
    for weight in (1e-8, 1e8):
        close(scores(columns, weight), expected, 1e-9)


AWKWARD = {
    "one row": lambda x, y: (x[:1], y[:1]),
    "constant rewards": lambda x, y: (x, 0 * y + 3),
    "rewards of 0": lambda x, y: (x, 0 * y),
    "no noise": lambda x, y: (x, x[:, 0]),
    "rows of 0": lambda x, y: (0 * x, y),
    "one row again and again": lambda x, y: (x[[0] * len(x)], y),
    "constant columns": lambda x, y: (x * [1, 0, 0, 0] + [0, 0, 7, 1], y),
    "equal columns": lambda x, y: (x[:, [0, 0, 3, 3]], y),
    "a constant up to rounding": lambda x, y: (x * [1, 1, 1e-16, 1] + [0, 0, 0.3, 0], y),
    "a constant timestamp": lambda x, y: (x * [1, 1, 0, 1] + [0, 0, 1.7e18, 0], y),
    "Gaussian bumps": lambda x, y: (np.exp(-40 * (x - [0, 0, 0, 1]) ** 2), y),
    "huge values": lambda x, y: (x * 1e30, y * 1e30),
    "tiny values": lambda x, y: (x * 1e-30, y * 1e-30),
}


@each(SELF_TUNED)
@pytest.mark.parametrize("change", AWKWARD.values(), ids=AWKWARD)
def test_awkward_rows_give_finite_answers_that_can_be_saved(rng, case, change):
    x, y = change(with_ones(rng.normal(size=(70, 3))), rng.normal(size=70))
    rows = case.rows(rng, len(x))
    rows |= {"context" if "arm" in rows else "x": x, "reward": y}
    batched, single = case.new(), case.new()
    batched.update(**rows)
    for i in range(len(x)):
        single.update(**row_of(rows, i))
    for policy in (batched, single):
        assert all(np.isfinite(value).all() for value in case.readings(policy).values())
        assert state(pickle.loads(pickle.dumps(policy))) == state(policy)


@each(SELF_TUNED)
def test_a_refit_that_is_refused_changes_nothing(rng, case):
    policy, rows = case.new(), case.rows(rng, 9)
    rows["context" if "arm" in rows else "x"] *= 1e-49
    with refused(policy, ValueError, "rescale the data"):
        policy.update(**rows | {"reward": 1e70 * rows["reward"]})


@each(SELF_TUNED)
def test_a_file_with_a_damaged_fit_is_refused(case, tmp_path):
    changes = [lambda a: a[:-1], lambda a: np.r_[a, 0], lambda a: a[:0], lambda a: -a]
    changes += [lambda a, i=i: np.where(np.arange(len(a)) == i, np.nan, a) for i in range(0, 45, 4)]
    for change in changes:
        case.trained().save(path := tmp_path / "policy.npz")
        rewritten(path, lambda m, f=change: m.update({"state/tuning": f(m["state/tuning"])}))
        with pytest.raises(ValueError, match="impossible state"):
            linucb.load(path)


# How it plays


def regret(policy, bandit, rounds=3000, runs=20):
    return simulate(policy, bandit, rounds, runs).regret[:, -1].mean()


@pytest.mark.parametrize("cls", [DisjointLinUCB, DisjointLinTS])
def test_dollars_do_not_lock_it_onto_the_first_arm(cls):
    assert regret(cls(1, 2), ContextualBandit([[1]], [[10, 50]], noise=5), 10_000) < 40 * 5


@pytest.mark.parametrize("settings", [{}, {"noise": 60}])
@pytest.mark.parametrize("cls", [DisjointLinUCB, DisjointLinTS])
def test_the_best_of_five_rare_large_rewards_leads(cls, settings):
    leads = 0
    for run in range(20):
        rng, policy = np.random.default_rng(run), cls(1, 5, seed=run, **settings)
        rewards = 120.0 * (rng.random((5000, 1)) < [0.08, 0.09, 0.10, 0.11, 0.16])
        for row in rewards.tolist():
            arm = policy.select([1.0])
            policy.update(arm, [1.0], row[arm])
        leads += policy.rounds.argmax() == 4
    assert leads >= 15


def test_a_cold_batch_is_spread_over_the_arms(rng):
    named = DisjointLinUCB(3, 5, seed=0).select(rng.normal(size=(5000, 3)))
    rows = LinUCB(3, seed=0).select(np.tile(rng.normal(size=(5, 3)), (5000, 1, 1)))
    for chosen in (named, rows):
        close(np.bincount(chosen) / 5000, [0.2] * 5, 0.02)


@pytest.mark.parametrize("cls", [DisjointLinUCB, DisjointLinTS])
def test_a_new_arm_gets_a_fair_trial(rng, cls):
    """The log's mean reward is far below the best arm's, and the noise is small."""
    policy, means = cls(1, 2, seed=0), np.array([10, 50, 52])
    logged = rng.integers(2, size=5000)
    policy.update(logged, np.ones((5000, 1)), rng.normal(means[logged], 1))
    policy.add_arm(2)
    for _ in range(200):
        arm = policy.select([1])
        policy.update(arm, [1], rng.normal(means[arm], 1))
    assert policy.rounds[2] > 150


def test_trials_find_a_large_reward_in_a_corner_of_the_contexts(rng):
    """Twelve trials reach that eighth of the contexts in four runs of five."""
    x = rng.uniform(-1, 1, (2000, 2))
    means = np.c_[np.full(2000, 1.2), np.where((x > 0.3).all(axis=1), 50, 1)]
    result = simulate(
        DisjointLinUCB(3, 2), ContextualBandit(with_ones(x), means, noise=0.01), 4000, 40
    )
    assert np.mean(result.regret[:, -1] < 0.5 * 4000 * np.ptp(means, axis=1).mean()) > 0.6


@pytest.mark.parametrize("cls", [DisjointLinUCB, DisjointLinTS])
@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_steady_arm_does_not_hide_a_better_one_that_seldom_pays(cls, noise):
    for run in range(20):
        rng, policy = np.random.default_rng(run), cls(1, 2, seed=run)
        for rewards in np.c_[rng.normal(0.1, noise, 3000), rng.random(3000) < 0.3].tolist():
            arm = policy.select([1.0])
            policy.update(arm, [1.0], rewards[arm])
        assert policy.rounds[1] > 1500


@pytest.mark.parametrize("noise", [0, 0.1])
def test_it_finds_the_peak_of_a_curve_on_collinear_features(noise):
    def curve(run):
        u, peak = np.linspace(0, 1, 50), 0.2 + 0.6 * run / 200
        return LinearBandit(np.c_[u, u**2, np.ones(50)], [4 * peak, -2, 1 - 2 * peak**2], noise)

    assert regret(LinUCB(3), curve, 2000, 200) < 20  # a run that settles too soon loses some 300


def test_a_flag_of_the_first_arm_is_not_taken_for_an_intercept(rng):
    bandit = LinearBandit(np.eye(10), rng.normal(1000, 1, 10), noise=1)
    assert regret(LinUCB(10), bandit) < 0.1 * 3000 * np.std(bandit.theta)


def test_outliers_in_a_feature_leave_its_prior_near_the_clean_one(rng):
    x, y = with_ones(rng.normal(size=(4000, 3))), rng.normal(size=4000)
    policy = LinUCB(4)
    x[::1000, 0] *= 1000
    policy.update(x, y)
    assert policy.prior_precision[0, 0] < 30 * policy.prior_precision[1, 1]


def test_a_few_huge_rewards_do_not_set_the_radius(rng):
    x, y = with_ones(rng.normal(size=(4000, 3))), rng.normal(1, 0.3, 4000)
    clean, spoiled, expected = LinUCB(4), LinUCB(4), reference.LinUCB(4)
    clean.update(x, y)
    for policy in (spoiled, expected):
        policy.update(x, y * np.where(np.arange(4000) % 1000, 1, 1000))
    assert spoiled.radius == pytest.approx(expected.radius)
    assert spoiled.radius < 3 * clean.radius


@pytest.mark.parametrize("module", [linucb, reference])
@pytest.mark.parametrize("sign", [1, -1])
def test_rare_clicks_less_a_cost_are_no_outliers(rng, module, sign):
    arms, clicks, radii = rng.integers(3, size=1000), rng.random(1000) < 0.01, []
    for costs in ([0, 0, 0], [0.001] * 3, [0.001, 0.002, 0.003]):
        policy = module.DisjointLinUCB(1, 3)
        policy.update(arms, np.ones((1000, 1)), sign * (clicks - np.array(costs)[arms]))
        radii.append(policy.radius.min())
    assert_allclose(radii, radii[0], rtol=1e-3)


def test_huge_rewards_set_the_radius_once_they_are_many(rng):
    policy, y = LinTS(1), rng.uniform(0, 0.001, 30_000) + (rng.random(30_000) < 0.01)
    policy.update(np.ones((30_000, 1)), y)
    assert policy.noise / 0.8 == pytest.approx(y.std(), rel=0.01)


def test_with_a_discount_it_follows_a_change_of_units(rng):
    policy, x = LinTS(3, discount=0.99), with_ones(rng.normal(size=(8192, 2)))
    for t, row in enumerate(x[:7000]):
        policy.update(row, rng.normal() * (1 if t < 4100 else 1e-3))
    assert policy.noise / 0.8 == pytest.approx(1e-3, rel=0.3)


def test_with_a_discount_a_stray_row_is_forgotten(rng):
    """A latitude, and the column of ones, were sent as 0 once."""
    x = with_ones(rng.normal(48.85, 0.05, 8000))
    clean, spoiled = LinUCB(2, discount=0.99), LinUCB(2, discount=0.99)
    spoiled.update([0, 0], 0)
    for part in np.split(x, 80):
        for policy in (clean, spoiled):
            policy.update(part, 20 * (part[:, 0] - 48.85) + 0.1 * np.sin(part[:, 0] * 1e6))
    close(spoiled.ucb(x[:20]), clean.ucb(x[:20]), 0.05)
    assert spoiled.prior_mean[1] != 0


@pytest.mark.parametrize("module", [linucb, reference])
def test_the_hybrid_s_column_of_ones_may_be_shared(rng, module):
    x, shared = rng.normal(size=(64, 2)), with_ones(rng.normal(size=(64, 2)))
    arms, y, scores = rng.integers(3, size=64), rng.normal(size=64) + shared[:, 0], []
    for source, shift in ((linucb, 0), (module, 1000)):
        policy = source.HybridLinUCB(2, 3, 3)
        for row in zip(arms, x, shared, y + shift, strict=True):
            policy.update(*row)
        scores.append(policy.ucb(x[0], shared[:3]) - shift)
    close(*scores, 1e-6)


def test_the_hybrid_finds_an_arm_that_is_better_than_its_shared_features_say():
    for run in range(10):
        rng, policy = np.random.default_rng(run), HybridLinUCB(1, 2, 100, seed=run)
        shared = rng.normal(size=(100, 2))
        means = shared @ [0.3, -0.2] + rng.normal(0, 0.5, 100)
        for noise in rng.normal(0, 0.1, 1000):
            arm = policy.select([1], shared)
            policy.update(arm, [1], shared[arm], means[arm] + noise)
        assert means[policy.rounds.argmax()] >= np.sort(means)[-5]


def test_the_hybrid_learns_from_shared_features_what_holds_for_every_arm(rng):
    shared = rng.normal(100, 20, size=(200, 2))
    means = shared @ [0.05, -0.02]

    def play(policy):
        total = 0
        for noise in rng.normal(size=1000):
            arm = policy.select([1], shared)
            policy.update(arm, [1], shared[arm], means[arm] + noise)
            total += means.max() - means[arm]
        return total

    assert play(HybridLinUCB(1, 2, 200, seed=0)) < 0.25 * 200 * (means.max() - means.mean())


def test_a_simulation_gives_it_no_bound():
    bandit = LinearBandit.random(20, 3)
    for module in (linucb, reference):
        assert simulate(module.LinUCB(3), bandit, 30).bound is None


@pytest.mark.parametrize("settings", [{}, {"alpha": 0}])
def test_it_is_not_judged_on_the_rows_that_it_learned_one_by_one(rng, settings):
    """The arm with the most rows has no reward."""
    (x, y), actions = customers(rng, 300), (rng.random(300) < 0.4).astype(int)
    policy = DisjointLinUCB(5, 2, **settings)
    for row in zip(actions, x, y * actions, strict=True):
        policy.update(*row)
    with pytest.raises(LogError, match="these very rows"):
        evaluate(policy, x, actions, y * actions, np.where(actions, 0.4, 0.6))
