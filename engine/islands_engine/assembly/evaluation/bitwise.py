"""Operations on bits that the processor has and Numba lacks."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

BLOCK = 64  # bytes compared at once


@intrinsic
def ones(_: Any, word: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def unequal(_: Any, left: Any, right: Any, start: Any) -> Any:
    """A bit for each of the `BLOCK` bytes from `start` at which two arrays differ."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = ir.VectorType(ir.IntType(8), BLOCK)
        blocks = []
        for array_type, array in zip(signature.args, args[:2], strict=False):
            data = context.make_array(array_type)(context, builder, array).data
            first = builder.bitcast(builder.gep(data, [args[2]]), block.as_pointer())
            blocks.append(builder.load(first, align=1))
        return builder.bitcast(builder.icmp_unsigned("!=", *blocks), ir.IntType(BLOCK))

    return types.int64(left, right, types.int64), generate
