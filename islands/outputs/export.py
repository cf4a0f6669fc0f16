"""A row of the front in another language."""

from collections.abc import Callable, Mapping
from typing import Any

from islands.outputs import source
from islands.outputs.formula import Formula
from islands_engine.errors import InputError, unknown
from islands_engine.formulas.tree.expression import walk
from islands_engine.formulas.tree.printing import label, sexpr


def _sympy(formula: Formula) -> str:
    from islands.outputs.symbolic import sympy_text

    return sympy_text(formula)


def _dot(formula: Formula) -> str:
    lines = ["digraph formula {", "    ordering=out;"]
    waiting: list[int] = []  # for their parent
    for number, node in enumerate(walk(formula.expression)):
        shape = "ellipse" if node.children else "box"
        lines.append(f'    n{number} [label="{label(node, formula.names)}", shape={shape}];')
        first = len(waiting) - len(node.children)
        lines += [f"    n{number} -> n{child};" for child in waiting[first:]]
        waiting[first:] = [number]
    return "\n".join([*lines, "}"])


_WRITERS: dict[str, Callable[[Formula], str]] = {
    "python": source.python,
    "c": source.c,
    "latex": Formula.latex,
    "sympy": _sympy,
    "sexpr": lambda formula: sexpr(formula.expression, formula.names),
    "dot": _dot,
}


def export(result: Mapping[str, Any], row: Mapping[str, Any], format: str | None) -> str:
    """By default a formula becomes Python, and machine code a listing."""
    if format is not None and format not in (known := [*_WRITERS, "asm"]):
        raise unknown("format", format, known)
    if "variables" not in result and format in (None, "asm"):
        return row["program"]
    if format == "asm":
        raise InputError(f"asm is for machine code; a formula has {', '.join(_WRITERS)}")
    return _WRITERS[format or "python"](Formula.of(result, row))
