"""The check on the layers finds each kind of fault. CI runs it on the project itself."""

import subprocess
import sys

import pytest

from support import ROOT


@pytest.mark.parametrize(
    ("name", "text", "complaint"),
    [
        ("cpp/src/model/a.cpp", '#include "kernels/kernels.hpp"', ""),
        ("cpp/src/kernels/a.hpp", '#include "model/bank.hpp"', "lower layer"),
        ("cpp/src/model/a.cpp", '#include "linucb/arm_set.hpp"', "lower layer"),
        ("cpp/include/linucb/view.hpp", '#include "linucb/lin_ucb.hpp"', "lower layer"),
        ("cpp/src/base/threads.cpp", "#include <unistd.h>", "system header"),
        ("cpp/bindings/a.cpp", "py::detail::instance* self;", "internals"),
        ("python/linucb/_policies/a.py", "from .. import _input\nfrom .base import Policy", ""),
        ("python/linucb/_input/a.py", "def f():\n    import linucb._policies", "lower layer"),
        ("python/linucb/_io/a.py", "from .._policies.base import Policy", "lower layer"),
        ("python/linucb/_offline/a.py", "from .._simulation import runs", "lower layer"),
        ("python/linucb/_policies/a.py", "from .. import LinUCB", "lower layer"),
        ("python/linucb/_simulation/a.py", "from .. import reference", "lower layer"),
        ("python/linucb/reference/a.py", "from .._core import Policy", "lower layer"),
    ],
)
def test_faults_are_found(tmp_path, name, text, complaint):
    (tmp_path / name).parent.mkdir(parents=True)
    (tmp_path / name).write_text(text)
    command = [sys.executable, ROOT / ".ci" / "layers.py", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == bool(complaint)
    assert complaint in done.stderr
