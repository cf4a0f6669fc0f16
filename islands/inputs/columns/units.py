"""The units of a table's columns, from an option or from the headings. Pint knows the units."""

import functools
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from islands.inputs.columns.measures import HEADINGS
from islands.inputs.columns.roles import listed
from islands.inputs.columns.spellings import spellings
from islands.inputs.pairs import Pairs, read_pairs
from islands_engine.errors import InputError, unknown
from islands_engine.headings import without_units

_LONGEST = 60
_LARGEST_POWER = 12
_RAISED = re.compile("[⁻⁰¹²³⁴-⁹]+")
_BARE_POWER = re.compile(r"(?<=[^\W\d_])(-?[1-9])(?![\w.])")  # as in `m2` and `m s-1`
_NUMBER = r"[-+]?\d{1,2}(?:\.\d+)?"
_POWER = re.compile(rf"\*\* ?(?:{_NUMBER}|\({_NUMBER}(?:/\d{{1,2}})?\))(?![\d.]|[ )]*\*\*)")
# Products that are written with no sign. Pint takes `Pas` for pascals, and `Nm` for a yarn count.
_JOINED = re.compile(rf"\b([umckMG]?(?:N|Pa|e?V|A|W|J))([cm]?m|s)\b( ?{_POWER.pattern})?")
_ENDS_IN_S = re.compile(r"\b([^\W\d]+)s\b")
_TAKES_PLURAL = re.compile(r"\w+[a-z]{2}|hr|yr|lb")  # a word does, and a symbol does not
# What may be left without the powers. Pint would work out any sum, such as 9**9**9.
_PRODUCT = re.compile(r"(?:(?:[^\W\d]|[°%‰])\w*+|1(?= ?/)|\*(?!\*)|[/() ])*+")

Unit = dict[str, Any]


class Units:
    """What the user says of the columns with these headings."""

    def __init__(self, given: Pairs, headings: Sequence[str]) -> None:
        self.headings = headings
        self.by_place: dict[int, Unit] = {}
        self.unread: dict[int, str] = {}  # why a heading gave no unit
        pairs = read_pairs("--units", given, HEADINGS)
        from_headings, known = pairs.pop(None, None), spellings(headings) if pairs else {}
        for name, text in pairs.items():
            if name not in known:
                raise InputError(f"in --units: {unknown('column', name, headings)}")
            try:
                if text is not None:
                    self.by_place[known[name]] = read_unit(str(text))
            except InputError as error:
                raise InputError(f"the unit of {name!r}: {error}") from None
        for place, heading in enumerate(headings if from_headings else ()):
            if place not in self.by_place and (text := _in_heading(heading)):
                try:
                    self.by_place[place] = read_unit(text)
                except InputError as error:
                    self.unread[place] = f"No unit is taken from the heading {heading}: {error}"

    def of(self, used: Sequence[int]) -> tuple[list[Unit | None], list[str]]:
        """The unit of each used column, None where it is unknown, and lines that say so."""
        units, headings = self.by_place, self.headings
        notes = [self.unread[place] for place in used if place in self.unread]
        if not (stated := [place for place in used if place in units]):
            refusal = "--units gives a unit to none of the columns in use"
            raise InputError(". ".join([refusal, *notes]))
        shown = [f"{without_units(headings[p])} in {units[p]['text'] or 1}" for p in stated]
        notes.append(f"Units: {listed(shown)}")
        if free := [headings[place] for place in used if place not in units]:
            notes.append(f"With no unit given, and so free to have any: {listed(free)}")
        return [units.get(place) for place in used], notes


def _in_heading(heading: str) -> str:
    text = heading[len(without_units(heading)) :].strip().removeprefix("/").strip()
    return text[1:-1].strip() if re.fullmatch(r"\[.*\]|\([^()]*\)", text) else text


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def read_unit(text: str) -> Unit:
    text = text.strip()
    if len(text) > _LONGEST:
        raise InputError(f"a unit may have at most {_LONGEST} characters")
    powers = _powers("" if text in ("1", "-") else text)
    if any(abs(power) > _LARGEST_POWER for power in powers.values()):
        raise InputError(f"{text!r} has a power over {_LARGEST_POWER}")
    registry = _registry()
    symbols: dict[str, float] = {}
    scale = 1.0
    for name, power in powers.items():
        if registry.Quantity(1.0, name)._is_logarithmic:
            raise InputError(f"{text!r} is logarithmic; give 1 as the unit of such a level")
        # A degree Celsius is taken for its size alone.
        scale *= _power(registry.get_base_units(name, check_nonmult=False)[0], power)
        symbols[registry.get_symbol(name).removeprefix("Δ")] = float(power)
    if not 0 < scale < math.inf:
        raise InputError(f"{text!r} is too large or too small")
    dimensions = registry.get_dimensionality(powers)
    return {
        "text": text,
        "symbols": symbols,
        "dimensions": {name.strip("[]"): float(power) for name, power in dimensions.items()},
        "scale": scale,
    }


def _power(base: float, exponent: float) -> float:
    try:
        return math.pow(base, exponent)
    except (OverflowError, ValueError):
        return math.inf


def _singular(found: re.Match[str]) -> str:
    """Pint drops an s from any unit, and prefers a prefix: its `amps` are attometres a second."""
    word, stem = found[0], found[1]
    readings, singulars = map(_registry().parse_unit_name, (word, stem))
    if _TAKES_PLURAL.fullmatch(stem) and set(readings) & set(singulars):
        return stem
    if readings and readings[0] in singulars:
        raise InputError(f"{word!r} is not a known unit; write a product with * or a space")
    return word


def _powers(text: str) -> Any:
    """Pint's name for each unit in it, with its power."""
    spelt = _RAISED.sub(lambda power: f"^{power[0]}", text.replace("µ", "u").replace("μ", "u"))
    spelt = unicodedata.normalize("NFKC", spelt.replace("º", "°")).replace("−", "-")
    spelt = re.sub(r"[·⋅×]|(?<=[^\W\d])\.(?=[^\W\d])", "*", spelt).replace("^", "**")
    spelt = _BARE_POWER.sub(r"**\1", re.sub(r"°(?![CFKR])", "deg", spelt))
    spelt = _ENDS_IN_S.sub(_singular, _JOINED.sub(r"(\1*\2\3)", spelt))
    registry = _registry()
    import pint

    try:
        if _PRODUCT.fullmatch(_POWER.sub(" ", spelt)):
            return pint.util.to_units_container(registry.parse_units(spelt))
    except pint.UndefinedUnitError as error:
        raise InputError(f"{error.unit_names[0]!r} is not a known unit") from None
    except Exception:  # Pint's parser raises errors of many kinds, assertions among them
        pass
    raise InputError(f"cannot read {text!r} as a unit such as m/s, kg*m^2 or 1")
