"""Describe a Gymnasium environment as a task. `register_env` and our wrapped suites both do.

`wrapped_task` is for the tasks that we list, whose shapes are written down. `surveyed_task` is for
any other: it takes a *survey*, which makes the environment and inspects it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import cloudpickle
import gymnasium

from vigen import names
from vigen.errors import InputError
from vigen.tasks.spec import TaskSpec
from vigen.tasks.wrapped.description import SIMULATION, WrappedEnv

Metric = Literal["return", "success_percent"]


def describe_env(name: str, env: str | Callable[[], gymnasium.Env]) -> WrappedEnv:
    """Keep how to make the environment, in a form that needs no import of the user's script."""
    if isinstance(env, str):
        known = gymnasium.registry[names.resolve(env, gymnasium_ids(env), "Gymnasium id")]
        env = partial(gymnasium.make, known, disable_env_checker=True)
    elif isinstance(env, gymnasium.Env) or not callable(env):
        raise InputError(
            f"Give {name} a Gymnasium id, or a function that makes its environment. Each episode "
            "needs an environment of its own."
        )
    try:
        return WrappedEnv(name, cloudpickle.dumps(env))
    except Exception as error:  # what pickling raises depends on the object
        raise InputError(
            f"The function for {name} cannot be sent to the workers: {error}. Let it make all "
            "that it uses."
        ) from error


def gymnasium_ids(wanted: str) -> list[str]:
    """Return the registered ids. Gymnasium-Robotics adds its own if `wanted` is not among them."""
    if names.fold(wanted) not in map(names.fold, gymnasium.registry):
        from vigen.tasks.gymnasium_robotics import import_gymnasium_robotics

        import_gymnasium_robotics()
    return [known for known in gymnasium.registry if not known.startswith("vigen/")]


def wrapped_task(
    suite: str,
    name: str,
    wrapped: WrappedEnv,
    *,
    action_size: int,
    horizon: int,
    camera: str,
    package: str | None,
    metric: Metric = "return",
) -> TaskSpec:
    """Return the task of an environment whose shapes are known, without making it."""
    return TaskSpec(
        suite,
        name,
        version=1,
        simulation=SIMULATION,
        scene=name,
        simulators=("mujoco", package) if package else ("mujoco",),
        action_size=action_size,
        action_repeat=1,
        horizon=horizon,
        episodes=100,
        camera=camera,
        metric=metric,
        wrapped=wrapped,
    )


def surveyed_task(
    suite: str,
    name: str,
    wrapped: WrappedEnv,
    metric: Metric = "return",
    horizon: int | None = None,
) -> TaskSpec:
    """Make the environment, check it, and describe it by what was found."""
    from vigen.tasks.wrapped import checks
    from vigen.tasks.wrapped.survey import take_survey

    survey = take_survey(wrapped)
    wrapped = replace(wrapped, survey=survey)
    horizon = horizon or survey.horizon
    if horizon is None:
        raise InputError(
            f"{wrapped.name} states no limit to an episode's steps. Give register_env a `horizon`."
        )
    if survey.horizon and horizon > survey.horizon:
        raise InputError(
            f"{wrapped.name} ends its episodes after {survey.horizon} steps, so `horizon` cannot "
            f"be {horizon}. Lower it, or make the environment with a higher `max_episode_steps`."
        )
    if metric == "success_percent" and not survey.success:
        raise InputError(
            f"{wrapped.name} is to be scored by its successes, but its steps' info has no "
            "'success'. Name the key with `success`."
        )
    checks.check_environment(wrapped)
    checks.check_that_it_can_be_drawn(wrapped)
    return wrapped_task(
        suite,
        name,
        wrapped,
        action_size=survey.action_size,
        horizon=horizon,
        camera=survey.camera,
        package=survey.package,
        metric=metric,
    )
