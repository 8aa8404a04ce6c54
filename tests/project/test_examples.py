"""The examples run, and show what they claim to."""

import json
import re
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot as plt

from support import ROOT


def run(script, *arguments, status=0):
    """Run a script in a process of its own, as one that starts workers or sets threads needs."""
    command = [sys.executable, ROOT / script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stderr if status else done.stdout


def decimals(text):
    return [float(number) for number in re.findall(r"\d\.\d+", text)]


@pytest.fixture
def example(monkeypatch, capsys):
    """Runs an example as a script, in this process, and returns its output."""
    monkeypatch.syspath_prepend(ROOT / "examples")

    def call(script, *arguments, status=0):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        code = 0
        try:
            runpy.run_path(str(ROOT / "examples" / f"{script}.py"), run_name="__main__")
        except SystemExit as stop:
            code = stop.code
        printed = capsys.readouterr()
        assert code == status, printed
        return printed.err + printed.out

    yield call
    plt.close("all")


@pytest.fixture
def on_csv(example, tmp_path):
    """Runs an example on a file's text."""

    def call(script, text, flags="", encoding="utf-8", status=0):
        (tmp_path / "data.csv").write_bytes(text.encode(encoding))
        return example(script, tmp_path / "data.csv", *flags.split(), status=status)

    return call


def test_digits(example):
    shuffled, ours, random = decimals(example("classification"))
    assert ours > 0.85 > 0.2 > max(shuffled, random)


def labelled_table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=300).round(2)
    kind = np.array(["None", "NA", "café", "cafè"])[np.digitize(x, [-0.7, 0, 0.7])]
    town, rate = rng.choice(["New York", "None"], 300), rng.choice([0.5, 1.5], 300)
    return pd.DataFrame({"town": town, "x": x, "rate": rate, "kind": kind})


def written(table, **form):
    return table.to_csv(index=False, **{"lineterminator": "\n"} | form)


TABLE = labelled_table()
CLEAN = written(TABLE)
# Each form's text, its encoding, the message without flags, and the flags that cure it.
FORMS = {
    "cp1252": (CLEAN, "cp1252", "--encoding", "--encoding cp1252"),
    "utf-16": (CLEAN, "utf-16", "--encoding", "--encoding utf-16"),
    "tabs": (written(TABLE, sep="\t"), "utf-8", "--sep", r"--sep \t"),
    "semicolons": (written(TABLE, sep=";", decimal=","), "utf-8", "--sep", "--sep ; --decimal ,"),
    "quoted commas": (written(TABLE, decimal=","), "utf-8", "'x'.*--decimal", "--decimal ,"),
    "text ID": (
        written(TABLE.assign(id=[f"u{i}" for i in range(300)])[["id", *TABLE]]),
        "utf-8",
        "'id' has 300 values.*--drop",
        "--drop id",
    ),
    "numeric ID": (written(TABLE.assign(id=range(300))), "utf-8", "'id'.*--drop", "--drop id"),
    "empty column": (written(TABLE.assign(note="")), "utf-8", "'note' has an empty", "--drop note"),
}


@pytest.fixture
def classify(on_csv):
    def call(text, flags="", encoding="utf-8", status=0):
        return on_csv("classification", text, f"--label kind {flags}", encoding, status)

    return call


def test_it_prints_what_it_read(classify):
    printed = classify(CLEAN)
    assert printed.splitlines()[:4] == [
        "300 rows, 5 features, 4 arms",
        "arms, from column 'kind': ['NA', 'None', 'cafè', 'café']",
        "numbers: ['x', 'rate']",
        "one-hot, with counts: {'town': 2}",
    ]
    ours, random = decimals(printed)[-2:]
    assert ours > 0.5 > random


def test_the_label_is_never_guessed(on_csv):
    assert "--label is required" in on_csv("classification", CLEAN, status=2)


@pytest.mark.parametrize("form", FORMS)
def test_a_csv_is_refused_until_a_flag_describes_it(form, classify):
    text, encoding, message, flags = FORMS[form]
    assert re.search(message, classify(text, "", encoding, status=2))
    assert classify(text, flags, encoding) == classify(CLEAN)


