"""The guarantee needs noise that is sub-Gaussian given the past. docs/choosing.md says how."""

import numpy as np

from linucb import LinUCB


def share_covered(batches_of, truth, **settings):
    """The share of 20 runs in which the ellipsoid holds the truth after every batch."""
    covered = []
    for rng in map(np.random.default_rng, range(20)):
        policy, inside = LinUCB(1, **settings), True
        for rewards, weight in batches_of(rng):
            policy.update(np.ones((len(rewards), 1)), rewards, weight=weight)
            inside &= policy.contains([truth])
        covered.append(inside)
    return np.mean(covered)


def test_clicks_must_wait_as_long_as_the_rows_that_time_out():
    def early_clicks(rng):
        clicks = rng.random(2000) < 0.1
        return [(clicks[clicks], 1), (clicks[~clicks], 1)]

    def equal_waits(rng):
        return [(clicks, 1) for clicks in rng.random((10, 200)) < 0.1]

    assert share_covered(early_clicks, 0.1, noise=0.5) == 0
    assert share_covered(equal_waits, 0.1, noise=0.5) == 1


def test_a_slate_that_shares_its_noise_needs_the_weight_of_one_row():
    def slates(weight):
        return lambda rng: [(np.full(10, 0.3 + mood), weight) for mood in rng.normal(size=100)]

    assert share_covered(slates(1), 0.3, noise=1) < 0.5
    assert share_covered(slates(1 / 10), 0.3, noise=1) >= 0.95
