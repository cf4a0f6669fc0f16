"""Finds the columns that a name stands for."""

import bisect
from collections.abc import Iterable, Sequence

from islands.inputs.columns.roles import listed, places_by_heading
from islands.inputs.columns.spellings import spellings
from islands.inputs.table import Column, Table
from islands_engine.errors import InputError


def match(table: Table, inputs: Sequence[str], target: str, places: Iterable[int]) -> list[Column]:
    """Another table's columns for some of a run's inputs, or for its target, which comes last.

    Columns that share a heading are matched in order, if there are as many as before.
    """
    headings, places = [*inputs, target], list(places)
    used = places_by_heading(headings)
    present = places_by_heading(_as_in_run([c.heading for c in table.columns], headings))
    if missing := [headings[place] for place in places if headings[place] not in present]:
        raise InputError(
            f"the table lacks {', '.join(map(repr, missing))}, which the run used;"
            f" its columns are {listed([column.heading for column in table.columns])}"
        )
    columns = []
    for place in places:
        heading = headings[place]
        alike, before = present[heading], used[heading]
        needed = len(before) - (place < len(inputs) and heading == target)
        if len(alike) not in (needed, len(before)):
            raise InputError(
                f"the table has {len(alike)} columns named {heading!r}, and the run used {needed}"
            )
        column = table.columns[alike[bisect.bisect_left(before, place)]]
        columns.append(column._replace(heading=heading))
    return columns


def _as_in_run(given: list[str], headings: list[str]) -> list[str]:
    """The table's headings as the run has them. `t` is `t (s)`, but `t (ms)` is not."""
    absent = set(headings) - set(given)
    meant = {name: headings[place] for name, place in spellings(headings).items()}
    meant |= {given[place]: name for name, place in spellings(given).items() if name in absent}
    return [meant[n] if n not in headings and meant.get(n) in absent else n for n in given]
