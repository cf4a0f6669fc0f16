"""Arguments and options that several commands take."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

directory_argument = click.argument("directory", type=click.Path(path_type=Path))
size_option = click.option(
    "--size", type=int, help="Use that row of the front in place of the recommended one."
)


def reading_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--sheet", metavar="NAME", help="Of a workbook; by default the first table."),
        click.option("--encoding", metavar="NAME", help="Of a text table; by default detected."),
        click.option("--decimal", metavar="point|comma", help="The decimal mark, if in doubt."),
    ):
        command = option(command)
    return command
