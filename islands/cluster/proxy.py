"""Drives Ray from a child process.

Ray reads its environment on import, replaces signal handlers and ties its processes to the thread
that started them. A child keeps all that away from the caller, and takes everything down when
its connection closes, even if this process was killed.
"""

import os
import socket
import subprocess
import sys
from multiprocessing.connection import Connection
from typing import Any

from engine.errors import InputError
from engine.kernels import cache_directory
from engine.problem import Problem, Spec
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import Progress, RunState
from islands.cluster.placement import PRIVATE, is_listening, running_cluster

_CHILD = "from islands.cluster.child import serve; serve()"


class SiteProxy:
    """A `RaySite` in the child."""

    placement = "ray"

    def __init__(self, address: str, workers: int | None) -> None:
        address = _reachable(address)
        ours, theirs = socket.socketpair()
        with theirs:
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-c", _CHILD, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | {"NUMBA_CACHE_DIR": cache_directory()},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is ours to handle
            )
        self.connection = Connection(ours.detach())
        try:
            self.workers, self.description = self.call("connect", address, workers)
        except BaseException:
            self.close()
            raise

    def call(self, name: str, *arguments: Any) -> Any:
        self.waiting = True
        try:
            self.connection.send((name, arguments))
            error, value = self.connection.recv()
        except (EOFError, OSError):
            raise RuntimeError("the connection to Ray was lost") from None
        self.waiting = False
        if error:
            raise error(value)
        return value

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        self.call("start", spec, state, terms)
        return _SearchProxy(self)

    def close(self) -> None:
        self.connection.close()
        self.child.wait()


class _SearchProxy:
    def __init__(self, site: SiteProxy) -> None:
        self.site = site

    def advance(self, seconds: float) -> Progress:
        return self.site.call("advance", seconds)

    def snapshot(self) -> RunState:
        return self.site.call("snapshot")

    def close(self) -> None:
        if not self.site.waiting:  # otherwise closing the site ends it
            self.site.call("close")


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
