"""Installs the last commit outside the checkout in four ways, and searches on Ray with each.

The install is made read-only first. Root ignores permissions, so what is checked is that no file
in it was added or changed. Arguments such as `pip wheel` choose fewer ways.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import report

ROOT = Path(__file__).resolve().parent.parent
TABLE = "r;v\n" + "".join(f"{r},5;{4 * (r + 0.5) ** 3}\n".replace(".", ",") for r in range(9))


def call(*arguments: object, folder: Path) -> str:
    command = [str(argument) for argument in arguments]
    return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(tool: str, source: str, folder: Path) -> Path:
    python = folder / "env/bin/python"
    if tool == "pip":
        call(sys.executable, "-m", "venv", "env", folder=folder)
        call(python, "-m", "pip", "install", "--quiet", source, folder=folder)
    else:
        call("uv", "venv", "--quiet", "--python", sys.executable, "env", folder=folder)
        options = ["--quiet", "--compile-bytecode", "--link-mode=copy", "--python", python]
        call("uv", "pip", "install", *options, source, folder=folder)
    call("chmod", "-R", "a-w", "env", folder=folder)
    return folder / "env"


def stamps(environment: Path) -> dict[Path, int]:
    return {path: path.lstat().st_mtime_ns for path in environment.rglob("*")}


def check(tool: str, source: str) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch:
        environment = install(tool, source, folder := Path(scratch))
        before, command = stamps(environment), environment / "bin/islands"
        (folder / "t.csv").write_text(TABLE, encoding="utf-8")
        programs = []
        for problem in ("cubic", "t.csv"):
            arguments = ["run", problem, "--address", "local", "--json"]
            result = json.loads(call(command, *arguments, folder=folder))
            if (result["stop"], result["placement"]) != ("solved", "ray"):
                sys.exit(f"{tool}, {source}: {problem} was not solved on Ray")
            programs.append(result["best"]["program"])
        call(command, "report", result["directory"], folder=folder)
        if stamps(environment) != before:
            sys.exit(f"{tool}, {source}: the install was written to")
    return programs


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as built:
        commit = call("git", "rev-parse", "HEAD", folder=ROOT).strip()
        call("git", "clone", "--quiet", str(ROOT), "clone", folder=built)
        call("uv", "build", "--quiet", "--out-dir", built, folder=Path(built, "clone"))
        sources = {"wheel": str(*Path(built).glob("*.whl")), "git": f"git+{ROOT.as_uri()}@{commit}"}
        ways = [(tool, name) for tool in ("pip", "uv") for name in sources]
        wanted = [way for way in ways if set(sys.argv[1:]) <= set(way)]
        if not wanted:
            sys.exit("name pip or uv, wheel or git, or nothing for all four")
        rows = [[tool, name, *check(tool, sources[name])] for tool, name in wanted]
    report(["tool", "from", "cubic", "a table"], rows)
