"""The call that fits a given formula."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from islands.api.launch import observer_for
from islands.api.supervision.clock import Clock
from islands.fitting.formula import NamedFormula, Point, as_python, names_in
from islands.fitting.multistart import best_fit
from islands.inputs import limits
from islands.inputs.columns.measures import Measures
from islands.inputs.columns.roles import listed, places_by_heading
from islands.inputs.columns.spellings import spellings
from islands.inputs.columns.weights import weigh
from islands.inputs.formulas.data import FormulaData
from islands.inputs.formulas.regression import from_columns
from islands.inputs.pairs import Pairs, read_pairs
from islands.inputs.table import Reading, Table
from islands.inputs.table.opening import open_table
from islands.outputs.result import Result
from islands.outputs.terminal.progress import Observer
from islands_engine.errors import InputError, unknown
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.evaluation.tape import tape_for
from islands_engine.formulas.model.dimensions import Dimensions
from islands_engine.formulas.model.unit_equations import solve_units
from islands_engine.formulas.objectives.residuals import Objective, frozen
from islands_engine.formulas.objectives.table import EXACT, LARGEST_TARGET
from islands_engine.formulas.optimize.covariance import Covariance
from islands_engine.formulas.optimize.least_squares import Effort, fit_parameters
from islands_engine.formulas.tree.expression import Expression, constant, from_tree
from islands_engine.formulas.tree.nodes import CONSTANT
from islands_engine.formulas.tree.operators import NEG
from islands_engine.formulas.tree.parsing import MAX_TEXT, variable_names
from islands_engine.formulas.tree.printing import infix


def fit(
    table: Any,
    formula: str,
    *,
    start: Pairs = None,
    target: str | None = None,
    weights: str | None = None,
    sigma: str | None = None,
    units: Pairs = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    missing: str | float | Sequence[str | float] | None = None,
    seed: int = 0,
    progress: bool | Observer = False,
) -> Result:
    """Fits the names in `formula` that are no columns of `table`, by least squares.

    The options are those of the command `islands fit`. `table` may also be a DataFrame or a
    dictionary of columns, and `start` and `units` may be dictionaries.
    """
    if not isinstance(formula, str) or len(formula) > MAX_TEXT:
        raise InputError("the formula to fit must be a line of text, such as 'a*exp(-t/b)'")
    seed, text = limits.whole("--seed", seed, 0) or 0, as_python(formula)
    if "=" in text:
        raise InputError("give only the right side of the formula; --target names the left")
    given = open_table(table, Reading(decimal, encoding, sheet, missing))[1]
    variables, constants = _sorted_names(text, given)
    headings = [given.columns[place].heading for place in variables.values()]
    data, notes = from_columns(given, target, headings, None, Measures(weights, sigma, units))
    weigh(data, "squared")
    inputs = _input_names(given, variables, list(data["variables"].values()))
    named = NamedFormula(text, inputs, constants)
    if data["rows"] < len(constants):
        raise InputError(f"{data['rows']} rows are too few to fit {len(constants)} constants")
    _check_sizes(data)
    starts = _starts(start, constants)
    observer = observer_for(progress)
    for note in notes:
        observer.say(note)
    with Clock(observer).may_compile():
        point = best_fit(named, data["table"], data["rows"], starts, seed)
        findings = _findings(named, point, data)
        if "units" in data:
            _add_units(
                findings, named.marked(point.constants), Dimensions(data["units"], len(inputs))
            )
    return Result(
        formula=formula,
        program=infix(_signed(from_tree(named.written_out(point.constants))), inputs),
        variables=dict(zip(inputs, data["variables"].values(), strict=True)),
        **{
            name: dict(data)[name]
            for name in ("target", "rows", "weights", "sigma", "missing")
            if name in data
        },
        **findings,
    )


def _signed(node: Expression) -> Expression:
    """The minus before a constant becomes part of its value."""
    children = [_signed(child) for child in node.children]
    is_number = node.code == NEG and children[0].code == CONSTANT
    return constant(-children[0].value) if is_number else node.over(children)


def _sorted_names(text: str, table: Table) -> tuple[dict[str, int], list[str]]:
    """The place of the column that each variable stands for, and the names of the constants."""
    headings = [column.heading for column in table.columns]
    known, names = spellings(headings), names_in(text)
    variables = {name: known[name] for name in names if name in known}
    constants = [name for name in names if name not in known and name != "pi"]
    if not constants:
        raise InputError("the formula has no constant to fit; name one, as in 'a*x + b'")
    if not variables and len(constants) > 1:
        raise InputError(
            f"the formula names no column; they are {listed(variable_names(headings))}"
        )
    if len(set(variables.values())) < len(variables):
        raise InputError("the formula calls one column by two names")
    return variables, constants


def _input_names(table: Table, variables: Mapping[str, int], inputs: list[str]) -> list[str]:
    """What the formula calls each input. Columns that share a heading are all among them."""
    headings = [column.heading for column in table.columns]
    names = dict(enumerate(variable_names(headings))) | {p: n for n, p in variables.items()}
    places = places_by_heading(headings)
    return [names[places[heading].pop(0)] for heading in inputs]


def _check_sizes(data: FormulaData) -> None:
    """Least squares needs the squares of the columns."""
    headings = [*data["variables"].values(), data["target"]]
    for heading, values in zip(headings, data["table"], strict=False):
        largest = max(values.max(), -values.min())
        if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
            raise InputError(f"{heading!r} reaches {largest:g}; rescale it to within 1e±140")


def _starts(start: Pairs, constants: Sequence[str]) -> np.ndarray:
    values = np.full(len(constants), np.nan)
    for key, value in read_pairs("--start", start).items():
        if (name := as_python(key)) not in constants:
            raise unknown("constant", key, constants)
        with contextlib.suppress(TypeError, ValueError, OverflowError):
            values[constants.index(name)] = float(value)
        if not math.isfinite(values[constants.index(name)]):
            raise InputError(f"{key} must start at a finite number, not {str(value)[:40]!r}")
    return values


def _add_units(findings: dict[str, Any], tree: np.ndarray, dimensions: Dimensions) -> None:
    """A unit is None where the formula leaves it open, and all are if no units can satisfy it."""
    solved = solve_units(from_tree(tree), dimensions.blend, values_known=True)
    findings["units_agree"] = solved is not None
    for place, entry in enumerate(findings["constants"]):
        is_known = solved and solved.are_forced[place]
        entry["unit"] = dimensions.of_product(solved.powers[place]) if solved and is_known else None


def _findings(named: NamedFormula, point: Point, data: FormulaData) -> dict[str, Any]:
    table, rows, names = data["table"], data["rows"], named.names
    tree, objective = named.marked(point.constants), Objective(frozen(table))
    squares = fit_parameters(tree, named.places[:0], objective, Effort(0, 0.0), tape_for()).error
    covariance = Covariance(tree, named.places, objective, tape_for())
    undetermined, rank = covariance.undetermined()
    freedom = rows - rank
    # Uncertainties fix the scale of the errors; without them the scatter about the fit does.
    variance = 1.0 if "sigma" in data else squares / freedom if freedom else math.nan
    errors = covariance.errors * math.sqrt(variance)
    errors[[each for group in undetermined for each in group]] = math.nan
    return {
        "constants": [
            Result(name=name, value=value, error=error if math.isfinite(error) else None)
            for name, value, error in zip(
                names, point.constants.tolist(), errors.tolist(), strict=True
            )
        ],
        "loss": squares / rows,
        **({"chi_squared": squares} if "sigma" in data else {}),
        "degrees_of_freedom": freedom,
        "exact": bool(squares <= EXACT**2 * np.sum((table[TARGET] * table[WEIGHT]) ** 2)),
        "undetermined": [[names[each] for each in group] for group in undetermined],
        "converged": bool(point.has_settled),
    }
