"""Every Ray that a test starts has a home of its own, stays on loopback and is ended by id."""

import compileall
import json
import subprocess

import pytest

from tests.ray_cluster import ray_cluster
from tests.support import COMMAND


def pytest_collection_modifyitems(items):
    """The slowest file goes first, so that neither process is left to finish alone."""
    items.sort(key=lambda item: item.path.name != "test_elastic.py")


@pytest.fixture(scope="session", autouse=True)
def _compiled():
    """Compiles once, before any test that waits for a subprocess."""
    import islands
    import islands_engine

    for package in (islands_engine, islands):  # hundreds of processes import them
        compileall.compile_dir(package.__path__[0], quiet=2)
    islands.run("quadratic", epochs=1, workers=1)


@pytest.fixture(autouse=True)
def _isolated(tmp_path, monkeypatch):
    """No test finds a cluster that the user has running, or writes to the checkout."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)


@pytest.fixture
def command():
    """Runs `islands`, and returns the finished process; its `json` holds what --json printed."""

    def run(*arguments, status=0, **options):
        done = subprocess.run(
            [COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options
        )
        assert done.returncode == status, done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments and not status else None
        return done

    return run


@pytest.fixture(scope="module")
def two_nodes():
    """The environment in which a process finds a cluster of two one-core nodes."""
    with ray_cluster(head_cores=1) as cluster:
        cluster.add(1)
        yield cluster.env
