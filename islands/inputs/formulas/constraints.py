"""Constraints as users write them, turned into the settings that the engine reads."""

from collections.abc import Mapping
from typing import Any

from islands.inputs.columns.spellings import spellings, with_full_names
from islands.inputs.pairs import read_pairs
from islands_engine.errors import InputError, unknown
from islands_engine.setting import as_text

TRENDS = ("rising", "falling")


def plain_constraints(settings: Mapping[str, Any], variables: Mapping[str, str]) -> dict[str, Any]:
    """Costs become a list of `sin=3`, and trends and the form use the variables' names."""
    plain = dict(settings)
    if costs := settings.get("costs"):
        if isinstance(costs, Mapping):  # an operator may be given as the user's function
            costs = {getattr(name, "__name__", name): cost for name, cost in costs.items()}
        plain["costs"] = [f"{k}={as_text(v)}" for k, v in read_pairs("costs", costs).items()]
    elif isinstance(costs, Mapping):
        plain["costs"] = []
    for trend in TRENDS:
        if trend in settings:
            plain[trend] = _names(trend, settings[trend], variables)
    if isinstance(form := settings.get("form"), str):
        plain["form"] = with_full_names(form, variables)
    return plain


def _names(trend: str, given: Any, variables: Mapping[str, str]) -> list[str]:
    """Only commas separate them, since a heading may have spaces."""
    names = list(variables)
    known = {text: names[place] for text, place in spellings(list(variables.values())).items()}
    known |= dict(zip(names, names, strict=True))
    found = []
    for text in map(str, given if isinstance(given, list | tuple) else [given]):
        for piece in [text] if text in known else text.split(","):
            name = piece.strip() if piece.strip() in known else piece.strip(" []\"'")
            if name and name not in known:
                raise InputError(f"in {trend}: {unknown('input', name, variables.values())}")
            found += [known[name]] if name else []
    return list(dict.fromkeys(found))
