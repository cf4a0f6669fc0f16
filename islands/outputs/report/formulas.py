"""Figures of a formula beside its data."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from markupsafe import Markup
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from islands.inputs.formulas.data import FormulaData
from islands.kinds.base import Entries, Stored
from islands.outputs.formulas.constants import row_notes
from islands.outputs.formulas.formula import Formula
from islands.outputs.report import typeset
from islands.outputs.report.drawing import BLUE, GREY, INK, RED, WHOLE, caption, chart, drawn
from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT
from islands_engine.formulas.objectives.noise import SIGMA_POWERS
from islands_engine.problem import FITNESS

BLOCKS = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
_MOST_POINTS, _PANEL_POINTS, _CURVE_POINTS = 1000, 200, 300
_MOST_CURVES, _PANELS = 30, 5
_RAMP = ListedColormap(colormaps["YlGnBu"](np.linspace(0.25, 1, 64)))


def parts(
    result: Entries, row: Entries, stored: Stored, records: Sequence[Entries]
) -> dict[str, Any]:
    formula = Formula.of(result, row)
    shown = {
        "equation": typeset.equation(formula),
        "tree": typeset.tree(formula),
        "notes": row_notes(row),
    }
    if result["kind"] == FITNESS:
        return shown
    data: FormulaData = stored.spec.typed_data()
    rows, sigma = data["rows"], None
    picked = np.random.default_rng(0).choice(rows, min(rows, _MOST_POINTS), replace=False)
    cases = data["table"][:, picked]
    holders = [Formula.of(result, record) for record in records]
    one_input = len(formula.names) == 1
    closing_in = _curves if one_input else _panels
    if "sigma" in data:
        sigma = cases[WEIGHT] ** (1 / SIGMA_POWERS[stored.spec.settings["loss"]])
    return shown | {
        "renamed": [
            (name, _heading(formula, place))
            for place in formula.used
            if (name := formula.names[place]) != _heading(formula, place)
        ],
        "points": len(picked),
        "sigma": data.get("sigma"),
        "weights": data.get("weights"),
        "fit": _if_it_runs(_fit, formula, cases, sigma),
        "residuals": _if_it_runs(_residuals, formula, cases, sigma),
        "closing_in": _if_it_runs(closing_in, holders, cases) if holders else None,
        "records_drawn": min(len(holders), _MOST_CURVES if one_input else _PANELS),
        "one_input": one_input,
    }


def _if_it_runs(draw: Callable[..., Markup], *arguments: Any) -> Markup | None:
    """A formula may need the user's code, which a report never runs."""
    try:
        return draw(*arguments)
    except InputError:
        return None


def _values(formula: Formula, cases: np.ndarray) -> np.ndarray:
    return formula.values([cases[place] for place in formula.used], cases.shape[1])


def _sole_input(formula: Formula) -> int | None:
    return 0 if len(formula.names) == 1 else formula.used[0] if len(formula.used) == 1 else None


def _heading(formula: Formula, place: int) -> str:
    return formula.variables[formula.names[place]]


def _dots(axes: Any, x: np.ndarray, y: np.ndarray, color: str = BLUE, **style: Any) -> None:
    size, alpha = (5, 0.9) if len(x) < 60 else (3.2, 0.55)
    axes.plot(x, y, "o", markersize=size, alpha=alpha, color=color, markeredgewidth=0, **style)


def _error_bars(axes: Any, x: np.ndarray, y: np.ndarray, sigma: np.ndarray | None) -> None:
    """As one broken line, which takes far less of the page than a line for each."""
    if sigma is not None:
        ends = np.column_stack([y - sigma, y + sigma, np.full(len(y), np.nan)])
        alpha = 0.8 if len(x) < 60 else 0.3
        axes.plot(x.repeat(3), ends.ravel(), color=BLUE, linewidth=0.7, alpha=alpha)


def _curve(axes: Any, formula: Formula, x: np.ndarray, **style: Any) -> None:
    """The data set the scale, so that a pole cannot squash them."""
    axes.set_ylim(axes.get_ylim())
    grid = np.linspace(x.min(), x.max(), _CURVE_POINTS)
    values, (low, high) = formula.values([grid] * len(formula.used), len(grid)), axes.get_ylim()
    axes.plot(grid, np.clip(values, 2 * low - high, 2 * high - low), **style)


def _diagonal(axes: Any, measured: np.ndarray) -> None:
    ends = [measured.min(), measured.max()]
    axes.plot(ends, ends, color=RED, linewidth=1)


def _fit(formula: Formula, cases: np.ndarray, sigma: np.ndarray | None) -> Markup:
    if (place := _sole_input(formula)) is None:
        axes = chart(f"{formula.target}, by the formula", f"{formula.target}, as given")
        _dots(axes, values := _values(formula, cases), cases[TARGET])
        _error_bars(axes, values, cases[TARGET], sigma)
        _diagonal(axes, cases[TARGET])
    else:
        axes = chart(_heading(formula, place), formula.target)
        _dots(axes, cases[place], cases[TARGET], label="data")
        _error_bars(axes, cases[place], cases[TARGET], sigma)
        _curve(axes, formula, cases[place], color=RED, linewidth=1.4, label="formula")
        axes.legend()
    return drawn(axes, "The fit over the data")


def _residuals(formula: Formula, cases: np.ndarray, sigma: np.ndarray | None) -> Markup:
    values, place = _values(formula, cases), _sole_input(formula)
    across = f"{formula.target}, by the formula" if place is None else _heading(formula, place)
    axes = chart(across, "data − formula")
    axes.axhline(0, color=RED, linewidth=1)
    points = values if place is None else cases[place], cases[TARGET] - values
    _dots(axes, *points)
    _error_bars(axes, *points, sigma)
    return drawn(axes, "Residuals")


def _spaced(count: int, most: int) -> list[int]:
    """Closer at the start, where records differ most."""
    if count <= most:
        return list(range(count))
    return [step + round((count - most) * (step / (most - 1)) ** 3) for step in range(most)]


def _curves(holders: list[Formula], cases: np.ndarray) -> Markup:
    axes = chart(_heading(holders[0], 0), holders[0].target)
    _dots(axes, cases[0], cases[TARGET], GREY)
    colours = ScalarMappable(Normalize(0.5, len(holders) + 0.5), _RAMP)
    for index in _spaced(len(holders), _MOST_CURVES):
        _curve(
            axes, holders[index], cases[0], color=_RAMP((index + 0.5) / len(holders)), linewidth=0.8
        )
    whole = MaxNLocator(5, integer=True, min_n_ticks=1)
    bar = axes.figure.colorbar(colours, ax=axes, label="record", ticks=whole, aspect=30)
    bar.solids.set(rasterized=False, edgecolor="face")
    bar.outline.set_visible(False)
    return drawn(axes, "The curve of each record holder")


def _panels(holders: list[Formula], cases: np.ndarray) -> Markup:
    cases, picks = cases[:, :_PANEL_POINTS], _spaced(len(holders), _PANELS)
    figure = Figure((WHOLE[0] * (len(picks) + 0.4) / (_PANELS + 0.4), 2.3), layout="constrained")
    panels = figure.subplots(1, len(picks), sharex=True, sharey=True, squeeze=False)[0]
    for axes, index in zip(panels, picks, strict=True):
        _dots(axes, _values(holders[index], cases), cases[TARGET])
        _diagonal(axes, cases[TARGET])
        axes.set_title(f"record {index + 1}", color=INK)
        axes.set(xlim=panels[0].get_ylim(), xlabel="by the formula")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel(caption(holders[0].target))
    return drawn(panels[0], "The fit of some record holders")
