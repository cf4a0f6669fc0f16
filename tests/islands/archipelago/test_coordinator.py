import pytest

from islands.archipelago.history import MOST_HOLDERS, MOST_MOMENTS
from islands.archipelago.settings import SearchSettings
from islands.archipelago.topology import ACADEMY, PROMISING, RANDOM, SUPERSTAR, senders
from tests.islands.archipelago.toy import close_epoch, coordinator_for, scored, scores_in


def resets(mail):
    return [island for island, letter in enumerate(mail) if letter.reset]


def test_mail_flows_up_and_never_down_to_the_academy():
    mail = close_epoch(coordinator_for(), {ACADEMY: scored(0.5, island=ACADEMY)})
    assert [sorted(letter.feeders.values()) for letter in mail] == [
        [b"1", b"2", b"3"], [b"0", b"2", b"3"], [b"3"], []
    ]  # fmt: skip
    assert scores_in(*mail[SUPERSTAR].migrants) == [0.5]
    assert mail[PROMISING].migrants == [b"from 0", b"from 2", b"from 3"]
    assert (mail[ACADEMY].migrants, mail[RANDOM].migrants) == ([b"from 3"], [])


def test_mail_arrives_after_the_lag():
    coordinator = coordinator_for(lag=3)
    close_epoch(coordinator, {0: scored(0.5)})
    assert [(mail[0].epoch, resets(mail)) for mail in coordinator.state.mail] == [
        (1, []), (2, []), (3, [ACADEMY])
    ]  # fmt: skip


def test_only_a_real_gain_crowns_a_superstar_and_resets_the_academy():
    coordinator = coordinator_for(crown_margin=0.02)
    outcomes = [resets(close_epoch(coordinator, {0: scored(s)})) for s in (0.5, 0.4, 0.505, 0.52)]
    assert outcomes == [[ACADEMY], [], [], [ACADEMY]]
    assert coordinator.state.progress.troops[0].resets == 2


def test_a_superstar_travels_round_the_ring_and_resets_no_other_academy():
    coordinator, superstar = coordinator_for(12), scored(0.5, island=1)
    mail = close_epoch(coordinator, {1: superstar})
    assert resets(mail) == [ACADEMY]
    assert [island for island, letter in enumerate(mail) if letter.visitors] == [4, 5]
    mail = close_epoch(coordinator, {4: superstar})
    assert resets(mail) == []
    assert [island for island, letter in enumerate(mail) if letter.visitors] == [8, 9]
    close_epoch(coordinator, {8: superstar})
    assert not any(letter.visitors for letter in close_epoch(coordinator, {0: superstar}))


@pytest.mark.parametrize(
    ("topology", "expected"),
    [
        ("ring", [[2], [0], [1]]),
        ("star", [[1, 2], [0], [0]]),
        ("full", [[1, 2], [0, 2], [0, 1]]),
        ("none", [[], [], []]),
    ],
)
def test_topologies(topology, expected):
    assert [senders(troop, 3, topology) for troop in range(3)] == expected


def test_a_stuck_troop_restarts_and_the_hall_keeps_its_best():
    coordinator = coordinator_for(restart_after=10_000)
    eras = [close_epoch(coordinator, {0: scored(0.5)} if not n else {})[0].era for n in range(5)]
    assert eras == [0, 0, 0, 1, 1]
    assert not coordinator.state.mail[0][0].high and scores_in(coordinator.hall) == [0.5]


def test_the_hall_keeps_each_size_that_beats_all_smaller_ones():
    coordinator = coordinator_for()
    close_epoch(coordinator, {0: scored(0.3, 0.5, 0.6, size=[1, 2, 3]), 1: scored(0.55, size=1)})
    assert scores_in(coordinator.hall) == [0.55, 0.6]


def stops(coordinator, *finds):
    reasons = []
    for found in finds:
        close_epoch(coordinator, found and {0: found})
        reasons.append(coordinator.state.progress.stop)
    return reasons


def test_it_stops_when_solved_or_out_of_epochs():
    assert stops(coordinator_for(stop_at=0.1), scored(0.8), scored(0.95)) == [None, "solved"]
    assert stops(coordinator_for(epochs=2), scored(1.0), None) == [None, "epochs"]


