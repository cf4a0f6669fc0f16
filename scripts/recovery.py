"""What it means to recover a law. docs/benchmarks.md states the rules."""

import ast
import zlib
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

ROWS, FRESH_ROWS = 1000, 2000
ERRORS = ("even", "proportional", "outlier")  # the last moves one row by twenty deviations
BASES = ("m", "s", "kg", "K", "V")


class Law(NamedTuple):
    name: str
    formula: str
    variables: dict[str, list[float]]  # their ranges
    units: dict[str, list[float]] | None = None  # of those and of `y`, as powers of `BASES`


class Sample(NamedTuple):
    columns: dict[str, np.ndarray]  # under neutral names
    target: np.ndarray


def values(formula: Any, names: dict[str, Any]) -> np.ndarray:
    """Only the suites' own text and the search's output are evaluated."""
    with np.errstate(all="ignore"):
        return eval(formula, vars(np) | names)


def draw(law: Law, rows: int, seed: int, noise: float = 0, errors: str = "even") -> Sample:
    rng = np.random.default_rng([zlib.crc32(law.name.encode()), rows, seed])
    inputs = {name: rng.uniform(*ends, rows) for name, ends in law.variables.items()}
    target = values(law.formula, inputs)
    scale = abs(target) if errors == "proportional" else np.sqrt(np.mean(target**2))
    target = target + rng.normal(0, noise * scale, rows)
    if errors == "outlier":
        target[0] += 20 * noise * scale
    return Sample({f"x{place}": column for place, column in enumerate(inputs.values())}, target)


def units_of(law: Law) -> dict[str, str]:
    """Under the neutral names. If an input is named y, the target's are worked out."""
    inputs = np.array([law.units[name] for name in law.variables])
    point = np.mean([*law.variables.values()], axis=1) * np.linspace(1, 1.01, len(inputs))
    plain, *rescaled = (
        values(law.formula, dict(zip(law.variables, point * 2.0**powers, strict=True)))
        for powers in [0, *inputs.T]
    )
    target = law.units["y"] if "y" not in law.variables else np.log2(np.divide(rescaled, plain))
    named = {f"x{place}": powers for place, powers in enumerate(inputs)} | {"y": target}
    return {
        name: "*".join(f"{base}**{round(p, 3)}" for base, p in zip(BASES, powers, strict=True))
        for name, powers in named.items()
    }


def nodes(formula: str) -> int:
    """A sign belongs to its number."""
    return sum(
        isinstance(node, ast.BinOp | ast.Name | ast.Constant)
        or (isinstance(node, ast.UnaryOp) and not isinstance(node.operand, ast.Constant))
        for node in ast.walk(ast.parse(formula))
    )


def is_close(found: np.ndarray, true: np.ndarray, tolerance: float) -> bool:
    if not np.isfinite(found).all():
        return False
    errors = abs(found - true) / (abs(true) + 0.001 * np.median(abs(true)))
    return bool(np.percentile(errors, 95) < tolerance)


def is_recovered(law: Law, program: str, seed: int, noise: float) -> bool:
    fresh = draw(law, FRESH_ROWS, seed)
    if nodes(program) > 2 * nodes(law.formula) + 10:
        return False
    if not noise:
        return is_close(values(program, fresh.columns), fresh.target, 1e-8)
    lifter = _Constants()
    model = compile(ast.unparse(lifter.visit(ast.parse(program))), "found", "eval")
    start, clean = np.array(lifter.found), draw(law, ROWS, seed)

    def misfit(ratios: np.ndarray) -> np.ndarray:
        errors = values(model, clean.columns | {"c": ratios * start}) - clean.target
        return np.nan_to_num(errors / np.std(clean.target), nan=1e6).clip(-1e6, 1e6)

    ratios = np.ones(len(start))
    if len(start):
        ratios = least_squares(misfit, ratios, method="lm", xtol=1e-15, ftol=1e-15, max_nfev=400).x
    found = values(model, fresh.columns | {"c": ratios * start})
    return is_close(found, fresh.target, 1e-6) and bool(np.all(abs(ratios) > 1e-3))


class _Constants(ast.NodeTransformer):
    """Turns each number, whole exponents aside, into `c[i]`."""

    def __init__(self) -> None:
        self.found: list[float] = []

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        self.found.append(float(node.value))
        return ast.parse(f"c[{len(self.found) - 1}]", mode="eval").body

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self.visit_Constant(ast.Constant(np.pi)) if node.id == "pi" else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        if isinstance(node.op, ast.Pow) and ast.unparse(node.right).lstrip("-").isdigit():
            node.left = self.visit(node.left)
            return node
        return self.generic_visit(node)
