"""The cases of a formula problem, and how losses on them are measured."""

import functools
import math
from decimal import Decimal
from typing import Any

import numpy as np

from islands_engine.errors import InputError
from islands_engine.formulas.evaluation.cases import TARGET, WEIGHT, lay_out
from islands_engine.formulas.evaluation.tape import Setup, desk
from islands_engine.formulas.evaluation.values import measure, values_on
from islands_engine.formulas.model.model import Space
from islands_engine.formulas.objectives.exactness import EPSILON, Precision, is_right_on_every_row
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.tree.expression import call, constant, to_tree, variable
from islands_engine.formulas.tree.operators import ADD, MUL, OWN_LOSS
from islands_engine.jit.lanes import WIDTH
from islands_engine.programs import Programs, from_words

EXACT = 1e-12  # an RMS error of this share of the target's RMS solves it
ROUNDING = 1e-13  # and differences below this share mean nothing
LARGEST_TARGET = 1e140  # its square must be a float, with room to spare
_OFFSET = 0.1  # a target whose spread is under this share of its RMS is mostly an offset
_ROWS_FOR_COUNTING = 4096
_ROWS_FOR_DIGITS = 100
_HUBER_SHARE, _HUBER_SIGMAS = 0.02, 1.345  # of the target's spread; of the typical uncertainty
_NUDGE = 0.01


