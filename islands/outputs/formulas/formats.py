"""The formats in which a formula is exported."""

from collections.abc import Callable

from islands.outputs.formulas import source
from islands.outputs.formulas.formula import Formula
from islands_engine.formulas.tree.expression import walk
from islands_engine.formulas.tree.printing import label, sexpr


def _sympy(formula: Formula) -> str:
    from islands.outputs.formulas.symbolic import sympy_text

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


WRITERS: dict[str, Callable[[Formula], str]] = {
    "python": source.python,
    "c": source.c,
    "latex": Formula.latex,
    "sympy": _sympy,
    "sexpr": lambda formula: sexpr(formula.expression, formula.names),
    "dot": _dot,
}
