"""What a user says about a table's numbers, beyond which columns to use."""

from typing import NamedTuple

from islands.inputs.pairs import Pairs

HEADINGS = "headings"  # in place of units: take them from the headings


class Measures(NamedTuple):
    weights: str | None = None  # a heading
    sigma: str | None = None  # likewise
    units: Pairs = None
    yes_no: bool = False  # whether the target is one of two classes