def test_with_patience_it_stops_when_the_solution_has_not_shrunk_for_a_while():
    finds = scored(1.0, size=3), None, scored(1.0, size=2), None, None
    assert stops(coordinator_for(stop_at=0.0, patience=8000), *finds) == [*[None] * 4, "solved"]


@pytest.mark.parametrize(("trusted", "most", "epochs"), [(3, 1e9, 1), (1, 1e9, 3), (1, 4000, 2)])
def test_a_larger_solution_is_doubted_for_longer_up_to_a_limit(trusted, most, epochs):
    settings = {"patience_per_size": 4000, "trusted_size": trusted, "most_patience": most}
    reasons = stops(coordinator_for(stop_at=0.0, **settings), scored(1.0, size=3), None, None)
    assert reasons.index("solved") + 1 == epochs


def test_the_history_stays_bounded_and_spans_the_run():
    coordinator = coordinator_for(restart_after=0)
    for epoch in range(2100):
        close_epoch(coordinator, {0: scored(epoch / 2100)} if epoch % 5 == 0 else {})
    history, holders = coordinator.state.history, coordinator.state.holders
    assert len(history) <= MOST_MOMENTS and (history[0].epoch, history[-1].epoch) == (0, 2098)
    assert len(holders) <= MOST_HOLDERS and (holders[0].epoch, holders[-1].epoch) == (0, 2095)


def test_patience_can_grow_with_the_size_of_the_solution():
    for size in 1, 3:
        coordinator = coordinator_for(stop_at=0.0, patience_per_size=4000)
        assert stops(coordinator, scored(1.0, size=size), *[None] * 3).index("solved") == size


def test_some_restarts_begin_from_the_hall_but_never_in_the_academy():
    coordinator = coordinator_for(restart_after=1000, recall_every=2)
    close_epoch(coordinator, {0: scored(0.5)})
    letters = [(role, one) for _ in range(12) for role, one in enumerate(close_epoch(coordinator))]
    recalled = [
        (one.era, role, *map(scores_in, one.visitors)) for role, one in letters if one.visitors
    ]
    assert recalled[:4] == [(era, role, [0.5]) for era in (1, 3) for role in (SUPERSTAR, PROMISING)]


def test_a_crowning_can_ask_for_a_share_of_the_way_to_a_perfect_score():
    coordinator = coordinator_for(crown_margin=0, crown_gap=0.1)
    scores = 0.2, 0.27, 0.99, 0.992
    assert [resets(close_epoch(coordinator, {0: scored(s)})) for s in scores] == [[2], [], [2], [2]]


def test_of_equal_losses_the_hall_keeps_the_higher_score():
    coordinator = coordinator_for()
    close_epoch(coordinator, {0: scored(0.5, loss=0.0)})
    close_epoch(coordinator, {0: scored(0.6, 0.55, 0.7, loss=0.0, size=[1, 2, 3])})
    assert scores_in(coordinator.hall) == [0.6, 0.7]


def test_the_hall_keeps_both_the_lowest_loss_and_the_highest_score_of_a_size():
    coordinator = coordinator_for()
    close_epoch(coordinator, {0: scored(0.5, 0.9, loss=[0.4, 0.1], size=[1, 2])})
    close_epoch(coordinator, {0: scored(0.6, 0.55, loss=[0.45, 0.5], size=1)})
    assert scores_in(coordinator.hall) == [0.5, 0.6, 0.9]


def test_a_wide_run_soon_has_epochs_that_grow_with_its_width():
    settings = SearchSettings(first_epoch=4e5, epoch_growth=1.017)
    assert settings.for_width(8) == settings
    assert SearchSettings(longest_epoch=4000).for_width(64).longest_epoch == 4000
    wide = settings.for_width(1024)
    assert wide.epoch_work(0) == 4e5 and wide.epoch_work(14) == 1016 * 4e6


def test_however_long_the_epochs_a_troop_is_not_restarted_before_it_is_heard_from():
    coordinator = coordinator_for(restart_after=1, lag=3)
    eras = [close_epoch(coordinator)[0].era for _ in range(7)]
    assert eras == [1, 1, 1, 2, 2, 2, 3]
