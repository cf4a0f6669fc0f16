"""The covariance of fitted parameters, for residuals of variance 1."""

import math

import numpy as np

from islands_engine.formulas.evaluation.tape import Tape
from islands_engine.formulas.objectives.residuals import Objective
from islands_engine.formulas.optimize.irls import SOFT
from islands_engine.formulas.optimize.least_squares import linearise
from islands_engine.formulas.optimize.qr import Solver, damp, invert, thread_solver
from islands_engine.formulas.tree.nodes import Tree
from islands_engine.jit.intrinsics import as_square
from islands_engine.jit.kernels import FloatTable, Ints, helper, kernel
from islands_engine.jit.lanes import padded

# A change of the parameters that moves the formula by under this share of what each alone would.
_NO_EFFECT = 1e-12
_INVOLVED = 1e-8  # a parameter's squared share in such a change


@helper
def covariance_root(
    tree: Tree, places: Ints, objective: Objective, tape: Tape, solver: Solver
) -> None:
    """Writes to `solver.inverse` a row for each parameter, whose dot products are covariances."""
    side = padded(len(places) + 1)
    triangle, damped = as_square(solver.full, side), as_square(solver.damped, side)
    linearise(tree, places, objective, SOFT, triangle, tape, solver)
    damp(triangle, len(places), 0.0, 0, damped, solver)
    invert(damped, len(places), as_square(solver.inverse, side))


@kernel
def _covariance(
    tree: Tree, places: Ints, objective: Objective, out: FloatTable, tape: Tape, solver: Solver
) -> None:
    """The last row gets the length of each parameter's column of the Jacobian."""
    covariance_root(tree, places, objective, tape, solver)
    count, side = len(places), padded(len(places) + 1)
    inverse, triangle = as_square(solver.inverse, side), as_square(solver.full, side)
    for column in range(count):
        out[count, column] = 0.0
        for row in range(count):
            out[row, column] = inverse[row, column]
            out[count, column] = math.hypot(out[count, column], triangle[row, column])


class Covariance:
    def __init__(
        self, tree: np.ndarray, places: np.ndarray, objective: Objective, tape: Tape
    ) -> None:
        found = np.empty((len(places) + 1, len(places)))
        _covariance(tree, places, objective, found, tape, thread_solver())
        self.root, self._lengths = found[:-1], found[-1]

    @property
    def errors(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.hypot.reduce(self.root, axis=1, initial=0)

    @property
    def conditional_errors(self) -> np.ndarray:
        """Of each, given those after it. Parameters that nearly cancel have large errors, yet must
        be written to many digits."""
        return abs(self.root.diagonal())

    def undetermined(self) -> tuple[list[list[int]], int]:
        """The groups of parameters that can make up for each other, and the Jacobian's rank."""
        directions, widths, _ = np.linalg.svd(self.root * self._lengths[:, None])
        idle = np.eye(len(widths))[:, self._lengths == 0]
        null = np.hstack([directions[:, widths > 1 / _NO_EFFECT], idle])
        groups: list[set[int]] = []
        for linked in (set(np.flatnonzero(row).tolist()) for row in abs(null @ null.T) > _INVOLVED):
            joined = linked.union(*(group for group in groups if group & linked))
            groups = [group for group in groups if not group & linked] + [joined] * bool(joined)
        return sorted(map(sorted, groups)), len(widths) - null.shape[1]
