"""Formulas, judged on a table or by the user's fitness."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

from islands.inputs.options import Options, Source
from islands.kinds.base import Entries, Kind, Stored
from islands.outputs.formulas.constants import row_notes
from islands.outputs.terminal.summary import figure, shorten
from islands_engine.errors import InputError
from islands_engine.problem import Code, Problem

if TYPE_CHECKING:
    from islands.inputs.formulas.data import FormulaData


class Formulas(Kind["FormulaData"]):
    name, engine = "formulas", "islands_engine.formulas"
    takes: Collection[str] = "target columns exclude test weights sigma units formula range".split()
    formats = ("python", "c", "latex", "sympy", "sexpr", "dot")

    @cached_property
    def data_type(self) -> Any:
        from islands.inputs.formulas.data import FormulaData

        return FormulaData

    @cached_property
    def settings_type(self) -> Any:
        return import_module(f"{self.engine}.settings").Settings

    @cached_property
    def recipes(self) -> Any:
        return import_module(f"{self.engine}.settings").RECIPES

    def read(self, options: Options) -> Source["FormulaData"]:
        from islands.inputs.columns.weights import weigh
        from islands.inputs.formulas.holdout import hold_out
        from islands.inputs.formulas.problems import read_problem, reading_of
        from islands.kinds.settings import DEFAULT_RECIPE, resolve

        source = read_problem(options)
        if options.test is not None:
            source = hold_out(source, options.test, options.seed or 0, reading_of(options))
        chosen = {} if options.loss is None else {"loss": options.loss}
        weigh(source.data, resolve(self, options.recipe or DEFAULT_RECIPE, chosen)[0]["loss"])
        return source

    def build(self, data: "FormulaData", settings: Any, code: Code) -> Problem:
        for name in code.keys() & settings.operators:
            _check_operator_name(name, data["variables"])
        return import_module(f"{self.engine}.problem").build(data, settings, code)

    def plain_settings(self, chosen: Mapping[str, Any], data: "FormulaData") -> dict[str, Any]:
        from islands.inputs.formulas.constraints import plain_constraints

        form = str(chosen.get("form")).lstrip()
        if chosen.get("loss") == "logistic" and form.startswith("logistic("):
            raise InputError("the logistic loss puts logistic(...) round the form; leave it out")
        return plain_constraints(chosen, data["variables"])

    def plain_guess(self, guess: str, data: "FormulaData") -> str:
        from islands.inputs.columns.spellings import with_full_names

        return with_full_names(guess, data["variables"])

    def columns(self, row: Entries) -> list[str]:
        return [name for name in ("loss", "test_loss") if name in row]

    def front_notes(self, result: Entries) -> list[str]:
        renamed = [
            f"{name} is the column {column!r}"
            for name, column in result["variables"].items()
            if name != column
        ]
        guesses = [
            f"Your guess has loss {figure(row['loss'])} and size {row['size']}: "
            + shorten(row["program"])
            for row in result.get("guesses", ())
        ]
        return [*renamed, *guesses, *([result["caveat"]] if "caveat" in result else [])]

    def row_lines(self, row: Entries) -> list[str]:
        return [row["program"], *row_notes(row)]

    def export(self, result: Entries, row: Entries, format: str) -> str:
        from islands.outputs.formulas.formats import WRITERS
        from islands.outputs.formulas.formula import Formula

        return WRITERS[format](Formula.of(result, row))

    def report(
        self, result: Entries, row: Entries, stored: Stored, records: Sequence[Entries]
    ) -> tuple[str, dict[str, Any]]:
        from islands.outputs.report import formulas

        return formulas.BLOCKS, {"formula": formulas.parts(result, row, stored, records)}


class Fitness(Formulas):
    name, engine = "fitness", "islands_engine.formulas.search.fitness"
    noun = "a fitness"
    takes = ("fitness", "variables", "range")

    def read(self, options: Options) -> Source["FormulaData"]:
        from islands.inputs.formulas.fitness import read_fitness

        return read_fitness(options)


def _check_operator_name(name: str, variables: Mapping[str, str]) -> None:
    from islands_engine.formulas.tree.operators import OPERATORS
    from islands_engine.formulas.tree.parsing import variable_names

    if name in variables:
        raise InputError(f"your operator {name!r} has the name of a variable; rename it")
    if variable_names([name]) != [name] or name in [operator.name for operator in OPERATORS]:
        raise InputError(f"the name {name!r} is taken in formulas; rename your operator")
