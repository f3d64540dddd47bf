"""Move, turn and zoom the agent's camera. One that tracks a body goes on tracking it."""

import numpy as np

from vigen.difficulty_presets.schema import Camera
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift, ShiftContext

_FOV_RANGE = (1, 179)  # degrees


class CameraShift(Shift):
    """Displaces the camera whose MuJoCo id is `number`, once an episode, within `limits`."""

    def __init__(
        self, context: ShiftContext, number: int, limits: Camera, intensity: float
    ) -> None:
        self._camera = context.model.camera(number)
        self._limits = limits
        self._intensity = intensity

    def start(self, episode: int, random: np.random.Generator) -> None:
        camera = self._camera
        limits = self._limits
        intensity = self._intensity
        offset = intensity * limits.position * random.uniform(-1, 1, size=3)
        # A camera's mode decides which of these MuJoCo reads, so all three move.
        for position in (camera.pos, camera.pos0, camera.poscom0):
            position += offset

        before = _quaternion_to_matrix(camera.quat)
        axis = random.normal(size=3)
        mujoco.mju_normalize3(axis)
        turn = np.empty(4)
        mujoco.mju_axisAngle2Quat(turn, axis, intensity * limits.rotation * random.uniform())
        mujoco.mju_mulQuat(camera.quat, turn, camera.quat.copy())
        zoom = limits.fov * random.uniform(-1, 1)
        zoom += random.integers(*limits.whole_fov, endpoint=True)
        camera.fovy = np.clip(camera.fovy + intensity * zoom, *_FOV_RANGE)
        if limits.quaternion:
            camera.quat += intensity * limits.quaternion * random.uniform(-1, 1, size=4)
            mujoco.mju_normalize4(camera.quat)
        if limits.rotation or limits.quaternion:
            # A tracking camera takes its orientation from `mat0`, so give that the same turn.
            # The products are MuJoCo's, since NumPy's differ in the last bit between machines.
            change = np.empty((3, 3))
            mujoco.mju_mulMatTMat(change, before, _quaternion_to_matrix(camera.quat))
            tracking = camera.mat0.reshape(3, 3)
            mujoco.mju_mulMatMat(tracking, tracking.copy(), change)


def _quaternion_to_matrix(quaternion: np.ndarray) -> np.ndarray:
    matrix = np.empty(9)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)
