"""`simulate` on a LinearBandit with normal rewards."""

import pickle

import numpy as np
import pytest
from matplotlib import pyplot as plt
from numpy.testing import assert_array_equal

import linucb
from linucb import LinearBandit, LinTS, LinUCB, simulate
from studies import assert_same_readings
from support import RADII, close, run_python, state, trained_pair

BANDITS = {
    "fixed": LinearBandit.random(30, 5, noise=0.3),
    "catalogue": LinearBandit.random(800, 5, noise=0.3),
    "offers": LinearBandit.random(30, 5, noise=0.3, offer=4),
    "ball": LinearBandit.ball([0.6, 0, 0, -0.8, 0], noise=0.3),
}
POLICIES = [
    {"noise": 0.3},
    {"alpha": 1.7, "ties": "random"},
    {"kind": "LinTS", "noise": 0.3},
]


class Recorder:
    """Plays one position, and notes what it was shown and paid. All its copies share the notes."""

    def __init__(self, position):
        self.position, self.offers, self.played = position, [], []

    def __deepcopy__(self, memo):
        return self

    def select(self, arms):
        self.offers.append(arms)
        return self.position

    def update(self, x, reward):
        self.played.append((x, reward))


@pytest.mark.parametrize("bandit", BANDITS)
@pytest.mark.parametrize("settings", POLICIES)
def test_the_native_loop_equals_a_python_loop_over_the_reference(rng, bandit, settings):
    policy, reference = trained_pair(rng, 5, rows=6, **settings)
    rounds = 25 if bandit == "ball" else 120  # on the ball, rounding errors feed back and grow
    before = state(policy)
    ours, theirs = (
        simulate(p, BANDITS[bandit], rounds, runs=3, seed=8) for p in (policy, reference)
    )
    assert state(policy) == before
    assert reference.rounds == 6
    assert_same_readings(ours, theirs, 1e-8)
    assert (ours.bound is None) == (ours.covered is None) == isinstance(policy, LinTS)
    assert ours.potential.shape == ours.log_det_ratio.shape == ours.regret.shape


def test_a_subclass_plays_in_python_and_coverage_agrees_run_by_run():
    class Counting(LinUCB):
        calls = 0

        def select(self, arms):
            Counting.calls += 1
            return super().select(arms)

    results = [simulate(cls(5, alpha=1.2), BANDITS["fixed"], 200, 40) for cls in (LinUCB, Counting)]
    assert Counting.calls == 8000
    assert 5 < results[0].covered.sum() < 35
    assert_array_equal(results[0].covered, results[1].covered)
    assert_array_equal(results[0].regret, results[1].regret)


@pytest.mark.parametrize("d", [1, 2, 3, 5, 8, 9, 17])
@pytest.mark.parametrize("settings", RADII)
def test_runs_played_abreast_equal_runs_played_alone(d, settings):
    bandit = LinearBandit.random(d + 2, d, noise=0.3)
    policy = LinUCB(d, **settings)
    abreast = simulate(policy, bandit, 100, runs=21)
    alone = simulate(policy, lambda run: bandit, 100, runs=21)  # bandits of their own
    assert_same_readings(abreast, alone)


def test_policies_meet_the_same_noise_and_offers():
    bandit, players = BANDITS["offers"], [Recorder(0), Recorder(3)]
    results = [simulate(player, bandit, 3000, seed=2) for player in players]
    noises = [[reward - x @ bandit.theta for x, reward in player.played] for player in players]
    close(*noises)
    assert np.std(noises[0]) == pytest.approx(0.3, rel=0.05)
    assert_array_equal(players[0].offers, players[1].offers)
    means = np.array(players[0].offers) @ bandit.theta
    close(results[0].regret[0, -1], (means.max(axis=1) - means[:, 0]).sum(), 1e-8)
    assert all(len(set(offer)) == 4 for offer in means)
    counts = np.unique(means.round(9), return_counts=True)[1]
    assert len(counts) == 30
    assert np.abs(counts - 400).max() < 80
    assert results[0].bound is results[0].covered is results[0].potential is None


