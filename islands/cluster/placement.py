"""Decides whether the islands run in this process or on Ray."""

import math
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import Search, Searching, ThreadCrew
from islands.archipelago.state import RunState
from islands_engine.errors import InputError
from islands_engine.problem import Problem, Spec

PRIVATE = "local"


class Site(Protocol):
    placement: str  # `process` or `ray`
    workers: int
    description: str

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        """Starts the islands from a state."""

    def close(self) -> None: ...


class ThisProcess:
    placement = "process"

    def __init__(self, workers: int | None) -> None:
        self.workers = workers or allowed_cores()
        self.description = "in this process"

    def search(self, spec: Spec, problem: Problem, state: RunState, terms: Terms) -> Searching:
        return Search(state, terms, ThreadCrew(state, terms, problem, self.workers))

    def close(self) -> None:
        pass


def check_choice(workers: int | None, address: str | None) -> None:
    if workers == 1 and address:
        raise InputError("--workers 1 runs in this process, so it cannot go with --address")


def open_site(
    workers: int | None,
    address: str | None,
    discover: bool,
    otherwise: Callable[[int | None], Site],
) -> Site:
    """`discover` lets it join a cluster that `ray start` has running on this machine."""
    if workers == 1:
        return ThisProcess(1)
    if address in (None, "auto") and "ray" in sys.modules and sys.modules["ray"].is_initialized():
        from islands.cluster.site import RaySite

        return RaySite(workers, "on the caller's Ray")
    address = address or os.environ.get("RAY_ADDRESS") or (running_cluster() if discover else None)
    return on_ray(workers, address) if address else otherwise(workers)


def on_ray(workers: int | None, address: str = PRIVATE) -> Site:
    from islands.cluster.proxy import SiteProxy

    return SiteProxy(address, workers)


def allowed_cores() -> int:
    """The cores that affinity and the control group let us use."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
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
    system = os.environ.get("TMPDIR") if sys.platform == "linux" else None
    note = Path(os.environ.get("RAY_TMPDIR") or system or "/tmp", "ray", "ray_current_cluster")
    try:
        if note.stat().st_uid != os.getuid():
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
