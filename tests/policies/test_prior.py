"""`prior_mean` and `prior_precision`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import linucb
from linucb import ArmSet, DisjointLinUCB, HybridLinUCB, LinearBandit, LinTS, LinUCB, VectorLinUCB
from support import KINDS, RADII, Player, close, counted, prior, sphere, state, trained_pair

SHAPES = ["mean", "diagonal", "matrix"]
WITH_PRIOR = [kind for kind in KINDS if kind != "HybridLinUCB"]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("settings", RADII)
@pytest.mark.parametrize(("d", "rows"), [(1, 3), (3, 0), (9, 20), (33, 400)])
def test_it_equals_the_reference(rng, shape, settings, d, rows):
    settings = {k: v for k, v in settings.items() if k != "ridge"} | prior(rng, d, shape)
    pair, others = (trained_pair(rng, d, rows, **settings) for _ in range(2))
    arms = sphere(rng, 20, d)
    for change in (None, "merge", "forget"):
        for policy, other in zip(pair, others, strict=True):
            if change:
                getattr(policy, change)(other if change == "merge" else 0.3)
        for name in ("theta", "gram", "cholesky", "log_det_ratio", "radius", "ridge"):
            close(*(getattr(policy, name) for policy in pair), 1e-9)
        close(*(policy.ucb(arms) for policy in pair), 1e-9)


def test_the_formulas(rng):
    given, x, y = prior(rng, 4), sphere(rng, 9, 4), rng.normal(size=9)
    mu, p = given["prior_mean"], given["prior_precision"]
    least, *_, largest = np.linalg.eigvalsh(p)
    radii = {}
    for rule in ("mixture", "log_det", "worst_case"):
        policy = LinUCB(4, noise=0.5, theta_bound=2, delta=0.1, rule=rule, **given)
        policy.update(x, y)
        radii[rule] = policy.radius
    close(policy.theta, np.linalg.solve(p + x.T @ x, p @ mu + x.T @ y))
    close(policy.ridge, least)
    growth, confidence = np.log(np.linalg.det(p + x.T @ x) / np.linalg.det(p)), 2 * np.log(10)
    close(radii["mixture"], np.sqrt(4 * largest + 0.25 * (growth + confidence)))
    close(radii["log_det"], 2 * largest**0.5 + 0.5 * np.sqrt(growth + confidence))
    worst = 4 * np.log1p(9 / (4 * least))
    close(radii["worst_case"], 2 * largest**0.5 + 0.5 * np.sqrt(worst + confidence))


def test_thompson_sampling_draws_around_the_prior(rng):
    pair = trained_pair(rng, 6, 2, "LinTS", seed=3, **prior(rng, 6))
    close(*(policy.sample() for policy in pair))


@pytest.mark.parametrize("kind", WITH_PRIOR)
@pytest.mark.parametrize("shape", SHAPES)
def test_forget_and_reset_return_to_it(rng, kind, shape):
    player, given = Player(kind), prior(rng, 3, shape)
    blank, x = player.new(**given), sphere(rng, 3)
    assert (blank.theta == given["prior_mean"]).all()
    for keep in (0, 1e-30):
        policy = player.trained(**given)
        policy.forget(keep)
        close(policy.theta, blank.theta, 1e-13)
        close(player.widths(policy, x), player.widths(blank, x), 1e-13)
    policy.reset()
    assert state(policy) == state(blank)


def test_new_arms_start_from_it(rng):
    given = prior(rng, 3)
    policy = DisjointLinUCB(3, 1, **given)
    policy.add_arm("new")
    assert (policy.theta == given["prior_mean"]).all()
    assert (policy.width([1, 2, 3]) == LinUCB(3, **given).width([1, 2, 3])).all()


@pytest.mark.parametrize("kind", WITH_PRIOR)
def test_merge_counts_it_once_and_refuses_another(rng, kind):
    player, given = Player(kind), prior(rng, 3)
    whole, halves = player.new(**given), [player.new(**given) for _ in range(2)]
    for half in halves:
        x, y = sphere(rng, 4, 3), rng.normal(size=4)
        player.learn(half, x, y)
        player.learn(whole, x, y)
    halves[0].merge(halves[1])
    close(halves[0].theta, whole.theta)
    before = state(whole)
    for name in given:
        for other in (None, given[name] * (1 + 1e-12)):
            with pytest.raises(ValueError, match=f"same prior, but its {name} differs"):
                whole.merge(player.new(**given | {name: other}))
    assert state(whole) == before


def test_a_ridge_in_any_form_gives_the_same_bits(rng):
    forms = [
        {"ridge": 0.3},
        {"prior_precision": [0.3] * 5, "prior_mean": np.zeros(5)},
        {"prior_precision": 0.3 * np.eye(5)},
        {"prior_precision": 0.3 * sparse.identity(5)},
    ]
    policies, x = [LinUCB(5, noise=0.2, **form) for form in forms], sphere(rng, 9, 5)
    other = LinUCB(5, ridge=0.3)
    other.update(x[:2], [1, 2])
    for policy in policies:
        policy.update(x, x[:, 0])
        policy.merge(other)
        policy.forget(0.5)
        assert_array_equal(policy.ucb(x), policies[0].ucb(x))


def test_it_is_copied_and_reads_back(rng):
    given = prior(rng, 3)
    policy, kept = LinTS(3, **given), {name: value.copy() for name, value in given.items()}
    for name, value in given.items():
        value[:] = 7
        getattr(policy, name)[:] = 8
        assert_array_equal(getattr(policy, name), kept[name], strict=True)
        assert getattr(LinTS(3), name) is None
        with pytest.raises(AttributeError):
            setattr(policy, name, value)
    assert LinUCB(1, prior_precision=[[2]]).prior_precision.shape == (1, 1)
    assert "prior_precision=<array of shape (3, 3)>" in repr(policy)
    assert LinUCB(2, noise=0, prior_precision=[2, 3]).ridge == 2


def test_a_subclass_keeps_its_own_attributes_of_these_names():
    class Drifting(LinUCB):
        def __init__(self):
            super().__init__(2)
            self.discount, self.prior_mean = 0.5, "mine"

    policy = Drifting().copy()
    policy.update([1, 0], 2)
    assert (policy.discount, policy.prior_mean) == (0.5, "mine")
    close(policy.theta, [1, 0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"prior_mean": [1, 2, 3]}, r"prior_mean must have shape \(2,\), got \(3,\)"),
        ({"prior_mean": []}, r"prior_mean must have shape \(2,\), got \(0,\)"),
        ({"prior_mean": [[1, 2]]}, "prior_mean must have shape"),
        ({"prior_mean": 1.0}, "prior_mean must have shape"),
        ({"prior_mean": [1, np.nan]}, "prior_mean must be finite"),
        ({"prior_mean": [1, 1e21]}, "each entry of prior_mean must be between"),
        ({"prior_precision": [1, 2, 3, 4]}, r"shape \(2,\) or \(2, 2\), got \(4,\)"),
        ({"prior_precision": [[1, 2]]}, r"shape \(2,\) or \(2, 2\), got \(1, 2\)"),
        ({"prior_precision": 2.0}, "prior_precision must have shape"),
        ({"prior_precision": [1, np.inf]}, "prior_precision must be finite"),
        ({"prior_precision": [1, 0]}, "positive definite, but entry 1"),
        ({"prior_precision": [1, 1e-101]}, "diagonal of prior_precision must be between"),
        ({"prior_precision": [[2, 1], [0, 2]]}, "symmetric, got 0 in row 1, column 0 and 1"),
        ({"prior_precision": [[1, 2], [2, 1]]}, "positive definite"),
        ({"prior_precision": [[0.1, 0.3], [0.3, 0.9]]}, "positive definite"),
        ({"prior_precision": [[1, 1e308], [1e308, 1]]}, "positive definite"),
        ({"prior_precision": [1, 1], "ridge": 1}, "ridge or prior_precision, not both"),
    ],
)
def test_bad_priors(settings, message):
    for make in (LinUCB, LinTS, lambda d, **given: VectorLinUCB(d, 2, **given)):
        with pytest.raises(ValueError, match=message):
            make(2, **settings)


def test_the_hybrid_takes_none():
    with pytest.raises(TypeError, match="prior_mean"):
        HybridLinUCB(2, 2, 2, prior_mean=[0, 0])


def test_a_computed_inverse_and_unlike_scales_are_accepted(rng):
    x = rng.normal(size=(30, 12))
    p = np.linalg.inv(x.T @ x)
    assert (p != p.T).any()
    close(LinUCB(12, prior_precision=p).gram, p)
    scales = np.logspace(-20, 20, 12)
    scaled = LinUCB(12, prior_precision=(x.T @ x) * np.outer(scales, scales))
    close(scaled.width(x * scales), LinUCB(12, prior_precision=x.T @ x).width(x))


def test_its_column_names_count_as_learned(tmp_path):
    mean, frame = pd.Series({"a": 1.0, "b": 2.0}), pd.DataFrame({"b": [1.0], "a": [0.0]})
    with pytest.raises(ValueError, match="put them in that order"):
        LinUCB(2, prior_mean=mean, prior_precision=pd.DataFrame(np.eye(2), columns=["b", "a"]))
    LinUCB(2, prior_mean=mean).save(tmp_path / "policy")
    policy = linucb.load(tmp_path / "policy")
    for _ in range(2):
        with pytest.raises(ValueError, match="put them in that order"):
            policy.select(frame)
        policy.reset()


@pytest.mark.parametrize("rule", ["mixture", "log_det", "worst_case"])
def test_the_ellipsoid_keeps_its_guarantee(rng, rule):
    """θ* is far from 0, and as far from μ as is allowed, along the direction that is surest."""
    given, delta = prior(rng, 4), 0.2
    given["prior_mean"] *= 20
    theta = given["prior_mean"] + 0.5 * np.linalg.eigh(given["prior_precision"])[1][:, -1]
    bandit, settings = LinearBandit(sphere(rng, 30, 4), theta, 1.0), {"noise": 1.0, "rule": rule}

    def coverage(**changes):
        policy = LinUCB(4, theta_bound=0.5, delta=delta, **settings | given | changes)
        return linucb.simulate(policy, bandit, 300, runs=500).covered.mean()

    assert coverage() >= 1 - delta
    assert coverage(prior_mean=None) == 0


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("d", [8, 64])
def test_the_search_stays_exact(rng, shape, d):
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
            policy.merge(policy.copy())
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
