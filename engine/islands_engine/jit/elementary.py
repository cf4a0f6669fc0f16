"""Vector forms of the elementary functions, which Numba's wheels lack.

Each reduces its argument to a short interval and sums a Taylor series there, shortened by
Chebyshev economisation. They are right to a few units in the last place.
"""

import functools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from islands_engine.jit.lanes import Lanes

# What the nearest floats to log 2 and pi leave out.
_LOG_2_REST = 2.3190468138462996e-17
_PI_REST = 1.2246467991473532e-16
# Adding this rounds to a whole number, and leaves that number in the low bits.
_ROUNDER = 1.5 * 2.0**52
_FRACTION_BITS, _EXPONENT_BIAS, _SIGN_BIT = 52, 1023, 63
_SMALLEST_NORMAL = 2.0**-1022
_LARGEST_REDUCED_ANGLE = 1e11
_LARGEST_MULTIPLIED_POWER = 15.5
_TAYLOR_TERMS = 30


@functools.cache
def _economised(
    term: Callable[[int], Fraction], low: float, high: float, count: int
) -> list[float]:
    """The `count` coefficients that best stand in for a Taylor series from `low` to `high`."""
    # Widened until the error vanishes at both ends, so that cos(0) is exactly 1.
    margin = (high - low) / 2 * (1 / math.cos(math.pi / 2 / count) - 1)
    start, stop = (Fraction(end).limit_denominator(10_000) for end in (low - margin, high + margin))
    unit = np.array([(start + stop) / (start - stop), 2 / (stop - start)])
    chebyshev = [np.array([Fraction(1)]), unit]
    while len(chebyshev) < _TAYLOR_TERMS:
        chebyshev.append(2 * np.convolve(unit, chebyshev[-1]) - np.append(chebyshev[-2], [0, 0]))
    series = np.array([term(power) for power in range(_TAYLOR_TERMS)])
    for polynomial in reversed(chebyshev[count:]):
        series = (series - series[-1] / polynomial[-1] * polynomial)[:-1]
    return [float(coefficient) for coefficient in series]


