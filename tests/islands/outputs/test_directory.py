from pathlib import Path

import msgpack
import numpy as np
import pytest

import islands
from islands.archipelago import checkpoint
from islands.outputs.directory import ARRAYS, CHECKPOINT, PREVIOUS, fresh_directory, load, writing
from islands_engine.errors import InputError
from tests.support import noisy_table

RUN = Path("run")


@pytest.fixture(autouse=True)
def _run():
    islands.run(noisy_table(), seed=1, epochs=2, out=RUN)
    islands.resume(RUN, epochs=2)


def contents():
    return {path.name: path.read_bytes() for path in RUN.iterdir() if path.name != "lock"}


def flip(stored):
    return stored[:5000] + bytes([stored[5000] ^ 1]) + stored[5001:]


def test_a_checkpoint_is_plain_msgpack():
    envelope = msgpack.unpackb((RUN / CHECKPOINT).read_bytes())
    body = msgpack.unpackb(envelope["body"], strict_map_key=False)
    assert (envelope["format"], body["plan"]["seed"], body["state"]["progress"]["epochs"]) == (
        checkpoint.FORMAT,
        1,
        4,
    )


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[: len(b) // 2], flip])
def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_never_replaces_it(damage):
    (RUN / CHECKPOINT).write_bytes(damage((RUN / CHECKPOINT).read_bytes()))
    stored = load(RUN)
    assert "damaged" in stored.damage
    result = islands.resume(RUN, epochs=6 - stored.checkpoint.state.progress.epochs)
    assert result.front == islands.run(noisy_table(), seed=1, epochs=6).front
    assert checkpoint.decode((RUN / PREVIOUS).read_bytes()).plan.seed == 1


def test_with_no_good_checkpoint_the_run_is_refused_and_left_alone():
    for name in (CHECKPOINT, PREVIOUS):
        (RUN / name).write_bytes(b"\x81")
    before = contents()
    with pytest.raises(InputError, match="no good checkpoint"):
        islands.resume(RUN)
    assert contents() == before


def test_a_newer_format_is_refused(monkeypatch):
    stored = load(RUN).checkpoint
    with monkeypatch.context() as later:
        later.setattr(checkpoint, "FORMAT", checkpoint.FORMAT + 1)
        (RUN / CHECKPOINT).write_bytes(checkpoint.encode(stored))
    with pytest.raises(InputError, match="upgrade islands"):
        islands.resume(RUN)


def test_a_malformed_program_never_reaches_a_kernel():
    stored = load(RUN).checkpoint
    island = stored.state.islands[1]
    island.members = island.members[:-8] + (0x7FFC0200_00FF0000).to_bytes(8, "little")
    (RUN / CHECKPOINT).write_bytes(checkpoint.encode(stored))
    with pytest.raises(InputError, match="malformed"):
        islands.resume(RUN)


def test_changed_data_is_refused():
    np.savez(RUN / ARRAYS, table=np.load(RUN / ARRAYS)["table"] * 2)
    with pytest.raises(InputError, match="not the data"):
        islands.resume(RUN)


def test_a_run_is_never_overwritten_and_has_one_writer():
    before = contents()
    with pytest.raises(InputError, match="already holds a run"):
        islands.run("cubic", out=RUN)
    with writing(RUN), pytest.raises(InputError, match="in use"):
        islands.resume(RUN)
    assert contents() == before
    assert [fresh_directory(Path("runs"), "a b").name for _ in range(2)] == ["a-b-1", "a-b-2"]
