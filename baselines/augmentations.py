"""These functions augment batches of frame stacks, shaped (batch, 3 x frames, height, width).

Values are 0 to 255. Each stack gets draws of its own, which its frames share. Draws come from a
NumPy generator, so they are the same on every device. No function changes its input, and none
uses an image or a colour of any test level.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vigen.baselines.devices import to_device

_BIN_BITS = 4  # low bits that `random_keying` drops from each channel, to group similar colours
_BINS = 256 >> _BIN_BITS  # for each channel


def random_shift(stacks: Tensor, random: np.random.Generator, most: int = 4) -> Tensor:
    """Move each stack by up to `most` pixels each way, repeating its edge (DrQ)."""
    count, channels, height, width = stacks.shape
    offsets = random.integers(2 * most + 1, size=(count, 2)) - most
    rows = (offsets[:, :1] + np.arange(height)).clip(0, height - 1)
    columns = (offsets[:, 1:] + np.arange(width)).clip(0, width - 1)
    # A pixel's flat index is the sum of its row's part and its column's. Both parts go to the
    # device in one copy, of shape (batch, height + width).
    lines = to_device(np.hstack([rows * width, columns]), stacks.device)
    sources = (lines[:, :height, None] + lines[:, None, height:]).view(count, 1, -1)
    return stacks.flatten(2).gather(2, sources.expand(-1, channels, -1)).view(stacks.shape)


def random_rotation(stacks: Tensor, random: np.random.Generator) -> Tensor:
    """Turn all stacks by one angle, repeating their edges (SADA)."""
    angle = random.uniform(-np.pi, np.pi)
    turn = np.array([[[np.cos(angle), -np.sin(angle), 0], [np.sin(angle), np.cos(angle), 0]]])
    grid = functional.affine_grid(
        _tensor_like(stacks, turn), [1, *stacks.shape[1:]], align_corners=False
    )
    sources = grid.expand(len(stacks), -1, -1, -1)
    return functional.grid_sample(stacks, sources, padding_mode="border", align_corners=False)


def random_colours(stacks: Tensor, random: np.random.Generator, spread: float = 0.35) -> Tensor:
    """Mix the three channels by a matrix near the identity, and add a tint."""
    count = len(stacks)
    strength = spread * random.uniform(0.2, 1, (count, 1, 1, 1))
    mixing = np.eye(3) + strength * random.normal(size=(count, 1, 3, 3))
    tint = 110 * strength * random.normal(size=(count, 1, 3, 1))
    offset = tint + 100 * (1 - mixing.sum(axis=-1, keepdims=True))  # a mid grey gets only the tint
    # (batch, frames, 3, pixels), so that a stack's one matrix multiplies each of its frames.
    frames = _split_frames(stacks).float().flatten(3)
    mixed = (_tensor_like(frames, mixing) @ frames).add_(_tensor_like(frames, offset))
    return mixed.clamp_(0, 255).view(stacks.shape)


def random_convolution(stacks: Tensor, random: np.random.Generator) -> Tensor:
    """Pass each stack through random 3x3 filters (Lee et al., 2020)."""
    count = len(stacks)
    # (frames, batch x 3, height, width): each stack is one group of a grouped convolution.
    frames = _split_frames(stacks).transpose(0, 1).flatten(1, 2) / 255 - 0.5
    filters = _tensor_like(frames, random.normal(size=(3 * count, 3, 3, 3)))
    filtered = torch.conv2d(functional.pad(frames, (1,) * 4, "replicate"), filters, groups=count)
    return filtered.sigmoid_().mul_(255).unflatten(1, (count, 3)).transpose(0, 1).flatten(1, 2)


def random_overlay(
    stacks: Tensor, images: Tensor, random: np.random.Generator, most: float = 0.5
) -> Tensor:
    """Blend each stack with its stack of `images`, whose share is up to `most` (SODA, SVEA)."""
    floats = stacks.float()
    share = _tensor_like(floats, random.uniform(0, most, (len(stacks), 1, 1, 1)))
    return floats.lerp(images.float(), share)


def random_keying(
    stacks: Tensor, images: Tensor, random: np.random.Generator, keys: int = 6
) -> Tensor:
    """Show `images` wherever the colour is near that of one of up to `keys` random pixels.

    Large plain areas are picked most often, so this mostly replaces backgrounds, with no mask.
    """
    count = len(stacks)
    red, green, blue = (_split_frames(stacks).byte() >> _BIN_BITS).short().unbind(2)
    bins = ((red * _BINS + green) * _BINS + blue).flatten(1).long()  # (batch, all pixels)
    places = random.integers(bins.shape[1], size=(count, keys))
    picked = bins.gather(1, torch.as_tensor(places, device=bins.device)).cpu().numpy()
    # Each stack has a table of all colour bins, with 1 for those that are replaced.
    keyed = np.zeros((count, _BINS, _BINS, _BINS), np.uint8)
    for table, colours in zip(keyed, picked, strict=True):
        reach = random.integers(1, 3)  # in bins, on each side of a picked colour
        for colour in colours[: random.integers(1, keys + 1)]:
            centre = np.unravel_index(colour, table.shape)
            table[tuple(slice(max(c - reach, 0), c + reach + 1) for c in centre)] = 1
    mask = torch.as_tensor(keyed, device=bins.device).flatten(1).gather(1, bins)
    mask = mask.view(count, -1, 1, *stacks.shape[-2:])
    return (_split_frames(images) * mask + _split_frames(stacks) * (1 - mask)).flatten(1, 2)


class Patterns:
    """This class holds generated pictures of clouds, stripes and boxes, to draw over frames."""

    _MARGIN = 32  # pixels by which a picture is larger than a frame, so that a crop can move
    _MAX_SPEED = 2.5  # pixels a frame

    def __init__(self, size: int, random: np.random.Generator, count: int = 2000) -> None:
        self._size = size
        self._pictures = [generated_picture(size + self._MARGIN, random) for _ in range(count)]

    def like(self, stacks: Tensor, random: np.random.Generator) -> Tensor:
        """Return a stack of crops for each of `stacks`. Half stand still, and half drift."""
        count = len(stacks)
        frames = stacks.shape[1] // 3
        size = self._size
        speed = random.uniform(-1, 1, (count, 1, 2)) * random.uniform(-1, 1, (count, 1, 1)).clip(0)
        path = self._MAX_SPEED * speed * np.arange(frames)[:, None]
        # The (y, x) of each crop's corner: (batch, frames, 2).
        corners = (random.uniform(0, self._MARGIN, (count, 1, 2)) + path).clip(0, self._MARGIN)
        chosen = random.integers(len(self._pictures), size=count)
        views = [
            self._pictures[picture][:, y : y + size, x : x + size]
            for picture, stack in zip(chosen, corners.astype(int), strict=True)
            for y, x in stack
        ]
        return torch.from_numpy(np.stack(views)).view(stacks.shape).to(stacks.device)


def strong_augmentation(stacks: Tensor, patterns: Patterns, random: np.random.Generator) -> Tensor:
    """Apply keying, overlay, colours and convolution in turn, each to a random part of a batch."""

    def apply(chance: float, change: Callable[[Tensor], Tensor]) -> None:
        rows = torch.as_tensor(np.flatnonzero(random.random(len(stacks)) < chance))
        if len(rows):
            rows = rows.to(stacks.device)
            stacks.index_copy_(0, rows, change(stacks.index_select(0, rows)))

    stacks = stacks.clone()
    apply(0.65, lambda part: random_keying(part, patterns.like(part, random), random))
    stacks = stacks.float()
    apply(0.3, lambda part: random_overlay(part, patterns.like(part, random), random))
    apply(0.7, lambda part: random_colours(part, random))
    apply(0.08, lambda part: random_convolution(part, random))
    return stacks


def generated_picture(size: int, random: np.random.Generator) -> np.ndarray:
    """Return a random picture of stripes, boxes and clouds, as uint8 of shape (3, size, size)."""

    def colour(spread: float) -> np.ndarray:
        return spread * (random.normal() + saturation * random.normal(size=(3, 1, 1)))

    saturation = random.uniform(0.1, 1.2)
    picture = np.full((3, size, size), 0.5, np.float32)
    picture += colour(0.17)
    y, x = np.mgrid[:size, :size].astype(np.float32) / size
    for _ in range(random.integers(4)):  # stripes
        angle = random.uniform(0, np.pi)
        waves = 30 ** random.random()
        phase = 2 * np.pi * waves * (np.cos(angle) * x + np.sin(angle) * y)
        picture += colour(0.05) * np.sin(phase)
    for _ in range(random.integers(-10, 25)):  # boxes, half of them upright
        angle = random.uniform(0, np.pi) * random.integers(2)
        dy, dx = y - random.random(), x - random.random()
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        width, height = 0.5 / 40 ** random.random(2)
        inside = (abs(cos * dx + sin * dy) < width) & (abs(cos * dy - sin * dx) < height)
        picture[:, inside] = 0.5 + colour(0.22)[:, 0]
    roughness = random.uniform(0, 0.1)
    for cells in (3, 7, 17, 40, size):  # clouds, from coarse to fine
        noise = random.normal(size=(1, 1, cells, cells))
        noise = noise + 0.5 * saturation * random.normal(size=(1, 3, cells, cells))
        cloud = functional.interpolate(torch.from_numpy(noise).float(), size, mode="bilinear")
        picture += roughness * random.uniform(0, 1.5) * cloud[0].numpy()
    return (255 * picture.clip(0, 1)).astype(np.uint8)


def _split_frames(stacks: Tensor) -> Tensor:
    """Return a view of shape (batch, frames, 3, height, width)."""
    return stacks.unflatten(1, (-1, 3))


def _tensor_like(tensor: Tensor, values: np.ndarray) -> Tensor:
    return to_device(values, tensor.device).to(tensor.dtype)
