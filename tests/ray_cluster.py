"""A cluster on loopback that a test can grow and shrink. It lives in a process of its own."""

import contextlib
import json
import os
import subprocess
import sys

from tests.support import ray_home, running

# Ray would take a quarter of a minute to miss a node.
QUICK = {
    "health_check_initial_delay_ms": 0,
    "health_check_period_ms": 200,
    "health_check_failure_threshold": 3,
}


class Remote:
    """Calls the methods of the `Nodes` in that process."""

    def __init__(self, process, env):
        self.process, self.env = process, env

    def __getattr__(self, name):
        def call(*arguments):
            print(json.dumps([name, *arguments]), file=self.process.stdin, flush=True)
            reply = next(line for line in self.process.stdout if line.startswith("reply "))
            return json.loads(reply.removeprefix("reply "))

        return call


@contextlib.contextmanager
def ray_cluster(head_cores):
    with ray_home() as env:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        root = os.path.dirname(os.path.dirname(__file__))
        program = [sys.executable, "-m", "tests.ray_cluster"]
        with running(program, env=env, cwd=root, **pipes) as process:
            cluster = Remote(process, env)
            cluster.add(head_cores)
            cluster.env = env | {"RAY_ADDRESS": cluster.address()}
            yield cluster


class Nodes:
    def __init__(self):
        from ray.cluster_utils import Cluster

        self.cluster, self.nodes = Cluster(), {}

    def add(self, cores, env=None):
        """Returns the node's id. The first is the head."""
        options = {"include_dashboard": False, "object_store_memory": 2**27}
        options |= {} if self.nodes else {"_system_config": QUICK}
        before = dict(os.environ)
        os.environ.update(env or {})
        node = self.cluster.add_node(num_cpus=cores, **options)
        os.environ.clear()
        os.environ.update(before)
        self.nodes[node.node_id] = node
        return node.node_id

    def remove(self, node):
        self.cluster.remove_node(self.nodes[node], allow_graceful=False)

    def kill_head(self):
        self.cluster.head_node.kill_gcs_server()

    def address(self):
        return self.cluster.address

    def usage(self):
        """The nodes of the live islands, the count of live actors, and the groups' states."""
        state = self.cluster.global_state
        actors = [a for a in state.actor_table(None).values() if a["State"] != "DEAD"]
        islands = [a["Address"]["NodeID"] for a in actors if a["ActorClassName"] == "IslandActor"]
        groups = [group["state"] for group in state.placement_group_table().values()]
        return {
            "islands": sorted(islands),
            "actors": len(actors),
            "groups": sorted(state for state in groups if state != "REMOVED"),
        }


if __name__ == "__main__":
    nodes = Nodes()
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        print("reply", json.dumps(getattr(nodes, name)(*arguments)), flush=True)
