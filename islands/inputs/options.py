"""What a user says about a problem, and what a kind of program reads from that."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, NamedTuple, TypeVar

from islands.inputs.pairs import Pairs

Data = TypeVar("Data")
Names = str | Sequence[str] | None


@dataclass(frozen=True, eq=False)
class Options:
    """Each means what the option of that name does in `islands run`."""

    problem: Any = None
    _: KW_ONLY
    target: str | None = None
    columns: Names = None
    exclude: Names = None
    test: Any = None
    weights: str | None = None
    sigma: str | None = None
    units: Pairs = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    missing: str | float | Sequence[str | float] | None = None
    formula: str | None = None
    range: str | Sequence[str] = ()
    fitness: str | Callable[..., Any] | None = None
    variables: Names = None
    stop_at: float | str | None = None
    seed: int | None = None
    recipe: str | None = None
    operators: str | Sequence[str | Callable[..., float]] | None = None
    max_size: int | None = None
    max_constants: int | None = None
    form: str | None = None
    rising: Names = None
    falling: Names = None
    guess: str | Sequence[str] = ()
    loss: str | Callable[..., float] | None = None
    set: Mapping[str, Any] | None = None
    config: str | os.PathLike[str] | None = None


class Source(NamedTuple, Generic[Data]):
    """A problem that has been read."""

    name: str  # for its run directory
    data: Data
    notes: Sequence[str] = ()  # what was read, and what was left out


def several(given: Names) -> list[str]:
    """The values of an option that may be repeated."""
    return [given] if isinstance(given, str) else list(() if given is None else given)
