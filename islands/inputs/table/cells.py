"""What one cell holds: a number, perhaps with a unit, a mark for a missing value, or text."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Cell = str | float
# What settles whether 1,234 and 1.234 are about one or about a thousand.
POINT, COMMA, UNKNOWN, MIXED = "point", "comma", "unknown", "mixed"
_MARKS = {".": POINT, ",": COMMA}
_REMEMBERED = 1 << 14  # cells; those at the top of a file are looked at several times

SHEET_ERROR = r"#(?i:n/a|nv|div/0!|null!|num!|ref!|value!|wert!|name\?)"
_MISSING = re.compile(
    r"(?i)[-–—*?._/]*|[-+]?nan|n\.?[/ ]?[ad]\.?|<na>|nat|null|none|nil|missing|-?1\.#\w+"
    rf"|##+|{SHEET_ERROR}"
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
_UNIT = (
    r"(?:[TGMkhcmµμunpf]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|F|H|C|S|Ω|[oO]hm|mol|M|[lL]|eV|bar|rad|Wh|Ah)"
    r"|°[CF]?|deg[CF]?|%|-|1|(?:sec|min|hr|hour|day|yr|year|count|unit|met(?:er|re))s?"
    r"|[sS]econds?|[vV]olts?|h|rpm|psi|atm|dBm?|pp[mb]|ft|in|lbs?"
    r"|a\.u\.|arb\.?|USD|EUR|[$€£])(?:\^?-?\d|[²³])?"
)
UNITS = re.compile(rf"[(\[].*[)\]]|{_UNIT}(?:[/*·. ]{_UNIT})*")
_MEASURE = re.compile(r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?\s?((?:°|[^\W\d_]).{0,20})")


class Row(NamedTuple):
    line: int
    cells: list[Cell]
    comment: bool = False
    text: str = ""  # the line as it stands in a text file
    shifted: bool = False  # whether it is in doubt which column each cell belongs to

    def at(self, places: Iterable[int]) -> list[Cell]:
        return [self.cells[place] if place < len(self.cells) else "" for place in places]


def as_text(cell: Cell) -> str:
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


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
    own = [_evidence(c) if 2 * sum(map(is_text, c)) < len(c) else set() for c in columns]
    everywhere = set().union(*own)
    found = (marks or everywhere or {UNKNOWN} for marks in own)
    return [MIXED if len(marks) > 1 else min(marks) for marks in found]


def shared_unit(cells: Sequence[Cell]) -> str:
    """The unit that follows the number in most of a column's cells, if there is one."""
    filled = [cell for cell in cells if not is_missing(cell)]
    counts = Counter(found[1] for cell in filled if (found := _MEASURE.fullmatch(str(cell))))
    common = [unit for unit, count in counts.items() if 2 * count > len(filled)]
    return next(filter(UNITS.fullmatch, common), "")


def without_unit(cells: Sequence[Cell], unit: str) -> Sequence[Cell]:
    """A cell with another unit stays as it is, and so is no number."""
    if not unit:
        return cells
    bare = [str(cell).removesuffix(unit).rstrip() for cell in cells]
    return [short if is_number(short) else cell for short, cell in zip(bare, cells, strict=True)]


def is_quantity(cell: Cell) -> bool:
    """Whether it is a number, with or without a unit."""
    return is_number(cell) or is_number(without_unit([cell], shared_unit([cell]))[0])
