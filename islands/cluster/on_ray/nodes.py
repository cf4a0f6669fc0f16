"""Which machines of a cluster answer, and run our code. Ray checks itself and Python."""

import contextlib
from typing import Any

import ray
from ray.exceptions import RayError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from islands_engine.errors import InputError


def on_node(node: str) -> dict[str, Any]:
    """The options that put an actor or a task there."""
    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(node, soft=False)}


class RollCall:
    """Asks each node once what it has installed. Ray takes up to a minute to miss a dead one."""

    def __init__(self) -> None:
        # Nested, so that it travels by value to a machine that cannot import this module.
        def installed() -> str:
            try:
                import numba

                import islands
            except ImportError as error:
                return f"no {error.name}"
            return f"islands {islands.__version__} with Numba {numba.__version__}"

        self.ours = installed()
        self.ask = ray.remote(num_cpus=0, enable_task_events=False)(installed)
        self.begin_again()

    def begin_again(self) -> None:
        self.asked: dict[str, Any] = {}
        self.answered: set[str] = set()

    def present(self, seconds: float) -> dict[str, int]:
        """The cores of each node that has answered, after waiting so long for the others."""
        alive = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        self.answered &= alive.keys()
        self.asked = {
            node: self.asked.get(node) or self.ask.options(**on_node(node)).remote()
            for node in alive.keys() - self.answered
        }
        replies = {reply: node for node, reply in self.asked.items()}
        if replies:
            for reply in ray.wait(list(replies), num_returns=len(replies), timeout=seconds)[0]:
                del self.asked[node := replies[reply]]
                with contextlib.suppress(RayError):  # it is asked again while Ray lists it
                    self._require_ours(ray.get(reply), alive[node]["NodeManagerAddress"])
                    self.answered.add(node)
        return {node: int(alive[node]["Resources"].get("CPU", 0)) for node in sorted(self.answered)}

    def _require_ours(self, found: str, address: str) -> None:
        if found != self.ours:
            raise InputError(
                f"the Ray node {address} has {found}, but this is {self.ours};"
                " start Ray from the same environment, or use --workers 1"
            )
