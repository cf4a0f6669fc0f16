"""The problems that need no file."""

from typing import NamedTuple

from islands.inputs.builtin_exercises import EXERCISES


class KnownFormula(NamedTuple):
    formula: str
    range: str


FORMULAS = {
    "quadratic": KnownFormula("x**2 - x - 2", "x=-3:3:0.5"),
    "cubic": KnownFormula("x**3/4 + 3*x**2/4 - 3*x/2 - 2", "x=-3:3:0.5"),
    "hello-polynomial": KnownFormula("x**2 + x + 1", "x=-1:1:0.1"),
}


def catalogue() -> dict[str, str]:
    """What each built-in problem is."""
    formulas = {name: f"{known.formula}, for {known.range}" for name, known in FORMULAS.items()}
    return formulas | {name: f"machine code: {one.meaning}" for name, one in EXERCISES.items()}
