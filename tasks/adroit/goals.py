"""Each task's start, goal and sparse reward, scaled as in the RL-ViGen paper's training."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from vigen.tasks.engine import mujoco


class Progress(NamedTuple):
    """This is what one control step achieved."""

    reward: float
    at_goal: bool  # at this step; success takes many such steps (`simulation.py`)
    failed: bool = False  # ends the episode, as when the pen is dropped


class Goal(Protocol):
    """A goal lays out one task's objects, and scores its steps."""

    def __init__(self, model: mujoco.MjModel) -> None: ...

    def place(self, model: mujoco.MjModel, random: np.random.Generator) -> None:
        """Draw the episode's layout, as Gymnasium-Robotics does from the same generator."""

    def progress(self, data: mujoco.MjData) -> Progress: ...


class Door:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._hinge = int(model.joint("door_hinge").qposadr[0])

    def place(self, model: mujoco.MjModel, random: np.random.Generator) -> None:
        model.body("frame").pos = random.uniform((-0.3, 0.25, 0.252), (-0.2, 0.35, 0.35))

    def progress(self, data: mujoco.MjData) -> Progress:
        angle = float(data.qpos[self._hinge])  # rad; 0 is shut
        bonus = 0
        if angle > 0.2:
            bonus += 2
        if angle > 1.0:
            bonus += 8
        if angle > 1.35:
            bonus += 10
        return Progress(reward=(bonus - 0.1 * (angle - 1.57) ** 2) / 20, at_goal=angle > 1.4)


class Hammer:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._nail = model.site("S_target").id
        self._board = model.site("nail_goal").id  # where the nail is once driven in

    def place(self, model: mujoco.MjModel, random: np.random.Generator) -> None:
        model.body("nail_board").pos[2] = random.uniform(0.1, 0.25)

    def progress(self, data: mujoco.MjData) -> Progress:
        distance = math.dist(data.site_xpos[self._nail], data.site_xpos[self._board])
        bonus = 0
        if distance < 0.02:
            bonus += 25
        if distance < 0.01:
            bonus += 75
        return Progress(reward=(bonus - 10 * distance) / 100, at_goal=distance < 0.01)


class Pen:
    def __init__(self, model: mujoco.MjModel) -> None:
        self._pen = model.body("Object").id
        self._target = model.body("target").id
        self._palm = model.site("eps_ball").id

    def place(self, model: mujoco.MjModel, random: np.random.Generator) -> None:
        half_angles = random.uniform(-1, 1, 2) / 2  # about x, then about the turned y
        cos_x, cos_y = np.cos(half_angles)
        sin_x, sin_y = np.sin(half_angles)
        # The quaternion (w, x, y, z) of those two turns.
        model.body_quat[self._target] = cos_x * cos_y, sin_x * cos_y, cos_x * sin_y, sin_x * sin_y

    def progress(self, data: mujoco.MjData) -> Progress:
        position = data.xpos[self._pen]
        # The pen and its target each lie along their body's z-axis, which is `xmat[2::3]`.
        aligned = float(data.xmat[self._pen, 2::3] @ data.xmat[self._target, 2::3]) > 0.95
        held = math.dist(position, data.site_xpos[self._palm]) < 0.075
        # The paper's goal, unlike its reward, does not ask that the pen be held.
        return Progress(
            reward=float(aligned and held), at_goal=aligned, failed=float(position[2]) < 0.075
        )


GOALS: dict[str, type[Goal]] = {"door": Door, "hammer": Hammer, "pen": Pen}
