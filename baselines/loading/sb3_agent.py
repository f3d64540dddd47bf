"""Act with a Stable-Baselines3 `.zip`.

The file does not record the wrappers that the model was trained under. They are inferred from its
spaces and its last observation, and `assumed` lists the guesses for the user. `data` is the dict of
the model's saved attributes, in which `gae_lambda` marks an on-policy algorithm.
"""

import re
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from vigen.baselines.agent_host.user_code import explain_failure
from vigen.baselines.agents import (
    USE_A_FACTORY,
    BuiltAgent,
    LoadingChoices,
    Observation,
    needing_extra,
)
from vigen.baselines.devices import full_precision
from vigen.baselines.loading.input_layouts import InputLayout
from vigen.baselines.loading.sb3_pickles import read_archive
from vigen.baselines.loading.sb3_statistics import find_statistics
from vigen.errors import InputError

_LONE_INPUT = "observation"
_SB3_MODULE = r"(?:stable_baselines3|sb3_contrib)\.(?P<package>\w+)\..*"


class Sb3Agent(BuiltAgent):
    """This agent takes the deterministic action. A recurrent state lasts until `reset`."""

    def __init__(self, path: Path, device: torch.device, choices: LoadingChoices) -> None:
        with needing_extra("sb3"):
            import stable_baselines3  # noqa: F401
        try:
            with warnings.catch_warnings(action="ignore"):  # of deprecations, in old files
                data, tensors = read_archive(path, trusted=choices.trust_code)
            self._policy = _build_policy(data).to(device)
            self._policy.load_state_dict(tensors)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Stable-Baselines3 cannot load it ({explain_failure(error)}). Install the "
                f"packages that it was trained with. {USE_A_FACTORY}"
            ) from None
        observations = data["observation_space"]
        actions = data["action_space"]
        if not isinstance(actions, spaces.Box):
            raise InputError(f"its actions are {actions}, and ours continuous. {USE_A_FACTORY}")
        super().__init__(None, actions.shape[0])
        self.algorithm = f"{_algorithm_of(data)} (SB3)"
        parts = getattr(observations, "spaces", {_LONE_INPUT: observations})
        self.layout = InputLayout({name: part.shape for name, part in parts.items()})
        self._is_dict = isinstance(observations, spaces.Dict)
        key = self.layout.pixels
        _check_frames_follow(data.get("_last_obs"), self.layout)

        statistics = find_statistics(path, data, key, trusted=choices.trust_code)
        self._statistics = statistics
        self.files = [statistics.file] if statistics else []
        if statistics and parts[key].low.min() < 0:  # the bounds are those after normalising
            self._scale = 1.0
        else:
            self._scale = _scale_of(parts[key])
        # Statistics of a single frame mean that frames were stacked after they were normalised.
        self._normalises_each_frame = bool(
            statistics and np.prod(statistics.shape_of(key)) < np.prod(parts[key].shape)
        )
        if self._normalises_each_frame and self._is_dict:
            raise InputError(f"it stacks a dict of normalised observations. {USE_A_FACTORY}")
        shows_black_start = self._normalises_each_frame or _starts_black(data, self.layout)
        self.starts_black = choices.black_start or shows_black_start
        self._is_rescaled = (actions.low != -1).any() or (actions.high != 1).any()

        self.assumed = [
            f"VecNormalize of {self.files[0].name}" if statistics else "no VecNormalize"
        ]
        if self._is_rescaled:
            self.assumed.append("actions rescaled linearly to [-1, 1]")
        if self.layout.frame_stack > 1 and not self.starts_black:
            self.assumed.append("no VecFrameStack (else give --black-start)")
        self.reset()

    def reset(self) -> None:
        self._state = None
        self._steps = 0

    def act(self, observation: Observation) -> np.ndarray:
        inputs = self.layout.inputs(observation)
        key = self.layout.pixels
        if self._scale != 1:
            inputs[key] = (inputs[key] / self._scale).astype("f4")
        frames = self.layout.split(inputs[key])
        if self._statistics and self._normalises_each_frame:
            frames = [self._statistics.normaliser.normalize_obs(frame) for frame in frames]
        # Blacken the frames from before the episode's start, as `VecFrameStack` does.
        if self.starts_black:
            for unseen in range(len(frames) - 1 - self._steps):
                frames[unseen] = np.zeros_like(frames[unseen])
        inputs[key] = self.layout.join(frames)
        self._steps += 1

        given = inputs if self._is_dict else inputs[_LONE_INPUT]
        if self._statistics and not self._normalises_each_frame:
            given = self._statistics.normaliser.normalize_obs(given)
        with full_precision(self._policy.device):
            action, self._state = self._policy.predict(given, self._state, deterministic=True)
        if not self._is_rescaled:
            return action
        low, high = self._policy.action_space.low, self._policy.action_space.high
        return 2 * (action - low) / (high - low) - 1


