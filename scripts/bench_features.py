"""Time and peak memory of every command: each loss and constraint, the views, and the limits."""

import argparse
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from harness import COMMAND, Spawned, report, spawned

Lines = Iterator[list[Any]]

EPOCHS = 100
KNOWLEDGE = [
    "",
    *(f"--loss {name}" for name in ("absolute", "huber", "relative", "logarithmic")),
    "--loss logistic --target high --exclude y",
    *("--sigma dy", "--test 0.2", "--units a=m,b=s,c=s,y=m", "--form f(a)*g(b,c)"),
    *("--max-size 15", "--max-size 255", "--max-constants 2", "--rising a,c --falling b"),
    *("--set max_depth=5", "--set costs=sin=3", "--set never_inside=function:function"),
]
FORMATS = ("python", "c", "latex", "sympy", "sexpr", "dot")
MOST_BYTES, MOST_SECONDS = 2 << 30, 20  # for a refusal


def command(text: str, scratch: Path, status: int = 0, **caps: Any) -> Spawned:
    run = spawned(COMMAND, *text.split(), cwd=scratch, **caps)
    if run.status != status:
        print(f"{text} ended with {run.status}, not {status}: {run.errors[-500:]}")
    return run


def write_table(rows: int, path: Path) -> None:
    a, b, c, noise = np.random.default_rng(rows).uniform(1, 3, (4, rows))
    y = a * np.exp(-b / c) * (1 + noise / 20)
    columns = np.transpose([a, b, c, y > np.median(y) * noise / 2, y, y / 30])
    np.savetxt(path, columns, "%.6g", ",", header="a,b,c,high,y,dy", comments="")


def searches(scratch: Path) -> Lines:
    """The same work under each loss and constraint."""
    sizes = (1000, 1_000_000)
    for rows in sizes:
        write_table(rows, scratch / f"{rows}.csv")
    yield [f"run --epochs {EPOCHS}", *(f"{rows:,} rows" for rows in sizes)]
    for options in KNOWLEDGE:
        same = f"--columns a,b,c --epochs {EPOCHS} --seed 1 --stop-at never {options}"
        yield [options or "no option", *(command(f"run {n}.csv {same}", scratch) for n in sizes)]


def views(scratch: Path) -> Lines:
    """Runs whose pools are full of large programs, as those of a long one are."""
    write_table(1000, scratch / "usual.csv")
    terms = [f"{1 + k / 7:.3f}*sin(a**{k}/b + c)" for k in range(2, 25)]
    (scratch / "largest.txt").write_text(" + ".join(terms), encoding="utf-8")
    table = "usual.csv --columns a,b,c --max-size 255 --guess largest.txt"
    runs = {
        "formulas": f"{table} --time 10",
        "40 islands": f"{table} --time 10 --islands 40",
        "machine code": "star --time 10 --stop-at never",
    }
    for place, text in enumerate(runs.values()):
        command(f"run {text} --seed 1 --out {place}", scratch)
    yield ["", *runs]
    for view in ("status", "show", "show --pool promising", "report", "resume --epochs 1"):
        name, _, options = view.partition(" ")
        yield [view, *(command(f"{name} {place} {options}", scratch) for place in range(3))]
    result = json.loads((scratch / "0" / "result.json").read_text(encoding="utf-8"))
    result["best"] = result["guesses"][0]
    (scratch / "0" / "result.json").write_text(json.dumps(result), encoding="utf-8")
    for view in ("predict 0 usual.csv", *(f"export 0 --format {name}" for name in FORMATS)):
        yield [f"{view.replace(' 0', '')}, size {result['best']['size']}", command(view, scratch)]


def limits(scratch: Path) -> Lines:
    """Each limit that the manual states, at it and well past it, with memory and time capped."""

    def columns(count: int) -> str:
        rows = np.random.default_rng(0).uniform(1, 2, (30, count + 1)).round(3).tolist()
        return "\n".join(
            ",".join(map(str, r)) for r in [[f"c{n}" for n in range(count + 1)], *rows]
        )

    def cases(count: int) -> str:
        case = "[[cases]]\ngiven = {{ R0 = {0} }}\nleave = {{ R1 = {0} }}\n"
        return "".join(case.format(number) for number in range(count))

    guess = "run cubic --max-size 2047 --epochs 1 --guess"
    files = {
        "10,000 columns": ("run {}.csv --epochs 1", columns, 10_000, 100_000),
        "size 2,047": (
            guess + " {}",
            lambda n: "+".join(["x*x*x*x"] * (n // 8 + 1)),
            2047,
            1_000_000,
        ),
        "nesting": (guess + " {}", lambda n: "sin(" * n + "x" + ")" * n, 199, 10_000),
        "20,000 cases": ("run {}.toml --epochs 1", cases, 20_000, 1_000_000),
        "16,383 instructions": ("exec {}", "ADD R0,#1\n".__mul__, 16_383, 10_000_000),
    }
    options = {
        "10 million points": ("run --formula x**2 --range x=1:{}:1", 10**7, 10**12),
        "4,096 islands": ("run cubic --islands {}", 4096, 10**9),
        "a pool of 100,000": ("run cubic --set pool_size={}", 10**5, 10**9),
    }
    caps = {"most_bytes": MOST_BYTES, "most_seconds": MOST_SECONDS}
    yield ["limit", "at it", "refusing far more"]
    for name, (text, content, most, more) in files.items():
        path, cells = next(word for word in text.split() if "{}" in word).format("file"), []
        for count, status in ((most, 0), (more, 2)):
            (scratch / path).write_text(content(count), encoding="utf-8")
            cells.append(command(text.format("file"), scratch, status, **caps if status else {}))
        yield [name, *cells]
    for name, (text, most, more) in options.items():
        at_it = command(text.format(most), scratch, most_seconds=60)
        yield [name, at_it, command(text.format(more), scratch, 2, **caps)]


if __name__ == "__main__":
    parts = {part.__name__: part for part in (searches, views, limits)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    for name in parser.parse_args().parts:
        with tempfile.TemporaryDirectory() as scratch:
            for warming in ("cubic", "one"):
                command(f"run {warming} --epochs 1", Path(scratch))
            headings, *lines = parts[name](Path(scratch))
        report(headings, [[*line, *[""] * (len(headings) - len(line))] for line in lines])
