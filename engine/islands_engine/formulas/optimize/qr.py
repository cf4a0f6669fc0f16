"""Linear least squares by Householder reflections, a block of rows at a time.

A triangle is the R of a QR factorisation whose last column, number `count`, is the target.
Its side is padded to whole lanes.
Unlike the normal equations it does not square the condition number.
"""

import math
from typing import Annotated, Any

from islands_engine.formulas.evaluation.tape import BLOCK
from islands_engine.formulas.tree.nodes import MAX_PARAMETERS
from islands_engine.jit.intrinsics import as_square
from islands_engine.jit.kernels import Floats, FloatTable, helper
from islands_engine.jit.lanes import WIDTH, add_multiple, assign, dot, padded
from islands_engine.jit.workspaces import PerThread

LEAST_DAMPING = 1e-26
_LEAST_LEFT = 1e-6  # or an unknown that the first can stand in for would be free to wander
_LOST_IN_ROUNDING = 1e-18
_SIDE = MAX_PARAMETERS + 1

_solvers = PerThread(
    [
        ("columns", float, (_SIDE, max(_SIDE, BLOCK) + WIDTH // 2)),  # of the cases to absorb
        # Room for triangles: those of a step in all parameters and in the linear ones, a damped
        # one, and the inverse that gives covariances.
        *[(name, float, (_SIDE**2,)) for name in ("full", "linear", "damped", "inverse")],
        ("work", int),
    ]
)
Solver = Annotated[Any, _solvers.type]


def thread_solver() -> Solver:
    return _solvers.record


@helper
def clear(triangle: FloatTable, count: int) -> None:
    for row in range(count + 1):
        assign(triangle[row], len(triangle), 0.0)


@helper
def absorb(triangle: FloatTable, count: int, rows: int, solver: Solver) -> None:
    """Adds the cases in `solver.columns` to a triangle, destroying them."""
    columns = solver.columns
    for pivot in range(count + 1):
        head, energy = triangle[pivot, pivot], dot(rows, columns[pivot], columns[pivot])
        if energy == 0:
            continue
        length = -math.copysign(math.sqrt(head * head + energy), head)
        triangle[pivot, pivot], lead = length, head - length
        scale = 1 / (length * lead)
        for other in range(pivot + 1, count + 1):
            overlap = lead * triangle[pivot, other] + dot(rows, columns[pivot], columns[other])
            triangle[pivot, other] += overlap * scale * lead
            add_multiple(columns[other], rows, columns[other], overlap * scale, columns[pivot])
    solver.work += (count + 1) * (20 + count * (2 + rows // 32))


@helper
def damp(
    triangle: FloatTable, count: int, damping: float, first: int, out: FloatTable, solver: Solver
) -> None:
    """The triangle with a penalty on each unknown from `first` on, in proportion to what the
    columns before `first` leave of its own. All get the least, so that there is a solution."""
    rows, matters = padded(count), False
    for column in range(count + 1):
        assign(out[column], len(out), triangle[column])
        assign(solver.columns[column], rows, 0.0)
    for column in range(count):
        energy = left = 0.0
        for row in range(column + 1):
            energy += triangle[row, column] ** 2
            left += triangle[row, column] ** 2 * (row >= first)
        penalty = LEAST_DAMPING * energy + damping * (left + _LEAST_LEFT * energy) * (
            column >= first
        )
        solver.columns[column, column] = math.sqrt(penalty) if energy else 1.0
        matters |= not penalty < _LOST_IN_ROUNDING * triangle[column, column] ** 2
    if matters:
        absorb(out, count, rows, solver)


@helper
def solve(
    triangle: FloatTable, count: int, damping: float, first: int, out: Floats, solver: Solver
) -> float:
    """Writes the damped solution, and returns the sum of squares that it leaves."""
    damped = as_square(solver.damped, len(triangle))
    damp(triangle, count, damping, first, damped, solver)
    left = triangle[count, count] * triangle[count, count]
    for row in range(count - 1, -1, -1):
        total, residual = damped[row, count], triangle[row, count]
        for column in range(row + 1, count):
            total -= damped[row, column] * out[column]
            residual -= triangle[row, column] * out[column]
        out[row] = total / damped[row, row]
        residual -= triangle[row, row] * out[row]
        left += residual * residual
    return left


@helper
def invert(triangle: FloatTable, count: int, out: FloatTable) -> None:
    """The inverse of R. The dot products of its rows are the unknowns' covariances."""
    for row in range(count - 1, -1, -1):
        assign(out[row], len(out), 0.0)
        out[row, row] = 1.0
        for later in range(row + 1, count):
            add_multiple(out[row], len(out), out[row], -triangle[row, later], out[later])
        for column in range(row, count):
            out[row, column] /= triangle[row, row]


@helper
def remove_component(vector: Floats, direction: Floats, energy: float, rows: int) -> None:
    """Makes `vector` orthogonal to `direction`, whose squared length is `energy`."""
    add_multiple(vector, rows, vector, -dot(rows, vector, direction) / energy, direction)
