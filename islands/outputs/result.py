"""The result of a run, as `result.json` holds it."""

import json
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from engine.errors import InputError

RESULT = "result.json"
LOCK = "lock"


class Result(dict[str, Any]):
    """A dictionary whose entries are also attributes: `result.best.program`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


def read_result(directory: Path) -> Result:
    """The last result that was written, with `state` saying whether its writer still lives."""
    result = _read(directory)
    if result.state == "running" and not _is_locked(directory):
        result = _read(directory)  # it may have finished just now
        if result.state == "running":
            result["state"] = "died"
    result["directory"] = str(directory)
    return result


def _read(directory: Path) -> Result:
    try:
        result = json.loads((directory / RESULT).read_bytes(), object_hook=Result)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{directory} is not a run directory: it has no {RESULT}") from None
    except ValueError:
        result = None
    if not isinstance(result, Result) or not {"state", "front", "best"} <= result.keys():
        raise InputError(f"{directory / RESULT} is damaged; `islands resume` writes it again")
    return result


def _is_locked(directory: Path) -> bool:
    try:
        with FileLock(directory / LOCK, timeout=0):
            return False
    except (Timeout, PermissionError):
        return True
