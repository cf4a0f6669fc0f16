"""Keeps each compiled kernel in a file, for all of a user's processes to share.

A cache is only ever a speed-up: a file that is damaged, or cannot be read or written, is a miss.
"""

import contextlib
import hashlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import numba
import platformdirs

_LONGEST_WAIT = 60  # seconds, for a process that may have been suspended
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def cache_directory() -> str:
    try:
        chosen = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("islands"))
        return str(chosen.expanduser().absolute())
    except RuntimeError:  # the user has no home, as in some containers
        return os.devnull


class CacheFile:
    """A checksum, then the contents. The checksum covers the key, so no file passes for another."""

    def __init__(self, key: str) -> None:
        self._key, self._path = key, Path(cache_directory(), "kernels", key)

    def read(self) -> bytes | None:
        try:
            stored = self._path.read_bytes()
        except OSError:
            return None
        checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        return contents if checksum == self._checksum(contents) else None

    def write(self, contents: bytes) -> None:
        draft = self._path.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(self._checksum(contents) + contents)
                draft.replace(self._path)
            finally:
                draft.unlink(missing_ok=True)

    @contextlib.contextmanager
    def turn(self, patient: bool) -> Iterator[bool]:
        """Whether no other process is compiling this kernel."""
        import filelock

        lock = filelock.FileLock(self._path.with_suffix(".lock"), fallback_to_soft=False)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):
                stack.enter_context(lock.acquire(_LONGEST_WAIT * patient))
            yield lock.is_locked

    def _checksum(self, contents: bytes) -> bytes:
        return hashlib.sha256(self._key.encode() + contents).digest()
