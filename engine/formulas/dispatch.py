"""The compiled switch over the table of operators. An operand is an address and a step."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic

from engine.formulas.lanes import Rows
from engine.formulas.operators import OPERATORS

MOVING, STILL = -1, 0  # the steps of a block of rows and of a constant


def _switch(builder: Any, key: Any, count: Any, cases: dict[int, Callable[[Rows], None]]) -> None:
    after = builder.append_basic_block()
    switch = builder.switch(key, after)
    for value, body in cases.items():
        block = builder.append_basic_block()
        switch.add_case(key.type(value), block)
        builder.position_at_end(block)
        with Rows(builder, count) as rows:
            body(rows)
        builder.branch(after)
    builder.position_at_end(after)


@intrinsic
def apply(_: Any, code: Any, rows: Any, out: Any, a: Any, a_step: Any, b: Any, b_step: Any) -> Any:
    """Stores an operator's values at `out`. A unary operator ignores `b`."""

    def generate(_: Any, builder: Any, __: Any, args: Any) -> None:
        code, count, out, *operands = args

        def case(operator: Any) -> Callable[[Rows], None]:
            def body(rows: Rows) -> None:
                inputs = [rows.load(*operands[2 * i : 2 * i + 2]) for i in range(operator.arity)]
                rows.store(out, operator.value(*inputs))

            return body

        _switch(builder, code, count, dict(enumerate(map(case, OPERATORS))))

    return types.void(*[types.int64] * 7), generate


@intrinsic
def chain(_: Any, code: Any, argument: Any, rows: Any, out: Any, given: Any) -> Any:
    """The chain rule: stores `upstream` times an operator's slope in one of its arguments.

    `given` is (upstream, the operator's values and their step, a and its step, b and its step).
    """

    def generate(_: Any, builder: Any, __: Any, args: Any) -> None:
        code, argument, count, out, given = args
        upstream, values, step, *operands = (builder.extract_value(given, i) for i in range(7))

        def case(arity: int, slope: Any) -> Callable[[Rows], None]:
            def body(rows: Rows) -> None:
                inputs = [rows.load(*operands[2 * i : 2 * i + 2]) for i in range(arity)]
                rows.store(out, rows.load(upstream) * slope(*inputs, rows.load(values, step)))

            return body

        cases = {
            2 * index + place: case(operator.arity, slope)
            for index, operator in enumerate(OPERATORS)
            for place, slope in enumerate(operator.slopes)
        }
        _switch(builder, builder.add(builder.add(code, code), argument), count, cases)

    return types.void(*[types.int64] * 4, types.UniTuple(types.int64, 7)), generate
