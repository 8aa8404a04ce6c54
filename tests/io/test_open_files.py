"""`save` and `load` on an open binary file."""

import gzip
import io
import os
import tempfile

import pytest

import linucb
from support import Player, state


def test_a_buffer_a_file_and_a_path_agree(player, tmp_path):
    policy, buffer, path = player.trained(discount=0.9), io.BytesIO(), tmp_path / "policy"
    policy.save(buffer)
    assert state(linucb.load(buffer)) == state(policy)  # without a rewind
    assert buffer.tell() == len(buffer.getvalue())
    with pytest.raises(TypeError, match=r"wrap them in io\.BytesIO"):
        linucb.load(buffer.getvalue())
    path.write_bytes(buffer.getvalue())
    assert state(linucb.load(path)) == state(policy)
    policy.save(path)
    with path.open("rb") as file:
        assert state(linucb.load(file)) == state(policy)
        assert not file.closed


@pytest.mark.parametrize(
    ("opener", "mode"), [(open, "wb"), (open, "ab"), (io.FileIO, "w"), (gzip.open, "wb")]
)
def test_ways_of_opening(tmp_path, opener, mode):
    policy = Player("DisjointLinUCB").trained()
    with opener(tmp_path / "policy", mode) as file:
        policy.save(file)
        assert not file.closed
    with opener(tmp_path / "policy", "rb") as file:
        assert state(linucb.load(file)) == state(policy)


def test_a_pipe_can_be_written_but_not_read():
    policy = linucb.LinUCB(2)
    reading, writing = os.pipe()
    with open(writing, "wb") as file:
        policy.save(file)
    with open(reading, "rb") as file:
        with pytest.raises(ValueError, match=r"cannot seek; read it into an io\.BytesIO"):
            linucb.load(file)
        assert state(linucb.load(io.BytesIO(file.read()))) == state(policy)


def test_a_file_that_takes_a_little_at_a_time_gets_it_all():
    class Slow(io.RawIOBase):
        def write(self, data):
            return buffer.write(data[:100]) if buffer.tell() < room else None

    policy, buffer, room = linucb.LinUCB(30), io.BytesIO(), 10**6
    policy.save(Slow())
    assert state(linucb.load(buffer)) == state(policy)
    room = buffer.tell() + 1000
    with pytest.raises(BlockingIOError):
        policy.save(Slow())


def test_one_policy_is_never_read_for_another():
    with tempfile.TemporaryFile() as file:
        linucb.LinUCB(1).save(file)
        second = file.tell()
        linucb.LinUCB(2).save(file)
        file.seek(second)
        assert linucb.load(file).dim == 2
        file.seek(0)
        with pytest.raises(ValueError, match="last policy does not start at byte"):
            linucb.load(file)
        file.truncate(second + 100)
        file.seek(second)
        with pytest.raises(ValueError, match="last policy does not start at byte"):
            linucb.load(file)


def test_text_and_closed_files(tmp_path):
    policy = linucb.LinUCB(2)
    with (tmp_path / "policy").open("w+") as file:
        with pytest.raises(TypeError, match="text mode; open it with 'wb'"):
            policy.save(file)
        with pytest.raises(TypeError, match="text mode; open it with 'rb'"):
            linucb.load(file)
    closed = io.BytesIO()
    closed.close()
    for call in (policy.save, linucb.load):
        with pytest.raises(ValueError, match="closed file"):
            call(closed)
