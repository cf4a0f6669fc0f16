"""The result of a run, as `result.json` holds it."""

import json
from pathlib import Path
from typing import Any

from islands.outputs.lock import LOCK, is_live, patiently
from islands_engine.errors import InputError

RESULT = "result.json"
STOP = ".stop"  # an empty file that asks the writer to end the run, from any machine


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
    if result.state == "running" and not is_live(directory):
        result = _read(directory)  # it may have finished just now
        if result.state == "running":
            result["state"] = "died"
    result["directory"] = str(directory)
    return result


def rows_of_size(rows: list[Any], size: int) -> list[Any]:
    if found := [row for row in rows if row.get("size") == size]:
        return found
    sizes = ", ".join(map(str, sorted({row["size"] for row in rows if "size" in row})))
    raise InputError(f"no program has size {size}; the sizes are {sizes or 'none'}")


def choose_row(result: Result, size: int | None) -> Result:
    """The row of the front, or the fitted guess, that has this size; by default the best."""
    if size is not None:
        return rows_of_size([*result.front, *result.get("guesses", ())], size)[0]
    if result.best is None:
        raise InputError("no program has run without error yet")
    return result.best


def _read(directory: Path) -> Result:
    try:
        result = json.loads(patiently((directory / RESULT).read_bytes), object_hook=Result)
    except (FileNotFoundError, NotADirectoryError):
        if (directory / LOCK).exists():
            raise InputError(f"{directory} has no {RESULT}: no epoch has been saved") from None
        raise InputError(f"{directory} is not a run directory: it has no {RESULT}") from None
    except ValueError:
        result = None
    if not isinstance(result, Result) or not {"state", "front", "best"} <= result.keys():
        raise InputError(f"{directory / RESULT} is damaged; `islands resume` writes it again")
    return result
