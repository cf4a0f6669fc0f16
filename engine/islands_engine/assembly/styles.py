"""The style of an era: the settings that are drawn anew whenever a troop restarts.

No one choice suits every exercise. Short programs with few kinds of instruction are found far
sooner when the other kinds are left out, and what misleads one way of crediting partial results
seldom misleads another. So each era tries its own mixture.
"""

from typing import NamedTuple

import numpy as np

from islands_engine.assembly.settings import MAX_SIZE


class Style(NamedTuple):
    """The defaults make the open style, which leaves nothing out."""

    ceiling: int = MAX_SIZE  # the size past which a middling program does not grow
    logic: float = 1.0  # scales the odds of AND, ORR and EOR
    shifts: float = 1.0
    words: float = 1.0  # of LDR and STR
    branches: float = 1.0  # of the conditional ones
    constants: float = 1.0  # of numbers other than 0, 1 and the edges of the data
    absolute: float = 0.5  # the chance that an address is a number
    step: float = 0.5  # that a new loop changes the register that it tests
    easy: float = 1.0  # over 1, the sample leans to small cases
    cycle_cap: int = 6  # cycles allowed for each step that a case seems to need
    near: float = 0.5  # the most credit for a wrong register
    by_bits: float = 0.0  # 1 judges nearness by wrong bits, 0 by distance
    price: float = 0.006  # the share of its score that each instruction costs a wrong program
    niches: int = 8  # niches for programs of one size and build; a power of two


_OPEN_EVERY = 7  # eras
_SELDOM = 0.05
CHOICES: dict[str, tuple[float, ...]] = {
    "ceiling": (8, 8, 10, 14),
    "logic": (_SELDOM, 1.0),
    "shifts": (_SELDOM, _SELDOM, 1.0),
    "words": (_SELDOM, 1.0),
    "branches": (1.0, 3.0),
    "constants": (_SELDOM, 1.0),
    "absolute": (0.0, 0.5),
    "step": (0.4, 0.8),
    "easy": (1.0, 1.0, 2.0, 2.0, 4.0),
    "cycle_cap": (*[5] * 5, *[8] * 6, 40),
    "near": (0.25, 0.5),
    "by_bits": (0.0, 1.0),
    "price": (0.006, 0.02),
    "niches": (1, 8),
}


def style_of(era: int, sampled: bool, rng: np.random.Generator) -> Style:
    """If programs see only a sample of the cases, the open style comes last and not first.

    Long programs can go on fitting a sample ever better, so that such an era is slow to stall.
    """
    drawn = {name: options[rng.integers(len(options))] for name, options in CHOICES.items()}
    return Style(**drawn) if (era + sampled) % _OPEN_EVERY else Style()  # type: ignore[arg-type]