@pytest.mark.parametrize("policy", [LinUCB(5, ties="random", alpha=1), LinTS(5, ridge=1)])
def test_a_seed_fixes_each_run_for_any_threads(policy, threads):
    results = []
    for n, runs in [(1, 50), (2, 50), (5, 37)]:
        threads(n)
        results.append(simulate(policy, BANDITS["offers"], 400, runs=runs, seed=1).regret[:37])
    assert_array_equal(results[0], results[1])
    assert_array_equal(results[0], results[2])
    assert len(set(results[0][:, -1])) == 37
    assert simulate(policy, BANDITS["offers"], 400, seed=2).regret[0, -1] not in results[0]


def test_a_bandit_for_each_run():
    bandits = [LinearBandit.random(10, 5, seed=run) for run in range(40)]
    result = simulate(LinUCB(5, noise=0.1), bandits.__getitem__, 50, runs=40)
    alone = simulate(LinUCB(5, noise=0.1), bandits[39], 50, runs=40)
    assert_array_equal(result.regret[39], alone.regret[39])
    assert_array_equal(result.bound[39], alone.bound[39])
    assert (result.regret <= result.bound).all()


def test_the_bound_is_the_same_in_blocks():
    bandits = [LinearBandit.random(4, 2, seed=run) for run in range(200)]
    result = simulate(LinUCB(2, alpha=0.25), bandits.__getitem__, 200, runs=200)
    gaps = [[bandit.max_gap] for bandit in bandits]
    whole = linucb.theory.realized_regret_bound(
        result.checkpoints, 0.25, result.log_det_ratio, max_gap=gaps
    )
    assert_array_equal(result.bound, whole)


def test_integer_readings_do_not_round_later_ones():
    class Halving(Recorder):
        radius = 1
        log_det_ratio = property(lambda self: 1 if len(self.played) == 1 else 0.5)

    result = simulate(Halving(0), BANDITS["fixed"], 1, runs=2)
    assert_array_equal(result.log_det_ratio, [[1], [0.5]])
    assert_array_equal(result.bound, 2 * np.sqrt([[2], [1]]))


def test_a_policy_that_ignores_its_radius_has_no_bound():
    class Stubborn(LinUCB):
        def select(self, arms):
            return 0

    result = simulate(Stubborn(2, noise=0.1), LinearBandit(np.eye(2), [0, 1]), 1000)
    assert (result.covered[0], result.regret[0, -1], result.bound) == (True, 1000, None)


def test_one_run_is_named_in_the_singular():
    assert "of 1 run:" in repr(simulate(LinUCB(5, alpha=1), BANDITS["fixed"], 1))


def test_checkpoints():
    policy, bandit = LinUCB(5, alpha=1), BANDITS["fixed"]
    every = simulate(policy, bandit, 150, runs=2)
    assert_array_equal(every.checkpoints, np.arange(1, 151))
    some = simulate(policy, bandit, 150, runs=2, checkpoints=[3, 70])
    assert_array_equal(some.regret, every.regret[:, [2, 69]])
    assert_array_equal(simulate(policy, bandit, 1000).checkpoints, np.arange(5, 1001, 5))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"rounds": 0}, ValueError, "rounds must be at least 1"),
        ({"rounds": 1e3}, TypeError, "rounds must be an integer"),
        ({"runs": 10**13}, ValueError, "GB of memory"),
        (
            {"bandit": LinearBandit.random(3, 5, delay=10**13), "rounds": 10**14},
            ValueError,
            "the delayed rewards would need",
        ),
        ({"seed": None}, TypeError, "seed must be an integer"),
        ({"checkpoints": [5, 5]}, ValueError, "checkpoints must increase"),
        ({"checkpoints": [11]}, ValueError, "up to rounds=10"),
        ({"policy": LinUCB(4, alpha=1)}, ValueError, "must have 4 features"),
        ({"policy": linucb.DisjointLinUCB(5, 2, alpha=1)}, TypeError, "policy must have"),
        ({"policy": Recorder(30)}, ValueError, "the chosen arm must be between 0 and 29"),
        ({"policy": Recorder(0), "bandit": BANDITS["ball"]}, TypeError, "best_direction"),
        ({"bandit": np.eye(5)}, TypeError, "bandit must be a LinearBandit"),
        ({"bandit": lambda run: None}, TypeError, "bandit must return a LinearBandit"),
        ({"executor": 2}, TypeError, "executor must be"),
        ({"policy": LinUCB(5, noise=1, rule="worst_case", arm_bound=0.5)}, ValueError, "arm_bound"),
    ],
)
def test_bad_arguments(change, error, message):
    with pytest.raises(error, match=message):
        simulate(
            **{"policy": LinUCB(5, alpha=1), "bandit": BANDITS["fixed"], "rounds": 10} | change
        )


