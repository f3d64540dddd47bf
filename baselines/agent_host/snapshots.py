"""Play a pickled agent of DrQ-v2, RL-ViGen or DMC-GB with the classes of the user's own fork.

Those projects call such a file a snapshot. A fork is the user's copy of one of their repositories.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

_SOURCE_FOLDERS = (".", "src", "algos", "src/algos")  # where those projects' scripts import from


class Snapshot:
    """This agent calls the pickled agent as its own project's test script does.

    `weights` is the snapshot's path, and `code` is the fork's folder or a file in it. The class is
    called like any user's factory, so it takes the two spaces, though it needs neither.
    """

    def __init__(
        self, observation_space: Any, action_space: Any, weights: str, device: str, code: str
    ) -> None:
        import torch

        self._torch = torch
        self._device = torch.device(device)
        project = Path(code) if Path(code).is_dir() else Path(code).parent
        folders = [str(project / folder) for folder in _SOURCE_FOLDERS]
        # Unpickling imports the agent's classes, so the fork must come first on the path.
        sys.path[:] = folders + [place for place in sys.path if place not in folders]
        # Torch had no `weights_only` before 1.13, and has defaulted to it since 2.6.
        can_choose = "weights_only" in torch.load.__code__.co_varnames
        options: dict[str, Any] = {"weights_only": False} if can_choose else {}
        saved = torch.load(weights, map_location=self._device, **options)
        self._agent = saved["agent"] if isinstance(saved, dict) else saved
        # DrQ-v2's `act` takes the training step, for its schedule of exploration noise.
        self._step = saved.get("_global_step", 0) if isinstance(saved, dict) else 0
        if hasattr(self._agent, "device"):
            self._agent.device = self._device
        # RL-ViGen tests PIE-G in training mode, and every other agent in evaluation mode.
        if type(self._agent).__name__ != "PIEGAgent":
            self._enter_evaluation_mode()

    def _enter_evaluation_mode(self) -> None:
        if hasattr(self._agent, "train"):
            self._agent.train(False)
            return
        for part in vars(self._agent).values():
            if isinstance(part, self._torch.nn.Module):
                part.eval()

    def reset(self) -> None:
        """Do nothing. Without this method, the snapshot would be reloaded for each episode."""

    def act(self, observation: Any) -> np.ndarray:
        def to_device(tensor: Any, *ignored: Any, **also_ignored: Any) -> Any:
            return tensor.to(self._device)

        # DMC-GB calls `cuda()` whatever the device.
        with self._torch.no_grad(), mock.patch.object(self._torch.Tensor, "cuda", to_device):
            if hasattr(self._agent, "select_action"):  # as DMC-GB's agents have
                return self._agent.select_action(observation)
            if not isinstance(observation, dict):
                return self._agent.act(observation, self._step, eval_mode=True)
            # A dict means Adroit, where RL-ViGen shows its agents upside-down frames.
            bottom_up = observation["pixels"][:, ::-1].copy()
            return self._agent.act(
                bottom_up, self._step, eval_mode=True, obs_sensor=observation["joints"]
            )
