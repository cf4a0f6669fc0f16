"""Follows a run from its directory."""

import time
from pathlib import Path

from islands.kinds.registry import stored_kind
from islands.outputs.lock import is_live
from islands.outputs.result import RESULT, Result, read_result
from islands.outputs.terminal.progress import Observer
from islands.outputs.terminal.status import Status

_TICK = 0.25  # seconds


def follow(directory: Path, observer: Observer) -> Result:
    """Shows the run until it ends, and returns its last result."""
    while directory.is_dir() and not (directory / RESULT).exists() and is_live(directory):
        time.sleep(_TICK)  # its first epoch is not over
    seen, since, kind = None, time.monotonic(), stored_kind(read_result(directory).kind)
    while (result := read_result(directory)).state == "running":
        if result.seconds != seen:
            seen, since = result.seconds, time.monotonic()
        status = Status(**result.progress, front=result.front, best=result.best, kind=kind)
        # The result is saved every few seconds, and the clock runs on in between.
        age = time.monotonic() - since
        left = status.seconds_left and status.seconds_left - age
        observer.show(status._replace(seconds=status.seconds + age, seconds_left=left))
        time.sleep(_TICK)
    return result
