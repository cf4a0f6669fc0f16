"""An objective as compiled code sees it, and the loss that it gives a formula."""

import math
from typing import NamedTuple

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.dispatch import MOVING, STILL, make_apply
from islands_engine.formulas.evaluation.tape import BLOCK, Tape
from islands_engine.formulas.evaluation.values import forward, output_root, spread_out
from islands_engine.formulas.objectives.losses import LOSSES, SQUARED
from islands_engine.formulas.tree.nodes import Tree
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, helper, kernel
from islands_engine.jit.lanes import WIDTH, address_of, assign, lanesum
from islands_engine.programs import Programs

# Rows that stay in the cache while a whole batch of formulas is run on them.
_TILE = 8 * BLOCK
_LONG_BLOCK = 2 * BLOCK  # for when no values are kept


class Objective(NamedTuple):
    table: FrozenTable  # see cases.py
    loss: int = SQUARED  # its code
    delta: float = 0.0  # Huber's
    nudge: float = 0.0  # an error that is small on every row
    link: int = 0  # 1 if the loss takes the argument of the formula's last operator
    outputs: int = 1


def frozen(table: np.ndarray) -> np.ndarray:
    """To Numba that is another type, and arrays from Ray's object store are so already."""
    (table := table.view()).flags.writeable = False
    return table


_apply_loss = make_apply({code: (loss.value, 3) for code, loss in enumerate(LOSSES)})
_squared_error = lanesum(lambda total, f, y, w: ((f - y) * w).times_plus((f - y) * w, total))
_nan_unless_finite = lanesum(lambda total, f: f.times_plus(0, total))
weighted_sum = lanesum(lambda total, loss, w: (loss * w).times_plus(w, total))


@helper
def row_losses(
    out: Floats, rows: int, values: int, targets: int, objective: Objective, tape: Tape
) -> None:
    delta = scratch(WIDTH, np.float64)
    assign(delta, WIDTH, objective.delta)
    operands = values, MOVING, targets, MOVING, address_of(delta), STILL
    _apply_loss(tape.custom_apply, objective.loss, rows, address_of(out), *operands)
    tape.work += 3 + rows // 8


@helper
def _error(formula: Tree, objective: Objective, start: int, stop: int, tape: Tape) -> float:
    tree, table, outputs = (
        formula[: len(formula) - objective.link],
        objective.table,
        objective.outputs,
    )
    losses, spare = scratch(_LONG_BLOCK, np.float64), scratch(BLOCK, np.float64)
    total, step = 0.0, BLOCK if outputs > 1 else _LONG_BLOCK
    for at in range(start, stop, step):
        rows = min(step, stop - at)
        values = forward(tree, table, at, rows, outputs > 1, tape)
        for output in range(outputs):
            if outputs > 1:
                values = spread_out(
                    output_root(tree, output, outputs), address_of(spare), rows, tape
                )
            targets, weights = table[TARGET - 2 * output, at:], table[WEIGHT - 2 * output, at:]
            if objective.loss == SQUARED:
                total += _squared_error(rows, values, targets, weights)
            else:
                row_losses(losses, rows, values, address_of(targets), objective, tape)
                # A loss may be finite where the formula is not.
                total += weighted_sum(rows, losses, weights) + _nan_unless_finite(rows, values)
        if not total < math.inf:
            return math.inf
    return max(total, 0.0)


@helper
def total_error(tree: Tree, objective: Objective, tape: Tape) -> float:
    """The sum of the weighted losses of all cases; infinite if the formula is not finite on one."""
    return _error(tree, objective, 0, objective.table.shape[1], tape)


@kernel
def measure(programs: Programs, objective: Objective, scale: float, tape: Tape) -> int:
    """Sets each loss to `scale` times the total error. Returns the work."""
    tape.work, rows = 0, objective.table.shape[1]
    for start in range(0, rows, _TILE):
        for index in range(len(programs.info)):
            info = programs.info[index]
            loss = info.loss if start else 0.0
            if loss < math.inf:
                tree, stop = programs.code[index][: info.length], min(start + _TILE, rows)
                info.loss = loss + scale * _error(tree, objective, start, stop, tape)
    return tape.work
