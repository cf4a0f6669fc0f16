"""The search as a scikit-learn regressor."""

import contextlib
import numbers
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import assert_all_finite, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from islands.api.running import run
from islands.api.samples import (
    as_zero_and_one,
    inputs_as_numbers,
    row_weights,
    target_as_numbers,
    weighed,
)
from islands.cluster.surroundings import allowed_cores
from islands.inputs.code.functions import CustomFunctions
from islands.inputs.columns.dates import from_numbers, unit_of
from islands.inputs.columns.measures import HEADINGS
from islands.inputs.columns.spellings import spellings, with_full_names
from islands.inputs.columns.units import Units
from islands.inputs.formulas.constraints import TRENDS, plain_constraints
from islands.inputs.limits import whole
from islands.inputs.pairs import Pairs, read_pairs
from islands.inputs.table import Column, Table
from islands.inputs.text import read_guess
from islands.kinds.settings import DEFAULT_RECIPE
from islands.outputs.export import export
from islands.outputs.formulas.formula import Formula
from islands.outputs.result import Result, choose_row, migrate
from islands.outputs.terminal.summary import DIGITS
from islands_engine.errors import InputError
from islands_engine.formulas.tree.parsing import variable_names
from islands_engine.problem import Code

DEFAULT_EPOCHS = 160
_WHOLE, _SWITCH = (numbers.Integral, "a whole number"), (int | np.bool_, "True or False")
_LIMIT = (numbers.Real | str, "a number or text")
# What each parameter may be besides None. The search checks the values.
_TYPES: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(("epochs", "max_size", "n_islands", "size", "n_jobs"), _WHOLE),
    **dict.fromkeys(("warm_start", "verbose"), _SWITCH),
    **dict.fromkeys(("time_limit", "stop_at"), _LIMIT),
    "operators": (Collection, "text or a list"),
    "loss": (str | Callable, "a name or a function"),
    "units": (str | Mapping | list | tuple, "text or a dictionary"),
    "recipe": (str, "a name"),
    "guess": (Collection, "a formula as text, or a list of those"),
    "settings": (Mapping, "a dictionary"),
    "random_state": (numbers.Integral | np.random.RandomState, "a whole number or a RandomState"),
}


