"""`compare`, and the tables and figures of results."""

import io
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import scipy.stats
from matplotlib.figure import Figure
from numpy.testing import assert_array_equal

from linucb import ContextualBandit, DisjointLinUCB, LinearBandit, LinTS, LinUCB, compare, simulate
from studies import DIM, KINDS
from support import close

BANDIT = KINDS["bernoulli"]
POLICIES = {
    "rule": LinUCB(DIM, noise=0.5),
    "a name of some length": LinTS(DIM),
    0.3: LinUCB(DIM, alpha=0.3),
}
STUDY = {"rounds": 50, "runs": 6, "seed": 2, "checkpoints": [10, 20, 45]}


@pytest.fixture(scope="module")
def results():
    return compare(POLICIES, BANDIT, **STUDY)


@pytest.fixture
def ax():
    return Figure().subplots()


def edges(area):
    """The lower and upper edge of a band."""
    x, y = area.get_paths()[0].vertices.T
    return np.array([(y[x == t].min(), y[x == t].max()) for t in np.unique(x)]).T


def test_each_result_is_simulate_s(results):
    assert list(results) == list(POLICIES)
    for same in (results, pickle.loads(pickle.dumps(results))):
        for name, policy in POLICIES.items():
            assert_array_equal(same[name].regret, simulate(policy, BANDIT, **STUDY).regret)


def test_it_prints_as_a_table(results):
    lines, rule = str(results).splitlines(), results["rule"]
    assert lines[0].split() == ["policy", "regret", "sd", "bound", "coverage", "rounds/s"]
    figures = rule.regret[:, -1].mean(), rule.regret[:, -1].std(), rule.bound[:, -1].mean()
    assert lines[1].split()[:5] == ["rule", *(f"{x:.1f}" for x in figures), "100%"]
    assert lines[2].split()[-3:-1] == ["-", "-"]
    assert len(lines) == 4
    assert len(set(map(len, lines))) == 1


def test_the_frame_has_a_row_for_each_policy_run_and_checkpoint(results):
    frame, readings = results.to_frame(), ["regret", "bound", "potential", "log_det_ratio"]
    assert list(frame) == ["policy", "run", "round", *readings, "covered"]
    assert list(frame.index) == list(range(3 * 6 * 3))
    assert [str(dtype) for dtype in frame.dtypes[1:]] == ["int64"] * 2 + ["float64"] * 4 + [
        "boolean"
    ]
    for name, result in results.items():
        rows = frame[frame.policy == name].drop(columns="policy").reset_index(drop=True)
        assert rows.equals(result.to_frame())
        for reading in [*readings, "covered"]:
            table = rows.pivot(index="run", columns="round", values=reading)
            assert list(table) == STUDY["checkpoints"]
            if (expected := getattr(result, reading)) is None:
                assert table.isna().all(axis=None)
            else:
                assert (table.to_numpy(float) == expected.reshape(6, -1)).all()


def test_a_missing_library_is_named(results, monkeypatch):
    for module in ("pandas", "matplotlib.pyplot"):
        monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match="pip install pandas"):
        results.to_frame()
    with pytest.raises(ImportError, match="pip install matplotlib"):
        results.plot()


def test_the_band_of_the_runs(results, ax):
    results["rule"].plot(ax)
    close(edges(ax.collections[0]), np.percentile(results["rule"].regret, [10, 90], axis=0))
    assert [text.get_text() for text in ax.texts] == ["shaded: 10th to 90th percentile of the runs"]


@pytest.mark.parametrize("runs", [2, 3, 30, 5000])
def test_the_band_of_the_mean_is_student_s_interval(runs, ax):
    result = simulate(LinTS(DIM, ridge=1), BANDIT, 20, runs, checkpoints=[10, 20])
    result.plot(ax, band="mean")
    expected = scipy.stats.ttest_1samp(result.regret, 0).confidence_interval(0.95)
    close(edges(ax.collections[0]), np.array(expected), 1e-9)
    assert [text.get_text() for text in ax.texts] == ["shaded: 95% interval of the mean"]


def test_no_band_has_no_note(results, ax):
    results.plot(ax, band=None)
    simulate(LinTS(DIM, ridge=1), BANDIT, 20).plot(ax, band="mean")
    assert (len(ax.lines), len(ax.collections), len(ax.texts)) == (4, 0, 0)


