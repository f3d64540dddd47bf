"""Hashes that tell whether two people have the same environment."""

import hashlib
import inspect
from collections.abc import Iterable
from importlib import metadata

import gymnasium
import numpy as np

from vigen.tasks.engine import mujoco

# The beginnings of the names of a model's arrays, by what they decide.
PHYSICS = ("body_", "jnt_", "dof_", "geom_", "site_", "tendon_", "actuator_", "eq_", "pair_")
LOOKS = ("mesh_vert", "mesh_face", "hfield_data", "tex_data", "mat_", "light_", "cam_")
_DECIMALS = 6  # so that a last bit which differs between machines changes no hash


def hash_model(model: mujoco.MjModel, beginnings: tuple[str, ...]) -> str:
    """Hash the model's physics options, and its arrays whose names have these beginnings."""
    arrays = [getattr(model, name) for name in dir(model) if name.startswith(beginnings)]
    options = [getattr(model.opt, name) for name in dir(model.opt) if not name.startswith("_")]
    return hash_numbers([*arrays, *options])


def hash_numbers(arrays: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for array in map(np.asarray, arrays):
        if array.dtype.kind == "f":
            array = array.astype(np.float64).round(_DECIMALS) + 0.0  # which turns -0.0 into 0.0
        digest.update(array.tobytes())
    return digest.hexdigest()


def hash_code(env: gymnasium.Env) -> str | None:
    """Hash the source of the environment's class. One that was typed at a prompt has none."""
    try:
        source = inspect.getsource(type(env.unwrapped))
    except (OSError, TypeError):
        return None
    return hashlib.sha256(source.encode()).hexdigest()


def package_of(env: gymnasium.Env) -> str | None:
    """Return the installed distribution that is named as the environment's top-level module."""
    module = type(env.unwrapped).__module__.partition(".")[0]
    try:
        metadata.version(module)
    except (metadata.PackageNotFoundError, ValueError):
        return None
    return module.replace("_", "-")


def plain_settings(env: gymnasium.Env) -> dict[str, str]:
    """Return the environment's attributes that are numbers or words, such as a goal's radius.

    A path is left out, since it differs between machines.
    """
    settings = {}
    for name, value in vars(env.unwrapped).items():
        if isinstance(value, float):
            settings[name] = repr(round(float(value), _DECIMALS) + 0.0)
        elif isinstance(value, int) or (isinstance(value, str) and not set(value) & {"/", "\\"}):
            settings[name] = repr(value)
    return settings
