"""Tells whether a function is the one that a run was started with.

It follows what the function does and uses: its bytecode, and the helpers and data that it names.
Comments, docstrings, its place in the file and the insides of installed libraries do not count.
"""

import dis
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from islands.inputs.code.local_modules import instructions, is_users, local_modules_of

PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"  # bytecode differs between these
_PLAIN = (type(None), bool, int, float, complex, str, bytes)
_OF_A_CLASS = ("__doc__", "__dict__", "__weakref__", "__module__", "__firstlineno__")


def fingerprint(function: Any) -> str:
    """After a `+` comes a digest of the user's modules that it imports as it runs, if any."""
    digests = _Digests()
    own = f"{PYTHON}:{digests.of(function)}"
    local_modules = sorted(local_modules_of(digests.functions).items())
    texts = [(name, local_module.gist()) for name, local_module in local_modules]
    return f"{own}+{digests.of(texts)}" if texts else own


def has_fingerprint(function: Any, stored: Any) -> bool:
    """Release 0.1.0 stored only the first part."""
    return stored in (found := fingerprint(function), found.partition("+")[0])


class _Digests:
    def __init__(self) -> None:
        # Each value is kept, so that its id is not given to another.
        self.known: dict[int, tuple[Any, str]] = {}
        self.functions: list[FunctionType] = []  # the user's

    def of(self, value: Any) -> str:
        if type(value) in _PLAIN:
            return repr(value)
        if id(value) not in self.known:
            self.known[id(value)] = value, "itself"
            digest = hashlib.blake2b(digest_size=12)
            for part in self._parts(value):
                digest.update(part if type(part) is bytes else f"{self.of(part)},".encode())
            self.known[id(value)] = value, digest.hexdigest()
        return self.known[id(value)][1]

    def _parts(self, value: Any) -> list[Any]:
        if type(value) in (list, tuple):
            return list(value)
        if type(value) is dict:
            return list(value.items())
        if isinstance(value, set | frozenset):
            return sorted(map(self.of, value))
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, value.tobytes()]
        if isinstance(value, CodeType):
            steps = [(step.opname, step.argval) for step in dis.get_instructions(value)]
            return [value.co_argcount, *steps]
        if isinstance(value, ModuleType):
            own = vars(value).items() if is_users(value.__name__) else ()
            return [value.__name__, *(pair for pair in own if not pair[0].startswith("__"))]
        if isinstance(value, type):
            if not is_users(value.__module__):
                return [value.__name__]
            members = [pair for pair in vars(value).items() if pair[0] not in _OF_A_CLASS]
            return [value.__bases__, *members]
        if isinstance(value, FunctionType) and is_users(value.__globals__.get("__name__")):
            self.functions.append(value)
            return _function_parts(value)
        return _object_parts(value)


def _function_parts(function: FunctionType) -> list[Any]:
    steps = list(instructions(function.__code__))
    read = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    # What the function itself assigns, such as a count of its calls, is not part of it.
    read -= {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    used = [function.__globals__.get(name) for name in sorted(read)]
    cells = [_content(cell) for cell in function.__closure__ or ()]
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used, cells]


def _content(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _object_parts(value: Any) -> list[Any]:
    """A decorated function is what it wraps, and any other object what pickling would keep."""
    try:
        for attribute in ("__wrapped__", "fget", "pyfunc"):
            if callable(wrapped := getattr(value, attribute, None)):
                return [wrapped]
        if isinstance(value, FunctionType):
            return [value.__qualname__]
        reduced = value.__reduce_ex__(4)
    except Exception:
        return [type(value).__name__, str(getattr(value, "__name__", ""))]
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
