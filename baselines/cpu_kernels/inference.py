"""Swap compiled layers into RL-ViGen's networks, for acting on a CPU. Only rounding changes.

In the simplest scenes these networks take more of an evaluation's time than the renderer does.
"""

import threading
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from vigen.baselines.cpu_kernels import kernels
from vigen.baselines.cpu_kernels.convolutions import CompiledStack
from vigen.baselines.cpu_kernels.kernels import OUTPUTS, PART, ROWS
from vigen.baselines.encoders import FILTERS, DeepEncoder, ShallowEncoder
from vigen.baselines.networks import DrQV2Policy, Policy
from vigen.lanes import aligned, aligned_copy


def rearrange(policy: Policy) -> bool:
    """Put compiled layers into the policy if they suit it, and return whether they do.

    They suit DrQ-v2's actor on a full-size shallow (DrQ-v2) or deep (SVEA) encoder. A rearranged
    policy can no longer be trained or saved.
    """
    if not isinstance(policy, DrQV2Policy):
        return False
    encoder = policy.encoder
    image_size = policy.image_size // policy.shrink
    if type(encoder) not in (ShallowEncoder, DeepEncoder) or encoder.small:
        return False
    policy.requires_grad_(False)
    # The compiled encoder orders its features differently, so reorder the weights that read them.
    size = encoder.output_size
    trunk = policy.get_parameter("actor.trunk.0.weight")
    trunk[:, :size] = trunk[:, :size].unflatten(1, (FILTERS, -1)).mT.flatten(1)
    [layers] = encoder.children()
    policy.add_module("encoder", _Convolutions(CompiledStack(layers, image_size)))
    for part in policy.actor.children():
        for name, layer in list(part.named_children()):
            if isinstance(layer, nn.Linear):
                part.add_module(name, _Linear(layer))
    return True


class _Convolutions(nn.Module):
    """This encoder orders its features by position and then by filter, as they lie in memory."""

    makes_floats = True  # it converts bytes one observation at a time, which stays in the cache

    def __init__(self, stack: CompiledStack) -> None:
        super().__init__()
        self._stack = stack

    def forward(self, pixels: Tensor) -> Tensor:
        first, *between, last = self._stack.sides
        floats, images, features, work = _buffers(
            threading.get_ident(),
            pixels.shape[1:],
            (2, first**2 * OUTPUTS),
            (len(pixels), last**2 * OUTPUTS),
            kernels.WORK_SIZE,
        )
        # Every layer but the last writes into one of two buffers, in turn.
        maps = [images[k % 2] for k in range(1 + len(between))]
        for image, result in zip(pixels.numpy(), features, strict=True):
            floats[:] = image
            self._stack.apply(floats, [*maps, result], work)
        return torch.from_numpy(features)


@lru_cache(maxsize=2)
def _buffers(thread: int, *shapes: int | tuple[int, ...]) -> list[np.ndarray]:
    """Return a thread's reusable arrays. At 224 pixels, new ones would take a fifth of the time."""
    return [aligned(shape, np.float32) for shape in shapes]


class _Linear(nn.Module):
    """This layer reads each weight once for a whole batch, in the order of memory."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._outputs = layer.out_features
        weight = layer.weight
        whole = layer.out_features // PART * PART  # outputs that fill whole blocks
        missing = -layer.out_features % PART  # outputs that the last block lacks
        # The blocks of weights, by the index of their first output.
        # Each value is (blocks, inputs, outputs), and a whole block has `PART` outputs.
        self._blocks = {0: aligned_copy(weight[:whole].unflatten(0, (whole // PART, PART)).mT)}
        if missing:  # unpadded, since memory is what limits a large layer
            self._blocks[whole] = aligned_copy(functional.pad(weight[whole:], (0, PART)).T[None])
        self._bias = aligned_copy(functional.pad(layer.bias, (0, missing)))

    def forward(self, features: Tensor) -> Tensor:
        count, size = features.shape
        if count % ROWS:
            features = functional.pad(features, (0, 0, 0, -count % ROWS))
        out = np.empty((len(features), len(self._bias)), np.float32)
        for first, blocks in self._blocks.items():
            kernels.linear(features.numpy().ravel(), size, blocks, self._bias, first, out)
        return torch.from_numpy(out[:count, : self._outputs])
