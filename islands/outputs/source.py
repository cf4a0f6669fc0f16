"""A formula as a function in Python or in C."""

import math
import re
from collections.abc import Callable

from engine.formulas.expression import walk
from engine.formulas.latex import in_ascii
from engine.formulas.operators import OPERATORS, Operator
from engine.formulas.text import Dialect, infix, number
from islands.outputs.formula import Formula

# Keywords of C and C++, and the macros that compilers and the common headers define.
_TAKEN_IN_C = re.compile(
    "alignas|alignof|and_eq|asm|auto|bitand|bitor|bool|case|catch|char|compl|complex|concept|const"
    "|const(?:eval|expr|init)|decltype|default|delete|do|double|enum|errno|explicit|export|extern"
    "|false|float|friend|goto|inline|int|linux|long|math_errhandling|mutable|namespace|new|noexcept"
    "|not_eq|nullptr|operator|or_eq|private|protected|public|register|requires|restrict|short"
    "|signed|sizeof|static|std(?:in|out|err)|struct|switch|template|this|throw|true|typedef|typeid"
    "|typename|typeof|union|unix|unsigned|using|virtual|void|volatile|xor|xor_eq"
    "|I|EOF|NULL|S?NANF?L?|INFINITY|MAXFLOAT|EDOM|ERANGE|(?:M|FP|MATH|HUGE)_[A-Z0-9]\\w*(?<!_)"
)


def _operators(formula: Formula) -> list[Operator]:
    codes = {node.code for node in walk(formula.expression) if node.children}
    return [OPERATORS[code] for code in sorted(codes)]


def _free(wishes: list[str], is_taken: Callable[[str], object]) -> list[str]:
    names: dict[str, None] = {}
    for name in wishes:
        while name in names or is_taken(name):
            name += "_"
        names[name] = None
    return list(names)


def _legend(formula: Formula, names: list[str], mark: str) -> list[str]:
    """`repr` keeps a heading on one line, inside its comment."""
    pairs = zip(names, formula.variables.values(), strict=True)
    return [
        f"{mark} Predicts {formula.target!r}.",
        *(
            f"{mark} {name} is the column {heading!r}."
            for name, heading in pairs
            if name != heading
        ),
    ]


def _is_defined_here(spelling: str) -> bool:
    return bool(spelling) and not spelling.isidentifier()


def _numpy_function(operator: Operator) -> str | None:
    if _is_defined_here(operator.numpy):
        return operator.name
    return None if operator.symbol else f"np.{operator.numpy or operator.name}"


def python(formula: Formula) -> str:
    names = _free(formula.names, "np".__eq__)
    dialect = Dialect(lambda v: "np.pi" if v == math.pi else number(v), _numpy_function)
    body = infix(formula.expression, names, dialect)
    body = body if formula.used else f"np.full(np.shape({names[0]}), {body}, np.float64)"
    lines = ["import numpy as np", "", ""]
    for operator in _operators(formula):
        if _is_defined_here(operator.numpy):
            arguments = ", ".join("ab"[: operator.arity])
            lines += [f"def {operator.name}({arguments}):", f"    return {operator.numpy}", "", ""]
    return "\n".join(
        [
            *lines,
            *_legend(formula, names, "#"),
            f"def formula({', '.join(names)}):",
            *(f"    {names[i]} = np.asarray({names[i]}, np.float64)" for i in formula.used),
            f"    return {body}",
        ]
    )


def _c_function(operator: Operator) -> str | None:
    if operator.c.isidentifier():
        return operator.c
    return None if operator.symbol and not operator.c else operator.name


def c(formula: Formula) -> str:
    operators = _operators(formula)
    functions = {_c_function(operator) for operator in operators}
    wishes = [re.sub("^_", "x_", "".join(map(in_ascii, name))) for name in formula.names]
    names = _free(wishes, lambda name: name in functions or _TAKEN_IN_C.fullmatch(name))
    lines = ["#include <math.h>", ""]
    for operator in operators:
        if _is_defined_here(operator.c):
            arguments = ", ".join(f"double {name}" for name in "ab"[: operator.arity])
            lines += [f"static double {operator.name}({arguments}) {{ return {operator.c}; }}", ""]
    return "\n".join(
        [
            *lines,
            *_legend(formula, names, "//"),
            f"double formula({', '.join(f'double {name}' for name in names)})",
            "{",
            *(f"    (void){name};" for i, name in enumerate(names) if i not in formula.used),
            f"    return {infix(formula.expression, names, Dialect(repr, _c_function))};",
            "}",
        ]
    )
