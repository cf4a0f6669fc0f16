"""A third kind of program, as small as one can be: a number, whose score is itself."""

import msgspec
import numpy as np

from islands.archipelago.coordinator import Coordinator, Terms, first_state
from islands.archipelago.island.island import Island
from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import ID_BITS, Census, Report
from islands_engine.programs import FAILED, NOBODY, blank, pack, unpack

SCALE = 1_000_000


class Toy:
    width, max_size, least_useful = 1, 3, 0.2
    is_metered = False
    variations = ("fresh", "step", "guess")

    def _draws(self, count, stream):
        rng = np.random.default_rng(abs(int(stream[0])))
        stream[0] = rng.integers(2**62)
        return rng.integers(SCALE // 10, size=count)

    def generate(self, children, stream, era):
        children.code[:, 0] = self._draws(len(children.info), stream)
        children.info["length"], children.info["variation"] = 1, 0
        return 1000

    def breed(self, parents, matings, children, stream, era):
        steps = self._draws(len(children.info), stream) // 20 - SCALE // 400
        children.code[:, 0] = np.clip(parents.code[matings["mother"], 0] + steps, 0, SCALE)
        children.info["length"] = children.info["variation"] = 1
        matings["father"] = NOBODY
        return 1000

    def score(self, programs, high, era):
        programs.info["size"], programs.info["niche"] = 1, programs.code[:, 0]
        programs.info["score"] = programs.code[:, 0] / SCALE
        return self.confirm(programs)

    def confirm(self, programs):
        programs.info["loss"] = 1 - programs.code[:, 0] / SCALE
        return 0


def scored(*scores, failed=False, island=0, **fields):
    """Programs with these scores, which by default beat their parents."""
    programs = blank(len(scores), 1)
    programs.code[:, 0] = np.round(np.multiply(scores, SCALE))
    programs.info["length"], programs.info["id"] = 1, (island << ID_BITS) + np.arange(len(scores))
    Toy().score(programs, None, 0)
    programs.info["flags"] = fields.pop("flags", 0) | FAILED * failed
    for name, value in fields.items():
        programs.info[name] = value
    return programs


def scores_in(programs):
    programs = unpack(programs, 1) if isinstance(programs, bytes) else programs
    return sorted(programs.info["score"].tolist())


def coordinator_for(islands=4, stop_at=-1.0, epochs=None, **settings):
    settings = SearchSettings(**{"first_epoch": 4000, "epoch_growth": 1, "lag": 1, **settings})
    terms = Terms(settings, Toy.width, Toy.max_size, stop_at, epochs)
    return Coordinator(first_state(settings, islands, 1, b""), terms)


def islands_for(coordinator):
    states = enumerate(coordinator.state.islands)
    return [Island(index, state, Toy(), coordinator.settings, Toy()) for index, state in states]


def close_epoch(coordinator, records=None):
    """Closes an epoch in which the islands found only these records, and returns the new mail."""
    reports = []
    for index, letter in enumerate(coordinator.state.mail[0]):
        state = msgspec.structs.replace(coordinator.state.islands[index], era=letter.era)
        found = pack(records[index]) if index in (records or {}) else b""
        tag = str(index).encode()
        reports.append(Report(state, 1, found, found, b"from " + tag, tag, [Census(0, 0, 1, 1, 1)]))
    coordinator.close_epoch(reports, 0.0)
    return coordinator.state.mail[-1]
