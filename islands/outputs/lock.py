"""Whether a run directory has a live writer, on this machine or on another that shares the disk.

The operating system's lock is exact, but some shared disks keep it on each machine alone. So a
writer also keeps changing a small file, its pulse, and others watch that. No clocks are compared.
"""

import contextlib
import itertools
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from islands_engine.errors import InputError

LOCK = "lock"
PULSE = ".pulse"
BEAT = 0.5  # seconds between changes
SILENCE = 10.0  # seconds with no change, after which a writer on another machine counts as dead
_LOCK_WAIT = 0.25  # `status` holds the lock for an instant, to see whether anyone else does
_REFUSALS = 50 if sys.platform == "win32" else 0
_BOOT = Path("/proc/sys/kernel/random/boot_id")
_silent: set[bytes] = set()  # pulses that have been waited for once already


def patiently(action: Callable[..., Any], *arguments: Any) -> Any:
    """Windows refuses to replace a file while it is being read, and the other way round."""
    for _ in range(_REFUSALS):
        with contextlib.suppress(PermissionError):
            return action(*arguments)
        time.sleep(0.02)
    return action(*arguments)


def is_live(directory: Path) -> bool:
    if not (directory / LOCK).exists():
        return _is_beating(directory, locked=False)
    try:
        with _lock(directory).acquire(0):
            pass
    except Timeout:
        return True
    except (OSError, NotImplementedError):  # we may only read here, or the disk has no locks
        return _is_beating(directory, locked=False)
    return _is_beating(directory, locked=True)


class Claim:
    """The right to write to a directory."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.token = directory.absolute(), secrets.token_hex(8)
        self.signature = _machine() + f"{os.getpid()} {self.token}\n".encode()

    def is_held(self) -> bool:
        """False once this process was silent for so long that another took its place."""
        return _read_pulse(self.directory).startswith(self.signature)


@contextlib.contextmanager
def claiming(directory: Path) -> Iterator[Claim]:
    claim, refusal = Claim(directory), InputError(f"{directory} is in use by a live run")
    directory = claim.directory
    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(_lock(directory).acquire(_LOCK_WAIT))
            locked = True
        except Timeout:
            raise refusal from None
        except (OSError, NotImplementedError):
            locked = False
        if (directory / PULSE).exists():
            if _is_beating(directory, locked):
                raise refusal
            (directory / PULSE).unlink(missing_ok=True)
        try:
            stack.enter_context(_beating(claim))
        except FileExistsError:
            raise refusal from None
        yield claim


@contextlib.contextmanager
def _beating(claim: Claim) -> Iterator[None]:
    path, done = claim.directory / PULSE, threading.Event()
    # Written in place, which needs no room on a full disk and cannot touch a successor's file.
    with path.open("xb", buffering=0) as file:

        def keep_beating() -> None:
            beats = itertools.count(1)
            while not done.wait(BEAT):
                with contextlib.suppress(OSError):
                    file.seek(len(claim.signature))
                    file.write(b"%d\n" % next(beats))
                    os.fsync(file.fileno())

        try:
            file.write(claim.signature)
        except OSError:
            file.close()
            path.unlink()
            raise
        thread = threading.Thread(target=keep_beating, name="pulse", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
            with contextlib.suppress(OSError):
                file.close()  # Windows removes no file that is open
                if claim.is_held():
                    patiently(path.unlink)


def _is_beating(directory: Path, locked: bool) -> bool:
    """`locked` says that the lock could be had, which rules out a writer on this machine."""
    if not (directory / PULSE).exists():
        return False
    first = _read_pulse(directory)
    if first in _silent or (locked and first.startswith(_machine())):
        return False
    deadline = time.monotonic() + SILENCE
    while time.monotonic() < deadline:
        time.sleep(BEAT / 10)
        if (now := _read_pulse(directory)) != first:
            return bool(now)  # a writer that ends removes its pulse
    if first:
        _silent.add(first)
    return False


def _lock(directory: Path) -> BaseFileLock:
    """The library's stand-in, for a disk with no locks, would outlive a writer that was killed."""
    return FileLock(directory / LOCK, fallback_to_soft=False)


def _read_pulse(directory: Path) -> bytes:
    """Opening it anew each time is what makes NFS ask its server."""
    try:
        return patiently((directory / PULSE).read_bytes)
    except FileNotFoundError:
        return b""


def _machine() -> bytes:
    """Clones of a virtual machine may share a name, but not a boot."""
    boot = _BOOT.read_text(encoding="utf-8").strip() if _BOOT.exists() else ""
    return f"{socket.gethostname()} {boot}\n".encode()