def test_the_label_s_place_and_the_line_ends_change_nothing(classify):
    text = written(TABLE[["kind", "town", "x", "rate"]], lineterminator="\r\n")
    assert classify(f"\ufeff{text.replace(',', ', ')}\r\n") == classify(CLEAN)


@pytest.mark.parametrize(
    ("row", "flags", "status", "message"),
    [
        ("None,1,2,NA,5", "", 2, "line 302"),
        ("None,#DIV/0!,2,NA", "", 2, "'x' has '#DIV/0!' in data row 301; that is no plain number"),
        ("None,inf,2,NA", "", 2, "must be finite"),
        ("None,,2,NA", "", 2, "'x' has an empty cell in data row 301"),
        ("None,1,2,", "", 2, "'kind' has an empty cell in data row 301"),
        ("Source: us", "", 2, "titles and notes"),
        ("town,x,rate,kind", "", 2, "'x' has 'x' in data row 301"),
        ("", "--decimal ,", 2, "'x' has"),
        ("", "--label y", 2, "no column 'y'"),
        ("", "--label x", 2, "another --label"),
        ("", "--drop kind", 2, "--label"),
        ("", "--encoding nonesuch", 2, "--encoding"),
        ("None,1,65+,NA", "", 2, "'65+' in data row 301; that is no plain number; see"),
        ("None,1,65+,NA", "--text rate", 0, "301 rows, 7 features"),
        ("None,1,2,>50K", "", 0, "['>50K', 'NA'"),
        (
            "None,1,2,Total\nNone,1,2,NA",
            "",
            2,
            "'Total' in data row 301; remove the rows of totals",
        ),
        ("None,1,2,NA subtotal", "", 2, "rows of totals"),
        ("sum,1,2,NA", "", 2, "rows of totals"),
        ("sum,1,2,NA", "--text town", 0, "{'town': 3}"),
        (f"All,{TABLE.x.sum()},{TABLE.rate.sum()},All", "", 2, "the last row is the total"),
        ("None,1,NA,NA", "--label rate", 2, "'rate' has 'NA'"),
        ("None,1,0.50,NA", "--label rate", 2, "'0.50' in data row 301; an earlier row spells"),
        ("new york,1,2,NA", "", 2, "an earlier row spells"),
        ("None,1,2,NA ", "", 2, "an earlier row spells"),
    ],
)
def test_an_odd_row_or_flag_is_named(row, flags, status, message, classify):
    assert message in classify(CLEAN + row, flags, status=status)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Report\n" + CLEAN, "one table under one line of names"),
        ("Report,,,\n" + CLEAN, "no column 'kind' in ['Report'"),
        (pd.concat([TABLE, TABLE]).to_csv(), "'Unnamed: 0' has 300 values"),
        (CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1), "more fields than the first line"),
        (written(TABLE.assign(rate=TABLE.rate.map("{} kg".format))), "no plain number"),
        (written(TABLE.assign(kind="ok")), "only one class"),
        (written(TABLE[:3]), "needs 10 rows"),
    ],
    ids=range(7),
)
def test_what_is_not_a_clean_table_is_refused(text, message, classify):
    assert message in classify(text, status=2)


def test_distinct_integers_are_an_id_only_if_they_are_in_order_or_close_together(classify):
    shuffled = np.random.default_rng(0).permutation(300)
    assert "'price']" in classify(written(TABLE.assign(price=shuffled**2)))
    for serial in shuffled, np.arange(300) ** 2:
        assert "an index or an ID" in classify(written(TABLE.assign(price=serial)), status=2)


def test_a_file_with_no_header(classify):
    text = written(TABLE, header=False)
    assert "also one of its labels" in classify(text, f"--label {TABLE.kind[0]}", status=2)
    assert decimals(classify(text, "--no-header --label 3")) == decimals(classify(CLEAN))


def test_slates(example):
    printed = example("slates")
    assert min(decimals(printed)[1:]) > 0.4
    assert "5,000 distinct items in 5,000 places" in printed


def test_vector_environment(example):
    first, *_, last, best = decimals(example("vector_environment"))
    assert first < 0.5 * best < 0.9 * best < last


