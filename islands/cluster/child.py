"""The child process that starts or joins Ray on behalf of a `SiteProxy`."""

import contextlib
import os
import shutil
import site
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any

import psutil

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError
from islands.archipelago.state import Progress, RunState
from islands.cluster.errors import gist
from islands.cluster.line import Line
from islands.cluster.placement import PRIVATE, allowed_cores
from islands_engine.errors import InputError
from islands_engine.problem import Spec

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the working directory
}
# Nobody reads a private Ray's logs, and they would grow all night.
_FEW_LOGS = {
    "RAY_BACKEND_LOG_LEVEL": "error",
    "RAY_ROTATION_MAX_BYTES": "100000",
    "RAY_ROTATION_BACKUP_COUNT": "1",
}


def private_environment(home: Path) -> dict[str, str]:
    """What makes a Ray listen on loopback only, and contact nothing."""
    # Without this file, Ray asks cloud metadata services which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n", encoding="utf-8")
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    # Packages that were installed for the user stay where they are.
    places = {"HOME": str(home), "RAY_TMPDIR": str(home), "PYTHONUSERBASE": site.getuserbase()}
    return QUIET | loopback | places


class Driver:
    """Each method answers the request of the same name."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def connect(self, address: str, workers: int | None) -> tuple[int, str, str]:
        """The cores, where they are in words, and the head's address."""
        private = address == PRIVATE
        os.environ.update(private_environment(self.scratch) | _FEW_LOGS if private else QUIET)
        import ray

        from islands.cluster.site import RaySite

        own = {"num_cpus": allowed_cores(), "include_dashboard": False} if private else {}
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR", **own)
        except Exception as error:
            failure = RuntimeError if private else InputError
            raise failure(f"cannot use Ray at {address}: {gist(error)}") from error
        self.site = RaySite(workers, "on a private Ray" if private else f"on Ray at {address}")
        return self.site.workers, self.site.description, ray.get_runtime_context().gcs_address

    def start(self, spec: Spec, state: RunState, terms: Terms) -> None:
        self.search = self.site.search(spec, None, state, terms)

    def advance(self, seconds: float) -> Progress:
        return self.search.advance(seconds)

    def snapshot(self) -> RunState:
        return self.search.snapshot()

    def close(self) -> None:
        self.search.close()


def serve() -> None:
    os.set_inheritable(handle := int(sys.argv[1]), False)
    line, scratch = Line(socket.socket(fileno=handle)), Path(sys.argv[2])
    os.chdir(scratch)  # Ray puts this directory on its workers' paths
    driver = Driver(scratch)
    # Ray may block for minutes, and meanwhile a shared cluster would keep our demand.
    threading.Thread(target=_leave_with, args=(int(sys.argv[3]), scratch), daemon=True).start()
    try:
        while True:
            line.send(_answer(driver, *line.receive()))
    finally:
        _leave(scratch)


def _leave_with(parent: int, scratch: Path) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    _leave(scratch)


def _leave(scratch: Path) -> None:
    clear_away(os.getpid(), scratch)
    os._exit(0)  # a shared cluster clears a job away when its driver goes


def _answer(driver: Driver, name: str, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    try:
        return None, getattr(driver, name)(*arguments)
    except (InputError, LostError) as error:
        return InputError if isinstance(error, InputError) else LostError, gist(error)
    except Exception as error:
        return RuntimeError, gist(error)


def clear_away(child: int, scratch: Path) -> None:
    """Ends all that the child started, orphans too. A private Ray needs no graceful end."""
    while processes := [p for p in psutil.process_iter() if _is_left_by(child, p)]:
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        time.sleep(0.02)
    shutil.rmtree(scratch, ignore_errors=True)


def _is_left_by(child: int, process: psutil.Process) -> bool:
    try:
        ours = os.getsid(process.pid) == child and process.pid != os.getpid()
        return ours and process.status() != psutil.STATUS_ZOMBIE
    except (OSError, psutil.Error):
        return False
