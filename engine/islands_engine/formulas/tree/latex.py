"""Formulas as LaTeX, in the form in which they are printed."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence

from islands_engine.formulas.tree.expression import Expression
from islands_engine.formulas.tree.nodes import CONSTANT, VARIABLE
from islands_engine.formulas.tree.operators import (
    ADD,
    ATOM,
    DIV,
    MUL,
    NEG,
    POWER,
    PRODUCT,
    SIGN,
    SUB,
    SUM,
)
from islands_engine.formulas.tree.printing import number

# Pi is left out, so that a column of that name never looks like the constant.
_GREEK = set(
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau upsilon"
    " phi chi psi omega Gamma Delta Theta Lambda Xi Sigma Phi Psi Omega".split()
)
_FUNCTIONS = {"exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "arcsin", "arccos", "arctan"}


def in_ascii(letter: str) -> str:
    """`theta` for θ, `e` for é, and `u6e29` for a letter that has no such spelling."""
    if greek := re.match(r"GREEK (SMALL|CAPITAL) LETTER (\w+)$", unicodedata.name(letter, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return name.title() if greek[1] == "CAPITAL" else name
    plain = unicodedata.normalize("NFKD", letter)[0]
    return plain if plain.isascii() else f"u{ord(letter):x}"


def symbols(names: Sequence[str]) -> list[str]:
    """`x1` and `T_in` get subscripts, unless that would make two names look alike."""
    wanted = [_symbol(name) for name in names]
    copies = Counter(wanted)
    return [s if copies[s] == 1 else _upright(n) for n, s in zip(names, wanted, strict=True)]


def _symbol(name: str) -> str:
    parts = re.fullmatch(r"([^\W\d_]+)(?:_([^\W_]+)|(\d+))?_?", name)
    if not parts:
        return _upright(name)
    index = parts[2] or parts[3]
    return _word(parts[1]) + (f"_{{{_word(index)}}}" if index else "")


def _word(word: str) -> str:
    spelt = in_ascii(word) if len(word) == 1 else word
    if spelt in _GREEK:
        return f"{{\\{spelt}}}"
    return word if word.isascii() and (len(word) == 1 or word.isdigit()) else _upright(word)


def _upright(word: str) -> str:
    greek = {letter: in_ascii(letter) for letter in word if in_ascii(letter) in _GREEK}
    spelt = {ord(letter): f"{{\\{name}}}" for letter, name in greek.items()}
    spelt |= {ord("_"): r"\_", ord("π"): "pi"}
    return rf"\mathrm{{{word.translate(spelt)}}}"


def latex(expression: Expression, symbols: Sequence[str], digits: int | None = None) -> str:
    return _latex(expression, symbols, digits)[0]


def _number(value: float, digits: int | None) -> tuple[str, int]:
    if value == math.pi:
        return r"\pi", ATOM
    mantissa, _, exponent = (f"{value:.{digits}g}" if digits else number(value)).partition("e")
    if exponent:
        return rf"{mantissa} \times 10^{{{int(exponent)}}}", PRODUCT
    return mantissa, SIGN if mantissa.startswith("-") else ATOM


def _latex(expression: Expression, symbols: Sequence[str], digits: int | None) -> tuple[str, int]:
    """The text and how tightly it binds."""
    code, children, value = expression[:3]
    if code == VARIABLE:
        return symbols[int(value)], ATOM
    if code == CONSTANT:
        return _number(value, digits)
    parts = [_latex(child, symbols, digits) for child in children]
    (first, binding), (last, _) = parts[0], parts[-1]

    def operand(place: int, least: int, may_have_sign: bool = False) -> str:
        text, own = parts[place]
        bare = own >= least and (may_have_sign or not text.startswith("-"))
        return text if bare else rf"\left({text}\right)"

    if code in (ADD, SUB):
        return f"{first} {expression.operator.symbol} {operand(1, PRODUCT)}", SUM
    if code == MUL:
        right = operand(1, PRODUCT)
        gap = r" \cdot " if re.match(r"\d|\\frac", right) else r"\,"
        return operand(0, PRODUCT, may_have_sign=True) + gap + right, PRODUCT
    if code == DIV:
        sign = "-" * (first.startswith("-") and binding > SUM)
        return rf"{sign}\frac{{{first.removeprefix(sign)}}}{{{last}}}", PRODUCT
    if code == NEG:
        return f"-{operand(0, PRODUCT)}", PRODUCT
    if expression.operator.binding == POWER:
        return f"{operand(0, ATOM)}^{{{expression.operator.symbol[2:] or last}}}", POWER
    name = expression.operator.name
    head = (
        f"\\{name}"
        if name in _FUNCTIONS
        else _upright(name)
        if expression.custom
        else rf"\operatorname{{{name}}}"
    )
    arguments = "#1" if len(parts) == 1 else "#1, #2"
    template = expression.operator.latex or rf"{head}\left({arguments}\right)"
    return template.replace("#1", first).replace("#2", last), POWER
