"""The command `fit`."""

from typing import Any

import click

import islands
from islands.cli.options import measuring_options, reading_options
from islands.cli.printing import emit, json_option
from islands.outputs.formulas.constants import fit_lines


@click.command()
@click.argument("table")
@click.argument("formula")
@click.option("--start", multiple=True, metavar="A=1,B=2", help="Starting values; none are needed.")
@click.option("--target", metavar="NAME", help="The column to explain; by default the last.")
@measuring_options
@reading_options
@click.option("--seed", type=int, default=0, help="Of the starting values that are drawn.")
@json_option
def fit(as_json: bool, **options: Any) -> None:
    """Fit the constants of a formula such as 'a*exp(-t/b)', with standard errors.

    Every name that is no column of TABLE (- for standard input) is a constant. Put -- before a
    formula that begins with a minus sign.
    """
    result = islands.fit(**options, progress=True)
    emit(as_json, result, fit_lines(result))
