"""The constraints that a user may set, beyond the operators and the size.

A formula that breaks one is flagged as failed. It is never a record, but it may still be bred from.
"""

import math

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.evaluation.tape import BLOCK, STRIDE, Tape
from islands_engine.formulas.evaluation.values import forward
from islands_engine.formulas.model.grammar import Grammar, code_named, is_legal
from islands_engine.formulas.model.units import INCONSISTENT, infer, known_units
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.expression import Custom
from islands_engine.formulas.tree.nodes import (
    CONSTANT,
    MAX_DEPTH,
    REFERENCE,
    VARIABLE,
    Tree,
    arity_of,
    code_of,
    depth_of,
    first_child,
    index_of,
    is_constant,
    is_exponent,
    part_root,
    start_of,
    value_at,
)
from islands_engine.formulas.tree.operators import BUILT_IN, CODE_COUNT, FIXED, POW
from islands_engine.jit.intrinsics import scratch
from islands_engine.jit.kernels import Floats, FrozenTable, helper, kernel
from islands_engine.jit.lanes import assign, lanesum
from islands_engine.programs import FAILED, Programs

OBEYS, TOO_LARGE, TOO_DEEP, TOO_COSTLY, TOO_MANY_CONSTANTS, NESTED, BAD_UNITS, TURNS = range(8)
BREACHES = {
    TOO_LARGE: "is over max_size",
    TOO_DEEP: "is deeper than max_depth",
    TOO_COSTLY: "costs more than max_size",
    TOO_MANY_CONSTANTS: "has more numbers than max_constants",
    NESTED: "nests what never_inside forbids",
    BAD_UNITS: "has units that do not agree",
    TURNS: "does not keep rising or falling as it must",
}

_LEAVES = {"constant": CONSTANT % CODE_COUNT, "variable": VARIABLE % CODE_COUNT}
_EXPONENT = CODE_COUNT - 1  # an outer code that no operator has
_OUTLAW = 0.5  # the share of its score that a formula keeps if it breaks a constraint
_PROBE_CELLS = 2**20
_MOST_LINES, _LEAST_LINES = 64, 4

_count_turns = lanesum(lambda total, a, b, way: total + ((a - b) * way > 1e-12 * abs(a)).pick(1, 0))


def constrain(grammar: Grammar, settings: Settings, custom: Custom) -> None:
    grammar["max_depth"] = settings.max_depth or MAX_DEPTH
    if settings.max_constants >= 0:
        grammar["max_constants"] = settings.max_constants
    grammar["costs"], grammar["costed"] = 1, bool(settings.costs)
    grammar["costs"][list(BUILT_IN)] = [operator.size for operator in BUILT_IN.values()]
    grammar["costs"][REFERENCE % CODE_COUNT] = 0
    for entry in settings.costs:
        name, _, number = entry.partition("=")
        if not number.replace(".", "", 1).isdecimal():
            raise InputError(f"costs takes NAME=NUMBER, such as sin=3, not {entry!r}")
        grammar["costs"][_codes(name, _LEAVES, custom)] = float(number)
    for entry in settings.never_inside:
        outer, colon, inner = entry.partition(":")
        if not colon:
            raise InputError(f"never_inside takes OUTER:INNER, such as sin:cos, not {entry!r}")
        bits = np.bitwise_or.reduce(1 << np.array(_codes(inner, _LEAVES, custom)))
        grammar["never_inside"][_codes(outer, {"exponent": _EXPONENT}, custom)] |= bits
    grammar["constrained"] = settings.max_constants >= 0 or any(
        (settings.max_depth, settings.costs, settings.never_inside, settings.form)
    )


def _codes(name: str, special: dict[str, int], custom: Custom) -> list[int]:
    if name == "function":
        operators = (BUILT_IN | dict(custom)).items()
        return [code for code, operator in operators if operator.name and not operator.symbol]
    return [special[name] if name in special else code_named(name, custom)]


