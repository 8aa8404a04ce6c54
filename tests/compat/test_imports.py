"""What importing the adapters does, with and without the libraries."""

import importlib
import pickle
import subprocess
import sys

import pytest

PUBLIC = {
    "coba": ["LinUCBLearner"],
    "contextualbandits": ["LinTS", "LinUCB"],
    "mabwiser": ["MAB", "LearningPolicy", "NeighborhoodPolicy"],
    "river": ["LinUCBDisjoint"],
}

WITHOUT_LIBRARIES = """
import pickle, sys
sys.modules.update(dict.fromkeys(["coba", "contextualbandits", "mabwiser", "river", "pandas"]))
from linucb.compat.mabwiser import MAB, LearningPolicy
from linucb.compat.river import LinUCBDisjoint

mab = MAB(["a", "b"], LearningPolicy.LinUCB())
mab.fit(["b"], [9], [[1.0]])
policy = LinUCBDisjoint(burn_in=1)
policy.update("a", {"u": 1}, 1)
print(policy.pull(["a", "b"], {"u": 1}))
policy.update("b", {"u": 1}, 0)
for bad in lambda: LinUCBDisjoint(reward_obj=1), lambda: policy.update("b", {"u": 1}, 99, 2):
    try:
        bad()
    except (TypeError, ValueError) as error:
        print(type(error).__name__)
mab, policy = pickle.loads(pickle.dumps((mab, policy)))
print(mab.predict([[1.0]]), policy.pull(["a", "b"], {"u": 1}), *policy.ranking)
"""

WITHOUT_MABWISER = """
import sys
sys.modules["mabwiser"] = None
from linucb.compat.mabwiser import MAB, Arm, LearningPolicy, NeighborhoodPolicy, Num

mab = MAB(["a"], LearningPolicy.LinGreedy())
mab.fit(["a"], [1], [[1.0]])
print(mab.predict([[1.0]]))
for name, call in {
    "LearningPolicy.UCB1": lambda: LearningPolicy.UCB1(),
    "NeighborhoodPolicy.Radius": lambda: NeighborhoodPolicy.Radius(),
    "'greedy'": lambda: MAB(["a"], "greedy"),
    "neighborhood_policy": lambda: MAB(["a"], LearningPolicy.LinTS(), 1),
}.items():
    try:
        call()
    except (AttributeError, TypeError, ValueError) as error:
        print(name in str(error) and "not installed" in str(error))
"""


def output(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_only_a_harness_makes_an_adapter_import_its_library():
    imports = "import sys, linucb, linucb.compat.coba, linucb.compat.contextualbandits"
    assert output(f"{imports}; print(*(set(sys.modules) & {set(PUBLIC)}), 'end')") == ["end"]


def test_adapters_work_without_the_libraries():
    assert output(WITHOUT_LIBRARIES) == ["b", "ValueError", "TypeError", "b", "a", "a", "b"]


def test_without_mabwiser_its_other_policies_are_refused_by_name():
    assert output(WITHOUT_MABWISER) == ["a", "True", "True", "True", "True"]


def test_a_mab_s_pickle_does_not_need_mabwiser():
    from linucb.compat.mabwiser import MAB, LearningPolicy

    saved = pickle.dumps(MAB([1], LearningPolicy.LinTS(2)))
    code = f"import pickle, sys; sys.modules['mabwiser'] = None; mab = pickle.loads({saved})"
    assert output(f"{code}; print(mab.learning_policy.alpha)") == ["2"]


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = importlib.import_module(f"linucb.compat.{name}")
    own = {k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__}
    assert module.__all__ == PUBLIC[name]
    assert {k for k in own if k[0] != "_"} <= set(PUBLIC[name]) <= set(vars(module))
