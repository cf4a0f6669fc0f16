"""Boolean circuits from a truth table: `islands run TABLE.csv --kind circuits --target P,Q`."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import islands


@dataclass(frozen=True)
class TruthTable:
    """Each column is a string of 0 and 1, under its heading."""

    inputs: dict[str, str]
    outputs: dict[str, str]


@dataclass(frozen=True)
class Settings:
    max_size: Annotated[int, islands.about("the most gates in a circuit", 1, 1000)] = 40


# Neutral drift needs time before a restart, and the first circuit that is right can still shrink.
RECIPES = {"pools": {"restart_after": 1e9, "patience": 2e8}}


class Circuits(islands.Kind[TruthTable]):
    name, multiline, takes = "circuits", True, ("target",)
    data_type, settings_type = TruthTable, Settings
    recipes = RECIPES
    formats = ("text", "python")

    def read(self, options):
        if options.problem is None:
            raise islands.InputError("give a truth table, as a CSV file")
        try:
            with open(options.problem, newline="", encoding="utf-8-sig") as file:
                headings, *rows = filter(None, csv.reader(file, skipinitialspace=True))
        except (OSError, ValueError) as error:
            raise islands.InputError(f"cannot read {options.problem}: {error}") from None
        if len(set(headings)) < len(headings) or not all(map(str.isidentifier, headings)):
            raise islands.InputError("the headings must be different names")
        if not rows or any(len(row) != len(headings) or set(row) - {"0", "1"} for row in rows):
            raise islands.InputError("each row must have a 0 or a 1 under each heading")
        inputs = dict(zip(headings, map("".join, zip(*rows, strict=True)), strict=True))
        targets = dict.fromkeys(options.target.split(",") if options.target else headings[-1:])
        if not targets.keys() < inputs.keys():
            raise islands.InputError("--target must name some of the columns, and not all")
        outputs = {name: inputs.pop(name) for name in targets}
        note = f"{len(rows)} rows; making {', '.join(outputs)} from {', '.join(inputs)}"
        return islands.Source(Path(options.problem).stem, TruthTable(inputs, outputs), [note])

    def build(self, data, settings, code):
        from islands_circuits.problem import CircuitProblem  # NumPy would slow `status` down

        return CircuitProblem(data, settings)

    def export(self, result, row, format):
        if format == "text":
            return row["program"]
        lines = [*row["program"].splitlines(), f"return {', '.join(result['outputs'])}"]
        return "\n    ".join([f"def circuit({', '.join(result['inputs'])}):", *lines])
