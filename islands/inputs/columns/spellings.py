"""The names by which a user may mean a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

from islands_engine.errors import InputError
from islands_engine.formulas.tree.parsing import variable_names
from islands_engine.headings import without_units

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

    def full(found: re.Match[str]) -> str:
        name = unicodedata.normalize("NFKC", found[0])
        if name in variables or name not in short:
            return found[0]
        if name not in known:
            first = names[short.index(name)]
            raise InputError(f"{name} may mean several columns; use a full name, such as {first}")
        return names[known[name]]

    return _UNCALLED_NAME.sub(full, formula)
