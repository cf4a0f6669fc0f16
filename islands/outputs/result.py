"""The result of a run, as `result.json` holds it."""

import json
from pathlib import Path
from typing import Any, Literal

from islands.outputs.lock import LOCK, is_live, patiently
from islands_engine.errors import InputError
from islands_engine.problem import FITNESS

RESULT = "result.json"
STOP = ".stop"  # an empty file that asks the writer to end the run, from any machine


class Record(dict[str, Any]):
    """A dictionary whose entries are also attributes: `result.best.program`."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None


class Row(Record):
    """A program of the front. Its kind may add entries."""

    program: str
    loss: float | None  # None if it is not finite
    size: int


class Result(Record):
    """What every run gives. Its kind adds entries, and so may an `error` and `warnings`."""

    kind: str
    state: Literal["running", "finished", "failed", "died"]
    stop: Literal["solved", "time", "epochs", "requested"] | None
    directory: str | None
    seed: int
    islands: int
    epochs: int
    evaluations: int
    seconds: float
    search_seconds: float
    placement: Literal["process", "ray"]
    best: Row | None
    front: list[Row]
    progress: Record
    version: str
    cpu: str
    command: str


def migrate(result: Result) -> Result:
    """Release 0.1 did not name the kind of program, of which it had three."""
    if "variables" not in result:
        result.setdefault("kind", "assembly")
    result.setdefault("kind", FITNESS if result.get("loss") == FITNESS else "formulas")
    return result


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


def choose_row(result: Result, size: int | None) -> Row:
    """The row of the front, or the fitted guess, that has this size; by default the best."""
    if size is not None:
        return rows_of_size([*result.front, *result.get("guesses", ())], size)[0]
    if result.best is None:
        raise InputError("no program has run without error yet")
    return result.best


def _read(directory: Path) -> Result:
    try:
        result = json.loads(patiently((directory / RESULT).read_bytes), object_hook=Record)
    except (FileNotFoundError, NotADirectoryError):
        if (directory / LOCK).exists():
            raise InputError(f"{directory} has no {RESULT}: no epoch has been saved") from None
        raise InputError(f"{directory} is not a run directory: it has no {RESULT}") from None
    except ValueError:
        result = None
    is_whole = isinstance(result, Record) and {"state", "front", "best"} <= result.keys()
    if not (is_whole and isinstance(result.get("kind", ""), str)):
        raise InputError(f"{directory / RESULT} is damaged; `islands resume` writes it again")
    return migrate(Result(result))
