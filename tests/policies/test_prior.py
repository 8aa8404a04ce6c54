"""`prior_mean` and `prior_precision`."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import linucb
from linucb import DisjointLinUCB, LinearBandit, LinUCB
from support import close, prior, sphere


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


def test_new_arms_start_from_it(rng):
    given = prior(rng, 3)
    policy = DisjointLinUCB(3, 1, **given)
    policy.add_arm("new")
    assert (policy.theta == given["prior_mean"]).all()
    assert (policy.width([1, 2, 3]) == LinUCB(3, **given).width([1, 2, 3])).all()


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


def test_the_rows_of_a_labelled_precision_must_be_in_the_order_of_its_columns():
    precision = pd.DataFrame([[2, 1], [1, 2]], index=["b", "a"], columns=["a", "b"])
    with pytest.raises(ValueError, match="prior_precision's index"):
        LinUCB(2, prior_precision=precision)
