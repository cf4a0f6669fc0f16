"""Units as tables write them: in a row of their own, or after each number of a column."""

import re
from collections import Counter
from collections.abc import Sequence

from islands.inputs.table.cells import Cell, is_missing, is_number

_UNIT = (
    r"(?:[TGMkhcmµμunpf]?(?:m|g|s|A|K|V|W|J|N|Pa|Hz|F|H|C|S|Ω|[oO]hm|mol|M|[lL]|eV|bar|rad|Wh|Ah)"
    r"|°[CF]?|deg[CF]?|%|-|1|(?:sec|min|hr|hour|day|yr|year|count|unit|second|volt|met(?:er|re))s?"
    r"|h|rpm|psi|atm|dBm?|pp[mb]|ft|in|lbs?|a\.u\.|arb\.?|USD|EUR|[$€£])(?:\^?-?\d|[²³])?"
)
UNITS = re.compile(rf"[(\[].*[)\]]|{_UNIT}(?:[/*·. ]{_UNIT})*")
_MEASURE = re.compile(r"[-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?\s?((?:°|[^\W\d_]).{0,20})")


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
