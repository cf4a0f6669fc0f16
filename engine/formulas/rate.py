"""From a formula and its loss to what the pools see: a size, a score, a niche and a flag."""

import math

from engine.chance import mix
from engine.formulas.grammar import Grammar, allows
from engine.formulas.nodes import VARIABLE, Tree, code_of, column_of, size_of
from engine.formulas.operators import SQUARE
from engine.kernels import as_word, helper, kernel
from engine.programs import FAILED, Programs

_PERFECT = 1e-30  # of the loss of the best constant
_TIE_BREAK = 1e-9  # per node: of two that differ by rounding alone, the smaller wins


@helper
def score_of(loss: float, baseline: float) -> float:
    """Each further digit of accuracy gains as much as the last. A constant scores 0.01."""
    odds = 1 / (loss / baseline + _PERFECT)
    return (math.log(1 + odds) if odds > 1e-8 else odds) * (1 / math.log(1 / _PERFECT))


@helper
def niche_of(tree: Tree) -> int:
    """Fitted formulas share a niche if they have the same length, variables and functions."""
    columns = functions = 0
    for node in tree:
        code = code_of(node)
        columns |= (code == VARIABLE) << (column_of(node) & 63)
        functions |= (SQUARE < code < 64) << (code & 63)
    return mix(mix(columns, functions), len(tree))


@kernel
def rate(programs: Programs, grammar: Grammar, baseline: float, floor: float, fitted: bool) -> None:
    """Losses under `floor` differ by rounding alone, and score the same."""
    for index in range(len(programs.info)):
        info = programs.info[index]
        tree = programs.code[index][: info.length]
        info.size = size_of(tree) if allows(grammar, SQUARE) else len(tree)
        info.niche = niche_of(tree) if fitted else as_word(info.loss)
        info.score = score_of(max(info.loss, floor), baseline) * (1 - _TIE_BREAK * info.size)
        info.flags = info.flags & ~FAILED | (0 if info.loss < math.inf else FAILED)
