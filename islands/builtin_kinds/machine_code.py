"""Machine code, judged on the cases of an exercise."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from islands.inputs.builtin import require_file
from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.options import Options, Source
from islands.kinds.base import Entries, Kind, Stored
from islands.outputs.terminal.memory import left_by
from islands_engine.assembly.settings import RECIPES, Settings
from islands_engine.errors import InputError
from islands_engine.problem import Code, Problem


class MachineCode(Kind[dict[str, Any]]):
    """Its data are the fields of an `Exercise`, which `as_exercise` checks."""

    name, noun = "assembly", "machine code"
    settings_type, recipes = Settings, RECIPES
    formats, multiline = ("asm",), True

    def read(self, options: Options) -> Source[dict[str, Any]]:
        from islands.inputs.exercises.files import read_exercise

        if isinstance(given := options.problem, str | os.PathLike) and given not in EXERCISES:
            require_file(Path(given))
        name, data = read_exercise(given)
        searched = len(data["cases"]) - data["fresh"]
        note = f"Cases: {searched:,} to search on, {data['fresh']:,} fresh ones to check on"
        return Source(name, data, [note])

    def build(self, data: dict[str, Any], settings: Settings, code: Code) -> Problem:
        from islands_engine.assembly.problem import MachineCodeProblem

        if code:
            raise InputError("your own operators go with formulas, not an exercise")
        return MachineCodeProblem(data, settings)

    def columns(self, row: Entries) -> list[str]:
        return ["loss", "cycles"]

    def claim(self, row: Entries) -> str:
        return f"size {row['size']}; {row['claim']}"

    def picture(self, row: Entries) -> list[str]:
        return left_by(row)

    def report(
        self, result: Entries, row: Entries, stored: Stored, records: Sequence[Entries]
    ) -> tuple[str, dict[str, Any]]:
        from islands.outputs.report import machine

        return machine.BLOCKS, {"machine": machine.parts(row, stored)}
