"""The files of a run. Each is replaced whole or not at all."""

import contextlib
import itertools
import json
import logging
import operator
import os
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from islands.archipelago.checkpoint import Checkpoint, NewerFormatError, check, decode, encode
from islands.archipelago.formats import migrate
from islands.kinds.base import Spec, Stored
from islands.kinds.registry import GivenKind, stored_kind
from islands.outputs.lock import LOCK, PULSE, Claim, claiming, patiently
from islands.outputs.result import RESULT, STOP, Result
from islands_engine.errors import InputError

CHECKPOINT = "checkpoint.msgpack"
PREVIOUS = "checkpoint.previous.msgpack"
ARRAYS = "data.npz"
RESERVE = ".reserve"
_RESULT_ROOM = 2**19  # bytes
_log = logging.getLogger("islands")


class Under(NamedTuple):
    """In place of a run's directory: a new one in this folder, named for the problem."""

    parent: Path


def arrays_of(data: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if isinstance(value, np.ndarray)}


def plain_of(data: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in data.items() if not isinstance(value, np.ndarray)}


def checksum(arrays: dict[str, np.ndarray]) -> int:
    total = 0
    for name in sorted(arrays):
        array = np.ascontiguousarray(arrays[name])
        total = zlib.crc32(f"{name} {array.dtype.str} {array.shape}".encode(), total)
        total = zlib.crc32(array.data, total)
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
    # A writer that was killed before its first checkpoint leaves its pulse, and maybe its data.
    for name in (RESULT,) if (path / PULSE).exists() else (RESULT, ARRAYS, LOCK):
        if (path / name).exists() and (name != LOCK or (path / name).stat().st_size):
            raise InputError(f"{path} already has a file named {name}; choose another --out")


def require_run(path: Path) -> None:
    if not holds_run(path):
        raise InputError(f"{path} is not a run directory: it has no {CHECKPOINT}")


def load(path: Path, kind: GivenKind | None = None) -> Stored:
    """The latest checkpoint that is sound, with its problem."""
    require_run(path)
    damage = None
    for name in (CHECKPOINT, PREVIOUS):
        try:
            checkpoint = decode((path / name).read_bytes())
            break
        except NewerFormatError as error:
            raise NewerFormatError(f"{path / name} {error}") from None
        except FileNotFoundError:
            damage = damage or f"{path / name} is missing"
        except InputError as error:
            damage = damage or f"{path / name} is damaged: {error}"
    else:
        raise InputError(f"{damage}, and there is no good checkpoint before it")
    plan = checkpoint.plan
    data = plan.data | _load_arrays(path, plan.data_checksum)
    spec = Spec(stored_kind(plan.kind, kind), data, plan.kind_settings)
    try:
        problem = spec.build()
        migrate(checkpoint, problem)
        check(checkpoint, problem)
    except InputError as error:
        raise InputError(f"{path / name} cannot be used: {error}") from None
    except (TypeError, ValueError, LookupError, OverflowError) as error:
        raise InputError(f"{path / name} does not describe a problem: {error}") from error
    return Stored(checkpoint, spec, problem, damage and f"{damage}; using the checkpoint before it")


def _load_arrays(path: Path, expected: int) -> dict[str, np.ndarray]:
    try:
        with (path / ARRAYS).open("rb") as file:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
        found = checksum(arrays)
    except Exception as error:  # a damaged archive raises errors of a dozen kinds
        cause = str(error)[:200] or type(error).__name__
        raise InputError(f"{path / ARRAYS}, the run's data, cannot be read: {cause}") from None
    if found != expected:
        raise InputError(f"{path / ARRAYS} is not the data that this run was started on")
    return arrays


