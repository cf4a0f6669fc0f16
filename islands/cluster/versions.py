"""Refuses a cluster whose machines would run other code. Ray checks itself and Python."""

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from engine.errors import InputError


def check_nodes() -> None:
    # Nested, so that it travels by value to a machine that cannot import this module.
    def installed() -> str:
        try:
            import numba

            import islands
        except ImportError as error:
            return f"no {error.name}"
        return f"islands {islands.__version__} with Numba {numba.__version__}"

    ask = ray.remote(num_cpus=0)(installed)
    nodes = [node for node in ray.nodes() if node["Alive"]]
    answers = [
        ask.options(
            scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], False)
        ).remote()
        for node in nodes
    ]
    for node, found in zip(nodes, ray.get(answers), strict=True):
        if found != installed():
            raise InputError(
                f"the Ray node {node['NodeManagerAddress']} has {found}, but this is {installed()};"
                " start Ray from the same environment, or use --workers 1"
            )
