"""The run's memory of itself, which stays bounded however long it lasts."""

from islands.archipelago.state import ID_BITS, Census, Holder, Moment, RunState
from islands_engine.programs import Programs, pack

MOST_MOMENTS = 2000
MOST_HOLDERS = 200


def note_censuses(state: RunState, censuses: list[Census], best_loss: float) -> None:
    """Adds an epoch's lines. A full history drops every other line and takes half as many."""
    progress = state.progress
    for census in censuses:
        if state.moments % state.history_step == 0:
            state.history.append(
                Moment(
                    progress.epochs,
                    census.generation,
                    progress.evaluations,
                    progress.seconds,
                    census.best_loss if len(progress.troops) == len(state.islands) else best_loss,
                    census.mean_loss,
                    census.mean_size,
                )
            )
            if len(state.history) > MOST_MOMENTS:
                state.history, state.history_step = state.history[::2], 2 * state.history_step
        state.moments += 1


def note_holder(state: RunState, best: Programs) -> None:
    """Adds the run's best program if it is a new one. A full list thins its older half."""
    packed = pack(best)
    if state.holders and state.holders[-1].program == packed:
        return
    island = max(int(best.info["id"][0]), 0) >> ID_BITS
    state.holders.append(Holder(state.progress.epochs, state.progress.seconds, island, packed))
    if len(state.holders) > MOST_HOLDERS:
        del state.holders[1 : MOST_HOLDERS // 2 : 2]
