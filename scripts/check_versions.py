"""Runs the tests on the oldest and the newest versions that pyproject.toml admits.

    uv run scripts/check_versions.py [--only oldest|newest] [ARGUMENTS OF PYTEST]

Each gets a temporary environment, so neither `.venv` nor `uv.lock` is touched.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INSTALL = ("uv", "pip", "install", "--no-compile-bytecode", "--editable", ".", "--group", "dev")


def ends() -> dict[str, tuple[str, str]]:
    """The Python at each end, and how uv is to choose the libraries."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    first, beyond = map(int, re.findall(r"3\.(\d+)", project["requires-python"]))
    return {"oldest": (f"3.{first}", "lowest-direct"), "newest": (f"3.{beyond - 1}", "highest")}


def passes(python: str, resolution: str, arguments: list[str]) -> bool:
    with tempfile.TemporaryDirectory(prefix="islands-") as folder:
        programs = Path(folder, "Scripts" if os.name == "nt" else "bin")
        path = f"{programs}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"VIRTUAL_ENV": folder, "PATH": path}
        steps: list[list[str | Path]] = [
            ["uv", "venv", "--quiet", "--python", python, folder],
            [*INSTALL, "--resolution", resolution],
            [programs / "python", "-m", "pytest", *arguments],
        ]
        return all(subprocess.call(step, cwd=ROOT, env=env) == 0 for step in steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--only", choices=list(ends()))
    options, arguments = parser.parse_known_args()
    outcomes = {
        f"{end} (Python {python})": passes(python, resolution, arguments)
        for end, (python, resolution) in ends().items()
        if options.only in (None, end)
    }
    for name, passed in outcomes.items():
        print(f"{name}: {'passed' if passed else 'FAILED'}")
    sys.exit(not all(outcomes.values()))


if __name__ == "__main__":
    main()
