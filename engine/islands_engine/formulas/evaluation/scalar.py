"""Evaluates a formula at one point, as a simulation must. The operators are those of the lanes."""

import functools
from typing import Annotated, Any, cast

import numba
import numpy as np
from numba import types
from numba.extending import intrinsic

from islands_engine.formulas.evaluation.dispatch import operate
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    MAX_DEPTH,
    VARIABLE,
    arity_of,
    code_of,
    index_of,
    value_of,
)
from islands_engine.formulas.tree.operators import ADD, DIV, MUL, NEG, SQUARE, SUB
from islands_engine.jit.internals import call_address
from islands_engine.jit.intrinsics import as_float, scratch
from islands_engine.jit.kernels import kernel

Packed = Annotated[bytes, numba.typeof(b"")]  # floats, one after another
_ENTRY, _SWITCH, _LENGTH, _FIRST_NODE = range(4)  # the words of a block


def as_block(tree: np.ndarray, custom_apply: int) -> np.ndarray:
    """All that it takes to evaluate a formula that has no references, in one piece of memory."""
    return np.concatenate([(_entry(), custom_apply, len(tree)), tree])


@functools.cache
def _entry() -> int:
    return cast(Any, _value_at_point).address


def emit_call(context: Any, builder: Any, block: Any, point: Any) -> Any:
    """Calls `_value_at_point` by its address, so that the user's code need not link it in."""
    signature = types.float64(types.int64, types.int64)
    entry = builder.load(builder.inttoptr(block, block.type.as_pointer()))
    return call_address(context, builder, entry, signature, [block, point])


@intrinsic
def _word_at(_: Any, address: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        first = builder.inttoptr(args[0], args[0].type.as_pointer())
        return builder.load(builder.gep(first, [args[1]]), align=1)

    return types.int64(types.int64, types.int64), generate


@intrinsic
def _call_on(_: Any, block: Any, packed: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = context.make_helper(builder, packed, args[1]).data
        return emit_call(context, builder, args[0], builder.ptrtoint(data, args[0].type))

    return types.float64(types.int64, packed), generate


@kernel
def _value_at_point(block: int, point: int) -> float:
    """Both are addresses. Plain arithmetic is done here, since whole lanes take longer."""
    stack = scratch(MAX_DEPTH + 1, np.float64)
    top, height = 0.0, np.uint64(0)
    for index in range(_word_at(block, _LENGTH)):
        node = _word_at(block, _FIRST_NODE + index)
        code = code_of(node)
        if code >= CONSTANT:
            stack[height] = top
            height += np.uint64(1)
            top = as_float(_word_at(point, index_of(node))) if code == VARIABLE else value_of(node)
        elif arity_of(node) == 2:
            height -= np.uint64(1)
            if code == MUL:
                top = stack[height] * top
            elif code == ADD:
                top = stack[height] + top
            elif code == SUB:
                top = stack[height] - top
            elif code == DIV:
                top = stack[height] / top
            else:
                top = operate(code, stack[height], top, _word_at(block, _SWITCH))
        elif code == SQUARE:
            top *= top
        else:
            top = -top if code == NEG else operate(code, top, top, _word_at(block, _SWITCH))
    return top


@kernel
def value_at_packed(block: int, point: Packed) -> float:
    return _call_on(block, point)
