"""The random numbers that an exercise draws its cases with."""

from random import Random

# How a case is drawn: the chances that each whole number is an end of its range, is next to an end,
# the middle or a power of two, is small, or repeats the one before. The rest are uniform.
_STYLES = [
    *[(0.0, 0.0, 0.0, 0.0)] * 4,
    *[(0.0, 0.0, 1.0, 0.0)] * 2,
    (0.2, 0.2, 0.1, 0.1),
    (0.2, 0.4, 0.2, 0.2),
    (0.3, 0.0, 0.0, 0.6),
    (0.9, 0.0, 0.0, 0.0),
]


class EdgeRandom(Random):
    """Its `randint` and `randrange` favour the values at which programs tend to go wrong."""

    _style = _STYLES[0]
    _last = 0

    def next_case(self) -> None:
        self._style = self.choice(_STYLES)

    def randint(self, a: int, b: int) -> int:
        """Whether `Random.randint` calls `randrange` depends on the version of Python."""
        return self.randrange(a, b + 1)

    def randrange(self, start: int, stop: int | None = None, step: int = 1) -> int:
        values = range(start) if stop is None else range(start, stop, step)
        if not values:
            raise ValueError(f"there is no number in {values}")
        self._last = values[self._place(values)]
        return self._last

    def _place(self, values: range) -> int:
        count = values.index(values[-1]) + 1  # `len` stops at 2**63
        end, near, small, repeat = self._style
        roll = self.random()
        if (roll := roll - end) < 0:
            return self.choice((0, count - 1))
        if (roll := roll - near) < 0:
            power = 1 << self.choice(range(count.bit_length()))
            edge = self.choice((0, count - 1, count // 2, power))
            return min(max(edge + self.choice((-1, 0, 1)), 0), count - 1)
        if (roll := roll - small) < 0:
            return min(int((count + 1) ** self.random()) - 1, count - 1)
        if roll < repeat and self._last in values:
            return values.index(self._last)
        return super().randrange(count)
