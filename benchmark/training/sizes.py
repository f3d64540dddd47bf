"""The memory and disk that a run takes."""

import math
from dataclasses import dataclass

import numpy as np

from vigen.baselines.replay import row_type
from vigen.benchmark.parallel.resources import WORKER_BYTES
from vigen.benchmark.training.runs import TrainingRun

_ACTIVATION_BYTES = 2000  # for each pixel of a batch; SGQN's decoder, the largest, stays below
_OVERLAY_BYTES = 7  # for each pixel of a frame: an overlay is kept 1.5 times as wide


@dataclass(frozen=True)
class Sizes:
    row: np.dtype
    capacity: int
    slack: int
    update_bytes: int  # on the device

    @property
    def replay_bytes(self) -> int:
        return (self.capacity + self.slack) * self.row.itemsize

    @property
    def work_bytes(self) -> int:
        """All but the replay buffer."""
        return WORKER_BYTES + self.update_bytes


def sizes_of(run: TrainingRun, demonstration_rows: int) -> Sizes:
    settings, spec = run.settings, run.spec
    rows = demonstration_rows + run.steps + math.ceil(run.steps / run.episode_steps)
    overlays = _OVERLAY_BYTES * run.values.get("overlay_count", 0)
    return Sizes(
        row_type(settings.side, spec.action_size, spec.joint_size),
        capacity=min(rows, settings.replay_size),
        slack=min(settings.save_every, rows) + run.episode_steps + 1,
        update_bytes=(_ACTIVATION_BYTES * settings.batch_size + overlays) * settings.side**2,
    )
