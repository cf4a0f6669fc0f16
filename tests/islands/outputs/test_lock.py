"""Another machine is a process with another host name, whose lock this one cannot see."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import islands
from islands.cli.main import commands
from islands.outputs import lock
from islands.outputs.directory import CHECKPOINT
from islands.outputs.result import RESULT, read_result
from tests.fuzzing import STORED, copy_of
from tests.support import running, wait_until

_ELSEWHERE = """
import socket
socket.gethostname = lambda: "elsewhere"
from islands.outputs import lock
lock.BEAT = 0.02
from islands.cli.main import main
main()
"""
RUN = Path("run")


def state(name, run=RUN):
    return json.loads(CliRunner().invoke(commands, [name, str(run), "--json"]).stdout)["state"]


@contextlib.contextmanager
def live_run(program):
    copy_of(next(path for path in STORED if path.name == "formulas"))
    arguments = [sys.executable, *program, "resume", RUN, "--time", "1m", "--workers", 1]
    with running(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as writer:
        wait_until((RUN / RESULT).exists)
        yield writer


@pytest.fixture
def elsewhere():
    with live_run(["-c", _ELSEWHERE]) as writer:
        (RUN / lock.LOCK).unlink()
        (RUN / lock.LOCK).touch()
        yield writer


def test_on_one_machine_a_paused_run_is_live_and_a_death_shows_at_once(monkeypatch):
    monkeypatch.setattr(lock, "SILENCE", None)  # nothing here may wait for it
    with live_run(["-m", "islands"]) as writer:
        writer.send_signal(signal.SIGSTOP)
        os.waitpid(writer.pid, os.WUNTRACED)
        assert state("status") == "running"
        assert state("status", shutil.copytree(RUN, "copy")) == "died"
        writer.kill()
        writer.wait()
        assert state("status") == "died"


def test_a_run_on_another_machine_is_seen_kept_from_and_stopped(elsewhere):
    for path in RUN.iterdir():
        with contextlib.suppress(FileNotFoundError):
            os.utime(path, (0, 0))  # its clock is far behind
    assert state("status") == read_result(RUN).state == "running"  # `watch` uses the second
    with pytest.raises(islands.InputError, match="in use"):
        islands.resume(RUN, epochs=1)
    assert state("stop") == "finished"
    assert elsewhere.wait() == 0


def test_a_silent_run_on_another_machine_is_taken_over_and_never_writes_again(
    elsewhere, monkeypatch
):
    monkeypatch.setattr(lock, "SILENCE", 0.3)
    elsewhere.send_signal(signal.SIGSTOP)
    os.waitpid(elsewhere.pid, os.WUNTRACED)
    os.utime(RUN / lock.PULSE, (2**33, 2**33))  # its clock is far ahead
    assert state("status") == "died"
    islands.resume(RUN, epochs=1)
    ours = [(RUN / name).read_bytes() for name in (CHECKPOINT, RESULT)]
    elsewhere.send_signal(signal.SIGCONT)
    elsewhere.terminate()
    assert "taken it over" in elsewhere.stderr.read()
    assert ours == [(RUN / name).read_bytes() for name in (CHECKPOINT, RESULT)]
