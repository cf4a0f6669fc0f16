"""Gathers what the page shows, and fills in its template."""

import os
import tempfile
from pathlib import Path

import jinja2
import msgspec

from islands.kinds.registry import GivenKind
from islands.outputs import members
from islands.outputs.directory import load
from islands.outputs.report import search
from islands.outputs.report.drawing import house_style
from islands.outputs.result import choose_row, read_result
from islands.outputs.terminal.status import pool_rows
from islands.outputs.terminal.summary import DIGITS, figure, headline, printable, shorten
from islands_engine.errors import InputError
from islands_engine.setting import as_text

REPORT = "report.html"


def write_report(
    directory: Path, size: int | None = None, out: Path | None = None, kind: GivenKind | None = None
) -> Path:
    result, stored = read_result(directory), load(directory, kind)
    out = out or directory / REPORT
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise InputError(
            f"cannot write {out}; give --out a file in a folder that can be written to"
        )
    row = choose_row(result, size) if result.front or size is not None else None
    state, settings = stored.checkpoint.state, stored.checkpoint.plan.settings
    records = members.record_holders(stored)
    pools = pool_rows(state.progress, settings)
    kind = stored.spec.kind
    with house_style():
        blocks, shown = kind.report(result, row, stored, records) if row else ("", {})
        shown |= {
            "front_chart": row and search.front_chart(result.front, row),
            "history_chart": search.history_chart(state.history),
            "pool_chart": search.pool_chart(stored, pools),
            "troop_chart": search.troop_chart(stored),
        }
    page = _template(blocks).render(
        kind=kind,
        name=directory.resolve().name,
        headline=headline(result),
        result=result,
        row=row,
        digits=DIGITS,
        records=records,
        pools=pools,
        settings=stored.checkpoint.plan.kind_settings | msgspec.structs.asdict(settings),
        **shown,
    )
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=".report") as scratch:
        (whole := Path(scratch, REPORT)).write_text(page, encoding="utf-8")
        return whole.replace(out)


def _template(blocks: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "count": "{:,}".format,
        "figure": lambda value: "–" if value is None else figure(value),
        "shorten": shorten,
        "as_text": as_text,
    }
    return environment.from_string('{% extends "page.html" %}' + blocks)
