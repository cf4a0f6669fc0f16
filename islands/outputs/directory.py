"""The files of a run. Each is replaced whole or not at all."""

import itertools
import json
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from engine.errors import InputError
from engine.problem import Problem, Spec
from islands.archipelago.checkpoint import Checkpoint, NewerFormatError, check, decode, encode
from islands.outputs.result import LOCK, RESULT, STOP, Result

CHECKPOINT = "checkpoint.msgpack"
PREVIOUS = "checkpoint.previous.msgpack"
ARRAYS = "data.npz"
# `status` holds the lock for an instant, to see whether anyone else does.
_LOCK_WAIT = 0.25


class Stored(NamedTuple):
    """A run that was read from its directory and found sound."""

    checkpoint: Checkpoint
    spec: Spec
    problem: Problem
    damage: str | None  # why the latest checkpoint was passed over


def arrays_of(data: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if isinstance(value, np.ndarray)}


def checksum(arrays: dict[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(np.ascontiguousarray(arrays[name]).data, total)
    return total


def fresh_directory(parent: Path, name: str) -> Path:
    """Makes `parent/name-1`, or the next number that is free."""
    stem = re.sub(r"[^\w.-]+", "-", name)[:100]
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        try:
            (path := parent / f"{stem}-{number}").mkdir()
            break
        except FileExistsError:
            continue
    return path


def holds_run(path: Path) -> bool:
    return any((path / name).is_file() for name in (CHECKPOINT, PREVIOUS))


def require_unused(path: Path) -> None:
    if holds_run(path):
        raise InputError(f"{path} already holds a run; resume it, or choose another --out")
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file; --out takes a directory")
    for name in (RESULT, ARRAYS, LOCK):
        if (path / name).exists() and (name != LOCK or (path / name).stat().st_size):
            raise InputError(f"{path} already has a file named {name}; choose another --out")


def require_run(path: Path) -> None:
    if not holds_run(path):
        raise InputError(f"{path} is not a run directory: it has no {CHECKPOINT}")


def load(path: Path) -> Stored:
    """The latest checkpoint that is sound, with its problem."""
    require_run(path)
    damage = None
    for name in (CHECKPOINT, PREVIOUS):
        try:
            checkpoint = decode((path / name).read_bytes())
            break
        except NewerFormatError:
            raise
        except FileNotFoundError:
            damage = damage or f"{path / name} is missing"
        except InputError as error:
            damage = damage or f"{path / name} is damaged: {error}"
    else:
        raise InputError(f"{damage}, and there is no good checkpoint before it")
    plan = checkpoint.plan
    spec = Spec(plan.kind, plan.data | _load_arrays(path, plan.data_checksum), plan.kind_settings)
    problem = spec.build()
    check(checkpoint, problem)
    return Stored(checkpoint, spec, problem, damage)


def _load_arrays(path: Path, expected: int) -> dict[str, np.ndarray]:
    try:
        with np.load(path / ARRAYS, allow_pickle=False) as stored:
            arrays = dict(stored)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path / ARRAYS}, the run's data, cannot be read: {error}") from None
    if checksum(arrays) != expected:
        raise InputError(f"{path / ARRAYS} is not the data that this run was started on")
    return arrays


class Writer:
    """The one process that may change a run directory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.latest_is_good = False

    def is_asked_to_stop(self) -> bool:
        return (self.path / STOP).exists()

    def save_data(self, data: dict[str, Any]) -> None:
        self._write(ARRAYS, lambda file: np.savez(file, **arrays_of(data)))

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """A damaged checkpoint never takes the place of the good one before it."""
        keep_as = PREVIOUS if self.latest_is_good else None
        self._write(CHECKPOINT, lambda file: file.write(encode(checkpoint)), keep_as)
        self.latest_is_good = True

    def save_result(self, result: Result) -> None:
        text = json.dumps(result, indent=2, allow_nan=False) + "\n"
        self._write(RESULT, lambda file: file.write(text.encode()))

    def _write(
        self, name: str, fill: Callable[[BinaryIO], Any], keep_as: str | None = None
    ) -> None:
        partial = self.path / f".{name}.partial"
        try:
            with partial.open("wb") as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
            if keep_as:
                (self.path / name).replace(self.path / keep_as)
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(path / LOCK).acquire(_LOCK_WAIT)
    except Timeout:
        raise InputError(f"{path} is in use by a live run") from None
    with lock:
        (path / STOP).unlink(missing_ok=True)
        yield Writer(path)
