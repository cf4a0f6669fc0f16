"""Arithmetic on many rows at once.

A function of `Lanes` is plain Python that runs once, while a kernel compiles, and emits LLVM
vector instructions. LLVM splits them to fit whatever registers the machine has.
"""

from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from islands_engine.jit.kernels import helper

WIDTH = 16  # rows are always padded to a multiple of this
FLOAT_BYTES = 8

_WORD = ir.IntType(64)
_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.DoubleType(), WIDTH)
_WORDS = ir.VectorType(_WORD, WIDTH)


def _binary(on_floats: str, on_words: str = "", swap: bool = False) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: "Lanes | float") -> "Lanes":
        operands = [self.value, self.like(other).value][:: -1 if swap else 1]
        name = on_floats if self.value.type == _FLOATS else on_words
        return Lanes(self.builder, getattr(self.builder, name)(*operands))

    return method


def _comparison(sign: str) -> Callable[..., "Lanes"]:
    def method(self: "Lanes", other: "Lanes | float") -> "Lanes":
        compare = self.builder.fcmp_ordered
        return Lanes(self.builder, compare(sign, self.value, self.like(other).value))

    return method


class Lanes:
    """`WIDTH` floats, 64-bit words or truth values. A comparison with NaN is false."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    __add__ = __radd__ = _binary("fadd", "add")
    __mul__ = __rmul__ = _binary("fmul")
    __sub__, __rsub__ = _binary("fsub", "sub"), _binary("fsub", "sub", swap=True)
    __truediv__, __rtruediv__ = _binary("fdiv"), _binary("fdiv", swap=True)
    __and__, __or__, __xor__ = _binary("", "and_"), _binary("", "or_"), _binary("", "xor")
    __lshift__, __rshift__ = _binary("", "shl"), _binary("", "ashr")
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("<", "<=", ">", ">="))
    equals = _comparison("==")

    def __neg__(self) -> "Lanes":
        return Lanes(self.builder, self.builder.fneg(self.value))

    def __invert__(self) -> "Lanes":
        return self ^ 1

    def __abs__(self) -> "Lanes":
        return self.call("fabs")

    def like(self, other: "Lanes | float") -> "Lanes":
        if isinstance(other, Lanes):
            return other
        return Lanes(self.builder, ir.Constant(self.value.type, [other] * WIDTH))

    def call(self, name: str, *others: "Lanes | float") -> "Lanes":
        """One of LLVM's own functions of floats, such as `sqrt` or `fma`."""
        operands = [self.value, *(self.like(other).value for other in others)]
        signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(operands))
        full_name = f"llvm.{name}.v{WIDTH}f64"
        function = cgutils.get_or_insert_function(self.builder.module, signature, full_name)
        return Lanes(self.builder, self.builder.call(function, operands))

    def each(self, function: str | int, *others: "Lanes") -> "Lanes":
        """Lane by lane: a function of floats, by its name in the C library or by its address."""
        builder, operands = self.builder, [self, *others]
        signature = ir.FunctionType(ir.DoubleType(), [ir.DoubleType()] * len(operands))
        if isinstance(function, str):
            callee = cgutils.get_or_insert_function(builder.module, signature, function)
        else:
            callee = builder.inttoptr(_WORD(function), signature.as_pointer())
        result = cgutils.alloca_once(builder, _FLOATS)
        with cgutils.for_range(builder, _INDEX(WIDTH)) as loop:
            floats = [builder.extract_element(each.value, loop.index) for each in operands]
            slot = builder.gep(builder.bitcast(result, floats[0].type.as_pointer()), [loop.index])
            builder.store(builder.call(callee, floats), slot)
        return Lanes(builder, builder.load(result))

    def times_plus(self, factor: "Lanes | float", addend: "Lanes | float") -> "Lanes":
        return self.call("fmuladd", factor, addend)

    def bits(self) -> "Lanes":
        """Floats as words, or words as floats."""
        other = _WORDS if self.value.type == _FLOATS else _FLOATS
        return Lanes(self.builder, self.builder.bitcast(self.value, other))

    def has_bit(self, bit: int) -> "Lanes":
        masked = (self & 1 << bit).value
        return Lanes(self.builder, self.builder.icmp_signed("!=", masked, self.like(0).value))

    def pick(self, if_true: "Lanes | float", if_false: "Lanes | float") -> "Lanes":
        floats = Lanes(self.builder, ir.Constant(_FLOATS, None))
        choices = (floats.like(choice).value for choice in (if_true, if_false))
        return Lanes(self.builder, self.builder.select(self.value, *choices))

    def if_any(self, then: Callable[[], "Lanes"], otherwise: Callable[[], "Lanes"]) -> "Lanes":
        """A real branch: `then` if any lane is true."""
        builder, outcomes = self.builder, []
        flags = builder.bitcast(self.value, ir.IntType(WIDTH))
        with builder.if_else(cgutils.is_not_null(builder, flags)) as arms:
            for arm, compute in zip(arms, (then, otherwise), strict=True):
                with arm:
                    outcomes.append((compute().value, builder.block))
        merged = builder.phi(_FLOATS)
        for outcome in outcomes:
            merged.add_incoming(*outcome)
        return Lanes(builder, merged)


