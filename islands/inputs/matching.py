"""Finds the columns that a name stands for."""

from collections.abc import Iterable, Sequence

from engine.errors import InputError
from islands.inputs.roles import listed
from islands.inputs.table import Column, Table


def match(table: Table, inputs: Sequence[str], target: str, places: Iterable[int]) -> list[Column]:
    """Another table's columns for some of a run's inputs, or for its target, which comes last.

    Columns that share a heading are matched in order, if there are as many as before.
    """
    headings, places = [*inputs, target], list(places)
    present = [column.heading for column in table.columns]
    if missing := [headings[place] for place in places if headings[place] not in present]:
        raise InputError(
            f"the table lacks {', '.join(map(repr, missing))}, which the run used;"
            f" its columns are {listed(present)}"
        )
    columns = []
    for place in places:
        heading = headings[place]
        alike = [column for column in table.columns if column.heading == heading]
        needed = (inputs if place < len(inputs) else headings).count(heading)
        if len(alike) not in (needed, headings.count(heading)):
            raise InputError(
                f"the table has {len(alike)} columns named {heading!r}, and the run used {needed}"
            )
        columns.append(alike[headings[:place].count(heading)])
    return columns
