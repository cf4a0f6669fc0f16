"""Checks `islands.fit` against NIST's certified fits, from each official start and from none.

The folder holds NAME.csv (columns x and y) for each entry of its index.json, which gives `name`,
`model`, `start1`, `start2`, the `certified` constants b1, b2, ... and their `rss`. Standard errors
are compared with those of SciPy's `curve_fit`, started at the certified constants.
"""

import argparse
import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import sympy
from scipy.optimize import curve_fit

import islands

LEAST_DIGITS = 5


def digits(found: object, right: object) -> float:
    worst = np.max(abs(np.array(found, float) / np.array(right) - 1))
    return float(-np.log10(max(worst, 1e-15)))


def scipy_errors(entry: dict, names: list[str], path: Path) -> np.ndarray:
    x, y = np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)
    symbols = sympy.symbols(["x", *names])
    model = sympy.sympify(entry["model"])
    slopes = sympy.lambdify(symbols, [model.diff(symbol) for symbol in symbols[1:]])
    with warnings.catch_warnings(action="ignore"):
        covariance = curve_fit(
            sympy.lambdify(symbols, model),
            x,
            y,
            entry["certified"],
            jac=lambda *point: np.transpose(np.broadcast_arrays(*slopes(*point))),
        )[1]
        return np.sqrt(np.diag(covariance))


def check(entry: dict, folder: Path, seeds: int) -> bool:
    path = folder / f"{entry['name']}.csv"
    names = [f"b{place + 1}" for place in range(len(entry["certified"]))]

    def reaches(result: islands.Result) -> bool:
        """Terms of the same form may come in any order, so the sum of squares decides."""
        return result.exact or abs(result.loss * result.rows / entry["rss"] - 1) < 1e-6

    starts = [dict(zip(names, entry[key] or (), strict=False)) for key in ("start1", "start2")]
    started = [islands.fit(path, entry["model"], start=start) for start in starts]
    began = time.perf_counter()
    unaided = [islands.fit(path, entry["model"], seed=seed) for seed in range(seeds)]
    seconds = (time.perf_counter() - began) / seeds
    found = sorted(started[1].constants, key=lambda constant: names.index(constant.name))
    agreed = digits([constant.value for constant in found], entry["certified"])
    errors = "exact"
    if not started[1].exact:
        errors = f"{digits([each.error for each in found], scipy_errors(entry, names, path)):.1f}"
    aided, alone = sum(map(reaches, started)), sum(map(reaches, unaided))
    print(
        f"{entry['name']:<10} {agreed:>9.1f} {errors:>7}"
        f" {aided:>5}/2 {alone:>6}/{seeds} {seconds:>8.2f}"
    )
    return agreed >= LEAST_DIGITS and all(map(reaches, started + unaided))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=3, help="fits with no starting values")
    options = parser.parse_args()
    print("           digits that agree  best fit reached from")
    print("set        constants  errors  starts  no start  seconds")
    entries = json.loads((options.folder / "index.json").read_text(encoding="utf-8"))
    passed = [check(entry, options.folder, options.seeds) for entry in entries]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
