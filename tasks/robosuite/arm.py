"""Drive one robosuite arm and its gripper with the compiled controller."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite import control

# An arm's action is three numbers that move the hand, three that turn it, and then the gripper's.
POSE_ACTIONS = 6


class Arm:
    """The controller of one arm. `robot` is robosuite's object for that arm.

    Call `start` once an episode, `command` once a control step, and `actuate` once a physics step.
    """

    def __init__(self, robot: Any, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        self.action_size: int = robot.action_dim
        joints = _as_slice([model.joint(name).id for name in robot.robot_model.joints])
        dofs = _as_slice(model.jnt_dofadr[joints])
        motors = _as_slice([model.actuator(name).id for name in robot.robot_model.actuators])
        self._position = data.site_xpos[robot.eef_site_id]
        self._orientation = data.site_xmat[robot.eef_site_id]
        self._angles = data.qpos[_as_slice(model.jnt_qposadr[joints])]
        self._goal = np.empty((4, 3))  # three rows of rotation, then the position
        self._posture = np.empty_like(self._angles)  # joint angles that the arm is pulled toward
        # The arguments of `control.arm_torques`. They are views into MuJoCo's arrays, made once:
        # making them anew would cost more than the maths.
        self._state = (
            self._goal,
            self._posture,
            self._position,
            self._orientation,
            data.xanchor[joints],
            data.xaxis[joints],
            self._angles,
            data.qvel[dofs],
            data.qM[model.dof_Madr[dofs.start] :],
            data.qfrc_bias[dofs],
            model.actuator_ctrlrange[motors],
            data.ctrl[motors],
        )
        has_fingers = robot.has_gripper and robot.gripper.dof > 0
        self._gripper = _Gripper(robot.gripper, model, data) if has_fingers else None

    def start(self) -> None:
        """Take the present pose as the one to hold."""
        self._goal[:3] = self._orientation.reshape(3, 3)
        self._posture[:] = self._angles
        if self._gripper:
            self._gripper.opening[:] = 0  # robosuite would carry it over from the last episode

    def command(self, action: np.ndarray) -> None:
        """Set the hand's goal and the fingers' direction from this arm's part of an action."""
        control.set_goal(action, self._position, self._orientation, self._goal)
        if self._gripper:
            self._gripper.command(action[POSE_ACTIONS])

    def actuate(self) -> None:
        """Set the controls for one physics step."""
        control.arm_torques(*self._state)
        if self._gripper:
            control.move_fingers(*self._gripper.state)


class _Gripper:
    """An arm's fingers, whose targets move by a fixed amount in each physics step."""

    def __init__(self, gripper: Any, model: mujoco.MjModel, data: mujoco.MjData) -> None:
        motors = _as_slice([model.actuator(name).id for name in gripper.actuators])
        self.opening = np.zeros(len(gripper.actuators))  # each finger's target, in [-1, 1]
        self._step = np.zeros_like(self.opening)
        # Ask a copy of robosuite's gripper how far one "close" moves each finger's target.
        at_rest = copy.copy(gripper)
        at_rest.current_action = np.zeros(gripper.dof)
        self._closing_step = at_rest.format_action(np.ones(gripper.dof))
        # The arguments of `control.move_fingers`.
        self.state = (self.opening, self._step, model.actuator_ctrlrange[motors], data.ctrl[motors])

    def command(self, action: float) -> None:
        """Close on a positive action and open on a negative one. Its size does not matter."""
        self._step[:] = np.sign(action) * self._closing_step


def _as_slice(indices: Sequence[int]) -> slice:
    """Return consecutive indices as a slice, which gives a view of an array and not a copy."""
    span = slice(int(indices[0]), int(indices[-1]) + 1)
    assert list(indices) == list(range(span.start, span.stop))
    return span
