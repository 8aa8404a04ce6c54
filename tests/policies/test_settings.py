"""Constructors, properties and the public names."""

import inspect

import numpy as np
import pytest

import linucb
from linucb import DisjointLinUCB, HybridLinUCB, LinTS, LinUCB, VectorLinUCB
from support import run_python, state

WITH_RULES = [
    LinUCB,
    lambda dim, **settings: VectorLinUCB(dim, 2, **settings),
    lambda dim, **settings: DisjointLinUCB(dim, 2, **settings),
]


@pytest.mark.parametrize("make", WITH_RULES)
def test_defaults(make):
    fixed, ruled = make(4), make(4, noise=0.5, theta_bound=2)
    assert (fixed.alpha, fixed.ridge, fixed.rule, fixed.ties) == (1, 1, None, "first")
    assert (fixed.noise, fixed.delta, fixed.theta_bound, fixed.seed) == (None,) * 4
    assert (ruled.alpha, ruled.ridge, ruled.rule, ruled.delta) == (None, 0.25, "mixture", 0.01)
    assert ruled.beta == pytest.approx(1 + 0.5 * np.log(100))
    assert (ruled.arm_bound, make(4, noise=1, rule="worst_case").arm_bound) == (None, 1)


@pytest.mark.parametrize("make", WITH_RULES)
@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"alpha": 1, "noise": 1}, ValueError, "not both"),
        ({"delta": 0.1}, ValueError, "delta applies only together with noise"),
        ({"rule": "log_det"}, ValueError, "rule applies only"),
        ({"theta_bound": 1}, ValueError, "theta_bound applies only"),
        ({"noise": 1, "arm_bound": 2}, ValueError, "arm_bound applies only"),
        ({"noise": 0}, ValueError, "noise=0 needs a ridge"),
        ({"noise": -1}, ValueError, "noise must be"),
        ({"noise": 1, "delta": 1}, ValueError, "delta must be"),
        ({"noise": 1, "rule": "best"}, ValueError, "rule must be one of"),
        ({"ridge": 0}, ValueError, "ridge must be"),
        ({"alpha": np.nan}, ValueError, "alpha must be"),
        ({"alpha": "1"}, TypeError, "alpha must be real numbers"),
        ({"ties": "last"}, ValueError, "ties must be one of"),
        ({"seed": -1}, ValueError, "seed must be"),
        ({"seed": 1.5}, TypeError, "seed must be an integer"),
        ({"dim": 0}, ValueError, "dim must be between 1 and 8192"),
        ({"dim": 8193}, ValueError, "dim must be between 1 and 8192"),
        ({"dim": 2.0}, TypeError, "dim must be an integer"),
        ({"dim": True}, TypeError, "dim must be an integer"),
    ],
)
def test_bad_settings_are_refused(make, settings, error, message):
    with pytest.raises(error, match=message):
        make(**{"dim": 3} | settings)


@pytest.mark.parametrize(
    "make",
    [
        lambda: VectorLinUCB(8192, 10**6),
        lambda: DisjointLinUCB(8192, 10**5),
        lambda: DisjointLinUCB(2, 10**12),
        lambda: HybridLinUCB(8192, 8192, 10**5),
    ],
)
def test_a_model_too_large_for_memory_is_refused(make):
    with pytest.raises(ValueError, match="GB of memory"):
        make()


@pytest.mark.parametrize("make", WITH_RULES)
def test_alpha_anneals_and_nothing_else_can_be_set(make):
    policy = make(2, alpha=2)
    policy.alpha = 0.5
    assert np.all(policy.radius == 0.5)
    with pytest.raises(ValueError, match="alpha must be"):
        policy.alpha = -1
    with pytest.raises(ValueError, match="takes its radius from noise"):
        make(2, noise=1).alpha = 1
    for name in ("ridge", "theta", "dim", "alhpa"):
        with pytest.raises(AttributeError):
            setattr(policy, name, 1)
    policy.reset()
    assert policy.alpha == 2


def test_the_worst_case_rule_refuses_long_rows():
    policy, other = LinUCB(2, noise=1, rule="worst_case"), LinUCB(2, noise=1)
    policy.update(np.float32([0.6, 0.8]), 1)
    policy.update([9, 9], 1, weight=0)
    other.update([1, 0.01], 1)
    before = state(policy)
    for call in (lambda: policy.update([[1, 0], [1, 0.01]], [0, 0]), lambda: policy.merge(other)):
        with pytest.raises(ValueError, match="at most arm_bound=1 long"):
            call()
    assert state(policy) == before


def test_reset_returns_to_construction(player):
    policy = player.trained()
    policy.reset()
    assert state(policy) == state(player.new())


def test_arrays_are_copies(player):
    policy = player.trained()
    before = state(policy)
    policy.theta[...] = 9
    assert state(policy) == before


def test_repr():
    assert repr(LinTS(3)) == "<LinTS(dim=3, noise=1, ridge=1) after 0 rows>"
    assert "arms=[0, 1, ... 1,000 in all], alpha=1" in repr(DisjointLinUCB(3, 1000))


def test_a_policy_that_was_never_initialised_raises():
    with pytest.raises(TypeError, match="__init__ was never called"):
        LinUCB.__new__(LinUCB).select(np.eye(2))


def test_only_documented_names_are_public():
    assert {n for n in vars(linucb) if n[0] != "_"} - {"compat"} == set(linucb.__all__)
    for name in linucb.__all__:
        item = getattr(linucb, name)
        assert item.__doc__
        if isinstance(item, type):
            members = [m for n, m in inspect.getmembers(item) if n[0] != "_" and n != "args"]
            assert all(member.__doc__ for member in members), name


def test_numpy_is_the_only_dependency():
    printed = run_python("""
        import sys
        import numpy
        sys.modules["threadpoolctl"] = None
        before = set(sys.modules)
        import linucb
        linucb.simulate(linucb.LinUCB(2), linucb.LinearBandit.random(5, 2), 10)
        print({name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
    """)
    assert eval(printed) <= {"linucb", "numpy"}
