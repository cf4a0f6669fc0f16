"""A child process that exchanges pickles with its parent, in the same way on every system."""

import contextlib
import os
import pickle
import secrets
import subprocess
import sys
import time
from collections.abc import Mapping
from typing import IO, Any

import psutil

_DYING = 5.0  # seconds; a process may be stuck in the kernel

# What keeps the terminal's Ctrl-C, and its closing, from reaching a new process.
APART: dict[str, Any]
if sys.platform == "win32":
    APART = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    APART = {"start_new_session": True}


class Line:
    """Raises `EOFError` once the other end has gone."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self.reader, self.writer = reader, writer

    def send(self, message: Any) -> None:
        pickled = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            self.writer.write(pickled)
            self.writer.flush()
        except (OSError, ValueError):
            raise EOFError from None

    def receive(self) -> Any:
        try:
            return pickle.load(self.reader)
        except (OSError, ValueError, pickle.UnpicklingError):
            raise EOFError from None


class Child(Line):
    """The parent's end. `program` is Python that makes a `Parent`."""

    def __init__(self, program: str, env: Mapping[str, str], quiet: bool) -> None:
        # All that the child starts inherits this variable, and so is known even as an orphan.
        self.mark = f"ISLANDS_CHILD_{secrets.token_hex(8).upper()}"
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", program, str(os.getpid()), self.mark],
            # Without the second, a process that renames itself, as Ray's do, wipes its variables.
            env={**env, self.mark: "1", "SPT_NOENV": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            **APART,
        )
        assert self.process.stdout and self.process.stdin
        super().__init__(self.process.stdout, self.process.stdin)

    def end(self) -> None:
        """Kills it and all that it started, which also frees a thread that waits for it."""
        self.process.kill()
        _kill_marked(self.mark)
        self.process.wait()
        for pipe in (self.reader, self.writer):
            with contextlib.suppress(OSError):
                pipe.close()


class Parent(Line):
    """The child's end. It takes standard input and output, so that nothing else can use them."""

    def __init__(self) -> None:
        super().__init__(os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb"))
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        self.process, self.mark = psutil.Process(int(sys.argv[1])), sys.argv[2]

    def is_alive(self) -> bool:
        return _is_alive(self.process)

    def wait_for_its_end(self) -> None:
        while self.is_alive():
            time.sleep(0.5)

    def end_offspring(self) -> None:
        """Kills all that this process started."""
        _kill_marked(self.mark)


def _kill_marked(mark: str) -> None:
    # On Windows a virtual environment's Python is a launcher, which takes its child with it.
    spared = (os.getpid(), os.getppid())
    deadline = time.monotonic() + _DYING
    while time.monotonic() < deadline:
        if not (
            marked := [p for p in psutil.process_iter() if p.pid not in spared and _has(p, mark)]
        ):
            return
        for process in marked:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        while any(map(_is_alive, marked)) and time.monotonic() < deadline:
            time.sleep(0.005)


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _has(process: psutil.Process, mark: str) -> bool:
    try:
        return mark in process.environ()
    except (OSError, psutil.Error):
        return False
