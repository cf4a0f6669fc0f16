"""Programs as text."""

import re

import numpy as np

from islands_engine.assembly.machine.instructions import (
    ADDRESS,
    INSTRUCTIONS,
    LARGEST,
    MAX_INSTRUCTIONS,
    NAMES,
    NOTHING,
    NUMBER,
    REGISTERS,
    SHIFT,
    STRIDE,
    TARGET,
    VALUE,
    decode,
    encode,
)
from islands_engine.errors import InputError, unknown

_LONGEST_LINE = 200  # without its comment
_LINE = re.compile(r"(?:(\w+) ?: ?)?([^ ,\[]+) ?,?(.*?)(?:\( ?# ?\w+ ?\))?")
_REGISTER = re.compile(r"R(\d+)")
_SOURCE = (re.compile(r"([^,]+),(?:#(.+)|(R\d+))"), "R0,R1 or {} R0,#5")
_FORMS = {
    VALUE: _SOURCE,
    SHIFT: _SOURCE,
    ADDRESS: (re.compile(r"([^,]+),\[(?:#?([^R].*)|(R\d+))\]"), "R0,[R1] or {} R0,[5]"),
    TARGET: (re.compile(r"()\[#?([^R].*)()\]"), "[8]"),
    NOTHING: (re.compile("()()()"), ""),
}


def instruction_text(word: int) -> str:
    code, first, second, number = decode(int(word))
    name = NAMES[code]
    operand = INSTRUCTIONS[name].operand
    if operand == NOTHING:
        return name
    if operand == TARGET:
        return f"{name} [{number}]"
    if operand == ADDRESS:
        return f"{name} R{first},[{number if second == NUMBER else f'R{second}'}]"
    return f"{name} R{first},{f'#{number}' if second == NUMBER else f'R{second}'}"


def listing(words: np.ndarray) -> str:
    return "\n".join(f"{STRIDE * at} : {instruction_text(word)}" for at, word in enumerate(words))


def parse(text: str) -> np.ndarray:
    words: list[int] = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if statement := " ".join(line.partition(";")[0].upper().split()):
            try:
                words.append(_read_line(statement, len(words)))
            except InputError as error:
                raise InputError(f"line {number}: {error}") from None
    return np.array(words, np.int64)


def read_number(text: str, most: int = LARGEST) -> int:
    """A decimal or hexadecimal number."""
    if not re.fullmatch(r"-?(?:[0-9]{1,20}|0[xX][0-9a-fA-F]{1,20})", text):
        raise InputError(f"{text!r} is not a whole number")
    number = int(text, 16 if "x" in text.lower() else 10)
    if not 0 <= number <= most:
        raise InputError(f"{text} is not in 0..{most}")
    return number


def read_register(text: str) -> int:
    match = _REGISTER.fullmatch(text.upper())
    if not match or len(match[1]) > 1 or int(match[1]) >= REGISTERS:
        raise InputError(f"{text!r} is not a register; they are R0 to R{REGISTERS - 1}")
    return int(match[1])


def _read_line(statement: str, index: int) -> int:
    if index == MAX_INSTRUCTIONS:
        raise InputError(f"a program has at most {MAX_INSTRUCTIONS:,} instructions")
    match = _LINE.fullmatch(statement) if len(statement) <= _LONGEST_LINE else None
    if not match:
        raise InputError("this is not an instruction")
    address, name, operands = match.groups()
    if address and read_number(address) != STRIDE * index:
        raise InputError(f"this instruction's address is {STRIDE * index}, not {address}")
    if name not in INSTRUCTIONS:
        raise unknown("instruction", name, INSTRUCTIONS)
    pattern, example = _FORMS[INSTRUCTIONS[name].operand]
    match = pattern.fullmatch(re.sub(r" ?([,#\[\]]) ?", r"\1", operands.strip()))
    if not match:
        raise InputError(f"{name} is written {name} {example.format(name) or 'alone'}")
    first, number, second = match.groups()
    return encode(
        INSTRUCTIONS[name].code,
        read_register(first) if first else 0,
        read_register(second) if second else NUMBER,
        read_number(number) if number else 0,
    )
