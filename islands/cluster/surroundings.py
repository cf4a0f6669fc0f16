"""What there is to run on: this machine's cores, and the addresses of Ray clusters."""

import math
import os
import socket
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from islands_engine.errors import InputError

PRIVATE = "local"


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


def named_by_environment(say: Callable[[str], None]) -> str | None:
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
