"""A ContextualBandit whose arms each have their own noise."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from linucb import ContextualBandit, LinearBandit, simulate
from studies import CONTEXTS, LABELS, MEANS, policy_for
from support import close

NOISE = [0.5, 0.0, 2.0]
BY_LABEL = {"c": 2.0, "a": 0.5, "b": 0.0}
MAKERS = {
    "means": partial(ContextualBandit, CONTEXTS, pd.DataFrame(MEANS, columns=[*"abc"])),
    "labels": partial(ContextualBandit.from_labels, CONTEXTS, LABELS),
}


@pytest.fixture(params=MAKERS)
def make(request):
    return MAKERS[request.param]


def rewards_in_turn(bandit):
    """The rewards of playing the three arms in turn, (10, 3)."""
    rewards = []

    class InTurn:
        def select(self, context):
            return "abc"[len(rewards) % 3]

        def update(self, arm, context, reward):
            rewards.append(reward)

    simulate(InTurn(), bandit, 30)
    return np.reshape(rewards, (10, 3))


def test_each_arm_scales_the_same_draws(make):
    means, unit, scaled = (rewards_in_turn(make(noise=noise)) for noise in (0, 1, NOISE))
    close(scaled, means + (unit - means) * NOISE)


def test_equal_noises_play_as_one_number(make):
    one, each = make(noise=0.3), make(noise=[0.3] * 3)
    assert_array_equal(*(simulate(policy_for(one), bandit, 60).regret for bandit in (one, each)))
    assert (type(one.noise), each.noise.shape) == (float, (3,))


@pytest.mark.parametrize("noise", [NOISE, np.array(NOISE, "f4"), BY_LABEL, pd.Series(BY_LABEL)])
def test_each_form_reads_back_in_the_order_of_the_arms(make, noise):
    bandit = make(noise=noise)
    for each in bandit, pickle.loads(pickle.dumps(bandit)):
        assert each.noise.tolist() == NOISE
        assert repr(each).endswith("noise=0 to 2 by arm>")


def test_integer_labels_are_not_positions():
    make = partial(ContextualBandit, CONTEXTS, pd.DataFrame(MEANS, columns=[2, 0, 1]))
    assert make(noise=pd.Series([0.0, 2.0, 0.5])).noise.tolist() == NOISE


def test_one_arm_keeps_its_array():
    bandit = pickle.loads(pickle.dumps(ContextualBandit([[1]], [[1]], noise=[0.5])))
    assert bandit.noise.shape == (1,)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ([1, 2], "3 values, one for each arm, got 2"),
        ([], "3 values, one for each arm, got 0"),
        ([NOISE], r"shape \(K,\)"),
        ([1, -1, 1], "each arm's noise must be between 0"),
        ([1, np.nan, 1], "each arm's noise must be between 0"),
        ({"a": 1, "b": 1}, r"labels of the arms, but lacks \['c'\]"),
        (BY_LABEL | {"d": 1}, r"has \['d'\] too many"),
        (pd.Series(NOISE), r"lacks \['a', 'b', 'c'\] and has \[0, 1, 2\]"),
        (pd.Series(1.0, [*"abca"]), r"has \['a'\] too many"),
    ],
)
def test_bad_noise(make, noise, message):
    with pytest.raises(ValueError, match=message):
        make(noise=noise)


def test_clicks_take_no_noise():
    with pytest.raises(ValueError, match="no effect with reward='bernoulli'"):
        MAKERS["means"](noise=NOISE, reward="bernoulli")


@pytest.mark.parametrize("noise", [NOISE, BY_LABEL])
@pytest.mark.parametrize(
    "linear",
    [
        partial(LinearBandit, np.eye(3), np.ones(3)),
        partial(LinearBandit.random, 3, 3),
        partial(LinearBandit.ball, np.ones(3)),
    ],
)
def test_a_linear_bandit_has_one_noise(linear, noise):
    with pytest.raises(ValueError, match="one number; only a ContextualBandit"):
        linear(noise=noise)
