"""The search of an ArmSet gives exactly the answers of a scan, over whole runs."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, DisjointLinUCB, LinTS, LinUCB
from support import counted, prior, sphere, state, unrelated_copy

K, D = 6000, 12


def clusters(rng, spread, count=8):
    return sphere(rng, count, D)[rng.integers(count, size=K)] + spread * rng.normal(size=(K, D))


CATALOGUES = {
    "sphere": lambda rng: sphere(rng, K, D),
    "float32": lambda rng: sphere(rng, K, D).astype(np.float32),
    "duplicates": lambda rng: clusters(rng, 0, 20),
    "many pairs": lambda rng: clusters(rng, 0, K // 2),
    "clusters": lambda rng: clusters(rng, 0.01),
    "loose clusters": lambda rng: clusters(rng, 0.07),
    "clusters and strays": lambda rng: np.r_[clusters(rng, 0.01), sphere(rng, 500, D)],
    "near-ties": lambda rng: clusters(rng, 1e-16, 400),
    "zero rows": lambda rng: sphere(rng, K, D) * (rng.random((K, 1)) < 0.5),
    "one arm": lambda rng: sphere(rng, 1, D),
    "one arm repeated": lambda rng: clusters(rng, 0, 1),
    "rank two": lambda rng: sphere(rng, K, 2) @ sphere(rng, 2, D),
    "badly scaled": lambda rng: sphere(rng, K, D) * np.logspace(-6, 6, D),
    "timestamps": lambda rng: np.c_[sphere(rng, K, D - 1), 1.7e9 + 60 * np.arange(K)],
    "binary": lambda rng: rng.integers(2, size=(K, D)).astype(float),
    "tiny": lambda rng: sphere(rng, K, D) * 1e-160,
}
REWARDS = {
    "linear": lambda rng, x, t: np.tanh(x[0]) + 0.1 * rng.normal(),
    "noisy": lambda rng, x, t: np.tanh(x[0]) + rng.normal(),
    "erratic": lambda rng, x, t: (
        np.sin(t // 20) * (x[t // 50 % D] > 0) + rng.standard_cauchy() / 20
    ),
}


def full_scan(policy, arms, k, available=None, exclude=()):
    scores = policy.ucb(arms)
    allowed = np.ones(len(arms), bool) if available is None else available.copy()
    allowed[list(exclude)] = False
    if allowed.sum() > k:
        allowed &= scores >= np.partition(scores[allowed], -k)[-k]
    rows = np.flatnonzero(allowed)
    return rows[np.argsort(-scores[rows], kind="stable")[:k]]


@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize("reward", REWARDS)
def test_select_over_a_run(rng, catalogue, reward):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy = ArmSet(arms), LinUCB(D, noise=0.2)
    for t in range(700):
        i = policy.select(arm_set)
        assert i == policy.ucb(arms).argmax(), t
        policy.update(arms[i], REWARDS[reward](rng, arms[i], t))


@pytest.mark.parametrize("catalogue", CATALOGUES)
@pytest.mark.parametrize("reward", ["linear", "erratic"])
def test_thompson_sampling_over_a_run(rng, catalogue, reward):
    rows = CATALOGUES[catalogue](rng)
    arms, live = np.asfortranarray(rows), np.ones(len(rows), bool)  # which are scanned
    arm_set, policy, shown = ArmSet(rows), LinTS(D, noise=0.05, ridge=0.1, seed=0), []
    for t in range(700):
        k, options = rng.choice([1, 1, 5, 60]), {"exclude": shown[-30:] if t % 3 == 0 else []}
        if t % 7 == 0:
            options["offset"] = rng.normal(size=len(rows)) / 10
        mask = rng.random(len(rows)) < (rng.choice([0.01, 0.5]) if t % 5 == 0 else 1)
        expected = policy.copy().top_k(arms, k, available=mask & live, **options)
        slate = policy.top_k(arm_set, k, available=None if mask.all() else mask, **options)
        assert_array_equal(slate, expected)
        for i in slate[:1]:
            shown.append(i)
            policy.update(rows[i], REWARDS[reward](rng, rows[i], t))
        if t % 50 == 49 and live.sum() > 1:
            live[shown[-1]], arm_set = False, arm_set.without(shown[-1:])
        if t == 500:
            policy.forget(0.01)


@pytest.mark.parametrize("d", [5, 16, 32])
def test_a_draw_is_screened_by_codes_and_in_time_meets_the_leaders_alone(rng, d):
    rows, policy = sphere(rng, 20_000, d), LinTS(d, noise=0.1, ridge=1, seed=0)
    arm_set, arms, works = ArmSet(rows), np.asfortranarray(rows), []
    for _ in range(1500):
        expected = policy.copy().select(arms) if len(works) % 10 == 0 else None
        with counted() as work:
            i = policy.select(arm_set)
        assert expected in (i, None)
        policy.update(rows[i], rows[i, 0] + 0.1 * rng.normal())
        works.append((work.coded, work.means))
    coded, scored = np.transpose(works)
    assert coded[:15].any() == (d >= 24)  # a set that serves a few draws makes no panels
    assert (coded[15:25] == len(rows)).all()
    assert scored[15:25].mean() < len(rows) / 100
    assert (coded[-300:] == 0).mean() > 0.9
    assert scored[-300:].mean() < len(rows) / 10


def test_codes_that_rule_nothing_out_give_way_to_a_scan(rng):
    rows, policy = sphere(rng, 20_000, 8), LinTS(8, noise=0.1, ridge=1, seed=0)
    arm_set, prices = ArmSet(rows), rng.normal(0, 100, len(rows))
    mask = np.arange(len(rows)) % 7 > 0
    for _ in range(20):
        expected = policy.copy().top_k(rows, 3, offset=prices, available=mask)
        with counted() as work:
            assert_array_equal(policy.top_k(arm_set, 3, offset=prices, available=mask), expected)
    assert 0 < work.coded < len(rows) / 4


@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_top_k_with_everything_changing(rng, catalogue):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy, shown = ArmSet(arms), LinUCB(D, alpha=0.5), []
    for t in range(600):
        k = rng.choice([1, 2, 10, 60])
        share = rng.choice([0.002, 0.5, 0.99])
        options = {"available": rng.random(len(arms)) < share} if t % 3 == 0 else {}
        best = policy.top_k(arm_set, k, exclude=shown[-200:], **options)
        assert_array_equal(best, full_scan(policy, arms, k, exclude=shown[-200:], **options))
        shown += best[:2].tolist()
        policy.update(arms[best], [REWARDS["linear"](rng, x, t) for x in arms[best]])
        if t % 40 == 0:
            policy.alpha = rng.choice([0, 0.1, 1, 5])
        if t % 70 == 0:
            foreign = rng.normal(size=(rng.choice([1, 100]), D))
            policy.update(foreign, foreign[:, 1], weight=rng.random())
        if t == 300:
            policy.forget(0.01)
        if t == 400:
            other = LinUCB(D, alpha=1)
            other.update(np.eye(D), 50 * rng.normal(size=D), weight=100)
            policy.merge(other)
        if t == 500:
            policy.reset()


@pytest.mark.parametrize("catalogue", ["duplicates", "many pairs", "binary", "zero rows"])
def test_random_ties_fall_as_on_the_plain_array(rng, catalogue):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy = ArmSet(arms), LinUCB(D, ties="random", seed=1)
    plain = policy.copy()
    for t in range(300):
        best = policy.top_k(arm_set, 1 + t % 4)
        assert_array_equal(best, plain.top_k(arms, 1 + t % 4))
        for each in (policy, plain):
            each.update(arms[best[0]], arms[best[0], 0])
    assert state(policy) == state(plain)


@pytest.mark.parametrize("weight", [1e-165, 1e-20, 1e20])
def test_a_row_of_extreme_weight_is_noticed(rng, weight):
    arms = rng.normal(size=(K, D))
    arm_set, policy = ArmSet(arms), LinUCB(D, alpha=0)
    policy.update(arms[0], 1e-9)
    for _ in range(20):
        policy.select(arm_set)
    policy.update(arms[0], -1e-8 / min(1, weight), weight=weight)
    assert policy.select(arm_set) == policy.ucb(arms).argmax()


@pytest.mark.parametrize("count", [3, 11])
def test_policies_share_sets_and_alternate_between_them(rng, count):
    sets = [ArmSet(sphere(rng, 2000, D)) for _ in range(count)]
    policies = [LinUCB(D, noise=0.1), LinUCB(D, alpha=0.2)]
    for t in range(900):
        policy, arm_set = policies[t % 2], sets[rng.integers(count)]
        i = policy.select(arm_set)
        assert i == policy.ucb(arm_set).argmax()
        policy.update(arm_set[i], arm_set[i][t % 2] + 0.1 * rng.normal())
        if t % 100 == 0:  # a new set, perhaps at the address of the old
            sets[0] = arm_set = None
            sets[0] = ArmSet(sphere(rng, 2000, D))
        if t == 700:
            policy.clear_cache()


@pytest.mark.parametrize("shape", ["mean", "diagonal", "matrix"])
@pytest.mark.parametrize("d", [8, 64])
def test_the_search_stays_exact_with_a_prior(rng, shape, d):
    arms, given = sphere(rng, 6000, d), prior(rng, d, shape)
    policy, arm_set, scored = LinUCB(d, alpha=0.2, **given), ArmSet(arms), 0
    for t in range(120):
        best = np.argsort(-policy.ucb(arms), kind="stable")[:3]
        with counted() as work:
            assert_array_equal(policy.top_k(arm_set, 3), best)
        assert_array_equal(policy.top_k(arms, 3), best)
        scored += work.widths
        policy.update(arms[best], arms[best, 0])
        if t % 20 == 10:
            policy.merge(unrelated_copy(policy))
        if t % 20 == 19:
            policy.forget(0.05)
    assert scored < 120 * len(arms) / 5


def test_the_widest_arm_of_a_blank_policy_is_not_screened_out(rng):
    """Every mean is 0. The last arm lies along the widest direction, where the bound is tight."""
    precision, arms = prior(rng, 32)["prior_precision"], sphere(rng, 3000, 32) / 2
    widest = np.linalg.eigh(precision)[1][:, 0]
    arms[0], arms[-1] = widest * (1 - 1e-9), widest
    for given in (arms, ArmSet(arms)):
        with counted() as work:
            assert LinUCB(32, prior_precision=precision).select(given) == len(arms) - 1
        assert work.widths < len(arms) / 2


@pytest.mark.parametrize("gamma", [0.6, 0.995])
def test_the_searches_stay_exact_and_keep_their_bounds_with_a_discount(rng, gamma):
    """The best arm flips, so a bound that ignored forgetting would hide the next one."""
    arms = sphere(rng, 5000, 48)
    policy, arm_set = LinUCB(48, alpha=0.3, discount=gamma), ArmSet(arms)
    per_arm, screened = DisjointLinUCB(48, 12, alpha=0.3, discount=gamma), 0
    policy.update(arms, arms[:, 0])
    for t in range(400):
        best, x = policy.ucb(arms).argmax(), arms[t]
        with counted() as work:
            assert policy.select(arms) == best
        screened += work.screened > 0
        assert policy.select(arm_set) == best
        policy.update(arms[best], arms[best, t // 100])
        assert per_arm.select(x) == per_arm.ucb(x).argmax()
        per_arm.update(t % 12, x, x[t % 12])
    assert screened > 350
