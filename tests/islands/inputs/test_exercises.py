from pathlib import Path

import numpy as np
import pytest

from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.exercises.edges import EdgeRandom
from islands.inputs.exercises.files import read_exercise
from islands_engine.assembly.evaluation.checking import check
from islands_engine.assembly.exercise import as_exercise
from islands_engine.assembly.machine.listing import parse
from islands_engine.errors import InputError


def counting(limit):
    return f"ADD R2,#1|STRB R2,[R1]|MOV R1,R2|CMP R2,{limit}|BLT [0]"


def storing(values):
    return "|".join(f"MOV R0,#{value}|STRB R0,[{at}]" for at, value in enumerate(values) if value)


def sorting(count):
    return (
        f"MOV R4,{count}|MOV R1,#1|MOV R3,R1|MOV R5,R3|SUB R5,#1|LDRB R2,[R5]|LDRB R6,[R3]"
        "|CMP R2,R6|BLE [56]|STRB R2,[R3]|STRB R6,[R5]|MOV R3,R5|CMP R3,#0|BNE [12]"
        "|ADD R1,#1|CMP R1,R4|BLT [8]"
    )


TOP = ["....*.......*....", "....**.....**....", "....***...***....", "....****.****...."]
MIDDLE = [("*" * width).center(17, ".") for width in (17, 15, 13, 11)]
STAR = "".join([*TOP, *MIDDLE, "....*********....", *MIDDLE[::-1], *TOP[::-1]])
SOLUTIONS = {
    "one": storing([1]),
    **{f"count-{n}": counting(f"#{n}") for n in (3, 8, 16)},
    "hello": storing(b"Hello, World!"),
    "fibonacci": storing([1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89, 144]),
    "star": storing(STAR.replace(".", "\0").encode()),
    "count-n": counting("R0"),
    "clear-lowest-bit": "MOV R1,R0|SUB R1,#1|AND R0,R1",
    "average": "MOV R2,R0|AND R0,R1|EOR R1,R2|LSR R1,#1|ADD R0,R1",
    "multiply": "B [12]|ADD R2,R1|SUB R0,#1|CMP R0,#0|BNE [4]|MOV R0,R2",
    "popcount": "MOV R1,R0|LSR R1,#1|SUB R0,R1|CMP R1,#0|BNE [4]",
    "gcd": "CMP R0,R1|BEQ [28]|BLT [20]|SUB R0,R1|B [0]|SUB R1,R0|B [0]",
    "sum": "SUB R0,#1|LDRB R1,[R0]|ADD R2,R1|CMP R0,#0|BNE [0]|MOV R0,R2",
    "max": "SUB R0,#1|LDRB R1,[R0]|CMP R1,R2|BLT [20]|MOV R2,R1|CMP R0,#0|BNE [0]|MOV R0,R2",
    "copy": "LDRB R1,[R0]|ADD R0,#256|STRB R1,[R0]|SUB R0,#255|CMP R1,#0|BNE [0]",
    "reverse": "ADD R0,#255|LDRB R1,[R2]|STRB R1,[R0]|ADD R2,#1|SUB R0,#1|CMP R0,#255|BNE [4]",
    "sort-3": sorting("#3"),
    "sort-n": sorting("R0"),
    "luhn": "LDRB R2,[R1]|ADD R2,R2|CMP R2,#9|BLE [20]|SUB R2,#9|ADD R0,R2|ADD R1,#1|LDRB R2,[R1]"
    "|ADD R0,R2|ADD R1,#1|CMP R1,#16|BLT [0]",
}


def read(text, name="e.toml"):
    Path(name).write_bytes(text.encode())
    return as_exercise(read_exercise(name)[1])


@pytest.mark.parametrize("name", EXERCISES)
def test_each_of_the_twenty_accepts_a_known_solution_and_refuses_it_cut_short(name):
    exercise = as_exercise(read_exercise(name)[1])
    code = parse(SOLUTIONS[name].replace("|", "\n"))
    assert check(code, exercise).complaint is None
    assert check(code[:-1], exercise).wrong and len(EXERCISES) == 20


def test_fresh_cases_are_not_among_those_searched_and_include_edges():
    exercise = as_exercise(read_exercise("average")[1])
    pairs = [tuple(registers[:2]) for registers in exercise.cases["registers"].tolist()]
    assert (len(set(pairs)), exercise.fresh) == (3000, 2000)
    assert {(0, 0), (65535, 65535), (0, 65535), (65535, 0)} <= set(pairs)
    assert {0, 1, 32767, 32768, 65535} <= {first for first, _ in pairs[-2000:]}
    few = as_exercise(read_exercise("count-n")[1])
    assert (sorted(few.cases["registers"][:, 0]), few.fresh) == ([*range(1, 61)], 15)


def test_a_seed_draws_the_same_edge_cases_on_every_python():
    random, drawn = EdgeRandom(0), []
    for _ in range(4):
        random.next_case()
        drawn += [random.randint(0, 65535), random.randrange(10, 100, 5)]
    assert drawn == [55125, 95, 39755, 65, 0, 95, 32834, 95]


