import dataclasses
import json
import os
import sys
import time
from importlib.util import find_spec
from pathlib import Path

import psutil
import pytest

from vigen.tasks import registry

SUPPORT = Path(__file__).with_name("support")
sys.path.append(str(SUPPORT))
if not find_spec("carla"):  # it has no wheel for this machine
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture(scope="module")
def traffic_log(tmp_path_factory):
    """Gives clients the double of the traffic manager, and returns its calls since the last."""
    folder = tmp_path_factory.mktemp("client")
    log = folder / "traffic.log"
    log.touch()

    def take():
        calls = [tuple(json.loads(line)) for line in log.read_text().splitlines()]
        log.write_text("")
        return calls

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(SUPPORT), prepend=os.pathsep)
        patch.setenv("TRAFFIC_DOUBLE_LOG", str(log))
        patch.setenv("CARLA_CACHE_DIR", str(folder))
        patch.delenv("CARLA_ROOT", raising=False)
        patch.setenv("VIGEN_CARLA_TIMEOUT", "60")  # a busy machine must not pass for a hung server
        patch.setattr("vigen.tasks.carla.servers.RESTART_TICKS", 0)
        yield take


@pytest.fixture
def here(tmp_path, monkeypatch, traffic_log):
    """A folder to work in. The test must leave no process behind."""
    monkeypatch.chdir(tmp_path)
    before = set(psutil.Process().children(recursive=True))
    yield tmp_path
    assert set(psutil.Process().children(recursive=True)) <= before


@pytest.fixture
def serve(here):
    from stand_in import StandIn

    servers = []

    def start(**options):
        servers.append(StandIn(**options))
        return servers[-1]

    yield start
    for server in servers:
        server.close()
        assert not server.unknown_calls


@pytest.fixture
def carla_root(here):
    """A folder whose CarlaUE4.sh runs the stand-in as a child, as the real script does CARLA."""

    class Root:
        folder = here / "CARLA 0.9.16"

        def plan(self, *scripts):
            (self.folder / "scripts.json").write_text(json.dumps(scripts))

        @property
        def launches(self):
            return list(map(json.loads, (self.folder / "launches").read_text().splitlines()))

        @property
        def running(self):
            return [launch for launch in self.launches if is_running(launch["pid"])]

    root = Root()
    root.folder.mkdir()
    script = root.folder / "CarlaUE4.sh"
    script.write_text(
        f'#!/bin/sh\n"{sys.executable}" "{SUPPORT}/stand_in.py" "{root.folder}" "$@"\nexit $?\n'
    )
    script.chmod(0o755)
    root.plan()
    return root


@pytest.fixture
def impatient(here, monkeypatch):
    """For a test that sits out a time-out. Its healthy calls must still fit on a busy machine."""
    monkeypatch.setenv("VIGEN_CARLA_TIMEOUT", "6")


@pytest.fixture
def all_end():
    def wait(processes):
        deadline = time.monotonic() + 30
        while (left := any(is_running(p.pid) for p in processes)) and time.monotonic() < deadline:
            time.sleep(0.05)
        return not left

    return wait


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def short_highway(monkeypatch):
    """The highway, cut to twelve ticks and two episodes."""
    task = registry.find_task("carla/highway")
    monkeypatch.setitem(registry._TASKS, task.id, dataclasses.replace(task, horizon=12, episodes=2))
