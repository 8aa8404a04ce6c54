"""The benchmarks' page is rendered rightly, and a wrong answer or a failure leaves the old one.

Nothing is timed. Each test has a new process, since `bench/harness.py` sets environment variables.
"""

import subprocess
import sys
import textwrap

import numpy as np

from support import ROOT

# The page's command, with the one group `dense` cut down to one small row.
SMALL_PAGE = """
    import run
    run.GROUPS, run.page.RIVALS = ["dense"], ["numpy"]
    run.dense.rows = lambda rng, data: [run.dense.score(rng, 30, 2, "float64")]
    run.catalogues.figure = lambda rng: b"new figure"
"""


def in_bench(*pieces, arguments=()):
    code = "".join(map(textwrap.dedent, pieces))
    command = [sys.executable, "-X", "utf8", "-c", code, *map(str, arguments)]
    return subprocess.run(
        command, cwd=ROOT / "bench", capture_output=True, encoding="utf-8", timeout=300
    )


def files(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in found}


def test_given_rows_are_rendered():
    done = in_bench("""
        from harness import overhead, speed_up
        from page import Section, render
        rows = [
            speed_up("Best", 27.94e-6, 0.0239),
            speed_up("Worst", 999.6e-9, 0.3e-6, "Numba"),
            overhead("By ID", 9.97, 1, "By row"),
        ]
        print(render({"CPU": "Z80"}, "No data.", [Section("Jobs", "The method.", rows)]), end="")
    """)
    assert done.stdout.startswith("# Benchmarks\n"), done.stderr
    assert done.stdout.endswith(
        textwrap.dedent("""
        ## Machine

        - **CPU:** Z80

        ## Data

        No data.

        ## Jobs

        The method.

        | Job   |  linucb | Rival | Its time | Speed-up |
        | ----- | ------: | ----- | -------: | -------: |
        | Best  | 27.9 µs | NumPy |  23.9 ms |     860× |
        | Worst |    1 µs | Numba |   300 ns |     0.3× |

        | Job   |   Time | Plainer job | Its time | Times as long |
        | ----- | -----: | ----------- | -------: | ------------: |
        | By ID | 9.97 s | By row      |      1 s |           10× |
        """)
    )


def test_the_page_describes_its_data_and_names_no_path(rng, tmp_path):
    np.save(tmp_path / "private.npy", rng.normal(size=(30, 7)))
    (docs := tmp_path / "docs").mkdir()
    arguments = "--page", docs / "page.md", "--features", tmp_path / "private.npy"
    done = in_bench(SMALL_PAGE, "run.main()", arguments=[*arguments, "--credit", "By Ann."])
    assert done.returncode == 0, done.stderr
    written = files(docs)
    page = written.pop("page.md")
    assert written == {"figures/catalogue.png": "new figure"}
    for text in "30 unit rows of 7 features", "By Ann.", "## Plain arrays\n", "| Score 30 arms":
        assert text in page
    assert "private" not in page
    assert "stand-in" not in page


def test_a_wrong_answer_stops_the_run_and_leaves_the_old_page(tmp_path):
    (tmp_path / "page.md").write_text("old page")
    wrong = """
        class Wrong(run.dense.LinUCB):
            def ucb(self, arms):
                return super().ucb(arms) + 1e-5
        run.dense.LinUCB = Wrong
    """
    done = in_bench(SMALL_PAGE, wrong, "run.main()", arguments=["--page", tmp_path / "page.md"])
    assert done.returncode == 1
    assert "AssertionError" in done.stderr
    assert files(tmp_path) == {"page.md": "old page"}
