"""A run that is killed while it saves, or whose disk fills, loses nothing that was saved."""

import contextlib
import io
import itertools
import json
import multiprocessing
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import msgpack
import pytest

import islands
from islands.archipelago import checkpoint
from islands.outputs.directory import ARRAYS, CHECKPOINT, PREVIOUS, load, writing
from islands.outputs.result import RESULT, read_result
from islands.outputs.terminal.progress import Printer
from tests.fuzzing import STORED, copy_of
from tests.support import noisy_table

FORMULAS = next(path for path in reversed(STORED) if path.name == "formulas")
SHORT = {"seed": 1, "workers": 1, "max_size": 9, "set": {"first_epoch": 1e5}}


def requeued(out):
    return islands.run(noisy_table(30), **SHORT, epochs=3, out=out, resume=True)


def status_of(function):
    (child := multiprocessing.get_context("fork").Process(target=function)).start()
    child.join()
    return child.exitcode


def contents(run):
    return {path.name: path.read_bytes() for path in run.iterdir() if path.name != "lock"}


@contextlib.contextmanager
def files_up_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_job_killed_at_any_change_to_its_files_ends_as_if_it_had_not_been():
    expected = requeued("undisturbed")

    def die_at(step, out):
        steps = itertools.count()

        def hook(event, arguments):
            changing = event in ("os.rename", "os.remove") or (
                event == "open" and arguments[2] & os.O_CREAT
            )
            if changing and out in Path(str(arguments[0])).parts and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(hook)
        requeued(out)

    for step in itertools.count():
        out = f"run-{step}"
        status = status_of(lambda step=step, out=out: die_at(step, out))
        if Path(out, RESULT).exists():
            shown = read_result(Path(out))
            assert shown.state != "running"
            assert shown.epochs <= load(Path(out)).checkpoint.state.progress.epochs
        result = requeued(out)
        assert (result.front, result.evaluations) == (expected.front, expected.evaluations)
        assert set(contents(Path(out))) == {ARRAYS, CHECKPOINT, PREVIOUS, RESULT}
        if status != -signal.SIGKILL:
            break
    assert status == 0 and step > 12


def test_a_run_killed_halfway_through_a_checkpoint_keeps_the_last():
    expected = islands.resume(copy_of(FORMULAS), epochs=2).front
    good = ((run := copy_of(FORMULAS)) / CHECKPOINT).read_bytes()

    def die():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # it ends the process inside `write`
        with files_up_to(len(good) // 2):
            islands.resume(run, epochs=2)

    assert status_of(die) == -signal.SIGXFSZ
    assert [path.stat().st_size for path in run.glob(".*.partial")] == [len(good) // 2]
    assert (run / CHECKPOINT).read_bytes() == good
    assert islands.resume(run, epochs=2).front == expected


def test_saves_that_fail_spoil_nothing_and_are_made_up_for(caplog):
    islands.resume(run := copy_of(FORMULAS), epochs=1)
    before, later, result = contents(run), load(run).checkpoint, read_result(run)
    later.seconds = result["seconds"] = 1234.0
    with writing(run) as writer:
        writer.latest_is_good = True
        with files_up_to(len(before[CHECKPOINT]) - 100):
            for _ in range(3):
                writer.save_checkpoint(later)
                writer.save_result(result)
        assert before.items() <= contents(run).items()
        writer.save_checkpoint(later)
        writer.save_result(result)
    assert load(run).checkpoint.seconds == read_result(run).seconds == 1234
    assert (run / PREVIOUS).read_bytes() == before[CHECKPOINT]
    assert [message[:11] for message in caplog.messages] == ["Cannot save", "Saving to r"]


def test_an_end_that_cannot_be_saved_is_an_error_that_gives_the_answer():
    best = islands.resume(copy_of(FORMULAS), epochs=1).best.program
    before = contents(run := copy_of(FORMULAS))
    with pytest.raises(OSError, match="cannot save the end") as caught, files_up_to(10_000):
        islands.resume(run, epochs=1)
    assert best in str(caught.value) and contents(run) == before


def test_a_run_with_no_room_to_begin_can_begin_later():
    with pytest.raises(OSError, match="too large"), files_up_to(1500):
        requeued("run")
    assert not contents(Path("run"))
    assert requeued("run").epochs == 3


_ON_A_SMALL_DISK = """
import contextlib, json, subprocess, sys
from pathlib import Path
import islands
from islands.outputs.directory import load
from islands.outputs.terminal.progress import Observer

class Filler(Observer):
    def show(self, status):
        self.stop_requested = True
        with contextlib.suppress(OSError), open("disk/filler", "ab") as file:
            while True:
                file.write(bytes(4096))

subprocess.run("mount -t tmpfs -o size=3m small disk; cp -r run disk", shell=True, check=True)
result = islands.resume("disk/run", time="5m", progress=Filler())
saved = load(Path("disk/run"))
print(json.dumps([result.seconds, saved.checkpoint.seconds, saved.damage]))
"""


def test_a_run_whose_disk_fills_for_good_still_saves_its_end():
    Path("disk").mkdir()
    private = ["unshare", "--map-root-user", "--mount"]
    mount = [*private, "mount", "-t", "tmpfs", "small", "disk"]
    if not shutil.which("unshare") or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("no small disk can be mounted here")
    copy_of(FORMULAS)
    done = subprocess.run(
        [*private, sys.executable, "-c", _ON_A_SMALL_DISK], capture_output=True, text=True
    )
    assert done.returncode == 0 and "No space left" in done.stderr, done.stderr
    searched, saved, damage = json.loads(done.stdout)
    assert saved == searched and damage is None


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no device is always full here")
def test_a_log_with_no_room_does_not_end_the_run():
    with io.TextIOWrapper(io.FileIO("/dev/full", "w"), write_through=True) as log:
        assert islands.resume(copy_of(FORMULAS), epochs=1, progress=Printer(log)).epochs == 4


def test_a_newer_format_is_left_untouched_even_with_a_good_checkpoint_before_it(monkeypatch):
    islands.resume(run := copy_of(FORMULAS), epochs=1)
    with monkeypatch.context() as later:
        later.setattr(checkpoint, "FORMAT", checkpoint.FORMAT + 1)
        (run / CHECKPOINT).write_bytes(checkpoint.seal(msgpack.packb(["anything"])))
    before = contents(run)
    for attempt in (islands.resume, requeued):
        with pytest.raises(islands.InputError, match="upgrade islands"):
            attempt(run)
    assert contents(run) == before


def test_a_copy_needs_neither_the_original_nor_the_table(command):
    Path("t.csv").write_text("x,y\n" + "".join(f"{x},{x * x % 7}\n" for x in range(20)))
    expected = islands.run("t.csv", **SHORT, epochs=4).front
    islands.run("t.csv", **SHORT, epochs=2, out="here")
    copy = shutil.copytree("here", "far away/θ")
    shutil.rmtree("here")
    Path("t.csv").unlink()
    result = command("resume", "θ", "--epochs", 2, "--json", cwd=Path(copy).parent).json
    assert (result["front"], result["directory"]) == (expected, "θ")
