import dataclasses
import json
from pathlib import Path

import gymnasium
import pytest

from vigen.benchmark import cli
from vigen.tasks import registry

PLANTED = Path(__file__).with_name("agents") / "planted.py"


@pytest.fixture
def rocking(here, monkeypatch):
    """Registers the task, and gives the flags that diagnose a planted agent on it."""
    monkeypatch.syspath_prepend(Path(__file__).with_name("support"))
    monkeypatch.setattr(registry, "_TASKS", dict(registry._TASKS))
    cartpole = registry.find_task("dmc/cartpole-swingup")
    changes = {"name": "rocking", "simulation": "rocking:Rocking", "horizon": 16}
    registry.register(dataclasses.replace(cartpole, **changes))
    yield lambda agent: ["--agent", f"{PLANTED}:{agent}", "--task", "rocking", "--episodes", "5"]
    del gymnasium.registry["vigen/dmc-rocking-v0"]


@pytest.fixture
def diagnose(here, capsys):
    def run(*flags, figures=False):
        with pytest.MonkeyPatch.context() as patch:
            if not figures:  # they take longer than the episodes
                patch.setattr("vigen.benchmark.diagnosis.run.draw_figures", lambda *_: {})
            assert cli.main(["diagnose", "--json", *map(str, flags)]) == 0
        return json.loads(capsys.readouterr().out)

    return run
