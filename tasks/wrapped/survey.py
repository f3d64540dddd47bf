"""Make an environment once, play a few steps, and write down what it holds.

The result is a `Survey`: the parts of the scene that levels change, and hashes that tell whether
two people's scores come from the same environment.
"""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from vigen.errors import InputError
from vigen.files import short_id
from vigen.tasks.wrapped import finding, hashes
from vigen.tasks.wrapped.building import BuiltEnv, build, own_action, reporting_failures
from vigen.tasks.wrapped.description import Survey, WrappedEnv

_TRIAL_STEPS = 30
_WHOLE_EPISODE_STEPS = 2000  # the longest trial, played only to find the key of success


class Trial(NamedTuple):
    """A short episode of fixed random actions."""

    rewards: list[float]
    positions: list[np.ndarray]  # `qpos` after each step
    info: dict[str, Any]  # of the last step

    def equals(self, other: "Trial") -> bool:
        return self.rewards == other.rewards and np.array_equal(self.positions, other.positions)


def trial_actions(size: int, steps: int = _TRIAL_STEPS) -> np.ndarray:
    """Return random actions in [-1, 1], the same at every call: (step, action)."""
    return np.random.default_rng(0).uniform(-1, 1, (steps, size))


def play_trial(wrapped: WrappedEnv, built: BuiltEnv, seed: int, steps: int = _TRIAL_STEPS) -> Trial:
    env = built.env
    rewards = []
    positions = []
    with reporting_failures(wrapped, "failed in a trial episode"):
        env.reset(seed=seed)
        for action in trial_actions(_action_size(wrapped, env), steps):
            _, reward, terminated, truncated, info = env.step(own_action(env, action))
            rewards.append(float(reward))
            positions.append(built.data.qpos.copy())
            if terminated or truncated:
                break
    return Trial(rewards, positions, info)


@cache
def survey_of(wrapped: WrappedEnv) -> Survey:
    """Return the survey that was taken at registration, or else take one now."""
    return wrapped.survey or take_survey(wrapped)


def take_survey(wrapped: WrappedEnv) -> Survey:
    """Make the environment, find its parts, and hash all that makes it this test."""
    built = build(wrapped)
    with closing(built.env) as env:
        model = built.model
        action_size = _action_size(wrapped, env)
        with reporting_failures(wrapped, "could not be reset"):
            env.reset(seed=0)
        physics = hashes.hash_model(model, hashes.PHYSICS)
        looks = hashes.hash_model(model, hashes.LOOKS)
        settings = hashes.plain_settings(env)
        camera, free_view = finding.find_camera(built, wrapped.camera)
        trial = play_trial(wrapped, built, seed=0)
        info = trial.info
        if wrapped.success and wrapped.success not in info:  # some tell it only at the very end
            info = play_trial(wrapped, built, seed=0, steps=_WHOLE_EPISODE_STEPS).info
        survey = Survey(
            action_size=action_size,
            horizon=env.spec.max_episode_steps if env.spec else None,
            success=finding.find_success(wrapped.name, info, wrapped.success),
            camera=camera,
            free_view=free_view,
            surfaces=finding.find_surfaces(model, dict(wrapped.surfaces)),
            sky=finding.find_sky(model),
            objects=finding.find_objects(model, wrapped.objects),
            physics=physics,
            fingerprint="",
            package=hashes.package_of(env),
            lines=(),
        )
        # The trial shows what neither the model nor the class does, such as a reward's weights.
        played = hashes.hash_numbers([trial.rewards, trial.positions])
        parts = [
            {surface.name: surface.geoms for surface in survey.surfaces},
            survey.objects,
            survey.success,
            free_view and [free_view.position, free_view.quaternion],
        ]
        fingerprint = short_id([physics, looks, hashes.hash_code(env), settings, played, parts])
        return replace(survey, fingerprint=fingerprint, lines=_describe_findings(built, survey))


def _action_size(wrapped: WrappedEnv, env: gymnasium.Env) -> int:
    space = getattr(env, "action_space", None)
    if not (
        isinstance(space, gymnasium.spaces.Box)
        and len(space.shape) == 1
        and space.dtype.kind == "f"
        and space.is_bounded()
    ):
        raise InputError(
            f"{wrapped.name} has the action space {space}. vigen's agents give a row of real "
            "numbers, so it needs a Box of one dimension with finite bounds."
        )
    return space.shape[0]


def _describe_findings(built: BuiltEnv, survey: Survey) -> tuple[str, ...]:
    model = built.model

    def list_bodies(bodies: Iterable[int]) -> str:
        return _join_names(model.body(body).name or f"body {body}" for body in bodies)

    def list_geoms(geoms: Iterable[int]) -> str:
        return _join_names((finding.names_of(model, geom) or [f"geom {geom}"])[0] for geom in geoms)

    found = {
        "camera": "Gymnasium's default view" if survey.free_view else survey.camera,
        **{surface.name: list_geoms(surface.geoms) for surface in survey.surfaces},
        "sky": "the model's skybox" if survey.sky else "black",
        "robot": list_bodies(finding.find_robot(model, survey.objects)),
        "objects": list_bodies(survey.objects),
        "success": f"info['{survey.success}']" if survey.success else "none",
    }
    return tuple(f"{part}: {words}" for part, words in found.items())


def _join_names(found: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(found)) or "none"
