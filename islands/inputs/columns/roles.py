"""Chooses a table's target and inputs, and says why the other columns are left out."""

import functools
import re
from collections.abc import Container, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from islands.inputs.columns.spellings import spellings
from islands.inputs.table import Column
from islands_engine.errors import InputError, unknown
from islands_engine.headings import without_units

Names = str | Sequence[str] | None

_ERROR = re.compile(
    r"(?:rel|abs)?(?:err(?:or)?s?(?:bars?)?|unc(?:ert(?:ainty)?)?|sigma|σ|std(?:ev|dev|err)?|fehler|±)"
    r"(?:of|lo|hi|low|high|plus|minus|lower|upper)?"
)
# These mark an uncertainty only over values that look like one: `dy` may as well be a slope.
_HINT = re.compile(r"sd|sem?|sig|delta|[sdeuδ]")
# No quantity is headed like this, so the numbers may have any gaps, as after filtering.
_IDENTIFIER = re.compile(r"(?i:row[ ._]?names?|unnamed: [\d.]+|idx|.*[ ._-]id)|.*[a-z]I[dD]|[Ii]d")
# These must count in ones: `NO` may as well be a gas, and `ID` an inner diameter.
_COUNTER = re.compile(
    r"(?:row|line|rec(?:ord)?|entry|item|case|obs(?:ervation)?|sample|specimen|subject|point|run"
    r"|trial|serial|seq|s[lr]?(?=no)|lfd)?"
    r"(?:n[or]|num(?:ber|mer)?|index|id)?"
)
_LONGEST_HEADING = 80
_LISTED = 12
_GLANCE = 16  # rows, which mostly settle a question about a long column
_UNCERTAINTY, _UNNAMED_OWNER = "the uncertainty of ", "another column"
_ROW_NUMBERS = "row numbers"
# The shares of the rows that a column must fill. A target may well be known for a minority.
_INPUT_SHARE, TARGET_SHARE = 1 / 2, 1 / 4


class Roles(NamedTuple):
    inputs: list[int]
    target: int
    left_out: list[str]
    weights: int | None  # the column of weights or uncertainties
    unused_sigma: str | None  # the heading of one that looks like the target's uncertainty


def assign(
    table: list[Column],
    target: str | None,
    columns: Names,
    exclude: Names,
    weights: str | None,
    with_units: Container[int] = (),
) -> Roles:
    """A constant column says nothing, unless it has units."""
    inputs, excluded = find(table, columns), set(find(table, exclude, numeric=False))
    goals, weighing = _only(table, target), _only(table, weights)
    if set(weighing) & {*goals, *inputs}:
        raise InputError(f"{weights!r} weighs the rows, so it cannot be the target or an input")
    reasons = _unfit(table) | dict.fromkeys(excluded, "excluded")
    offered = sorted(set(range(len(table))) - {*reasons, *weighing})
    goals = goals or sorted(set(offered) - set(inputs))
    if not goals:
        raise InputError(f"no column of numbers is left to be the target{_why(table, reasons)}")
    useful = [place for place in offered if place in with_units or _varies(table[place])]
    if (goal := _last_filled(table, goals, inputs or useful)) in inputs:
        raise InputError(f"{table[goal].heading!r} cannot be both the target and an input")
    if not inputs:
        reasons |= dict.fromkeys(set(offered) - set(useful), "constant")
        reasons |= _mostly_empty(table, [p for p in useful if p != goal], [goal, *weighing])
        spare = [p for p in range(len(table)) if p not in (goal, *weighing)]
        counters = [place for place in spare if reasons.get(place) == _ROW_NUMBERS]
        inputs = [place for place in spare if place not in reasons] or counters[:1]
    reasons.pop(goal, None)
    if not (inputs := [place for place in inputs if place not in excluded]):
        heading = table[goal].heading
        raise InputError(
            f"no column of numbers is left to explain {heading!r}{_why(table, reasons)}"
        )
    unused = sorted(set(range(len(table))) - {goal, *inputs, *weighing})
    left_out = [_entry(table[place], reasons.get(place, "not chosen")) for place in unused]
    of_target = [_UNCERTAINTY + owner for owner in (table[goal].heading, _UNNAMED_OWNER)]
    sigmas = (table[place].heading for place in unused if reasons.get(place) in of_target)
    return Roles(inputs, goal, left_out, next(iter(weighing), None), next(sigmas, None))


