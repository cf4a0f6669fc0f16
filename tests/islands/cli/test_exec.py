import json
from pathlib import Path

import pytest

SUM = "SUB R0,#1\nLDRB R1,[R0]\nADD R2,R1\nCMP R0,#0\nBNE [0]\nMOV R0,R2\n"


@pytest.fixture(autouse=True)
def _listing():
    Path("sum.asm").write_text(SUM)


def test_it_runs_a_listing_on_the_inputs_given(command):
    done = command("exec", "sum.asm", "--register", "R0=3", "--memory", "0=5,6,0x7", "--json")
    assert done.json == {
        "registers": [18, 5, 18, 0, 0, 0, 0, 0],
        "memory": [5, 6, 7] + [0] * 509,
        "cycles": 16,
        "error": None,
    }


def test_a_program_that_fails_is_reported_and_is_no_failure_of_the_command(command):
    assert command("exec", "sum.asm", "--json").json["error"] == "memory"
    lines = command("exec", "sum.asm", "--register", "r0=2", "--cycles", 3, "--trace").stdout
    assert lines.splitlines()[0].split() == ["1", "0", ":", "SUB", "R0,#1", "R0=1"]
    assert lines.splitlines()[3] == "Error: it passes the limit in cycles, after 3 cycles."


def test_a_check_passes_a_right_program_and_shows_a_case_that_a_wrong_one_fails(command):
    assert command("exec", "sum.asm", "--check", "sum").stdout.startswith("Correct on 3,000 cases")
    found = json.loads(command("exec", "sum.asm", "--check", "max", "--json", status=1).stdout)
    given = found["check"]["given"]["memory"]
    assert found["check"]["complaint"] == f"leaves R0 = {sum(given)}, not {max(given)}"
    assert not found["check"]["correct"] and found["registers"][0] == sum(given)


def test_a_check_holds_a_program_to_the_exercises_registers(command):
    Path("e.toml").write_text("registers = 2\n[[cases]]\ngiven.R0 = 1\nleave.R0 = 0")
    assert "uses R2" in command("exec", "sum.asm", "--check", "e.toml", status=1).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["bad.asm"], "bad.asm, line 2: unknown instruction 'MUL'"),
        (["missing.asm"], "cannot read missing.asm"),
        (["sum.asm", "--register", "R0"], "--register is written like R0=5"),
        (["sum.asm", "--memory", "0=300"], "a byte must be"),
        (["sum.asm", "--check", "summ"], "the nearest is 'sum'"),
    ],
)
def test_bad_input_gets_one_line(command, arguments, message):
    Path("bad.asm").write_text("END\nMUL R0,R1")
    (line,) = command("exec", *arguments, status=2).stderr.splitlines()
    assert message in line
