"""RL-ViGen's rewards for one control step. They can be negative."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_STANDING_HEIGHT = 0.36  # m
_WALKING_SPEED = 1.0  # m/s
# The servo targets that walking is drawn to: hip, thigh and calf of each front, then rear leg.
_WALKING_POSE = np.array((0.05, 0.22, -0.8) * 2 + (0.1, 0.68, 0.0) * 2)  # rad


class Motion(NamedTuple):
    """The robot after a step, in the world's frame."""

    height: float  # m, of the trunk
    upright: float  # z of the trunk's up vector
    ahead: float  # x of the trunk's forward vector
    velocity: list[float]  # m/s along x, y and z, of the centre of mass
    spin: list[float]  # rad/s about x, y and z, of the trunk
    controls: np.ndarray  # the 12 servos' target angles in rad, not clipped to their ranges
    efforts: np.ndarray  # those targets with each range mapped to [-1, 1]; they are not torques


def stand(motion: Motion) -> float:
    posture = (2 * _standing(motion) + motion.upright) / 3 - _tilt_cost(motion)
    return posture - 0.08 * _mean_square(motion.efforts)


def walk(motion: Motion) -> float:
    speed, _, climb = motion.velocity
    roll, pitch, _ = motion.spin
    balance = (
        (3 * _standing(motion) + motion.upright + motion.ahead) / 5
        - 0.05 * _mean_square(motion.controls - _WALKING_POSE)
        - 0.05 * climb * climb
        - 0.005 * (roll * roll + pitch * pitch)
        - _tilt_cost(motion)
    )
    moving = min(max(0.1 + 0.9 * speed / _WALKING_SPEED, 0.0), 1.0)
    return (balance + moving + balance * moving) / 3


def _standing(motion: Motion) -> float:
    """Return 1 from the standing height up, falling along a bell curve to 0.1 at half of it."""
    shortfall = max(_STANDING_HEIGHT - motion.height, 0.0) / (_STANDING_HEIGHT / 2)
    return 0.1 ** (shortfall * shortfall)


def _tilt_cost(motion: Motion) -> float:
    # Two unit vectors lie at a squared distance of 2 - 2 cos.
    return 0.1 * (2 - 2 * motion.upright) + 0.05 * (2 - 2 * motion.ahead)


def _mean_square(values: np.ndarray) -> float:
    return float(np.square(values).sum()) / len(values)


REWARDS: dict[str, Callable[[Motion], float]] = {"unitree-walk": walk, "unitree-stand": stand}
