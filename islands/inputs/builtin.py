"""The problems that need no file."""

from pathlib import Path
from typing import NamedTuple

from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.text import existing
from islands_engine.errors import InputError, unknown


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


def require_file(path: Path) -> None:
    """A problem that is not built in is a file."""
    if path.is_dir():
        raise InputError(f"{path} is a directory; to carry on a run, use `islands resume`")
    if not (path.suffix or path.exists()):
        raise unknown("problem", str(path), catalogue())
    existing(path)