def _horner(x: Lanes, coefficients: list[float]) -> Lanes:
    total = x.like(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        total = total.times_plus(x, coefficient)
    return total


def _odd_series(x: Lanes, term: Callable[[int], Fraction], reach: float, count: int) -> Lanes:
    """x·(term(0) + term(1)·x² + ...), for |x| up to `reach`."""
    return x * _horner(x * x, _economised(term, 0, reach**2, count))


def _exp_term(power: int) -> Fraction:
    return Fraction(1, math.factorial(power + 2))


def _sin_term(power: int) -> Fraction:
    return Fraction((-1) ** power, math.factorial(2 * power + 1))


def _artanh_term(power: int) -> Fraction:
    return Fraction(1, 2 * power + 1)


def _arctan_term(power: int) -> Fraction:
    return (-1) ** power * _artanh_term(power)


def _split_exp(x: Lanes, terms: int = 9) -> tuple[Lanes, Lanes]:
    """The whole number k and the float p for which exp(x) = 2**k · (1 + p)."""
    rounded = x.times_plus(1 / math.log(2), _ROUNDER)
    k = rounded - _ROUNDER
    rest = k.call("fma", -_LOG_2_REST, k.call("fma", -math.log(2), x))
    series = _horner(rest, _economised(_exp_term, -0.35, 0.35, terms))
    return rounded.bits() - x.like(_ROUNDER).bits(), (rest * rest).times_plus(series, rest)


def _two_to(k: Lanes) -> Lanes:
    return ((k + _EXPONENT_BIAS) << _FRACTION_BITS).bits()


def exp(x: Lanes) -> Lanes:
    def moderate() -> Lanes:
        k, p = _split_exp(x)
        return p.times_plus(_two_to(k), _two_to(k))

    def extreme() -> Lanes:
        """Scales in two steps, so that it overflows and underflows where it should."""
        k, p = _split_exp((abs(x) > 750).pick(x.like(750).call("copysign", x), x))
        half = _two_to(k >> 1)
        return p.times_plus(half, half) * _two_to(k - (k >> 1))

    return (abs(x) > 700).if_any(extreme, moderate)


def tanh(x: Lanes) -> Lanes:
    k, p = _split_exp((abs(x) > 20).pick(40, 2 * abs(x)), terms=10)
    less_one = p.times_plus(_two_to(k), _two_to(k) - 1)
    return (less_one / (less_one + 2)).call("copysign", x)


def _log_of_normal(x: Lanes) -> Lanes:
    k = (x.bits() - x.like(math.sqrt(0.5)).bits()) >> _FRACTION_BITS
    near_one = (x.bits() - (k << _FRACTION_BITS)).bits()
    artanh = _odd_series((near_one - 1) / (near_one + 1), _artanh_term, 0.172, 7)
    twos = (k + x.like(_ROUNDER).bits()).bits() - _ROUNDER
    return twos.times_plus(math.log(2), artanh + artanh)


def log(x: Lanes) -> Lanes:
    def anywhere() -> Lanes:
        tiny = x < _SMALLEST_NORMAL
        value = _log_of_normal(tiny.pick(x * 2.0**64, x)) - tiny.pick(64 * math.log(2), 0)
        outside = x.equals(0).pick(-math.inf, math.nan)
        return (x > 0).pick((x < math.inf).pick(value, x), outside)

    normal = (x >= _SMALLEST_NORMAL) & (x < math.inf)
    return (~normal).if_any(anywhere, lambda: _log_of_normal(x))


def _wave(x: Lanes, name: str, phase: float) -> Lanes:
    """sin(x + phase·pi). Huge angles are left to the C library."""

    def reduced() -> Lanes:
        rounded = x.times_plus(1 / math.pi, phase or _ROUNDER)
        rounded = rounded + _ROUNDER if phase else rounded
        turns = rounded - _ROUNDER - phase
        rest = turns.call("fma", -_PI_REST, turns.call("fma", -math.pi, x))
        sine = _odd_series(rest, _sin_term, math.pi / 2, 8)
        sine = (sine > 1).pick(1, (sine < -1).pick(-1, sine))
        return (sine.bits() ^ (rounded.bits() << _SIGN_BIT)).bits()

    return (abs(x) > _LARGEST_REDUCED_ANGLE).if_any(lambda: x.call(name), reduced)


def sin(x: Lanes) -> Lanes:
    return _wave(x, "sin", 0)


def cos(x: Lanes) -> Lanes:
    return _wave(x, "cos", 0.5)


def sqrt(x: Lanes) -> Lanes:
    return x.call("sqrt")


def _angle(rise: Lanes, run: Lanes) -> Lanes:
    """arctan(rise / run), for `run` of 0 or more."""
    height, edge = abs(rise), math.tan(math.pi / 8)
    low, high = height <= edge * run, edge * height > run
    top = low.pick(height, high.pick(-run, height - run))
    bottom = low.pick(run, high.pick(height, height + run))
    base = low.pick(0, high.pick(math.pi / 2, math.pi / 4))
    return (base + _odd_series(top / bottom, _arctan_term, 0.416, 11)).call("copysign", rise)


def arctan(x: Lanes) -> Lanes:
    return _angle(x, x.like(1))


def arcsin(x: Lanes) -> Lanes:
    return _angle(x, sqrt((1 - x) * (1 + x)))


def arccos(x: Lanes) -> Lanes:
    return 2 * _angle(sqrt(1 - x), sqrt(1 + x))


def tan(x: Lanes) -> Lanes:
    return sin(x) / cos(x)


def cosh(x: Lanes) -> Lanes:
    """Scales in two steps, so that it overflows no sooner than it must."""
    k, p = _split_exp((abs(x) > 750).pick(750, abs(x)), terms=10)
    scale = _two_to(k >> 1)
    half = p.times_plus(scale, scale) * _two_to(k - (k >> 1) - 1)
    return half + 0.25 / half


def logistic(x: Lanes) -> Lanes:
    return 1 / (1 + exp(-x))


def sign(x: Lanes) -> Lanes:
    return (x > 0).pick(1, (x < 0).pick(-1, abs(x)))


def _is_whole(x: Lanes) -> Lanes:
    return x.equals(x.call("rint"))


def power(base: Lanes, exponent: Lanes) -> Lanes:
    """Small whole and half powers are multiplied out: it is quicker, and as exact as x*x*x."""

    def multiplied() -> Lanes:
        halves = abs(exponent).times_plus(2, _ROUNDER).bits()
        whole, factor = halves.has_bit(1).pick(base, 1), base
        for bit in (2, 3, 4):
            factor = factor * factor
            whole = halves.has_bit(bit).pick(whole * factor, whole)
        rooted = halves.has_bit(0)
        radicand = base.equals(-math.inf).pick(math.inf, base)
        value = rooted.if_any(
            lambda: rooted.pick(abs(whole * sqrt(radicand)), whole), lambda: whole
        )
        return (exponent < 0).if_any(lambda: (exponent < 0).pick(1 / value, value), lambda: value)

    def by_logarithm() -> Lanes:
        is_one = exponent.equals(0) | base.equals(1) | (base.equals(-1) & _is_whole(exponent))
        size = is_one.pick(1, exp(exponent * log(abs(base))))
        signed = _is_whole(exponent * 0.5).pick(size, size.call("copysign", base))
        undefined = (base < 0) & (base > -math.inf)
        return _is_whole(exponent).pick(signed, undefined.pick(math.nan, size))

    simple = _is_whole(exponent + exponent) & (abs(exponent) <= _LARGEST_MULTIPLIED_POWER)
    return (~simple).if_any(by_logarithm, multiplied)
