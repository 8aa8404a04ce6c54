"""Any nested dict of arrays and JSON values goes into a file, and comes back as it was."""

import io

import numpy as np
from numpy.testing import assert_equal

from linucb._io import npz


def written(saved):
    npz.write(buffer := io.BytesIO(), {"linucb_format": 4, **saved})
    buffer.seek(0)
    return buffer


def test_arrays_at_any_depth_keep_their_shapes_and_types():
    matrix = np.arange(12, dtype="f4").reshape(3, 4)
    arrays = [matrix, matrix.T, matrix[:0], matrix.astype(">i8"), np.array(True), np.array(["é"])]
    saved = {"deep": {"list": [1, "a", {"arrays": arrays}], "none": None}}
    with npz.reading(written(saved)) as read:
        assert_equal(read["deep"], saved["deep"])
        found = read["deep"]["list"][2]["arrays"]
    assert [(a.shape, a.dtype.name) for a in found] == [(a.shape, a.dtype.name) for a in arrays]
    with np.load(written(saved)) as file:
        assert_equal(file["deep/list/2/arrays/1"], matrix.T)


def test_a_streamed_array_comes_in_pieces():
    long = np.arange(100_000.0)
    with npz.reading(written({"state": {"long": long}, "whole": long}), ["long"]) as read:
        starts, pieces = zip(*npz.pieces(read["state"]["long"]), strict=True)
        assert_equal(read["whole"], long)
    assert len(pieces) > 1
    assert starts == tuple(piece[0] for piece in pieces)
    assert_equal(np.concatenate(pieces), long)