def test_drift(example):
    *_, plain_after, _, forgetting_after = decimals(example("drift"))
    assert forgetting_after < 0.02 < 0.3 < plain_after


def test_population_prior(example):
    cold, copied, tempered = decimals(example("population_prior"))
    assert copied + 0.02 < cold < tempered - 0.02


def test_shards_on_dask():
    pytest.importorskip("distributed")
    printed = run("examples/shards.py")
    assert float(re.search(r"40,000 rows: (\S+) from", printed)[1]) < 1e-9
    assert "period 2: 46,000 rows" in printed


def test_open_bandit(example, rng, tmp_path):
    users, items = rng.integers(2, size=4000), rng.integers(2, size=4000)
    log = {"item_id": items, "click": (users == items) * 1, "propensity_score": 0.5}
    pd.DataFrame(log | {"user_feature_0": users}).to_csv(tmp_path / "log.csv")
    printed = example("open_bandit", tmp_path / "log.csv", "--plot", tmp_path / "plot.png")
    values = re.findall(r"alpha \S+: (\S+)", printed)
    assert len(values) == 5
    assert float(values[3]) > 0.99
    assert re.search("better than the logger: .*fitted on half", printed)
    assert (tmp_path / "plot.png").stat().st_size > 5000


def test_open_bandit_says_what_few_clicks_cannot_show(rng, on_csv):
    log = {"item_id": np.arange(4000) % 40, "click": np.arange(4000) % 251 == 250}
    log |= {"propensity_score": 1 / 40, "user_feature_0": rng.integers(3, size=4000)}
    printed = on_csv("open_bandit", written(pd.DataFrame(log).sample(frac=1, random_state=0)))
    assert "It cannot tell any of them from the logger" in printed
    assert min(map(float, re.findall(r" to (\S+)\)", printed))) > 0.005


LOG = "item_id,click,propensity_score,user_feature_0\n" + "1,1,0.5,a\n2,0,0.5,a\n2,1,0.5,b\n" * 20


@pytest.mark.parametrize(
    "text", [LOG.replace(",", ", "), LOG.replace("a\n", "a \n", 9), LOG + ",,,\n"], ids=range(3)
)
def test_open_bandit_ignores_spaces_and_empty_rows(text, on_csv):
    assert on_csv("open_bandit", text) == on_csv("open_bandit", LOG)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LOG.replace(",", ";"), "with commas"),
        (LOG.replace("user_feature", "feature"), "user_feature_*"),
        (LOG + ",1,0.5,a\n", "item_id has no usable value in row 60"),
        (LOG + "1,yes,0.5,a\n", "click has no usable value in row 60: yes"),
        (LOG.partition("\n")[0], "no rows"),
    ],
    ids=range(5),
)
def test_open_bandit_names_what_is_wrong(text, message, on_csv):
    assert message in on_csv("open_bandit", text, status=2)


def mushrooms():
    """The text of 200 mushrooms, of which those whose first feature is b are poisonous."""
    features = np.random.default_rng(0).choice([*"ab?"], (200, 22))
    return "".join(",".join(["ep"[int(row[0] == "b")], *row]) + "\n" for row in features)


MUSHROOMS = mushrooms()
NAMES = ",".join(f"column{i}" for i in range(23))


def test_mushroom_reads_a_spreadsheet_s_file_and_learns_what_to_eat(on_csv, monkeypatch):
    pytest.importorskip("numba")
    text = f"\ufeff{NAMES}\n\n{MUSHROOMS}\n".replace("\n", "\r\n")
    printed = on_csv("mushroom", text, "--rounds 3000 --runs 1")
    assert printed == on_csv("mushroom", "\ufeff" + MUSHROOMS, "--rounds 3000 --runs 1")
    numbered = ",".join(map(str, range(23)))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert printed == on_csv("mushroom", f"{numbered}\n{MUSHROOMS}", "--rounds 3000 --runs 1")
    safe = MUSHROOMS.count("e")
    assert printed.startswith(f"200 mushrooms, {safe} of them safe, 66 features")
    *learners, uniform = map(float, re.findall(r"(\d+)  \(", printed))
    assert uniform == pytest.approx(3000 * (5 * safe + 15 * (200 - safe)) / 400, rel=0.1)
    assert len(learners) == 4
    assert max(learners) < 0.3 * uniform


