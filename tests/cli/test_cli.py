import csv
import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import linucb
from linucb._cli.flags import make_parser
from linucb._cli.main import main
from linucb._cli.study import bandit_for, policies_for
from linucb._simulation.runs import Study
from support import posix_only, symlink

QUICK = ["simulate", "--rounds", "60", "--runs", "3"]
COMMAND = [sys.executable, "-m", "linucb", *QUICK]
HEADER = b"rule,round,regret,regret_sd,bound\r\n"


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
    np.save("tiny.npy", [1e-160, 0])
    np.save("huge.npy", [1e200, 1e200])
    np.save("tiny_arms.npy", [[1e-100, 0]])
    np.save("means.npy", rng.random((20, 3)))
    np.save("long.npy", rng.random((60, 4)))
    np.save("huge_means.npy", np.full((20, 3), 1e200))
    np.save("labels.npy", [*"ab"] * 10)
    os.link("arms.npy", "hard.csv")


def refusal(flags, capsys):
    """The one line that the command prints, before any work."""
    with pytest.raises(SystemExit, match="2"):
        main([*QUICK, *flags.split()])
    printed = capsys.readouterr()
    assert (printed.out, printed.err.count("\n")) == ("", 1)
    return printed.err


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
    assert all("100%" in line for line in printed.splitlines()[3:6])


def test_a_count_of_one_is_in_the_singular(capsys):
    assert main(["simulate", *(f"--{flag}=1" for flag in ("arms", "dim", "rounds", "runs"))]) == 0
    assert "on 1 arm, dim=1, noise=0.1: 1 run of 1 round\n" in capsys.readouterr().out


def clicks_that_change():
    later = linucb.LinearBandit.random(1, 4, seed=30, reward="bernoulli").theta
    return linucb.LinearBandit.random(9, 4, reward="bernoulli", delay=2, changes={30: later})


@pytest.mark.parametrize(
    ("flags", "make"),
    [
        ("--arms 9 --dim 4 --reward bernoulli --delay 2 --changes 30", clicks_that_change),
        (
            "--arms ball --dim 4 --changes 5=theta.npy --changes 9=theta.npy",
            lambda: linucb.LinearBandit.ball(
                linucb.LinearBandit.random(1, 4).theta, changes={5: np.load("theta.npy")}
            ),
        ),
        (
            "--contexts arms.npy --means means.npy",
            lambda: linucb.ContextualBandit(np.load("arms.npy"), np.load("means.npy"), noise=0.1),
        ),
        (
            "--contexts arms.npy --means means.npy --reward bernoulli --delay 4",
            lambda: linucb.ContextualBandit(
                np.load("arms.npy"), np.load("means.npy"), reward="bernoulli", delay=4
            ),
        ),
        (
            "--contexts arms.npy --labels labels.npy",
            lambda: linucb.ContextualBandit.from_labels(np.load("arms.npy"), [*"ab"] * 10),
        ),
        (
            "--contexts long.npy --means long.npy --single-pass",
            lambda: linucb.ContextualBandit(*[np.load("long.npy")] * 2, noise=0.1, replace=False),
        ),
    ],
    ids=range(6),
)
def test_each_kind_of_bandit_is_the_library_s(flags, make, capsys):
    assert main([*QUICK, *flags.split(), "--discount", "0.99", "--csv", "a.csv"]) == 0
    bandit = make()
    if isinstance(bandit, linucb.LinearBandit):
        policy = linucb.LinUCB(4, discount=0.99, alpha=1)
    else:
        policy = linucb.DisjointLinUCB(4, bandit.arms, discount=0.99, alpha=1)
    rows = csv.DictReader(Path("a.csv").read_text().splitlines())
    written = [float(row["regret"]) for row in rows if row["rule"] == "alpha=1"]
    assert written == pytest.approx(linucb.simulate(policy, bandit, 60, runs=3).regret.mean(axis=0))
    assert len(capsys.readouterr().out.splitlines()) == 8


