"""The page of figures: its opening prose, the machine, and rows as Markdown tables."""

import contextlib
import datetime
import io
import itertools
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import linucb
from harness import Row

RIVALS = [
    *("scipy", "numba", "faiss-cpu", "scikit-learn", "vowpalwabbit", "bayesianbandits"),
    *("mabwiser", "contextualbandits", "river", "coba"),
]

OPENING = """\
# Benchmarks

`bench/run.py` wrote this whole page in one run, so edit `bench/` and not the page.

```sh
pip install ".[rivals]"
python bench/run.py --page docs/benchmarks.md  # --help says how to give it real data
python bench/run.py batches memory             # some groups, to the terminal
python bench/run.py --size 50000 24            # your own K and d; or --features arms.npy
```

## Method

- There are K arms of d features. Policies have fixed settings, except under
  [Self-tuning](#self-tuning).
- Unless it is named, the rival is the fastest NumPy or SciPy that we know (`bench/baselines.py`).
  A speed-up below 1 means that the rival is faster.
- Both sides have one thread, and are timed in the same run. A short job counts the best of several
  tries, and a long one runs once. Times vary widely between runs on a shared machine, and so do
  ratios where the rival's rows barely fit in the cache.
- linucb's answers are checked against a full scan or the rival's. A wrong one stops the run.
"""


class Section(NamedTuple):
    """What one group puts on the page."""

    heading: str
    prose: str
    rows: list[Row]


def processor() -> str:
    with contextlib.suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def machine() -> dict[str, str]:
    """The date, the hardware, and how linucb was built."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        linucb.show_config()
    lines = (line.split("  ", 1) for line in printed.getvalue().splitlines())
    config = {name: value.strip() for name, value in lines if name not in ("threads", "cache")}
    cpu = f"{processor()}, {os.cpu_count()} logical cores"
    return {"date": str(datetime.date.today()), "CPU": cpu, "system": platform.system(), **config}


def rival_versions() -> dict[str, str]:
    """Raises PackageNotFoundError if a rival is missing, since the page may leave none out."""
    return {"other libraries": ", ".join(f"{name} {version(name)}" for name in RIVALS)}


def table(rows: list[Row]) -> str:
    """Rows with the same keys. After the first column, a column of figures is aligned right."""
    columns = []
    for name in rows[0]:
        cells = [row[name] for row in rows]
        width = max(3, *map(len, [name, *cells]))
        if columns and all(cell[0].isdigit() for cell in cells):
            columns.append([cell.rjust(width) for cell in (name, ":".rjust(width, "-"), *cells)])
        else:
            columns.append([cell.ljust(width) for cell in (name, "-" * width, *cells)])
    return "\n".join(f"| {' | '.join(line)} |" for line in zip(*columns, strict=True))


def tables(rows: list[Row]) -> str:
    """A new table starts wherever the keys change."""
    return "\n\n".join(table(list(alike)) for _, alike in itertools.groupby(rows, key=tuple))


def facts(values: dict[str, str]) -> str:
    return "\n".join(f"- **{name}:** {value}" for name, value in values.items())


def render(versions: dict[str, str], data: str, sections: list[Section]) -> str:
    parts = [OPENING.strip(), "## Machine", facts(versions), "## Data", data]
    for heading, prose, rows in sections:
        parts += [f"## {heading}", prose, tables(rows)]
    return "\n\n".join(parts) + "\n"


def replace(contents: dict[Path, bytes]) -> None:
    """Writes every file in full under another name, before any old file gives way."""
    drafts = {path: path.with_name(f".{path.name}.draft") for path in contents}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(exist_ok=True)
            draft.write_bytes(contents[path])
        for path, draft in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts.values():
            draft.unlink(missing_ok=True)
