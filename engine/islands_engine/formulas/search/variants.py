"""The table as some formulas must see it: without the rows where they are undefined, or with each
row's error taken relative to its target, so that the smallest rows count too."""

import functools
import math

import numpy as np

from islands_engine.formulas.evaluation.cases import TARGET
from islands_engine.formulas.model.grammar import GUESS
from islands_engine.formulas.objectives.domain import Domain
from islands_engine.formulas.objectives.losses import SQUARED
from islands_engine.formulas.objectives.table import FINAL_ROWS, LARGEST_TARGET, TableObjective
from islands_engine.formulas.search.eras import SAMPLE_ROWS, GuidedSearch
from islands_engine.formulas.search.variant import Variant
from islands_engine.formulas.selection.finishing import Finished
from islands_engine.programs import PARTIAL, UNPROVEN, Programs, words

_WIDE = 1e6  # the largest target over a small one, past which least squares sees few of the rows
_TURNS = 3  # eras
_MOST_FORCED = 32  # singular rows that are put in its sample


class Variants:
    def __init__(self, objective: TableObjective, largest_guess: int) -> None:
        self.objective, self.largest_guess = objective, largest_guess
        self.domain = Domain(objective, objective.choose_rows(FINAL_ROWS, 1))
        sampled = objective.choose_rows(SAMPLE_ROWS, 0)
        if objective.rows > SAMPLE_ROWS and len(forced := self.domain.singular[:_MOST_FORCED]):
            sampled = np.union1d(sampled[len(forced) :], forced)
        self.whole = Variant(objective, largest_guess, sampled)
        self.without = functools.lru_cache(maxsize=2)(self._without)
        self.relative = functools.lru_cache(maxsize=4)(self._relative)

    def search(self, era: int) -> GuidedSearch:
        """Eras take turns. Most see no singular row, which would hide a law that is undefined
        there. Of a target over many decades, most see relative errors."""
        return (self._later_views[era % _TURNS - 1] if era % _TURNS else self._regular).search

    def finish(self, confirmed: Programs, index: int, thorough: bool) -> Finished:
        tree, info = words(confirmed, index), confirmed.info[index]
        undefined = self.domain.undefined(tree) if info["flags"] & PARTIAL else ()
        variant, loss = self.without(undefined), float(info["loss"])
        guessed = bool(info["variation"] == GUESS)
        finished = variant.finisher.finish(tree, loss, thorough, guessed)
        if not (finished.solves or info["flags"] & UNPROVEN) and variant.objective.solves(
            tree, loss
        ):
            finished = self._finished_exactly(tree, variant, guessed)
        return self._naming(undefined, finished, thorough, guessed) if undefined else finished

    def without_special_cases(self, best: Finished) -> Finished:
        """A term that serves only a singular row, as in `log(x + 1e-9)`, is no part of the law."""
        model = self.objective.model
        if best.undefined or not (model.settings.fit and len(self.domain.singular)):
            return best
        tree = words(self._regular.refit(best.tree), 0)
        if not (undefined := self.domain.undefined(tree)):
            return best
        variant = self.without(undefined)
        plain = variant.finisher.finish(tree, variant.objective.loss_of(tree), True, guessed=False)
        if plain.size >= best.size or plain.solves < best.solves or plain.loss == math.inf:
            return best
        if self.domain.is_removable(plain.tree, undefined) or model.inspect(plain.tree)[0]:
            return best
        return self._naming(undefined, plain, True, guessed=False)

    def _naming(
        self, undefined: tuple[int, ...], finished: Finished, thorough: bool, guessed: bool
    ) -> Finished:
        if math.isfinite(loss := self.objective.loss_of(finished.tree)):  # tidying has mended it
            return self.whole.finisher.finish(finished.tree, loss, thorough, guessed)
        # A target that no formula explains is written down as it would be beside a constant.
        scales = self.objective.scales
        targets = len(undefined) / scales.power * math.log(scales.baseline)
        description = finished.description + self.domain.cost(finished.tree, undefined) + targets
        return finished._replace(undefined=undefined, description=description)

    def _finished_exactly(self, tree: np.ndarray, variant: Variant, guessed: bool) -> Finished:
        """For a solution that was spoilt by tidying away what only the small rows show."""
        if relative := self.relative(variant):
            finished = relative.finisher.finish(
                tree, relative.objective.loss_of(tree), False, guessed
            )
            if variant.objective.solves(
                finished.tree, loss := variant.objective.loss_of(finished.tree)
            ):
                return finished._replace(loss=loss, solves=True)
        return variant.finisher.as_it_is(tree)

    @functools.cached_property
    def _regular(self) -> Variant:
        if not len(self.domain.singular):
            return self.whole
        return self._of_rows(np.setdiff1d(self.domain.typical, self.domain.singular, True))

    @functools.cached_property
    def _later_views(self) -> tuple[Variant, Variant]:
        """The second has other rows than the usual sample, in case one of those spoils a law."""
        seen = np.union1d(self.whole.search.sampled, self.domain.singular)
        unseen, sizes = np.setdiff1d(self.domain.typical, seen), self.objective.sizes
        other = self._of_rows(unseen) if 2 * len(unseen) >= SAMPLE_ROWS else self._regular
        if self.objective.is_plain and sizes[-1] > _WIDE * sizes[len(sizes) // 10]:
            other = self.relative(other) or other
            return self.whole if len(self.domain.singular) else other, other
        return self.whole, other

    def _of_rows(self, rows: np.ndarray) -> Variant:
        return Variant(self.objective.of_rows(rows), self.largest_guess)

    def _without(self, rows: tuple[int, ...]) -> Variant:
        return Variant(self.objective.without(rows), self.largest_guess) if rows else self.whole

    def _relative(self, variant: Variant) -> Variant | None:
        """None unless constants are fitted by least squares."""
        objective = variant.objective
        if not variant.model.settings.fit or objective.noise.code != SQUARED:
            return None
        rows = objective.choose_rows(FINAL_ROWS, 0)
        least = max(objective.sizes[len(objective.sizes) // 100], 1 / LARGEST_TARGET)
        weights = 1 / (abs(objective.table[TARGET, rows]) + least)
        return Variant(objective.of_rows(rows, weights), self.largest_guess)
