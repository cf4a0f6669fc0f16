"""Writes docs/settings.md from the settings' own declarations."""

from pathlib import Path

from islands.archipelago.settings import SearchSettings
from islands.kinds.registry import find_kind
from islands.kinds.settings import describe
from islands_engine.setting import as_text

PAGE = Path(__file__).parent.parent / "docs/settings.md"
OPENING = """\
# Settings

Give any of these as `--set KEY=VALUE`, in a TOML file with `--config`, or as a dictionary in
Python. The defaults are those of the `pools` recipe; `islands settings --recipe NAME --kind KIND`
lists another's. `scripts/write_settings_page.py` writes this page.
"""


def section(title: str, headings: list[str], rows: list[list[str]]) -> list[str]:
    cells = [headings, ["---"] * len(headings), *rows]
    return [f"## {title}", "", *(f"| {' | '.join(row)} |" for row in cells), ""]


def page() -> str:
    kinds = {
        "Formulas": describe(find_kind("formulas")),
        "Machine code": describe(find_kind("assembly")),
    }
    shared, lines = SearchSettings.__struct_fields__, [OPENING]

    def row(name: str, *described: dict) -> list[str]:
        defaults = [as_text(each[name].default).replace(",", ", ") or "none" for each in described]
        return [f"`{name}`", *defaults, described[0][name].meaning]

    for title, settings in kinds.items():
        own = [row(name, settings) for name in settings if name not in shared]
        lines += section(title, ["Setting", "Default", "Meaning"], own)
    rows = [row(name, *kinds.values()) for name in shared]
    return "\n".join(lines + section("The search", ["Setting", *kinds, "Meaning"], rows))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
