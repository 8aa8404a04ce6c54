"""Each kind of bandit, and a plain loop that plays one with none of the core's code."""

import numpy as np

import linucb
from linucb import ContextualBandit, LinearBandit
from linucb.reference._stream import Stream, draw, mix
from support import close

READINGS = ("regret", "bound", "potential", "log_det_ratio", "covered")
DIM = 4
_rng = np.random.default_rng(0)
CONTEXTS, MEANS = _rng.normal(size=(50, DIM)) / 2, _rng.random((50, 3))
LABELS = np.array(["b", "c", "a"])[CONTEXTS[:, :3].argmax(axis=1)]
CHANGES = {t: LinearBandit.random(1, DIM, seed=t, reward="bernoulli").theta for t in (9, 10, 31)}
ALL = {"reward": "bernoulli", "delay": 3, "changes": CHANGES}
KINDS = {
    "bernoulli": LinearBandit.random(12, DIM, reward="bernoulli"),
    "delay": LinearBandit.random(12, DIM, 0.3, delay=7),
    "changes": LinearBandit.random(12, DIM, 0.3, changes=CHANGES),
    "all three": LinearBandit.random(12, DIM, **ALL),
    "on offer": LinearBandit.random(12, DIM, offer=4, **ALL),
    "catalogue": LinearBandit.random(3000, DIM, **ALL),
    "float32": LinearBandit(CONTEXTS.astype("f4"), CONTEXTS[0], offer=5, delay=1),
    "contexts": ContextualBandit(CONTEXTS, MEANS, noise=0.2),
    "clicks": ContextualBandit(CONTEXTS, MEANS, reward="bernoulli", delay=5),
    "labels": ContextualBandit.from_labels(CONTEXTS, LABELS),
}


def policy_for(bandit, method="UCB", module=linucb, **settings):
    if method == "UCB":  # with unit arms, a blank policy's first choice would rest on rounding
        settings |= {"prior_mean": np.linspace(0.1, 0.2, DIM)}
    if isinstance(bandit, ContextualBandit):
        return getattr(module, f"DisjointLin{method}")(DIM, bandit.arms, **settings)
    return getattr(module, f"Lin{method}")(DIM, **settings)


def regret_by_hand(policy, bandit, rounds, seed, run):
    """The cumulative regret after each round."""
    key = draw(mix(seed), run)
    coins, offers = Stream(draw(key, 0)), Stream(draw(key, 1))
    policy = policy.copy(seed=draw(key, 2))
    order, theta = np.arange(len(bandit.arms)), getattr(bandit, "theta", None)
    gaps, lessons = [], {}
    for t in range(1, rounds + 1):
        if isinstance(bandit, ContextualBandit):
            row = offers.word() % len(bandit.contexts)
            label, means = policy.select(bandit.contexts[row]), bandit.means[row]
            i, played = policy.arms.index(label), (label, bandit.contexts[row])
        else:
            for i in range(bandit.offer or 0):
                j = i + offers.word() % (len(order) - i)
                order[[i, j]] = order[[j, i]]
            arms, theta = bandit.arms[order[: bandit.offer]], bandit.changes.get(t, theta)
            i, means = policy.select(arms), arms @ theta
            played = (arms[i],)
        if bandit.reward == "bernoulli":
            reward = float(coins.uniform() < means[i])
        else:
            reward = means[i] + bandit.noise * coins.normal()
        gaps.append(means.max() - means[i])
        lessons[t + bandit.delay] = (*played, reward)
        if t in lessons:
            policy.update(*lessons.pop(t))
    return np.cumsum(gaps)


def assert_same_readings(result, other, tolerance=0.0):
    for name in READINGS:
        ours, theirs = getattr(result, name), getattr(other, name)
        assert (ours is None) == (theirs is None), name
        if ours is not None:
            close(ours * 1.0, theirs * 1.0, tolerance)
