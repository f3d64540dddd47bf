"""`vigen.register_env`: make a task of a Gymnasium environment."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, cast, get_args

import gymnasium

from vigen import names
from vigen.errors import InputError
from vigen.log import log
from vigen.tasks import registry
from vigen.tasks.arguments import checked_int
from vigen.tasks.spec import TaskSpec
from vigen.tasks.wrapped.description import Names
from vigen.tasks.wrapped.specs import Metric, describe_env, surveyed_task


def register_env(
    name: str,
    env: str | Callable[[], gymnasium.Env],
    *,
    camera: str | None = None,
    surfaces: Mapping[str, str | Sequence[str]] | None = None,
    objects: str | Sequence[str] | None = None,
    success: str | None = None,
    metric: Literal["return", "success_percent"] = "return",
    horizon: int | None = None,
    action_repeat: int = 1,
    episodes: int = 100,
    version: int = 1,
) -> TaskSpec:
    """Add a Gymnasium environment that has a MuJoCo model as a task, and print what was found.

    To correct what was found, call it again with the same name.

    Args:
        name: `suite/task`, such as `mine/cheetah`.
        env: A Gymnasium id, or a function that makes the environment.
        camera: The name of a camera of the model. By default it is the first, or Gymnasium's
            default view if the model has none.
        surfaces: The geoms, bodies or materials that make the `floor`, the `table`, the `wall`,
            or a surface for levels of your own. An empty list says that there is none.
        objects: The bodies that the task is about. All else that moves is the robot.
        success: The key of a step's `info` that is true once the task is solved.
        metric: What the suite is scored by.
        horizon: The steps of an episode, if the environment has no limit or you want a lower one.
        action_repeat: For how many of the environment's steps each action is repeated.
        episodes: How many episodes a standard evaluation plays at each level.
        version: Raise it when you change the task in code that is outside the environment's class.
    """
    suite, _, task = name.partition("/")
    if not task:
        raise InputError(f"Name the task's suite too, as in 'mine/{name}'.")
    registry.check_spelling(suite, task)
    registry.check_suite_is_not_ours(suite)
    wrapped = replace(
        describe_env(name, env),
        camera=camera,
        surfaces=_tidy_surfaces(surfaces or {}),
        objects=None if objects is None else _as_names(objects),
        success=success,
    )
    spec = surveyed_task(
        suite,
        task,
        wrapped,
        metric=cast(Metric, names.resolve(metric, get_args(Metric), "metric")),
        horizon=None if horizon is None else checked_int("horizon", horizon, default=1, low=1),
    )
    spec = replace(
        spec,
        action_repeat=checked_int(
            "action_repeat", action_repeat, default=1, low=1, high=spec.horizon
        ),
        episodes=checked_int("episodes", episodes, default=1, low=1),
        version=checked_int("version", version, default=1, low=1),
    )
    _check_fits_suite(spec)
    registry.register(spec)
    if not registry.is_loading_plugins():  # plug-ins load at every command, so stay quiet there
        log.info(findings_of(spec))
    return spec


def findings_of(spec: TaskSpec) -> str:
    """Return what was found in a wrapped task, as lines for the user to check."""
    assert spec.wrapped and spec.wrapped.survey
    heading = f"{spec.id}: {spec.action_size} actions, {spec.horizon} steps"
    return "\n  ".join([heading, *spec.wrapped.survey.lines])


def _tidy_surfaces(given: Mapping[str, str | Sequence[str]]) -> tuple[tuple[str, Names], ...]:
    surfaces = {
        re.sub(r"[\s-]+", "_", name.lower()): _as_names(parts) for name, parts in given.items()
    }
    if "sky" in surfaces:
        raise InputError("The sky is always the model's skybox. Leave it out of `surfaces`.")
    return tuple(surfaces.items())


def _as_names(given: str | Sequence[str]) -> Names:
    return (given,) if isinstance(given, str) else tuple(given)


def _check_fits_suite(spec: TaskSpec) -> None:
    """Refuse a task whose kind, name or metric clashes with another task of its suite."""
    for other in registry.all_tasks():
        if names.fold(other.suite) != names.fold(spec.suite):
            continue
        if not other.wrapped:  # it is not a Gymnasium environment
            raise InputError(
                f"The suite {other.suite} has tasks of another kind. Name a new suite."
            )
        if other.id == spec.id:
            continue
        if other.suite != spec.suite or names.fold(other.name) == names.fold(spec.name):
            raise InputError(f"{spec.id} is too like {other.id}. Give yours another name.")
        if other.metric != spec.metric:
            raise InputError(
                f"{other.id} is scored by {other.metric}, and a suite has one metric. Give "
                f"{spec.id} that `metric`, or another suite."
            )
