"""Every operator, each in one record. Outside its domain an operator gives NaN."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from islands_engine.jit import elementary as lanes
from islands_engine.jit.lanes import Lanes

# How tightly infix text binds.
SUM, PRODUCT, SIGN, POWER, ATOM = range(5)


class Operator(NamedTuple):
    name: str  # in settings and, unless it has a symbol, in text
    value: Callable[..., Lanes]
    # One for each argument: the derivative, from the arguments and then the value.
    slopes: tuple[Callable[..., Lanes | float], ...]
    symbol: str = ""
    binding: int = ATOM
    commonness: float = 1  # its odds in the terms that the default search proposes
    is_arithmetic: bool = False  # a sum, a product or a power; any other is a function
    is_periodic: bool = False
    is_scale_free: bool = False  # scaling its argument only scales or shifts its value
    keeps_zero: bool = False  # it is zero where its first argument is
    size: int = 1  # what it adds to a formula's size
    parity: int = 0  # 1 if it is even, -1 if it is odd
    # The powers of its arguments' units in its own. With none, it takes and gives pure numbers.
    units: tuple[float, ...] = ()
    # How exports write it, where that is not by its name or symbol: the name of another function
    # of that language, or an expression in the arguments `a` and `b`.
    numpy: str = ""
    c: str = ""
    sympy: str = ""
    latex: str = ""  # with #1 and #2 for the arguments
    definition: Any = None  # of the user's own, if it is a formula: an Expression in `a` and `b`

    @property
    def arity(self) -> int:
        return len(self.slopes)


ALIKE = (0.5, 0.5)  # as `units`: both arguments must have the same


def _zero(*_: Lanes) -> float:
    return 0


def _protected(divisor: Lanes, value: Lanes, at_zero: float) -> Lanes:
    return divisor.equals(0).pick(at_zero, value)


_arithmetic = functools.partial(Operator, is_arithmetic=True)
_product = functools.partial(_arithmetic, keeps_zero=True)

# A stored formula names operators by their place here, so new ones go at the end.
OPERATORS = (
    _arithmetic("add", lambda a, b: a + b, (lambda *_: 1, lambda *_: 1), "+", SUM, 3, units=ALIKE),
    _arithmetic("sub", lambda a, b: a - b, (lambda *_: 1, lambda *_: -1), "-", SUM, 4, units=ALIKE),
    _product(
        "mul",
        lambda a, b: a * b,
        (lambda a, b, y: b, lambda a, b, y: a),
        "*",
        PRODUCT,
        14,
        units=(1, 1),
    ),
    _product(
        "div",
        lambda a, b: a / b,
        (lambda a, b, y: 1 / b, lambda a, b, y: -y / b),
        "/",
        PRODUCT,
        12,
        units=(1, -1),
    ),
    _product(
        "pow",
        lanes.power,
        (lambda a, b, y: b * y / a, lambda a, b, y: y * lanes.log(abs(a))),
        "**",
        POWER,
        0.5,
        c="pow",
    ),
    _arithmetic(
        "pdiv",
        lambda a, b: _protected(b, a / b, 1),
        (lambda a, b, y: _protected(b, 1 / b, 0), lambda a, b, y: _protected(b, -y / b, 0)),
        units=(1, -1),
        numpy="np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))",
        c="b == 0 ? 1 : a / b",
        sympy="Piecewise((1, Eq(b, 0)), (a / b, True))",
        latex=r"\mathrm{pdiv}\left(#1, #2\right)",
    ),
    _product("neg", lambda a: -a, (lambda *_: -1,), "-", SIGN, units=(1,)),
    _product(
        "square",
        lambda a: a * a,
        (lambda a, y: a + a,),
        "**2",
        POWER,
        6,
        is_scale_free=True,
        size=2,
        units=(2,),
        c="a * a",
        sympy="a**2",
    ),
    _product(
        "sqrt",
        lanes.sqrt,
        (lambda a, y: 0.5 / y,),
        commonness=1.5,
        is_scale_free=True,
        units=(0.5,),
        latex=r"\sqrt{#1}",
    ),
    Operator("exp", lanes.exp, (lambda a, y: y,), commonness=3),
    Operator(
        "log",
        lanes.log,
        (lambda a, y: 1 / a,),
        commonness=1.5,
        is_scale_free=True,
        latex=r"\ln\left(#1\right)",
    ),
    Operator(
        "sin", lanes.sin, (lambda a, y: lanes.cos(a),), commonness=2.5, is_periodic=True, parity=-1
    ),
    Operator(
        "cos", lanes.cos, (lambda a, y: -lanes.sin(a),), commonness=2.5, is_periodic=True, parity=1
    ),
    Operator("tanh", lanes.tanh, (lambda a, y: 1 - y * y,), commonness=0.5, parity=-1),
    Operator(
        "arcsin",
        lanes.arcsin,
        (lambda a, y: 1 / lanes.sqrt(1 - a * a),),
        commonness=0.3,
        parity=-1,
        c="asin",
        sympy="asin",
    ),
    Operator(
        "arctan",
        lanes.arctan,
        (lambda a, y: 1 / (1 + a * a),),
        commonness=0.3,
        parity=-1,
        c="atan",
        sympy="atan",
    ),
    Operator(
        "abs",
        abs,
        (lambda a, y: a.like(1).call("copysign", a),),
        commonness=0.3,
        is_scale_free=True,
        keeps_zero=True,
        parity=1,
        units=(1,),
        c="fabs",
        sympy="Abs",
        latex=r"\left|#1\right|",
    ),
    Operator("tan", lanes.tan, (lambda a, y: 1 + y * y,), is_periodic=True, parity=-1),
    Operator(
        "arccos", lanes.arccos, (lambda a, y: -1 / lanes.sqrt(1 - a * a),), c="acos", sympy="acos"
    ),
    Operator(
        "sinh",
        lambda a: lanes.tanh(a) * lanes.cosh(a),
        (lambda a, y: lanes.sqrt(1 + y * y),),
        parity=-1,
    ),
    Operator("cosh", lanes.cosh, (lambda a, y: y * lanes.tanh(a),), parity=1),
    Operator(
        "arcsinh",
        lambda a: a.each("asinh"),
        (lambda a, y: 1 / lanes.sqrt(1 + a * a),),
        parity=-1,
        c="asinh",
        sympy="asinh",
    ),
    Operator(
        "erf",
        lambda a: a.each("erf"),
        (lambda a, y: 2 / math.sqrt(math.pi) * lanes.exp(-a * a),),
        parity=-1,
        numpy="np.vectorize(math.erf, [float])(a)",
    ),
    _product(
        "cube",
        lambda a: a * a * a,
        (lambda a, y: 3 * a * a,),
        "**3",
        POWER,
        size=2,
        units=(3,),
        c="a * a * a",
        sympy="a**3",
    ),
    Operator(
        "cbrt",
        lambda a: a.each("cbrt"),
        (lambda a, y: y / (3 * a),),
        parity=-1,
        units=(1 / 3,),
        sympy="sign(a) * Abs(a)**Rational(1, 3)",
        latex=r"\sqrt[3]{#1}",
    ),
    Operator(
        "log10",
        lambda a: lanes.log(a) / math.log(10),
        (lambda a, y: 1 / math.log(10) / a,),
        sympy="log(a, 10)",
        latex=r"\log_{10}\left(#1\right)",
    ),
    Operator(
        "minimum",
        lambda a, b: (a < b).pick(a, (a >= b).pick(b, math.nan)),
        (lambda a, b, y: (a < b).pick(1, 0), lambda a, b, y: (a < b).pick(0, 1)),
        units=ALIKE,
        c="a < b ? a : a >= b ? b : NAN",
        sympy="Min",
        latex=r"\min\left(#1, #2\right)",
    ),
    Operator(
        "maximum",
        lambda a, b: (a > b).pick(a, (a <= b).pick(b, math.nan)),
        (lambda a, b, y: (a > b).pick(1, 0), lambda a, b, y: (a > b).pick(0, 1)),
        units=ALIKE,
        c="a > b ? a : a <= b ? b : NAN",
        sympy="Max",
        latex=r"\max\left(#1, #2\right)",
    ),
    Operator(
        "sign", lanes.sign, (_zero,), parity=-1, units=(0,), c="a > 0 ? 1 : a < 0 ? -1 : fabs(a)"
    ),
    Operator(
        "step",
        lambda a: (a > 0).pick(1, (a <= 0).pick(0, a)),
        (_zero,),
        units=(0,),
        numpy="np.heaviside(a, 0)",
        c="a > 0 ? 1 : a <= 0 ? 0 : a",
        sympy="Heaviside(a, 0)",
    ),
    Operator(
        "logistic",
        lanes.logistic,
        (lambda a, y: y * (1 - y),),
        numpy="1 / (1 + np.exp(-a))",
        c="1 / (1 + exp(-a))",
        sympy="1 / (1 + exp(-a))",
    ),
)
CODES = {operator.name: code for code, operator in enumerate(OPERATORS)}
OTHER_NAMES = {
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh")},
    **{"ln": "log", "min": "minimum", "max": "maximum"},
}

# The codes after the table. The marks belong to templates, and are never printed: JOIN holds two
# outputs together, PART stands over a tree that evolves, and FIXED over a number of the template.
JOIN, PART, FIXED = 37, 38, 39
_PASS = _product("", lambda a: a, (lambda *_: 1,), size=0, units=(1,))
MARKS = {JOIN: _arithmetic("", lambda a, b: a, (_zero, _zero), size=0), PART: _PASS, FIXED: _PASS}
BUILT_IN = dict(enumerate(OPERATORS)) | MARKS
# Each custom operator has two codes, for one argument and for two.
FIRST_CUSTOM, CUSTOM_LOSS, CODE_COUNT = 40, 60, 64
CUSTOM_COMMONNESS = 2.5  # one that was written is likely to be wanted
_CUSTOM = [Operator("", _PASS.value, (_zero,) * n, commonness=CUSTOM_COMMONNESS) for n in (1, 2)]
# What is known of each code before a run has said what its custom operators are.
BY_CODE = [
    BUILT_IN.get(code, _CUSTOM[code % 2 or code == CUSTOM_LOSS]) for code in range(CUSTOM_LOSS + 1)
]


def codes_where(has_trait: Callable[[Operator], object]) -> int:
    """A set of operators, for compiled code: bit i stands for code i."""
    return sum(1 << code for code, operator in enumerate(BY_CODE) if has_trait(operator))


BINARY = codes_where(lambda operator: operator.arity == 2)
FUNCTION = codes_where(lambda operator: not operator.is_arithmetic)
SCALE_FREE = codes_where(lambda operator: operator.is_scale_free)
KEEPS_ZERO = codes_where(lambda operator: operator.keeps_zero)
SPELT_LONG = codes_where(lambda operator: operator.size == 2)
UNWRITTEN = codes_where(lambda operator: not operator.size)
EVEN = codes_where(lambda operator: operator.parity > 0)
ODD = codes_where(lambda operator: operator.parity < 0)

# The operators that the algebra knows.
ADD, SUB, MUL, DIV, POW, PDIV = (
    CODES[name] for name in ("add", "sub", "mul", "div", "pow", "pdiv")
)
NEG, SQUARE, CUBE, SQRT, EXP, LOG, ABS = (
    CODES[name] for name in ("neg", "square", "cube", "sqrt", "exp", "log", "abs")
)
