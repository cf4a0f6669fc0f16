"""The table as some formulas must see it: without the rows where they are undefined, or with each
row's error taken relative to its target, so that the smallest rows count too."""

import functools
import math

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.model.grammar import GUESS
from islands_engine.formulas.objectives.domain import Domain
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.objectives.table import LARGEST_TARGET, Dataset
from islands_engine.formulas.search.eras import FINAL_ROWS, SAMPLE_ROWS, DefaultSearch
from islands_engine.formulas.selection.finishing import Finished, Finisher
from islands_engine.programs import PARTIAL, UNPROVEN, Programs, from_words, words

_WIDE = 1e6  # the largest target over a small one, past which least squares sees few of the rows
_TURNS = 3  # eras
_MOST_FORCED = 32  # singular rows that are put in its sample


class Variants:
    """Each is a `Finisher`, which has its own rows and its own search."""

    def __init__(self, data: Dataset, largest_guess: int, good_enough: float) -> None:
        self.data, self.largest_guess, self.good_enough = data, largest_guess, good_enough
        self.domain = Domain(data, data.choose_rows(FINAL_ROWS, 1))
        self._sampled = data.choose_rows(SAMPLE_ROWS, 0)
        if data.rows > SAMPLE_ROWS and len(forced := self._singular[:_MOST_FORCED]):
            self._sampled = np.union1d(self._sampled[len(forced) :], forced)
        self.whole = self._finisher(data, self._sampled)
        self.without = functools.lru_cache(maxsize=2)(self._without)
        self.relative = functools.lru_cache(maxsize=4)(self._relative)

    def search(self, era: int) -> DefaultSearch:
        """Eras take turns. Most see no singular row, which would hide a law that is undefined
        there. Of a target over many decades, most see relative errors."""
        finisher = self._later_views[era % _TURNS - 1] if era % _TURNS else self._regular
        assert finisher.default
        return finisher.default

    def finish(self, confirmed: Programs, index: int, thorough: bool) -> Finished:
        tree, info = words(confirmed, index), confirmed.info[index]
        undefined = self.domain.undefined(tree) if info["flags"] & PARTIAL else ()
        finisher, loss = self.without(undefined), float(info["loss"])
        guessed = bool(info["variation"] == GUESS)
        finished = finisher.finish(tree, loss, thorough, guessed)
        if not (finished.solves or info["flags"] & UNPROVEN) and finisher.solves(tree, loss):
            finished = self._finished_exactly(tree, finisher, guessed)
        return self._naming(undefined, finished, thorough, guessed) if undefined else finished

    def without_special_cases(self, best: Finished) -> Finished:
        """A term that serves only a singular row, as in `log(x + 1e-9)`, is no part of the law."""
        if best.undefined or not (self._regular.default and len(self._singular)):
            return best
        self._regular.default.polish(trial := from_words([best.tree], self.data.space.width))
        if not (undefined := self.domain.undefined(tree := words(trial, 0))):
            return best
        finisher = self.without(undefined)
        plain = finisher.finish(tree, finisher.data.loss_of(tree), True, guessed=False)
        if plain.size >= best.size or plain.solves < best.solves or plain.loss == math.inf:
            return best
        if (
            self.domain.is_removable(plain.tree, undefined)
            or self.data.space.inspect(plain.tree)[0]
        ):
            return best
        return self._naming(undefined, plain, True, guessed=False)

    def _naming(
        self, undefined: tuple[int, ...], finished: Finished, thorough: bool, guessed: bool
    ) -> Finished:
        if math.isfinite(loss := self.data.loss_of(finished.tree)):  # tidying has mended it
            return self.whole.finish(finished.tree, loss, thorough, guessed)
        # A target that no formula explains is written down as it would be beside a constant.
        targets = len(undefined) / self.data.power * math.log(self.data.baseline)
        description = finished.description + self.domain.cost(undefined) + targets
        return finished._replace(undefined=undefined, description=description)

    def _finished_exactly(self, tree: np.ndarray, finisher: Finisher, guessed: bool) -> Finished:
        """For a solution that was spoilt by tidying away what only the small rows show."""
        if relative := self.relative(finisher):
            finished = relative.finish(tree, relative.data.loss_of(tree), False, guessed)
            if finisher.solves(finished.tree, loss := finisher.data.loss_of(finished.tree)):
                return finished._replace(loss=loss, solves=True)
        return finisher.as_it_is(tree)

    @functools.cached_property
    def _singular(self) -> np.ndarray:
        typical = self.domain.typical
        rows = typical[self.domain.are_singular(typical)] if self.domain.most else typical[:0]
        return rows if 2 * len(rows) < len(typical) else rows[:0]

    @functools.cached_property
    def _regular(self) -> Finisher:
        if not len(self._singular):
            return self.whole
        return self._finisher(self.data.of_rows(np.setdiff1d(self.domain.typical, self._singular)))

    @functools.cached_property
    def _later_views(self) -> tuple[Finisher, Finisher]:
        """The second has other rows than the usual sample, in case one of those spoils a law."""
        unseen = np.setdiff1d(self.domain.typical, np.union1d(self._sampled, self._singular))
        is_ample = 2 * len(unseen) >= SAMPLE_ROWS
        other = self._finisher(self.data.of_rows(unseen)) if is_ample else self._regular
        sizes = self.data.sizes
        if self.data.is_plain and sizes[-1] > _WIDE * sizes[len(sizes) // 10]:
            other = self.relative(other) or other
            return self.whole if len(self._singular) else other, other
        return self.whole, other

    def _without(self, rows: tuple[int, ...]) -> Finisher:
        if not rows:
            return self.whole
        return self._finisher(self.data.of_rows(np.delete(np.arange(self.data.rows), rows)))

    def _relative(self, finisher: Finisher) -> Finisher | None:
        """None unless constants are fitted by least squares."""
        data = finisher.data
        if not finisher.default or data.setup.loss != SQUARED:
            return None
        rows = data.choose_rows(FINAL_ROWS, 0)
        least = max(data.sizes[len(data.sizes) // 100], 1 / LARGEST_TARGET)
        return self._finisher(data.of_rows(rows, 1 / (abs(data.table[TARGET, rows]) + least)))

    def _finisher(self, data: Dataset, sampled: np.ndarray | None = None) -> Finisher:
        space, search = data.space, None
        if space.settings.fit:
            search = DefaultSearch(data, space.grammar, self.largest_guess, sampled)
        return Finisher(data, space, search, space.settings.solved_below or data.exact)
