"""A ContextualBandit with replace=False."""

import collections
import itertools
import pickle
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_array_equal

from linucb import ContextualBandit, DisjointLinUCB, compare, reference, simulate
from linucb.reference._stream import draw, mix
from studies import CONTEXTS, LABELS, MEANS, policy_for
from support import close

PASSES = {
    "means": ContextualBandit(CONTEXTS, MEANS, noise=[0.1, 0.5, 0], delay=2, replace=False),
    "labels": ContextualBandit.from_labels(CONTEXTS, LABELS, replace=False),
}


def numbered(n):
    """A bandit whose rows hold their own numbers, as the context and as the first arm's gap."""
    rows = np.arange(n, dtype=float)[:, None]
    return ContextualBandit(rows, np.c_[-rows, 0 * rows], replace=False)


def spy(seen):
    class Spy:
        def select(self, context):
            seen.append(int(context[0]))
            return 0

        def update(self, arm, context, reward):
            pass

    return Spy()


def rows_shown(n, rounds, runs=1, seed=0):
    seen = []
    simulate(spy(seen), numbered(n), rounds, runs, seed)
    return np.reshape(seen, (runs, rounds))


def fisher_yates(n, seed, run):
    key, order = draw(draw(mix(seed), run), 1), list(range(n))
    for i in range(n):
        j = i + draw(key, i) % (n - i)
        order[i], order[j] = order[j], order[i]
    return order


@pytest.mark.parametrize("n", [1, 2, 63, 64, 65, 10_000])
def test_a_pass_is_the_shuffle_of_its_seed_and_run(n):
    assert rows_shown(n, n, runs=2, seed=5).tolist() == [fisher_yates(n, 5, run) for run in (0, 1)]


def test_a_short_run_is_the_start_of_the_pass():
    assert rows_shown(10_000, 20)[0].tolist() == fisher_yates(10_000, 0, 0)[:20]


def test_every_order_is_equally_likely():
    counts = collections.Counter(map(tuple, rows_shown(4, 4, runs=1200)))
    assert counts.keys() == set(itertools.permutations(range(4)))
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 0.001


@pytest.mark.parametrize("kind", PASSES)
def test_the_compiled_loop_and_python_meet_the_same_rows(kind):
    bandit = PASSES[kind]
    policies = {
        "compiled": policy_for(bandit, alpha=0.5),
        "python": policy_for(bandit, module=reference, alpha=0.5),
    }
    with ThreadPoolExecutor(2) as pool:
        results = compare(policies, bandit, len(CONTEXTS), runs=3, executor=pool)
    close(results["compiled"].regret, results["python"].regret)


@pytest.mark.parametrize(
    "bandit", [numbered(5), lambda run: numbered(5), lambda run: numbered(6 - run)]
)
def test_more_rounds_than_rows_are_refused_before_any_is_played(bandit):
    seen = []
    for policy in spy(seen), DisjointLinUCB(1, 2):
        with pytest.raises(ValueError, match=r"rounds must be at most 5, .*replace=False.* got 6"):
            simulate(policy, bandit, 6, runs=2, checkpoints=[3])
    assert not seen


def test_short_runs_do_not_pay_for_the_whole_table():
    def seconds(bandit):
        start = time.process_time()
        simulate(DisjointLinUCB(1, 2, alpha=1), bandit, 10, runs=2000)
        return time.process_time() - start

    assert seconds(numbered(10**6)) < 10 * seconds(numbered(10)) + 0.1


@pytest.mark.parametrize("kind", PASSES)
def test_a_pickle_keeps_the_pass(kind):
    loaded = pickle.loads(pickle.dumps(PASSES[kind]))
    assert loaded.replace is False
    regrets = [simulate(policy_for(loaded), bandit, 50).regret for bandit in (loaded, PASSES[kind])]
    assert_array_equal(*regrets)


def test_the_reading_and_the_repr():
    assert ContextualBandit(CONTEXTS, MEANS).replace is True
    assert repr(PASSES["labels"]).endswith("dim=4, noise=0, replace=False>")
    with pytest.raises(TypeError, match="replace must be a bool"):
        ContextualBandit(CONTEXTS, MEANS, replace="no")
