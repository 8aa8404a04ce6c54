"""The examples run, and show what they claim to."""

import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from support import ROOT


def run(script, *arguments, status=0):
    command = [sys.executable, ROOT / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def decimals(text):
    return [float(number) for number in re.findall(r"\d\.\d+", text)]


def test_digits():
    ours, random = decimals(run("examples/classification.py"))[-2:]
    assert ours > 0.85 > 0.2 > random


def test_a_csv_as_spreadsheets_write_it(rng, tmp_path):
    x, path = rng.normal(size=300).round(3), tmp_path / "data.csv"
    table = pd.DataFrame({"kind": np.where(x > 0, "é", "b"), "x": x, "c": rng.choice([*"pq"], 300)})
    printed = []
    for form in ({}, {"sep": ";", "decimal": ",", "encoding": "utf-16"}):
        table.to_csv(path, index=False, **form)
        printed.append(decimals(run("examples/classification.py", path, "--label", "kind")))
    assert printed[0] == printed[1]
    assert printed[0][-2] > 0.85
    assert "no column 'y'" in run("examples/classification.py", path, "--label", "y", status=2)


def test_slates():
    printed = run("examples/slates.py")
    assert min(decimals(printed)[1:]) > 0.4
    assert "5,000 distinct items in 5,000 places" in printed


def test_vector_environment():
    first, *_, last, best = decimals(run("examples/vector_environment.py"))
    assert first < 0.5 * best < 0.9 * best < last


def test_drift():
    *_, plain_after, _, forgetting_after = decimals(run("examples/drift.py"))
    assert forgetting_after < 0.02 < 0.3 < plain_after


def test_shards_on_dask():
    printed = run("examples/shards.py")
    assert float(re.search(r"40,000 rows: (\S+) from", printed)[1]) < 1e-9
    assert "period 2: 46,000 rows" in printed


def test_open_bandit(rng, tmp_path):
    users, items = rng.integers(2, size=4000), rng.integers(2, size=4000)
    log = {"item_id": items, "click": (users == items) * 1, "propensity_score": 0.5}
    pd.DataFrame(log | {"user_feature_0": users}).to_csv(tmp_path / "log.csv")
    values = re.findall(r"alpha \S+: (\S+)", run("examples/open_bandit.py", tmp_path / "log.csv"))
    assert len(values) == 5
    assert float(values[3]) > 0.99


def test_regret_study(tmp_path):
    assert run("examples/regret_study.py", tmp_path, "--rounds", 50).count("regret") == 10
    assert len(list(tmp_path.glob("*.png"))) == 4


@pytest.mark.parametrize("size", [(2, 1), (300, 7)])
def test_the_benchmark_checks_its_answers_at_any_size(size):
    assert len(re.findall(r"\dx", run("bench/run.py", "--size", *size))) == 5
