"""The one place that configures Numba.

A `@kernel` is called from Python and cached on disk; a `@helper` is called from compiled code
only. Both have one signature, read from their annotations. Neither counts references, which makes
them much quicker to compile and to call, so neither can allocate or return an array: they take
their temporary arrays from the stack with `scratch`.
"""

import functools
import hashlib
import math
import re
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic, lower_cast
from numba.np.arrayobj import populate_array

from engine.linking import HelperCompiler

Ints = Annotated[np.ndarray, types.int64[::1]]
IntTable = Annotated[np.ndarray, types.int64[:, ::1]]
Floats = Annotated[np.ndarray, types.float64[::1]]
FloatTable = Annotated[np.ndarray, types.float64[:, ::1]]
# Arrays in Ray's object store cannot be written to. A writable array is accepted as well.
FrozenTable = Annotated[np.ndarray, types.Array(types.float64, 2, "C", readonly=True)]

CACHE_LINE = 64
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from ((?:engine|islands)[\w.]*) import (?:\(([^)]*)\)|(.*))", re.MULTILINE)
_kernels: list["_Compiled"] = []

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
        with numba.core.compiler_lock.global_compiler_lock:
            if not self.overloads:
                self.compile(_argument_types(self.py_func))
                self.disable_compile()

    def get_call_template(self, args: Any, kws: Any) -> Any:
        self.load()
        return super().get_call_template(args, kws)

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        self.load()
        return self


@functools.cache
def _digest(module: str) -> str:
    """A hash of a module and of all that it imports from this project.

    Numba itself would miss a change to a helper in another file.
    """
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_text(encoding="utf-8")
    imported = [
        parent if not _ROOT.joinpath(*parent.split(".")).is_dir() else f"{parent}.{name}"
        for parent, wrapped, inline in _IMPORT.findall(source)
        for name in re.findall(r"(\w+)(?: as \w+)?", wrapped or inline)
    ]
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:16]


def cache_directory() -> str:
    return str(Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("islands")).absolute())


def kernel(function: Function) -> Function:
    """Compiles a function that Python calls. It runs without the interpreter lock."""
    compiled = _Compiled(function, targetoptions={**_OPTIONS, "nogil": True})
    chosen = numba.config.CACHE_DIR
    key = _digest(function.__module__) + ("-checked" if numba.config.BOUNDSCHECK else "")
    numba.config.CACHE_DIR = str(Path(cache_directory(), key))
    try:
        compiled.enable_caching()
    finally:
        numba.config.CACHE_DIR = chosen
    _kernels.append(compiled)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """Compiles a function that only kernels and other helpers call."""
    options = {**_OPTIONS, "no_cpython_wrapper": True}
    return cast(Function, _Compiled(function, targetoptions=options, pipeline_class=HelperCompiler))


def inlined(function: Function) -> Function:
    """A helper that is always merged into its callers: quicker to run, slower to compile."""
    options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": True}
    return cast(Function, _Compiled(function, targetoptions=options, pipeline_class=HelperCompiler))


def load_kernels() -> None:
    """Readies every kernel imported so far, from the cache if it is there."""
    for compiled in _kernels:
        compiled.load()


@lower_cast(types.NestedArray, types.Array)
def _field_as_array(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """An array field of a record is laid out like any array, but Numba lacks the conversion."""
    return value


@intrinsic(prefer_literal=True)
def scratch(_: Any, shape: Any, dtype: Any) -> Any:
    """An uninitialised array on the stack, valid until the calling function returns.

    `shape` is a constant or a tuple of constants.
    """
    extents = list(shape) if isinstance(shape, types.BaseTuple) else [shape]
    if not all(isinstance(extent, types.IntegerLiteral) for extent in extents):
        return None
    sizes = [extent.literal_value for extent in extents]
    array_type = types.Array(dtype.dtype, len(sizes), "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        item = context.get_data_type(array_type.dtype)
        item_size = context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, size=math.prod(sizes))
        data.align = CACHE_LINE
        strides = [item_size * math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        array = context.make_array(array_type)(context, builder)
        populate_array(
            array,
            data=data,
            shape=[cgutils.intp_t(size) for size in sizes],
            strides=[cgutils.intp_t(stride) for stride in strides],
            itemsize=item_size,
            meminfo=None,
        )
        return array._getvalue()

    return array_type(shape, dtype), generate


@intrinsic
def as_float(_: Any, word: Any) -> Any:
    """The float that has the bits of a 64-bit integer."""
    return types.float64(types.int64), lambda _, b, __, args: b.bitcast(args[0], ir.DoubleType())


@intrinsic
def as_word(_: Any, value: Any) -> Any:
    """The 64-bit integer that has the bits of a float."""
    return types.int64(types.float64), lambda _, b, __, args: b.bitcast(args[0], ir.IntType(64))


@intrinsic
def move_words(_: Any, source: Any, start: Any, target: Any, at: Any, count: Any) -> Any:
    """Copies `count` items between arrays, which may overlap. Far quicker than a short loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        ends = []
        for place in (2, 0):
            array = context.make_array(signature.args[place])(context, builder, args[place])
            ends.append(builder.gep(array.data, [args[place + 1]]))
            if context.enable_boundscheck:
                last = builder.add(args[place + 1], args[4])
                cgutils.do_boundscheck(
                    context, builder, last, builder.add(array.nitems, last.type(1))
                )
        cgutils.raw_memmove(builder, *ends, args[4], 8)

    return types.void(source, types.int64, target, types.int64, types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Starts to bring an element of a flat array into the cache."""

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        data = context.make_array(array)(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        hints = [cgutils.int32_t(hint) for hint in (0, 3, 1)]  # read, keep close, data
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * len(hints)])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, *hints])

    return types.void(array, types.int64), generate


def aligned(rows: int, columns: int) -> np.ndarray:
    """A table of zeros that starts on a cache line, where vector loads are fastest."""
    spare = np.zeros(rows * columns + CACHE_LINE // 8)
    start = -spare.ctypes.data % CACHE_LINE // 8
    return spare[start : start + rows * columns].reshape(rows, columns)