@pytest.mark.parametrize(
    ("text", "encoding", "message"),
    [
        (MUSHROOMS.replace(",", ";"), "utf-8", "line 1 must have 23 fields with commas"),
        (MUSHROOMS + "\ne,a\n", "utf-8", "line 202 must have 23 fields"),
        (MUSHROOMS.replace("p", "1"), "utf-8", "must start with e or p, but starts with '1'"),
        (MUSHROOMS.replace("?", "none"), "utf-8", "a letter in each field, not 'none'"),
        (NAMES, "utf-8", "no mushrooms"),
        (MUSHROOMS, "utf-16", "not UTF-8"),
    ],
    ids=range(6),
)
def test_mushroom_names_what_is_wrong(text, encoding, message, on_csv):
    pytest.importorskip("numba")
    assert message in on_csv("mushroom", text, encoding=encoding, status=2)


def test_regret_study(example, tmp_path):
    assert example("regret_study", tmp_path, "--rounds", 50).count("regret") == 12
    assert len(list(tmp_path.glob("*.png"))) == 4


@pytest.mark.parametrize("size", [(2, 1), (300, 7)])
def test_the_benchmark_checks_its_answers_at_any_size(size):
    assert len(re.findall(r"\d×", run("bench/run.py", "--size", *size))) == 5


def test_the_benchmark_checks_its_answers_on_embeddings(rng, tmp_path):
    np.save(tmp_path / "arms.npy", rng.normal(size=(300, 50)).astype("f2"))
    assert run("bench/run.py", "--features", tmp_path / "arms.npy").count("| NumPy ") == 7


def test_the_benchmark_checks_its_answers_on_batches(rng, tmp_path):
    np.save(tmp_path / "arms.npy", rng.normal(size=(300, 24)).astype("f2"))
    table = run("bench/run.py", "batches", "--features", tmp_path / "arms.npy")
    assert len(re.findall(r"\d× \|$", table, re.M)) >= 9


def bench_rows(module, call):
    """The rows of a table that a benchmark measures, in a process of its own."""
    code = f"from {module} import *; import data, json; print(json.dumps([*{call}]))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT / "bench", timeout=300)
    return json.loads(printed)


def test_the_study_of_tuning_finds_that_units_change_nothing():
    plain, in_other_units, *_ = bench_rows("tuning", "regrets(AWKWARD, OURS, runs=2, rounds=300)")
    tuned = "`DisjointLinUCB`"
    assert plain[tuned] == in_other_units[tuned] < in_other_units["`alpha=1`"]


def test_the_study_of_intervals_knows_each_policy_s_value(rng, tmp_path):
    x = np.repeat([-1, 1], 50) + 0.01 * rng.normal(size=100)
    signs = (x > 0) ^ (np.arange(100) % 10 == 0)  # a tenth are wrong
    pd.DataFrame({"x": x, "sign": signs}).to_csv(tmp_path / "signs.csv", index=False)
    table, draws = f"{tmp_path / 'signs.csv'}:sign", "np.random.default_rng(0)"
    cases = f"[*labelled({draws}, data.load_table({table!r})), rare_clicks({draws})]"
    *labelled, clicks = bench_rows("intervals", f"(single_actions(case, 2) for case in {cases})")
    assert [row["Value"] for row in labelled] == ["0.900", "0.900"]
    assert clicks["Value"] in ("0.004", "0.005")


@pytest.mark.parametrize(
    ("last", "message"),
    [("RED,3", "spelt one way"), ("red ,3", "spelt one way"), (",3", "a class"), ("3", "2 fields")],
)
def test_the_benchmark_names_what_is_wrong_with_a_table(last, message, tmp_path):
    (tmp_path / "t.csv").write_text(f"kind,x\nred,1\nblue,2\n{last}\n", encoding="utf-8-sig")
    assert message in run("bench/run.py", "--table", f"{tmp_path / 't.csv'}:kind", status=2)