def test_bands_of_two_kinds_are_told_apart(results, ax):
    results["rule"].plot(ax, "first")
    results[0.3].plot(ax, "second", band="mean")
    (note,) = ax.texts
    assert note.get_text().endswith("of the runs (first)\n95% interval of the mean (second)")


NAMES = ["_baseline", "$5 or $10", "bid $1_$2", r"\$ and $", "50% & <b>"]


def texts_in(figure):
    """Each text of the figure, as an SVG file has it. Mathematics would be in pieces."""
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(svg := io.StringIO(), format="svg")
    return [text.text for text in ElementTree.fromstring(svg.getvalue()).findall(".//{*}text")]


def test_names_stay_text_in_a_legend_a_table_and_a_frame(ax):
    results = compare({name: LinUCB(DIM, noise=0.5) for name in NAMES}, BANDIT, 20, 3)
    ax.plot([0], label="$x^2$")
    results.plot(ax, bound=True)
    expected = {*NAMES, *(f"{name}, bound" for name in NAMES)}
    assert expected <= set(texts_in(ax.figure))
    assert "$x^2$" not in texts_in(ax.figure)  # the user's own line keeps its mathematics
    ax.legend(loc="lower left")
    assert expected <= {text.strip() for text in texts_in(ax.figure) if text}
    assert [line[:12].strip() for line in str(results).splitlines()[1:]] == NAMES
    assert list(results.to_frame().policy.unique()) == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_names_stay_text_in_the_note_on_the_bands(results, ax, name):
    results["rule"].plot(ax)
    results["rule"].plot(ax, name, band="mean")
    assert f"95% interval of the mean ({name})" in texts_in(ax.figure)


def test_coverage_is_100_percent_only_if_every_run_is_covered():
    results = compare({"rule": LinUCB(DIM, noise=0.5, rule="log_det")}, BANDIT, 2, runs=1000)
    results["rule"].covered[0] = False
    assert str(results).split()[-2] == "99%"


def test_other_keywords_go_to_the_line(results, ax):
    results["rule"].plot(ax, color="red", lw=4, bound=True)
    assert [line.get_color() for line in ax.lines] == ["red", "red"]
    assert tuple(ax.collections[0].get_facecolor()[0, :3]) == (1, 0, 0)
    results.plot(ax, marker="", linewidth=4)
    assert {(line.get_marker(), line.get_linewidth()) for line in ax.lines[2:]} == {("", 4)}


def test_five_policies_differ_in_colour_and_in_marker(ax):
    compare({alpha: LinUCB(DIM, alpha=alpha) for alpha in range(5)}, BANDIT, 30, 3).plot(ax)
    ax.figure.draw_without_rendering()
    assert len({line.get_color() for line in ax.lines}) == 5
    assert len({line.get_marker() for line in ax.lines}) == 5
    assert [text.get_text() for text in ax.get_legend().texts] == [*"01234"]
    assert len(ax.texts) == 1


def test_it_draws_the_bounds_that_there_are(results, ax):
    results.plot(ax, bound=True)
    assert [line.get_label() for line in ax.lines if "bound" in line.get_label()] == [
        "rule, bound",
        "0.3, bound",
    ]
    with pytest.raises(ValueError, match="none of these results has a bound"):
        compare({"ts": LinTS(DIM, ridge=1)}, BANDIT, 5).plot(ax, bound=True)


@pytest.mark.parametrize("band", ["sd", True, ["runs"]])
def test_a_bad_band_draws_nothing(results, ax, band):
    with pytest.raises(ValueError, match="band must be"):
        results.plot(ax, band=band)
    assert not ax.lines


@pytest.mark.parametrize(
    ("last", "error", "message"),
    [
        (LinUCB(DIM + 1, alpha=1), ValueError, r"5 features, as policies\['last'\] has"),
        (DisjointLinUCB(DIM, 3, alpha=1), TypeError, r"policies\['last'\] must have one model"),
        (LinUCB, TypeError, r"policies\['last'\] must have select"),
    ],
)
def test_every_policy_is_checked_before_any_plays(last, error, message):
    with pytest.raises(error, match=message):
        compare({"endless": LinUCB(DIM, alpha=1), "last": last}, BANDIT, 10**15)