class Rows:
    """The loop over a block of rows, `WIDTH` at a time. There is at least one step."""

    def __init__(self, builder: Any, count: Any) -> None:
        self.builder, self.end = builder, builder.mul(count, _WORD(FLOAT_BYTES))

    def __enter__(self) -> "Rows":
        builder, before = self.builder, self.builder.block
        self.body = builder.append_basic_block()
        builder.branch(self.body)
        builder.position_at_end(self.body)
        self.offset = builder.phi(_WORD)
        self.offset.add_incoming(_WORD(0), before)
        return self

    def __exit__(self, *_: Any) -> None:
        builder, after = self.builder, self.builder.append_basic_block()
        following = builder.add(self.offset, _WORD(WIDTH * FLOAT_BYTES))
        self.offset.add_incoming(following, builder.block)
        branch = builder.cbranch(builder.icmp_signed("<", following, self.end), self.body, after)
        # The lanes are unrolling enough; more only lengthens the compiling.
        module = builder.module
        hint = module.add_metadata([ir.MetaDataString(module, "llvm.loop.unroll.disable")])
        loop = ir.MDValue(module, [hint], name=str(len(module.metadata)))
        loop.operands = (loop, hint)
        branch.set_metadata("llvm.loop", loop)
        builder.position_at_end(after)

    def _pointer(self, address: Any, step: Any = None) -> Any:
        offset = self.offset if step is None else self.builder.and_(self.offset, step)
        return self.builder.inttoptr(self.builder.add(address, offset), _FLOATS.as_pointer())

    def load(self, address: Any, step: Any = None) -> Lanes:
        """A `step` of 0 reads the same lanes every time, as for a constant; -1 moves on."""
        return Lanes(self.builder, self.builder.load(self._pointer(address, step), align=8))

    def store(self, address: Any, lanes: Lanes) -> None:
        self.builder.store(lanes.value, self._pointer(address), align=8)


def _address(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if not isinstance(kind, types.Array):
        return value
    return builder.ptrtoint(context.make_array(kind)(context, builder, value).data, _WORD)


def _shuffle(builder: Any, vector: Any, order: Sequence[int]) -> Any:
    indices = ir.Constant(ir.VectorType(_INDEX, len(order)), list(order))
    return builder.shuffle_vector(vector, vector, indices)


def _operands(context: Any, rows: Rows, kinds: Any, packed: Any) -> list[Lanes]:
    """An array or an address gives its rows, and a float gives itself in every lane."""
    builder, operands = rows.builder, []
    for kind, value in zip(kinds, cgutils.unpack_tuple(builder, packed), strict=True):
        if isinstance(kind, types.Float):
            first = builder.insert_element(ir.Constant(_FLOATS, None), value, _INDEX(0))
            operands.append(Lanes(builder, _shuffle(builder, first, [0] * WIDTH)))
        else:
            operands.append(rows.load(_address(context, builder, kind, value)))
    return operands


@intrinsic
def address_of(_: Any, array: Any) -> Any:
    return types.int64(array), lambda c, b, signature, args: _address(c, b, array, args[0])


def lanewise(function: Callable[..., Lanes]) -> Any:
    """Makes `f(out, rows, *operands)` for compiled code: it stores the function's values."""

    def typer(_: Any, out: Any, count: Any, *operands: Any) -> Any:
        kinds = types.StarArgTuple.from_types(operands)

        def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
            with Rows(builder, args[1]) as rows:
                values = function(*_operands(context, rows, operands, args[2]))
                rows.store(_address(context, builder, out, args[0]), values)

        return types.void(out, types.int64, kinds), generate

    return intrinsic(typer)


def lanesum(function: Callable[..., Lanes]) -> Any:
    """Makes `f(rows, *operands)`: it folds `function(total, *operands)` and adds up the lanes."""

    def typer(_: Any, count: Any, *operands: Any) -> Any:
        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            running = cgutils.alloca_once_value(builder, ir.Constant(_FLOATS, None))
            with Rows(builder, args[0]) as rows:
                lanes = _operands(context, rows, operands, args[1])
                total = function(Lanes(builder, builder.load(running)), *lanes).value
                builder.store(total, running)
            while (half := total.type.count // 2) >= 1:
                parts = (_shuffle(builder, total, range(at, at + half)) for at in (0, half))
                total = builder.fadd(*parts)
            return builder.extract_element(total, _INDEX(0))

        return types.float64(types.int64, types.StarArgTuple.from_types(operands)), generate

    return intrinsic(typer)


@helper
def padded(count: int) -> int:
    """The next multiple of `WIDTH`."""
    return (count + WIDTH - 1) // WIDTH * WIDTH


def larger(a: Lanes, b: Lanes | float) -> Lanes:
    """`b` where either is NaN."""
    return (a > b).pick(a, b)


dot = lanesum(lambda total, a, b: a.times_plus(b, total))
assign = lanewise(lambda a: a)
multiply = lanewise(lambda a, b: a * b)
add_multiple = lanewise(lambda a, factor, b: factor.times_plus(b, a))
divide = lanewise(lambda a, b: a / b)
finite_or_zero = lanewise(lambda a: (abs(a) < 1e150).pick(a, 0))
count_negative = lanesum(lambda total, a: total + (a < 0).pick(1, 0))
