"""Hashes all that a compiled function is made from, to tell when it must be compiled again.

That is its bytecode and, in turn, the functions, classes and values that it names. No file is read,
so a notebook is as good as a package, and neither comments nor paths count. Python, NumPy and Numba
are known by their versions, and are not looked into.
"""

import functools
import hashlib
import opcode
import os
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, cast

import llvmlite
import numba
import numpy as np

from islands_engine.jit import internals

_LIBRARIES = {library.__name__: library.__version__ for library in (llvmlite, numba, np)}
_STANDARD_LIBRARY = os.path.dirname(os.__file__)
_LOAD_GLOBAL = opcode.opmap["LOAD_GLOBAL"]
_PLAIN = {type(None), type(...), bool, int, float, complex, str, bytes}


class _Node(NamedTuple):
    value: Any  # kept, so that its id is not given to another
    text: str
    uses: list[Any]


class Digests:
    """Looks at each object once, so it serves only while none of them changes."""

    def __init__(self) -> None:
        self._nodes: dict[int, _Node] = {}

    def of(self, value: Any) -> str:
        nodes = self._reach(value)
        places = {id(node.value): place for place, node in enumerate(nodes)}
        graph = [(node.text, [places[id(used)] for used in node.uses]) for node in nodes]
        return _hash(repr([self._compiler, graph]).encode())

    def used_by(self, value: Any) -> list[Any]:
        return [node.value for node in self._reach(value)]

    def _reach(self, root: Any) -> list[_Node]:
        found, waiting = {}, [root]
        while waiting:
            if id(value := waiting.pop()) not in found:
                found[id(value)] = node = self._nodes.get(id(value)) or self._describe(value)
                waiting += node.uses
        return list(found.values())

    @functools.cached_property
    def _compiler(self) -> str:
        ours = cast(Any, internals.__spec__).loader.get_code(internals.__name__)
        return _hash(_spell([sys.version, _LIBRARIES, internals.target(), ours], []).encode())

    @functools.cached_property
    def _overloads(self) -> dict[int, list[Any]]:
        return internals.overloads()

    def _describe(self, value: Any) -> _Node:
        parts, uses = _parts(value), list[Any]()
        if isinstance(value, FunctionType) and not _is_library(value.__module__):
            parts.append(self._overloads.get(id(value)))
        self._nodes[id(value)] = _Node(value, _hash(_spell(parts, uses).encode()), uses)
        return self._nodes[id(value)]


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


@functools.cache
def _is_library(module: str | None) -> bool:
    package = str(module).partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or _STANDARD_LIBRARY
    is_standard = package in sys.stdlib_module_names and file.startswith(_STANDARD_LIBRARY)
    return is_standard or package in _LIBRARIES


def _spell(value: Any, uses: list[Any]) -> str:
    """Data as text. Any other object is added to `uses`, since it may be shared or use itself."""
    kind = type(value)
    if kind in _PLAIN:
        return repr(value)
    if kind in (tuple, list, dict):
        items = value.items() if kind is dict else value
        return f"{kind.__name__}({','.join([_spell(item, uses) for item in items])})"
    if kind in (set, frozenset):
        return f"set({_spell(sorted(value, key=repr), uses)})"
    if kind is CodeType:
        code = value.co_code.hex(), value.co_exceptiontable, value.co_argcount
        return repr([code, value.co_names, value.co_varnames, _spell(value.co_consts, uses)])
    if isinstance(value, np.ndarray | np.generic) and not value.dtype.hasobject:
        return repr([kind.__name__, value.dtype.descr, value.shape, _hash(value.tobytes())])
    uses.append(value)
    return "?"


def _parts(value: Any) -> list[Any]:
    if made_from := internals.definition(value):
        return made_from
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, type):
        members = [] if _is_library(value.__module__) else [value.__bases__, *_members(value)]
        return [value.__module__, value.__qualname__, *members]
    if isinstance(value, FunctionType):
        used = [] if _is_library(value.__globals__.get("__name__")) else _function_parts(value)
        return [value.__module__, value.__qualname__, vars(value).get("__wrapped__"), *used]
    if isinstance(value, property):
        return [value.fget]
    if wrapped := getattr(value, "__wrapped__", None):
        return [type(value), wrapped]
    reduced = value.__reduce_ex__(4)  # what pickling would keep
    if isinstance(reduced, str):
        return [getattr(value, "__module__", None), reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _members(kind: type) -> Iterator[tuple[str, Any]]:
    """Without Python's own bookkeeping, such as the line on which the class starts."""
    for name, member in vars(kind).items():
        if not name.startswith(("__annotate", "_abc_")):
            if isinstance(member, FunctionType) or not name.startswith("__"):
                yield name, member


def _function_parts(function: FunctionType) -> list[Any]:
    codes = list(_nested(function.__code__))
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    used = _named(function.__globals__, dict.fromkeys(n for c in codes for n in _globals(c)))
    used += enumerate(cell.cell_contents for cell in function.__closure__ or ())
    modules = set()
    for _, value in used:  # which grows, so that `package.module.helper` is followed
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            used += [] if value in modules else _named(vars(value), names)
            modules.add(value)
    return [function.__code__, function.__defaults__, function.__kwdefaults__, used]


def _named(space: dict[str, Any], names: Iterable[str]) -> list[tuple[Any, Any]]:
    return [(name, space[name]) for name in names if name in space]


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _globals(code: CodeType) -> Iterator[str]:
    """The global names that it reads. `dis` would take longer than loading the kernels."""
    high = 0
    for operation, low in zip(code.co_code[::2], code.co_code[1::2], strict=True):
        if operation == _LOAD_GLOBAL:
            yield code.co_names[(high | low) >> 1]
        high = (high | low) << 8 if operation == opcode.EXTENDED_ARG else 0
