"""Each texture's mipmaps: a pyramid of ever smaller images, filtered in eight bits as Mesa does.

A texel is a pixel of a texture. Mesa is the software OpenGL whose output this imitates. `Lanes` are
several numbers that are computed at once: see `vigen.lanes`.
"""

from typing import Any, NamedTuple

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, kernel
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.engine import mujoco

Channels = tuple[Lanes, Lanes, Lanes]  # red, green and blue, from 0 to 255
LEVELS = 16  # in a pyramid; level 0 is the full image, and each is half as wide as the last
# `start` is each level's place in `Mipmaps.texels`. The size is that of one face at level 0.
# `black` marks a texture that is all black, which need not be sampled.
PYRAMID = np.dtype(
    [("start", "i8", LEVELS), ("width", "i4"), ("height", "i4"), ("faces", "i4"), ("black", "?")],
    align=True,
)
_SRGB_TO_LINEAR = np.array(
    [round(v / 12.92 if v <= 10 else 255 * ((v / 255 + 0.055) / 1.055) ** 2.4) for v in range(256)],
    np.uint8,
)


class Mipmaps(NamedTuple):
    """The pyramids of all of a model's textures, in one array of texels."""

    texels: np.ndarray  # an int32 each: red, green and blue from its lowest byte up
    pyramids: np.ndarray  # a `PYRAMID` for each texture; its 1x1 level repeats to the end


class TextureStore:
    """A model's mipmaps. Each texture's pyramid is built when that texture is first drawn."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        # A pyramid is under twice its base. Pages that are never written cost no memory.
        room = 2 * model.tex_width.astype(np.int64) * model.tex_height + 6 * LEVELS + WIDTH
        self._starts = np.concatenate([[0], np.cumsum(room)])
        self.mipmaps = Mipmaps(np.zeros(self._starts[-1], np.int32), np.zeros(model.ntex, PYRAMID))
        self._ready = np.zeros(model.ntex + 1, bool)
        self._ready[-1] = True  # the id -1 means no texture, which needs no pyramid
        self.changes = 0  # pyramids built so far

    def invalidate(self, texture: int) -> None:
        """Have a texture's pyramid rebuilt from the model before it is next drawn."""
        self._ready[texture] = False

    def prepare(self, textures: np.ndarray) -> None:
        """Build the pyramid of each of these texture ids, unless it is up to date."""
        for texture in set(textures[~self._ready[textures]].tolist()):
            faces = self._faces(texture)
            pyramid = self.mipmaps.pyramids[texture]
            pyramid["faces"], pyramid["height"], pyramid["width"], _ = faces.shape
            pyramid["black"] = not faces.max()
            _build(faces, self._starts[texture], pyramid["start"], self.mipmaps.texels)
            self._ready[texture] = True
            self.changes += 1

    def _faces(self, texture: int) -> np.ndarray:
        """Return a texture's images as (face, row, column, RGB).

        A 2D texture has one face. A cube map has six, or one that serves for all.
        """
        model = self._model
        width, height = model.tex_width[texture], model.tex_height[texture]
        channels, start = model.tex_nchannel[texture], model.tex_adr[texture]
        data = model.tex_data[start : start + width * height * channels]
        flat = model.tex_type[texture] == mujoco.mjtTexture.mjTEXTURE_2D
        if flat and model.tex_colorspace[texture] == mujoco.mjtColorSpace.mjCOLORSPACE_SRGB:
            data = _SRGB_TO_LINEAR[data]  # MuJoCo does not decode cube maps
        faces = data.reshape(-1, height if flat else width, width, channels)
        return np.ascontiguousarray(faces[..., :3])


