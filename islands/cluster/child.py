"""The child process that starts or joins Ray on behalf of a `SiteProxy`."""

import contextlib
import os
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from engine.errors import InputError
from engine.problem import Spec
from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError
from islands.archipelago.state import Progress, RunState
from islands.cluster.errors import gist
from islands.cluster.placement import PRIVATE, allowed_cores

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or it uploads the working directory
}
# A socket's path is limited to about a hundred characters, and Ray adds some seventy.
_LONGEST_TEMP = 20


def private_environment(home: Path) -> dict[str, str]:
    """What makes a Ray listen on loopback only, and contact nothing."""
    # Without this file, Ray asks cloud metadata services which cloud it is on.
    (home / "ray_bootstrap_config.yaml").write_text("{}\n")
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    return {**QUIET, **loopback, "HOME": str(home), "RAY_TMPDIR": str(home)}


class Driver:
    """Each method answers the request of the same name."""

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def connect(self, address: str, workers: int | None) -> tuple[int, str]:
        private = address == PRIVATE
        os.environ.update(private_environment(self.scratch) if private else QUIET)
        import ray

        from islands.cluster.site import RaySite

        own = {"num_cpus": allowed_cores(), "include_dashboard": False} if private else {}
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR", **own)
        except Exception as error:
            failure = RuntimeError if private else InputError
            raise failure(f"cannot use Ray at {address}: {gist(error)}") from error
        self.site = RaySite(workers, "on a private Ray" if private else f"on Ray at {address}")
        return self.site.workers, self.site.description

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
    connection = Connection(handle)
    short = len(tempfile.gettempdir()) <= _LONGEST_TEMP
    with tempfile.TemporaryDirectory(prefix="is", dir=None if short else "/tmp") as scratch:
        os.chdir(scratch)  # Ray puts this directory on its workers' paths
        driver = Driver(Path(scratch))
        try:
            with contextlib.suppress(EOFError, OSError):
                while True:
                    connection.send(_answer(driver, *connection.recv()))
        finally:
            _end_descendants()
    os._exit(0)  # a shared cluster clears a job away when its driver goes


def _answer(driver: Driver, name: str, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    try:
        return None, getattr(driver, name)(*arguments)
    except (InputError, LostError) as error:
        return InputError if isinstance(error, InputError) else LostError, gist(error)
    except Exception as error:
        return RuntimeError, gist(error)


def _end_descendants() -> None:
    """A private Ray holds nothing worth a graceful end."""
    while processes := psutil.Process().children(recursive=True):
        for process in processes:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, timeout=0.2)
