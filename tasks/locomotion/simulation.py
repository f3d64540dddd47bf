"""The A1's physics, stepped as dm_control steps it."""

import copy

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.locomotion import scenes
from vigen.tasks.locomotion.rewards import REWARDS, Motion
from vigen.tasks.simulation import Outcome

_SUBSTEPS = 5  # physics steps of 2 ms in a control step


class UnitreeSimulation:
    """The `Simulation` of the A1's tasks. An action sets the target angles of its 12 servos.

    With `actions="scaled"`, [-1, 1] spans each servo's range. With "radians", the action is the
    angle itself. `scene` is the task's name, and `arm` is unused.
    """

    parts = staticmethod(scenes.scene_parts)

    control_seconds = 0.01

    def __init__(
        self, scene: str, arm: str | None, slots: tuple[str, ...], actions: str = "scaled"
    ) -> None:
        self.model: mujoco.MjModel = copy.copy(scenes.compile_scene(scene, slots))
        self.data = mujoco.MjData(self.model)
        self._start_joints = scenes.SETUPS[scene].joints
        self._reward = REWARDS[scene]
        self._takes_radians = actions == "radians"
        self._trunk = self.model.body("trunk").id
        low, high = self.model.actuator_ctrlrange.T
        self._middle = (low + high) / 2
        self._reach = (high - low) / 2

    def reset(self, seed: int) -> None:
        """Go to RL-ViGen's start state, which is the same for every seed."""
        mujoco.mj_resetData(self.model, self.data)
        self.data.qpos[-len(self._start_joints) :] = self._start_joints
        mujoco.mj_forward(self.model, self.data)

    def step(self, action: np.ndarray) -> Outcome:
        model, data = self.model, self.data
        data.ctrl = action if self._takes_radians else self._middle + action * self._reach
        mujoco.mj_step(model, data, _SUBSTEPS)
        # The parts of mj_forward that frames and rewards need: no contacts, no forces.
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_camlight(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_subtreeVel(model, data)
        return Outcome(self._reward(self._motion()))

    def _motion(self) -> Motion:
        data, trunk = self.data, self._trunk
        return Motion(
            height=data.xpos.item(trunk, 2),
            upright=data.xmat.item(trunk, 8),
            ahead=data.xmat.item(trunk, 0),
            velocity=data.subtree_linvel[trunk].tolist(),
            spin=data.cvel[trunk, :3].tolist(),
            controls=data.ctrl,
            efforts=(data.ctrl - self._middle) / self._reach,
        )
