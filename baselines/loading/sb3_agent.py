"""Act with a Stable-Baselines3 `.zip`."""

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


class Sb3Agent(BuiltAgent):
    """This agent takes the deterministic action. A recurrent state lasts until `reset`."""

    def __init__(self, path: Path, device: torch.device, choices: LoadingChoices) -> None:
        with needing_extra("sb3"):
            import stable_baselines3  # noqa: F401
        try:
            with warnings.catch_warnings(action="ignore"):  # of deprecations, in old files
                data, tensors = read_archive(path, trusted=choices.trust_code)
            self._policy = _policy_of(data).to(device)
            self._policy.load_state_dict(tensors)
        except InputError:
            raise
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
        self._is_dict, key = isinstance(seen, spaces.Dict), self.layout.pixels
        _check_frames_follow(data.get("_last_obs"), self.layout)

        self._statistics = statistics = find_statistics(path, data, key, trusted=choices.trust_code)
        self.files = [statistics.file] if statistics else []
        self._scale = 1.0 if parts[key].low.min() < 0 and statistics else _scale_of(parts[key])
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
        self._state, self._steps = None, 0

    def act(self, observation: Observation) -> np.ndarray:
        inputs, key = self.layout.inputs(observation), self.layout.pixels
        if self._scale != 1:
            inputs[key] = (inputs[key] / self._scale).astype("f4")
        normalise = self._statistics.normaliser.normalize_obs if self._statistics else None
        frames = self.layout.split(inputs[key])
        if normalise and self._normalises_each_frame:
            frames, normalise = [normalise(frame) for frame in frames], None
        if self.starts_black:
            for unseen in range(len(frames) - 1 - self._steps):
                frames[unseen] = np.zeros_like(frames[unseen])
        inputs[key] = self.layout.join(frames)
        self._steps += 1

        given = inputs if self._is_dict else inputs[_LONE_INPUT]
        with full_precision(self._policy.device):
            action, self._state = self._policy.predict(
                normalise(given) if normalise else given, self._state, deterministic=True
            )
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


def _scale_of(pixels: spaces.Box) -> float:
    """What a wrapper divided the bytes by."""
    ends = float(pixels.low.min()), float(pixels.high.max())
    if ends not in ((0, 255), (0, 1)):
        raise InputError(f"its pixels range from {ends[0]:g} to {ends[1]:g}. {USE_A_FACTORY}")
    return 255 / ends[1]


def _last_frames(last: Any, layout: InputLayout) -> list[np.ndarray]:
    """Return the frames of the model's last observation, if it kept one."""
    if last is None:
        return []
    return layout.split((last[layout.pixels] if isinstance(last, dict) else last)[0])


def _starts_black(data: dict[str, Any], layout: InputLayout) -> bool:
    """`VecFrameStack` starts an episode with black frames. That shows if training ended there."""
    frames = _last_frames(data.get("_last_obs"), layout)
    return bool(frames) and not frames[0].any() and bool(frames[-1].any())


def _check_frames_follow(last: Any, layout: InputLayout) -> None:
    """`VecFrameStack` over our own stacks of three shows most frames several times."""
    frames = _last_frames(last, layout)
    if len(frames) > 3 and len(frames) % 3 == 0:
        has_repeats = np.array_equal(frames[-5:-3], frames[-3:-1])
        if (has_repeats and frames[-5].any()) or (not frames[-4].any() and frames[-3].any()):
            raise InputError(f"it was trained on stacks of our stacks of frames. {USE_A_FACTORY}")
