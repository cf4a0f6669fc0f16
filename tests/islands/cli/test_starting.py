"""Every command starts and ends cleanly, whatever the terminal and whenever Ctrl-C comes."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import COMMAND

# Runs the installed command, and does something just as it imports a module.
_DURING_AN_IMPORT = """
import runpy, signal, sys

def press(): signal.raise_signal(signal.SIGINT)
def run_dry(): raise EOFError("Ran out of input")
def press_and_disguise():
    try: press()
    except BaseException: raise ImportError("the extension failed to load")
class PressInAFinaliser:
    def __del__(self): press()

module, action = sys.argv[1], globals()[sys.argv[2]]
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(lambda event, about: event == "import" and about[0] == module and action())
sys.argv = sys.argv[3:]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def during_import(module, action):
    script = [sys.executable, "-c", _DURING_AN_IMPORT, module, action, COMMAND, "run", "cubic"]
    done = subprocess.run(script, capture_output=True, text=True)
    return done.returncode, done.stderr.strip()


@pytest.mark.parametrize("action", ["press", "press_and_disguise", "PressInAFinaliser"])
@pytest.mark.parametrize("module", ["islands_engine", "click", "numpy"])
def test_ctrl_c_while_starting_is_quiet(module, action):
    assert during_import(module, action) == (130, "")


def test_data_that_ends_early_is_not_taken_for_ctrl_c():
    assert during_import("numpy", "run_dry") == (1, "islands: data ended early: Ran out of input")


def test_what_the_terminal_cannot_show_is_spelt_out(command):
    rows = "".join(f"{x},{2 * x + x % 3 / 10},0.1\n" for x in range(1, 12))
    Path("t.csv").write_text(f"λ,y,s\n{rows}", encoding="utf-8")
    legacy = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "encoding": "cp1252"}
    options = ["t.csv", "--target", "y", "--sigma", "s"]
    assert "chi²" in command("fit", *options, "a*λ", **legacy).stdout
    run = command("run", *options, "--epochs", 1, "--workers", 1, "--out", "a", **legacy)
    assert "lambda" in run.stdout
    assert "\\u6e29" in command("show", "温", status=2, **legacy).stderr


def _is_text_without_encoding(call):
    name = ast.unparse(call.func)
    if "encoding" in [keyword.arg for keyword in call.keywords] or name == "os.open":
        return False
    if name == "open" or name.endswith((".open", ".fdopen")):
        modes = [*call.args, *(each.value for each in call.keywords if each.arg == "mode")]
        return not any(isinstance(mode, ast.Constant) and "b" in str(mode.value) for mode in modes)
    return name.endswith((".read_text", ".write_text"))


def test_every_text_file_names_its_encoding():
    """Python's default is the locale's, which on Windows is not UTF-8."""
    assert not [
        f"{path}:{node.lineno}"
        for folder in ("islands", "engine", "scripts", "examples")
        for path in (Path(__file__).parents[3] / folder).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and _is_text_without_encoding(node)
    ]
