"""The commands that put a run's answer to use: `predict`, `export` and `report`."""

import sys
from pathlib import Path
from typing import Any

import click

from islands.cli.options import directory_argument, kind_option, reading_options, size_option
from islands.kinds.registry import stored_kind
from islands.outputs.result import choose_row, read_result
from islands.outputs.terminal.summary import printable
from islands_engine.errors import InputError


@click.command()
@directory_argument
@click.argument("table")
@size_option
@reading_options
@click.option("--code", metavar="FILE.py", help="Your operators, if the formula needs them.")
def predict(
    directory: Path, table: str, size: int | None, code: str | None, **reading: Any
) -> None:
    """Print TABLE (- for standard input) as CSV, with a `prediction` column."""
    import numpy as np

    from islands.api.predicting import predict_table, read_whole
    from islands.builtin_kinds.formulas import Formulas
    from islands.inputs.code.recall import recall
    from islands.inputs.table import Reading
    from islands.inputs.table.cells import is_quantity
    from islands.outputs.formulas.formula import Formula
    from islands.outputs.spreadsheet import csv_blocks

    result = read_result(directory)
    if not isinstance(kind := stored_kind(result.kind), Formulas):
        raise InputError(f"`predict` is for formulas, and this run evolved {kind.noun}")
    functions = recall(result.get("code", {}), code) if code else {}
    formula = Formula.of(result, choose_row(result, size), functions)
    missing = result.get("missing", {})
    given = read_whole(table, Reading(**reading), missing)
    values, notes = predict_table(formula, given, missing), list(given.notes)
    if blank := np.count_nonzero(~np.isfinite(values)):
        notes.append(f"Rows where an input is missing or the formula has no value: {blank:,}")
    for note in notes:
        click.echo(printable(note), err=True)
    headings, blocks = given.written
    headings = [heading + " (given)" * (heading == "prediction") for heading in headings]
    sys.stdout.buffer.writelines(csv_blocks([*headings, "prediction"], blocks, values, is_quantity))
    sys.stdout.flush()


@click.command()
@directory_argument
@click.option("--format", help="python (the default), c, latex, sympy, sexpr, dot; asm.")
@size_option
@kind_option
def export(directory: Path, format: str | None, size: int | None, kind: str | None) -> None:
    """Print the recommended program in another language."""
    from islands.outputs.export import export

    result = read_result(directory)
    click.echo(printable(export(result, choose_row(result, size), format, kind)).encode())


@click.command()
@directory_argument
@size_option
@click.option("--out", type=click.Path(path_type=Path), help="In place of DIRECTORY/report.html.")
@kind_option
def report(directory: Path, size: int | None, out: Path | None, kind: str | None) -> None:
    """Write a run, live or finished, as one HTML page."""
    from islands.outputs.report import write_report

    click.echo(printable(str(write_report(directory, size, out, kind))))
