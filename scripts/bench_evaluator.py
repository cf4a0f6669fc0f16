"""Node-rows a second on one core, beside Operon's `EvaluateTrees` on the same trees.

Ours is float64 and includes the squared error. Operon's is float32, and its leaves carry a weight.
"""

from statistics import median

import numpy as np
import pyoperon
from harness import one_core, report, timed

from islands_engine.formulas.evaluation.cases import lay_out
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.evaluation.values import predict
from islands_engine.formulas.objectives.residuals import Objective, frozen, measure
from islands_engine.formulas.tree.parsing import parse
from islands_engine.programs import from_words

NODES = 25
NAMES = [f"X{number}" for number in range(1, 6)]
FUNCTIONS = ["sin", "cos", "exp", "log", "sqrt"]
TARGETS = {13: 4, 100: 4, 1_000: 2, 100_000: 2}


def random_text(nodes: int, functions: list[str], rng: np.random.Generator) -> str:
    """Each operator is as likely as any other."""
    if nodes == 1:
        return rng.choice(NAMES) if rng.random() < 0.7 else f"{rng.uniform(0.5, 2):.3f}"
    name = rng.choice(functions if nodes == 2 else [*"+-*/", *functions])
    if name in functions:
        return f"{name}({random_text(nodes - 1, functions, rng)})"
    left = rng.choice(range(1, nodes - 1, 1 if functions else 2))
    sides = (random_text(count, functions, rng) for count in (left, nodes - 1 - left))
    return f"({f' {name} '.join(sides)})"


def compare(rows: int, functions: list[str]) -> tuple[float, float]:
    rng = np.random.default_rng(rows)
    inputs = rng.uniform(0.5, 2, (len(NAMES), rows))
    texts: list[str] = []
    while len(texts) < min(2000, 10**7 // rows):
        # Ours would stop early on a tree that is not finite.
        text = random_text(NODES, functions, rng)
        if (abs(predict(parse(text, NAMES), inputs)) < 1e30).all():
            texts.append(text)
    programs = from_words([parse(text, NAMES) for text in texts], NODES)
    table = lay_out(inputs, inputs[0])
    dataset = pyoperon.Dataset(np.asfortranarray(inputs.T, np.float32))
    hashes = {variable.Name: variable.Hash for variable in dataset.Variables}
    trees = [pyoperon.InfixParser.Parse(text, hashes) for text in texts]
    out, span = np.zeros(len(trees) * rows, np.float32), pyoperon.Range(0, rows)
    ours, theirs = [], []
    for _ in range(15):
        ours.append(timed(measure, programs, Objective(frozen(table)), 1.0, tape_for())[0])
        theirs.append(timed(pyoperon.EvaluateTrees, trees, dataset, span, out, 1)[0])
    work = NODES * rows * len(texts) / 1e9
    return work / median(ours), work / median(theirs)


if __name__ == "__main__":
    lines = []
    with one_core():
        for kind, functions in (("arithmetic", []), ("with functions", FUNCTIONS)):
            for rows, target in TARGETS.items():
                ours, theirs = compare(rows, functions)
                speeds = f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.1f}"
                lines.append([kind, f"{rows:,}", *speeds, target])
    report(
        ["billions of node-rows a second", "rows", "islands", "Operon", "ratio", "target"], lines
    )
