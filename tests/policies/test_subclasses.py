"""A subclass keeps its own attributes and methods, and is otherwise the class itself."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import linucb
from linucb import ArmSet, LinearBandit, LinUCB
from policies.table import KEYWORDS, each, policies
from support import close


@each(policies(rows=["ridge"]))
@pytest.mark.parametrize("module", [linucb, linucb.reference])
def test_assigning_epsilon_changes_the_policy(rng, case, module):
    policy = type("Own", (getattr(module, case.kind),), {})(*case.sizes, **case.settings)
    policy.epsilon = 1
    for same in (policy, policy.copy()):
        chances = same.probabilities(**case.offer(rng), **case.draws)
        close(chances, np.full((*case.decisions, case.count), 1 / case.count), 1e-15)
    policy.reset()
    assert policy.epsilon == 0


@each(policies(rows=["epsilon"]))
def test_it_plays_as_its_base_and_beta_follows_its_radius(case):
    cls = type("Own", (getattr(linucb, case.kind),), {"radius": 2.0})
    policy = cls(*case.sizes, **case.settings, ridge=1).copy()
    assert type(policy) is cls
    assert case.play(policy, 3) == case.play(case.new(), 3)
    if "rule" in KEYWORDS[case.kind]:
        assert policy.beta == 4


@pytest.mark.parametrize("name", ["choose", "probabilities"])
def test_a_subclass_with_its_own_select_has_no_chances_of_ours(name):
    class Second(LinUCB):
        def select(self, arms):
            return 1

    class Counted(Second):
        pass

    class Complete(LinUCB):
        select = Second.select

        def choose(self, arms):
            return 1, 1.0

        def probabilities(self, arms):
            return super().probabilities(arms)[::-1]

    for cls in Second, Counted:
        with pytest.raises(TypeError, match=f"{cls.__name__} overrides select"):
            getattr(cls(1), name)([[1], [0]])
    assert getattr(Complete(1, alpha=1), name)([[1], [0]])[1] == 1


@pytest.mark.parametrize("name", ["epsilon", "discount", "alpha"])
@pytest.mark.parametrize("methods", [{}, {"select": lambda self, arms: LinUCB.select(self, arms)}])
def test_a_class_attribute_that_hides_a_setting_is_refused(name, methods):
    with pytest.raises(TypeError, match=f"Own.{name} hides the setting"):
        type("Own", (LinUCB,), {name: 0.5} | methods)(3)


def test_save_refuses_to_lose_what_a_subclass_adds(tmp_path):
    class Plain(LinUCB):
        pass

    class Clipped(LinUCB):
        def update(self, x, reward):
            super().update(x, min(reward, 1))

    class Careful(Clipped):
        def save(self, path):
            super().save(path)

    tagged, path = Plain(1), tmp_path / "policy.npz"
    tagged.banned = [0]
    for policy, lost in [(tagged, "banned"), (Clipped(1), "update")]:
        with pytest.raises(TypeError, match=f"without its own {lost}; use pickle"):
            policy.save(path)
    assert not path.exists()
    for policy in (Plain(1, alpha=2), Careful(1, alpha=2)):
        policy.save(path)
        assert linucb.load(path).alpha == 2


class Shop(ArmSet):
    def __init__(self, tags, *, features):
        super().__init__(features)
        self.tags, self.owner = tags, self


class SlottedShop(ArmSet):
    __slots__ = ("owner", "tags", "unset")

    def __init__(self, tags, *, features):
        super().__init__(features)
        self.tags, self.owner = tags, self


class Market(LinearBandit):
    def __init__(self, tags, *, features):
        super().__init__(features, [1, 2])
        self.tags, self.owner = tags, self


class SlottedMarket(LinearBandit):
    __slots__ = ("owner", "tags", "unset")

    def __init__(self, tags, *, features):
        super().__init__(features, [1, 2])
        self.tags, self.owner = tags, self


def pickled(protocol):
    return lambda value: pickle.loads(pickle.dumps(value, protocol))


@pytest.mark.parametrize("cls", [Shop, SlottedShop, Market, SlottedMarket])
@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, pickled(0), pickled(5)])
def test_a_set_or_a_bandit_keeps_its_attributes(cls, duplicate):
    frame, policy = pd.DataFrame(np.eye(2), columns=["u", "v"]), LinUCB(2, alpha=1)
    original = cls(["new"], features=frame)
    twin, shallow = duplicate(original), duplicate is copy.copy
    assert (type(twin), twin.tags, twin.tags is original.tags) == (cls, ["new"], shallow)
    assert twin.owner is (original if shallow else twin)
    assert not hasattr(twin, "unset")
    arms = getattr(twin, "arms", twin)
    assert_array_equal(arms, frame)
    policy.update(frame[["v", "u"]], [1, 0])
    with pytest.raises(ValueError, match="columns"):
        policy.select(arms)


@pytest.mark.parametrize("name", ["delay", "reward", "changes", "retired"])
def test_a_reading_of_a_set_or_a_bandit_cannot_be_assigned(name):
    cls = Shop if name == "retired" else Market
    with pytest.raises(AttributeError):
        setattr(cls([], features=np.eye(2)), name, 1)


def test_a_changed_set_is_a_plain_arm_set():
    shop = Shop(["new"], features=np.eye(2))
    assert type(shop.without([1])) is type(shop.extended([[1, 1]])) is ArmSet
    assert shop.without([1]).retired.tolist() == [1]
