"""The command `resume`."""

from typing import Any

import click

from islands.cli.launching import search, search_options


@click.command()
@click.argument("directory")
@click.option("--code", multiple=True, metavar="FILE.py", help="Your functions, if it uses any.")
@search_options
def resume(as_json: bool, **options: Any) -> int:
    """Finish a run's budget, or go on for --time or --epochs more."""
    return search("resume", as_json, **options)
