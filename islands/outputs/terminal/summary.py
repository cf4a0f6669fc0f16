"""Results as lines of plain text."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

from islands.kinds.base import Entries, Kind
from islands.kinds.registry import Absent, stored_kind
from islands.outputs.formulas.constants import DIGITS
from islands.outputs.result import Result
from islands_engine.problem import FITNESS

_LONG_NUMBER = re.compile(r"(?<![\w.])(?=[\d.]{9})\d+\.\d+(?:e[-+]?\d+)?")
_STOPS = {
    "solved": "Solved",
    "time": "Reached the time limit",
    "epochs": "Reached the limit in work",
    "requested": "Stopped on request",
}
_MOST_MULTILINE = 12  # rows of a front whose programs are too long to be shown in it


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that a terminal only shows it."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)


def shorten(program: str) -> str:
    return _LONG_NUMBER.sub(lambda number: f"{float(number[0]):.{DIGITS}g}", program)


def one_line(program: str) -> str:
    return shorten(program).strip().replace("\n", "; ")


def table(headings: list[str], rows: list[list[str]]) -> list[str]:
    """Aligned columns. The last may be of any length and run over several lines."""
    widths = [max(map(len, column)) for column in zip(headings, *rows, strict=True)][:-1]
    lines = []
    for *cells, last in [headings, *rows]:
        lead = "".join(f"{cell:<{width}}  " for cell, width in zip(cells, widths, strict=True))
        lines.append((lead + last.strip().replace("\n", "\n" + " " * len(lead))).rstrip())
    return lines


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def headline(result: dict[str, Any]) -> str:
    state = _STOPS[result["stop"]] if result["state"] == "finished" else result["state"].title()
    cause = f" ({result['error']})" if "error" in result else ""
    return (
        f"{state}{cause} after {count(result['epochs'], 'epoch')},"
        f" {count(result['evaluations'], 'evaluation')}"
        f" and {result['search_seconds']:.3g} s of search."
    )


def carry_on_line(result: Result) -> str:
    code = " --code FILE.py" * ("code" in result or result.kind == FITNESS)
    kind = " --kind FILE.py:NAME" * isinstance(stored_kind(result.kind), Absent)
    return f"To carry on: islands resume {shlex.quote(result['directory'])}{code}{kind}"


def front_lines(result: Result, kind: Kind[Any]) -> list[str]:
    """The front, and below it the recommended program in full."""
    if (best := result.best) is None:
        return ["No program has run without error yet."]
    front = result.front[-_MOST_MULTILINE:] if kind.multiline else result.front
    hidden = len(result.front) - len(front)
    rounded = any(shorten(row.program) != row.program for row in front)
    heading = f"program (constants shown to {DIGITS} digits)" if rounded else "program"
    return [
        *front_table(front, best, kind.columns(best), None if kind.multiline else heading),
        *[f"and {hidden} smaller programs"] * bool(hidden),
        *kind.front_notes(result),
        *(["", *picture] if (picture := kind.picture(best)) else []),
        "",
        f"Recommended ({kind.claim(best)}):",
        *kind.row_lines(best),
    ]


def front_table(
    front: Sequence[Entries], best: Entries | None, columns: list[str], heading: str | None
) -> list[str]:
    """The programs go under `heading`, if there is one."""
    rows = [
        ["*" * (row == best), str(row["size"]), *(figure(row[name]) for name in columns)]
        + [shorten(row["program"])] * bool(heading)
        for row in front
    ]
    return table(["", "size", *columns, *([heading] if heading else [])], rows)


def figure(number: float | None) -> str:
    if number is None:
        return "not finite"
    return str(number) if isinstance(number, int) else f"{number:.4g}"
