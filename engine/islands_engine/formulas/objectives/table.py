"""The objective of explaining a table: its rows, its noise model, and the scales of its loss."""

import functools
import math
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.evaluation.values import values_on
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.exactness import EPSILON, Precision, is_right_on_every_row
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.objectives.noise import NoiseModel
from islands_engine.formulas.objectives.residuals import Objective, measure
from islands_engine.formulas.tree.expression import call, constant, to_tree, variable
from islands_engine.formulas.tree.operators import ADD, CUSTOM_LOSS, MUL
from islands_engine.jit.lanes import WIDTH
from islands_engine.programs import Programs, from_words

EXACT = 1e-12  # an RMS error of this share of the target's RMS solves it
ROUNDING = 1e-13  # and differences below this share mean nothing
LARGEST_TARGET = 1e140  # its square must be a float, with room to spare
_OFFSET = 0.1  # a target whose spread is under this share of its RMS is mostly an offset
_ROWS_FOR_COUNTING = 4096
_ROWS_FOR_DIGITS = 100
FINAL_ROWS = 8192  # on which finalists are fitted


class Scales(NamedTuple):
    baseline: float  # the loss of the best constant
    exact: float  # no formula with a greater loss solves it
    rounding: float  # losses that differ by less differ by rounding alone
    power: float  # see `Loss`
    meets_target: bool  # whether the loss is least at the target


