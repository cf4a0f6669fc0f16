import numpy as np
import pytest

from islands.archipelago.settings import SearchSettings
from islands.archipelago.topology import deal, enough_islands, load_of

UNEVEN = SearchSettings(work_shares=(4, 4, 1, 1))


@pytest.mark.parametrize(("cores", "even", "uneven"), [(2, 4, 4), (4, 4, 8), (10, 12, 16)])
def test_there_are_enough_islands_to_keep_every_core_busy(cores, even, uneven):
    assert enough_islands(cores, SearchSettings()) == even
    assert enough_islands(cores, UNEVEN) == uneven
    assert enough_islands(cores, SearchSettings(scheme="population")) == 1


@pytest.mark.parametrize("cores", [2, 4, 8, 10, 64, 1000])
def test_cores_are_dealt_about_the_same_work(cores):
    islands = enough_islands(cores, UNEVEN)
    loads = [load_of(island, UNEVEN) for island in range(islands)]
    work = np.bincount(deal(islands, cores, UNEVEN), loads, cores)
    assert work.sum() == pytest.approx(islands) and work.mean() >= 0.8 * work.max()


def test_with_cores_to_spare_each_island_has_its_own():
    assert sorted(deal(8, 20, UNEVEN)) == list(range(8))
