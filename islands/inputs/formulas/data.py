"""The data of a search for a formula, as a run stores it."""

from typing import Any, TypedDict

import numpy as np


class FormulaData(TypedDict, total=False):
    """With the user's fitness there is no table, and only `variables` is sure to be there."""

    variables: dict[str, str]  # the heading of each input, by its name in formulas
    target: str
    table: np.ndarray  # from `lay_out`
    rows: int
    test: np.ndarray  # the rows held out
    test_rows: int
    weights: str  # a heading
    sigma: str  # likewise
    classes: list[Any]  # what 0 and 1 stand for in a yes/no target
    units: list[Any]  # of the inputs and then the target
    missing: dict[str, list[Any]]  # by heading, the numbers and words that were taken as missing
    ranges: dict[str, list[float]]  # the ends of each variable of a fitness
    guesses: list[str]
    code: dict[str, str]  # the fingerprints of the user's functions
