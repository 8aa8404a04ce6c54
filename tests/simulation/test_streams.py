"""The runs of a user's own policy are independent, and follow from the study's seed."""

import gc
import multiprocessing
import random
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import linucb
import own_policies
from linucb import ContextualBandit, LinearBandit, LinTS, compare, simulate
from own_policies import HOLDERS, Drawing, Wrapper, first_choices, uniform
from support import posix_only

OUTSIDE = random.Random(0)


@pytest.mark.parametrize("holder", HOLDERS)
def test_runs_differ_and_follow_from_the_seed(holder):
    policy = HOLDERS[holder]()
    runs = first_choices(policy)
    assert len({*runs, *first_choices(policy, seed=1)}) == 12
    assert first_choices(policy) == first_choices(HOLDERS[holder]()) == runs
    with ThreadPoolExecutor(3) as pool:
        assert first_choices(policy, executor=pool) == runs


@pytest.mark.parametrize("holder", ["generator", "built-in method", "closure", "class attribute"])
def test_the_policy_s_own_generator_is_left_as_it_was(holder):
    played, fresh = HOLDERS[holder](), HOLDERS[holder]()
    first_choices(played)
    assert played.select(range(10**9)) == fresh.select(range(10**9))


@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_a_wrapper_plays_as_the_bare_policy(module):
    assert first_choices(Wrapper(module.LinTS(4, seed=5))) == first_choices(LinTS(4))


def test_random_choices_have_a_binomial_spread():
    coin, bandit = HOLDERS["generator"](), LinearBandit(np.eye(2), [0, 1])
    regret = compare({"coin": coin}, bandit, 16, runs=400)["coin"].regret[:, -1]
    assert (regret.mean(), regret.std()) == pytest.approx((8, 2), abs=0.25)


def test_two_generators_differ_and_two_names_for_one_stay_one():
    def draw(first, same, second):
        assert first is same
        assert first.random() != second.random()
        return 0

    first = random.Random(0)
    first_choices(Drawing(draw, first, first, random.Random(0)))


def test_a_spare_normal_is_not_carried_into_the_runs():
    rng = np.random.RandomState(0)
    rng.normal()
    runs = first_choices(Drawing(lambda rng: rng.normal() % 1, rng))
    assert len({run[0] for run in runs}) > 3


def test_a_contextual_policy_is_reseeded_too():
    policy = Drawing(uniform, np.random.default_rng(0))
    policy.update = lambda arm, context, reward: None
    bandit = ContextualBandit(np.ones((1, 50)), [np.arange(50.0)])
    assert len(np.unique(simulate(policy, bandit, 5, runs=6).regret, axis=0)) == 6


def test_a_torch_generator_is_reseeded():
    torch = pytest.importorskip("torch")
    policy = Drawing(lambda rng: torch.rand(1, generator=rng).item(), torch.Generator())
    assert len({*first_choices(policy), *first_choices(policy)}) == 6


def test_the_system_s_generator_needs_no_seed():
    rng = random.SystemRandom()
    assert len(set(first_choices(Drawing(lambda: rng.random())))) == 6


def test_a_generator_that_is_taken_up_during_a_run_gets_its_state_back():
    class Borrowing(Wrapper):
        def select(self, arms):
            self.spare = OUTSIDE
            return 0

    before = OUTSIDE.getstate()
    first_choices(Borrowing(LinTS(4, ridge=1)))
    assert OUTSIDE.getstate() == before


@pytest.mark.parametrize("seed", [None, 7])
@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_a_policy_that_is_taken_up_during_a_run_keeps_its_seed(module, seed, monkeypatch):
    class Consulting(Wrapper):
        def select(self, arms):
            self.spare = own_policies.served
            return 0

    monkeypatch.setattr(own_policies, "served", module.LinTS(4, seed=seed), raising=False)
    first_choices(Consulting(LinTS(4, ridge=1)))
    assert own_policies.served.seed == seed


def test_a_table_that_the_copies_share_is_not_searched_in_each_run(monkeypatch):
    table, searched, referents = {"row": [0.5]}, [], gc.get_referents

    def counting(part):
        searched.append(part is table)
        return referents(part)

    monkeypatch.setattr(gc, "get_referents", counting)
    first_choices(Drawing(lambda: table["row"][0]))
    assert sum(searched) == 2


MODULE_RNG = np.random.default_rng(0)


def draw_from_the_module():
    return MODULE_RNG.random()


def draw_from_numpy():
    return np.random.rand()  # noqa: NPY002


def draw_from_python():
    return random.random()


def seed_the_globals():
    np.random.seed(0)  # noqa: NPY002
    random.seed(0)


class NewProcesses(Executor):
    """Forks a process for each task, so that every task finds the global generators alike.

    No Dask client may be running, since a fork beside its threads can deadlock AddressSanitizer.
    """

    def submit(self, *call):
        context = multiprocessing.get_context("fork")
        with ProcessPoolExecutor(1, context, seed_the_globals) as pool:
            return pool.submit(*call)


@posix_only("fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("draw", [draw_from_the_module, draw_from_numpy, draw_from_python])
def test_workers_do_not_repeat_each_other_s_global_draws(draw):
    assert len(set(first_choices(Drawing(draw), executor=NewProcesses()))) == 6
