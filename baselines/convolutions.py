"""The paper's stacks of convolutions on `kernels`, with their gradients. Only rounding changes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable
from torch.nn import functional
from torch.nn.grad import conv2d_weight

from vigen.baselines import kernels
from vigen.baselines.kernels import OUTPUTS
from vigen.lanes import aligned

_PIECE = 4  # observations whose gradients go through all layers while they are in the cache
_ZERO, _NO_FLOOR = np.float32(0), np.float32(-np.inf)


def aligned_copy(values: Tensor) -> np.ndarray:
    array = aligned(tuple(values.shape), np.float32)
    array[...] = values.detach().numpy()
    return array


def _transformed(filters: Tensor) -> np.ndarray:
    transform = torch.from_numpy(kernels.FILTER_TRANSFORM)
    points = transform @ filters.double() @ transform.T
    return aligned_copy(points.permute(2, 3, 1, 0).flatten(0, 1))


class Stack:
    """A snapshot of an `encoders.convolution_stack`, which may end in a ReLU."""

    def __init__(self, layers: nn.Module, image_size: int) -> None:
        weights = list(layers.parameters())
        self.rectified = isinstance(list(layers.children())[-1], nn.ReLU)
        self.sides = [(image_size - 1) // 2 - 2 * k for k in range(len(weights) // 2)]
        self._size = image_size
        filters, bias = weights[0].double(), weights[1].double()
        # Nothing is padded, so the first layer can take over `pixels / 255 - 0.5`.
        bias = bias - 0.5 * filters.sum(dim=(1, 2, 3))
        self._first = aligned_copy(filters.permute(1, 2, 3, 0) / 255), aligned_copy(bias)
        self._later = [
            (_transformed(weights[k]), aligned_copy(weights[k + 1]))
            for k in range(2, len(weights), 2)
        ]

    def apply(self, image: np.ndarray, maps: Sequence[np.ndarray], work: np.ndarray) -> None:
        """Write each layer's output for one observation into `maps`, flat and channels-last."""
        kernels.first_convolution(image.ravel(), self._size, *self._first, maps[0])
        for k, layer in enumerate(self._later):
            floor = _ZERO if self.rectified or k + 1 < len(self._later) else _NO_FLOOR
            kernels.convolution(maps[k], self.sides[k], *layer, floor, work, maps[k + 1])


def can_convolve(layers: nn.Module, pixels: Tensor, filters: int = OUTPUTS) -> bool:
    """The kernels use one thread, check no bounds, and know nothing of a method's own changes."""
    modules, (_, planes, height, width) = list(layers.children()), pixels.shape
    expected = [(filters, planes, 2)] + [(filters, filters, 1)] * (len(modules[::2]) - 1)
    return (
        torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and pixels.dtype == torch.float32
        and not pixels.requires_grad
        and height == width >= max(4 * len(expected), 2 * kernels.ROWS + 1)
        and all(map(_is_plain, modules[::2], expected))
        and all(type(module) is nn.ReLU for module in modules[1::2])
        and not any(m._forward_hooks or m._forward_pre_hooks for m in layers.modules())
    )


def _is_plain(layer: nn.Module, expected: tuple[int, int, int]) -> bool:
    outputs, inputs, stride = expected
    return (
        type(layer) is nn.Conv2d
        and layer.weight.shape == (outputs, inputs, 3, 3)
        and (layer.stride, layer.padding, layer.dilation) == ((stride, stride), (0, 0), (1, 1))
        and layer.bias is not None
    )


def convolve(layers: nn.Module, pixels: Tensor) -> Tensor:
    """`layers(pixels / 255 - 0.5).flatten(1)`, with gradients for the weights alone."""
    stack = Stack(layers, pixels.shape[-1])
    return _Convolve.apply(stack, pixels, torch.is_grad_enabled(), *layers.parameters())


def _unfilled(count: int, side: int) -> Tensor:
    return torch.empty(count, OUTPUTS, side, side, memory_format=torch.channels_last)


def _flat(maps: Tensor) -> np.ndarray:
    """A view with a row for each of these channels-last maps."""
    return maps.permute(0, 2, 3, 1).view(len(maps), -1).numpy()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, stack: Stack, pixels: Tensor, kept: bool, *weights: Tensor) -> Tensor:
        maps = [_unfilled(len(pixels) if kept else 1, side) for side in stack.sides]
        rows, work = list(map(_flat, maps)), aligned(kernels.WORK_SIZE, np.float32)
        features = torch.empty(len(pixels), *maps[-1].shape[1:])
        for number, image in enumerate(pixels.numpy()):
            slot = number if kept else 0
            stack.apply(image, [each[slot] for each in rows], work)
            features[number] = maps[-1][slot]
        ctx.rectified, ctx.depth = stack.rectified, len(maps)
        ctx.save_for_backward(pixels, *maps, *weights)
        return features.flatten(1)

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, gradients: Tensor) -> tuple[Tensor | None, ...]:
        pixels, *saved = ctx.saved_tensors
        maps, weights = saved[: ctx.depth], saved[ctx.depth :]
        # An input's gradient is the output's, padded and convolved with the filters turned over.
        turned = [_transformed(each.flip(2, 3).transpose(0, 1)) for each in weights[2::2]]
        totals = [torch.zeros_like(weight) for weight in weights]
        work = aligned(kernels.WORK_SIZE, np.float32)
        for start in range(0, len(pixels), _PIECE):
            images = pixels[start : start + _PIECE].contiguous(memory_format=torch.channels_last)
            inputs = [images / 255 - 0.5, *(each[start : start + _PIECE] for each in maps)]
            gradient = gradients[start : start + _PIECE].reshape(inputs[-1].shape)
            gradient = gradient.contiguous(memory_format=torch.channels_last)
            for k in reversed(range(ctx.depth)):
                if ctx.rectified or k + 1 < ctx.depth:
                    gradient = torch.ops.aten.threshold_backward(gradient, inputs[k + 1], 0)
                shape, stride = weights[2 * k].shape, 1 if k else 2
                totals[2 * k] += conv2d_weight(inputs[k], shape, gradient, stride)
                totals[2 * k + 1] += gradient.sum(dim=(0, 2, 3))
                if k:
                    gradient = _of_inputs(gradient, turned[k - 1], work)
        return None, None, None, *totals


def _of_inputs(gradient: Tensor, turned: np.ndarray, work: np.ndarray) -> Tensor:
    padded = functional.pad(gradient, (2, 2, 2, 2)).contiguous(memory_format=torch.channels_last)
    size, no_bias = padded.shape[-1], np.zeros(OUTPUTS, np.float32)
    earlier = _unfilled(len(gradient), size - 2)
    for image, out in zip(_flat(padded), _flat(earlier), strict=True):
        kernels.convolution(image, size, turned, no_bias, _NO_FLOOR, work, out)
    return earlier