def _last_filled(table: list[Column], goals: list[int], inputs: list[int]) -> int:
    """The last that is no mere jotting beside the table, if that leaves something to explain it."""
    if len(goals) == 1:
        return goals[0]
    counts = {place: np.count_nonzero(_filled(table[place])) for place in {*goals, *inputs}}
    full = {p for p, count in counts.items() if count >= TARGET_SHARE * max(counts.values())}
    if goals[-1] in full:
        return goals[-1]
    explained = (p for p in reversed(goals) if p in full and full.intersection(inputs) - {p})
    return next((place for place in explained if _varies(table[place])), goals[-1])


def _mostly_empty(table: list[Column], inputs: list[int], needed: list[int]) -> dict[int, str]:
    """The inputs that would cost most of the rows that the fuller ones leave."""
    rows = np.logical_and.reduce([_filled(table[place]) for place in needed])
    counts = {place: np.count_nonzero(rows & _filled(table[place])) for place in inputs}
    reasons, whole = {}, np.count_nonzero(rows)
    for rank, place in enumerate(sorted(inputs, key=lambda place: -counts[place])):
        if counts[place] == whole:
            continue
        left = rows & _filled(table[place])
        before, after = np.count_nonzero(rows), np.count_nonzero(left)
        if rank and after < _INPUT_SHARE * before:
            reasons[place] = f"empty in {before - after:,} of {before:,} rows"
        else:
            rows = left
    return reasons


def _filled(column: Column) -> np.ndarray:
    """Cells that could not be read are not empty: using their column says what is wrong."""
    values = np.asarray(column.values)
    return np.ones(len(values), bool) if column.flaw else np.isfinite(values)


def _only(table: list[Column], heading: str | None) -> list[int]:
    places = [] if heading is None else find(table, [heading])
    if len(places) > 1:
        raise InputError(f"{len(places)} columns are named {heading!r}; rename the one you mean")
    return places


def listed(names: Sequence[str]) -> str:
    more = len(names) - _LISTED
    return ", ".join(names) if more < 10 else f"{', '.join(names[:_LISTED])} and {more:,} more"


def _entry(column: Column, reason: str) -> str:
    return f"{column.heading} ({reason})"


def _why(table: list[Column], reasons: dict[int, str]) -> str:
    entries = [_entry(table[place], reason) for place, reason in sorted(reasons.items())]
    return f"; left out: {listed(entries)}" if entries else ""


def _unfit(table: list[Column]) -> dict[int, str]:
    """The columns that are used only if they are named, and those that cannot be used."""
    reasons = {}
    for place, column in enumerate(table):
        if column.values is None:
            reasons[place] = f"text, such as {str(next(filter(None, column.text), ''))[:16]!r}"
        elif not _has_numbers(column):
            reasons[place] = "empty"
        elif place == 0 and _is_unnamed_index(column):
            reasons[place] = _ROW_NUMBERS
    numeric = {place: table[place] for place in range(len(table)) if place not in reasons}
    by_stem = {_stem(column.heading): column for column in numeric.values()}
    for place, column in numeric.items():
        if owner := _uncertainty_of(column, by_stem):
            reasons[place] = _UNCERTAINTY + owner
    if len(numeric) > 2:
        *_, before, last = numeric
        if _ends_with_error(table[before], table[last]):
            reasons[last] = _UNCERTAINTY + table[before].heading
    return reasons | {place: _ROW_NUMBERS for place in numeric if _is_counter(table[place])}


def _ends_with_error(before: Column, last: Column) -> bool:
    """As in `x, y, sigma`, where a bare marker would otherwise head the target."""
    stem = _stem(last.heading)
    units = {c.heading.removeprefix(without_units(c.heading)).strip() for c in (before, last)}
    if len(units) > 1 or not (_ERROR.fullmatch(stem) or stem in ("sd", "sem")):
        return False
    return _looks_like_error(np.asarray(last.values), before)


