"""Each suite's simulator as its own package steps it, on the model that we draw.

`stacks.py` times these against ours. Each suite's function takes the robot `arm` (None for the
training one) and `slots`, the surfaces that the level textures or colours. `task.scene` is the
simulator's name for the task, and a wrapped task is a user's Gymnasium environment.
"""

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from vigen.difficulty_presets.schema import Level
from vigen.tasks.engine import mujoco, without_opengl
from vigen.tasks.gymnasium_robotics import import_gymnasium_robotics
from vigen.tasks.shifts.checks import changed_surfaces
from vigen.tasks.spec import TaskSpec

_UNITREE_CONTROL_STEP = 0.01  # s


class Stock(NamedTuple):
    """A stock simulator is one as its makers ship it, without vigen's faster stepping."""

    model: mujoco.MjModel
    data: mujoco.MjData
    step: Callable[[np.ndarray], Any]  # one control step


def open_stock(task: TaskSpec, level: Level, variant: str) -> Stock:
    """Return the task's stock simulator, at the start of an episode."""
    open_own = _wrapped if task.wrapped else _SUITES[task.suite]
    return open_own(task, level.arm(variant), changed_surfaces(level, task.scene))


def _robosuite(task: TaskSpec, arm: str | None, slots: tuple[str, ...]) -> Stock:
    from vigen.tasks.robosuite import scenes
    from vigen.tasks.robosuite.stock import build_stock

    env = build_stock(task.scene, arm or scenes.ARMS[0], slots)
    return Stock(env.sim.model._model, env.sim.data._data, env.step)


def _dmc(task: TaskSpec, arm: str | None, slots: tuple[str, ...]) -> Stock:
    from vigen.tasks.dmc import load_stock

    env = load_stock(task.scene, slots)
    env.task.random.seed(0)
    env.reset()
    return Stock(env.physics.model.ptr, env.physics.data.ptr, env.step)


def _locomotion(task: TaskSpec, arm: str | None, slots: tuple[str, ...]) -> Stock:
    """Return dm_control's physics alone, without a reward, since no package has these tasks."""
    import_module("vigen.tasks.dmc")  # which says how to install dm_control
    with without_opengl():
        control = import_module("dm_control.mujoco")
    ours = task.simulation_class()(task.scene, arm, slots)
    ours.reset(0)
    physics = control.Physics.from_model(control.wrapper.MjModel(ours.model))
    with physics.reset_context():
        physics.data.qpos[:] = ours.data.qpos
    low, high = ours.model.actuator_ctrlrange.T
    substeps = round(_UNITREE_CONTROL_STEP / ours.model.opt.timestep)

    def step(action: np.ndarray) -> None:
        physics.set_control(low + (action + 1) / 2 * (high - low))
        physics.step(substeps)

    return Stock(physics.model.ptr, physics.data.ptr, step)


def _adroit(task: TaskSpec, arm: str | None, slots: tuple[str, ...]) -> Stock:
    import_gymnasium_robotics()
    env: Any = gymnasium.make(f"AdroitHand{task.scene.title()}-v1").unwrapped
    # Ours is the same model, with the paper's camera and room for the level's textures.
    ours = task.simulation_class()(task.scene, arm, slots)
    env.model, env.data = ours.model, ours.data
    env.reset(seed=0)
    return Stock(env.model, env.data, env.step)


def _wrapped(task: TaskSpec, arm: str | None, slots: tuple[str, ...]) -> Stock:
    from vigen.tasks.wrapped.building import own_action

    ours: Any = task.simulation_class()(task.scene, arm, slots)
    ours.reset(0)
    env = ours.env
    # `own_data` is the MjData that the user's environment steps. `own_action` converts one of
    # vigen's actions to one of that environment's.
    return Stock(ours.model, ours.own_data, lambda action: env.step(own_action(env, action)))


_SUITES = {"robosuite": _robosuite, "dmc": _dmc, "locomotion": _locomotion, "adroit": _adroit}
