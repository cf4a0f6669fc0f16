"""The compiled switches over tables of operators. An operand is an address and a step.

A switch's first argument is the address of another, with the same further arguments, for the codes
that it lacks. So the user's own operators are compiled apart, and the engine only once.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from islands_engine.formulas.tree.operators import BUILT_IN, Operator
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import helper
from islands_engine.jit.lanes import WIDTH, Lanes, Rows, address_of, assign

MOVING, STILL = -1, 0  # the steps of a block of rows and of a constant
_WORD = ir.IntType(64)


def _switch(builder: Any, args: list[Any], cases: Mapping[int, Callable[[Rows], Lanes]]) -> None:
    """`args` start with the other switch, the key, the number of rows and where values go."""
    other, key, count, out = args[:4]
    missing, after = builder.append_basic_block(), builder.append_basic_block()
    switch = builder.switch(key, missing)
    for value, body in cases.items():
        block = builder.append_basic_block()
        switch.add_case(key.type(value), block)
        builder.position_at_end(block)
        with Rows(builder, count) as rows:
            rows.store(out, body(rows))
        builder.branch(after)
    builder.position_at_end(missing)
    with builder.if_else(cgutils.is_null(builder, other)) as (without, with_other):
        with without, Rows(builder, count) as rows:
            rows.store(out, rows.load(out).like(math.nan))
        with with_other:
            kind = ir.FunctionType(ir.VoidType(), [_WORD] * (len(args) - 1))
            builder.call(builder.inttoptr(other, kind.as_pointer()), args[1:])
    builder.branch(after)
    builder.position_at_end(after)


def _load(rows: Rows, operands: list[Any], count: int) -> list[Lanes]:
    return [rows.load(*operands[2 * place : 2 * place + 2]) for place in range(count)]


def _intrinsic(words: int, generate: Callable[[Any, list[Any]], None]) -> Any:
    def typer(_: Any, *arguments: Any) -> Any:
        def lower(context: Any, builder: Any, _: Any, args: Any) -> None:
            generate(builder, cgutils.unpack_tuple(builder, args[0]))

        return types.void(types.StarArgTuple.from_types([types.int64] * words)), lower

    return intrinsic(typer)


def make_apply(functions: Mapping[int, tuple[Callable[..., Lanes], int]]) -> Any:
    """Makes `apply(other, code, rows, out, *three operands)`, from functions and their arities.

    It stores a function's values at `out`. Operands that it has no use for are not read.
    """

    def generate(builder: Any, args: list[Any]) -> None:
        def case(function: Callable[..., Lanes], arity: int) -> Callable[[Rows], Lanes]:
            return lambda rows: function(*_load(rows, args[4:], arity))

        _switch(builder, args, {code: case(*entry) for code, entry in functions.items()})

    return _intrinsic(10, generate)


def make_chain(operators: Mapping[int, Operator]) -> Any:
    """Makes `chain(other, key, rows, out, upstream, *operands)`, which applies the chain rule.

    It stores `upstream` times a slope. The key is twice the operator's code plus the place of the
    argument, and the operands are the operator's own values, `a` and `b`.
    """

    def generate(builder: Any, args: list[Any]) -> None:
        def case(slope: Any, arity: int) -> Callable[[Rows], Lanes]:
            def body(rows: Rows) -> Lanes:
                value, *inputs = _load(rows, args[5:], 1 + arity)
                return rows.load(args[4]) * slope(*inputs, value)

            return body

        cases = {
            2 * code + place: case(slope, operator.arity)
            for code, operator in operators.items()
            for place, slope in enumerate(operator.slopes)
        }
        _switch(builder, args, cases)

    return _intrinsic(11, generate)


apply = make_apply({code: (each.value, each.arity) for code, each in BUILT_IN.items()})
chain = make_chain(BUILT_IN)


@helper
def operate(code: int, a: float, b: float, custom_apply: int) -> float:
    """One operator, on numbers."""
    lanes = scratch((3, WIDTH), np.float64)
    assign(lanes[0], WIDTH, a)
    assign(lanes[1], WIDTH, b)
    operands = address_of(lanes[0]), STILL, address_of(lanes[1]), STILL, 0, 0
    apply(custom_apply, code, 0, address_of(lanes[2]), *operands)
    return lanes[2, 0]
