"""From a formula and its loss to what the pools see: a size, a score, a niche and a flag."""

import math
from typing import NamedTuple

from islands_engine.chance import mix
from islands_engine.formulas.model.grammar import Grammar
from islands_engine.formulas.model.parameters import count_parameters
from islands_engine.formulas.selection.description_length import shape_cost
from islands_engine.formulas.tree.nodes import (
    MAX_NODES,
    VARIABLE,
    Tree,
    code_of,
    index_of,
    is_among,
    is_constant,
    size_of,
)
from islands_engine.formulas.tree.operators import SPELT_LONG, codes_where
from islands_engine.jit.intrinsics import as_word
from islands_engine.jit.kernels import helper, kernel
from islands_engine.programs import FAILED, Programs

_PERFECT = 1e-30  # of the loss of the best constant
_TIE_BREAK = 1e-8
_COST_PER_CONSTANT = 3.0
_FEWEST_ROWS = 8
_BY_NAME = codes_where(lambda operator: operator.size and not operator.symbol)


class Scoring(NamedTuple):
    baseline: float  # the loss of the best constant
    floor: float  # losses below this differ by rounding alone, and score the same
    # The rows that a fitted formula is judged on. With 0, size only breaks ties.
    rows: int = 0
    roomy: int = MAX_NODES  # past this size a formula is worth far less, unless it is exact


@helper
def _penalty(tree: Tree, grammar: Grammar, rows: int) -> float:
    """The factor on the loss that is as costly as writing the formula down."""
    constants = max(count_parameters(tree), is_constant(tree[len(tree) - 1]))
    cost = shape_cost(tree, grammar) + _COST_PER_CONSTANT * constants
    return math.exp(2 * cost / max(rows, _FEWEST_ROWS))


@helper
def score_of(loss: float, tree: Tree, size: int, grammar: Grammar, scoring: Scoring) -> float:
    """Each further digit of accuracy gains as much as the last. A constant scores 0.01."""
    ratio = max(loss, scoring.floor) / scoring.baseline + _PERFECT
    ratio *= _penalty(tree, grammar, scoring.rows) if scoring.rows else 1 + _TIE_BREAK * size
    score = (math.log(1 + 1 / ratio) if ratio < 1e8 else 1 / ratio) * (1 / math.log(1 / _PERFECT))
    if size > scoring.roomy and loss > scoring.floor:
        return score * (scoring.roomy / size) ** 2
    return score


@helper
def niche_of(tree: Tree) -> int:
    """Fitted formulas share a niche if they have the same length, variables and functions."""
    columns = functions = 0
    for node in tree:
        code = code_of(node)
        columns |= (code == VARIABLE) << (index_of(node) & 63)
        functions |= is_among(code, _BY_NAME) << (code & 63)
    return mix(mix(columns, functions), len(tree))


@kernel
def rate(programs: Programs, grammar: Grammar, scoring: Scoring) -> None:
    for index in range(len(programs.info)):
        info = programs.info[index]
        tree = programs.code[index][: info.length]
        info.size = size_of(tree) if grammar.allowed & SPELT_LONG or grammar.parts else len(tree)
        info.niche = niche_of(tree) if scoring.rows else as_word(info.loss)
        info.score = score_of(info.loss, tree, info.size, grammar, scoring)
        info.flags = info.flags & ~FAILED | (0 if info.loss < math.inf else FAILED)
