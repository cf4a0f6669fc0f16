"""What one cell holds: a number, perhaps with a unit, a mark for a missing value, or text."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Cell = str | float
Cells = Sequence[Cell]
# What settles whether 1,234 and 1.234 are about one or about a thousand.
POINT, COMMA, UNKNOWN, MIXED = "point", "comma", "unknown", "mixed"
_REMEMBERED = 1 << 14  # cells; those at the top of a file are looked at several times

SHEET_ERROR = r"#(?i:n/a|nv|div/0!|null!|num!|ref!|value!|wert!|name\?)"
USUAL_GAPS = ("", "NA", "NaN", "nan")
_MISSING = re.compile(
    r"(?i)[-–—*?._/]*|[-+]nan|n\.?[/ ]?[ad]\.?|<na>|nat|null|none|nil|missing|-?1\.#\w+"
    rf"|##+|{SHEET_ERROR}|{'|'.join(USUAL_GAPS)}"
)
_PLAIN = re.compile(r"(?i)[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|inf(?:inity)?)")
_SPELT = re.compile(
    r"""(?x)
    (?P<bracket>\()? (?P<sign>[-+])? (?:[$€£¥]\s?)? (?P<late_sign>-)? (?=\.?\d)
    (?P<digits> (?: [1-9]\d{0,2} (?P<group>[,'’ ]) \d{3} (?:(?P=group)\d{3})* (?![eEdD]) | \d* )
        (?:\.\d*)? )
    (?: [eEdD] (?P<exponent>[-+]?\d{1,4}) )?
    (?:\s?[$€£¥])? (?P<percent>\s?%)? (?(bracket)\)|(?P<last_sign>-)?)
    (?: \s?[*#†‡]+ | \s+\#.* )?  # a footnote mark or a remark
    """
)
_SWAPPED, _LOOSE_COMMA = str.maketrans(".,", ",."), re.compile(r"[^#]*,(?!\d)")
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
    cells: Cells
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
    return isinstance(cell, float) or any(_value(cell, mark) is not None for mark in (POINT, COMMA))


def is_text(cell: Cell) -> bool:
    return not (is_number(cell) or is_missing(cell))


def read_number(cell: Cell, decimal: str) -> float | None:
    """None if it is no number, or is one of two that `decimal` does not choose between."""
    if isinstance(cell, float):
        return cell
    decimal = POINT if decimal == UNKNOWN and "," not in cell else decimal
    if decimal in (POINT, COMMA) and (value := _value(cell, decimal)) is not None:
        return value
    values = {_value(cell, POINT), _value(cell, COMMA)} - {None}
    return values.pop() if len(values) == 1 else None


def _value(cell: str, decimal: str) -> float | None:
    """A number with a decimal comma is one with a point, with its points and commas swapped."""
    cell = cell if cell.isascii() else cell.translate(_TYPOGRAPHY)
    if decimal == COMMA:
        cell = "" if _LOOSE_COMMA.match(cell) else cell.translate(_SWAPPED)
    if _PLAIN.fullmatch(cell):
        return float(cell)
    if not (parts := _SPELT.fullmatch(cell)):
        return None
    exponent = int(parts["exponent"] or 0) - 2 * bool(parts["percent"])
    size = float(f"{parts['digits'].replace(parts['group'] or ' ', '')}e{exponent}")
    negative = parts["bracket"] or "-" in (parts["sign"], parts["late_sign"], parts["last_sign"])
    return -size if negative else size


def _evidence(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that some cell can only be read with."""
    marks, settled = set[str](), {(0, 0)}  # counts of points and commas that can tell no more
    for cell in cells:
        if isinstance(cell, str) and (signs := (cell.count("."), cell.count(","))) not in settled:
            if len(fitting := [m for m in (POINT, COMMA) if _value(cell, m) is not None]) == 1:
                marks.update(fitting)
                settled.add(signs)
    return marks


def decimal_marks(columns: Sequence[Cells], chosen: str | None) -> list[str]:
    """Each column's decimal mark: the user's, else its own cells', else the other columns'."""
    if chosen:
        return [chosen] * len(columns)
    own = [_evidence(c) if 2 * sum(map(is_text, c)) < len(c) else set() for c in columns]
    everywhere = set().union(*own)
    found = (marks or everywhere or {UNKNOWN} for marks in own)
    return [MIXED if len(marks) > 1 else min(marks) for marks in found]


def shared_unit(cells: Cells) -> str:
    """The unit that follows the number in most of a column's cells, if there is one."""
    filled = [cell for cell in cells if not is_missing(cell)]
    counts = Counter(found[1] for cell in filled if (found := _MEASURE.fullmatch(str(cell))))
    common = [unit for unit, count in counts.items() if 2 * count > len(filled)]
    return next(filter(UNITS.fullmatch, common), "")


def without_unit(cell: Cell, unit: str) -> Cell:
    """A cell with another unit stays as it is, and so is no number."""
    return bare if unit and is_number(bare := str(cell).removesuffix(unit).rstrip()) else cell


def is_quantity(cell: Cell) -> bool:
    """Whether it is a number, with or without a unit."""
    return is_number(without_unit(cell, shared_unit([cell])))
