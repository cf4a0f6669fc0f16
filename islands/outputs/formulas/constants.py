"""A formula's constants and their errors as text, for the terminal and the report."""

import math
from collections.abc import Mapping
from typing import Any

DIGITS = 6  # of a constant that is shown with no error
_EXACT = 1e-10  # an error under this share of its value is only rounding


def with_error(value: float, error: float | None) -> str:
    """The error to two digits, and the value to the same place."""
    if not error:
        return f"{value:.{DIGITS}g}"
    place = int(f"{error:.1e}".partition("e")[2]) - 1
    power = math.floor(math.log10(max(abs(value), error)))
    if -4 <= power < 6 and place <= 0:
        return f"{value:.{-place}f} ± {error:.{-place}f}"
    digits, scale = max(power - place, 0), 10.0**power
    return f"({value / scale:.{digits}f} ± {error / scale:.{digits}f})e{power}"


def row_notes(row: Mapping[str, Any]) -> list[str]:
    """What a row of the front holds besides its formula, size and loss."""
    lines = [f"{name} = {text}" for name, text in row.get("parts", {}).items()]
    constants = row.get("constants", ())
    uncertain = any((each["error"] or 0) > _EXACT * abs(each["value"]) for each in constants)
    shown = [
        _constant(each, uncertain)
        for each in constants
        if each.get("unit") or (uncertain and each["error"])
    ]
    if shown:
        title = "Constants, with standard errors given this form:" if uncertain else "Constants:"
        lines += [title, *(f"  {text}" for text in shown)]
    if outliers := row.get("outliers"):
        rows = "the rows whose targets are" if len(outliers) > 1 else "the row whose target is"
        targets = ", ".join(f"{target:.15g}" for target in outliers)
        lines.append(f"Far off, and left out of its fit: {rows} {targets}.")
        lines.append("The search saw every row; one with --loss huber may find a better formula.")
    if undefined := row.get("undefined"):
        lines.append(_undefined(undefined, row["undefined_rows"]))
    if row.get("errors_grow"):
        lines.append("Its errors grow with its values; --loss relative or --sigma would use that.")
    if "cost" in row:
        lines.append(f"Cost: {row['cost']:g}")
    return lines + _chi_squared(row)


def _undefined(named: list[dict[str, float]], count: int) -> str:
    places = [", ".join(f"{name} = {value:.15g}" for name, value in at.items()) for at in named]
    where = "; ".join([*dict.fromkeys(places), *["and others"] * (count > len(named))])
    rows = "the row" if count == 1 else f"the {count:,} rows"
    return f"Undefined, and left out of its loss: {rows} where {where}."


def _constant(constant: Mapping[str, Any], uncertain: bool) -> str:
    value, error = constant["value"], constant["error"] if uncertain else None
    unit = f" {constant['unit']}" if constant.get("unit") else ""
    if error and "fitted" in constant:
        return f"{value:.{DIGITS}g}{unit} (fitted as {with_error(constant['fitted'], error)})"
    return with_error(value, error) + unit


def _chi_squared(row: Mapping[str, Any]) -> list[str]:
    if row.get("chi_squared") is None:
        return []
    freedom = row["degrees_of_freedom"]
    return [
        f"χ² = {row['chi_squared']:.6g} for {freedom:,} degree{'s' * (freedom != 1)} of freedom"
    ]


def fit_lines(result: Mapping[str, Any]) -> list[str]:
    """The answer of `islands fit`."""
    exact = result["exact"] and "chi_squared" not in result
    width = max(len(each["name"]) for each in result["constants"])
    lines = [
        f"{each['name']:<{width}} = {_constant(each, not exact)}" for each in result["constants"]
    ]
    if "chi_squared" in result:
        lines += _chi_squared(result)
    elif not result["degrees_of_freedom"]:
        lines.append("With as many constants as rows, there are no errors to give.")
    else:
        lines.append("The fit is exact." if exact else f"RMS error {result['loss'] ** 0.5:.4g}")
    for *others, last in result["undetermined"]:
        lines.append(
            f"The data cannot tell {', '.join(others)} and {last} apart; other values fit as well."
            if others
            else f"The data do not determine {last}: here it has no effect."
        )
    if not result.get("units_agree", True):
        lines.append("The formula's units do not agree, whatever those of its constants.")
    if not result["converged"]:
        lines.append("The fit had not settled when it was stopped; try other starting values.")
    return [*lines, "", result["program"]]
