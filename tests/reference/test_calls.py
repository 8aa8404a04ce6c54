"""The reference has the calls of the policies, and refuses those that it could only get wrong."""

import copy
import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import linucb
from policies.table import NAMED, each, policies

MODULES = pytest.mark.parametrize("module", [linucb, linucb.reference])


@MODULES
@each(policies(rows=["ridge"]))
def test_an_unknown_keyword_is_not_ignored(case, module):
    policy = case.new(module)
    for call, keyword in itertools.product([policy.select, policy.choose], ["exclud", "arm"]):
        with pytest.raises(TypeError, match=keyword):
            call(**case.fixed_offer, **{keyword: [0]})
    with pytest.raises(TypeError, match="'k'"):
        policy.select(**case.fixed_offer, k=2)


@MODULES
def test_a_policy_of_another_class_is_not_merged(module):
    for own, other in itertools.permutations(policies(rows=["ridge"], count=1, batch=1), 2):
        with pytest.raises(TypeError):
            own.new(module).merge(other.trained(module))


@MODULES
def test_a_hybrid_with_other_shared_features_is_not_merged(module):
    policy, other = (module.HybridLinUCB(1, shared_dim, 1, alpha=1) for shared_dim in (2, 1))
    other.update(0, [1], [1], 1)
    before = pickle.dumps(policy)
    with pytest.raises(ValueError, match="other must have"):
        policy.merge(other)
    assert pickle.dumps(policy) == before


@each(policies(rows=["ridge"]))
def test_it_lacks_only_the_calls_that_its_docstring_names(case):
    ours, theirs = ({name for name in dir(p) if not name.startswith("_")} for p in case.pair())
    assert ours - theirs <= {"save", "clear_cache"}


@each(policies(rows=["ridge", "self-tuned"]))
def test_a_shallow_copy_shares_no_model(case):
    policy = case.trained(linucb.reference)
    theta = policy.theta
    copy.copy(policy).update(**case.rows(np.random.default_rng(0), 9))
    assert_array_equal(policy.theta, theta)


@MODULES
@each([case for case in policies(rows=["ridge"]) if case.kind in NAMED])
def test_the_list_of_arms_is_a_copy(case, module):
    policy, expected = case.trained(module), case.trained(module)
    policy.arms.reverse()
    assert policy.arms == case.arms
    assert_array_equal(policy.select(**case.fixed_offer), expected.select(**case.fixed_offer))


@MODULES
def test_the_constructor_does_not_call_a_subclass_s_reset(module):
    class Logging(module.LinUCB):
        def __init__(self):
            super().__init__(2)
            self.log = ["built"]

        def reset(self):
            super().reset()
            self.log.clear()

    assert Logging().log == ["built"]


@MODULES
@pytest.mark.parametrize("ids", [[2, 1, 0], ["c", "b", "a"]])
def test_crossed_rows_are_picked_by_id_or_by_mask(module, ids):
    offer = module.Crossed([2], linucb.ArmSet(np.eye(3), ids=ids))
    assert_array_equal(offer[ids[:1]], [[2, 0, 0]])
    assert_array_equal(offer[np.array([True, False, False])], [[2, 0, 0]])
    assert_array_equal(offer[..., 0], [2, 0, 0])
    assert_array_equal(list(offer), 2 * np.eye(3))
    with pytest.raises(KeyError):
        offer[[ids[0] * 2]]


@MODULES
def test_a_string_or_a_mask_is_not_a_list_of_arms(module):
    policy = module.LinUCB(2, alpha=1)
    with pytest.raises(TypeError):
        policy.select(linucb.ArmSet(np.eye(2), ids=["ab", "cd"]), exclude="ab")
    with pytest.raises(TypeError):
        policy.select(np.ones((3, 2)), exclude=np.array([False, False, True]))
    vector = module.VectorLinUCB(2, alpha=1)
    vector.update(np.eye(2), [1, 1], members=["a", "b"])
    with pytest.raises(TypeError):
        vector.remove("ab")
    assert len(vector) == 2


@MODULES
def test_arrow_lists_hold_labels(module):
    column = pytest.importorskip("pyarrow").array
    items = linucb.ArmSet(np.eye(2), ids=["u", "v"])
    assert module.LinUCB(2, alpha=1).select(items, exclude=column(["u"])) == "v"
    policy = module.DisjointLinUCB(1, column(["a", "b"]), alpha=0)
    policy.update(column(["b"]), [[1]], [1])
    assert policy.select([1]) == "b"