class Dataset:
    def __init__(
        self,
        table: Any,
        rows: Any,
        space: Space,
        sigma: bool = False,
        setup: Setup | None = None,
        only_to_test: bool = False,
    ) -> None:
        """With `sigma` the weights are reciprocal uncertainties. It measures as `setup` says."""
        # The data may come from a file, and kernels trust its shape.
        if not (
            isinstance(table, np.ndarray)
            and isinstance(rows, int)
            and rows > 0
            and table.dtype == float
            and table.shape == (len(space.names) + 2, math.ceil(rows / WIDTH) * WIDTH)
        ):
            raise InputError("the stored table does not fit its description")
        self.table, self.rows, self.sigma = np.ascontiguousarray(table), rows, sigma
        self.space, self.loss = space, space.loss
        self.scale = 1.0 if self.loss.total else 1 / rows
        y = self.table[TARGET, :rows]
        largest = max(y.max(), -y.min())
        if largest and not 1 / LARGEST_TARGET < largest < LARGEST_TARGET:
            raise InputError(f"the target reaches {largest:g}; rescale it to within 1e±140")
        if self.loss.takes and not self.loss.takes(y).all():
            other = y[~self.loss.takes(y)][0]
            raise InputError(f"the loss {self.loss.name} needs {self.loss.needs}, not {other:g}")

        self.setup: Setup = setup or self._set_up(space, y)
        # Samples have those weights built in that make the loss a squared one.
        self.sample_setup = self.setup._replace(loss=SQUARED) if self.loss.weights else self.setup
        self.is_squared = self.sample_setup.loss == SQUARED
        self.is_chi_squared = sigma and self.is_squared  # over the rows, so the noise is known
        if not only_to_test:
            self._find_scales(y)

    def _set_up(self, space: Space, y: np.ndarray) -> Setup:
        if space.loss_code == SQUARED:
            return space.setup
        spread = 1.48 * np.median(abs(y - np.median(y))) or y.std() or abs(y[0]) or 1.0
        delta = _HUBER_SIGMAS / np.median(self.table[WEIGHT, : self.rows]) if self.sigma else None
        return space.setup._replace(
            loss=space.loss_code,
            delta=float(abs(space.settings.huber_delta) or delta or _HUBER_SHARE * spread),
            nudge=float(_NUDGE * abs(y[y != 0]).min(initial=spread)),
        )

    def _find_scales(self, y: np.ndarray) -> None:
        """The losses of the best constant, of an exact formula and of rounding."""

        def loss_at(share: float, offset: float) -> float:
            target = variable(len(self.table) + TARGET)
            blend = call(ADD, call(MUL, constant(share), target), constant(offset))
            return self.loss_of(to_tree(blend))

        weights = self.table[WEIGHT, : self.rows] ** 2
        levels = [weights @ y / weights.sum()]
        if self.setup.loss != SQUARED:
            levels += [0.0, *np.quantile(y, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])]
        spread, level = min((loss_at(0, level), level) for level in levels)
        self.power = self.loss.power
        if self.setup.loss == OWN_LOSS:
            self._check_own(spread, level, y)
        if self.setup.loss != SQUARED and loss_at(1, 0) > 0:  # the least is not at the target
            self.rounding, self.exact = ROUNDING * spread, EXACT * spread
            self.baseline, self.meets_target = spread, False
            return
        if self.setup.loss == OWN_LOSS and (near := loss_at(0.9, 0.1 * level)) > 0:
            self.power = min(max(math.log2(max(loss_at(0.8, 0.2 * level) / near, 1)), 1), 2)
        least = 1e-30 * spread or ROUNDING**2
        mean = weights @ y / (total := weights.sum())
        variance = max(weights @ (y - mean) ** 2 / total, 0)
        share = min(math.sqrt(variance / (variance + mean**2 or 1)) / _OFFSET, 1)
        self.rounding = loss_at(1 + max(share * ROUNDING, EPSILON), 0) or least
        self.exact = loss_at(1 + max(share * EXACT, 4 * EPSILON), 0) or least
        self.meets_target = True
        self.baseline = spread if spread > self.rounding else loss_at(2, 0) or 1.0

    def _check_own(self, spread: float, level: float, y: np.ndarray) -> None:
        if spread == math.inf:
            raise InputError(
                f"your loss {self.loss.name} is not finite for any constant prediction"
            )
        for predictions in (y, np.full_like(y, level)):
            table = lay_out([predictions], y)
            losses = values_on(to_tree(call(OWN_LOSS, variable(0), variable(1))), table, self.setup)
            if (losses < -ROUNDING * abs(losses).max()).any() and losses.min() < -ROUNDING:
                raise InputError(
                    f"your loss {self.loss.name} gives {np.nanmin(losses):g}, and may not be"
                    " negative; subtract its value for a perfect prediction"
                )

    def evidence(self, rows: int) -> int:
        """The rows on which the same relative gain in the squared error would prove as much."""
        return round(2 * rows / self.power)

    def measure(self, programs: Programs) -> int:
        return measure(programs, self.table, self.scale, desk(self.setup))

    def loss_of(self, tree: np.ndarray) -> float:
        self.measure(programs := from_words([tree], len(tree)))
        return float(programs.info["loss"][0])

    @functools.cached_property
    def is_plain(self) -> bool:
        """Whether the loss is the mean squared error, with all rows alike."""
        weights = self.table[WEIGHT, : self.rows]
        return self.setup.loss == SQUARED and not (self.sigma or np.ptp(weights))

    def solves(self, tree: np.ndarray, loss: float) -> bool:
        """Whether a formula is right on every row, to rounding."""
        if loss > self.exact or not self.meets_target:
            return loss <= self.exact
        return is_right_on_every_row(tree, self.table, self.precision, desk(self.setup))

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

    def of_rows(self, rows: np.ndarray, weights: np.ndarray | None = None) -> "Dataset":
        """Some of the rows, by their numbers, and if need be with other weights."""
        kept = self.table[:, rows]
        table = lay_out(kept[:TARGET], kept[TARGET], kept[WEIGHT] if weights is None else weights)
        return Dataset(table, len(rows), self.space, self.sigma and weights is None, self.setup)

    def choose_rows(self, most: int, seed: int) -> np.ndarray:
        if self.rows <= most:
            return np.arange(self.rows)
        return np.sort(np.random.default_rng(seed).choice(self.rows, most, replace=False))

    def draw(self, most: int, seed: int) -> np.ndarray:
        return self.sample(self.choose_rows(most, seed))

    def sample(self, rows: np.ndarray) -> np.ndarray:
        """These cases, weighted so that their total error is loss / baseline."""
        sample = self.table[:, rows]
        weights = sample[WEIGHT] * math.sqrt(
            self.scale * self.rows / self.baseline / sample.shape[1]
        )
        weights *= self.loss.weights(sample[TARGET]) if self.loss.weights else 1
        return lay_out(sample[:TARGET], sample[TARGET], weights)
