import os
import pty
import re
import subprocess
from pathlib import Path

import pytest

import islands
from islands.outputs.terminal.memory import left_by
from tests.engine.assembly import naive
from tests.islands.inputs.test_exercises import SOLUTIONS
from tests.support import COMMAND, running

HERE = {"seed": 1, "workers": 1}
HASTY = {"patience": 2e7, "patience_per_size": 0}


def left(program, registers=()):
    lines = [line.partition(" : ")[2] for line in program.splitlines()]
    return naive.run(lines, [*registers, *[0] * 8][:8], bytes(512), 5000)


def test_it_finds_the_five_instruction_loop_and_shows_how(command):
    result = islands.run("count-8", epochs=500, set=HASTY, out="a", **HERE)
    best = result.best
    assert (result.stop, best.size, best.loss) == ("solved", 5, 0)
    assert left(best.program)[1:] == ([*range(1, 9), *[0] * 504], best.cycles, None)
    assert (best.memory, best.claim) == ([*range(1, 9)], "shortest found; fits the 1 given case")
    assert best.program in command("show", "a").stdout
    records = command("show", "a", "--records", "--json").json["records"]
    assert records[-1]["program"] == best.program and records[-1]["parents"]
    assert [row["loss"] for row in records] == sorted((r["loss"] for r in records), reverse=True)
    for pool in "superstar", "promising", "random":
        members = command("show", "a", "--pool", pool, "--json").json["members"]
        assert members and all(row["program"].count("\n") + 1 == row["size"] for row in members)


def test_a_function_is_an_exercise():
    def triple(random):
        n = random.randint(0, 65535)
        return {"given": {"R0": n}, "leave": {"R1": 3 * n % 65536}}

    result = islands.run(triple, epochs=500, set=HASTY, **HERE)
    assert (result.stop, result.fresh_cases, result.best.size) == ("solved", 2000, 3)
    assert left(result.best.program, [12345])[0][1] == 37035


def test_a_run_that_only_memorises_is_not_solved():
    def arbitrary(random):
        n = random.randrange(4)
        return {"given": {"R0": n}, "leave": {"R0": (20011, 7919, 48611, 31337)[n]}}

    result = islands.run(arbitrary, epochs=50, set={"patience": 0, "patience_per_size": 0}, **HERE)
    assert (result.stop, result.best.claim) == ("epochs", "wrong on 1 of 4 cases")


def test_a_guess_is_improved_and_may_be_a_file():
    guess = "".join(f"MOV R0,#{byte}\nSTRB R0,[{at}]\n" for at, byte in enumerate(b"Hello, World!"))
    Path("hello.asm").write_text(guess)
    first = islands.run("hello", guess="hello.asm", epochs=1, **HERE).best
    later = islands.run("hello", guess=guess, epochs=40, **HERE).best
    assert first.loss == later.loss == 0 and later.size < first.size <= 26


def test_a_guess_that_needs_many_cycles_is_kept_and_improved():
    slow = SOLUTIONS["sort-n"].replace("|", "\n")
    best = islands.run("sort-n", guess=slow, epochs=40, **HERE).best
    assert best.loss == 0 and best.size < slow.count("\n") + 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"guess": "END\nMUL R0,R1"}, "in the guess, line 2: unknown instruction"),
        ({"guess": "B [2]"}, "neither an instruction nor its end"),
        ({"guess": "END\nEND", "max_size": 1}, "1 to 1 instructions, not 2"),
        ({"guess": "END", "operators": "mov,strb"}, "uses END"),
        ({"operators": "mov,mul"}, "unknown instruction 'MUL'"),
        ({"target": "y"}, "does not go with machine code"),
        ({"set": {"variation_odds": "0,0,0,0,0"}}, "cannot all be 0"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(islands.InputError, match=message):
        islands.run("one", epochs=1, **HERE, **options)


@pytest.mark.parametrize("count", [1, 3])
def test_the_random_generator_on_one_island_and_on_many(command, count):
    result = islands.run("one", recipe="random", islands=count, epochs=20, out="a", **HERE)
    assert (result.islands, result.best.loss, result.best.size) == (count, 0, 2)
    members = command("show", "a", "--pool", "random", "--json").json["members"]
    assert {(row["island"], row["operator"]) for row in members} == {
        (island, "random") for island in range(count)
    }


def test_fewer_cycles_can_count_first():
    result = islands.run("count-8", epochs=60, set={"prefer": "cycles"}, **HERE)
    smallest = next(row for row in result.front if row.loss == 0)
    assert result.best.loss == 0 and result.best.cycles <= 12 < smallest.cycles


def test_a_stored_run_needs_and_runs_none_of_the_users_code(command):
    Path("e.py").write_text("open('ran', 'w')\ncases = [{'leave': {'R0': 5}}]")
    islands.run("e.py", epochs=2, out="a", **HERE)
    Path("ran").unlink()
    command("show", "a", "--records")
    assert islands.resume("a", epochs=2).best.loss == 0 and not Path("ran").exists()


def test_the_same_seed_gives_the_same_programs_in_one_process_and_resumed_on_ray(command):
    options = {"seed": 2, "islands": 4, "workers": 1, "set": {"restart_after": 1e6}}
    whole = islands.run("reverse", epochs=24, **options)
    islands.run("reverse", epochs=10, out="a", **options)
    resumed = command("resume", "a", "--epochs", 14, "--address", "local", "--json").json
    assert (resumed["front"], resumed["evaluations"]) == (whole.front, whole.evaluations)
    assert resumed["placement"] == "ray" and len(whole.front) > 2


def test_the_star_is_drawn_on_a_terminal_while_it_is_searched_for():
    ours, theirs = pty.openpty()
    arguments = [COMMAND, "run", "star", "--workers", 1, "--seed", 1]
    env, screen = os.environ | {"TERM": "xterm", "LINES": "50", "COLUMNS": "100"}, b""
    star_row = re.compile(rb"(?:\* ){16}\*")
    with running(arguments, stderr=theirs, stdout=subprocess.DEVNULL, env=env):
        os.close(theirs)
        while not (b"STR" in screen.partition(b"size up to")[2] and star_row.search(screen)):
            screen += os.read(ours, 65536)  # which raises an error if the run ends first
    os.close(ours)
    assert len(re.findall(rb"[*.#](?: \S){16}", screen)) >= 5


def test_memory_is_shown_as_a_picture_or_a_dump():
    assert left_by({"memory": [42, 0, 0, 7], "picture": 3}) == ["* . .", "# . ."]
    assert left_by({"memory": [0] * 16 + [72, 105]}) == [f" 16: 48 69{' 00' * 14}  Hi{'.' * 14}"]
    assert left_by({"program": "x"}) == []
