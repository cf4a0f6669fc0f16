"""The machine written plainly, working from text, and random programs to try it on."""

import operator
import re

from islands.inputs.exercises.builtin import EXERCISES
from islands.inputs.exercises.entries import exercise_data
from islands_engine.assembly.problem import MachineCodeProblem
from islands_engine.assembly.settings import Settings

ARITHMETIC = {
    "MOV": lambda _, b: b,
    "ADD": operator.add,
    "SUB": operator.sub,
    "AND": operator.and_,
    "ORR": operator.or_,
    "EOR": operator.xor,
    "LSL": lambda a, b: a << b if b < 16 else 0,
    "LSR": operator.rshift,
}
BRANCHES = {
    "B": lambda a, b: True,
    **{f"B{name.upper()}": getattr(operator, name) for name in "eq ne lt le gt ge".split()},
}
ACCESSES = {"LDR": 2, "STR": 2, "LDRB": 1, "STRB": 1}


def run(lines, registers, memory, limit):
    """Returns the registers, the memory, the cycles and the error."""
    registers, memory, compared = list(registers), bytearray(memory), (0, 0)
    address = cycles = 0

    def end(error):
        return registers, list(memory), cycles, error

    while address != 4 * len(lines):
        if cycles == limit:
            return end("cycles")
        name, *operands = re.findall(r"\w+", lines[address // 4])
        values = [registers[int(o[1])] if o[0] == "R" else int(o) for o in operands]
        cycles, address = cycles + 1, address + 4
        if name == "END":
            break
        if name in BRANCHES:
            if BRANCHES[name](*compared):
                if values[0] not in range(0, 4 * len(lines) + 1, 4):
                    return end("branch")
                address = values[0]
        elif name == "CMP":
            compared = values
        elif name in ARITHMETIC:
            registers[int(operands[0][1])] = ARITHMETIC[name](*values) % 65536
        elif (stop := values[1] + ACCESSES[name]) > 512:
            return end("memory")
        elif name.startswith("LDR"):
            registers[int(operands[0][1])] = int.from_bytes(memory[values[1] : stop], "little")
        else:
            memory[values[1] : stop] = values[0].to_bytes(2, "little")[: ACCESSES[name]]
    return end(None)


def random_lines(random, astray=0.1):
    count = random.randint(1, 12)

    def number():
        return random.choice(
            [0, 1, 1, 2, 15, 16, 63, 64, 510, 511, 512, 65535, random.randrange(99)]
        )

    def line():
        name = random.choice([*ARITHMETIC, *BRANCHES, *ACCESSES, *ACCESSES, "CMP", "CMP", "END"])
        first, second = (f"R{random.choice([0, 1, 2, 7])}" for _ in range(2))
        if name in BRANCHES:
            return (
                f"{name} [{number() if random.random() < astray else 4 * random.randint(0, count)}]"
            )
        if name in ACCESSES:
            return f"{name} {first},[{random.choice([second, number()])}]"
        return (
            name if name == "END" else f"{name} {first},{random.choice([second, f'#{number()}'])}"
        )

    return [line() for _ in range(count)]


def random_inputs(random):
    registers = [random.choice([0, 1, 5, 511, 65535, random.randrange(65536)]) for _ in range(8)]
    return registers, list(random.randbytes(512))


def problem_for(exercise, **settings):
    entries = EXERCISES[exercise].entries if isinstance(exercise, str) else exercise
    return MachineCodeProblem(exercise_data(entries), Settings(**settings))
