"""Islands that only wait and replay real reports, in place of a private Ray's real ones."""

import os
import time
from pathlib import Path
from typing import Any

import msgspec
import ray
from msgspec.structs import replace

from islands.archipelago.settings import SearchSettings
from islands.archipelago.state import Mail, Report
from islands.cluster.on_ray import actors, backend
from islands.cluster.on_ray.scoring import OPTIONS

RECORDING = "STAND_INS_RECORDING"  # the variable that names a file of one troop's reports
_AT_ONCE = 0.02  # seconds; mail that is opened so soon was waiting already


@ray.remote(**OPTIONS)
class StandInActor:
    """Plays many islands, as if each had a core and a unit of work took a nanosecond."""

    def start(self, shared: Any, states: Any, settings: SearchSettings, cores: Any) -> None:
        recorded = Path(os.environ[RECORDING]).read_bytes()
        self.epochs = msgspec.msgpack.decode(recorded, type=list[list[Report]])
        self.settings, self.epoch, self.due, self.idle_from = settings, -1, 0.0, 0.0

    @ray.method(num_returns=3)
    def run_epoch(self, index: int, mail: Mail, turn: None) -> tuple[Report, bytes, None]:
        if mail.epoch != self.epoch:
            now, self.epoch = time.monotonic(), mail.epoch
            began = self.due if now - self.idle_from < _AT_ONCE else now
            self.due = began + self.settings.epoch_work(mail.epoch) / 1e9
            time.sleep(max(self.due - now, 0))
        troop = self.epochs[(mail.epoch + index // 4) % len(self.epochs)]
        report = troop[index % 4]
        state = replace(report.state, members=b"", era=mail.era)
        self.idle_from = time.monotonic()
        return replace(report, state=state), report.state.members, None


class StandInExecutor(actors.RayExecutor):
    island_actor = StandInActor


@ray.remote(**OPTIONS)
class CoordinatorActor(actors.CoordinatorActor.__ray_actor_class__):
    new_executor = StandInExecutor


def install() -> None:
    backend.ActorSearch.coordinator_actor = CoordinatorActor
