"""A yes/no target: any two values, which become 0 and 1."""

import numpy as np

from islands.inputs.columns.roles import TARGET_SHARE
from islands.inputs.table import Column, Table
from islands.inputs.table.cells import is_missing
from islands_engine.errors import InputError, unknown

_YES = {"yes", "y", "true", "t", "on", "positive", "pos", "pass", "present", "success"}
_NO = {"no", "n", "false", "f", "off", "negative", "neg", "fail", "absent", "failure"}

Class = float | str


def with_classes(
    table: Table, target: str | None, barred: set[int]
) -> tuple[Table, str, list[Class]]:
    """The table with its target as 0 and 1, the target's heading, and what those stand for.

    By default the target is the last column that has two values and is not `barred`; one that
    is nearly empty is the last resort.
    """
    headings = [column.heading for column in table.columns]
    if target is not None and target not in headings:
        raise unknown("column", target, headings)
    found = []
    for place, column in reversed(list(enumerate(table.columns))):
        if column.heading != target if target is not None else place in barred:
            continue
        if len(classes := _classes(column)) == 2:
            found.append((place, encoded := encode(column, classes), classes))
            if np.isfinite(encoded.numbers()).mean() >= TARGET_SHARE:
                del found[:-1]
                break
        elif target is not None:
            raise InputError(
                f"the logistic loss needs a target with 2 values, and {target!r}"
                f" has {len(classes):,}"
            )
    if not found:
        raise InputError("the logistic loss needs a target with 2 values, and no column has just 2")
    place, encoded, classes = found[0]
    columns = [*table.columns[:place], encoded, *table.columns[place + 1 :]]
    return table._replace(columns=columns), encoded.heading, classes


def encode(column: Column, classes: list[Class]) -> Column:
    cells = _cells(column)
    values = np.full(len(cells), np.nan)
    for number, name in enumerate(classes):
        values[cells == name] = number
    if strays := [each for each in _classes(column) if each not in classes]:
        raise InputError(
            f"{column.heading!r} holds {_shown(strays[0])}, which is neither"
            f" {_shown(classes[0])} nor {_shown(classes[1])}"
        )
    return Column(column.heading, values)


def classes_note(target: str, classes: list[Class]) -> str:
    no, yes = map(_shown, classes)
    return f"In {target}, {no} counts as 0 and {yes} as 1; a formula is the probability of {yes}"


def _shown(name: Class) -> str:
    return repr(name[:40]) if isinstance(name, str) else f"{name:g}"


def _cells(column: Column) -> np.ndarray:
    if column.values is not None:
        return column.values
    return np.array([str(cell).strip().casefold() for cell in column.text], object)


def _classes(column: Column) -> list[Class]:
    """Its values, with the one for "no" first: by meaning, or else in order."""
    cells = _cells(column)
    if column.values is not None:
        return np.unique(cells[np.isfinite(cells)]).tolist()
    words = [word for word in set(cells) if not is_missing(word)]
    return sorted(words, key=lambda word: ((word in _YES) - (word in _NO), word))