def _is_unnamed_index(column: Column) -> bool:
    """The index that pandas and R write before a table."""
    values = np.asarray(column.values)
    unnamed = not column.named or column.heading.startswith("Unnamed: ")
    return unnamed and bool(np.all(values == np.round(values))) and len(np.unique(values)) > 1


def _is_counter(column: Column) -> bool:
    """Only the heading tells a counter from a quantity that goes up in ones, such as a year."""
    heading, stem = column.heading.strip(), _stem(column.heading)
    identifies = _IDENTIFIER.fullmatch(heading)
    counts = _COUNTER.fullmatch(stem) if stem else heading == "#"
    if not (identifies or counts or heading in ("N°", "№")) or without_units(heading) != heading:
        return False
    values = np.asarray(column.values)
    values = values[np.isfinite(values)]
    if len(values) < 2 or np.any(values != np.round(values)):
        return False
    if np.mean(np.diff(values) == 1) > 1 / 2:  # it may skip, or start again
        return True
    steps = np.diff(np.sort(values))
    return bool(steps.all() and (identifies or np.mean(steps == 1) > 1 / 2))


def _stem(heading: str) -> str:
    return re.sub(r"[^\w±]|_", "", without_units(heading.replace("+/-", "±"))).casefold()


def _uncertainty_of(column: Column, by_stem: dict[str, Column]) -> str | None:
    stem, values = _stem(column.heading), np.asarray(column.values)
    for cut in range(1, min(len(stem), _LONGEST_HEADING)):
        front, back = stem[:cut], stem[cut:]
        for marker, name in ((front, back), (front, back.removesuffix("r")), (back, front)):
            if not (owner := by_stem.get(name)):
                continue
            if _ERROR.fullmatch(marker) or (
                _HINT.fullmatch(marker) and len(by_stem) > 2 and _looks_like_error(values, owner)
            ):
                return owner.heading
    bare = re.fullmatch(r"err(?:or)?|unc(?:ertainty)?|stderr|±", stem)
    return _UNNAMED_OWNER if bare and len(by_stem) > 2 and np.nanmin(values) >= 0 else None


def _looks_like_error(values: np.ndarray, owner: Column) -> bool:
    measured = np.asarray(owner.values)
    spread = np.nanmax(measured) - np.nanmin(measured)
    return bool(np.nanmin(values) >= 0 and np.nanmedian(values) < spread / 4)


def _varies(column: Column) -> bool:
    values = np.asarray(column.values)
    if column.flaw or len(values) < 2:
        return True
    return any(np.fmin.reduce(part) < np.fmax.reduce(part) for part in (values[:_GLANCE], values))


def _has_numbers(column: Column) -> bool:
    if (values := column.values) is None:
        return False
    return bool(column.flaw) or any(not np.isnan(v).all() for v in (values[:_GLANCE], values))


def places_by_heading(headings: Iterable[str]) -> dict[str, list[int]]:
    places: dict[str, list[int]] = {}
    for place, heading in enumerate(headings):
        places.setdefault(heading, []).append(place)
    return places


def find(table: list[Column], names: Names, numeric: bool = True) -> list[int]:
    headings = [column.heading for column in table]
    exact, spelt = places_by_heading(headings), functools.cache(lambda: spellings(headings))
    if isinstance(names, str):
        names = [names] if names in exact else [name.strip() for name in names.split(",")]
    places = []
    for name in dict.fromkeys(() if names is None else map(str, names)):
        if name not in exact:
            if name not in spelt():
                raise unknown("column", name, [*map(without_units, headings), *headings])
            name = headings[spelt()[name]]
        places += exact[name]
        if numeric and not _has_numbers(column := table[places[-1]]):
            hint = "; a yes/no target needs --loss logistic" * (column.values is None)
            raise InputError(f"column {name!r} holds no numbers{hint}")
    return places
