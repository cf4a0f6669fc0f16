"""Finishes each formula of the hall of fame, and recommends one."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from engine.formulas.desk import SIDE, desk
from engine.formulas.expression import Expression, from_tree, size, to_tree, walk
from engine.formulas.finish.rewrite import expand, unprotect
from engine.formulas.finish.spell import spell
from engine.formulas.improve import tidy
from engine.formulas.nodes import CONSTANT
from engine.formulas.operators import DIV, PDIV, SQRT, SQUARE

if TYPE_CHECKING:
    from engine.formulas.problem import FormulaProblem

# A polynomial is multiplied out unless that makes it more than so many times as large.
_EXPANSION = 2
_COST_PER_NODE = 2.0


class Finished(NamedTuple):
    expression: Expression
    size: int
    loss: float
    cost: float  # of describing it, in nats
    free: int  # fitted constants


def finish(tree: np.ndarray, loss: float, problem: "FormulaProblem") -> Finished:
    """The tidiest form that is within the search space and as good as the evolved one."""
    evolved = from_tree(tree)
    grammar = problem.final_grammar
    allowed = int(grammar["allowed"])
    plain, places = _simplify(
        unprotect(evolved, problem.table) if allowed >> PDIV & 1 else evolved, problem
    )
    if expanded := expand(from_tree(plain)):
        longer, its_places = _simplify(expanded, problem)
        if len(longer) <= _EXPANSION * len(plain):
            plain, places = longer, its_places
    forms, cost, free = [from_tree(plain)], 0.0, 0
    tolerated = loss * (1 + 1e-9) + problem.rounding
    if problem.fitting and len(places) < SIDE:
        fancy = all(allowed >> code & 1 for code in (DIV, SQRT, SQUARE))
        snapped = problem.fitting.snap(plain, places, fancy)
        cost, free = snapped.cost, len(snapped.free)
        tolerated = math.inf if loss > problem.good_enough else problem.good_enough
        simple = from_tree(_simplify(from_tree(snapped.tree), problem)[0])
        forms = [spell(simple, snapped.exact), simple]
    else:
        forms.insert(0, spell(forms[0], {}))
    for form in forms:
        used = sum({1 << node.code for node in walk(form) if node.children})
        if size(form) <= grammar["max_size"] and not used & ~allowed:
            if (reached := problem.loss_of(to_tree(form))) <= tolerated and reached < math.inf:
                return Finished(form, size(form), reached, cost + _shape_cost(forms[-1]), free)
    return Finished(evolved, size(evolved), loss, cost + _shape_cost(evolved), len(places))


def _simplify(expression: Expression, problem: "FormulaProblem") -> tuple[np.ndarray, np.ndarray]:
    tree, places = to_tree(expression), np.empty(SIDE, np.int64)
    length, count = tidy(tree, problem.final_grammar, problem.table, places, desk())
    return tree[:length], places[:count]


def _shape_cost(expression: Expression) -> float:
    return _COST_PER_NODE * sum(1 - (node.code == CONSTANT) / 2 for node in walk(expression))


def front_of(formulas: list[Finished], rounding: float) -> list[Finished]:
    """The best of each size that beats all smaller ones by more than rounding."""
    front: list[Finished] = []
    for formula in sorted(formulas, key=lambda formula: (formula.size, formula.loss)):
        if not front or formula.loss < front[-1].loss * (1 - 1e-9) - rounding:
            front.append(formula)
    return front


def recommend(front: list[Finished], rows: int, good_enough: float, fitted: bool) -> Finished:
    """The smallest that solves it; failing that, the shortest description of the data."""
    for formula in front:
        if formula.loss <= good_enough:
            return formula
    if not fitted:
        return front[-1]
    return min(
        front, key=lambda f: max(rows - f.free, 1) / 2 * math.log(f.loss / front[0].loss) + f.cost
    )
