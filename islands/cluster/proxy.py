"""Drives Ray from a child process.

Ray reads its environment on import, replaces signal handlers and ties its processes to the thread
that started them. A child keeps all that away from the caller, and takes everything down when
its connection closes, even if this process was killed.
"""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError, Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.child import clear_away
from islands.cluster.line import Line
from islands.cluster.placement import PRIVATE, is_listening, running_cluster
from islands_engine.errors import InputError
from islands_engine.jit.cache import cache_directory
from islands_engine.problem import Problem, Spec

# A socket's path is limited to about a hundred characters, and Ray adds some seventy.
_LONGEST_TEMP = 20
_CONNECTING = 120.0  # seconds
_MARGIN = 30.0  # over the child's own limits, so that it is the first to notice a silence
_LOOK = 2.0  # seconds without a reply between looks at the head
_MISSES = 3  # looks in a row that find no head


class Child:
    """One connection to Ray. Once it fails it is of no further use."""

    program = "from islands.cluster.child import serve; serve()"

    def __init__(self, address: str, workers: int | None) -> None:
        short = len(tempfile.gettempdir()) <= _LONGEST_TEMP
        self.scratch = Path(tempfile.mkdtemp(prefix="is", dir=None if short else "/tmp"))
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = map(str, (theirs.fileno(), self.scratch, os.getpid()))
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", self.program, *arguments],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"NUMBA_CACHE_DIR": cache_directory()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        self.line, self.patience = Line(ours), _CONNECTING
        self.head, self.closed = "", False
        try:
            self.workers, self.description, self.head = self.call("connect", address, workers)
        except BaseException:
            self.close()
            raise

    def call(self, name: str, *arguments: Any) -> Any:
        try:
            self.line.end.settimeout(self.patience)
            self.line.send((name, arguments))
            self._await_reply()
            error, value = self.line.receive()
        except BaseException as failure:
            self.close()
            if isinstance(failure, EOFError | OSError):
                raise LostError("the connection to Ray broke") from None
            raise
        if error:
            raise error(value)
        return value

    def close(self) -> None:
        if not self.closed:
            self.closed = True
            self.line.close()
            clear_away(self.process.pid, self.scratch)
            self.process.wait()

    def _await_reply(self) -> None:
        """Ray's own calls wait for a lost head for a minute or more."""
        looks = misses = 0
        while not self.line.has_message(_LOOK):
            looks += 1
            misses = misses + 1 if self.head and not is_listening(self.head, timeout=5) else 0
            if misses == _MISSES or looks * _LOOK > self.patience:
                raise TimeoutError


class SiteProxy:
    """A `RaySite` in the child."""

    placement = "ray"

    def __init__(self, address: str, workers: int | None) -> None:
        self.address, self.asked_for = _reachable(address), workers
        self.child = Child(self.address, workers)
        self.workers, self.description = self.child.workers, self.child.description

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        if self.child.closed:
            self.child = self._connect_again()
        self.child.patience = terms.settings.silence + _MARGIN
        return _SearchProxy(self, spec, state, terms)

    def close(self) -> None:
        self.child.close()

    def _connect_again(self) -> Child:
        if self.address == PRIVATE:
            try:
                return Child(PRIVATE, self.asked_for)
            except RuntimeError as error:
                raise LostError(str(error)) from None
        if is_listening(self.address, timeout=5):
            with contextlib.suppress(InputError, LostError):
                return Child(self.address, self.asked_for)
        raise RuntimeError(f"the Ray head at {self.address} is lost; `islands resume` carries on")


class _SearchProxy:
    def __init__(self, site: SiteProxy, spec: Spec, state: RunState, terms: Terms) -> None:
        self.child, self.private = site.child, site.address == PRIVATE
        try:
            self.child.call("start", spec, state, terms)
        except LostError:
            self.child.close()
            raise

    def advance(self, seconds: float) -> Progress:
        return self.child.call("advance", seconds)

    def snapshot(self) -> RunState:
        return self.child.call("snapshot")

    def close(self) -> None:
        """A private Ray goes too: it may be what failed, and it never forgets a dead worker."""
        if self.private:
            self.child.close()
        elif not self.child.closed:
            with contextlib.suppress(LostError):
                self.child.call("close")


def _reachable(address: str) -> str:
    """Refuses at once what Ray would try for minutes."""
    if address == "auto":
        named = os.environ.get("RAY_ADDRESS", "auto")
        found = running_cluster() if named == "auto" else named
        if not found:
            raise InputError("no Ray cluster is running here; start one with `ray start --head`")
        address = found
    if "://" in address:
        raise InputError(f"--address takes the head's HOST:PORT, not {address!r}")
    if address != PRIVATE and not is_listening(address, timeout=5):
        raise InputError(f"no Ray cluster answers at {address!r}; give auto, local or HOST:PORT")
    return address
