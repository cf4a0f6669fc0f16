"""The units of a table's columns: what they tell the search, and what they make of constants."""

import math
from fractions import Fraction
from typing import Any

import msgspec
import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.model.grammar import MAX_GROUPS, TERM_NODES
from islands_engine.formulas.model.template import Template
from islands_engine.formulas.model.unit_equations import solve_units
from islands_engine.formulas.model.units import KnownUnits, units_of_nodes
from islands_engine.formulas.tree.expression import (
    Expression,
    call,
    fixed,
    operators_in,
    quotient,
    to_tree,
    variable,
)
from islands_engine.formulas.tree.nodes import MAX_PARTS
from islands_engine.formulas.tree.operators import CODES, CUBE, DIV, MUL, PDIV, POW, SQRT, SQUARE

_RAISING = (POW, SQUARE, CUBE, SQRT, CODES["cbrt"])
_ORDERS = 12  # of the columns; each gives one set of dimensionless groups
_MOST_COLUMNS = 40  # that are drawn for a set


class Unit(msgspec.Struct):
    text: str
    symbols: dict[str, float]  # the powers of the units that it is written in
    dimensions: dict[str, float]  # and of length, mass and the rest
    scale: float  # in SI units


class Dimensions:
    def __init__(self, given: Any, columns: int) -> None:
        """`given` has an entry for each input and then the target; None if it is unknown."""
        try:
            self.units = msgspec.convert(given, list[Unit | None])
        except msgspec.ValidationError:
            self.units = []
        if len(self.units) != columns + 1:
            raise InputError("the stored units do not fit the table")
        self.symbols, self.by_symbol = self._exponents("symbols")
        self.by_dimension = self._exponents("dimensions")[1]
        weights = np.random.default_rng(0).uniform(1, 2, len(self.by_dimension))
        self.blend = weights @ self.by_dimension
        self.part_powers = np.full((MAX_PARTS, columns + 1), np.nan)  # see `PartUnits`
        self.log_scales = np.array([math.log(u.scale) if u else math.nan for u in self.units])

    def _exponents(self, field: str) -> tuple[list[str], np.ndarray]:
        """A row for each base, and one that stands for no base, so that there is always a row."""
        bases = sorted({base for unit in self.units if unit for base in getattr(unit, field)})
        rows = [
            [getattr(unit, field).get(base, 0) if unit else math.nan for unit in self.units]
            for base in [*bases, ""]
        ]
        return bases, np.array(rows, float)

    def teach(self, grammar: Any, constants_have_units: bool, template: Template | None) -> None:
        allowed = int(grammar["allowed"])
        if allowed >> PDIV & 1:
            raise InputError("pdiv gives 1 for a divisor of 0, whatever the units; use div")
        scales, groups = self._groups(allowed)
        self._require_reach(allowed, constants_have_units)
        grammar["constrained"] = grammar["has_units"] = True
        grammar["constants_have_units"] = constants_have_units
        grammar["units"][: len(self.blend)] = self.blend
        if template and template.shared:
            if not (solved := solve_units(template.blank, self.blend, values_known=False)):
                raise InputError("the form has units that do not agree")
            self.part_powers[template.shared] = solved.powers[template.shared]
            grammar["part_units"] = self._known(self.blend).parts
        trees = [*scales[: MAX_GROUPS // 4], *groups][:MAX_GROUPS]
        grammar["scale_count"], grammar["group_count"] = len(scales[: MAX_GROUPS // 4]), len(trees)
        for place, tree in enumerate(trees):
            grammar["groups"][place, : len(tree)] = tree
            grammar["group_lengths"][place] = len(tree)

    def _require_reach(self, allowed: int, constants_have_units: bool) -> None:
        if np.isnan(self.blend).any() or (target := self.units[-1]) is None:
            return
        inputs, goal = self.by_dimension[:, :-1], self.by_dimension[:, -1]
        multiplies = any(allowed >> code & 1 for code in (MUL, DIV))
        if constants_have_units and multiplies:
            return
        powers = np.linalg.lstsq(inputs, goal)[0]
        if not np.allclose(inputs @ powers, goal):
            raise InputError(
                f"no formula can have the target's units, {target.text}:"
                " they are not a product of powers of the inputs' units"
            )
        changes = multiplies or any(allowed >> code & 1 for code in _RAISING)
        if not changes and not np.isclose(self.blend[:-1], self.blend[-1]).any():
            raise InputError(
                f"no operator can reach the target's units, {target.text}; allow mul or div"
            )

    def _groups(self, allowed: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Products of powers of the inputs, smallest first: those that have the target's units,
        and those that have none. A law with no constant that has units is one of the first times
        a function of the second, by Buckingham's theorem."""
        known = np.flatnonzero(np.isfinite(self.blend[:-1]))
        target = [len(self.blend) - 1] * math.isfinite(self.blend[-1])
        rng, found = np.random.default_rng(0), dict[Any, None]()
        for _ in range(_ORDERS):
            order = [*rng.permutation(known)[:_MOST_COLUMNS].tolist(), *target]
            for column, powers in _dependents(self.by_dimension, order):
                is_scale = column in target
                if not is_scale:
                    powers = _whole({column: Fraction(1)} | {c: -p for c, p in powers.items()})
                found[is_scale, tuple(sorted(powers.items()))] = None
        products = [(is_scale, _product(dict(powers))) for is_scale, powers in found]
        trees = [(s, to_tree(each)) for s, each in products if not operators_in(each) & ~allowed]
        trees = sorted(
            (pair for pair in trees if len(pair[1]) <= TERM_NODES), key=lambda p: len(p[1])
        )
        return [tree for s, tree in trees if s], [tree for s, tree in trees if not s]

    def _known(self, columns: np.ndarray) -> KnownUnits:
        return KnownUnits(columns, self.part_powers @ np.nan_to_num(columns))

    def of_product(self, powers: np.ndarray) -> str:
        """The units of a product of powers of the inputs and the target."""
        bases = np.nan_to_num([*self.by_symbol[:-1], self.blend, self.log_scales])
        return self._text(*(bases @ powers).tolist())

    def _text(self, *needed: float) -> str:
        *powers, blend, scale = needed
        return "" if max(abs(blend), abs(scale)) < 1e-8 else _written(self.symbols, powers)

    def of_nodes(self, tree: np.ndarray) -> list[str]:
        """Each node's units, in those that the columns are written in."""
        needed = np.empty((len(self.symbols) + 2, len(tree)))
        for columns, out in zip(
            [*self.by_symbol[:-1], self.blend, self.log_scales], needed, strict=True
        ):
            units_of_nodes(tree, self._known(columns), out)
        return [self._text(*each) for each in needed.T.tolist()]


def _dependents(exponents: np.ndarray, order: list[int]) -> list[tuple[int, dict[int, Fraction]]]:
    """Each column whose units are a product of powers of earlier ones, with those powers."""
    basis: list[int] = []
    found = []
    for column in order:
        powers = np.linalg.lstsq(exponents[:, basis], exponents[:, column])[0]
        if abs(exponents[:, basis] @ powers - exponents[:, column]).max() > 1e-9:
            basis.append(column)
        else:
            exact = [Fraction(power).limit_denominator(60) for power in powers]
            found.append((column, {c: p for c, p in zip(basis, exact, strict=True) if p}))
    return found


def _whole(powers: dict[int, Fraction]) -> dict[int, Fraction]:
    """With whole powers, of which the first is positive."""
    factor = math.lcm(*(power.denominator for power in powers.values()))
    factor *= 1 if powers[min(powers)] > 0 else -1
    return {column: power * factor for column, power in powers.items()}


def _product(powers: dict[int, Fraction]) -> Expression:
    def raised(column: int, power: Fraction) -> Expression:
        if power in (2, 0.5):
            return call(SQUARE if power == 2 else SQRT, variable(column))
        return variable(column) if power == 1 else call(POW, variable(column), fixed(float(power)))

    above, below = (
        [raised(column, sign * power) for column, power in powers.items() if sign * power > 0]
        for sign in (1, -1)
    )
    return quotient(above, below)


def _written(symbols: list[str], powers: list[float]) -> str:
    above, below = (
        [
            symbol if abs(sign * power - 1) < 1e-8 else f"{symbol}**{sign * power:.6g}"
            for symbol, power in zip(symbols, powers, strict=True)
            if sign * power > 1e-8
        ]
        for sign in (1, -1)
    )
    divisor = "*".join(below) if len(below) == 1 else f"({'*'.join(below)})"
    return ("*".join(above) or "1") + (f"/{divisor}" if below else "")
