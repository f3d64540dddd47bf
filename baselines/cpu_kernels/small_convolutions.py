"""These kernels compute the small profile's convolutions and gradients. Only rounding changes.

With so few filters, torch spends more time arranging the data than multiplying it.

`encoders._convolve` calls `convolve` when it trains on a CPU. Images and feature maps are
channels-last, (observations, y, x, channels), and a line is one row of a 3x3 filter. A `floor` is
the lower limit of a layer's output: 0 for a ReLU, or else minus infinity.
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
_CHUNK = 4  # observations that go through all layers while they are in the cache
_BORDER = 2  # zeros around an output's gradient, which make the input's gradient a convolution
_ZERO = np.float32(0)
_NO_FLOOR = np.float32(-np.inf)
_NO_BIAS = np.zeros(FILTERS, np.float32)
_NO_GATE = np.zeros((0, 0, 0, FILTERS), np.float32)
Array = np.ndarray


def can_convolve(layers: nn.Module, pixels: Tensor) -> bool:
    """Tell whether `convolve` can stand in for these layers on these pixels.

    The kernels use one thread, check no bounds, and know nothing of a method's own changes.
    """
    modules = list(layers.children())
    _, planes, height, width = pixels.shape
    # The outputs, inputs and stride of each convolution.
    expected = [(FILTERS, 9, 2)] + [(FILTERS, FILTERS, 1)] * (len(modules[::2]) - 1)
    return (
        torch.get_num_threads() == 1
        and not torch.is_autocast_enabled("cpu")
        and pixels.dtype in (torch.float32, torch.uint8)
        and not pixels.requires_grad
        and (planes, height) == (9, width)
        and (width - 1) // 2 - 2 * (len(expected) - 1) >= ROWS  # the last layer's side
        and all(map(_is_plain_convolution, modules[::2], expected))
        and all(type(module) is nn.ReLU for module in modules[1::2])
        and not any(m._forward_hooks or m._forward_pre_hooks for m in layers.modules())
    )


def _is_plain_convolution(layer: nn.Module, expected: tuple[int, int, int]) -> bool:
    outputs, inputs, stride = expected
    return (
        type(layer) is nn.Conv2d
        and layer.weight.shape == (outputs, inputs, 3, 3)
        and (layer.stride, layer.padding, layer.dilation) == ((stride, stride), (0, 0), (1, 1))
        and layer.bias is not None
    )


def convolve(layers: nn.Module, pixels: Tensor, mixing: Array) -> Tensor:
    """Return the flat output of `layers`, with gradients for their weights alone.

    The frames are first mixed as in `encoders._mix_frames`. `mixing` is (frame in, frame out).
    """
    rectified = isinstance(list(layers.children())[-1], nn.ReLU)
    keep_maps = torch.is_grad_enabled()
    stacks = pixels.contiguous().numpy()
    return _Convolve.apply(stacks, mixing, rectified, keep_maps, *layers.parameters())


def _by_line(filters: Tensor) -> Array:
    """Return the filters as (lines, columns x inputs, outputs), to match a channels-last image."""
    return filters.detach().permute(2, 3, 1, 0).flatten(1, 2).contiguous().numpy()


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, stacks: Array, mixing: Array, rectified: bool, keep_maps: bool, *weights: Tensor
    ) -> Tensor:
        filters = [_by_line(weight) for weight in weights[::2]]
        biases = [bias.detach().numpy() for bias in weights[1::2]]
        layers = list(zip(filters, biases, strict=True))
        sides = [(stacks.shape[-1] - 1) // 2 - 2 * k for k in range(len(layers))]
        features = np.empty((len(stacks), FILTERS, sides[-1], sides[-1]), np.float32)
        ctx.stacks = stacks
        ctx.mixing = mixing
        ctx.rectified = rectified
        ctx.maps = []  # for each chunk, the output of every layer
        ctx.save_for_backward(*weights)
        for start in range(0, len(stacks), _CHUNK):
            maps = [_mix_stacks(stacks[start : start + _CHUNK], mixing)]
            for k, (layer, side) in enumerate(zip(layers, sides, strict=True)):
                floor = _ZERO if rectified or k + 1 < len(layers) else _NO_FLOOR
                maps.append(np.empty((len(maps[0]), side, side, FILTERS), np.float32))
                _convolution(maps[k], _stride_of(k), *layer, floor, _NO_GATE, maps[-1], 0)
            features[start : start + _CHUNK] = maps[-1].transpose(0, 3, 1, 2)
            if keep_maps:
                ctx.maps.append(maps[1:])
        return torch.from_numpy(features.reshape(len(stacks), -1))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, flat: Tensor) -> tuple[Tensor | None, ...]:
        filters = ctx.saved_tensors[::2]
        inside = slice(_BORDER, -_BORDER)
        # An input's gradient is the convolution of the output's with these.
        turned = [_by_line(each.flip(2, 3).transpose(0, 1)) for each in filters]
        totals = [_WeightGradients(each.shape[1]) for each in filters]
        for start, outputs in zip(range(0, len(flat), _CHUNK), ctx.maps, strict=True):
            maps = [_mix_stacks(ctx.stacks[start : start + _CHUNK], ctx.mixing), *outputs]
            count, side = maps[-1].shape[:2]
            given = flat[start : start + _CHUNK].numpy().reshape(count, FILTERS, side, side)
            gradient = _bordered_zeros(count, side)
            passed = maps[-1] > 0 if ctx.rectified else 1  # where a last ReLU lets gradients pass
            np.multiply(given.transpose(0, 2, 3, 1), passed, out=gradient[:, inside, inside])
            for k in reversed(range(len(filters))):
                totals[k].add(maps[k], _stride_of(k), gradient)
                if k > 0:  # the pixels need no gradient
                    later = gradient
                    gradient = _bordered_zeros(count, maps[k].shape[1])
                    _convolution(
                        later, 1, turned[k], _NO_BIAS, _NO_FLOOR, maps[k], gradient, _BORDER
                    )
        weight_gradients = [tensor for total in totals for tensor in total.tensors()]
        return None, None, None, None, *weight_gradients  # one for each argument of `forward`


def _stride_of(layer: int) -> int:
    return 2 if layer == 0 else 1


def _mix_stacks(stacks: Array, mixing: Array) -> Array:
    """Return channels-first stacks as channels-last images, with their frames mixed."""
    images = np.empty((len(stacks), *stacks.shape[2:], stacks.shape[1]), np.float32)
    _mix_frames(stacks, mixing, images)
    return images


def _bordered_zeros(count: int, side: int) -> Array:
    return np.zeros((count, side + 2 * _BORDER, side + 2 * _BORDER, FILTERS), np.float32)


class _WeightGradients:
    """This class sums the gradients of one layer's filters and bias over observations."""

    def __init__(self, inputs: int) -> None:
        self._width = 3 * inputs
        # A line's weights are summed `ROWS` at a time, and `_firsts` has the index at which each
        # such group begins. The last group overlaps the one before it.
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
    """Return `sums` plus `count` rows of `lanes`, each times `ROWS` numbers that lie `gap` apart.

    The rows have `FILTERS` values and begin at the flat index `at`. The numbers for row k begin at
    `start + k * step`.
    """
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
    """Apply a 3x3 convolution to channels-last images, and write it inside `out`'s border.

    Unless `gate` is empty, the result is 0 where that is not positive. This is a ReLU's gradient.
    """
    count, size, _, inputs = images.shape
    numbers = images.reshape(-1)
    wide = out.shape[1]  # with the border
    side = wide - 2 * border
    width = 3 * inputs  # numbers under one line of a filter
    first = load(bias, 0, FILTERS)
    for n in range(count):
        for y in range(side):
            for group in range(0, side, ROWS):
                x = min(group, side - ROWS)  # the last group overlaps the one before it
                sums = first, first, first, first, first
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
    numbers = images.reshape(-1)
    zero = load(_NO_BIAS, 0, FILTERS)
    wide = gradient.shape[1]  # with the border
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