@pytest.mark.parametrize(
    ("make", "policy"),
    [
        (lambda rng: LinearBandit(np.eye(2), rng.random(2)), LinUCB(2, alpha=1)),
        (lambda rng: LinearBandit(rng.random((3, 2)), [1, 0]), LinUCB(2, alpha=1)),
        (lambda rng: LinearBandit.ball(rng.random(2)), LinUCB(2, alpha=1)),
        (lambda rng: LinearBandit.ball([1], delay=rng.integers(10**9)), LinUCB(1, alpha=1)),
        (
            lambda rng: LinearBandit.ball([1], changes={rng.integers(1, 10**9): [-1]}),
            LinUCB(1, alpha=1),
        ),
        (
            lambda rng: ContextualBandit(np.eye(2), rng.random((2, 3))),
            DisjointLinUCB(2, 3, alpha=1),
        ),
        (
            lambda rng: ContextualBandit(np.eye(2), np.eye(2), noise=rng.random(2)),
            DisjointLinUCB(2, 2, alpha=1),
        ),
        (
            lambda rng: ContextualBandit.from_labels(np.eye(9), rng.permutation(9)),
            DisjointLinUCB(9, 9, alpha=1),
        ),
    ],
)
def test_every_policy_meets_the_same_bandits_or_the_study_is_refused(make, policy, rng):
    twins = {"a": policy, "b": policy}
    results = compare(twins, lambda run: make(np.random.default_rng(run)), 5, runs=3)
    assert_array_equal(results["a"].regret, results["b"].regret)
    assert simulate(policy, lambda run: make(rng), 5).regret.shape == (1, 5)
    with pytest.raises(ValueError, match="depend on the run's number alone"):
        compare(twins, lambda run: make(rng), 5)
    with ThreadPoolExecutor(1) as pool, pytest.raises(ValueError, match="number alone"):
        simulate(policy, lambda run: make(rng), 5, executor=pool)


@pytest.mark.parametrize("runs", [2, 6, 200])
def test_a_difference_is_scipy_s_paired_t_interval(runs):
    results = compare(POLICIES, BANDIT, **STUDY | {"runs": runs})
    first, second = results["rule"].regret[:, -1], results[0.3].regret[:, -1]
    difference = results.difference("rule", 0.3)
    close(difference.value, first.mean() - second.mean())
    close(difference.interval, scipy.stats.ttest_rel(first, second).confidence_interval(), 1e-9)


def test_a_policy_differs_from_itself_by_nothing(results):
    difference = results.difference("rule", "rule")
    assert (difference.value, difference.interval) == (0, (0, 0))


def test_one_run_has_a_difference_but_no_interval():
    results = compare(POLICIES, BANDIT, 50)
    difference = results.difference(0.3, "rule")
    assert difference.value == results[0.3].regret[0, -1] - results["rule"].regret[0, -1]
    assert difference.interval is None


@pytest.mark.parametrize("names", [("ruler", 0.3), (0.3, "ruler")])
def test_a_difference_with_an_unknown_name_lists_the_names(results, names):
    with pytest.raises(KeyError, match=r"named 'ruler'; the names are \['rule', "):
        results.difference(*names)


def test_bad_policies():
    with pytest.raises(TypeError, match="use compare"):
        simulate(POLICIES, BANDIT, 5)
    with pytest.raises(TypeError, match="a dict from names to policies, got list"):
        compare([LinUCB(DIM, alpha=1)], BANDIT, 5)
    with pytest.raises(ValueError, match="at least one"):
        compare({}, BANDIT, 5)


def test_small_regrets_keep_their_digits():
    bandit = LinearBandit(np.eye(2), [0, 0.00123], noise=0)
    assert str(compare({"first": LinUCB(2, alpha=1)}, bandit, 1)).split()[7:9] == ["0.0012", "0.0"]


def test_one_checkpoint_shows_as_a_marker_and_a_bar(ax):
    results = compare(POLICIES, BANDIT, 50, runs=4, checkpoints=[50])
    results["rule"].plot(results.plot(ax))
    assert all(line.get_marker() != "None" and line.get_markevery() is None for line in ax.lines)
    (bar,) = ax.collections[0].get_segments()
    close(bar[:, 1], np.percentile(results["rule"].regret, [10, 90]))
