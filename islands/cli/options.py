"""Arguments and options that several commands take."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]

directory_argument = click.argument("directory", type=click.Path(path_type=Path))
kind_option = click.option(
    "--kind", metavar="NAME|FILE.py:NAME", help="A kind of program from a package or a file."
)
size_option = click.option(
    "--size", type=int, help="Use that row of the front in place of the recommended one."
)


def grouped(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """One decorator for several."""
    return lambda command: functools.reduce(lambda inner, add: add(inner), options[::-1], command)


reading_options = grouped(
    click.option("--decimal", metavar="point|comma", help="The decimal mark, if in doubt."),
    click.option("--encoding", metavar="NAME", help="Of a text table; by default detected."),
    click.option("--sheet", metavar="NAME", help="Of a workbook; by default the first table."),
    click.option("--missing", metavar="VALUE,...", help="More marks for a missing cell, or none."),
)
measuring_options = grouped(
    click.option("--weights", metavar="COLUMN", help="How much each row counts."),
    click.option("--sigma", metavar="COLUMN", help="The target's uncertainty on each row."),
    click.option("--units", multiple=True, metavar="V=m/s,T=s", help="Or the word headings."),
)
