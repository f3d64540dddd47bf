"""The small profile's convolutions, compiled, with their gradients. Only rounding changes.

With so few filters, torch spends more time arranging the data than multiplying it.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from vigen.compiled import inlined, leaf
from vigen.lanes import load, multiply_add, store, where

FILTERS = 16
ROWS = 5  # pixels or weights computed at once, whose sums stay in registers
_PIECE = 4  # observations that go through all layers while they are in the cache
_BORDER = 2  # zeros around an output's gradient, which make the input's gradient a convolution
_ZERO, _NO_FLOOR = np.float32(0), np.float32(-np.inf)
_NO_BIAS, _NO_GATE = np.zeros(FILTERS, np.float32), np.zeros((0, 0, 0, FILTERS), np.float32)
Array = np.ndarray


def can_convolve(layers: nn.Module, pixels: Tensor) -> bool:
    """The kernels use one thread, check no bounds, and know nothing of a method's own changes."""
    modules, (_, planes, height, width) = list(layers.children()), pixels.shape
    expected = [(FILTERS, 9, 2)] + [(FILTERS, FILTERS, 1)] * (len(modules[::2]) - 1)
    return (
        torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and pixels.dtype in (torch.float32, torch.uint8)
        and not pixels.requires_grad
        and (planes, height) == (9, width)
        and (width - 1) // 2 - 2 * (len(expected) - 1) >= ROWS  # the last layer's side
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


def convolve(layers: nn.Module, pixels: Tensor, mixing: Array) -> Tensor:
    """The flat output of `layers`, with gradients for their weights alone.

    They read what `encoders._changes` gives; `mixing` has its factors, with a row for each frame.
    """
    rectified, kept = isinstance(list(layers.children())[-1], nn.ReLU), torch.is_grad_enabled()
    stacks = pixels.contiguous().numpy()
    return _Convolve.apply(stacks, mixing, rectified, kept, *layers.parameters())


def _by_line(filters: Tensor) -> Array:
    """As (lines, columns x inputs, outputs), the order in which a channels-last image is read."""
    return filters.detach().permute(2, 3, 1, 0).flatten(1, 2).contiguous().numpy()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, stacks: Array, mixing: Array, rectified: bool, kept: bool, *weights: Tensor
    ) -> Tensor:
        filters, biases = map(_by_line, weights[::2]), (b.detach().numpy() for b in weights[1::2])
        layers = list(zip(filters, biases, strict=True))
        sides = [(stacks.shape[-1] - 1) // 2 - 2 * k for k in range(len(layers))]
        features = np.empty((len(stacks), FILTERS, sides[-1], sides[-1]), np.float32)
        ctx.stacks, ctx.mixing, ctx.rectified, ctx.maps = stacks, mixing, rectified, []
        ctx.save_for_backward(*weights)
        for start in range(0, len(stacks), _PIECE):
            maps = [_mixed(stacks[start : start + _PIECE], mixing)]
            for k, (layer, side) in enumerate(zip(layers, sides, strict=True)):
                floor = _ZERO if rectified or k + 1 < len(layers) else _NO_FLOOR
                maps.append(np.empty((len(maps[0]), side, side, FILTERS), np.float32))
                _convolution(maps[k], 1 if k else 2, *layer, floor, _NO_GATE, maps[-1], 0)
            features[start : start + _PIECE] = maps[-1].transpose(0, 3, 1, 2)
            ctx.maps += [maps[1:]] if kept else []
        return torch.from_numpy(features.reshape(len(stacks), -1))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, flat: Tensor) -> tuple[Tensor | None, ...]:
        filters, inside = ctx.saved_tensors[::2], slice(_BORDER, -_BORDER)
        turned = [_by_line(each.flip(2, 3).transpose(0, 1)) for each in filters]
        totals = [_WeightGradients(each.shape[1]) for each in filters]
        for start, outputs in zip(range(0, len(flat), _PIECE), ctx.maps, strict=True):
            maps = [_mixed(ctx.stacks[start : start + _PIECE], ctx.mixing), *outputs]
            count, side = maps[-1].shape[:2]
            given = flat[start : start + _PIECE].numpy().reshape(count, FILTERS, side, side)
            gradient, passed = _bordered(count, side), maps[-1] > 0 if ctx.rectified else 1
            np.multiply(given.transpose(0, 2, 3, 1), passed, out=gradient[:, inside, inside])
            for k in reversed(range(len(filters))):
                totals[k].add(maps[k], 1 if k else 2, gradient)
                if k:
                    later, gradient = gradient, _bordered(count, maps[k].shape[1])
                    _convolution(
                        later, 1, turned[k], _NO_BIAS, _NO_FLOOR, maps[k], gradient, _BORDER
                    )
        return None, None, None, None, *(each for total in totals for each in total.tensors())


def _mixed(stacks: Array, mixing: Array) -> Array:
    images = np.empty((len(stacks), *stacks.shape[2:], stacks.shape[1]), np.float32)
    _mix_frames(stacks, mixing, images)
    return images


def _bordered(count: int, side: int) -> Array:
    return np.zeros((count, side + 2 * _BORDER, side + 2 * _BORDER, FILTERS), np.float32)


