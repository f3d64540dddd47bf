import json
import textwrap
from pathlib import Path

import pytest

from vigen.benchmark import cli
from vigen.results.records.runs import read_run

# Episodes of ten steps.
BRIEF = ["--suite", "dmc", "--level", "train", "--action-repeat", "100", "--workers", "1"]


@pytest.fixture(autouse=True)
def without_workers(request):
    """An agent's code has a process of its own all the same."""
    if "real_workers" not in request.fixturenames:
        request.getfixturevalue("no_workers")


@pytest.fixture
def real_workers():
    pass


@pytest.fixture
def write(here):
    def call(name, text):
        (here / name).parent.mkdir(parents=True, exist_ok=True)
        (here / name).write_text(textwrap.dedent(text))
        return name

    return call


class Scoring:
    """Runs vigen-eval on the cart-pole, and keeps what its last run gave."""

    def __init__(self, capfd):
        self._capfd = capfd

    def __call__(self, *flags, task="cartpole-swingup", episodes=3, status=0):
        self._capfd.readouterr()
        words = ["eval", *BRIEF, "--json", "--episodes", str(episodes), *map(str, flags)]
        found = cli.main([*words, *(["--task", task] if task else [])])
        printed, self.said = self._capfd.readouterr()
        assert found == status, self.said
        if printed:
            report = json.loads(printed)
            self.rows, self.run = report["rows"], read_run(Path(report["run"]))
            return self.run.episodes["return"].tolist()
        return None


@pytest.fixture
def score(here, capfd):
    return Scoring(capfd)
