"""The paper's networks train, and their checkpoints act as they did.

Each algorithm runs here on one suite, at a batch of 4. `make test-full-size` runs each on every
suite of its own, at the paper's batch size.
"""

import os

import pytest

from vigen.baselines.algorithms.registry import algorithms_of
from vigen.benchmark import cli

TASKS = ("dmc/cartpole-swingup", "robosuite/lift", "locomotion/unitree-stand", "adroit/door")
CASES = [(algo, task) for task in TASKS for algo in algorithms_of(task.partition("/")[0])]
SAMPLE = [
    ("drq", "dmc/cartpole-swingup"),
    ("curl", "dmc/cartpole-swingup"),
    ("srm", "dmc/cartpole-swingup"),
    ("pieg", "dmc/cartpole-swingup"),
    ("drqv2", "robosuite/lift"),
    ("svea", "locomotion/unitree-stand"),
    ("sgqn", "adroit/door"),
    ("vrl3", "adroit/door"),
]


@pytest.mark.parametrize(("algorithm", "task"), CASES if os.getenv("VIGEN_FULL_SIZE") else SAMPLE)
@pytest.mark.slow
def test_a_few_updates(train_at_full_size, here, algorithm, task):
    if task.startswith("adroit"):
        record = ["record", "--task", task, "--agent", "zero", "--action-repeat", "20"]
        assert cli.main([*record, "--episodes", "1"]) == 0
    train_at_full_size(algorithm, task)
