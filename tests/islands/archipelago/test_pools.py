import numpy as np
import pytest

from islands.archipelago.state import ID_BITS, Mail
from islands.archipelago.topology import ACADEMY, PROMISING, RANDOM, SUPERSTAR
from islands_engine.programs import CLEAN_PARENT, NOBLE, NOBODY, PROMISING_PARENT, pack, unpack
from tests.islands.archipelago.toy import coordinator_for, islands_for, scored, scores_in


def pool_of(role, high=0.8, **settings):
    island = islands_for(coordinator_for(promising_score=0.9, **settings))[role]
    island.high[:] = high
    island.pool.begin(Mail(0, 0))
    return island.pool


@pytest.mark.parametrize(
    ("role", "child", "admitted"),
    [
        (SUPERSTAR, scored(0.81), True),
        (SUPERSTAR, scored(0.8), False),
        (SUPERSTAR, scored(0.9, failed=True), False),
        (PROMISING, scored(0.8, parent_score=0.8), True),
        (PROMISING, scored(0.73), True),
        (PROMISING, scored(0.71), False),
        (PROMISING, scored(0.75, failed=True, parent_score=0.7), True),
        (PROMISING, scored(0.75, failed=True, parent_score=0.75), False),
        (PROMISING, scored(0.8, failed=True, mother=NOBODY), True),
        (PROMISING, scored(0.75, failed=True, mother=NOBODY), False),
        (ACADEMY, scored(0.21), True),
        (ACADEMY, scored(0.19), False),
        (ACADEMY, scored(0.5, parent_score=0.5), False),
        (ACADEMY, scored(0.5, flags=NOBLE), False),
        (ACADEMY, scored(0.5, flags=PROMISING_PARENT), False),
        (ACADEMY, scored(0.5, failed=True), False),
        (ACADEMY, scored(0.5, failed=True, flags=CLEAN_PARENT), True),
        (ACADEMY, scored(0.9), False),
        (RANDOM, scored(0.0, failed=True), True),
    ],
)
def test_who_gets_in(role, child, admitted):
    pool = pool_of(role)
    pool.admit(child)
    assert len(pool.members.info) == admitted


def test_each_size_has_its_own_high_score():
    pool = pool_of(SUPERSTAR, high=[-1, 0.3, 0.8, 0.8])
    pool.admit(scored(0.4, 0.5, 0.35, size=[1, 2, 1]))
    assert scores_in(pool.members) == [0.4]
    assert pool.bars.high.tolist() == [-1, 0.4, 0.8, 0.8]


def test_useless_superstars_leave_once_there_are_better():
    pool = pool_of(SUPERSTAR, high=-1)
    pool.admit(scored(0.1))
    assert scores_in(pool.end()[1]) == [0.1]
    pool.admit(scored(0.5, size=2))
    assert scores_in(pool.end()[1]) == [0.5]


def test_the_oldest_leave_the_promising_pool_and_the_worst_the_academy():
    promising, academy = (pool_of(role, pool_size=2) for role in (PROMISING, ACADEMY))
    for pool in (promising, academy):
        pool.admit(scored(0.79, 0.75, 0.76))
    assert scores_in(promising.members) == [0.75, 0.76]
    assert scores_in(academy.members) == [0.76, 0.79]


def test_a_niche_holds_only_its_best():
    pool = pool_of(PROMISING)
    pool.admit(scored(0.75, 0.78, 0.76, 0.74, niche=[7, 7, 7, 8]))
    assert scores_in(pool.members) == [0.74, 0.78]


@pytest.mark.parametrize(
    ("role", "reset", "left"), [(ACADEMY, False, 1), (ACADEMY, True, 0), (RANDOM, False, 0)]
)
def test_the_academy_empties_on_a_reset_and_the_random_pool_every_epoch(role, reset, left):
    pool = pool_of(role)
    pool.admit(scored(0.5))
    pool.begin(Mail(1, 0, reset=reset))
    assert len(pool.members.info) == left


def test_children_that_qualify_elsewhere_leave_as_migrants():
    pool = pool_of(RANDOM)
    pool.admit(scored(0.1, 0.3, 0.75))
    migrants = pool.end()[0]
    assert scores_in(migrants) == [0.3, 0.75]
    for role, expected in ((PROMISING, [0.75]), (ACADEMY, [0.3, 0.75])):
        host = pool_of(role)
        host.begin(Mail(1, 0, migrants=[migrants]))
        assert scores_in(host.members) == expected


@pytest.mark.parametrize(("source", "flags"), [(SUPERSTAR, NOBLE), (ACADEMY, 0)])
def test_children_name_their_parents_and_inherit_descent(source, flags):
    island = islands_for(coordinator_for(first_epoch=1))[PROMISING]
    report = island.run_epoch(Mail(0, 0, feeders={source: pack(scored(0.5, island=9))}))
    children = unpack(report.state.members, 1).info
    assert set(children["mother"]) == {9 << ID_BITS} and set(children["parent_score"]) == {0.5}
    assert set(children["flags"]) == {flags | CLEAN_PARENT}
    assert set(children["id"] >> ID_BITS) == {PROMISING} and len(set(children["id"])) == len(
        children
    )


def test_over_a_whole_run_nothing_from_the_upper_pools_reaches_the_academy():
    coordinator = coordinator_for(lag=2, first_epoch=6000)
    islands, students = islands_for(coordinator), 0
    for _ in range(40):
        mail = coordinator.state.mail[0]
        coordinator.close_epoch([i.run_epoch(m) for i, m in zip(islands, mail, strict=True)], 0.0)
        academy = islands[ACADEMY].pool.members.info
        assert not np.any(academy["flags"] & (NOBLE | PROMISING_PARENT))
        assert set(academy["id"] >> ID_BITS) <= {ACADEMY, RANDOM}
        assert set(islands[RANDOM].pool.members.info["mother"]) == {NOBODY}
        students += len(academy)
    assert students and coordinator.state.progress.troops[0].resets > 3
    assert coordinator.hall.info["score"][0] > 0.15  # no fresh program passes 0.1
