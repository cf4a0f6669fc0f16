"""The child process that drives a backend on behalf of a `BackendProxy`."""

import os
import shutil
import site
import threading
from pathlib import Path
from typing import Any

from islands.archipelago.coordinator import Terms
from islands.archipelago.search import LostError
from islands.archipelago.state import Progress, RunState
from islands.cluster.on_ray.errors import gist
from islands.cluster.process import Parent
from islands.cluster.surroundings import PRIVATE, allowed_cores
from islands.cluster.threads import Threads
from islands.kinds.base import Spec
from islands_engine.errors import InputError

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
    packages = {"PYTHONUSERBASE": site.getuserbase()}
    places = dict.fromkeys(["HOME", "USERPROFILE", "RAY_TMPDIR"], str(home))
    return QUIET | loopback | packages | places


class Driver:
    """Each method answers the request of the same name."""

    backend: Any

    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch

    def connect(self, address: str | None, workers: int | None) -> tuple[int, str, str]:
        """The cores, where they are in words, and the head's address if there is a Ray."""
        if not address:
            self.backend = Threads(workers or allowed_cores())
            return self.backend.workers, "in a child process", ""
        os.environ.pop("RAY_ADDRESS", None)  # it may be a URL, or name another cluster
        private = address == PRIVATE
        os.environ.update(private_environment(self.scratch) | _FEW_LOGS if private else QUIET)
        import ray

        from islands.cluster.on_ray.backend import RayBackend

        own = {"num_cpus": allowed_cores(), "include_dashboard": False} if private else {}
        try:
            ray.init(address, log_to_driver=False, logging_level="ERROR", **own)
        except Exception as error:
            failure = RuntimeError if private else InputError
            raise failure(f"cannot use Ray at {address}: {gist(error)}") from error
        self.backend = RayBackend(
            workers, "on a private Ray" if private else f"on Ray at {address}"
        )
        return self.backend.workers, self.backend.description, ray.get_runtime_context().gcs_address

    def start(self, spec: Spec, state: RunState, terms: Terms) -> None:
        self.search = self.backend.search(spec, None, state, terms)

    def advance(self, seconds: float) -> Progress:
        return self.search.advance(seconds)

    def snapshot(self) -> RunState:
        return self.search.snapshot()

    def close(self) -> None:
        self.search.close()


def serve() -> None:
    parent = Parent()
    os.chdir(scratch := parent.receive())  # Ray puts this directory on its workers' paths
    driver = Driver(scratch)
    # Ray may block for minutes, and meanwhile a shared cluster would keep our demand.
    threading.Thread(target=_leave_with, args=(parent, scratch), daemon=True).start()
    try:
        while True:
            parent.send(_answer(driver, *parent.receive()))
    finally:
        _leave(parent, scratch)


def _leave_with(parent: Parent, scratch: Path) -> None:
    parent.wait_for_its_end()
    _leave(parent, scratch)


def _leave(parent: Parent, scratch: Path) -> None:
    parent.end_offspring()  # a private Ray needs no graceful end
    os.chdir(scratch.parent)  # Windows will not remove a working directory
    shutil.rmtree(scratch, ignore_errors=True)
    os._exit(0)  # a shared cluster clears a job away when its driver goes


def _answer(driver: Driver, name: str, arguments: tuple[Any, ...]) -> tuple[Any, Any]:
    try:
        return None, getattr(driver, name)(*arguments)
    except (InputError, LostError) as error:
        return InputError if isinstance(error, InputError) else LostError, gist(error)
    except Exception as error:
        return RuntimeError, gist(error)