class TableObjective:
    def __init__(self, table: Any, rows: Any, model: Model, noise: NoiseModel | bool) -> None:
        """In place of a noise model, `noise` may say whether the weights are uncertainties."""
        # The data may come from a file, and kernels trust its shape.
        if not (
            isinstance(table, np.ndarray)
            and isinstance(rows, int)
            and rows > 0
            and table.dtype == float
            and table.shape == (len(model.names) + 2, math.ceil(rows / WIDTH) * WIDTH)
        ):
            raise InputError("the stored table does not fit its description")
        self.table, self.rows, self.model = np.ascontiguousarray(table), rows, model
        self.scale, loss = 1.0 if model.loss.total else 1 / rows, model.loss
        y, weights = self.table[TARGET, :rows], self.table[WEIGHT, :rows]
        largest = max(y.max(), -y.min())
        if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
            raise InputError(f"the target reaches {largest:g}; rescale it to within 1e±140")
        if loss.takes and not loss.takes(y).all():
            other = y[~loss.takes(y)][0]
            raise InputError(f"the loss {loss.name} needs {loss.needs}, not {other:g}")
        self.noise = (
            noise if isinstance(noise, NoiseModel) else NoiseModel.of(model, y, weights, noise)
        )
        self.whole = self.noise.on(self.table)

    @functools.cached_property
    def scales(self) -> "Scales":
        y, weights = self.table[TARGET, : self.rows], self.table[WEIGHT, : self.rows] ** 2
        mean, code, power = weights @ y / weights.sum(), self.noise.code, self.noise.loss.power
        levels = [mean]
        if code != SQUARED:
            levels += [0.0, *np.quantile(y, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])]
        spread, level = min((self._loss_at(0, level), level) for level in levels)
        if code == CUSTOM_LOSS:
            self._check_custom(spread, level, y)
        if code != SQUARED and self._loss_at(1, 0) > 0:
            return Scales(spread, EXACT * spread, ROUNDING * spread, power, meets_target=False)
        if code == CUSTOM_LOSS and (near := self._loss_at(0.9, 0.1 * level)) > 0:
            power = min(max(math.log2(max(self._loss_at(0.8, 0.2 * level) / near, 1)), 1), 2)
        variance = spread if self.is_plain else weights @ (y - mean) ** 2 / weights.sum()
        share = min(math.sqrt(variance / (variance + mean**2 or 1)) / _OFFSET, 1)
        least = 1e-30 * spread or ROUNDING**2
        rounding = self._loss_at(1 + max(share * ROUNDING, EPSILON), 0) or least
        exact = self._loss_at(1 + max(share * EXACT, 4 * EPSILON), 0) or least
        baseline = spread if spread > rounding else self._loss_at(2, 0) or 1.0
        return Scales(baseline, exact, rounding, power, meets_target=True)

    @property
    def floor(self) -> float:
        """A sample's total error below which all is rounding."""
        return self.scales.rounding / self.scales.baseline / 10

    def _loss_at(self, share: float, offset: float) -> float:
        """Of predicting a share of the target, plus an offset."""
        target = variable(len(self.table) + TARGET)
        tree = to_tree(call(ADD, call(MUL, constant(share), target), constant(offset)))
        measure(
            one := from_words([tree], len(tree)),
            self.whole._replace(link=0),
            self.scale,
            self.model.tape(),
        )
        return float(one.info["loss"][0])

    def _check_custom(self, spread: float, level: float, y: np.ndarray) -> None:
        name, tree = self.noise.loss.name, to_tree(call(CUSTOM_LOSS, variable(0), variable(1)))
        if spread == math.inf:
            raise InputError(f"your loss {name} is not finite for any constant prediction")
        for predictions in (y, np.full_like(y, level)):
            losses = values_on(tree, lay_out([predictions], y), self.model.switches)
            if (losses < -ROUNDING * abs(losses).max()).any() and losses.min() < -ROUNDING:
                raise InputError(
                    f"your loss {name} gives {np.nanmin(losses):g}, and may not be"
                    " negative; subtract its value for a perfect prediction"
                )

    def evidence(self, rows: int) -> int:
        """The rows on which the same relative gain in the squared error would prove as much."""
        return round(2 * rows / self.scales.power)

    def measure(self, programs: Programs) -> int:
        return measure(programs, self.whole, self.scale, self.model.tape())

    def loss_of(self, tree: np.ndarray) -> float:
        self.measure(programs := from_words([tree], len(tree)))
        return float(programs.info["loss"][0])

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether the loss is the mean squared error, with all rows alike."""
        weights = self.table[WEIGHT, : self.rows]
        return self.noise.code == SQUARED and not (self.noise.is_known or np.ptp(weights))

    @property
    def good_enough(self) -> float:
        return self.model.settings.solved_below or self.scales.exact

    def solves(self, tree: np.ndarray, loss: float) -> bool:
        """Whether a formula is right on every row, to rounding, or as close as the settings ask."""
        if below := self.model.settings.solved_below:
            return loss <= below
        if loss > self.scales.exact or not self.scales.meets_target:
            return loss <= self.scales.exact
        return is_right_on_every_row(tree, self.table, self.precision, self.model.tape())

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """Those of a few thousand targets that are not 0, in rising order."""
        sizes = abs(self.table[TARGET, : self.rows : 1 + self.rows // _ROWS_FOR_COUNTING])
        return np.sort(sizes[sizes > 0]) if sizes.any() else np.ones(1)

    @functools.cached_property
    def precision(self) -> Precision:
        """Where the target passes through 0, its rounding is that of the terms that cancel."""
        spread = float(self.table[TARGET, : self.rows].std())
        least = EXACT * min(float(self.sizes[len(self.sizes) // 10]), spread)
        return Precision(spread, least + min(min(self._last_digits), EXACT * spread))

    @functools.cached_property
    def resolution(self) -> float:
        """The squared error that comes from writing the target to so few digits."""
        return float(np.mean(np.square(self._last_digits))) / 12 if self.is_plain else 0.0

    @functools.cached_property
    def _last_digits(self) -> list[float]:
        """What the last written digit of each of the first targets is worth.

        A value with trailing zeros is taken to be as precise as the others. Numbers of one or two
        digits are more likely counts or classes than rounded.
        """
        written = self.table[TARGET, : min(self.rows, _ROWS_FOR_DIGITS)].tolist()
        if any(value != float(f"{value:.15g}") for value in written):
            return [0.0]  # all the digits that a float has
        numbers = [Decimal(repr(value)).normalize() for value in written if value]
        digits = max((len(number.as_tuple().digits) for number in numbers), default=0)
        if digits < 3:
            return [0.0]
        finest = min(int(number.as_tuple().exponent) for number in numbers)
        return [10.0 ** max(finest, number.adjusted() + 1 - digits) for number in numbers]

    def distinct_rows(self, enough: int) -> int:
        """How many different inputs there are, counted up to `enough`."""
        seen: set[bytes] = set()
        for row in self.table[:TARGET, : self.rows : 1 + self.rows // _ROWS_FOR_COUNTING].T:
            seen.add(row.tobytes())
            if len(seen) == enough:
                break
        return len(seen)

    def of_rows(self, rows: np.ndarray, weights: np.ndarray | None = None) -> "TableObjective":
        """Some of the rows, by their numbers, and if need be with other weights."""
        kept = self.table.take(rows, axis=1)
        table = lay_out(kept[:TARGET], kept[TARGET], kept[WEIGHT] if weights is None else weights)
        noise = self.noise if weights is None else self.noise._replace(is_known=False)
        return TableObjective(table, len(rows), self.model, noise)

    def without(self, rows: tuple[int, ...]) -> "TableObjective":
        return self.of_rows(np.delete(np.arange(self.rows), rows))

    def choose_rows(self, most: int, seed: int) -> np.ndarray:
        if self.rows <= most:
            return np.arange(self.rows)
        return np.sort(np.random.default_rng(seed).choice(self.rows, most, replace=False))

    def draw(self, most: int, seed: int) -> Objective:
        return self.sample(self.choose_rows(most, seed))

    def sample(self, rows: np.ndarray) -> Objective:
        """These cases, weighted so that their total error is loss / baseline."""
        return (
            self._all_rows
            if len(rows) == self.rows
            else self._weighed(self.table.take(rows, axis=1))
        )

    @functools.cached_property
    def _all_rows(self) -> Objective:
        return self._weighed(self.table[:, : self.rows])

    def _weighed(self, cases: np.ndarray) -> Objective:
        share = self.scale * self.rows / cases.shape[1]
        return self.noise.on_sample(cases, math.sqrt(share / self.scales.baseline))

    @functools.cached_property
    def final(self) -> Objective:
        return self.draw(FINAL_ROWS, 0)
