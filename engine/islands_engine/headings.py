"""What a column's heading says besides its name."""

import re

_UNITS = re.compile(r"(?<=\S)(?:\s*\[[^\[\]]*\]|\s\([^()]*\)|\s/\s.*)$")


def without_units(heading: str) -> str:
    """`t` for `t (s)`, `t [s]` and `t / s`."""
    return _UNITS.sub("", heading)
