"""Decides where the islands run: on threads, on Ray, or with plain child processes."""

import math
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Searching
from islands.archipelago.state import RunState
from islands.cluster.threads import Threads
from islands.kinds.base import Spec
from islands_engine.errors import InputError
from islands_engine.problem import FITNESS, Problem

PRIVATE = "local"
BRIEF = 10  # seconds, most of which starting Ray would take


class Backend(Protocol):
    placement: str  # `process` or `ray`
    workers: int
    description: str

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        """Starts the islands from a state."""

    def close(self) -> None: ...


class Placement(NamedTuple):
    """What the caller asked for."""

    workers: int | None
    address: str | None
    isolate: bool  # whether the run is to outlive a crash of its islands


def open_backend(
    asked: Placement, spec: Spec, seconds: float | None, say: Callable[[str], None]
) -> Backend:
    workers, address = asked.workers, asked.address
    if workers == 1:
        return Threads(1)
    if address in (None, "auto") and "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from islands.cluster.on_ray.backend import RayBackend

        return RayBackend(workers, "on the caller's Ray")
    if address := address or _named_by_environment(say):
        return _in_child(address, workers)
    # Threads cannot share the calls of a Python fitness.
    has_fitness, cores = FITNESS in spec.code, workers or allowed_cores()
    if not (asked.isolate or (has_fitness and (seconds is None or seconds > BRIEF))):
        return Threads(cores)
    # Ray is in beta on Windows, where it has not been shown to keep to loopback.
    if sys.platform != "win32":
        try:
            return _in_child(PRIVATE, workers)
        except (RuntimeError, OSError) as error:
            say(f"Going on without Ray: {error}")
    return Threads(cores, children=cores) if has_fitness else _in_child(None, cores)


def _in_child(address: str | None, workers: int | None) -> Backend:
    from islands.cluster.proxy import BackendProxy

    return BackendProxy(address, workers)


def _named_by_environment(say: Callable[[str], None]) -> str | None:
    """Only a node of a cluster can join it, and a URL is for Ray's clients and its job server."""
    named = os.environ.get("RAY_ADDRESS")
    if not (named and is_url(named)):
        return None if named == PRIVATE else named
    if not (found := running_cluster()):
        say("RAY_ADDRESS is a URL, and this machine is no node of its cluster; running here")
    return found


def address_for_command(workers: int | None, address: str | None) -> str | None:
    """Unlike a library, the command joins a cluster that `ray start` has running here."""
    if address or workers == 1:
        return address
    named = os.environ.get("RAY_ADDRESS")
    return running_cluster() if not named else PRIVATE if named == PRIVATE else None


def reachable(address: str) -> str:
    """The head's HOST:PORT. It refuses at once what Ray would try for minutes."""
    if address == "auto":
        named = os.environ.get("RAY_ADDRESS") or "auto"
        if not (found := running_cluster() if named == "auto" or is_url(named) else named):
            raise InputError("no Ray cluster is running here; start one with `ray start --head`")
        address = found
    if is_url(address):
        raise InputError(
            f"--address takes the head's HOST:PORT, not {address!r}; from outside a cluster,"
            " send the command there with `ray job submit`"
        )
    if address != PRIVATE and not is_listening(address, timeout=5):
        raise InputError(f"no Ray cluster answers at {address!r}; give auto, local or HOST:PORT")
    return address


def is_url(address: str) -> bool:
    return "://" in address


def allowed_cores() -> int:
    """The cores that affinity and the control group let us use."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            text = " ".join(
                Path("/sys/fs/cgroup", name).read_text(encoding="utf-8") for name in files
            )
            quota, period = map(int, text.split())
        except (OSError, ValueError):
            continue
        if quota > 0:
            cores = min(cores, math.ceil(quota / period))
    return cores


def running_cluster() -> str | None:
    """The address that this user's `ray start` left, if something still listens there."""
    systems = {"linux": os.environ.get("TMPDIR"), "win32": tempfile.gettempdir()}
    folder = os.environ.get("RAY_TMPDIR") or systems.get(sys.platform) or "/tmp"
    note = Path(folder, "ray", "ray_current_cluster")
    try:
        if sys.platform != "win32" and note.stat().st_uid != os.getuid():
            return None
        address = note.read_text(encoding="utf-8").strip()
    except OSError:
        return None
    return address if is_listening(address, timeout=0.5) else None


def is_listening(address: str, timeout: float) -> bool:
    host, _, port = address.rpartition(":")
    try:
        socket.create_connection((host.strip("[]"), int(port)), timeout).close()
    except (OSError, ValueError, OverflowError):
        return False
    return True
