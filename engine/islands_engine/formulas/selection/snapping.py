"""Snaps constants to fractions, roots, multiples of pi and short decimals, where the data agree."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from islands_engine.formulas.optimize.trimming import VAGUE
from islands_engine.formulas.selection.description_length import COST_PER_LOG, FRACTION_COST
from islands_engine.formulas.selection.evidence import Evidence, Fit


class Exact(NamedTuple):
    """The number ±(numerator / denominator · pi**pi_power) ** (1 / root)."""

    value: float
    cost: float  # minus the logarithm of how likely such a constant is
    numerator: float
    denominator: int = 1
    pi_power: int = 0
    root: int = 1


# (power of pi, root, cost)
_FAMILIES = (
    (0, 1, 0),
    (1, 1, 3),
    (-1, 1, 3),
    (2, 1, 5),
    (-2, 1, 5),
    (0, 2, 5),
    (1, 2, 7),
    (-1, 2, 6),
)
_MOST_PARTS = 10_000  # the largest numerator times denominator
_DECIMAL_COST = 3.0
_MOST_DIGITS = 8
_ONE_BY_ONE = 12  # the most constants that are snapped so
_FREE_COST = 1.5
_LOOSEST = 0.3  # relative error beyond which a constant says no more
_MOST_SURPRISE = 8.0  # four standard errors, given many rows


def _fractions(value: float, most: float) -> Iterator[tuple[int, int]]:
    """The nearest whole number, then the convergents p/q that have p·q up to `most`."""
    if 0.5 < value <= most:
        yield round(value), 1
    (p, q), (p_before, q_before) = (1, 0), (0, 1)
    while True:
        whole = int(value)
        p, p_before, q, q_before = whole * p + p_before, p, whole * q + q_before, q
        if p * q > most:
            return
        if p:
            yield p, q
        value = 1 / max(value - whole, 1e-9)


def _fraction_cost(numerator: int, denominator: int) -> float:
    return FRACTION_COST + COST_PER_LOG * math.log(numerator * denominator)


def free_cost(value: float, error: float) -> float:
    """What it costs to write a constant to the precision with which it is known."""
    return _FREE_COST + math.log(max(abs(value) / error, 1 / _LOOSEST))


def _surprise(squared_sigmas: float, spare_rows: int) -> float:
    """By Student's distribution, since a few rows give only a rough idea of the noise."""
    return (spare_rows + 1) / 2 * math.log1p(max(squared_sigmas, 0) / spare_rows)


def _best(value: float, error: float, spare_rows: int, families: int) -> tuple[float, Exact | None]:
    """The likeliest exact form, and by how much it beats a constant that is just a number."""
    size, sign = abs(value), math.copysign(1, value)
    least, best = (bar := free_cost(value, error)), None

    def consider(near: float, cost: float, *form: Any) -> None:
        nonlocal least, best
        surprise = _surprise(min(abs(near - size) / error, 1e100) ** 2, spare_rows)
        if surprise < _MOST_SURPRISE and cost + surprise < least:
            least, best = cost + surprise, Exact(sign * near, cost, *form)

    for pi_power, root, cost in _FAMILIES[:families] if 1e-9 < size < 1e9 else ():
        unit, most = math.pi**pi_power, min(math.exp((least - cost) / COST_PER_LOG), _MOST_PARTS)
        for p, q in _fractions(size**root / unit, most) if most > 1 else ():
            own = cost + _fraction_cost(p, q)
            consider((p / q * unit) ** (1 / root), own, p, q, pi_power, root)
    for digits in range(1, _MOST_DIGITS + 1):
        if (own := _DECIMAL_COST + digits * math.log(10)) < least:
            consider(near := float(f"{size:.{digits - 1}e}"), own, near)
    return bar - least, best


class Snapped(NamedTuple):
    tree: np.ndarray
    exact: dict[float, Exact]  # by absolute value
    free: int  # constants that are left
    cost: float  # of writing all the constants
    estimates: dict[int, tuple[float, float]]  # by place: the fitted value and its standard error


def _offers(fit: Fit, floor: float, families: int) -> list[tuple[int, Exact]]:
    """The exact forms that the constants may have, by their columns, the most convincing first."""
    offers = []
    for column, (value, error) in enumerate(zip(fit.values, fit.errors, strict=True)):
        if error < VAGUE * abs(value):
            offers.append((*_best(value, error, fit.spare_rows, families), column))
        elif abs(value) < error < math.inf and fit.noise <= floor:  # left over from rounding
            offers.append((0.0, Exact(0.0, 0.0, 0.0), column))
    return [(column, form) for _, form, column in sorted(offers, key=lambda o: -o[0]) if form]


def snap(
    tree: np.ndarray, places: np.ndarray, evidence: Evidence, plain: bool, fancy: bool
) -> Snapped:
    """Fixes the most convincing constant, refits the rest, and goes on while the fit holds.

    Of very many it first tries half at once. If `plain` it only fits. Only if `fancy` are roots and
    pi considered.
    """
    exact, cost, refused = dict[float, Exact](), 0.0, set[int]()
    fit, families = evidence.fit(tree, places), len(_FAMILIES) if fancy else 1
    # Taken before any is fixed, since a snapped value is no more certain for being round.
    estimates = dict(zip(places.tolist(), zip(fit.values, fit.stated, strict=True), strict=True))
    while True:
        offers = [] if plain else _offers(fit, evidence.floor, families)
        offers = [offer for offer in offers if places[offer[0]] not in refused]
        batches = [offers[: len(offers) // 2]] * (len(offers) > _ONE_BY_ONE)
        for batch in [*batches, *([offer] for offer in offers)]:
            columns, forms = map(list, zip(*batch, strict=True))
            trial, rest = tree.copy(), np.delete(places, columns)
            trial.view(float)[places[columns]] = [form.value for form in forms]
            narrowed = evidence.fit(trial, rest)
            squared_sigmas = (narrowed.error - fit.error) / fit.noise / len(batch)
            if _surprise(squared_sigmas, fit.spare_rows) < _MOST_SURPRISE:
                tree, places, fit = trial, rest, narrowed
                exact |= {abs(form.value): form for form in forms}
                cost += sum(form.cost for form in forms)
                break
            refused |= set(places[columns]) if len(batch) == 1 else set()
        else:
            cost += sum(map(free_cost, fit.values, fit.steps))
            return Snapped(tree, exact, len(places), cost, estimates)
