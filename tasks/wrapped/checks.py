"""Refuse an environment whose scores could not be trusted.

These run when a Gymnasium environment is made into a task. A *trial* is a short episode of fixed
random actions, whose rewards and joint positions are compared exactly.
"""

from contextlib import closing
from functools import cache

import numpy as np

from vigen.errors import InputError
from vigen.tasks.engine import mujoco
from vigen.tasks.render import DEFAULT_RENDERER, View, open_renderer
from vigen.tasks.wrapped.building import build, reporting_failures
from vigen.tasks.wrapped.description import WrappedEnv
from vigen.tasks.wrapped.simulation import WrappedSimulation
from vigen.tasks.wrapped.survey import Trial, play_trial, survey_of, trial_actions

_SEED = 1
_OTHER_SEED = 2


@cache
def check_environment(wrapped: WrappedEnv) -> None:
    """Refuse an environment that does not repeat from a seed, or that a level could disturb."""
    unchanged = _check_that_it_repeats(wrapped)
    simulation = WrappedSimulation.of(wrapped)(wrapped.name, arm=None, slots=("floor", "sky"))
    with closing(simulation.env):
        _check_that_looks_do_not_count(simulation, unchanged)


def _check_that_it_repeats(wrapped: WrappedEnv) -> Trial:
    """Check that an episode depends on its seed alone, and return that episode."""
    fresh = build(wrapped)
    used = build(wrapped)
    with closing(fresh.env), closing(used.env):
        first = play_trial(wrapped, fresh, _SEED)
        play_trial(wrapped, used, _OTHER_SEED)
        again = play_trial(wrapped, used, _SEED)
    if not first.equals(again):
        raise InputError(
            f"{wrapped.name} does not repeat from a seed: the same actions gave two episodes. In "
            "`reset`, call `super().reset(seed=seed)` and clear what the last episode left. Draw "
            "random numbers from `self.np_random` only."
        )
    return first


def _check_that_looks_do_not_count(simulation: WrappedSimulation, unchanged: Trial) -> None:
    """Check that other colours, lights and cameras leave the `unchanged` trial as it was."""
    wrapped = simulation.wrapped
    model = simulation.model
    random = np.random.default_rng(0)
    for looks in (model.geom_rgba[:, :3], model.light_diffuse, model.cam_pos, model.light_pos):
        looks[:] = random.uniform(size=looks.shape)
    rewards = []
    positions = []
    with reporting_failures(wrapped, "failed in a trial episode"):
        simulation.reset(_SEED)
        for action in trial_actions(survey_of(wrapped).action_size)[: len(unchanged.rewards)]:
            rewards.append(simulation.step(action).reward)
            positions.append(simulation.own_data.qpos.copy())
    if not unchanged.equals(Trial(rewards, positions, info={})):
        raise InputError(
            f"{wrapped.name} earns other rewards, or moves otherwise, once it is drawn with other "
            "colours, lights and cameras. A level must change pixels alone, so keep those out of "
            "its physics and rewards."
        )


def check_that_it_can_be_drawn(wrapped: WrappedEnv) -> None:
    """Draw one tiny frame, and refuse a model that has what the default renderer cannot draw."""
    simulation = WrappedSimulation.of(wrapped)(wrapped.name, arm=None, slots=())
    with closing(simulation.env):
        simulation.reset(_SEED)
        model = simulation.model
        mujoco.mj_camlight(model, simulation.data)
        view = View(camera=model.camera(survey_of(wrapped).camera).id, width=8, height=8)
        try:
            with closing(open_renderer(DEFAULT_RENDERER, model, view)) as renderer:
                renderer.render(simulation.data)
        except InputError as error:
            reason, _, _ = str(error).partition(". ")
            raise InputError(
                f"{wrapped.name} cannot be a task. {reason}. Take those out of its model."
            ) from None
