import shlex

import pytest

from vigen.benchmark import cli
from vigen.benchmark.parallel import resources
from vigen.benchmark.training import slots

# Episodes of ten steps, and networks that update in a few milliseconds.
QUICK = shlex.split(
    "--profile small --task cartpole-swingup --frames 4000 --workers 1 "
    "--set action_repeat=100 first_update=500 random_steps=4 batch_size=4 "
    "hidden_size=16 save_every=10 eval_every=2000 eval_episodes=1 update_every=2"
)


@pytest.fixture
def quick():
    return QUICK


@pytest.fixture
def train(here, capsys, monkeypatch):
    """Run vigen-train, check its exit status, and return what it said."""
    monkeypatch.setattr(slots, "free_memory", lambda: 20 * resources.GIGABYTE)

    def run(*flags, status=0, base=QUICK):
        capsys.readouterr()
        found = cli.main(["train", *base, *map(str, flags)])
        said = capsys.readouterr()
        assert found == status, said.err
        return said.out + said.err

    return run
