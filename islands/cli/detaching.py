"""Runs the same command again in a process that outlives the terminal."""

import os
import subprocess
import sys
import time
from pathlib import Path

import click

from islands.outputs.lock import is_live
from islands.outputs.result import RESULT, read_result

LOG = "log.txt"
DETACH, DETACHED = "--detach", "--detached"


def detach(directory: Path, extra: list[str]) -> int:
    """Waits for the first result, so that a mistake is still reported here. Returns the status."""
    from islands.cluster.process import APART

    directory.mkdir(parents=True, exist_ok=True)
    arguments = [DETACHED if word == DETACH else word for word in sys.argv[1:]]
    before, was_live = _stamp(directory), is_live(directory)
    with (directory / LOG).open("ab") as log:
        start = log.tell()
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", "islands", *arguments, *extra],
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
            stdout=log,
            stderr=log,
            **APART,
        )
    try:
        while child.poll() is None and (was_live or _stamp(directory) == before):
            time.sleep(0.05)
        if child.poll() is None and read_result(directory).state != "running":
            child.wait()
    except KeyboardInterrupt:
        child.terminate()
        raise
    with (directory / LOG).open(encoding="utf-8", errors="replace") as log:
        log.seek(start)
        click.echo(log.read(), err=True, nl=False)
    if child.returncode and not start:
        (directory / LOG).unlink()
        if not any(directory.iterdir()):
            directory.rmdir()
    return child.returncode or 0


def _stamp(directory: Path) -> int | None:
    return (directory / RESULT).stat().st_mtime_ns if (directory / RESULT).exists() else None