class Writer:
    """The one process that may change a run directory.

    Once a run has a checkpoint, a disk that fails to take the next is no reason to end it. What
    could not be written is kept until a later save succeeds, and room is set aside for the last.
    """

    def __init__(self, claim: Claim, given: Path) -> None:
        self.claim, self.path, self.given = claim, claim.directory, given
        self.latest_is_good = False
        self.unsaved: dict[str, bytes] = {}  # in the order in which they must be written
        self.failing = self.made_data = self.swept = False
        self.reserved = 0
        self.best: str | None = None

    @property
    def name(self) -> Path:
        """The directory as the user gave it, unless their code has moved to another since."""
        with contextlib.suppress(OSError):
            if self.given.samefile(self.path):
                return self.given
        return self.path

    def is_asked_to_stop(self) -> bool:
        return (self.path / STOP).exists()

    def save_data(self, data: dict[str, Any]) -> None:
        self._write(ARRAYS, lambda file: np.savez(file, **arrays_of(data)))
        self.made_data = True

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        self.unsaved = {CHECKPOINT: (stored := encode(checkpoint))}
        if self._try_to_flush():
            self._reserve(len(stored))

    def save_result(self, result: Result) -> None:
        """It waits for its checkpoint, so it never shows what a resume would not have."""
        self.unsaved[RESULT] = (json.dumps(result, indent=2, allow_nan=False) + "\n").encode()
        self.best = result["best"] and result["best"]["program"]
        if CHECKPOINT not in self.unsaved and self._try_to_flush() and self.failing:
            self.failing = False
            _log.warning("Saving to %s works again", self.name)

    def close(self) -> None:
        if not (self.swept and self.claim.is_held()):
            return
        if not holds_run(self.path):
            if self.made_data:
                (self.path / ARRAYS).unlink()
            return
        (self.path / RESERVE).unlink(missing_ok=True)
        try:
            self._flush()
        except OSError as error:
            best = f"\nThe best program was:\n{self.best}" if self.best else ""
            raise OSError(
                f"cannot save the end of the run in {self.name}: {error.strerror or error};"
                f" `islands resume` carries on from its last checkpoint{best}"
            ) from error

    def _try_to_flush(self) -> bool:
        try:
            self._flush()
        except OSError as error:
            if not (self.latest_is_good or holds_run(self.path)):
                raise
            if not self.failing:
                _log.warning(
                    "Cannot save to %s: %s. The search goes on, and will be saved when it can be",
                    *(self.name, error.strerror or error),
                )
            self.failing = True
        return not self.unsaved

    def _flush(self) -> None:
        for name, content in list(self.unsaved.items()):
            self._write(name, operator.methodcaller("write", content))
            del self.unsaved[name]

    def _reserve(self, size: int) -> None:
        """Keeps room for a checkpoint half as large again as this one, and for a result."""
        if self.reserved < (needed := size * 3 // 2 + _RESULT_ROOM):
            with contextlib.suppress(OSError), (self.path / RESERVE).open("ab") as file:
                file.write(bytes(max(needed - file.tell(), 0)))
                self.reserved = needed

    def _write(self, name: str, fill: Callable[[BinaryIO], Any]) -> None:
        self._require_claim()
        if not self.swept:  # not sooner, since a run that is refused is left as it is
            for leftover in self.path.glob(".*.partial"):
                leftover.unlink(missing_ok=True)
            self.swept = True
        partial = self.path / f".{name}.{self.claim.token}.partial"
        try:
            with partial.open("wb") as file:
                fill(file)
                file.flush()
                os.fsync(file.fileno())
            self._require_claim()
            # A damaged checkpoint never takes the place of the good one before it.
            if name == CHECKPOINT and self.latest_is_good:
                with contextlib.suppress(FileNotFoundError):
                    patiently((self.path / name).replace, self.path / PREVIOUS)
            patiently(partial.replace, self.path / name)
            self.latest_is_good |= name == CHECKPOINT
        finally:
            partial.unlink(missing_ok=True)
        _sync(self.path)

    def _require_claim(self) -> None:
        if not self.claim.is_held():
            raise RuntimeError(f"{self.path} was removed, or another process has taken it over")


def _sync(directory: Path) -> None:
    """Makes a renaming outlast a power cut, on the systems that can."""
    with contextlib.suppress(OSError):
        handle = os.open(directory, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Writer]:
    path.mkdir(parents=True, exist_ok=True)
    with claiming(path) as claim, contextlib.closing(Writer(claim, path)) as writer:
        (path / STOP).unlink(missing_ok=True)
        yield writer