class SymbolicRegressor(RegressorMixin, BaseEstimator):
    """Finds a formula for the target. It stops early when one fits exactly.

    Parameters
    ----------
    epochs : int or None
        The budget in work, which repeats exactly. With None, it searches until `time_limit`.
    time_limit : float, str or None
        Seconds, or text such as "5m", after which it stops even if epochs are left.
    operators, max_size, loss, recipe, guess, stop_at
        As for `islands.run`. An operator or the loss may be your own function.
    units : dict, str or None
        The unit of each column by its name, and of the target under its name or "y"; or
        "headings" to take them from the names.
    settings : dict or None
        Any of `islands settings`, such as the constraints `form`, `rising` and `costs`.
    n_islands : int
        For the default recipe a multiple of four. Four keep two or three cores busy.
    size : int or None
        The row of `front_` to use in place of the recommended one. It may be set after fitting.
    warm_start : bool
        Whether a later fit starts from the formulas of `front_`.
    n_jobs : int or None
        Cores to use; -1 for all. It never changes the answer.
    random_state : int, RandomState or None
    verbose : bool
        Whether to show progress on standard error.

    Attributes
    ----------
    formula_ : str
        The formula in use, as a Python expression.
    front_ : list of dict
        The best formula of each size: its `program`, `loss` and `size`.
    time_scales_ : dict
        What the formula's names count, for inputs of dates or durations: "days since 2024-03-01".
    target_scale_ : str or None
        The same for the formula's value.
    result_ : islands.Result
    """

    def __init__(
        self,
        *,
        epochs: int | None = DEFAULT_EPOCHS,
        time_limit: float | str | None = None,
        operators: str | Sequence[str | Callable[..., float]] | None = None,
        max_size: int | None = None,
        loss: str | Callable[..., float] | None = None,
        units: Pairs = None,
        recipe: str = DEFAULT_RECIPE,
        guess: str | Sequence[str] | None = (),
        stop_at: float | str | None = None,
        settings: Mapping[str, Any] | None = None,
        n_islands: int = 4,
        size: int | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self.epochs, self.time_limit, self.stop_at = epochs, time_limit, stop_at
        self.operators, self.max_size, self.loss = operators, max_size, loss
        self.recipe, self.guess, self.settings, self.units = recipe, guess, settings, units
        self.n_islands, self.size, self.warm_start = n_islands, size, warm_start
        self.n_jobs, self.random_state, self.verbose = n_jobs, random_state, verbose

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, sigma: Any = None
    ) -> "SymbolicRegressor":
        """`sigma` is the uncertainty of each target. It takes the place of `sample_weight`."""
        self._check_types()
        earlier = getattr(self, "result_", None) if self.warm_start else None
        target = str(getattr(y, "name", None) or "y")
        yes_no = self._setting("loss") == "logistic"
        checks = {"dtype": np.float64, "y_numeric": not yes_no, "ensure_min_samples": 2}
        X, scales = inputs_as_numbers(_named_once(X), self._scales() if earlier else None)
        scale = self._target_scale() if earlier else None
        y, scale = (y, None) if yes_no else target_as_numbers(y, target, scale)
        X, y = validate_data(self, X, y, reset=not earlier, **checks)
        y, classes = as_zero_and_one(y, target) if yes_no else (y.astype(np.float64), None)
        X, y, weights = weighed(X, y, sample_weight, sigma, scale)
        numbered = [f"x{place}" for place in range(X.shape[1])]
        headings = [str(heading) for heading in getattr(self, "feature_names_in_", numbered)]
        weighing = "weights" if sigma is None else "sigma"
        *names, goal, weight = variable_names([*headings, target, weighing])
        variables = dict(zip(names, headings, strict=True))
        time_scales = {names[place]: each for place, each in scales.items()}
        timed = time_scales | ({goal: scale} if scale else {})
        # An input that never varies could only stand in for a constant, and mislead later.
        inputs = [
            Column(name, values)
            for name, values in zip(names, X.T, strict=True)
            if _varies(values)
            or (earlier and name in earlier.variables)
            or self._setting("form")
            or self._setting("units")
        ] or [Column(names[0], np.full(len(y), 2 * abs(y).max() + 1))]  # of no use to any formula
        columns, used = [*inputs, Column(goal, y)], [column.heading for column in inputs]
        options = self._options() | {"columns": used, "target": goal}
        options |= self._knowledge(variables, used, goal, target, timed)
        if weights is not None:
            columns, options[weighing] = [*columns, Column(weight, weights)], weight
        known = [row.program for row in (earlier.front if earlier else [])]
        options["guess"] = [with_full_names(g, variables) for g in self._guesses()] + known
        notes = [f"{name} is in {each}" for name, each in timed.items()]
        result = self._search(Table(columns, notes, numbers_stand=True), options, earlier)
        result["variables"] = {name: variables[name] for name in result.variables}
        result |= {"target": target} | ({"classes": classes} if classes else {})
        self._code = self._custom_operators() if "own_operators" in result else {}
        self.variables_, self.result_, self.front_ = variables, result, result.front
        self.time_scales_, self.target_scale_ = time_scales, scale
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "result_" in state:
            migrate(self.result_)

    def _check_types(self) -> None:
        for name, (allowed, wording) in _TYPES.items():
            if not isinstance(value := getattr(self, name), allowed | None):
                raise InputError(f"{name} takes {wording}, not {repr(value)[:40]}")

    def _guesses(self) -> list[str]:
        given = [] if self.guess is None else self.guess
        guesses = [given] if isinstance(given, str) else list(given)
        if not all(isinstance(guess, str) for guess in guesses):
            raise InputError(f"guess takes {_TYPES['guess'][1]}, not {repr(given)[:40]}")
        return [read_guess(guess) for guess in guesses]

    def _scales(self) -> dict[int, str] | None:
        """By place. None for a model that was fitted to the raw integers of dates, by 0.1."""
        if not hasattr(self, "time_scales_"):
            return None
        return {list(self.variables_).index(name): s for name, s in self.time_scales_.items()}

    def _target_scale(self) -> str | None:
        return getattr(self, "target_scale_", None)

    def _custom_operators(self) -> Code:
        """They are pickled by value, so a fitted model does not need their file."""
        gatherer = CustomFunctions()
        gatherer.settings({"operators": self._setting("operators")})
        return gatherer.functions

    def _setting(self, name: str) -> Any:
        """From the parameter of that name if there is one, and otherwise from `settings`."""
        value = getattr(self, name, None)
        if isinstance(value, Collection) and not isinstance(value, str | Mapping):
            value = sorted(value, key=str) if isinstance(value, set) else list(value)
        return value or (self.settings or {}).get(name)

    def _knowledge(
        self,
        variables: dict[str, str],
        used: list[str],
        goal: str,
        target: str,
        timed: dict[str, str],
    ) -> dict[str, Any]:
        """The settings and units, with columns going by the names that the search knows."""
        settings = plain_constraints(self.settings or {}, variables)
        for trend in settings.keys() & TRENDS:
            settings[trend] = [name for name in settings[trend] if name in used]
        if not (given := self._setting("units")):
            return {"set": settings}
        headings = [*variables.values(), target]
        pairs = read_pairs("units", given, HEADINGS)
        if "y" in pairs and "y" not in spellings(headings):
            pairs[target] = pairs.pop("y")
        listed = [text if name is None else {name: text} for name, text in pairs.items()]
        found, _ = Units(listed, headings).of(range(len(headings)))
        units = dict(zip([*variables, goal], found, strict=True))
        texts = {name: unit["text"] for name in [*used, goal] if (unit := units[name])}
        texts |= {name: unit_of(timed[name]) for name in [*used, goal] if name in timed}
        return {"set": settings | {"units": texts}}

    def _search(self, table: Table, options: dict[str, Any], earlier: Result | None) -> Result:
        seed = earlier.seed + 1 if earlier else self._seed()
        result = run(table, seed=seed, progress=bool(self.verbose), **options)
        if result.best is None:
            raise RuntimeError("no formula is finite on every row; allow more epochs")
        return result

    def _seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _options(self) -> dict[str, Any]:
        jobs = 1 if self.n_jobs is None else self.n_jobs
        if not jobs:
            raise InputError(f"n_jobs takes a whole number other than 0, not {jobs!r}")
        same = ("epochs", "stop_at", "max_size", "loss", "recipe")
        return {name: getattr(self, name) for name in same} | {
            "operators": None if self.operators is None else self._setting("operators") or (),
            "time": self.time_limit,
            "islands": self.n_islands,
            "workers": jobs if jobs > 0 else max(allowed_cores() + 1 + jobs, 1),
        }

    def _row(self, size: int | None) -> Any:
        check_is_fitted(self, "result_")
        return choose_row(self.result_, whole("size", self.size if size is None else size, 1))

    def _labelled(self) -> dict[str, Any]:
        """The result with every input, and with the scale of times after their headings."""
        scales, target = getattr(self, "time_scales_", {}), self.result_.target
        headings = {name: _in(h, scales.get(name)) for name, h in self.variables_.items()}
        return self.result_ | {"variables": headings, "target": _in(target, self._target_scale())}

    def _formula(self, size: int | None) -> Formula:
        row = self._row(size)
        return Formula.of(self._labelled(), row, self._code)

    @property
    def formula_(self) -> str:
        return self._row(None).program

    def predict(self, X: Any, size: int | None = None) -> np.ndarray:
        """A DataFrame's columns are matched by name, in any order."""
        values, scale = self._values(X, size), self._target_scale()
        return from_numbers(values, scale) if scale else values

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with two classes counted as 0 and 1, and times on their scale."""
        values, target = self._values(X, None), self.result_.target
        if classes := self.result_.get("classes"):
            y = as_zero_and_one(column_or_1d(y), target, classes)[0]
        elif scale := self._target_scale():
            y = target_as_numbers(y, target, scale)[0]
        weights = None if sample_weight is None else row_weights(sample_weight, values)
        return r2_score(y, values, sample_weight=weights)

    def _values(self, X: Any, size: int | None) -> np.ndarray:
        formula, X = self._formula(size), _named_once(X)
        if hasattr(self, "feature_names_in_") and hasattr(X, "columns"):
            if sorted(map(str, X.columns)) == sorted(self.feature_names_in_):
                X = X[list(self.feature_names_in_)]
        if (scales := self._scales()) is not None:
            X = inputs_as_numbers(X, scales)[0]
        X = validate_data(self, X, reset=False, dtype=np.float64, ensure_all_finite=False)
        if not _is_surely_finite(X):
            assert_all_finite(X, input_name="X")
        return formula.values([X[:, place] for place in formula.used], len(X))

    def sympy(self, size: int | None = None) -> Any:
        from islands.outputs.formulas.symbolic import to_sympy

        return to_sympy(self._formula(size))

    def latex(self, size: int | None = None, digits: int | None = None) -> str:
        return self._formula(size).latex(whole("digits", digits, 1))

    def export(self, format: str, size: int | None = None) -> str:
        """The formula as `islands export --format` writes it."""
        row = self._row(size)
        return export(self._labelled(), row, format and str(format))

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """Once fitted, a notebook shows the typeset front in place of the parameters."""
        with contextlib.suppress(AttributeError, InputError):
            chosen = self._row(None)
            equation = self._formula(None).equation(DIGITS)
            rows = [
                f"| {'✓' * (row == chosen)} | {row.size} | {row.loss:.4g} |"
                f" ${_without_bars(self.latex(row.size, DIGITS))}$ |"
                for row in self.front_
            ]
            table = ["| | size | loss | formula |", "| --- | ---: | ---: | :--- |", *rows]
            timed = getattr(self, "time_scales_", {}).items()
            table += [f"\n`{name}` is in {scale}." for name, scale in timed]
            return {
                "text/plain": f"{self!r}\n{chosen.program}",
                "text/latex": f"$${equation}$$",
                "text/markdown": "\n".join([f"$${equation}$$", "", *table]),
            }
        return super()._repr_mimebundle_(**options)

    @property
    def _repr_html_(self) -> Any:
        """Notebooks prefer HTML to mathematics, so a fitted model offers none."""
        if hasattr(self, "result_"):
            raise AttributeError("_repr_html_")
        return super()._repr_html_


def _in(heading: str, scale: str | None) -> str:
    return f"{heading} ({scale})" if scale else heading


def _without_bars(latex: str) -> str:
    """A bar would end a cell of a Markdown table."""
    return latex.replace("|", r"\vert ")


def _is_surely_finite(values: np.ndarray) -> bool:
    """Quicker than scikit-learn's test, which would take longer than most formulas do."""
    flat = values.ravel(order="K")
    with np.errstate(all="ignore"):
        return bool(np.isfinite(flat @ flat))


def _named_once(X: Any) -> Any:
    """scikit-learn refuses repeated names, so such a DataFrame counts as an array."""
    return np.asarray(X) if hasattr(X, "columns") and len(set(X.columns)) < len(X.columns) else X


def _varies(column: np.ndarray) -> bool:
    return bool(column[0] != column[-1] or column.min() < column.max())
