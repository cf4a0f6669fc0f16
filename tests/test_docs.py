"""A page's `sh` and `python` blocks run in order, and print each line of its `output` blocks."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest

import islands
from islands.cli.main import commands
from tests.support import COMMAND, write_csv

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These show long searches, so their commands are only parsed.
SLOW = {"benchmarks.md", "machine-code.md", "overnight.md", "ray.md"}
NEEDS_A_CLUSTER_OR_AN_INSTALL = re.compile(r"\b(uv|ray|pip) ")


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def name_of(page):
    return page.name


def has_examples(page):
    return page.name not in SLOW and (blocks(page, "sh") or blocks(page, "python"))


@pytest.mark.parametrize("page", list(filter(has_examples, PAGES)), ids=name_of)
def test_the_examples_work(page):
    shell = [
        block for block in blocks(page, "sh") if not NEEDS_A_CLUSTER_OR_AN_INSTALL.search(block)
    ]
    x = np.linspace(0.5, 8, 30)
    write_csv("measurements.csv", {"x": x, "y": 90 * (1 - np.exp(-0.6 * x))})  # the reader's own
    env = os.environ | {"PATH": f"{Path(COMMAND).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = []
    for interpreter, parts in [
        (["bash", "-eo", "pipefail"], shell),
        ([sys.executable], blocks(page, "python")),
    ]:
        done = subprocess.run(
            [*interpreter, "-c", "".join(parts)], env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        printed += (done.stdout + done.stderr).splitlines()
    for line in "".join(blocks(page, "output")).splitlines():
        assert line in printed


def test_the_example_exercises_can_be_searched():
    page = ROOT / "docs/machine-code.md"
    files = [text for language in ("toml", "python") for text in blocks(page, language)]
    assert files
    for text in files:
        (path := Path(text.split()[1])).write_text(
            text
        )  # its first line is a comment with its name
        assert islands.run(path, epochs=1).cases >= 3


def test_every_command_in_the_manual_parses():
    lines = "".join(block for page in PAGES for block in blocks(page, "sh"))
    found = re.findall(r"(?m)^(?:uv run |.*\| )?islands ([^#>|\n]+)", lines.replace("\\\n", ""))
    assert len(found) > 20
    for name, *arguments in map(shlex.split, found):
        commands.commands[name].make_context(name, arguments)


def test_every_command_and_option_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES)
    for name, command in commands.commands.items():
        assert f"`islands {name}" in (ROOT / "docs/commands.md").read_text()
        for option in command.params:
            assert not isinstance(option, click.Option) or option.hidden or option.opts[0] in manual


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```$", "", page.read_text())
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / file if file else page
        assert linked.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", linked.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]


def test_the_settings_page_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_settings_page.py"))
    assert script["PAGE"].read_text() == script["page"](), "run scripts/write_settings_page.py"
