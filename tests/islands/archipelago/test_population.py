import numpy as np
import pytest

from islands.archipelago.island.lineage import Parents, drop_repeats, select
from islands.archipelago.state import Mail
from islands_engine.chance import spawn
from islands_engine.programs import unmated
from tests.islands.archipelago.toy import coordinator_for, islands_for, scored, scores_in


@pytest.mark.parametrize("entrants", [1, 2, 7])
def test_a_tournament_winner_is_the_best_of_so_many(entrants):
    counts = np.array([1000, 0, 0, 0])
    parents = Parents(scored(*np.linspace(0, 1, 1000)), counts * 0, counts, np.ones(4))
    matings = unmated(20_000)
    assert select(parents, matings, entrants, 1, spawn(0))
    for role in ("mother", "father"):
        assert matings[role].mean() / 999 == pytest.approx(entrants / (entrants + 1), abs=0.01)
    assert matings["anyone"].mean() / 999 == pytest.approx(0.5, abs=0.01)


def test_parents_come_from_each_pool_by_its_odds():
    odds = np.array([3.0, 5.0, 1.0, 0.0])
    parents = Parents(scored(0.1, 0.2, 0.3, 0.4), np.arange(4), np.array([1, 0, 1, 1]), odds)
    matings = unmated(20_000)
    select(parents, matings, 2, 1, spawn(0))
    shares = np.bincount(matings["mother"], minlength=4) / 20_000
    np.testing.assert_allclose(shares, [0.75, 0, 0.25, 0], atol=0.01)


def test_repeats_are_dropped_as_a_set_would():
    numbers = np.random.default_rng(0).integers(300, size=1000) / 1000
    programs = scored(*numbers)
    kept = drop_repeats(programs, np.zeros(4096, int))
    assert programs.info["score"][:kept].tolist() == list(dict.fromkeys(numbers))


def test_each_generation_is_full_distinct_and_keeps_the_elite():
    settings = {"scheme": "population", "population": 100, "elite": 0.19, "first_epoch": 1}
    (island,) = islands_for(coordinator_for(1, **settings))
    elite = []
    for epoch in range(10):
        report = island.run_epoch(Mail(epoch, 0))
        scores = scores_in(report.state.members)
        assert len(set(scores)) == len(scores) == 100 and set(elite) <= set(scores)
        (census,) = report.censuses
        assert (census.generation, census.mean_size) == (epoch + 1, 1)
        assert (census.best_loss, census.mean_loss) == pytest.approx(
            (1 - scores[-1], 1 - np.mean(scores))
        )
        elite = scores[-19:]


def test_a_litter_has_the_same_parents():
    counts = np.array([1000, 0, 0, 0])
    parents = Parents(scored(*np.linspace(0, 1, 1000)), counts * 0, counts, np.ones(4))
    select(parents, matings := unmated(10), 2, 4, spawn(0))
    assert np.flatnonzero(np.diff(matings["mother"])).tolist() == [3, 7]
