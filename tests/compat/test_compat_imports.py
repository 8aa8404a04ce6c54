"""What importing the adapters does, with and without the libraries."""

import importlib
import subprocess
import sys

import pytest

PUBLIC = {
    "coba": ["LinUCBLearner"],
    "contextualbandits": ["LinUCB"],
    "mabwiser": ["MAB", "LearningPolicy"],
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


def output(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True).split()


def test_only_a_harness_makes_an_adapter_import_its_library():
    imports = "import sys, linucb, linucb.compat.coba, linucb.compat.contextualbandits"
    assert output(f"{imports}; print(*(set(sys.modules) & {set(PUBLIC)}), 'end')") == ["end"]


def test_adapters_work_without_the_libraries():
    assert output(WITHOUT_LIBRARIES) == ["b", "ValueError", "TypeError", "b", "a", "a", "b"]


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    module = importlib.import_module(f"linucb.compat.{name}")
    own = [k for k, v in vars(module).items() if getattr(v, "__module__", "") == module.__name__]
    assert module.__all__ == PUBLIC[name] == sorted((k for k in own if k[0] != "_"), key=len)
