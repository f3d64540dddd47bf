"""Act with one of our policy networks."""

import numpy as np
import torch
from torch import Tensor

from vigen.baselines.agents import BuiltAgent, Observation, named_parts, observation_space_of
from vigen.baselines.cpu_kernels import inference
from vigen.baselines.devices import full_precision
from vigen.baselines.networks import Policy
from vigen.errors import InputError


class NetworkAgent(BuiltAgent):
    """This agent keeps no state, and treats each observation of a batch independently."""

    def __init__(self, policy: Policy, image_size: int, device: torch.device) -> None:
        super().__init__(observation_space_of(image_size, policy.joint_size), policy.action_size)
        self._shapes: dict[str, tuple[int, ...]] = {"pixels": (9, image_size, image_size)}
        if policy.joint_size:
            self._shapes["joints"] = (policy.joint_size,)
        self._device = device
        self.flips = False  # whether to turn the frames over, on top of what the policy does
        copies = {
            name: self._copy_to_device(tensor) for name, tensor in policy.state_dict().items()
        }
        policy.load_state_dict(copies, assign=True)
        self._policy = policy.eval()
        rearranged = device.type == "cpu" and inference.rearrange(policy)
        self._layout = torch.contiguous_format if rearranged else torch.channels_last

    def _copy_to_device(self, tensor: Tensor) -> Tensor:
        """Return a copy, since a memory-mapped tensor would change with its file."""
        # Channels-last convolutions are faster.
        layout = torch.channels_last if tensor.ndim == 4 else torch.contiguous_format
        dtype = torch.float32 if tensor.is_floating_point() else tensor.dtype
        return tensor.to(self._device, dtype, copy=True, memory_format=layout)

    def act(self, observation: Observation) -> np.ndarray:
        parts = named_parts(observation)
        return self.act_batch({name: np.asarray(part)[None] for name, part in parts.items()})[0]

    def act_batch(self, observations: Observation) -> np.ndarray:
        """Return the actions for pixels of shape (batch, 9, side, side), and any joint angles."""
        parts = {name: np.asarray(part) for name, part in named_parts(observations).items()}
        found = {name: part.shape[1:] for name, part in parts.items()}
        if found != self._shapes:
            raise InputError(f"The agent expects observations {self._shapes}, and got {found}.")
        if self.flips:
            parts["pixels"] = parts["pixels"][:, :, ::-1]
        pixels, *joints = (
            torch.from_numpy(parts[name].copy()).to(self._device) for name in self._shapes
        )
        with torch.inference_mode(), full_precision(self._device):
            pixels = pixels.contiguous(memory_format=self._layout)
            return self._policy(pixels, *joints).cpu().numpy()
