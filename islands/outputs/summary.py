"""Results as lines of plain text."""

import re
import shlex
from typing import Any

from islands.outputs.constants import DIGITS, row_notes
from islands.outputs.memory import left_by
from islands_engine.problem import FITNESS

_LONG_NUMBER = re.compile(r"(?<![\w.])(?=[\d.]{9})\d+\.\d+(?:e[-+]?\d+)?")
_STOPS = {
    "solved": "Solved",
    "time": "Reached the time limit",
    "epochs": "Reached the limit in work",
    "requested": "Stopped on request",
}
_MOST_LISTINGS = 12  # rows of a front of machine code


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


def carry_on_line(result: dict[str, Any]) -> str:
    code = " --code FILE.py" * ("code" in result or result.get("loss") == FITNESS)
    return f"To carry on: islands resume {shlex.quote(result['directory'])}{code}"


def front_lines(result: dict[str, Any]) -> list[str]:
    """The front, and below it the recommended program in full."""
    best = result["best"]
    if best is None:
        return ["No program has run without error yet."]
    if "cycles" in best:
        return _listing_lines(result["front"], best)
    losses = [name for name in ("loss", "test_loss") if name in best]
    rows = [
        [
            "*" * (row == best),
            str(row["size"]),
            *(_loss(row[name]) for name in losses),
            shorten(row["program"]),
        ]
        for row in result["front"]
    ]
    rounded = any(shorten(row["program"]) != row["program"] for row in result["front"])
    heading = f"program (constants shown to {DIGITS} digits)" if rounded else "program"
    renamed = [
        f"{name} is the column {column!r}"
        for name, column in result.get("variables", {}).items()
        if name != column
    ]
    return [
        *table(["", "size", *losses, heading], rows),
        *renamed,
        *(
            f"Your guess has loss {_loss(row['loss'])} and size {row['size']}: "
            + shorten(row["program"])
            for row in result.get("guesses", ())
        ),
        *([result["caveat"]] if "caveat" in result else []),
        "",
        f"Recommended (size {best['size']}, loss {best['loss']:.4g}):",
        *row_lines(best),
    ]


def row_lines(row: dict[str, Any]) -> list[str]:
    """One row of the front in full."""
    return [row["program"], *row_notes(row)]


def _loss(loss: float | None) -> str:
    return "not finite" if loss is None else f"{loss:.4g}"


def _listing_lines(front: list[dict[str, Any]], best: dict[str, Any]) -> list[str]:
    """Listings are too long for a table, so only the recommended one is shown."""
    rows = [
        ["*" * (row == best), str(row["size"]), f"{row['loss']:.4g}", str(row["cycles"])]
        for row in front[-_MOST_LISTINGS:]
    ]
    hidden = [f"and {len(front) - len(rows)} smaller programs"] * (len(front) > len(rows))
    return [
        *table(["", "size", "loss", "cycles"], rows),
        *hidden,
        *(["", *memory] if (memory := left_by(best)) else []),
        "",
        f"Recommended (size {best['size']}; {best['claim']}):",
        best["program"],
    ]
