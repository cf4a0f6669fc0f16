"""Where compiled kernels are kept, for all of a user's processes to share."""

import contextlib
import functools
import hashlib
import importlib.util
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core.caching import FunctionCache

_PACKAGES = {
    name: Path(spec.origin).parent
    for name in ("islands", "islands_engine")
    if (spec := importlib.util.find_spec(name)) and spec.origin
}
_IMPORT = re.compile(r"^from (islands[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_LONGEST_WAIT = 60  # seconds, for a process that may have been suspended


def cache_directory() -> str:
    return str(Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("islands")).absolute())


class KernelCache(FunctionCache):
    def __init__(self, function: Any) -> None:
        chosen = numba.config.CACHE_DIR
        key = _digest(function.__module__) + ("-checked" if numba.config.BOUNDSCHECK else "")
        numba.config.CACHE_DIR = str(Path(cache_directory(), key))
        try:
            super().__init__(function)
        finally:
            numba.config.CACHE_DIR = chosen

    def is_filled(self) -> bool:
        return Path(self._cache_file._index_path).exists()

    @contextlib.contextmanager
    def turn(self, patient: bool) -> Iterator[bool]:
        """Whether no other process is compiling this kernel."""
        import filelock

        lock = filelock.FileLock(f"{self._cache_file._index_path}.lock", fallback_to_soft=False)
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError, NotImplementedError):
                stack.enter_context(lock.acquire(_LONGEST_WAIT * patient))
            yield lock.is_locked

    def load_overload(self, signature: Any, target: Any) -> Any:
        """Numba would first import all that it needs to compile, and SciPy with it."""
        return self._load_overload(signature, target)


@functools.cache
def _digest(module: str) -> str:
    """A hash of a module and of all that it imports from this project.

    Numba itself would miss a change to a helper in another file.
    """
    path = _path(module).with_suffix(".py")
    source = path.read_text(encoding="utf-8")
    imported = [
        parent if not _path(parent).is_dir() else f"{parent}.{name}"
        for parent, wrapped, inline in _IMPORT.findall(source)
        for name in re.findall(r"(\w+)(?: as \w+)?", wrapped or inline)
    ]
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:16]


def _path(module: str) -> Path:
    package, *inside = module.split(".")
    return _PACKAGES[package].joinpath(*inside)
