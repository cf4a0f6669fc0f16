"""The parts of a search by the user's fitness: the candidate, the tuner and the recommendation."""

import math

import numba
import numpy as np
import pytest

from islands_engine.chance import spawn
from islands_engine.formulas.model.model import Model
from islands_engine.formulas.objectives.candidate import Candidate
from islands_engine.formulas.optimize.derivative_free import Tuner, calls_per_round
from islands_engine.formulas.search.fitness.merit import loss_to_score, merits, score_of
from islands_engine.formulas.selection.recommendation import recommend
from islands_engine.formulas.settings import Settings
from islands_engine.formulas.tree.operators import CODES
from islands_engine.formulas.variation.breeding import generate
from islands_engine.programs import blank, words


def space_of(**settings):
    return Model({"variables": {"x": "x", "v": "v"}}, Settings(**settings), {})


def candidate(text):
    model = space_of(fit=False)
    return Candidate(model.parse(text), model)


@numba.njit
def compiled(function, x, v):
    return function(x, v)


def test_numbers_arrays_and_compiled_code_get_the_same_values():
    model = space_of(operators=tuple(CODES))
    generate(programs := blank(300, model.width), model.grammar, spawn(1))
    x, v = np.random.default_rng(0).normal(size=(2, 5))
    for index in range(300):
        function = Candidate(words(programs, index), model)
        np.testing.assert_array_equal(list(map(function, x, v)), function(x, v))
        np.testing.assert_array_equal(compiled(function, x[0], v[0]), function(x[0], v[0]))
    assert len(compiled.signatures) == 1


def test_a_candidate_is_called_as_any_function_of_numbers():
    function = candidate("log(x)/v")
    assert str(function) == "log(x)/v"
    assert function(math.e, 2) == function(np.array(math.e), np.float32(2)) == pytest.approx(0.5)
    assert math.isnan(function(-1.0, 1.0)) and function(2, 0) == math.inf
    assert function(math.e, [[1], [2]]) == pytest.approx(np.array([[1], [0.5]]))
    assert candidate("3")([1, 2], 0).tolist() == [3, 3]
    assert function([], 1).shape == (0,)
    with pytest.raises(TypeError, match="each of x, v, but was given 1"):
        function(1.0)


@pytest.mark.parametrize("share", [0.01, 0.3])
def test_tuning_follows_a_narrow_valley_within_its_calls(share):
    t, tried = np.linspace(0, 3, 20), []

    def loss(point):
        tried.append(point)
        a, b, c = point
        return np.mean((a * np.exp(b * t) + c - 2.5 * np.exp(-0.7 * t) - 1.2) ** 2)

    tuner = Tuner(loss, start := np.array([1.5, -1.0, 2.0]), loss(start), share)
    tuner.run(rounds=20, bar=math.inf, enough=1e-16)
    assert tuner.point == pytest.approx([2.5, -0.7, 1.2], rel=1e-5)
    assert len(tried) <= 1 + 20 * calls_per_round(3)


def test_tuning_descends_steps_beside_a_cliff():
    def loss(point):
        return math.inf if point[1] > 1 else 1 + math.floor(abs(point[0] - 5) * 4)

    tuner = Tuner(loss, np.array([3.0, 1.0]), 9, 0.3)
    with np.errstate(all="ignore"):
        tuner.run(rounds=12, bar=math.inf, enough=0)
    assert tuner.loss == 1


@pytest.mark.parametrize("loss", [1e-60, 1.0, 1e40])
def test_scores_see_only_ratios(loss):
    assert score_of(loss / 2, 9, 0) / score_of(loss, 9, 0) == pytest.approx(2**0.02)
    assert loss_to_score(score_of(loss, 9, 0), 9) == pytest.approx(loss, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("losses", "enough", "size"),
    [
        ([5, 1, 0.01, 0.0098], 0, 9),
        ([1005, 1001, 1000.01, 1000.0098], 0, 9),
        ([5, 1, 1e-28, 5e-29], 0, 9),
        ([5, 1, 0.01, 0], 0, 21),
        ([5, 1, 0.01, 0], 2, 5),
    ],
)
def test_the_recommended_formula_pays_for_its_size(losses, enough, size):
    front = [{"size": s, "loss": loss} for s, loss in zip((1, 5, 9, 21), losses, strict=True)]
    assert front[recommend(merits(front, enough))]["size"] == size