def _build_policy(data: dict[str, Any]) -> Any:
    options = dict(data["policy_kwargs"])
    if "gae_lambda" in data:  # on-policy algorithms keep this apart
        options["use_sde"] = data["use_sde"]
    # The third argument is the schedule of the learning rate, which acting does not use.
    return data["policy_class"](
        data["observation_space"], data["action_space"], lambda _: 0.0, **options
    )


def _algorithm_of(data: dict[str, Any]) -> str:
    """Infer the algorithm's name from the policy's class and the saved settings.

    The file names only that class, which several algorithms share.
    """
    from stable_baselines3.common.policies import BasePolicy

    bases = [base for base in data["policy_class"].__mro__ if issubclass(base, BasePolicy)]
    matches = [re.fullmatch(_SB3_MODULE, base.__module__) for base in bases]
    package = next(match["package"] for match in matches if match)
    if package == "td3" and data.get("policy_delay") == 1 and not data.get("target_noise_clip"):
        return "DDPG"
    if package != "common":
        return package.upper()
    if "clip_range" in data:
        name = "PPO"
    elif "cg_damping" in data:
        name = "TRPO"
    else:
        name = "A2C"
    return f"Recurrent {name}" if hasattr(data["policy_class"], "_process_sequence") else name


def _scale_of(pixels: spaces.Box) -> float:
    """Return the number by which a wrapper divided the pixels: 1 or 255."""
    low, high = float(pixels.low.min()), float(pixels.high.max())
    if (low, high) not in ((0, 255), (0, 1)):
        raise InputError(f"its pixels range from {low:g} to {high:g}. {USE_A_FACTORY}")
    return 255 / high


def _last_frames(last: Any, layout: InputLayout) -> list[np.ndarray]:
    """Return the frames of the model's last observation, if it kept one."""
    if last is None:
        return []
    pixels = last[layout.pixels] if isinstance(last, dict) else last
    return layout.split(pixels[0])  # of the first environment


def _starts_black(data: dict[str, Any], layout: InputLayout) -> bool:
    """Tell whether the last observation shows the black frames with which `VecFrameStack` starts.

    It shows them only if training ended early in an episode.
    """
    frames = _last_frames(data.get("_last_obs"), layout)
    return bool(frames) and not frames[0].any() and bool(frames[-1].any())


def _check_frames_follow(last: Any, layout: InputLayout) -> None:
    """Refuse a model that was trained with `VecFrameStack` over our own stacks of three frames."""
    frames = _last_frames(last, layout)
    if len(frames) <= 3 or len(frames) % 3:
        return
    # Two consecutive stacks of ours share two frames.
    stacks_overlap = np.array_equal(frames[-5:-3], frames[-3:-1]) and frames[-5].any()
    earlier_stack_is_black = not frames[-4].any() and frames[-3].any()
    if stacks_overlap or earlier_stack_is_black:
        raise InputError(f"it was trained on stacks of our stacks of frames. {USE_A_FACTORY}")
