"""How runs report the rounds that they have played, and the bar that shows them."""

import contextlib
import importlib.util
import sys
from collections.abc import Callable, Iterator

from .. import _input

Progress = Callable[[int], object]  # is told how many more rounds have been played


def no_progress(rounds: int) -> None:
    """Ignore the rounds that have been played."""


@contextlib.contextmanager
def progress_bar(wanted: bool | None, total: int) -> Iterator[Progress]:
    """Yield what advances a bar. By default it shows on a terminal, once a second has passed."""
    on_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (wanted or (wanted is None and on_terminal and importlib.util.find_spec("tqdm"))):
        yield no_progress
        return
    tqdm = _input.optional("tqdm", "progress=True").tqdm
    delay = 0 if wanted else 1
    with tqdm(total=total, unit=" rounds", unit_scale=True, delay=delay, leave=wanted) as bar:
        yield bar.update
