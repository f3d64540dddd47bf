"""dm_control's own tasks, stepped without their state observations."""

import warnings
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module, util
from typing import Any

import numpy as np

from vigen.errors import InputError, RunError
from vigen.tasks import dmc_walker
from vigen.tasks.dmc_screen import screen_surfaces, with_screen
from vigen.tasks.engine import mujoco, without_opengl
from vigen.tasks.simulation import GRADIENT_SKY, Outcome, SceneParts, Surface

if not util.find_spec("dm_control"):  # it asks for labmaze, which we never use
    raise InputError(
        "DMC needs dm_control, which pip cannot install by itself from Python 3.13 on. "
        "Run: pip install --no-deps dm-control==1.0.34"
    )

# The pattern of dm_control's floor, as MJCF attributes, for a level's palette to colour.
_CHECKER = 'builtin="checker" width="300" height="300" mark="edge" markrgb=".2 .3 .4"'
_DOMAINS = {"cup": "ball_in_cup"}  # dm_control's names, where ours differ
# By domain: the bodies or geoms that the task is about, as opposed to the robot and the scenery.
_OBJECTS = {"cup": ("ball",), "finger": ("spinner",), "reacher": ("target",)}
_RUNGE_KUTTA = int(mujoco.mjtIntegrator.mjINT_RK4)


class DmcSimulation:
    """The `Simulation` of a dm_control task.

    `scene` is the task's name, such as `walker-walk`, whose first word is its domain. `slots` are
    the surfaces that the level changes. `arm` is unused.
    """

    def __init__(self, scene: str, arm: str | None, slots: tuple[str, ...]) -> None:
        stock = load_stock(scene, slots)
        self._physics = stock.physics
        self._task = stock.task
        self.model: mujoco.MjModel = stock.physics.model.ptr
        self.data: mujoco.MjData = stock.physics.data.ptr
        self.control_seconds = stock.control_timestep()
        self._substeps = round(self.control_seconds / self.model.opt.timestep)
        low, high = self.model.actuator_ctrlrange.T
        # Only the quadruped's control ranges differ from [-1, 1]. DrQ-v2, RL-ViGen and DMC-GB all
        # scale its actions.
        needs_scaling = (low != -1).any() or (high != 1).any()
        self._scaling = (low, (high - low) / 2) if needs_scaling else None
        self._warnings = self.data.warning.number  # a view: how often MuJoCo has given each one
        self._reward: Callable[[], float] = partial(self._task.get_reward, self._physics)
        if scene in dmc_walker.SPEEDS:  # the same reward, computed faster
            self._reward = dmc_walker.WalkerReward(self.data, dmc_walker.SPEEDS[scene])

    @staticmethod
    def parts(scene: str) -> SceneParts:
        sky = Surface("", "sky", "skybox", GRADIENT_SKY)
        floor = Surface("grid", "2d", "grid", _CHECKER)
        domain = scene.partition("-")[0]
        surfaces = {"sky": sky, "floor": floor} | screen_surfaces(domain)
        return SceneParts(surfaces, paint_body=_paint_body, objects=_OBJECTS.get(domain, ()))

    def reset(self, seed: int) -> None:
        self._task.random.seed(seed)
        with self._physics.reset_context():
            self._task.initialize_episode(self._physics)

    def step(self, action: np.ndarray) -> Outcome:
        if self._scaling:
            low, half_range = self._scaling
            action = low + (action + 1) * half_range
        self._task.before_step(action, self._physics)
        self._advance()
        self._task.after_step(self._physics)
        return Outcome(float(self._reward()))

    def _advance(self) -> None:
        """Make the calls of dm_control's `Physics.step`, without its slow wrappers.

        The last call brings positions and sensors up to date. It is also the first half of the next
        step, except with the Runge-Kutta integrator, whose steps cannot be split.
        """
        model, data = self.model, self.data
        before = self._warnings.tolist()
        if model.opt.integrator == _RUNGE_KUTTA:
            mujoco.mj_step(model, data, self._substeps)
        else:
            mujoco.mj_step2(model, data)
            mujoco.mj_step(model, data, self._substeps - 1)
        mujoco.mj_step1(model, data)
        for warning, count in enumerate(self._warnings.tolist()):
            if count > before[warning]:
                name = mujoco.mjtWarning(warning).name
                raise RunError(f"The physics diverged: MuJoCo gave the warning {name}.")


def load_stock(scene: str, slots: tuple[str, ...] = ()) -> Any:
    """Return dm_control's own environment for a task such as `walker-walk`.

    If `slots` has "screen", DMC-GB2's video screen is added to the model.
    """
    domain, _, task = scene.partition("-")
    module = getattr(_import_suite(), _DOMAINS.get(domain, domain))
    env = module.SUITE[task.replace("-", "_")]()
    if "screen" in slots:
        xml, assets = module.get_model_and_assets()
        env.physics.reload_from_xml_string(with_screen(xml, domain), assets)
    return env


def _paint_body(model: mujoco.MjModel, color: np.ndarray) -> None:
    model.material("self").rgba[:3] = color


@cache
def _import_suite() -> Any:
    """Import dm_control as the user set it up, so that their own rendering keeps working."""
    try:
        with warnings.catch_warnings(action="ignore"):  # GLFW's, when there is no display
            import_module("dm_control._render")
    except Exception:  # a back end that cannot load fails in several ways, and we need none
        with without_opengl():
            import_module("dm_control._render")
    return import_module("dm_control.suite")