@kernel
def _build(faces: np.ndarray, start: int, starts: np.ndarray, texels: np.ndarray) -> None:
    """Write a pyramid into `texels` from `start` on, and each level's place into `starts`.

    Each level is a bilinear resampling of the one before. Where that one's sides are even, this is
    the mean of four texels.
    """
    count, height, width, _ = faces.shape
    rgb = faces.reshape(-1, 3)
    for k in range(len(rgb)):
        texels[start + k] = rgb[k, 0] | rgb[k, 1] << 8 | rgb[k, 2] << 16
    starts[0] = start
    for level in range(1, LEVELS):
        starts[level] = at = starts[level - 1] + count * height * width
        rows, columns = max(height // 2, 1), max(width // 2, 1)
        for face in range(count):
            # The start, width and height of this face in the level before.
            image = starts[level - 1] + face * height * width, width, height
            for row in range(rows):
                if height % 2 == width % 2 == 0:  # the same result, several times faster
                    _halve(texels, image[0] + 2 * row * width, width, at)
                    at += columns
                    continue
                v = lanes.cast((row + 0.5) / rows, np.float64)
                for column in range(0, columns, WIDTH):  # the next row overwrites any excess
                    u = (lanes.numbers(WIDTH) + column + 0.5) / columns
                    red, green, blue = bilinear(texels, *image, u, v, False)
                    lanes.store(texels, at + column, red | green << 8 | blue << 16)
                at += columns
        height, width = rows, columns


@inlined
def _halve(texels: np.ndarray, start: int, width: int, target: int) -> None:
    """Average the two rows at `start` into one of half the width, at `target`."""
    low, high = texels[start : start + width], texels[start + width : start + 2 * width]
    out = texels[target : target + width // 2]
    for x in range(len(out)):
        out[x] = _mean(_mean(low[2 * x], low[2 * x + 1]), _mean(high[2 * x], high[2 * x + 1]))


@inlined
def _mean(a: Any, b: Any) -> Any:
    """Return the mean of two texels, channel by channel and rounded up, without unpacking them."""
    return (a | b) - (((a ^ b) & 0xFEFEFE) >> 1)


@inlined
def bilinear(
    texels: np.ndarray, start: Any, width: Any, height: Any, u: Lanes, v: Lanes, repeat: bool
) -> Channels:
    """Return the blend of the four texels about (u, v), in the image that begins at `start`.

    The image spans 0 to 1. Beyond that it repeats, or else its edge texels are extended.
    """
    x0, x1, fx = _neighbours(u, width, repeat)
    y0, y1, fy = _neighbours(v, height, repeat)
    low, high = lanes.cast(y0 * width, np.int64) + start, lanes.cast(y1 * width, np.int64) + start
    prefetch_rows(texels, low + x0, lanes.cast(width, np.int32))
    below = lerp(fetch(texels, low + x0), fetch(texels, low + x1), fx)
    return lerp(below, lerp(fetch(texels, high + x0), fetch(texels, high + x1), fx), fy)


@inlined
def prefetch_rows(texels: np.ndarray, at: Lanes, width: Lanes) -> None:
    """Load the texels above and below these into the CPU's cache, for the next row of pixels."""
    for rows in (-2, -1, 2, 3):
        lanes.prefetch(texels, at[0] + rows * width[0])
        lanes.prefetch(texels, at[WIDTH - 1] + rows * width[WIDTH - 1])


@inlined
def fetch(texels: np.ndarray, at: Lanes) -> Channels:
    """Return the texels at the given places, unpacked into channels."""
    words = lanes.gather(texels, 0, at)
    return words & 255, words >> 8 & 255, words >> 16


@inlined
def lerp(a: Channels, b: Channels, weight: Lanes) -> Channels:
    """Blend two colours in integers. `weight` is the share of `b`, in 256ths."""
    return (
        a[0] + (((b[0] - a[0]) * weight + 128) >> 8),
        a[1] + (((b[1] - a[1]) * weight + 128) >> 8),
        a[2] + (((b[2] - a[2]) * weight + 128) >> 8),
    )


@inlined
def _neighbours(coordinate: Lanes, size: Any, repeat: bool) -> tuple[Lanes, Lanes, Lanes]:
    """Return the two texels about a coordinate, and the second one's weight in 256ths."""
    if repeat:
        coordinate -= np.floor(coordinate)
    coordinate = min(max(0.0, coordinate), 1.0)  # also catches the NaN of a triangle seen edge-on
    fixed = lanes.cast(coordinate * size * 256 + 0.5, np.int32) - 128
    first, second = fixed >> 8, (fixed >> 8) + 1
    # Past an edge, take the opposite edge if the image repeats, and the same edge if not. The
    # products choose between 0 and size - 1 without a branch.
    first = lanes.where(first < 0, (size - 1) * int(repeat), first)
    second = lanes.where(second == size, (size - 1) * int(not repeat), second)
    return first, second, fixed & 255
