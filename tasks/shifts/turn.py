"""DMC-GB2's geometric shifts: roll the camera, and turn it so that the body leaves the centre."""

import math

import numpy as np

from vigen.difficulty_presets.schema import Rectangle
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift
from vigen.tasks.streams import random_stream

POSES = 100
# As in DMC-GB2, one shuffle serves both, so each roll always comes with the same turn.
ORDER = random_stream(0, 0, "order of camera poses").permutation(POSES)
X, Y, Z = np.eye(3)


class TurnShift(Shift):
    def __init__(self, number: int, roll: float, edge: Rectangle | None, intensity: float) -> None:
        self._number, self._roll, self._edge, self._intensity = number, roll, edge, intensity

    def start(self, episode: int, random: np.random.Generator) -> None:
        place = int(ORDER[episode % POSES])
        sideways, vertical = _on_edge(self._edge, place) if self._edge else (0, 0)
        self.degrees = self._intensity * np.array(
            [sideways, vertical, self._roll * (2 * place / POSES - 1)]
        )
        self._turn = np.eye(3)
        for axis, angle in zip((Y, X, Z), self.degrees, strict=True):
            self._turn = turned(self._turn, rotation(axis, math.radians(angle)))

    def pose(self, data: mujoco.MjData) -> None:
        axes = data.cam_xmat[self._number].reshape(3, 3)
        axes[:] = turned(axes, self._turn)


def rotation(axis: np.ndarray, angle: float) -> np.ndarray:
    quaternion, matrix = np.empty(4), np.empty(9)
    mujoco.mju_axisAngle2Quat(quaternion, axis, angle)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def turned(axes: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """MuJoCo's product, since NumPy's differs in the last bit between machines."""
    product = np.empty((3, 3))
    mujoco.mju_mulMatMat(product, axes, turn)
    return product


def _on_edge(edge: Rectangle, place: int) -> np.ndarray:
    (left, right), (low, high) = edge.sideways, edge.vertical
    corners = np.array([(left, low), (right, low), (right, high), (left, high), (left, low)])
    side, steps = divmod(place, POSES // 4)
    return corners[side] + steps / (POSES // 4) * (corners[side + 1] - corners[side])
