"""Generators of laws that nobody chose."""

import itertools

import numpy as np
from recovery import Law, draw

_FUNCTIONS = ["sin({})", "cos({})", "exp({})", "log({})", "sqrt({})", "tanh({})", "({})**2"]


def polynomials(count: int, seed: int) -> list[Law]:
    """Dense, with unround coefficients: to degree 8 in one variable and degree 3 in up to three."""
    rng = np.random.default_rng(seed)
    shapes = [(1, degree) for degree in range(1, 9)] + [(2, 2), (2, 3), (3, 2), (3, 3)]
    laws = []
    for number, (inputs, degree) in zip(range(count), itertools.cycle(shapes)):
        names = "abc"[:inputs]
        terms = [
            "".join([f"{rng.uniform(-5, 5):.6f}", *map(_factor, names, powers)])
            for powers in itertools.product(range(degree + 1), repeat=inputs)
            if sum(powers) <= degree
        ]
        low = rng.choice([-3, -1, 0, 1])
        ranges = {name: [low, low + rng.uniform(2, 6)] for name in names}
        laws.append(Law(f"polynomial-{number}", " + ".join(terms), ranges))
    return laws


def _factor(name: str, power: int) -> str:
    return "" if not power else f"*{name}" if power == 1 else f"*{name}**{power}"


def formulas(count: int, seed: int) -> list[Law]:
    """Trees of three to seven operators in up to four variables, finite and with no pole."""
    rng = np.random.default_rng(seed)
    laws: list[Law] = []
    while len(laws) < count:
        names = list("abcd"[: rng.integers(1, 5)])
        ranges = {name: [[0.5, 3], [-2, 2], [1, 5]][rng.integers(3)] for name in names}
        law = Law(f"formula-{len(laws)}", _tree(int(rng.integers(3, 8)), names, rng), ranges)
        with np.errstate(all="ignore"):
            target = draw(law, 20_000, seed).target
            if 1e-3 * abs(target).max() < target.std() and abs(target).max() < 50 * np.median(
                abs(target)
            ):
                laws.append(law)
    return laws


def _tree(operators: int, names: list[str], rng: np.random.Generator) -> str:
    if not operators:
        name, constant = rng.choice(names), f"{rng.uniform(0.3, 3):.3f}"
        return rng.choice(
            [name, f"({constant}*{name})", f"({name} + {constant})"], p=[0.7, 0.2, 0.1]
        )
    if rng.random() < 0.3:
        return rng.choice(_FUNCTIONS).format(_tree(operators - 1, names, rng))
    left = int(rng.integers(operators))
    sides = _tree(left, names, rng), _tree(operators - 1 - left, names, rng)
    return f"({rng.choice([' + ', ' - ', '*', '*', '/']).join(sides)})"
