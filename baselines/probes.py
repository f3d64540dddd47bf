"""A checkpoint keeps a few observations with its actions, to check whatever loads it.

Training stores this probe when it saves a policy. Loading gives the same observations to the
rebuilt policy, whose actions differ if its weights or its code are not the same.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn

from vigen.baselines.devices import full_precision
from vigen.baselines.encoders import CHANNELS, FRAMES

PROBE = "probe"  # its optional key in a checkpoint
_CPU = torch.device("cpu")
_ACTION_TOLERANCE = 2e-3  # allows for rounding that differs between processors and GPUs


@dataclass(frozen=True)
class Probe:
    """A probe is a batch of observations, with the actions that a policy took on them."""

    pixels: Tensor  # (batch, CHANNELS, height, width), uint8
    joints: Tensor  # (batch, joint size), with no columns in a task without joints
    actions: Tensor | None = None  # (batch, action size); None until `answered_by` sets it

    @classmethod
    def of_frames(cls, frames: Tensor | None, image_size: int, joint_size: int) -> Self:
        """Build a probe without actions. `frames` are a task's, as (count, height, width, RGB).

        The probe has a stack of noise and, if there are frames, a still and a moving stack of them.
        The noise tests a method that masks its input, whose mask may hide nothing in a real frame.
        """
        random = np.random.default_rng(0)
        shape = (CHANNELS, image_size, image_size)
        stacks = [torch.from_numpy(random.integers(256, size=shape, dtype=np.uint8))]
        if frames is not None:
            planes = frames.permute(0, 3, 1, 2)
            still = planes[[0] * FRAMES]
            moving = planes[torch.arange(FRAMES) % len(planes)]
            stacks += [still.reshape(shape), moving.reshape(shape)]
        joints = random.uniform(-0.5, 0.5, (len(stacks), joint_size)).astype(np.float32)
        return cls(torch.stack(stacks), torch.from_numpy(joints))

    @classmethod
    def stored_in(cls, checkpoint: dict[str, Any]) -> Self:
        return cls(**checkpoint[PROBE])

    def actions_of(self, policy: nn.Module, device: torch.device) -> Tensor:
        """Return the policy's actions, giving it one observation at a time."""
        inputs = [self.pixels, self.joints] if self.joints.shape[1] else [self.pixels]
        with torch.no_grad(), full_precision(device):
            rows = zip(*(each.to(device).split(1) for each in inputs), strict=True)
            return torch.cat([policy(*row) for row in rows]).cpu()

    def answered_by(self, policy: nn.Module) -> Self:
        """Return a copy that holds the actions of this policy, which is on the CPU."""
        return replace(self, actions=self.actions_of(policy, _CPU))

    def problem_with_policy(self, policy: nn.Module) -> str | None:
        """Return a message if a policy on the CPU does not repeat the stored actions."""
        assert self.actions is not None
        worst = float((self.actions_of(policy, _CPU) - self.actions).abs().max())
        if worst <= _ACTION_TOLERANCE:
            return None
        return (
            f"its actions differ by {worst:.2g} from those that it took when it was saved. "
            "Score it with the weights and the code that it was trained with."
        )
