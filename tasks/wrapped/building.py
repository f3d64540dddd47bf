"""Make a Gymnasium environment from `vigen.register_env`, and edit its MuJoCo model.

Levels need textures and a camera that the model lacks. The environment compiles its model itself,
so MuJoCo's loaders are patched while it is being made.
"""

import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from unittest import mock

import gymnasium
import numpy as np

from vigen.errors import InputError, VigenError
from vigen.tasks.engine import mujoco
from vigen.tasks.wrapped.description import WrappedEnv

Edit = Callable[[mujoco.MjSpec], None]


class BuiltEnv(NamedTuple):
    env: gymnasium.Env
    model: mujoco.MjModel
    data: mujoco.MjData


def build(wrapped: WrappedEnv, edit: Edit | None = None) -> BuiltEnv:
    """Make the environment. With `edit`, its model is edited before it is compiled."""
    with reporting_failures(wrapped, "could not be made"):
        factory = pickle.loads(wrapped.pickled_factory)
        if edit:
            with _editing_models(edit):
                env = factory()
        else:
            env = factory()
    if not isinstance(env, gymnasium.Env):
        raise InputError(
            f"The function for {wrapped.name} returned a {type(env).__name__}. Return a "
            "gymnasium.Env."
        )
    data = find_data(wrapped, env)
    return BuiltEnv(env, data.model, data)


def find_data(wrapped: WrappedEnv, env: gymnasium.Env) -> mujoco.MjData:
    data = getattr(env.unwrapped, "data", None)
    if not isinstance(data, mujoco.MjData):
        raise InputError(
            f"{wrapped.name} has no MuJoCo model that vigen can find. Give the environment an "
            "attribute `data`, which holds its mujoco.MjData."
        )
    return data


def own_action(env: gymnasium.Env, action: np.ndarray) -> np.ndarray:
    """Scale an action in [-1, 1] to the environment's bounds.

    If those are [-1, 1] too, the scaling adds no rounding error.
    """
    space: Any = env.action_space
    low, high = space.low.astype(np.float64), space.high.astype(np.float64)
    return ((high + low) / 2 + action * (high - low) / 2).astype(space.dtype)


@contextmanager
def reporting_failures(wrapped: WrappedEnv, what: str) -> Iterator[None]:
    """Turn an error in the environment's code into an InputError that names the task."""
    try:
        yield
    except VigenError:
        raise
    except Exception as error:  # it is other people's code
        raise InputError(f"{wrapped.name} {what}: {type(error).__name__}: {error}") from error


@contextmanager
def _editing_models(edit: Edit) -> Iterator[None]:
    """Edit each model that is compiled in this block: a compiled one cannot take additions."""
    compile_unedited = mujoco.MjSpec.compile

    def compile_edited(spec: mujoco.MjSpec) -> mujoco.MjModel:
        edit(spec)
        return compile_unedited(spec)

    def from_path(filename: str, assets: Any = None) -> mujoco.MjModel:
        return compile_edited(mujoco.MjSpec.from_file(filename, include=assets, assets=assets))

    def from_string(xml: str, assets: Any = None) -> mujoco.MjModel:
        return compile_edited(mujoco.MjSpec.from_string(xml, include=assets, assets=assets))

    with (
        mock.patch.object(mujoco.MjSpec, "compile", compile_edited),
        mock.patch.object(mujoco.MjModel, "from_xml_path", staticmethod(from_path)),
        mock.patch.object(mujoco.MjModel, "from_xml_string", staticmethod(from_string)),
    ):
        yield
