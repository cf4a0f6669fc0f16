"""The style of an era: the settings that are drawn anew whenever a troop restarts.

No one choice suits every exercise. Short programs with few kinds of instruction are found far
sooner when the other kinds are left out, and what misleads one way of crediting partial results
seldom misleads another. So each era tries its own mixture.
"""

from typing import NamedTuple

import numpy as np

from engine.assembly.settings import MAX_SIZE


class Style(NamedTuple):
    """The defaults are the first era's, which leaves nothing out."""

    ceiling: int = MAX_SIZE  # the size past which a middling program does not grow
    logic: float = 1.0  # scales the odds of AND, ORR and EOR
    shifts: float = 1.0
    words: float = 1.0  # of LDR and STR
    constants: float = 1.0  # of numbers other than 0, 1 and the edges of the data
    absolute: float = 0.5  # the chance that an address is a number
    chain: float = 0.3  # that a new instruction uses the register written just before it
    step: float = 0.3  # that a new loop changes the register that it tests
    deliver: float = 0.3  # that a new last instruction moves a value to where it is asked for
    easy: float = 1.0  # over 1, the sample leans to small cases; under 1, to large ones
    leash: int = 6  # cycles allowed for each step that a case seems to need
    near: float = 0.5  # the most credit for a wrong register
    by_bits: float = 0.0  # 1 judges nearness by wrong bits, 0 by distance
    touched: float = 0.3  # the credit for changing the right byte to a wrong value
    price: float = 0.3  # of an instruction, in right values
    shades: int = 16  # niches for programs of one size and build; a power of two


_SELDOM = 0.05
CHOICES: dict[str, tuple[float, ...]] = {
    "ceiling": (7, 7, 10, 10, MAX_SIZE),
    "logic": (_SELDOM, _SELDOM, 1.0),
    "shifts": (_SELDOM, 1.0),
    "words": (_SELDOM, 1.0),
    "constants": (_SELDOM, 1.0),
    "absolute": (0.0, 0.5),
    "chain": (0.0, 0.4),
    "step": (0.0, 0.6),
    "deliver": (0.0, 0.3),
    "easy": (0.5, 1.0, 2.0, 4.0),
    "leash": (6, 6, 6, 6, 6, 6, 6, 40),
    "near": (0.0, 0.5, 0.5),
    "by_bits": (0.0, 1.0),
    "touched": (0.0, 0.3, 0.3),
    "price": (0.05, 0.3),
    "shades": (4, 64),
}


def style_of(era: int, rng: np.random.Generator) -> Style:
    drawn = {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}
    return Style(**drawn) if era else Style()  # type: ignore[arg-type]
