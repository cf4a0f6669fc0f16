"""The names by which a user may mean a column."""

from collections import Counter
from collections.abc import Sequence

from engine.formulas.parse import variable_names
from engine.headings import without_units


def spellings(headings: Sequence[str]) -> dict[str, int]:
    """The place of a column by its heading, its name in formulas, or either without its units."""
    bare = [without_units(heading) for heading in headings]
    counts = Counter(bare)
    found: dict[str, int] = {}
    for names in (headings, variable_names(headings)):
        for place, name in enumerate(names):
            found.setdefault(name, place)
    for names in (bare, variable_names(bare)):
        for place, name in enumerate(names):
            if counts[bare[place]] == 1:
                found.setdefault(name, place)
    return found
