"""A formula with named constants: a template whose parts are all parameters."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.model.parameters import parameter_places
from islands_engine.formulas.model.template import Template
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.optimize.least_squares import Effort, fit_parameters
from islands_engine.formulas.tree.expression import Expression, to_tree, walk
from islands_engine.formulas.tree.nodes import MAX_PARAMETERS, VARIABLE
from islands_engine.formulas.tree.parsing import read

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")


def as_python(text: str) -> str:
    """`lambda` is a usual name for a rate or a wavelength, but Python keeps it for itself."""
    return re.sub(r"\blambda\b", "lambda_", unicodedata.normalize("NFKC", text))


def names_in(text: str) -> list[str]:
    """Its variables and constants, in the order in which they are read."""
    return list(dict.fromkeys(_NAME.findall(text)))


class Point(NamedTuple):
    error: float  # the sum of squares
    constants: np.ndarray
    has_settled: bool


class NamedFormula:
    def __init__(self, text: str, inputs: Sequence[str], constants: Sequence[str]) -> None:
        """In `expression` the constants are further variables, after the table's inputs."""
        self.names, self.inputs, self.columns = list(constants), inputs, len(inputs)
        self.expression = read(text, [*inputs, *constants])
        if len(constants) > MAX_PARAMETERS:
            raise InputError(f"a formula to fit may have at most {MAX_PARAMETERS} constants")
        self._marked = to_tree(Template.read([text], inputs).blank)
        self.places = parameter_places(self._marked)
        # Together, these enter the formula linearly, so they need no starting values.
        self.is_linear = np.isin(self.places, parameter_places(self._marked, only_linear=True))
        self._plain = to_tree(self.expression)
        owners = np.array([self.constant_at(node) for node in walk(self.expression)])
        self._uses, self._owners = np.flatnonzero(owners >= 0), owners[owners >= 0]

    def constant_at(self, node: Expression) -> int:
        """Which named constant the node is; negative if it is none."""
        return int(node.value) - self.columns if node.code == VARIABLE else -1

    def marked(self, constants: np.ndarray) -> np.ndarray:
        tree = self._marked.copy()
        tree.view(float)[self.places] = constants
        return tree

    def written_out(self, constants: np.ndarray) -> np.ndarray:
        """`expression`, with these values in place of the names."""
        tree = self._plain.copy()
        tree.view(float)[self._uses] = constants[self._owners]
        return tree

    def fit(self, start: np.ndarray, objective: Objective, effort: Effort) -> Point:
        """The nearest least-squares fit. With no steps, only the linear constants are fitted."""
        error, has_settled = fit_parameters(
            tree := self.marked(start), self.places, objective, effort, tape_for()
        )
        return Point(error, tree.view(float)[self.places], has_settled)
