from collections import Counter
from random import Random

import numpy as np
import pytest

from islands_engine.assembly.machine.interpreter import execute
from islands_engine.assembly.machine.listing import parse
from islands_engine.assembly.machine.tracing import steps
from tests.engine.assembly import naive

VECTOR = """
0 : LDR R0,[7]
4 : ADD R1,#0xB501
8 : STRB R1,[R0]
12 : STRB R1,[7]
16 : CMP R1,#0xEB8E
20 : BLT [0]
"""
ZEROS = np.zeros(8, int), np.zeros(512, int)


def run(text, limit=5000):
    return execute(parse(text), *ZEROS, limit)


@pytest.mark.parametrize(
    ("text", "last", "cycles"),
    [
        (VECTOR + "24 : END", 7, 43),
        (VECTOR, 7, 42),
        (VECTOR.replace("CMP R1,#0xEB8E", "CMP R0,#7"), 8, 48),
    ],
)
def test_the_three_vectors(text, last, cycles):
    end = run(text)
    assert end.memory.tolist() == [1, 2, 3, 4, 5, 6, 7, last] + [0] * 504
    assert (end.cycles, end.error) == (cycles, None)


@pytest.mark.parametrize(
    ("text", "limit", "cycles", "error"),
    [
        ("", 5, 0, None),
        ("MOV R0,#1\nEND", 2, 2, None),
        ("MOV R0,#1\nB [8]", 2, 2, None),
        ("MOV R0,#1\nEND", 1, 1, "cycles"),
        ("B [0]", 5000, 5000, "cycles"),
        ("BNE [2]", 9, 1, None),
        ("BEQ [2]", 9, 1, "branch"),
        ("B [8]", 1, 1, "branch"),
        ("LDRB R0,[511]", 9, 1, None),
        ("LDR R0,[511]", 9, 1, "memory"),
    ],
)
def test_how_programs_stop(text, limit, cycles, error):
    end = run(text, limit)
    assert (end.cycles, end.error) == (cycles, error)


def test_a_faulting_store_changes_nothing():
    end = run("MOV R0,#0x101\nSTRB R0,[3]\nSTR R0,[511]")
    assert (np.flatnonzero(end.memory).tolist(), end.error) == ([3], "memory")


def test_it_agrees_with_a_naive_machine_on_random_programs():
    random, errors = Random(0), Counter()
    for _ in range(5000):
        lines, inputs = naive.random_lines(random), naive.random_inputs(random)
        limit = random.choice([1, 5, 100])
        end = execute(parse("\n".join(lines)), *inputs, limit)
        found = end.registers.tolist(), end.memory.tolist(), end.cycles, end.error
        assert found == naive.run(lines, *inputs, limit), lines
        errors[end.error] += 1
    assert len(errors) == 4 and min(errors.values()) > 50


def test_a_trace_has_a_step_for_each_cycle_and_adds_up_to_the_run():
    random = Random(1)
    for _ in range(300):
        lines, (registers, memory) = naive.random_lines(random), naive.random_inputs(random)
        trace = list(steps(parse("\n".join(lines)), np.array(registers), np.array(memory), 30))
        expected = naive.run(lines, registers, memory, 30)
        for step in trace:
            assert step.instruction == lines[step.address // 4]
            for name, value in step.changes.items():
                (registers if name[0] == "R" else memory)[int(name.strip("R[]"))] = value
        assert (registers, memory, len(trace)) == expected[:3]
