"""Move the camera within an episode: a slow sway, and a shake in each frame."""

import numpy as np

from vigen.difficulty_presets.schema import Motion
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift
from vigen.tasks.shifts.turn import rotation, turned

_AXES = np.eye(3)


class MotionShift(Shift):
    """Sways and shakes the camera whose MuJoCo id is `camera`.

    `motion` gives the sizes, in metres and radians, and the sway's mean period in agent steps.
    `Shift` says when each method is called.
    """

    def __init__(self, camera: int, motion: Motion, intensity: float) -> None:
        self._camera = camera
        self._motion = motion
        self._intensity = intensity

    def start(self, episode: int, random: np.random.Generator) -> None:
        self._random = random
        self._step = 0
        # Row 0 is for the position and row 1 for the rotation. Each axis has a rhythm of its own.
        self._phases = random.uniform(size=(2, 3))
        self._periods = self._motion.period * random.uniform(0.5, 1.5, size=(2, 3))
        self._shake = random.uniform(-1, 1, size=3)

    def advance(self) -> None:
        self._step += 1
        self._shake = self._random.uniform(-1, 1, size=3)

    def pose(self, data: mujoco.MjData) -> None:
        motion = self._motion
        # The sway along each axis and about each axis, from -1 to 1.
        along, about = _triangle_wave(self._phases + self._step / self._periods)
        data.cam_xpos[self._camera] += self._intensity * motion.position * along
        angles = self._intensity * (motion.rotation * about + motion.shake * self._shake)
        axes = data.cam_xmat[self._camera].reshape(3, 3)
        for axis, angle in zip(_AXES, angles, strict=True):
            axes[:] = turned(axes, rotation(axis, angle))


def _triangle_wave(rounds: np.ndarray) -> np.ndarray:
    """Go from 1 to -1 and back in each round, at an even speed."""
    return 4 * abs(rounds % 1 - 0.5) - 1
