"""Each adapter has its original's argument names and defaults."""

import importlib
import inspect
from operator import attrgetter

import pytest

from linucb.compat._mab_policies import LINEAR

CALLS = {
    "mabwiser.mab:MAB": (
        "fit partial_fit predict predict_expectations add_arm remove_arm warm_start"
    ),
    "contextualbandits.online:LinUCB": (
        "fit partial_fit predict decision_function topN add_arm drop_arm reset_alpha"
    ),
    "contextualbandits.online:LinTS": "fit predict reset_v_sq",
    "river.bandit:LinUCBDisjoint": "pull update",
    "coba.learners:LinUCBLearner": "predict score learn",
}


def outline(call):
    return [(p.name, p.kind, p.default) for p in inspect.signature(call).parameters.values()]


@pytest.mark.parametrize("path", CALLS)
def test_signatures(path):
    module, name = path.split(":")
    theirs = attrgetter(name)(pytest.importorskip(module, reason="needs the `peers` extra"))
    ours = attrgetter(name)(importlib.import_module("linucb.compat." + module.split(".")[0]))
    assert outline(ours) == outline(theirs)
    for call in CALLS[path].split():
        assert outline(getattr(ours, call)) == outline(getattr(theirs, call))


@pytest.mark.parametrize("name", LINEAR)
def test_the_stand_ins_for_mabwiser_s_policies(name):
    theirs = pytest.importorskip("mabwiser.mab", reason="needs the `peers` extra").LearningPolicy
    assert outline(LINEAR[name]) == outline(getattr(theirs, name))
