"""The decorators that compile functions, in this project or anywhere else.

A `@kernel` is called from Python and cached on disk; a `@helper` is called from compiled code
only. Both have one signature, read from their annotations. Neither counts references, which makes
them much quicker to compile and to call, so neither can allocate or return an array: they take
their temporary arrays from the stack with `intrinsics.scratch`.
"""

import contextlib
import functools
import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numba import types
from numba.core import event

from islands_engine.jit.cache import CacheFile
from islands_engine.jit.digests import Digests
from islands_engine.jit.internals import Dispatcher, HelperDispatcher, KernelDispatcher, named_tuple

Ints = Annotated[np.ndarray, types.int64[::1]]
IntTable = Annotated[np.ndarray, types.int64[:, ::1]]
Floats = Annotated[np.ndarray, types.float64[::1]]
FloatTable = Annotated[np.ndarray, types.float64[:, ::1]]
# Arrays in Ray's object store cannot be written to. A writable array is accepted as well.
FrozenTable = Annotated[np.ndarray, types.Array(types.float64, 2, "C", readonly=True)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_PACKAGES = ("islands", "islands_engine")
_kernels: list["_Kernel"] = []  # of those packages; any other is readied by its first call

Function = TypeVar("Function", bound=Callable[..., Any])


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if typing.get_origin(hint) is Annotated:
        return hint.__metadata__[0]
    if not hasattr(hint, "_fields"):
        raise TypeError(f"an argument is a number, Annotated array or NamedTuple, not {hint}")
    return named_tuple(hint, _argument_types(hint))


def _argument_types(annotated: Any) -> tuple[Any, ...]:
    hints = typing.get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


class _Annotated(Dispatcher):
    @functools.cached_property
    def arguments(self) -> tuple[Any, ...]:  # type: ignore[override]
        arguments = _argument_types(self.py_func)
        if len(arguments) != self.py_func.__code__.co_argcount:
            raise TypeError(f"each argument of {self.py_func.__name__} needs an annotation")
        return arguments


class _Helper(_Annotated, HelperDispatcher):
    def __init__(self, function: Any, inline: bool) -> None:
        super().__init__(function, inline)
        self._inline, self._digest = inline, ""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Helper, (self.py_func, self._inline), {"arguments": self.arguments}

    def ready(self) -> None:
        self.build()

    def refresh(self, digest: str) -> None:
        """Compiling freezes the values that it uses, and a notebook may have changed them since."""
        if digest != self._digest:
            self.forget()
            self._digest = digest


class _Kernel(_Annotated, KernelDispatcher):
    def __reduce__(self) -> tuple[Any, ...]:
        return _Kernel, (self.py_func,), {"arguments": self.arguments}

    def ready(self, patient: bool = True) -> None:
        """If another process is compiling it, that is waited for, or else left to it."""
        if self.is_ready:
            return
        file = self.file(digests := Digests())
        if file is None:
            self.build()
        elif not self.load(file):
            with event.trigger_event("numba:compile"), file.turn(patient) as ours:
                if (ours or patient) and not self.load(file):
                    self._build_into(file, digests)

    def file(self, digests: Digests) -> CacheFile | None:
        """None if it uses something that cannot be hashed, such as a pointer."""
        try:
            return CacheFile(digests.of(self))
        except Exception:
            return None

    def load(self, file: CacheFile | None) -> bool:
        if file and (dumped := file.read()):
            with contextlib.suppress(Exception):  # whatever is amiss, compiling puts it right
                self.loads(dumped)
        return self.is_ready

    def _build_into(self, file: CacheFile, digests: Digests) -> None:
        for used in digests.used_by(self):
            if isinstance(used, _Helper):
                used.refresh(digests.of(used))
        self.build()
        if dumped := self.dumps():
            file.write(dumped)


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It runs without the interpreter lock."""
    compiled = _Kernel(function)
    if str(function.__module__).partition(".")[0] in _PACKAGES:
        _kernels.append(compiled)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels and other helpers call."""
    return cast(Function, _Helper(function, inline=False))


def inlined(function: Function) -> Function:
    """A helper that is always merged into its callers: quicker to run, slower to compile."""
    return cast(Function, _Helper(function, inline=True))


def load_cached() -> list[str]:
    """Loads what the cache has of the kernels imported so far. Returns the modules of the rest."""
    digests = Digests()
    missing = [each for each in _kernels if not (each.is_ready or each.load(each.file(digests)))]
    return list(dict.fromkeys(each.py_func.__module__ for each in missing))


def load_kernels(backwards: bool = False) -> None:
    """Readies every kernel imported so far. Processes that do so at once share the compiling."""
    load_cached()
    for patient in (False, True):
        for compiled in _kernels[:: -1 if backwards else 1]:
            compiled.ready(patient)
