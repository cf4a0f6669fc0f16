"""From a formula and its loss to what the pools see: a size, a score, a niche and a flag."""

import math

from engine.chance import mix
from engine.formulas.nodes import VARIABLE, Tree, code_of, column_of, size_of
from engine.formulas.operators import SQUARE
from engine.kernels import helper, kernel
from engine.programs import FAILED, Programs

_PERFECT = 1e-30  # of the loss of the best constant


@helper
def score_of(loss: float, baseline: float) -> float:
    """Each further digit of accuracy gains as much as the last. A constant scores 0.01."""
    return math.log1p(1 / (loss / baseline + _PERFECT)) / math.log1p(1 / _PERFECT)


@helper
def _niche(tree: Tree) -> int:
    """Formulas share a niche if they have the same length, variables and functions."""
    columns = functions = 0
    for node in tree:
        code = code_of(node)
        columns |= (code == VARIABLE) << (column_of(node) & 63)
        functions |= (SQUARE < code < 64) << (code & 63)
    return mix(mix(columns, functions), len(tree))


@kernel
def rate(programs: Programs, baseline: float, floor: float) -> None:
    """Losses under `floor` differ by rounding alone, and score the same."""
    for index in range(len(programs.info)):
        info = programs.info[index]
        tree = programs.code[index][: info.length]
        info.size, info.niche = size_of(tree), _niche(tree)
        info.score = score_of(max(info.loss, floor), baseline)
        info.flags = info.flags & ~FAILED | (0 if info.loss < math.inf else FAILED)