def test_all_that_a_toml_file_can_say():
    exercise = read(
        '\ufeffregisters = 2\r\ninstructions = ["mov", "STRB"]\r\nscratch = [8, 9]\r\n'
        "cycles = 70\r\n[[cases]]\r\ngiven = { r0 = 3, memory = { 0 = [5, 6], 0x10 = 7 } }\r\n"
        'leave = { R1 = 0x12, memory = { 9 = "Hi" } }\r\n'
    )
    assert (exercise.registers, exercise.instructions, exercise.cycles) == (2, ["MOV", "STRB"], 70)
    (case,) = exercise.cases
    assert (case["registers"][0], case["wanted_registers"][:2].tolist()) == (3, [-1, 18])
    assert case["wanted_memory"][[0, 1, 9, 10, 16]].tolist() == [5, 6, 72, 105, 7]
    assert (case["memory"].sum(), np.flatnonzero(case["checked"] == 0).tolist()) == (18, [8])


FIRST = "[[cases]]\ngiven = { R0 = 1 }\nleave = { R0 = 2 }\n\n[[cases]]\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (FIRST + "leave = { R0 = 70000 }", "line 6: R0 must be a whole number in 0..65535"),
        (FIRST + "leave = { R0 = 1.5 }", "line 6: R0 must be a whole number"),
        (FIRST + "leave = { R9 = 1 }", "line 6: 'R9' is not a register"),
        (FIRST + "leave = { R1 = 1, r1 = 2 }", "line 6: R1 is named twice"),
        (
            FIRST + "leave = { memroy = {} }",
            "line 6: unknown entry 'memroy'; the nearest is 'memory'",
        ),
        (FIRST + "leaves = { R0 = 1 }", "line 6: unknown entry 'leaves'"),
        (FIRST + "given = { R0 = 5 }", "line 5: a case needs `leave`"),
        (FIRST + "leave.memory.0 = [\n1,\n256]", "line 6: a byte must be a whole number in 0..255"),
        (FIRST + "leave.memory.511 = [1, 2]", "line 6: 2 bytes from address 511 pass the last"),
        (FIRST + "leave.memory.0 = [1, 2]\nleave.memory.1 = 3", "line 7: .* overlap"),
        (FIRST + "leave.memory = [1]", "line 6: memory must be a table"),
        (FIRST + "leave = { R0 = }", r"Invalid value \(at line 6"),
        (
            FIRST + "given.R0 = 1\nleave.R0 = 3",
            "line 5: case 2 contradicts case 1: .* R0 .* 3 and 2",
        ),
        (FIRST + "given.R0 = 1\nleave.memory.4 = 3", "line 5: case 2 contradicts .* byte 4"),
        ("cases = [\n{ leave.R0 = 1 },\n{ leave.R0 = -1 },\n]", "line 3: R0 must be"),
        ("registers = 1\n[[cases]]\nleave.R1 = 1", "line 3: R1 is not among the exercise's 1"),
        ("\nregisters = 9", "line 2: registers must be a whole number in 1..8"),
        ('\ninstructions = ["MUL"]', "line 2: unknown instruction 'MUL'"),
        ("\nscratch = [9, 3]", "line 2: the last address of scratch"),
        ("\ncycles = 0\n[[cases]]\nleave.R0 = 1", "line 2: cycles must be"),
        ('draw = "import os"', "line 1: `draw` must be a Python function"),
        ("", "no cases"),
        ("cases = " + "[" * 5000, "nested too deeply"),
        ("#" * 2_000_001, "longer than the limit"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_mistake_in_a_toml_file_gets_its_line_and_cause(text, message):
    with pytest.raises(InputError, match=f"^e.toml.*{message}"):
        read(text)


def test_cases_with_the_same_inputs_that_ask_for_different_things_are_one():
    (case,) = read(FIRST + "given.R0 = 1\nleave.R1 = 3").cases
    assert case["wanted_registers"][:3].tolist() == [2, 3, -1]


def test_a_python_file_draws_cases_and_prints_nothing_on_standard_output(capsys):
    exercise = read(
        "registers = 2\nprint('loading')\n"
        "def draw(random):\n    n = random.randint(0, 39)\n"
        "    return {'given': {'R0': n}, 'leave': {'R1': 2 * n}}\n",
        "e.py",
    )
    assert (exercise.registers, len(exercise.cases), exercise.fresh) == (2, 40, 10)
    assert (exercise.cases["wanted_registers"][:, 1] == 2 * exercise.cases["registers"][:, 0]).all()
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\ndef draw(random):\n    return 1 / 0", ", line 3: ZeroDivisionError"),
        ("\ndef draw(random)\n    pass", ", line 2: expected ':'"),
        ("\ndef draw():\n    pass", ", line 2: TypeError"),
        ("\ndef draw(random):\n    pass", ", line 2: a case must be a table"),
        (
            "\ndef draw(r):\n    return {'leave': {'R0': r.randint(0, 9)}}",
            ", line 2: .* contradicts",
        ),
        ("import sys\nsys.exit(3)", ", line 2: SystemExit"),
        ("x = 1", " must define a function"),
    ],
)
def test_a_mistake_in_a_python_file_gets_its_line_and_cause(text, message):
    with pytest.raises(InputError, match=f"^e.py{message}"):
        read(text, "e.py")