@pytest.mark.parametrize(
    ("flag", "note"),
    [
        ("", "percentile"),
        ("--band runs", "percentile"),
        ("--band mean", "95%"),
        ("--band none", None),
    ],
)
def test_the_plot_says_what_its_band_is(flag, note):
    assert main([*QUICK, "--rules", "ts", "--plot", "a.svg", *flag.split()]) == 0
    notes = [line for line in Path("a.svg").read_text("utf-8").splitlines() if "shaded" in line]
    assert [note in line for line in notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reward bernoulli --noise 0.2", "--noise does not apply"),
        ("--reward bernoulli --arms arms.npy", "every mean to lie in [0, 1]"),
        ("--reward bernoulli --arms ball", "needs a list of arms"),
        ("--delay -1", "delay must be at least 0"),
        ("--discount 2", "discount must be"),
        ("--changes soon", "--changes takes ROUND"),
        ("--changes 5 5", "once for a round"),
        ("--changes 0", "rounds from 1 on"),
        ("--changes 5=", "--changes: cannot read"),
        ("--changes 5=theta.npy", "changes[5] must have 16 values"),
        ("--dim 4 --changes 5=theta.npy --csv theta.npy", "overwrite the file of --changes"),
        ("--labels labels.npy", "--labels needs --contexts"),
        ("--single-pass", "--single-pass needs --contexts"),
        ("--contexts arms.npy --labels labels.npy --single-pass", "rounds must be at most 20"),
        ("--contexts arms.npy", "either --means or --labels"),
        ("--contexts arms.npy --labels labels.npy --arms 5", "--arms does not go with"),
        ("--contexts arms.npy --labels theta.npy", "labels must have 20 values"),
        ("--contexts arms.npy --means labels.npy", "must hold a 2-D array"),
        ("--contexts arms.npy --means means.npy --csv means.npy", "overwrite the file of --means"),
        ("--contexts arms.npy --labels labels.npy --reward bernoulli", "--reward does not apply"),
        ("--contexts arms.npy --labels objects.npy", "of integers or of NumPy's str"),
        ("--contexts arms.npy --means huge_means.npy", "too large"),
        ("--band mean", "--band needs --plot"),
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
        ("--arms theta.npy", "must hold a 2-D array"),
        ("--arms arms.npy --dim 5", "disagree"),
        ("--arms ball --offer 2", "--offer needs"),
        ("--csv missing/a.csv", "--csv: cannot write"),
        ("--csv arms.npy/a.csv", "--csv: cannot write"),
        ("--plot a.xyz", "--plot must end in"),
        ("--plot a.pgf", "--plot: cannot draw a .pgf file"),
        ("--csv new/", "--csv: cannot write"),
        ("--csv arms.npy/", "--csv: cannot write"),
        ("--csv=", "--csv: cannot write"),
        pytest.param(
            f"--csv {'a' * 300}",
            "too long" if os.name == "posix" else "cannot write",
            id="long name",
        ),
        ("--arms arms.npy --csv arms.npy", "overwrite the file of --arms"),
        ("--arms arms.npy --csv ./arms.npy", "overwrite the file of --arms"),
        ("--arms arms.npy --csv hard.csv", "overwrite the file of --arms"),
        ("--csv new.png --plot ./new.png", "overwrite the file of --csv"),
        ("--theta tiny.npy", "the norm of --theta"),
        ("--theta huge.npy", "the norm of --theta"),
        ("--theta tiny.npy --rules ts", "from --noise and --theta"),
        ("--theta huge.npy --rules ts", "too large"),
        ("--arms tiny_arms.npy", "the largest norm in --arms"),
        ("--ridge 0", "got 0\n"),
        ("--arms ²", "--arms: cannot read"),
        ("--arms=--", "--arms"),
        ("--rules=--", "--rules"),
    ],
)
def test_a_bad_flag_gets_one_line_before_any_work(flags, message, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no LaTeX
    assert message in refusal(flags, capsys)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--csv astray.csv", "--csv: cannot write"),
        ("--csv loop.csv", "--csv: cannot write"),
        ("--csv here", "--csv: cannot write"),
        ("--arms arms.npy --csv here/./arms.npy", "overwrite the file of --arms"),
        ("--theta theta.npy --plot theta.png", "overwrite the file of --theta"),
        ("--csv new.png --plot here/new.png", "overwrite the file of --csv"),
        ("--csv dangling.csv --plot new.png", "overwrite the file of --csv"),
    ],
)
def test_an_output_is_checked_through_symbolic_links(flags, message, capsys):
    symlink("theta.npy", "theta.png")
    symlink("new.png", "dangling.csv")
    symlink("missing/a.csv", "astray.csv")
    symlink("loop.csv", "loop.csv")
    symlink(".", "here")
    assert message in refusal(flags, capsys)


