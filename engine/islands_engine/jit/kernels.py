"""The one place that configures Numba.

A `@kernel` is called from Python and cached on disk; a `@helper` is called from compiled code
only. Both have one signature, read from their annotations. Neither counts references, which makes
them much quicker to compile and to call, so neither can allocate or return an array: they take
their temporary arrays from the stack with `intrinsics.scratch`.
"""

import typing
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast

import numpy as np
from numba import types
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from islands_engine.jit.cache import KernelCache
from islands_engine.jit.linking import HelperCompiler, KernelCompiler

Ints = Annotated[np.ndarray, types.int64[::1]]
IntTable = Annotated[np.ndarray, types.int64[:, ::1]]
Floats = Annotated[np.ndarray, types.float64[::1]]
FloatTable = Annotated[np.ndarray, types.float64[:, ::1]]
# Arrays in Ray's object store cannot be written to. A writable array is accepted as well.
FrozenTable = Annotated[np.ndarray, types.Array(types.float64, 2, "C", readonly=True)]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_kernels: list["_Kernel"] = []

Function = TypeVar("Function", bound=Callable[..., Any])


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if typing.get_origin(hint) is Annotated:
        return hint.__metadata__[0]
    return types.BaseTuple.from_types(_argument_types(hint), hint)


def _argument_types(annotated: Any) -> tuple[Any, ...]:
    hints = typing.get_type_hints(annotated, include_extras=True)
    return tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")


class _Compiled(CPUDispatcher):
    """Compiles its annotated signature when first needed, and never another."""

    def load(self) -> None:
        with global_compiler_lock:
            if not self.overloads:
                self.compile(_argument_types(self.py_func))
                self.disable_compile()


class _Helper(_Compiled):
    def __init__(self, function: Any, **more: bool) -> None:
        options = {**_OPTIONS, "no_cpython_wrapper": True, **more}
        super().__init__(function, targetoptions=options, pipeline_class=HelperCompiler)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        self.load()
        return super().get_call_template(args, kws)


class _Kernel(_Compiled):
    def __init__(self, function: Any) -> None:
        options = {**_OPTIONS, "nogil": True}
        super().__init__(function, targetoptions=options, pipeline_class=KernelCompiler)
        self._cache = KernelCache(function)
        _kernels.append(self)

    @property
    def is_compiled(self) -> bool:
        return bool(self.overloads) or self._cache.is_filled()

    @property
    def result(self) -> Any:
        self.ready()
        return next(iter(self.overloads.values()))

    def ready(self, patient: bool = True) -> None:
        """If another process is compiling it, that is waited for, or else left to it."""
        if self.overloads:
            return
        if self.is_compiled:
            self.load()
            return
        with event.trigger_event("numba:compile"), self._cache.turn(patient) as ours:
            if ours or patient:
                self.load()

    def get_call_template(self, args: Any, kws: Any) -> Any:
        raise TypeError(f"{self.py_func.__name__} is a kernel, which only Python can call")

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        self.ready()
        return self


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It runs without the interpreter lock."""
    return cast(Function, _Kernel(function))


def helper(function: Function) -> Function:
    """Compiles a function that only kernels and other helpers call."""
    return cast(Function, _Helper(function))


def inlined(function: Function) -> Function:
    """A helper that is always merged into its callers: quicker to run, slower to compile."""
    return cast(Function, _Helper(function, forceinline=True))


def uncompiled_modules() -> list[str]:
    return list(dict.fromkeys(k.py_func.__module__ for k in _kernels if not k.is_compiled))


def load_kernels(backwards: bool = False) -> None:
    """Readies every kernel imported so far. Processes that do so at once share the compiling."""
    for patient in (False, True):
        for compiled in _kernels[:: -1 if backwards else 1]:
            compiled.ready(patient)
