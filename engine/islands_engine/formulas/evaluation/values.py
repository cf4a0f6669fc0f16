"""The vector evaluator: node by node, over a block of rows."""

from collections.abc import Sequence

import numpy as np

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.dispatch import apply
from islands_engine.formulas.evaluation.tape import BLOCK, BUILT_IN_ONLY, Switches, Tape, tape_for
from islands_engine.formulas.tree.nodes import (
    CODE_MASK,
    REFERENCE,
    Tree,
    arity_of,
    code_of,
    first_child,
    index_of,
    is_constant,
    value_at,
)
from islands_engine.formulas.tree.operators import PART
from islands_engine.jit.kernels import Floats, FrozenTable, helper, kernel
from islands_engine.jit.lanes import FLOAT_BYTES, WIDTH, address_of, assign


@helper
def spread_out(index: int, spare: int, rows: int, tape: Tape) -> int:
    """The address of a node's values on every row; `spare`, filled in, if they are all alike."""
    if tape.steps[index]:
        return tape.addresses[index]
    assign(spare, rows, tape.still[(tape.addresses[index] - address_of(tape.still)) // FLOAT_BYTES])
    return spare


@helper
def forward(tree: Tree, table: FrozenTable, start: int, rows: int, keep: bool, tape: Tape) -> int:
    """Evaluates a formula on a block of rows, and returns the address of its values.

    If `keep`, every node's values stay at `tape.addresses`. Otherwise a result overwrites its
    arguments, which spares the cache and leaves room for two blocks of rows. A subtree with no
    variable is worked out on one lane's width.
    """
    addresses, steps = tape.addresses, tape.steps
    stack, still = address_of(tape.values), address_of(tape.still)
    inputs, block = address_of(table) + start * FLOAT_BYTES, rows * FLOAT_BYTES
    height = parts = 0
    for index in range(len(tree)):
        node, own = tree[index], still + index * WIDTH * FLOAT_BYTES
        if arity_of(node):
            first, last = np.uint64(first_child(tree, index)), np.uint64(index - 1)
            a, b, step = addresses[first], addresses[last], steps[first] | steps[last]
            height += 1 if keep else 1 - arity_of(node)
            out = stack + (height - 1) * block
            if node & CODE_MASK == PART:
                out = address_of(tape.part_values) + parts * block
                tape.part_places[parts], parts = index, parts + 1
            out = out if step else own
            operands = a, steps[first], b, steps[last], 0, 0
            apply(tape.custom_apply, node & CODE_MASK, rows & step, out, *operands)
            addresses[index], steps[index] = out, step
            continue
        height += not keep
        if parts and code_of(node) == REFERENCE:
            place = tape.part_places[index_of(node)]
            addresses[index], steps[index] = addresses[place], steps[place]
        else:
            # Without a branch, which would be mispredicted: a variable wastes two stores.
            assign(own, WIDTH, value_at(tree, index))
            column, moving = inputs + index_of(node) * table.strides[0], is_constant(node) - 1
            addresses[index], steps[index] = own + (column - own & moving), moving
    tape.part_count = parts
    tape.work += len(tree) * (3 + rows // 16)
    return spread_out(len(tree) - 1, stack, rows, tape)


@helper
def output_root(tree: Tree, output: int, outputs: int) -> int:
    """Outputs are joined from the left."""
    root = len(tree) - 1
    for _ in range(outputs - 1 - output):
        root = first_child(tree, root)
    return root - (output > 0)


@kernel
def _predict(tree: Tree, table: FrozenTable, out: Floats, tape: Tape) -> None:
    for at in range(0, len(out), BLOCK):
        rows = min(BLOCK, len(out) - at)
        assign(out[at:], rows, forward(tree, table, at, rows, False, tape))


def values_on(
    tree: np.ndarray, table: np.ndarray, switches: Switches = BUILT_IN_ONLY
) -> np.ndarray:
    """A formula's value on each case of a table that is laid out, padding included."""
    out = np.empty(table.shape[1])
    _predict(tree, table, out, tape_for(switches))
    return out


def predict(tree: np.ndarray, inputs: Sequence[np.ndarray]) -> np.ndarray:
    return values_on(tree, lay_out(inputs, inputs[0]))[: len(inputs[0])]


def constant_value(tree: np.ndarray) -> float:
    """Of a formula that has no variable."""
    return predict(tree, [np.zeros(1)])[0]