def test_bandits():
    bandit = LinearBandit([[1, 0], [0, 1], [-1, 0]], [2, 1], noise=0, offer=2)
    for same in (bandit, pickle.loads(pickle.dumps(bandit))):
        assert (same.max_gap, same.dim, same.noise, same.offer, len(same.arms)) == (4, 2, 0, 2, 3)
    close(np.linalg.norm([*BANDITS["fixed"].arms, BANDITS["fixed"].theta], axis=1), np.ones(31))
    draw = LinTS(5, seed=0).sample()  # the same seed as the bandit, but not the same stream
    assert draw @ BANDITS["fixed"].theta < 0.99 * np.linalg.norm(draw)
    assert pickle.loads(pickle.dumps(BANDITS["ball"])).max_gap == 2
    for bad in ({"theta": [1]}, {"theta": [1, np.nan]}, {"noise": -1}, {"offer": 3}):
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must"):
            LinearBandit(**{"arms": np.eye(2), "theta": [1, 0]} | bad)


def test_plot_and_progress(capsys):
    result = simulate(LinUCB(5, noise=0.3), BANDITS["fixed"], 100, runs=4, progress=True)
    assert "400/400" in capsys.readouterr().err
    sampled = simulate(LinTS(5, ridge=1), BANDITS["fixed"], 100)
    assert capsys.readouterr().err == ""
    plt.figure()
    ax = sampled.plot(result.plot(label="ucb", bound=True), "ts")
    assert [text.get_text() for text in ax.get_legend().texts] == ["ucb", "ucb, bound", "ts"]
    assert_array_equal(ax.lines[0].get_ydata(), result.regret.mean(axis=0))
    with pytest.raises(ValueError, match="no bound"):
        sampled.plot(ax, bound=True)
    plt.close("all")


@pytest.mark.parametrize("executor", ["None", "pool"])
@pytest.mark.parametrize(
    "players",
    ["LinUCB(8), bandit", "Python(8), bandit", "LinUCB(8), lambda run: bandit", "LinUCB(8), slow"],
)
def test_ctrl_c_stops_an_endless_run(players, executor):
    code = f"""
        import signal, threading, time, linucb, concurrent.futures
        from linucb import LinUCB
        from linucb.reference import LinUCB as Python
        signal.signal(signal.SIGINT, signal.default_int_handler)
        bandit = linucb.LinearBandit.random(100, 8)

        def slow(run):
            time.sleep(0.1)
            return bandit

        if {"slow" in players}:
            linucb.set_num_threads(1024)  # thousands of bandits are made before any is played
        # From another thread, as on Windows, so that the signal does not end a wait for a lock.
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        with concurrent.futures.ThreadPoolExecutor(2) as pool:
            try:
                linucb.simulate({players}, 10**13, 10**4, checkpoints=[1], executor={executor})
            except KeyboardInterrupt:
                print("stopped")
    """
    assert run_python(code, timeout=60) == "stopped\n"


@pytest.mark.parametrize(
    "make",
    [
        lambda: LinearBandit([[1e100, 0], [0, 1]], [1e300, 1]),
        lambda: LinearBandit([[1e100, -1e100], [0, 1]], [1e300, 1e300]),
        lambda: LinearBandit([[1.0], [-1.0]], [1e308]),
        lambda: LinearBandit.ball([1e200, 1e200]),
    ],
)
def test_a_bandit_whose_means_overflow_is_refused(make):
    with pytest.raises(ValueError, match="overflow"):
        make()


@pytest.mark.parametrize("cls", [LinUCB, LinTS])
def test_a_simulation_explores_and_has_no_bound(cls):
    bandit = LinearBandit(np.eye(4), [1, 0, 0, 0], noise=0.01)
    result = simulate(cls(4, noise=0.01, epsilon=0.2), bandit, 1000, runs=16)
    assert result.regret[:, -1].mean() == pytest.approx(1000 * 0.2 * 0.75, rel=0.1)
    assert result.bound is None


@pytest.mark.parametrize("cls", [LinUCB, linucb.reference.LinUCB])
def test_the_ball_has_no_arms_to_explore(cls):
    with pytest.raises(ValueError, match="epsilon needs a list of arms"):
        simulate(cls(2, epsilon=0.1), LinearBandit.ball([1, 0]), 5)
