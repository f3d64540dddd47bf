"""Act with a Stable-Baselines3 `.zip`. Loading one runs the code in it."""

import pickle
import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agents import USE_A_FACTORY, BuiltAgent, Observation, needing_extra
from vigen.baselines.devices import full_precision
from vigen.baselines.loading.input_layouts import InputLayout
from vigen.errors import InputError

_LONE_INPUT = "observation"


class Sb3Agent(BuiltAgent):
    """The policy's deterministic action. A recurrent policy's state lasts until `reset`."""

    def __init__(self, path: Path, device: torch.device) -> None:
        with needing_extra("sb3"):
            from stable_baselines3.common.save_util import load_from_zip_file
        try:
            with warnings.catch_warnings(action="ignore"):  # of schedules, which only train
                data, tensors, _ = load_from_zip_file(path, device=device)
            assert data is not None
            self._policy = _policy_of(data).to(device)
            self._policy.load_state_dict(tensors["policy"])
        except Exception as error:
            raise InputError(
                f"Stable-Baselines3 cannot load it ({explain_failure(error)}). Install the "
                f"packages that it was trained with. {USE_A_FACTORY}"
            ) from None
        seen, actions = data["observation_space"], data["action_space"]
        if not isinstance(actions, spaces.Box):
            raise InputError(f"its actions are {actions}, and ours continuous. {USE_A_FACTORY}")
        super().__init__(None, actions.shape[0])
        self.algorithm = f"{_algorithm_of(data)} (SB3)"
        parts = getattr(seen, "spaces", {_LONE_INPUT: seen})
        self.layout = InputLayout({name: part.shape for name, part in parts.items()})
        self._is_dict, pixels = isinstance(seen, spaces.Dict), parts[self.layout.pixels]
        statistics = _statistics_file(path, data, self.layout.pixels)
        self._normaliser = pickle.loads(statistics.read_bytes()) if statistics else None
        self.files = [statistics] if statistics else []
        self._scale = 1.0 if statistics and pixels.low.min() < 0 else _scale_of(pixels)
        self.assumed = [f"VecNormalize of {statistics.name}" if statistics else "no VecNormalize"]
        self._is_rescaled = (actions.low != -1).any() or (actions.high != 1).any()
        self.assumed += ["actions rescaled linearly to [-1, 1]"] * bool(self._is_rescaled)
        _check_frames_follow(data.get("_last_obs"), self.layout)
        self.reset()

    def reset(self) -> None:
        self._state = None

    def act(self, observation: Observation) -> np.ndarray:
        inputs = self.layout.inputs(observation)
        if self._scale != 1:
            inputs[self.layout.pixels] = (inputs[self.layout.pixels] / self._scale).astype("f4")
        given = inputs if self._is_dict else inputs[_LONE_INPUT]
        if self._normaliser:
            given = self._normaliser.normalize_obs(given)
        with full_precision(self._policy.device):
            action, self._state = self._policy.predict(given, self._state, deterministic=True)
        low, high = self._policy.action_space.low, self._policy.action_space.high
        return 2 * (action - low) / (high - low) - 1 if self._is_rescaled else action


def _policy_of(data: dict[str, Any]) -> Any:
    options = dict(data["policy_kwargs"])
    if "gae_lambda" in data:  # on-policy algorithms keep this apart
        options["use_sde"] = data["use_sde"]
    given = data["observation_space"], data["action_space"]
    return data["policy_class"](*given, lambda _: 0.0, **options)


def _algorithm_of(data: dict[str, Any]) -> str:
    """The file names only the policy's class, which several algorithms share."""
    from stable_baselines3.common.policies import BasePolicy

    ours = (k for k in data["policy_class"].__mro__ if issubclass(k, BasePolicy))
    modules = (
        re.fullmatch(r"(?:stable_baselines3|sb3_contrib)\.(\w+)\..*", k.__module__) for k in ours
    )
    package = next(found[1] for found in modules if found)
    if package == "td3" and data.get("policy_delay") == 1 and not data.get("target_noise_clip"):
        return "DDPG"
    if package != "common":
        return package.upper()
    name = "PPO" if "clip_range" in data else "TRPO" if "cg_damping" in data else "A2C"
    return f"Recurrent {name}" if hasattr(data["policy_class"], "_process_sequence") else name


def _statistics_file(path: Path, data: dict[str, Any], pixels: str) -> Path | None:
    """That of the `VecNormalize` that it trained under, where RL Zoo and callbacks put one."""
    original, last = data.get("_last_original_obs"), data["_last_obs"]
    if original is None:  # off-policy algorithms set it without a VecNormalize too
        return None
    step = re.fullmatch(r"(.*)_(\d+_steps)", path.stem)
    names = [f"{step[1]}_vecnormalize_{step[2]}.pkl"] if step else []
    names += [f"{path.stem}_vecnormalize.pkl", "vecnormalize.pkl", "vec_normalize.pkl"]
    places = (folder / name for name in names for folder in (path.parent, path.with_suffix("")))
    found = next(filter(Path.is_file, places), None)
    if isinstance(last, dict):
        is_on_policy = "gae_lambda" in data
        changed = any(not np.array_equal(last[k], original[k]) for k in last if k != pixels)
        was_normalised = last[pixels].min() < 0 or (is_on_policy and changed)
    else:
        was_normalised = np.min(last) < 0
    if was_normalised and not found:
        raise InputError(
            "its observations were normalised, as by VecNormalize, and it does not hold the "
            f"statistics. Save them beside it as {names[0]}."
        )
    return found


def _scale_of(pixels: spaces.Box) -> float:
    """What a wrapper divided the bytes by."""
    ends = float(pixels.low.min()), float(pixels.high.max())
    if ends not in ((0, 255), (0, 1)):
        raise InputError(f"its pixels range from {ends[0]:g} to {ends[1]:g}. {USE_A_FACTORY}")
    return 255 / ends[1]


def _check_frames_follow(last: Any, layout: InputLayout) -> None:
    """`VecFrameStack` over our own stacks of three shows most frames several times."""
    pixels = last[layout.pixels] if isinstance(last, dict) else last
    if pixels is not None and layout.frame_stack > 3 and layout.frame_stack % 3 == 0:
        frames = pixels[0].reshape(layout.frame_stack, -1)
        if np.array_equal(frames[-5:-3], frames[-3:-1]) or not frames[:3].any():
            raise InputError(f"it was trained on stacks of our stacks of frames. {USE_A_FACTORY}")
