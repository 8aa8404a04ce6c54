"""The references that a release pickled still open, and go on as new ones do.

Each reference.pickle in tests/saved holds what `trained` gave in a release, for the cases that the
release could build. Each reference-defaults.pickle holds policies after one `play`. Never write
those files again.
"""

import io
import pickle

import numpy as np
import pytest

from linucb import reference
from support import ROOT, close
from support import SAVED_ROWS as ROWS

ARMS = ["a", 7, "é", -1]
MEAN = {"prior_mean": ROWS[1]}
# ROWSᵀROWS + I, written out since the last bit of a matrix product varies with the CPU.
PRECISION = [
    [1.4892530057906357, -0.4954914548418951, 0.3704289946530514],
    [-0.4954914548418951, 1.6085866916894869, -0.31264545764105106],
    [0.3704289946530514, -0.31264545764105106, 1.4478320077551472],
]
PRIOR = MEAN | {"prior_precision": np.array(PRECISION)}
RANDOM = {"alpha": 0.5, "ridge": 2, "ties": "random"}
RULE = {"noise": 0.3, "rule": "worst_case", "theta_bound": 2, "arm_bound": 3, "delta": 0.1}
NOISE = {"noise": 0.3}
DRIFT = {"discount": 0.99, "epsilon": 0.3}


class OwnPolicy(reference.LinUCB):
    __slots__ = ("slot",)


FIRST_CASES = {
    "LinUCB": (reference.LinUCB, [3], RANDOM),
    "LinUCB with a rule": (reference.LinUCB, [3], RULE),
    "LinTS": (reference.LinTS, [3], {"noise": 0.3, "ridge": 2}),
    "DisjointLinUCB": (reference.DisjointLinUCB, [3, ARMS], RANDOM),
    "DisjointLinUCB with a rule": (reference.DisjointLinUCB, [3, ARMS], RULE),
    "HybridLinUCB": (reference.HybridLinUCB, [3, 2, ARMS], RANDOM),
    "subclass": (OwnPolicy, [3], RANDOM),
}
LATER_CASES = {
    "LinUCB with a prior": (reference.LinUCB, [3], RULE | PRIOR | DRIFT),
    "LinTS with a prior": (reference.LinTS, [3], PRIOR | DRIFT),
    "VectorLinUCB": (reference.VectorLinUCB, [3, 3], RANDOM | MEAN | DRIFT),
    "VectorLinUCB with a rule": (reference.VectorLinUCB, [3, 3], RULE | PRIOR),
    "DisjointLinUCB with a prior": (reference.DisjointLinUCB, [3, ARMS], RULE | PRIOR | DRIFT),
    "DisjointLinTS": (reference.DisjointLinTS, [3, ARMS], {"noise": 0.3} | PRIOR | DRIFT),
    "HybridLinUCB with a discount": (reference.HybridLinUCB, [3, 2, ARMS], RANDOM | DRIFT),
}
TUNED_CASES = {
    "self-tuned LinUCB": (reference.LinUCB, [3], {}),
    "self-tuned LinTS": (reference.LinTS, [3], DRIFT),
    "self-tuned VectorLinUCB": (reference.VectorLinUCB, [3, 3], {}),
    "self-tuned DisjointLinUCB": (reference.DisjointLinUCB, [3, ARMS], {}),
    "self-tuned HybridLinUCB": (reference.HybridLinUCB, [3, 2, ARMS], {}),
    "LinUCB whose bound may rise": (reference.LinUCB, [3], {"noise": 0.01}),
}
# These were pickled with none of the settings that now keep a policy as it was in 1.0.
FIRST_DEFAULTS = {
    "LinUCB": (reference.LinUCB, [3], {}, {"alpha": 1}),
    "LinTS": (reference.LinTS, [3], {}, {"ridge": 1}),
    "DisjointLinUCB": (reference.DisjointLinUCB, [3, ARMS], {}, {"alpha": 1}),
    "HybridLinUCB": (reference.HybridLinUCB, [3, 2, ARMS], {}, {"alpha": 1}),
    "LinUCB with noise": (reference.LinUCB, [3], NOISE, {"theta_bound": 1}),
    "DisjointLinUCB with noise": (reference.DisjointLinUCB, [3, ARMS], NOISE, {"theta_bound": 1}),
}
LATER_DEFAULTS = {
    "VectorLinUCB": (reference.VectorLinUCB, [3, 3], {}, {"alpha": 1}),
    "VectorLinUCB with noise": (reference.VectorLinUCB, [3, 3], NOISE, {"theta_bound": 1}),
    "DisjointLinTS": (reference.DisjointLinTS, [3, ARMS], {}, {"ridge": 1}),
    "DisjointLinTS with noise": (reference.DisjointLinTS, [3, ARMS], NOISE, {"ridge": 1}),
}
DEFAULTS = {"format-1": FIRST_DEFAULTS, "format-3": FIRST_DEFAULTS | LATER_DEFAULTS}
FITTED = ("prior_mean", "prior_precision", "noise")
CASES = FIRST_CASES | LATER_CASES | TUNED_CASES
RELEASED = {"format-1": FIRST_CASES, "format-3": FIRST_CASES | LATER_CASES, "format-4": CASES}
# Where the random streams stood. In 1.0.0, each decision of LinTS took several positions.
RELEASED_POSITIONS = {"LinTS": 30, "LinTS with a prior": 42}
SETTINGS = ["dim", "n", "shared_dim", "arms", "seed", "ties", "rule", "alpha", "epsilon", "noise"]
SETTINGS += ["theta_bound", "arm_bound", "delta", "discount", "prior_mean", "prior_precision"]


