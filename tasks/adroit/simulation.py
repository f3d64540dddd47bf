"""Gymnasium-Robotics' physics, with the paper's rewards and success rule."""

import copy

import numpy as np

from vigen.tasks.adroit import scenes
from vigen.tasks.adroit.goals import GOALS
from vigen.tasks.engine import mujoco
from vigen.tasks.simulation import Outcome

_SUBSTEPS = 5  # physics steps of 2 ms in a control step
# Success takes more control steps at the goal than this. The paper trains the pen with 20, but
# its test script, and so its scores, use 25 there too.
_GOAL_STEPS = 25


class AdroitSimulation:
    """This is the `vigen.tasks.simulation.Simulation` of the door, the hammer and the pen.

    `scene` names one of those. `arm` is unused, since there is only one hand.
    """

    parts = staticmethod(scenes.scene_parts)

    control_seconds = 0.01

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...]) -> None:
        self.model: mujoco.MjModel = copy.copy(scenes.compile_scene(scene, slots))
        self.data = mujoco.MjData(self.model)
        self._goal = GOALS[scene](self.model)
        self._steps_at_goal = 0
        # Actions in [-1, 1] are scaled to each actuator's range.
        low, high = self.model.actuator_ctrlrange.T
        self._middle = (low + high) / 2
        self._reach = (high - low) / 2
        wrist, thumb_tip = (self.model.joint(name).qposadr[0] for name in ("WRJ1", "THJ0"))
        self._hand = slice(wrist, thumb_tip + 1)

    def reset(self, seed: int) -> None:
        mujoco.mj_resetData(self.model, self.data)
        self._goal.place(self.model, np.random.default_rng(seed))
        self._steps_at_goal = 0
        mujoco.mj_forward(self.model, self.data)

    def step(self, action: np.ndarray) -> Outcome:
        self.data.ctrl = self._middle + action * self._reach
        mujoco.mj_step(self.model, self.data, _SUBSTEPS)
        # As in the paper, rewards and frames use the poses from before the last physics step.
        reward, at_goal, failed = self._goal.progress(self.data)
        if at_goal:
            self._steps_at_goal += 1
        return Outcome(reward, success=self._steps_at_goal > _GOAL_STEPS, terminated=failed)

    def joints(self) -> np.ndarray:
        """Return the 24 angles of the wrist and the fingers."""
        return self.data.qpos[self._hand].astype(np.float32)