def make_probes(table: np.ndarray, ways: dict[int, int]) -> np.ndarray:
    """Lines of points, a block each, along the inputs in `ways`: 1 for rising, -1 for falling.

    Half cross that input's range, and half a short stretch of it. The other inputs stay at a
    random place in their own ranges, often at an end. A point's weight is the way to the next.
    """
    inputs, rng = table[:TARGET], np.random.default_rng(0)
    low, high = inputs.min(axis=1), inputs.max(axis=1)
    count = np.clip(_PROBE_CELLS // (BLOCK * len(inputs) * len(ways)), _LEAST_LINES, _MOST_LINES)
    lines, weights = [], []
    for number in range(count):
        for column, way in ways.items():
            place = low + (high - low) * rng.uniform(-0.3, 1.3, len(inputs)).clip(0, 1)
            start, stop = low[column], high[column]
            if number % 2:
                middle = {1: start, 3: stop}.get(number % 8, rng.choice(inputs[column]))
                reach = (stop - start) * 10 ** rng.uniform(-3, -1)
                start, stop = max(start, middle - reach), min(stop, middle + reach)
            lines.append(line := np.repeat(place[:, None], BLOCK, axis=1))
            line[column] = [start, *np.sort(rng.uniform(start, stop, BLOCK - 2)), stop]
            weights += [way] * (BLOCK - 1) + [0]
    return lay_out(np.hstack(lines), np.zeros(len(weights)), np.array(weights))


@helper
def _written_cost(tree: Tree, grammar: Grammar) -> float:
    cost = 0.0
    for node in tree:
        cost += grammar.costs[code_of(node) % CODE_COUNT]
    return cost


@helper
def cost_of(tree: Tree, grammar: Grammar) -> float:
    """Of its text, in which each reference is written out."""
    cost = _written_cost(tree, grammar)
    for node in tree[: len(tree) if grammar.has_form else 0]:
        if code_of(node) == REFERENCE:
            root = part_root(tree, index_of(node))
            cost += _written_cost(tree[start_of(tree, root) : root + 1], grammar)
    return cost


@helper
def count_constants(tree: Tree) -> int:
    count = 0
    for index in range(len(tree)):
        whole = is_exponent(tree, index) and value_at(tree, index) == np.rint(value_at(tree, index))
        count += (is_constant(tree[index]) and not whole) - (code_of(tree[index]) == FIXED)
    return count


@helper
def _nests_wrongly(tree: Tree, grammar: Grammar) -> bool:
    held = scratch(len(tree), np.int64)  # the codes in each subtree
    for index in range(len(tree)):
        code = code_of(tree[index])
        held[index] = 1 << code % CODE_COUNT
        if code == REFERENCE:
            held[index] = held[part_root(tree, index_of(tree[index]))]
        elif arity_of(tree[index]):
            inside = held[first_child(tree, index)] | held[index - 1]
            held[index] |= inside
            in_exponent = held[index - 1] & grammar.never_inside[_EXPONENT] if code == POW else 0
            if inside & grammar.never_inside[code] or in_exponent:
                return True
    return False


@helper
def constants_with_units(tree: Tree, grammar: Grammar) -> int:
    """How many there are, or `INCONSISTENT`."""
    if not grammar.has_units:
        return 0
    count = infer(tree, known_units(grammar), scratch(len(tree), np.float64))
    return count if grammar.constants_have_units or not count else INCONSISTENT


@helper
def breach_of(tree: Tree, grammar: Grammar) -> int:
    """The first constraint on its shape that a formula breaks, if any."""
    if not grammar.constrained:
        return OBEYS
    if cost_of(tree, grammar) > grammar.max_size:
        return TOO_COSTLY if grammar.costed else TOO_LARGE
    if count_constants(tree) > grammar.max_constants:
        return TOO_MANY_CONSTANTS
    if constants_with_units(tree, grammar) == INCONSISTENT:
        return BAD_UNITS
    if _nests_wrongly(tree, grammar):
        return NESTED
    return (
        TOO_DEEP if grammar.max_depth < MAX_DEPTH and depth_of(tree) > grammar.max_depth else OBEYS
    )


@helper
def _turns(tree: Tree, probes: FrozenTable, tape: Tape) -> bool:
    line = scratch(STRIDE, np.float64)
    for start in range(0, probes.shape[1], BLOCK):
        assign(line, BLOCK, forward(tree, probes, start, BLOCK, False, tape))
        if _count_turns(BLOCK, line, line[1:], probes[WEIGHT, start:]):
            return True
    return False


@kernel
def inspect(tree: Tree, grammar: Grammar, probes: FrozenTable, tape: Tape) -> tuple[int, float]:
    """The first constraint that a formula breaks, and its cost."""
    breach = breach_of(tree, grammar) if is_legal(tree, grammar) else TOO_LARGE
    return breach or TURNS * _turns(tree, probes, tape), cost_of(tree, grammar)


@kernel
def enforce(
    programs: Programs, grammar: Grammar, probes: FrozenTable, high: Floats, tape: Tape
) -> int:
    """Fails scored formulas that break a constraint. Only those that beat `high` are probed."""
    tape.work = 0
    for index in range(len(programs.info)):
        info = programs.info[index]
        tree = programs.code[index][: info.length]
        tape.work += 10 * len(tree)
        if breach_of(tree, grammar) or (
            info.score > high[info.size] and _turns(tree, probes, tape)
        ):
            info.loss, info.score, info.flags = math.inf, _OUTLAW * info.score, info.flags | FAILED
    return tape.work
