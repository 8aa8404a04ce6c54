import csv
import subprocess
import sys

import numpy as np
import pytest

import linucb
from linucb._cli import main

QUICK = ["simulate", "--rounds", "60", "--runs", "3"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    np.save("arms.npy", 3 * rng.normal(size=(20, 4)).astype("f4"))
    np.save("theta.npy", [2, 0, 0, 1])
    np.save("nan.npy", [[1, np.nan]])
    np.save("words.npy", [["a"]])
    np.save("objects.npy", np.array([[None]]))
    (tmp_path / "text.npy").write_text("1,2\n3,4\n")
    (tmp_path / "empty.npy").touch()


def test_it_prints_and_writes_what_simulate_gives(tmp_path, capsys):
    flags = ["--arms", "40", "--dim", "3", "--seed", "4", "--csv", "a.csv", "--plot", "a.png"]
    assert main([*QUICK, *flags, "--rules", "alpha=0.5,ts", "mixture"]) == 0
    bandit = linucb.LinearBandit.random(40, 3, noise=0.1, seed=4)
    regret = linucb.simulate(linucb.LinUCB(3, alpha=0.5), bandit, 60, runs=3, seed=4).regret
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].split() == ["rule", "regret", "sd", "bound", "coverage", "rounds/s"]
    assert [line.split()[0] for line in lines[2:]] == ["alpha=0.5", "ts", "mixture"]
    assert lines[2].split()[1] == f"{regret[:, -1].mean():.1f}"
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [float(row["regret"]) for row in rows[:60]] == pytest.approx(regret.mean(axis=0))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("--arms arms.npy --offer 5", "20 arms, dim=4, noise=0.1, offer=5"),
        ("--arms arms.npy --theta theta.npy", "20 arms, dim=4"),
        ("--arms ball --dim 2 --noise 0 --ridge 1", "the unit ball, dim=2"),
    ],
)
def test_other_bandits(flags, shown, capsys):
    assert main([*QUICK, *flags.split()]) == 0
    printed = capsys.readouterr().out
    assert shown in printed
    assert all("100%" in line for line in printed.splitlines()[2:5])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--bogus", "unrecognized arguments: --bogus"),
        ("--rounds ten", "--rounds: invalid int"),
        ("--runs 0", "runs must be at least 1"),
        ("--arms -3", "must be at least 1"),
        ("--noise -1", "noise must be"),
        ("--rules best", "--rules takes"),
        ("--rules alpha=x", "alpha must be a number"),
        ("--rules ts --delta 0.1", "--delta applies only"),
        ("--arms missing.npy", "cannot read 'missing.npy'"),
        ("--arms text.npy", "not a .npy file"),
        ("--arms empty.npy", "not a .npy file"),
        ("--arms objects.npy", "not a .npy file"),
        ("--arms words.npy", "real numbers"),
        ("--arms nan.npy", "NaN in row 0"),
        ("--arms theta.npy", "must have 2 dimensions"),
        ("--arms arms.npy --dim 5", "disagree"),
        ("--arms ball --offer 2", "--offer needs"),
        ("--csv missing/a.csv", "--csv: cannot write"),
        ("--csv arms.npy/a.csv", "--csv: cannot write"),
        ("--plot a.xyz", "--plot must end in"),
    ],
)
def test_a_bad_flag_gets_one_line_before_any_work(flags, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        main([*QUICK, *flags.split()])
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    assert message in printed.err


def test_info():
    printed = subprocess.check_output([sys.executable, "-m", "linucb", "info"], text=True)
    assert printed.split()[:2] == ["linucb", linucb.__version__]
    assert "instruction set" in printed
