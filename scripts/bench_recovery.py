"""How many laws of a suite are recovered, and how soon."""

import argparse
import itertools
import json
import math
from pathlib import Path
from statistics import median

import numpy as np
import random_laws
from harness import executor, report, timed
from peer import operon
from recovery import ERRORS, FRESH_ROWS, ROWS, Law, draw, is_close, is_recovered, units_of

import islands

GENERATED = {"polynomials": (random_laws.polynomials, 60), "formulas": (random_laws.formulas, 60)}


def load(suite: str, seed: int) -> list[Law]:
    if suite in GENERATED:
        generate, count = GENERATED[suite]
        return generate(count, seed)
    laws = json.loads(Path(suite).read_text(encoding="utf-8"))
    return [Law(law["name"], law["formula"], law["variables"], law.get("units")) for law in laws]


def search(law: Law, options: argparse.Namespace) -> tuple[float, str]:
    """The seconds that it took, infinite if the law was missed, and what was found."""
    sample = draw(law, options.rows, options.seed, options.noise, options.errors)
    table = sample.columns | {"y": sample.target}
    units = units_of(law) if options.units else None
    limit = {"epochs": options.epochs} if options.epochs else {"time": options.time}
    given = limit | {"units": units, "set": dict(pair.split("=") for pair in options.set)}
    result = islands.run(table, seed=options.seed, workers=options.workers, **given)
    recovered = is_recovered(law, result.best.program, options.seed, options.noise)
    return result.search_seconds if recovered else math.inf, result.best.program


def search_by_operon(law: Law, options: argparse.Namespace) -> tuple[float, str]:
    """It works in float32 and leaves constants untidy, so it is judged more kindly."""
    sample = draw(law, options.rows, options.seed, options.noise, options.errors)
    fresh = draw(law, FRESH_ROWS, options.seed)
    model = operon("general", max_time=math.ceil(options.time), random_state=options.seed)
    seconds, _ = timed(model.fit, np.transpose([*sample.columns.values()]), sample.target)
    found = model.predict(np.transpose([*fresh.columns.values()]))
    return seconds if is_close(found, fresh.target, 1e-4) else math.inf, ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--suite", nargs="+", required=True, help=f"JSON files, or {', '.join(GENERATED)}"
    )
    parser.add_argument("--noise", type=float, default=0, help="as a share of the target's RMS")
    parser.add_argument("--errors", choices=ERRORS, default="even", help="how the noise is spread")
    parser.add_argument("--rows", type=int, default=ROWS)
    parser.add_argument("--time", type=float, default=10, help="seconds for each law")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1, help="laws at once, each on its own core")
    parser.add_argument("--every", type=int, default=1, help="take every nth law")
    parser.add_argument("--only", nargs="+", help="the names of the laws to take")
    parser.add_argument("--quick", action="store_true", help="only the laws in suites/quick.txt")
    parser.add_argument("--epochs", type=int, help="a limit in work, in place of --time")
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY=VALUE", help="settings")
    parser.add_argument("--units", action="store_true", help="give the search the laws' units")
    parser.add_argument("--operon", action="store_true", help="run Operon as well")
    parser.add_argument("--misses", action="store_true", help="print what was found instead")
    options = parser.parse_args()
    if options.quick:
        options.only = (
            Path(__file__)
            .with_name("suites")
            .joinpath("quick.txt")
            .read_text(encoding="utf-8")
            .split()
        )
    tools = {"islands": search} | ({"Operon": search_by_operon} if options.operon else {})
    rows, pool = [], executor(options.jobs, pinned=options.workers == 1)
    for suite in options.suite:
        laws = load(suite, options.seed)[:: options.every]
        laws = [law for law in laws if not options.only or law.name in options.only]
        for tool, attempt in tools.items() if laws else ():
            times = []
            outcomes = pool.map(attempt, laws, itertools.repeat(options))
            for law, (seconds, program) in zip(laws, outcomes, strict=True):
                times.append(seconds)
                if options.misses and seconds == math.inf:
                    print(f"{tool} missed {law.name}: {law.formula}\n    {program}", flush=True)
            found = [seconds for seconds in times if seconds < math.inf]
            counts = f"{len(found)} of {len(laws)}", sum(seconds <= 1 for seconds in found)
            spans = f"{median(times):.3f}", f"{max(found, default=math.inf):.2f}"
            rows.append([Path(suite).stem, tool, *counts, *spans])
    report(["suite", "tool", "recovered", "within 1 s", "median s", "slowest s"], rows)


if __name__ == "__main__":
    main()
