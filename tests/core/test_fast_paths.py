"""Each fast path runs, saves work, and gives the answer of the plain one."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from linucb import ArmSet, DisjointLinUCB, LinearBandit, LinTS, LinUCB, VectorLinUCB, simulate
from support import close, counted, sphere, trained_pair

K, D = 20_000, 16
CATALOGUES = {
    "sphere": lambda rng: sphere(rng, K, D),
    "float32": lambda rng: sphere(rng, K, D).astype(np.float32),
    "clusters": lambda rng: sphere(rng, 8, D)[np.arange(K) % 8] + 0.01 * rng.normal(size=(K, D)),
    "duplicates": lambda rng: sphere(rng, 20, D)[np.arange(K) % 20],
}


def trained(rng, cls=LinUCB, **settings):
    policy, x = cls(D, **settings), sphere(rng, 1000, D)
    policy.update(x, x[:, 0] + 0.1 * rng.normal(size=len(x)))
    return policy


def test_a_full_scan_counts_every_row(rng):
    policy, arms = trained(rng), sphere(rng, K, D)
    with counted() as work:
        policy.ucb(arms)
        policy.mean(arms)
        policy.select(np.asfortranarray(arms))  # only rows with adjacent columns are screened
    assert (work.widths, work.means, work.screened) == (2 * K, K, 0)


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("catalogue", CATALOGUES)
def test_shortlists_score_few_arms(rng, catalogue, k):
    arms = CATALOGUES[catalogue](rng)
    arm_set, policy, scored = ArmSet(arms), trained(rng, noise=0.1), []
    for _ in range(300):
        with counted() as work:
            best = policy.top_k(arm_set, k)
        assert_array_equal(best, np.argsort(-policy.ucb(arms), kind="stable")[:k])
        policy.update(arms[best[0]], arms[best[0], 0] + 0.1 * rng.normal())
        scored.append(work.widths + work.screened + work.coded)
    assert 0 < np.mean(scored[10:]) < K / 20


@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize(
    ("cls", "settings"), [(LinUCB, {"noise": 0.1}), (LinUCB, {"alpha": 0}), (LinTS, {"seed": 0})]
)
def test_screening_rules_out_most_rows(rng, dtype, cls, settings):
    policy, arms = trained(rng, cls, **settings), sphere(rng, K, D).astype(dtype)
    for _ in range(3):  # these pay for the bound
        policy.select(arms)
    scores = arms @ policy.copy().sample() if cls is LinTS else policy.ucb(arms)
    with counted() as work:
        assert policy.select(arms) == scores.argmax()
    assert work.screened > 0.95 * K
    assert 0 < work.widths + work.means < K / 10


def test_a_plain_batch_of_decisions_needs_no_ranking(rng):
    policy, x = DisjointLinUCB(D, 7, alpha=1), sphere(rng, 500, D)
    policy.update(np.arange(500) % 7, x, x[:, 0])
    with counted() as plain:
        best = policy.select(x)
    with counted() as masked:
        assert_array_equal(policy.select(x, available=np.ones(7, bool)), best)
    assert (plain.batch_choices, masked.batch_choices) == (500, 0)


def test_small_runs_are_interleaved():
    policy, bandit = LinUCB(5, noise=0.1), LinearBandit.random(10, 5)
    with counted() as together:
        result = simulate(policy, bandit, 50, runs=16)
    with counted() as apart:
        assert_array_equal(simulate(policy, lambda run: bandit, 50, runs=16).regret, result.regret)
    assert (together.interleaved_choices, together.interleaved_updates) == (800, 800)
    assert (together.widths, apart.interleaved_choices) == (0, 0)
    assert (apart.means, apart.widths) == (0, 8000)


def test_long_runs_on_many_arms_use_shortlists():
    with counted() as work:
        simulate(LinUCB(D, noise=0.1), LinearBandit.random(K, D), 3000)
    assert 0 < work.widths + work.screened < 3000 * K / 10


@pytest.mark.parametrize(
    "settings", [{"alpha": 0}, {"alpha": 0.3, "ties": "random"}, {"noise": 0.1}]
)
def test_a_screened_choice_equals_the_batch_choice(rng, settings):
    policy, thetas = DisjointLinUCB(50, 20, seed=0, **settings), sphere(rng, 20, 50)
    for t, x in enumerate(sphere(rng, 400, 50)):
        options = {"exclude": [t % 19], "available": rng.random(20) < 0.9}
        expected = policy.copy().top_k([x], 1 + t % 3, **options)[0]
        assert_array_equal(policy.top_k(x, 1 + t % 3, **options), expected)
        policy.update(expected[0], x, x @ thetas[expected[0]])
        if t == 200:  # tight bounds, which forgetting must then discard
            policy.update(np.arange(2000) % 20, 5 * sphere(rng, 2000, 50), np.zeros(2000))
            for _ in range(25_000):
                policy.select(x)
        if t == 300:
            policy.forget(1e-3)
    with pytest.raises(ValueError, match="NaN in row 0, column 49"):
        policy.select(np.r_[x[1:], np.nan])


@pytest.mark.parametrize("ties", ["first", "random"])
@pytest.mark.parametrize("listed", [True, False])
def test_choose_keeps_the_fast_search(rng, listed, ties):
    arms = np.tile(sphere(rng, 7000, 16), (3, 1))
    offer, work_done = ArmSet(arms) if listed else arms, []
    policy, _ = trained_pair(rng, 16, 1000, alpha=0.1, epsilon=0.2, ties=ties, seed=0)
    for _ in range(100):
        with counted() as work:
            arm, chance = policy.choose(offer)
        scores = policy.ucb(arms)
        best = np.flatnonzero(scores == scores.max())[: 1 if ties == "first" else None]
        close(chance, 0.8 * (arm in best) / len(best) + 0.2 / len(arms), 1e-15)
        policy.update(arms[arm], arms[arm, 0])
        work_done.append(work.widths + listed * (work.screened + work.coded))
    assert 0 < np.mean(work_done[10:]) < len(arms) / 10


def test_screening_rules_out_most_models(rng):
    policy, thetas = DisjointLinUCB(50, 40, alpha=0.05), sphere(rng, 40, 50)
    arms, x = np.arange(8000) % 40, sphere(rng, 8000, 50)
    policy.update(arms, x, np.sum(x * thetas[arms], axis=1))
    best, explorer = policy.ucb(x[:100]).argmax(axis=1), policy.copy()
    explorer.epsilon = 0.1
    with counted() as selecting:
        assert_array_equal([policy.select(context) for context in x[:100]], best)
    with counted() as choosing:
        arms, chances = np.transpose([explorer.choose(context) for context in x[:100]])
    close(chances, 0.9 * (arms == best) + 0.1 / 40)
    assert selecting.means == 100 * 40
    for work in (selecting, choosing):
        assert 100 <= work.widths < 100 * 40 / 5


@pytest.mark.parametrize("weighted", [False, True])
def test_a_vector_of_small_policies_is_interleaved_and_readings_leave_it_so(rng, weighted):
    vector, arms = VectorLinUCB(5, 16, noise=0.2), rng.normal(size=(12, 5))
    singles = [member.copy() for member in vector]
    for _ in range(10):
        rewards, weights = rng.normal(size=16), rng.integers(0, 3, 16) / 2 if weighted else None
        with counted() as work:
            best = vector.select(arms)
            readings = {name: getattr(vector, name) for name in ("theta", "radius", "rounds")}
            vector.update(arms[best], rewards, weight=weights)
        assert (work.interleaved_choices, work.interleaved_updates, work.widths) == (16, 16, 0)
        for i, policy in enumerate(singles):
            assert best[i] == policy.select(arms)
            for name, values in readings.items():
                assert_array_equal(values[i], getattr(policy, name))
            policy.update(arms[best[i]], rewards[i], weight=weights[i] if weighted else None)


@pytest.mark.parametrize("dim", [16, 64])
def test_the_newest_rows_of_a_set_are_screened(rng, dim):
    rows, policy = sphere(rng, 1030, dim), LinUCB(dim, alpha=0.3)
    policy.update(rows[:1000], rows[:1000, 0])
    rows[-1] = np.eye(dim)[0]
    older = ArmSet(rows[:1000])
    newer, widths = older.extended(rows[1000:]), []
    for items in [older, newer] * 10:
        with counted() as work:
            best = policy.select(items)
        assert best == policy.ucb(items).argmax()
        widths.append(work.widths)
    assert 1 <= widths[-1] - widths[-2] < 5
