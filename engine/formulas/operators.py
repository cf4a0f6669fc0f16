"""Every operator, each in one record. Outside its domain an operator gives NaN."""

from collections.abc import Callable
from typing import NamedTuple

from engine.formulas import elementary as lanes
from engine.formulas.lanes import Lanes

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
    parity: int = 0  # 1 if it is even, -1 if it is odd
    # How exports write it, where that is not by its name or symbol: the name of another function
    # of that language, or an expression in the arguments `a` and `b`.
    numpy: str = ""
    c: str = ""
    sympy: str = ""
    latex: str = ""  # with #1 and #2 for the arguments

    @property
    def arity(self) -> int:
        return len(self.slopes)


def _protected(divisor: Lanes, value: Lanes, at_zero: float) -> Lanes:
    return divisor.equals(0).pick(at_zero, value)


# A stored formula names operators by their place here, so new ones go at the end.
OPERATORS = (
    Operator("add", lambda a, b: a + b, (lambda *_: 1, lambda *_: 1), "+", SUM, 3),
    Operator("sub", lambda a, b: a - b, (lambda *_: 1, lambda *_: -1), "-", SUM, 4),
    Operator("mul", lambda a, b: a * b, (lambda a, b, y: b, lambda a, b, y: a), "*", PRODUCT, 14),
    Operator(
        "div", lambda a, b: a / b, (lambda a, b, y: 1 / b, lambda a, b, y: -y / b), "/", PRODUCT, 12
    ),
    Operator(
        "pow",
        lanes.power,
        (lambda a, b, y: b * y / a, lambda a, b, y: y * lanes.log(abs(a))),
        "**",
        POWER,
        0.5,
        c="pow",
    ),
    Operator(
        "pdiv",
        lambda a, b: _protected(b, a / b, 1),
        (lambda a, b, y: _protected(b, 1 / b, 0), lambda a, b, y: _protected(b, -y / b, 0)),
        numpy="np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))",
        c="b == 0 ? 1 : a / b",
        sympy="Piecewise((1, Eq(b, 0)), (a / b, True))",
        latex=r"\mathrm{pdiv}\left(#1, #2\right)",
    ),
    Operator("neg", lambda a: -a, (lambda *_: -1,), "-", SIGN),
    Operator("square", lambda a: a * a, (lambda a, y: a + a,), "**2", POWER, 6, c="a * a"),
    Operator("sqrt", lanes.sqrt, (lambda a, y: 0.5 / y,), commonness=1.5, latex=r"\sqrt{#1}"),
    Operator("exp", lanes.exp, (lambda a, y: y,), commonness=3),
    Operator("log", lanes.log, (lambda a, y: 1 / a,), commonness=1.5, latex=r"\ln\left(#1\right)"),
    Operator("sin", lanes.sin, (lambda a, y: lanes.cos(a),), commonness=2.5, parity=-1),
    Operator("cos", lanes.cos, (lambda a, y: -lanes.sin(a),), commonness=2.5, parity=1),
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
        parity=1,
        c="fabs",
        sympy="Abs",
        latex=r"\left|#1\right|",
    ),
)
CODES = {operator.name: code for code, operator in enumerate(OPERATORS)}
# Bit i is set if operator i takes two arguments.
BINARY = sum(1 << code for code, operator in enumerate(OPERATORS) if operator.arity == 2)
PARITIES = tuple(operator.parity for operator in OPERATORS)

# The operators that the algebra knows.
ADD, SUB, MUL, DIV, POW, PDIV = (
    CODES[name] for name in ("add", "sub", "mul", "div", "pow", "pdiv")
)
NEG, SQUARE, SQRT, EXP, LOG, ABS = (
    CODES[name] for name in ("neg", "square", "sqrt", "exp", "log", "abs")
)
