"""The command `resume`."""

from typing import Any

import click

from islands.cli.launching import search, search_options, settings_from
from islands.cli.options import kind_option


@click.command()
@click.argument("directory")
@click.option("--code", multiple=True, metavar="FILE.py", help="Your functions, if it uses any.")
@kind_option
@click.option("--islands", type=int, help="Change how many there are.")
@click.option("--set", multiple=True, metavar="KEY=VALUE", help="Change a setting.")
@search_options
def resume(as_json: bool, set: tuple[str, ...], **options: Any) -> int:
    """Finish a run's budget, or go on for --time or --epochs more."""
    return search("resume", as_json, set=settings_from(set), **options)
