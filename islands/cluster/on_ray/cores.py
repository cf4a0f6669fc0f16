"""Reserves a run's cores, and says where its islands should be.

Each core is a placement group. One that is pending is demand for the autoscaler, and unlike a
request for resources it dies with the job. Actors and tasks ask for no CPU themselves, or islands
would starve their own tasks.
"""

import time
from typing import Any, NamedTuple

import ray
from ray.util.placement_group import placement_group, placement_group_table, remove_placement_group

from islands.cluster.on_ray.nodes import RollCall

_ROLL_CALL = 10.0  # seconds; a node that answers later counts as one that joins
_RESERVATION = 2.0


class Layout(NamedTuple):
    cores: list[str]  # the node of each
    reserved: bool  # otherwise the cluster is full, or has no cores yet
    take_turns: bool  # islands that share a core must not spill onto cores that are not ours
    stopgap: bool = False  # on a machine that offers no cores

    def merit(self, islands: int) -> tuple[bool, bool, int]:
        return self.reserved, not self.stopgap, min(len(self.cores), islands)


class Reservation:
    def __init__(self, workers: int | None) -> None:
        self.growing = workers is None
        self.wanted = workers or max(1, _cores(ray.cluster_resources()))
        self.here: str = ray.get_runtime_context().get_node_id()
        self.roll_call = RollCall()
        self.groups: list[Any] = []

    def fresh_layout(self, islands: int) -> Layout:
        """Waits a little for every node to answer anew, and for the cores that are free."""
        self.roll_call.begin_again()
        free = _cores(ray.available_resources())
        added = self._ask_for(self.wanted - len(self.groups))
        self.roll_call.present(_ROLL_CALL)
        deadline = time.monotonic() + _RESERVATION
        for group in added[:free]:
            if (left := deadline - time.monotonic()) > 0:
                group.wait(left)
        return self.layout(islands)

    def layout(self, islands: int) -> Layout:
        nodes, table = self.roll_call.present(0), placement_group_table()
        entries = [table.get(group.id.hex(), {}) for group in self.groups]
        held = [e["bundles_to_node_id"][0] for e in entries if e.get("state") == "CREATED"]
        total = sum(nodes.values())
        if self.growing and len(held) == len(self.groups) < min(islands, total):
            free = _cores(ray.available_resources())
            self._ask_for(min(free, min(islands, total) - len(held)))
        if ours := [node for node in held if node in nodes]:
            return Layout(ours, reserved=True, take_turns=len(ours) < total)
        # One core of each node, then a second of each, and so on.
        ranks = range(max(nodes.values(), default=0))
        borrowed = [node for rank in ranks for node in nodes if rank < nodes[node]][: self.wanted]
        if borrowed:
            return Layout(borrowed, reserved=False, take_turns=len(borrowed) < total)
        return Layout([self.here], reserved=False, take_turns=True, stopgap=True)

    def close(self) -> None:
        while self.groups:
            remove_placement_group(self.groups.pop())

    def _ask_for(self, cores: int) -> list[Any]:
        added = [placement_group([{"CPU": 1}]) for _ in range(cores)]
        self.groups += added
        return added


def _cores(resources: dict[str, float]) -> int:
    return int(resources.get("CPU", 0))