@pytest.mark.parametrize("rewards", ["--labels labels.npy", "--means means.npy --noise 0"])
def test_the_rules_are_told_of_a_least_squares_fit(rewards):
    args = make_parser().parse_args(["simulate", "--contexts", "arms.npy", *rewards.split()])
    bandit = bandit_for(args)
    thetas, squares, *_ = np.linalg.lstsq(bandit.contexts, bandit.means, rcond=None)
    policy = policies_for(args, bandit)["mixture"]
    assert policy.theta_bound == pytest.approx(np.linalg.norm(thetas, axis=0).max())
    assert policy.noise == pytest.approx(np.sqrt(squares.sum() / bandit.means.size))


def test_each_row_is_printed_as_it_is_ready(capsys, monkeypatch):
    def interrupt_the_sampler(study, runs, tick, play=Study.play):
        if isinstance(study.policy, linucb.LinTS):
            raise KeyboardInterrupt
        return play(study, runs, tick)

    monkeypatch.setattr(Study, "play", interrupt_the_sampler)
    assert main(QUICK) == 130
    assert capsys.readouterr().out.splitlines()[-1].startswith("alpha=1")


def test_a_count_of_arms_is_not_a_file():
    assert main([*QUICK, "--arms", "5", "--csv", "5"]) == 0
    assert Path("5").read_bytes().startswith(HEADER)


def test_a_tiny_theta_runs_with_a_given_ridge():
    assert main([*QUICK, "--theta", "tiny.npy", "--rules", "ts", "--ridge", "1"]) == 0


@posix_only("limit on a file's size")
@pytest.mark.parametrize(("flag", "name"), [("--csv", "a.csv"), ("--plot", "a.svg")])
def test_a_failed_write_leaves_the_earlier_output(flag, name):
    import resource

    assert main([*QUICK, flag, name]) == 0
    before = Path(name).read_bytes(), sorted(os.listdir())
    done = subprocess.run(
        [*COMMAND, flag, name],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert f"{flag}: cannot write '{name}': File too large" in done.stderr
    assert (Path(name).read_bytes(), sorted(os.listdir())) == before


def test_an_interrupted_write_leaves_the_earlier_output(monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    Path("a.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", interrupt)
    assert main([*QUICK, "--csv", "a.csv"]) == 130
    assert Path("a.csv").read_text() == "earlier"


@posix_only("/dev/stdout")
def test_the_csv_goes_to_a_pipe_or_a_redirected_output():
    command = [*COMMAND, "--csv", "/dev/stdout"]
    piped = subprocess.check_output(command)
    Path("log").write_text("earlier\n")
    with open("log", "ab") as file:
        subprocess.run(command, stdout=file, check=True)
    log = Path("log").read_bytes()
    assert log.startswith(b"earlier\n" + piped[:20])
    assert log.endswith(piped[piped.index(HEADER) :])


def test_the_csv_may_go_to_a_device():
    before = os.listdir()
    assert main([*QUICK, "--csv", os.devnull]) == 0
    assert os.listdir() == before


@posix_only("links to devices")
def test_both_outputs_may_go_to_one_device():
    os.symlink(os.devnull, "null.png")
    assert main([*QUICK, "--csv", os.devnull, "--plot", "null.png"]) == 0


def test_a_file_that_cannot_be_renamed_over_is_written_in_place(monkeypatch):
    def refuse(source, target):
        raise OSError(errno.EBUSY, "a mount point", source)

    Path("a.csv").write_text("earlier")
    monkeypatch.setattr(os, "replace", refuse)
    assert main([*QUICK, "--csv", "a.csv"]) == 0
    assert Path("a.csv").read_bytes().startswith(HEADER)


@pytest.mark.parametrize("words", [["--help"], ["simulate", "--help"], ["info"], QUICK], ids=str)
def test_the_output_fits_any_console(words):
    """Such as Windows's cp1252, or 437."""
    command = [sys.executable, "-m", "linucb", *words]
    printed = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed.count(b"\n") > 5


def test_info():
    printed = subprocess.check_output([sys.executable, "-m", "linucb", "info"], text=True)
    assert printed.split()[:2] == ["linucb", linucb.__version__]
    assert "instruction set" in printed
