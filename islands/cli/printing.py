"""Standard output: text for people, or one JSON object."""

import json
from typing import Any

import click

from islands.outputs.summary import printable

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON object and nothing else."
)


def emit(as_json: bool, document: dict[str, Any], lines: list[str]) -> None:
    click.echo(json.dumps(document, indent=2) if as_json else printable("\n".join(lines)))
