"""What compiled code needs and Numba lacks: arrays on the stack, and work on raw words."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_cast

from islands_engine.jit.internals import populate_array

CACHE_LINE = 64


@lower_cast(types.NestedArray, types.Array)
def _field_as_array(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    """An array field of a record is laid out like any array, but Numba lacks the conversion."""
    return value


def _array(context: Any, builder: Any, kind: Any, data: Any, shape: list[Any]) -> Any:
    item_size = context.get_abi_sizeof(context.get_data_type(kind.dtype))
    strides = [cgutils.intp_t(item_size)]
    for extent in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], extent))
    array = context.make_array(kind)(context, builder)
    populate_array(array, data, shape, strides, item_size, meminfo=None)
    return array._getvalue()


@intrinsic(prefer_literal=True)
def scratch(_: Any, shape: Any, dtype: Any) -> Any:
    """An uninitialised array on the stack, valid until the calling function returns.

    `shape` is a tuple of constants, or any whole number. One that is no constant takes more of the
    stack each time, so do not ask for it in a loop.
    """
    extents = list(shape) if isinstance(shape, types.BaseTuple) else [shape]
    is_constant = all(isinstance(extent, types.IntegerLiteral) for extent in extents)
    if not (is_constant or shape == types.int64):
        return None
    kind = types.Array(dtype.dtype, len(extents), "C")

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        item = context.get_data_type(kind.dtype)
        if is_constant:
            sizes = [extent.literal_value for extent in extents]
            data = cgutils.alloca_once(builder, item, size=math.prod(sizes))
            lengths = [cgutils.intp_t(size) for size in sizes]
        else:
            data, lengths = builder.alloca(item, size=args[0]), [args[0]]
        data.align = CACHE_LINE
        return _array(context, builder, kind, data, lengths)

    return kind(shape, dtype), generate


@intrinsic
def as_square(_: Any, flat: Any, side: Any) -> Any:
    """The start of a flat array, as a square table."""
    kind = types.Array(flat.dtype, 2, "C")

    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        array = context.make_array(flat)(context, builder, args[0])
        if context.enable_boundscheck:
            last = builder.sub(builder.mul(args[1], args[1]), args[1].type(1))
            cgutils.do_boundscheck(context, builder, last, array.nitems)
        return _array(context, builder, kind, array.data, [args[1], args[1]])

    return kind(flat, types.int64), generate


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
