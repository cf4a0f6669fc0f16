"""The names by which a user may mean a column."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from engine.formulas.parse import variable_names
from engine.headings import without_units

_UNCALLED_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\()")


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


def with_full_names(formula: str, variables: Mapping[str, str]) -> str:
    """Puts `t_s` for `t` if there is a column `t (s)`."""
    names, known = list(variables), spellings(list(variables.values()))
    short = variable_names([without_units(heading) for heading in variables.values()])
    full = {name: names[known[name]] for name in short if name in known and name not in variables}
    return _UNCALLED_NAME.sub(lambda name: full.get(name[0], name[0]), formula)