class _WeightGradients:
    """Sums over observations, for one layer's filters and its bias."""

    def __init__(self, inputs: int) -> None:
        self._width = 3 * inputs
        # The last group of weights overlaps the one before it.
        self._firsts = np.minimum(np.arange(0, self._width, ROWS), self._width - ROWS)
        self._groups = np.zeros((3, len(self._firsts), ROWS, FILTERS), np.float32)
        self._bias = np.zeros(FILTERS, np.float32)

    def add(self, images: Array, stride: int, gradient: Array) -> None:
        _correlation(images, stride, gradient, self._firsts, self._groups, self._bias)

    def tensors(self) -> tuple[Tensor, Tensor]:
        lines = np.empty((3, self._width, FILTERS), np.float32)
        lines[:, self._firsts[:, None] + np.arange(ROWS)] = self._groups
        filters = lines.reshape(3, 3, -1, FILTERS).transpose(3, 2, 0, 1)
        return torch.from_numpy(filters), torch.from_numpy(self._bias)


@leaf
def _mix_frames(stacks: Array, mixing: Array, out: Array) -> None:
    side = stacks.shape[-1]
    for n in range(len(stacks)):
        for colour in range(3):
            old, middle, new = stacks[n, colour], stacks[n, colour + 3], stacks[n, colour + 6]
            offset = mixing[2, 2] * np.float32(new.sum() / side**2)
            for y in range(side):
                for x in range(side):
                    a, b, c = np.float32(old[y, x]), np.float32(middle[y, x]), np.float32(new[y, x])
                    out[n, y, x, colour] = mixing[0, 0] * a + mixing[1, 0] * b
                    out[n, y, x, colour + 3] = mixing[1, 1] * b + mixing[2, 1] * c
                    out[n, y, x, colour + 6] = mixing[2, 2] * c - offset


@inlined
def _add_products(
    sums: Any, numbers: Array, start: int, step: int, gap: int, lanes: Array, at: int, count: int
) -> Any:
    """Add `count` rows of `lanes`, each times `ROWS` numbers that lie `gap` apart."""
    a, b, c, d, e = sums
    for k in range(count):
        row = load(lanes, at + k * FILTERS, FILTERS)
        first = np.uint64(start + k * step)  # unsigned, so that numba does not wrap it around
        a = multiply_add(row, numbers[first], a)
        b = multiply_add(row, numbers[first + np.uint64(gap)], b)
        c = multiply_add(row, numbers[first + np.uint64(2 * gap)], c)
        d = multiply_add(row, numbers[first + np.uint64(3 * gap)], d)
        e = multiply_add(row, numbers[first + np.uint64(4 * gap)], e)
    return a, b, c, d, e


@leaf
def _convolution(
    images: Array,
    stride: int,
    filters: Array,
    bias: Array,
    floor: Any,
    gate: Array,
    out: Array,
    border: int,
) -> None:
    """3x3 and channels-last. If there is a `gate`, the result is 0 where that is not positive."""
    count, size, _, inputs = images.shape
    numbers, wide, width = images.reshape(-1), out.shape[1], 3 * inputs
    side, first = wide - 2 * border, load(bias, 0, FILTERS)
    for n in range(count):
        for y in range(side):
            for group in range(0, side, ROWS):
                x, sums = min(group, side - ROWS), (first, first, first, first, first)
                for line in range(3):
                    start = ((n * size + stride * y + line) * size + stride * x) * inputs
                    at = line * width * FILTERS
                    sums = _add_products(
                        sums, numbers, start, 1, stride * inputs, filters, at, width
                    )
                for k, total in enumerate(sums):
                    if len(gate):
                        opened = load(gate, ((n * side + y) * side + x + k) * FILTERS, FILTERS)
                        total = where(opened > _ZERO, total, _ZERO)
                    pixel = (n * wide + y + border) * wide + x + k + border
                    store(out, pixel * FILTERS, max(total, floor))


@leaf
def _correlation(
    images: Array, stride: int, gradient: Array, firsts: Array, groups: Array, bias: Array
) -> None:
    """Add the filters' gradient to `groups`, and the bias's to `bias`."""
    count, size, _, inputs = images.shape
    numbers, wide, zero = images.reshape(-1), gradient.shape[1], load(_NO_BIAS, 0, FILTERS)
    side = wide - 2 * _BORDER
    for n in range(count):
        corner = ((n * wide + _BORDER) * wide + _BORDER) * FILTERS
        for line in range(3):
            for group in range(len(firsts)):
                sums = zero, zero, zero, zero, zero
                for y in range(side):
                    start = (n * size + stride * y + line) * size * inputs + firsts[group]
                    at = corner + y * wide * FILTERS
                    sums = _add_products(
                        sums, numbers, start, stride * inputs, 1, gradient, at, side
                    )
                for k, total in enumerate(sums):
                    at = ((line * len(firsts) + group) * ROWS + k) * FILTERS
                    store(groups, at, load(groups, at, FILTERS) + total)
        total = zero
        for pixel in range(n * wide * wide, (n + 1) * wide * wide):
            total += load(gradient, pixel * FILTERS, FILTERS)
        store(bias, 0, load(bias, 0, FILTERS) + total)
