"""The state vector that Gymnasium-Robotics gives its agents, and so the DAPG experts.

The experts are pretrained policies from DAPG (Rajeswaran et al., 2018), which see the state and not
pixels. `benchmark/distill.py` clones them into the reference agents. The order of the pieces is the
one that they were trained on.
"""

import math

import numpy as np

from vigen.tasks.engine import mujoco


def expert_observation(scene: str, model: mujoco.MjModel, data: mujoco.MjData) -> np.ndarray:
    """Return the expert's input as a flat vector. `scene` is door, hammer or pen."""
    return np.concatenate(_PIECES[scene](data))


def _door(data: mujoco.MjData) -> list[np.ndarray]:
    hinge = data.joint("door_hinge").qpos
    latch = data.joint("latch").qpos
    palm = data.site("S_grasp").xpos
    handle = data.site("S_handle").xpos
    is_open = np.where(hinge > 1.0, 1.0, -1.0)
    return [data.qpos[1:-2], latch, hinge, palm, handle, palm - handle, is_open]


def _hammer(data: mujoco.MjData) -> list[np.ndarray]:
    hammer = data.body("Object")
    return [
        data.qpos[:-6],
        data.qvel[-6:].clip(-1, 1),
        data.site("S_grasp").xpos,
        hammer.xpos,
        _euler_angles(hammer.xmat.reshape(3, 3)),
        data.site("S_target").xpos,
        data.sensor("S_nail").data.clip(-1, 1),
    ]


def _pen(data: mujoco.MjData) -> list[np.ndarray]:
    pen = data.body("Object")
    axis = pen.xmat[2::3]  # the body's z-axis, along which the pen lies
    target_axis = data.body("target").xmat[2::3]
    offset = pen.xpos - data.site("eps_ball").xpos
    return [data.qpos[:-6], pen.xpos, data.qvel[-6:], axis, target_axis, offset, axis - target_axis]


def _euler_angles(rotation: np.ndarray) -> np.ndarray:
    """Return a rotation's angles about x, then the turned y, then the turned z."""
    x = math.atan2(-rotation[1, 2], rotation[2, 2])
    y = math.atan2(rotation[0, 2], math.hypot(rotation[1, 2], rotation[2, 2]))
    z = math.atan2(-rotation[0, 1], rotation[0, 0])
    return np.array([x, y, z])


_PIECES = {"door": _door, "hammer": _hammer, "pen": _pen}
