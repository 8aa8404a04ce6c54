"""Settings read back as they were given, bad ones are refused, and two can be assigned."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from linucb import DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB
from policies.table import EVERYTHING, KEYWORDS, UCB, each, policies
from support import refused

WITH_RULES = [kind for kind in KEYWORDS if "rule" in KEYWORDS[kind]]
WITH_ALPHA = [kind for kind in KEYWORDS if "alpha" in KEYWORDS[kind]]


def plain(kinds=KEYWORDS, **sizes):
    """A case for each class, with no settings but the seed."""
    return [
        dataclasses.replace(case, row=("self-tuned",))
        for case in policies(kinds, ["ridge"], **sizes)
    ]


@each(plain())
def test_the_defaults_beside_a_ridge(case):
    policy = case.new(seed=None, ridge=1)
    defaults = {"alpha": 1, "ridge": 1, "discount": 1, "epsilon": 0, "ties": "first"}
    defaults["noise"] = 1 if case.kind.endswith("TS") else None
    for name in KEYWORDS[case.kind]:
        assert getattr(policy, name) == defaults.get(name), name
    assert case.play(case.new(epsilon=0), 20) == case.play(case.new(), 20)


@each(plain(WITH_RULES))
def test_the_defaults_of_a_rule(case):
    ruled = case.new(noise=0.5, theta_bound=2)
    assert (ruled.alpha, ruled.ridge, ruled.rule, ruled.delta) == (None, 0.25, "mixture", 0.01)
    assert ruled.beta == pytest.approx(1 + 0.5 * np.log(100))
    assert (ruled.arm_bound, case.new(noise=1, rule="worst_case").arm_bound) == (None, 1)


@each(policies())
def test_settings_read_back_and_arrays_are_copied_both_ways(case):
    given = case.settings
    policy = case.new(**given)
    for name, value in given.items():
        if isinstance(value, np.ndarray):
            value[:] = 7
            getattr(policy, name)[:] = 8
    for same in (policy, policy.copy()):
        assert same.dim == case.dim
        for name, value in case.settings.items():
            assert_array_equal(getattr(same, name), value, strict=np.ndim(value) > 0)


def test_a_precision_keeps_its_shape_and_the_ridge_reads_as_its_least_eigenvalue():
    assert LinUCB(1, prior_precision=[[2]]).prior_precision.shape == (1, 1)
    assert LinUCB(2, noise=0, prior_precision=[2, 3]).ridge == 2


BAD_EPSILONS = [(1.5, ValueError), (-0.1, ValueError), (np.nan, ValueError), ("1", TypeError)]
BAD_SETTINGS = [
    ({"alpha": 1, "noise": 1}, ValueError, "not both"),
    ({"delta": 0.1}, ValueError, "delta applies only together with noise"),
    ({"rule": "log_det"}, ValueError, "rule applies only"),
    ({"theta_bound": 1}, ValueError, "theta_bound applies only"),
    ({"noise": 1, "arm_bound": 2}, ValueError, "arm_bound applies only"),
    ({"noise": 0, "rule": None}, ValueError, "noise=0 needs a ridge"),
    ({"noise": -1}, ValueError, "noise must be"),
    ({"noise": 1, "delta": 1}, ValueError, "delta must be"),
    ({"noise": 1, "rule": "best"}, ValueError, "rule must be one of"),
    ({"ridge": 0}, ValueError, "ridge must be"),
    ({"alpha": np.nan}, ValueError, "alpha must be"),
    ({"alpha": "1"}, TypeError, "alpha must be real numbers"),
    ({"ties": "last"}, ValueError, "ties must be one of"),
    ({"seed": -1}, ValueError, "seed must be"),
    ({"seed": 1.5}, TypeError, "seed must be an integer"),
    ({"prior_mean": [1, 2, 3]}, ValueError, r"prior_mean must have shape \(2,\), got \(3,\)"),
    ({"prior_mean": []}, ValueError, r"prior_mean must have shape \(2,\), got \(0,\)"),
    ({"prior_mean": [[1, 2]]}, ValueError, "prior_mean must have shape"),
    ({"prior_mean": 1.0}, ValueError, "prior_mean must have shape"),
    ({"prior_mean": [1, np.nan]}, ValueError, "prior_mean must be finite"),
    ({"prior_mean": [1, 1e21]}, ValueError, "each entry of prior_mean must be between"),
    ({"prior_precision": [1, 2, 3, 4]}, ValueError, r"shape \(2,\) or \(2, 2\), got \(4,\)"),
    ({"prior_precision": [[1, 2]]}, ValueError, r"shape \(2,\) or \(2, 2\), got \(1, 2\)"),
    ({"prior_precision": 2.0}, ValueError, "prior_precision must have shape"),
    ({"prior_precision": [1, np.inf]}, ValueError, "prior_precision must be finite"),
    ({"prior_precision": [1, 0]}, ValueError, "positive definite, but entry 1"),
    ({"prior_precision": [1, 1e-101]}, ValueError, "diagonal of prior_precision must be between"),
    (
        {"prior_precision": [[2, 1], [0, 2]]},
        ValueError,
        "symmetric, got 0 in row 1, column 0 and 1",
    ),
    ({"prior_precision": [[1, 2], [2, 1]]}, ValueError, "positive definite"),
    ({"prior_precision": [[0.1, 0.3], [0.3, 0.9]]}, ValueError, "positive definite"),
    ({"prior_precision": [[1, 1e308], [1e308, 1]]}, ValueError, "positive definite"),
    ({"prior_precision": [1, 1], "ridge": 1}, ValueError, "ridge or prior_precision, not both"),
    *(({"epsilon": bad}, error, "epsilon must be") for bad, error in BAD_EPSILONS),
    *(
        ({"discount": bad}, ValueError, "discount must be above 0 and at most 1")
        for bad in (0, -0.5, 1.01, np.nan)
    ),
]


@each(plain(dim=2))
def test_bad_settings_are_refused(case):
    for settings, error, message in BAD_SETTINGS:
        if settings.keys() <= KEYWORDS[case.kind]:
            with pytest.raises(error, match=message):
                case.new(**settings)
    for name in (UCB | {"gamma"}) - KEYWORDS[case.kind]:
        with pytest.raises(TypeError, match=f"unexpected keyword argument '{name}'"):
            case.new(**{name: 1})


@each(plain())
@pytest.mark.parametrize(
    ("dim", "error", "message"),
    [
        (0, ValueError, "dim must be between 1 and 8192"),
        (8193, ValueError, "dim must be between 1 and 8192"),
        (2.0, TypeError, "dim must be an integer"),
        (True, TypeError, "dim must be an integer"),
    ],
)
def test_a_bad_dim_is_refused(case, dim, error, message):
    with pytest.raises(error, match=f"^{message}"):
        type(case.new())(dim, *case.sizes[1:])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: VectorLinUCB(2, 0), ValueError, "n must be at least 1"),
        (lambda: DisjointLinUCB(2, pd.DataFrame({"a": [1]})), ValueError, "arms must have shape"),
        (lambda: DisjointLinUCB(2, "ab"), TypeError, "collection of labels"),
        (lambda: DisjointLinUCB(2, {"a"}), TypeError, "no order"),
        (lambda: VectorLinUCB(8192, 10**12), ValueError, "GB of memory"),
        (lambda: DisjointLinUCB(8192, 10**5), ValueError, "GB of memory"),
        (lambda: DisjointLinUCB(2, 10**12), ValueError, "GB of memory"),
        (lambda: HybridLinUCB(8192, 8192, 10**5), ValueError, "GB of memory"),
    ],
)
def test_other_bad_sizes_are_refused(make, error, message):
    with pytest.raises(error, match=message):
        make()


@each(policies(WITH_ALPHA, ["alpha"]))
def test_alpha_can_be_assigned(case):
    policy = case.trained()
    policy.alpha = 0.5
    assert np.all(policy.radius == 0.5)
    with refused(policy, ValueError, "alpha must be"):
        policy.alpha = -1
    if case.kind in WITH_RULES:
        with refused(policy := case.new(alpha=None, noise=1), ValueError, "its radius from noise"):
            policy.alpha = 1


@each(policies(rows=["epsilon"]))
def test_epsilon_can_be_assigned(case):
    policy = case.trained()
    assert "epsilon" in repr(policy)
    policy.epsilon = 0
    assert (policy.epsilon, "epsilon" in repr(policy)) == (0, False)
    assert case.play(policy, 5) == case.play(case.trained(epsilon=0), 5)
    for bad, error in BAD_EPSILONS:
        with refused(policy, error, "epsilon must be"):
            policy.epsilon = bad


@each(policies(rows=[EVERYTHING]))
def test_nothing_else_can_be_assigned(case):
    policy = case.trained()
    for name in KEYWORDS[case.kind] - {"alpha", "epsilon"} | {"theta", "dim", "alhpa"}:
        with refused(policy, AttributeError):
            setattr(policy, name, 1)


def test_repr():
    assert repr(LinTS(3, ridge=1)) == "<LinTS(dim=3, noise=1, ridge=1) after 0 rows>"
    assert "arms=[0, 1, ... 1,000 in all], alpha=1" in repr(DisjointLinUCB(3, 1000, alpha=1))
    assert "prior_precision=<array of shape (3, 3)>" in repr(LinTS(3, prior_precision=np.eye(3)))
