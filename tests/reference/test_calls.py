"""The reference has the calls of the policies, and refuses those that it could only get wrong."""

import itertools
import pickle

import pytest

import linucb
from policies.table import each, policies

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
