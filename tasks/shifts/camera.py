"""Move, turn and zoom the agent's camera."""

import numpy as np

from vigen.difficulty_presets.schema import Camera
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, Stage


class CameraShift(Shift):
    def __init__(self, stage: Stage, camera: Camera) -> None:
        self._view = stage.model.camera(stage.camera)
        self._limits = camera

    def start(self, episode: int, random: np.random.Generator) -> None:
        view, limits = self._view, self._limits
        view.pos += limits.position * random.uniform(-1, 1, size=3)
        axis = random.normal(size=3)
        mujoco.mju_normalize3(axis)
        turn = np.empty(4)
        mujoco.mju_axisAngle2Quat(turn, axis, limits.rotation * random.uniform())
        mujoco.mju_mulQuat(view.quat, turn, view.quat.copy())
        view.fovy += limits.fov * random.uniform(-1, 1)
