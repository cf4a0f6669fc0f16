"""What one cell holds: a number, a mark for a missing value, or text."""

import functools
import math
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Cell = str | float
# What settles whether 1,234 and 1.234 are about one or about a thousand.
POINT, COMMA, UNKNOWN, MIXED = "point", "comma", "unknown", "mixed"
_MARKS = {".": POINT, ",": COMMA}
_REMEMBERED = 1 << 14  # cells; those at the top of a file are looked at several times

_MISSING = re.compile(
    r"(?i)[-–—*?._/]*|[-+]?nan|n\.?[/ ]?[ad]\.?|<na>|nat|null|none|nil|missing|-?1\.#\w+"
    r"|#(?:n/a|nv|div/0!|null!|num!|ref!|value!|wert!|name\?|#+)"
)
_PLAIN = re.compile(r"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)")
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_SPELT = re.compile(
    r"""(?x)
    (?P<bracket>\()? (?P<sign>[-+])? (?:[$€£¥]\s?)? (?P<late_sign>-)?
    (?: (?P<whole>[1-9]\d{0,2} (?P<group>[,.'’ ]) \d{3} (?:(?P=group)\d{3})*) | (?P<digits>\d*) )
    (?: (?P<mark>\.|,(?=\d)) (?P<fraction>\d*) )?
    (?: [eEdD] (?P<exponent>[-+]?\d{1,4}) )?
    (?:\s?[$€£¥])? (?P<percent>\s?%)? (?(bracket)\)|(?P<last_sign>-)?)
    (?P<footnote>\s?[*#†‡]+ | \s+\#.*)?
    """
)
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009．，－", "--   .,-")


class Row(NamedTuple):
    line: int
    cells: list[Cell]
    comment: bool = False


def is_missing(cell: Cell) -> bool:
    return math.isnan(cell) if isinstance(cell, float) else bool(_MISSING.fullmatch(cell))


@functools.lru_cache(_REMEMBERED)
def is_number(cell: Cell) -> bool:
    return isinstance(cell, float) or bool(_PLAIN.fullmatch(cell) or _spelling(cell))


def is_text(cell: Cell) -> bool:
    return not (is_number(cell) or is_missing(cell))


def read_number(cell: Cell, decimal: str) -> float | None:
    """None if it is no number, or is one of two that `decimal` does not choose between."""
    if isinstance(cell, float):
        return cell
    if decimal in (POINT, UNKNOWN) and _PLAIN.fullmatch(cell):
        return float(cell)
    if not (parts := _spelling(cell)):
        return float(cell) if _PLAIN.fullmatch(cell) else None
    whole, fraction = parts["whole"] or parts["digits"], parts["fraction"] or ""
    if _is_ambiguous(parts):
        decimal = _MARKS[parts["group"]] if parts["exponent"] else decimal
        if decimal == MIXED or (decimal == UNKNOWN and parts["group"] == ","):
            return None
        if (parts["group"] == ",") == (decimal == COMMA):
            whole, fraction = whole.split(parts["group"])
    exponent = int(parts["exponent"] or 0) - 2 * bool(parts["percent"])
    size = float(f"{whole.replace(parts['group'] or ' ', '')}.{fraction}e{exponent}")
    negative = parts["bracket"] or "-" in (parts["sign"], parts["late_sign"], parts["last_sign"])
    return -size if negative else size


def has_footnote(cell: Cell) -> bool:
    return isinstance(cell, str) and cell[-1] in "*#†‡"


@functools.lru_cache(_REMEMBERED)
def _spelling(cell: str) -> re.Match[str] | None:
    parts = _SPELT.fullmatch(cell if cell.isascii() else cell.translate(_TYPOGRAPHY))
    if not parts or not (parts["whole"] or parts["digits"] or parts["fraction"]):
        return None
    return None if parts["mark"] and parts["mark"] == parts["group"] else parts


def _is_ambiguous(parts: re.Match[str]) -> bool:
    return bool(not parts["mark"] and _AMBIGUOUS.fullmatch(parts["whole"] or ""))


def _evidence(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    marks: set[str] = set()
    for cell in cells:
        if POINT in marks and "," not in str(cell):
            continue
        if isinstance(cell, str) and (parts := _spelling(cell)):
            if parts["mark"] or (_is_ambiguous(parts) and parts["exponent"]):
                marks.add(_MARKS[parts["mark"] or parts["group"]])
            elif parts["group"] in (".", ",") and not _is_ambiguous(parts):
                marks.add(COMMA if parts["group"] == "." else POINT)
    return marks


def decimal_marks(columns: Sequence[Sequence[Cell]], chosen: str | None) -> list[str]:
    """Each column's decimal mark: the user's, else its own cells', else the other columns'."""
    if chosen:
        return [chosen] * len(columns)
    numeric = [2 * sum(map(is_text, cells)) < len(cells) for cells in columns]
    own = [
        _evidence(cells) if used else set() for cells, used in zip(columns, numeric, strict=True)
    ]
    everywhere = set().union(*own)
    return [
        MIXED if len(marks) > 1 else next(iter(marks), UNKNOWN)
        for marks in (marks or everywhere for marks in own)
    ]
