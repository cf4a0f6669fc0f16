import fcntl
import os
import pty
import re
import signal
import struct
import subprocess
import termios
from pathlib import Path

import pytest

import islands
from islands.kinds.registry import find_kind
from islands.outputs.terminal.progress import Observer
from islands.outputs.terminal.status import Status, duration, screen_lines
from tests.support import COMMAND, noisy_table, running, wait_until, write_csv

POOLS = ["superstar", "promising", "academy", "random"]


def on_a_terminal(arguments, until):
    """The lines that a command draws on 80 columns, up to when `until` appears."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    env = {k: v for k, v in os.environ.items() if k not in ("COLUMNS", "LINES")} | {"TERM": "xterm"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    with running([COMMAND, *arguments], env=env, **streams), open(screen, "rb", 0) as output:
        os.close(terminal)
        drawn = b""
        while drawn.count(until.encode()) < 2:
            drawn += output.read(4096)
    text = re.sub(r"\x1b\[[\d;?]*\w", "", drawn.decode(errors="replace"))
    return re.split(r"[\r\n]+", text[text.index(" left") :])


def test_run_and_watch_show_a_live_run(command):
    table = write_csv("t.csv", noisy_table())
    lines = on_a_terminal(["run", table, "--time", "50s", "--workers", 1], "programs/s")
    assert max(map(len, lines)) <= 80
    assert set(POOLS) <= {line.split(" ")[0] for line in lines}
    assert any(line.startswith("*") for line in lines)

    arguments = [COMMAND, "run", table, "--time", "50s", "--workers", 1, "--out", "run"]
    with running(arguments, stdout=subprocess.DEVNULL) as run:
        wait_until(Path("run/result.json").exists)
        assert any(line.startswith("academy") for line in on_a_terminal(["watch", "run"], " left"))
        with running([COMMAND, "watch", "run"], stdout=subprocess.PIPE, text=True) as watch:
            first = watch.stdout.readline()
            run.send_signal(signal.SIGINT)
            rest = watch.stdout.read()
    assert re.match(r"\d+ s, \d+ s left  generation [\d,]+  best loss", first)
    assert "Stopped on request" in rest and "\x1b" not in rest
    assert "not a run directory" in command("watch", ".", status=2).stderr


@pytest.mark.parametrize(
    "problem", [noisy_table(), "star", "hello"], ids=["table", "star", "hello"]
)
def test_the_view_fits_a_small_terminal(problem):
    result = islands.run(
        problem, seed=1, epochs=12, islands=8, stop_at="never", progress=Observer()
    )
    status = Status(
        **result.progress, front=result.front, best=result.best, kind=find_kind(result.kind)
    )
    assert [(pool["pool"], pool["islands"]) for pool in status.pools] == [(p, 2) for p in POOLS]
    assert status.pools[2]["resets"] > status.pools[0]["resets"]
    assert status.losses == sorted(status.losses, reverse=True) and status.epochs_left == 0
    lines = screen_lines(status, 24)
    assert len(lines) < 24 and any(line.startswith("*") for line in lines)
    if problem == "star":
        assert max(map(len, lines)) <= 80
        assert sum(bool(re.search(r"(\S ){16}\S$", line)) for line in lines) == 17


def test_durations():
    assert [duration(s) for s in (-1, 59.4, 59.6, 28740)] == [
        "0 s",
        "59 s",
        "1 min 00 s",
        "7 h 59 min",
    ]
