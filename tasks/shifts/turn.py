"""DMC-GB2's geometric shifts: roll the camera, and turn it so that the body leaves the centre.

DMC-GB2 is the second DMControl Generalization Benchmark.
"""

import math

import numpy as np

from vigen.difficulty_presets.schema import Rectangle
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.base import Shift
from vigen.tasks.streams import random_stream

POSES = 100  # episodes cycle through this many camera poses
# The pose of each episode. As in DMC-GB2, one shuffle serves both the roll and the turn, so each
# roll always comes with the same turn.
ORDER = random_stream(0, 0, "order of camera poses").permutation(POSES)
X, Y, Z = np.eye(3)


class TurnShift(Shift):
    """Gives the camera whose MuJoCo id is `camera` a fixed turn and roll in each episode.

    The rolls are evenly spaced within `roll` degrees either way. The sideways and vertical turns,
    also in degrees, are a point on the outline of the rectangle `edge`.
    """

    def __init__(self, camera: int, roll: float, edge: Rectangle | None, intensity: float) -> None:
        self._camera = camera
        self._roll = roll
        self._edge = edge
        self._intensity = intensity

    def start(self, episode: int, random: np.random.Generator) -> None:
        place = int(ORDER[episode % POSES])
        sideways, vertical = _point_on_edge(self._edge, place) if self._edge else (0, 0)
        self.degrees = self._intensity * np.array(
            [sideways, vertical, self._roll * (2 * place / POSES - 1)]
        )
        self._turn = np.eye(3)
        for axis, angle in zip((Y, X, Z), self.degrees, strict=True):
            self._turn = turned(self._turn, rotation(axis, math.radians(angle)))

    def pose(self, data: mujoco.MjData) -> None:
        axes = data.cam_xmat[self._camera].reshape(3, 3)
        axes[:] = turned(axes, self._turn)


def rotation(axis: np.ndarray, angle: float) -> np.ndarray:
    """Return the matrix that turns by `angle` radians about a unit axis."""
    quaternion, matrix = np.empty(4), np.empty(9)
    mujoco.mju_axisAngle2Quat(quaternion, axis, angle)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)


def turned(axes: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """Return `axes @ turn` by MuJoCo, since NumPy's last bit differs between machines."""
    product = np.empty((3, 3))
    mujoco.mju_mulMatMat(product, axes, turn)
    return product


def _point_on_edge(edge: Rectangle, place: int) -> np.ndarray:
    """Return one of `POSES` points around the rectangle, a quarter of which lie on each side."""
    left, right = edge.sideways
    low, high = edge.vertical
    corners = np.array([(left, low), (right, low), (right, high), (left, high), (left, low)])
    side, steps = divmod(place, POSES // 4)
    return corners[side] + steps / (POSES // 4) * (corners[side + 1] - corners[side])
