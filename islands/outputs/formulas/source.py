"""A formula as a function in Python or in C."""

import math
import re
from collections.abc import Callable

from islands.outputs.formulas.formula import Formula
from islands_engine.formulas.evaluation.custom import ARGUMENTS
from islands_engine.formulas.tree.expression import Expression, walk
from islands_engine.formulas.tree.latex import in_ascii
from islands_engine.formulas.tree.operators import CODES, Operator
from islands_engine.formulas.tree.printing import Dialect, infix, number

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


def _operators(expression: Expression) -> list[Operator]:
    """Each comes after those that its definition uses."""
    found: dict[str, Operator] = {}
    for node in sorted(filter(lambda node: node.children, walk(expression)), key=lambda n: n.code):
        inner = _operators(node.custom.definition) if node.custom and node.custom.definition else []
        found |= {operator.name: operator for operator in [*inner, node.operator]}
    return list(found.values())


def _arguments(operator: Operator, prefix: str = "") -> str:
    return ", ".join(prefix + name for name in ARGUMENTS[: operator.arity])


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
    if _is_defined_here(operator.numpy) or operator.name not in CODES:
        return operator.name
    return None if operator.symbol else f"np.{operator.numpy or operator.name}"


_NUMPY = Dialect(lambda value: "np.pi" if value == math.pi else number(value), _numpy_function)


def _in_python(operator: Operator) -> list[str]:
    """What has to be defined for an operator."""
    body = infix(operator.definition, ARGUMENTS, _NUMPY) if operator.definition else operator.numpy
    if operator.definition or _is_defined_here(body):
        return [f"def {operator.name}({_arguments(operator)}):", f"    return {body}", "", ""]
    if operator.name in CODES:
        return []
    return [
        f"# Import your own {operator.name} here.",
        f"{operator.name} = np.vectorize({operator.name}, [float])",
        "",
        "",
    ]


def python(formula: Formula) -> str:
    names = _free(formula.names, ("np", "math").__contains__)
    body = infix(formula.expression, names, _NUMPY)
    body = body if formula.used else f"np.full(np.shape({names[0]}), {body}, np.float64)"
    defined = [line for each in _operators(formula.expression) for line in _in_python(each)]
    lines = ["import math"] * any("math." in line for line in defined)
    lines += ["import numpy as np", "", "", *defined]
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
    if operator.name not in CODES:  # its name may be one that C has taken
        return f"own_{''.join(map(in_ascii, operator.name))}"
    if operator.c.isidentifier():
        return operator.c
    return None if operator.symbol and not operator.c else operator.name


_C = Dialect(repr, _c_function)


def c(formula: Formula) -> str:
    operators = _operators(formula.expression)
    functions = {_c_function(operator) for operator in operators}
    wishes = [re.sub("^_", "x_", "".join(map(in_ascii, name))) for name in formula.names]
    names = _free(wishes, lambda name: name in functions or _TAKEN_IN_C.fullmatch(name))
    lines = ["#include <math.h>", ""]
    for operator in operators:
        head = f"double {_c_function(operator)}({_arguments(operator, 'double ')})"
        body = infix(operator.definition, ARGUMENTS, _C) if operator.definition else operator.c
        if operator.definition or _is_defined_here(body):
            lines += [f"static {head} {{ return {body}; }}", ""]
        elif operator.name not in CODES:
            lines += [f"{head};  // your own, to be linked in", ""]
    return "\n".join(
        [
            *lines,
            *_legend(formula, names, "//"),
            f"double formula({', '.join(f'double {name}' for name in names)})",
            "{",
            *(f"    (void){name};" for i, name in enumerate(names) if i not in formula.used),
            f"    return {infix(formula.expression, names, _C)};",
            "}",
        ]
    )
