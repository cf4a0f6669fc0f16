"""The built-in exercises, in the form in which users write their own."""

import math
from collections.abc import Callable
from random import Random
from typing import Any, NamedTuple

Case = dict[str, Any]
BYTE, WORD = 255, 65535
OUTPUT = 256  # the address of a second array
STAR_WIDTH = 17


class BuiltIn(NamedTuple):
    meaning: str
    entries: dict[str, Any]  # as in an exercise file


def _fixed(meaning: str, values: list[int], **entries: int) -> BuiltIn:
    return BuiltIn(meaning, {"cases": [{"leave": {"memory": {0: values}}}], **entries})


def _drawn(meaning: str, draw: Callable[[Random], Case]) -> BuiltIn:
    return BuiltIn(meaning, {"draw": draw})


def _of_registers(meaning: str, count: int, least: int, most: int, rule: Callable) -> BuiltIn:
    def draw(random: Random) -> Case:
        given = {f"R{index}": random.randint(least, most) for index in range(count)}
        return {"given": given, "leave": {"R0": rule(*given.values())}}

    return _drawn(meaning, draw)


def _of_array(meaning: str, least: int, most: int, leave: Callable[[list[int]], Case]) -> BuiltIn:
    def draw(random: Random) -> Case:
        values = _bytes(random, random.randint(least, most))
        return {"given": {"R0": len(values), "memory": {0: values}}, "leave": leave(values)}

    return _drawn(meaning, draw)


def _bytes(random: Random, count: int, least: int = 0, most: int = BYTE) -> list[int]:
    return [random.randint(least, most) for _ in range(count)]


def _counting(count: int) -> list[int]:
    return list(range(1, count + 1))


def _fibonacci(count: int) -> list[int]:
    values = [1, 1]
    while len(values) < count:
        values.append(values[-1] + values[-2])
    return values


def _star() -> list[int]:
    offsets = [abs(place - STAR_WIDTH // 2) for place in range(STAR_WIDTH)]
    return [ord("*") * (min(a, b) <= 4 and abs(a - b) <= 4) for b in offsets for a in offsets]


def _count_n(random: Random) -> Case:
    count = random.randint(1, 60)
    return {"given": {"R0": count}, "leave": {"memory": {0: _counting(count)}}}


def _copy(random: Random) -> Case:
    values = _bytes(random, random.randint(0, 32), least=1)
    return {"given": {"memory": {0: values}}, "leave": {"memory": {OUTPUT: values}}}


def _sort_3(random: Random) -> Case:
    values = _bytes(random, 3)
    return {"given": {"memory": {0: values}}, "leave": {"memory": {0: sorted(values)}}}


def _luhn(random: Random) -> Case:
    digits = _bytes(random, 16, most=9)
    total = sum(2 * digit - 9 * (digit > 4) for digit in digits[::2]) + sum(digits[1::2])
    return {"given": {"memory": {0: digits}}, "leave": {"R0": total}}


EXERCISES = {
    "one": _fixed("byte 0 = 1", [1]),
    **{f"count-{n}": _fixed(f"bytes 1 to {n} from address 0", _counting(n)) for n in (3, 8, 16)},
    "hello": _fixed("the text Hello, World! from address 0", list(b"Hello, World!")),
    "fibonacci": _fixed("the first twelve Fibonacci numbers from address 0", _fibonacci(12)),
    "star": _fixed("a 17×17 picture of a star from address 0", _star(), picture=STAR_WIDTH),
    "count-n": _drawn("bytes 1 to R0 from address 0, for R0 in 1..60", _count_n),
    "clear-lowest-bit": _of_registers(
        "R0 without its lowest set bit", 1, 0, WORD, lambda x: x & (x - 1)
    ),
    "average": _of_registers(
        "R0 = the mean of R0 and R1, rounded down", 2, 0, WORD, lambda x, y: (x + y) // 2
    ),
    "multiply": _of_registers("R0 = R0 × R1, both in 0..255", 2, 0, BYTE, lambda x, y: x * y),
    "popcount": _of_registers("R0 = the number of its set bits", 1, 0, WORD, int.bit_count),
    "gcd": _of_registers(
        "R0 = the greatest common divisor of R0 and R1, both in 1..255", 2, 1, BYTE, math.gcd
    ),
    "sum": _of_array(
        "R0 = the sum of the first R0 bytes, 1 to 32", 1, 32, lambda values: {"R0": sum(values)}
    ),
    "max": _of_array(
        "R0 = the largest of the first R0 bytes, 1 to 32", 1, 32, lambda values: {"R0": max(values)}
    ),
    "copy": _drawn("up to 32 non-zero bytes copied from address 0 to 256", _copy),
    "reverse": _of_array(
        "the first R0 bytes, 1 to 32, reversed from address 256",
        1,
        32,
        lambda values: {"memory": {OUTPUT: values[::-1]}},
    ),
    "sort-3": _drawn("the first three bytes sorted in place", _sort_3),
    "sort-n": _of_array(
        "the first R0 bytes, 2 to 16, sorted in place",
        2,
        16,
        lambda values: {"memory": {0: sorted(values)}},
    ),
    "luhn": _drawn("R0 = the Luhn sum of the sixteen digits from address 0", _luhn),
}
