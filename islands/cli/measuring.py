"""The options that say how a table was measured, which `run` and `fit` share."""

from collections.abc import Callable
from typing import Any

import click


def measuring_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in (
        click.option("--units", multiple=True, metavar="V=m/s,T=s", help="Or the word headings."),
        click.option("--sigma", metavar="COLUMN", help="The target's uncertainty on each row."),
        click.option("--weights", metavar="COLUMN", help="How much each row counts."),
    ):
        command = option(command)
    return command
