"""A formula with named constants, and its least-squares problem."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.tape import MAX_FREE, SIDE, Desk, desk
from islands_engine.formulas.evaluation.values import total_error, values_on
from islands_engine.formulas.optimize.least_squares import linearise
from islands_engine.formulas.tree.expression import Expression, to_tree, walk
from islands_engine.formulas.tree.nodes import VARIABLE, Tree
from islands_engine.formulas.tree.operators import ADD, DIV, MUL, NEG, SUB
from islands_engine.formulas.tree.parsing import read
from islands_engine.jit.intrinsics import aligned
from islands_engine.jit.kernels import FloatTable, FrozenTable, Ints, kernel

_NAME = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")
_NONLINEAR = 2


def as_python(text: str) -> str:
    """`lambda` is a usual name for a rate or a wavelength, but Python keeps it for itself."""
    return re.sub(r"\blambda\b", "lambda_", unicodedata.normalize("NFKC", text))


def names_in(text: str) -> list[str]:
    """Its variables and constants, in the order in which they are read."""
    return list(dict.fromkeys(_NAME.findall(text)))


@kernel
def _triangle(tree: Tree, places: Ints, table: FrozenTable, out: FloatTable, desk: Desk) -> float:
    linearise(tree, places, len(places), table, 0.0, out, desk)
    return total_error(tree, table, desk)


class Model:
    def __init__(self, text: str, inputs: Sequence[str], constants: Sequence[str]) -> None:
        """The constants are parsed as further variables, after the table's inputs."""
        self.names, self.columns = list(constants), len(inputs)
        self.expression = read(text, [*inputs, *constants])
        self._tree = to_tree(self.expression)
        owners = np.array([self.constant_at(node) for node in walk(self.expression)])
        self._places = np.flatnonzero(owners >= 0)
        self._owners = owners[self._places]
        if len(self._places) > MAX_FREE:
            raise InputError(f"a formula to fit may name constants at most {MAX_FREE} times")
        self._scratch = aligned(SIDE, SIDE)

        # Together, these enter the formula linearly, so they need no starting values.
        self.linear: list[int] = []
        for constant in range(len(constants)):
            if self._degree(self.expression, [*self.linear, constant]) < _NONLINEAR:
                self.linear.append(constant)
        self.nonlinear = [each for each in range(len(constants)) if each not in self.linear]

    def constant_at(self, node: Expression) -> int:
        """Which named constant the node is; negative if it is none."""
        return int(node.value) - self.columns if node.code == VARIABLE else -1

    def _degree(self, node: Expression, among: list[int]) -> int:
        degrees = [self._degree(child, among) for child in node.children]
        if not degrees:
            return self.constant_at(node) in among
        if node.code in (ADD, SUB, NEG):
            return max(degrees)
        if node.code == MUL or (node.code == DIV and not degrees[1]):
            return sum(degrees)
        return _NONLINEAR * any(degrees)

    def tree(self, constants: np.ndarray) -> np.ndarray:
        """The formula with these values in place of the names."""
        tree = self._tree.copy()
        tree.view(float)[self._places] = constants[self._owners]
        return tree

    def part_values(self, constants: np.ndarray, nodes: slice, table: np.ndarray) -> np.ndarray:
        return values_on(self.tree(constants)[nodes], table)

    def triangle(
        self, constants: np.ndarray, free: list[int], table: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """The sum of squared errors, after a matrix that stands for all the rows.

        It has a column for the slope in each free constant and one for the residuals, turned so
        that only a few rows are not zero. Lengths and angles are as in the whole table.
        """
        shares = self._owners[:, None] == np.array(free, int)
        wanted = shares.any(axis=1)
        error = _triangle(self.tree(constants), self._places[wanted], table, self._scratch, desk())
        count = np.count_nonzero(wanted)
        square = self._scratch[: count + 1, : count + 1]
        if not (np.isfinite(error) and np.isfinite(square).all()):
            return np.zeros((count + 1, len(free) + 1)), np.inf
        # A name that appears twice has the sum of two slopes.
        return np.column_stack([square[:, :count] @ shares[wanted], square[:, count]]), error
