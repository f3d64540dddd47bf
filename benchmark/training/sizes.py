"""The memory and disk that a run takes."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from vigen.baselines.replay import row_type
from vigen.benchmark.parallel.resources import WORKER_BYTES
from vigen.benchmark.training.runs import TrainingRun
from vigen.tasks.registry import make

_ACTIVATION_BYTES = 2000  # for each pixel of a batch; SGQN's decoder, the largest, stays below
_OVERLAY_BYTES = 7  # per overlay and pixel of a frame: RGB, stored at 1.5 times the side


@dataclass(frozen=True)
class Sizes:
    row: np.dtype  # the type of a replay row; there is one for each step and each reset
    capacity: int  # rows that the replay keeps
    slack: int  # further rows, for the steps between two saves
    update_bytes: int  # the training device's memory for activations and overlay images

    @property
    def replay_bytes(self) -> int:
        return (self.capacity + self.slack) * self.row.itemsize

    @property
    def work_bytes(self) -> int:
        """The memory of all but the replay buffer."""
        return WORKER_BYTES + self.update_bytes


def row_of(run: TrainingRun) -> np.dtype:
    """Return the type of a row of the run's replay."""
    spec = run.spec
    modalities = run.values["replay_modalities"]
    state_size = _state_size(run.task) if "state" in modalities else 0
    return row_type(run.settings.side, spec.action_size, spec.joint_size, modalities, state_size)


@cache
def _state_size(task: str) -> int:
    with make(task, modalities=["rgb", "state"], pixels=False) as env:
        observation, _ = env.reset(seed=0)
    return len(observation["state"])


def sizes_of(run: TrainingRun, demonstration_rows: int) -> Sizes:
    """Return the run's sizes, if demonstrations add `demonstration_rows` rows to its replay."""
    settings = run.settings
    rows = demonstration_rows + run.steps + math.ceil(run.steps / run.episode_steps)
    overlays = _OVERLAY_BYTES * run.values.get("overlay_count", 0)
    return Sizes(
        row_of(run),
        capacity=min(rows, settings.replay_size),
        slack=min(settings.save_every, rows) + run.episode_steps + 1,
        update_bytes=(_ACTIVATION_BYTES * settings.batch_size + overlays) * settings.side**2,
    )
