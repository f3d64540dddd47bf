"""robosuite's models, start states and rewards, stepped with the compiled controller."""

import copy
from contextlib import redirect_stdout
from functools import lru_cache, partial
from typing import Any

import numpy as np

from vigen.tasks.engine import mujoco
from vigen.tasks.robosuite import scenes
from vigen.tasks.robosuite.arm import Arm
from vigen.tasks.robosuite.catalog import TASKS
from vigen.tasks.robosuite.reward_shortcuts import check_contact, measuring_the_peg_once
from vigen.tasks.robosuite.stock import CONTROL_HZ, build_stock, global_seed
from vigen.tasks.simulation import Outcome, has_diverged

# Simulations of one task, arm and level are copies of one build, so its model is compiled once.
_template = lru_cache(maxsize=1)(build_stock)


class RobosuiteSimulation:
    """A robosuite task as a `Simulation`, which describes the arguments and methods.

    `_stock` is robosuite's own environment. It resets the episode and computes the reward, but its
    `step` is never called.
    """

    parts = staticmethod(scenes.scene_parts)

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...]) -> None:
        self._stock = _clone(_template(scene, arm or scenes.ARMS[0], slots))
        self.model: mujoco.MjModel = self._stock.sim.model._model
        self.data: mujoco.MjData = self._stock.sim.data._data
        self._arms = [Arm(robot, self.model, self.data) for robot in self._stock.robots]
        self._substeps = round(1 / CONTROL_HZ / self.model.opt.timestep)
        self._started = False
        self._feels_force = TASKS[scene].feels_force
        grippers = (robot.gripper for robot in self._stock.robots)
        self._can_jam = any(type(each).__name__.startswith("Robotiq") for each in grippers)

    def reset(self, seed: int) -> None:
        with global_seed(seed):
            self._stock.reset()
        self._started = False

    def step(self, action: np.ndarray) -> Outcome:
        model, data, arms = self.model, self.data, self._arms
        if self._feels_force:
            self._read_wrist_sensors()
        for substep in range(self._substeps):
            mujoco.mj_step1(model, data)
            if substep == 0:
                self._command(action)
            for arm in arms:
                arm.actuate()
            mujoco.mj_step2(model, data)
        if self._can_jam and has_diverged(data):
            # A Robotiq gripper's fingers have no damping, so wedging them can blow the physics up.
            # RL-ViGen's code then goes on from MuJoCo's default pose, far from the object.
            return Outcome(0.0, success=False, terminated=True)
        # As in robosuite, rewards and frames use the poses from before the last physics step.
        # Wipe prints each joint that reaches its limit.
        with redirect_stdout(None), measuring_the_peg_once(self._stock):
            reward, has_ended, _ = self._stock._post_action(action)
            success = self._stock._check_success()
        return Outcome(float(reward), success=bool(success), terminated=bool(has_ended))

    def joints(self) -> np.ndarray:
        """Return each arm's angles, and only the first of its gripper's, since grippers differ."""
        addresses = []
        for robot in self._stock.robots:
            addresses.extend(robot._ref_joint_pos_indexes)
            if robot._ref_gripper_joint_pos_indexes:
                addresses.append(robot._ref_gripper_joint_pos_indexes[0])
        return self.data.qpos[addresses]

    def _read_wrist_sensors(self) -> None:
        """Keep the forces at the start of a step for the reward, as robosuite's controller does."""
        mujoco.mj_forward(self.model, self.data)
        for robot in self._stock.robots:
            robot.recent_ee_forcetorques.push(np.concatenate([robot.ee_force, robot.ee_torque]))

    def _command(self, action: np.ndarray) -> None:
        """Give each arm its part of the action, in the arms' order."""
        for arm in self._arms:
            if not self._started:  # not at reset, so that a caller can set the state in between
                arm.start()
            arm.command(action[: arm.action_size])
            action = action[arm.action_size :]
        self._started = True


def _clone(template: Any) -> Any:
    """Return an environment with a model and state of its own, which shares the parsed XML."""
    env = copy.copy(template)
    env.sim = type(template.sim)(copy.copy(template.sim.model._model))
    env.check_contact = partial(check_contact, env.sim)
    # We read none of its observations. Some tasks' resets would switch them on again.
    env._observables = {}
    env.nut_id_to_sensors = {}
    env.object_id_to_sensors = {}
    for name, value in vars(template).items():
        if isinstance(value, np.ndarray):  # such as which nuts are on their pegs
            setattr(env, name, value.copy())
    env.robots = [copy.copy(robot) for robot in template.robots]
    for robot in env.robots:
        robot.controller_config = dict(robot.controller_config)
        robot.reset_sim(env.sim)
    return env