def offer(policy, x):
    return [x[0], x[:, :2]] if hasattr(policy, "shared_dim") else [x]


def play(policy, size=1):
    """Make three rounds of choices among tied arms, and learn a row for each arm or member."""
    choices = []
    for x in ROWS, ROWS[::-1], ROWS**2:
        choices.append(np.asarray(policy.select(*offer(policy, 0 * x))).tolist())
        rows = x[: getattr(policy, "n", 4)]
        arms = [policy.arms] if hasattr(policy, "arms") else []
        shared = [x[:, :2]] if hasattr(policy, "shared_dim") else []
        # Without noise, a fitted noise would be a difference of nearly equal sums.
        noise = rows[::-1, 1] if getattr(policy, "_is_self_tuned", False) else 0
        policy.update(*arms, rows, *shared, size * rows[:, 0] + noise, weight=0.5)
    return choices


def trained(cls, sizes, settings):
    """A policy in which all that `reset` puts back has changed."""
    policy = cls(*sizes, seed=1, **settings)
    play(policy)
    if "alpha" in settings:
        policy.alpha = 1.5
    if "epsilon" in settings:
        policy.epsilon = 0.6
    if hasattr(policy, "grow"):
        policy.grow(1)
    if hasattr(policy, "arms"):
        policy.remove_arm(7)
        policy.add_arm("new")
    if cls is OwnPolicy:
        policy.note, policy.slot = ["kept"], 1
    play(policy)
    return policy


class OwnUnpickler(pickle.Unpickler):
    """Finds here the subclass that a script defined when it wrote the pickle."""

    def find_class(self, module, name):
        return OwnPolicy if name == "OwnPolicy" else super().find_class(module, name)


def opened(folder, stem="reference"):
    content = (ROOT / "tests" / "saved" / folder / f"{stem}.pickle").read_bytes()
    return OwnUnpickler(io.BytesIO(content)).load()


def assert_go_on_alike(policy, expected, fitted=()):
    """The settings that are `fitted` are computed, so their last bits follow the platform."""
    assert type(policy) is type(expected)
    for name in [*SETTINGS, "rounds", "note", "slot"]:
        values = getattr(policy, name, "none"), getattr(expected, name, "none")
        if name in fitted and isinstance(values[1], float | np.ndarray):
            close(*values, 1e-13)
        else:
            np.testing.assert_equal(*values)
    close(policy.ridge, expected.ridge, 1e-13)
    assert play(policy) == play(expected)
    for call in ("mean", "width", "ucb"):
        if hasattr(expected, call):
            close(*(getattr(p, call)(*offer(p, ROWS)) for p in (policy, expected)), 1e-13)


@pytest.mark.parametrize(
    ("folder", "name"), [(folder, name) for folder, cases in RELEASED.items() for name in cases]
)
def test_a_released_pickle_goes_on_as_a_new_reference_does(folder, name):
    policy, expected = opened(folder)[name], trained(*CASES[name])
    fitted = FITTED if name in TUNED_CASES else ()
    if name in RELEASED_POSITIONS and folder != "format-4":
        expected._stream.position = RELEASED_POSITIONS[name]
    assert_go_on_alike(policy, expected, fitted)
    policy = pickle.loads(pickle.dumps(policy))
    with pytest.raises(ValueError, match="shares rows"):
        policy.merge(opened(folder)[name])
    shard = trained(*CASES[name])
    policy.merge(shard)
    expected.merge(shard)
    assert_go_on_alike(policy, expected, fitted)
    if hasattr(expected, "n"):
        assert_go_on_alike(policy[3].copy(), expected[3].copy(), fitted)
    policy.reset()
    expected.reset()
    assert_go_on_alike(policy, expected, fitted)


@pytest.mark.parametrize(
    ("folder", "name"), [(folder, name) for folder, cases in DEFAULTS.items() for name in cases]
)
def test_a_pickle_of_1_0_does_not_start_to_tune_itself(folder, name):
    cls, sizes, given, keeping = DEFAULTS[folder][name]
    policy, expected = opened(folder, "reference-defaults")[name], cls(*sizes, **given, **keeping)
    play(expected)
    for _ in range(2):
        for one in policy, expected:
            play(one, size=100)  # which refutes a theta_bound of 1
        for reading in "theta", "ridge", "radius", "noise":
            if getattr(expected, reading, None) is not None:
                close(getattr(policy, reading), getattr(expected, reading), 1e-12)
        policy.reset()
        expected.reset()


@pytest.mark.parametrize("name", ["LinUCB", "DisjointLinUCB", "VectorLinUCB"])
def test_shards_of_1_0_merge_although_their_sums_are_equal(name):
    """Each pair had one click on other features or arms. The vectors' first members are equal."""
    first, second = opened("format-3", "reference-shards")[name]
    rounds = first.rounds + second.rounds
    first.merge(second)
    np.testing.assert_equal(first.rounds, rounds)
    with pytest.raises(ValueError, match="shares rows"):
        first.merge(opened("format-3", "reference-shards")[name][1])


def test_a_released_crossed_still_unpickles():
    crossed = opened("format-3")["Crossed"]
    close(np.asarray(crossed), np.kron([1, 2], ROWS), 0)
    assert (crossed.retired.dtype, crossed.retired.shape) == (np.int64, (0,))
