"""Read the pickles of a Stable-Baselines3 file, admitting only classes that we know."""

import base64
import io
import json
import pickle
import zipfile
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from vigen.baselines.agents import TRUST_ITS_CODE
from vigen.errors import InputError

# Of the archive's pickled values, acting needs only these. Its schedules are pickled functions.
_NEEDED = (
    "policy_class",
    "policy_kwargs",
    "observation_space",
    "action_space",
    "_last_obs",
    "_last_original_obs",
)
_PLAIN_DATA = {
    "collections.OrderedDict",
    "numpy.dtype",
    "numpy.core.multiarray.scalar",
    "numpy.core.numeric._frombuffer",
    "numpy._core.multiarray.scalar",
    "numpy._core.numeric._frombuffer",
    "stable_baselines3.common.running_mean_std.RunningMeanStd",
    "stable_baselines3.common.vec_env.vec_normalize.VecNormalize",
}
# From these packages come spaces, networks and optimisers, and nothing else.
_ALLOWED_PACKAGES = (
    "gymnasium.spaces.",
    "stable_baselines3.",
    "sb3_contrib.",
    "torch.nn.",
    "torch.optim.",
)
_ALLOWED_BASES = spaces.Space, torch.nn.Module, torch.optim.Optimizer


class _Generator:
    """This stands in for a space's random generator, until the space is seeded afresh."""

    def __init__(self, *ignored: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


def _empty_array(*ignored: object) -> np.ndarray:
    """Stand in for NumPy's constructor, which could be made to read a file's bytes as pointers."""
    return np.empty(0)


class _KnownClassesOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("numpy.random."):
            return _Generator
        if module.partition(".")[0] == "numpy" and name in ("ndarray", "_reconstruct"):
            return _empty_array
        if f"{module}.{name}" in _PLAIN_DATA:
            return super().find_class(module, name)
        if module.startswith(_ALLOWED_PACKAGES) and "__main__" not in module:
            found = getattr(import_module(module), name, None)
            if (
                isinstance(found, type)
                and issubclass(found, _ALLOWED_BASES)
                and found.__module__ == module
            ):
                return found
        raise InputError(
            f"it names {f'{module}.{name}'!a}, which is not among the spaces and networks of "
            f"Stable-Baselines3, so it was not loaded. {TRUST_ITS_CODE}"
        )


def unpickle(content: bytes, *, trusted: bool) -> Any:
    return pickle.loads(content) if trusted else _KnownClassesOnly(io.BytesIO(content)).load()


def read_archive(path: Path, *, trusted: bool) -> tuple[dict[str, Any], dict[str, torch.Tensor]]:
    """Return the model's attributes, of which those not needed stay pickled, and its weights."""
    with zipfile.ZipFile(path) as archive:
        data = json.loads(archive.read("data"))
        weights = io.BytesIO(archive.read("policy.pth"))
    for name in _NEEDED:
        if isinstance(data.get(name), dict) and ":serialized:" in data[name]:
            data[name] = unpickle(base64.b64decode(data[name][":serialized:"]), trusted=trusted)
    for name in ("observation_space", "action_space"):
        data[name].seed(0)
    return data, torch.load(weights, "cpu", weights_only=True)
