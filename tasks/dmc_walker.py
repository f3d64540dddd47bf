"""Compute the walker's reward to the same bits as dm_control does, but faster.

dm_control's own takes half as long as the physics. The operations here are those of its
`rewards.tolerance`, on NumPy's scalars and in its order.
"""

import numpy as np

from vigen.tasks.engine import mujoco

SPEEDS = {"walker-stand": 0, "walker-walk": 1, "walker-run": 8}  # m/s
_HEIGHT = 1.2  # m, of the torso when standing
# This scales a Gaussian, so that the reward for standing falls to 0.1 at half of `_HEIGHT`.
_BELL = np.sqrt(-2 * np.log(0.1))


class WalkerReward:
    """Call this for a reward from 0 to 1: for standing upright, and for moving at `speed` m/s."""

    def __init__(self, data: mujoco.MjData, speed: float) -> None:
        # These are views of `data`, so each call reads the present state.
        self._position = data.body("torso").xpos
        self._rotation = data.body("torso").xmat
        self._velocity = data.sensor("torso_subtreelinvel").data
        self._speed = speed

    def __call__(self) -> float:
        crouch = (_HEIGHT - self._position[2]) / (_HEIGHT / 2)
        standing = np.exp(-0.5 * (crouch * _BELL) ** 2) if crouch > 0 else 1.0
        # Entry 8 of the rotation matrix is the z of the torso's up axis: 1 when it is upright.
        posture = (3 * standing + (1 + self._rotation[8]) / 2) / 4
        if not self._speed:
            return posture
        # The term for moving, 1 - lag, is linear: 1 at the target speed, and 0.5 at half of it.
        lag = (self._speed - self._velocity[0]) / (self._speed / 2) * 0.5
        return posture * (5 * min(max(1 - lag, 0.0), 1.0) + 1) / 6
