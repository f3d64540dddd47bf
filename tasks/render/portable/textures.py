"""Each texture's pyramid of ever smaller images, filtered in eight bits as Mesa does."""

import math
from typing import NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined, kernel
from vigen.tasks.engine import mujoco

LEVELS = 16
LEVEL = np.dtype([("start", "i8"), ("width", "i4"), ("height", "i4"), ("face_stride", "i8")])
_SRGB_TO_LINEAR = np.array(
    [round(v / 12.92 if v <= 10 else 255 * ((v / 255 + 0.055) / 1.055) ** 2.4) for v in range(256)],
    np.uint8,
)


class Mipmaps(NamedTuple):
    texels: np.ndarray  # (texel, RGB)
    levels: np.ndarray  # (texture, level); the 1x1 level repeats to the end


class TextureStore:
    """Builds a texture's pyramid when it is first drawn."""

    def __init__(self, model: mujoco.MjModel) -> None:
        self._model = model
        # A pyramid is under twice its base. Pages that are never written cost no memory.
        room = 2 * model.tex_width.astype(np.int64) * model.tex_height + 6 * LEVELS
        self._starts = np.concatenate([[0], np.cumsum(room)])
        self.mipmaps = Mipmaps(
            np.zeros((self._starts[-1], 3), np.uint8), np.zeros((model.ntex, LEVELS), LEVEL)
        )
        self._ready = np.zeros(model.ntex + 1, bool)
        self._ready[-1] = True  # texture -1 is none

    def invalidate(self, texture: int) -> None:
        self._ready[texture] = False

    def prepare(self, textures: np.ndarray) -> None:
        for texture in set(textures[~self._ready[textures]].tolist()):
            faces, start = self._faces(texture), self._starts[texture]
            for level in range(LEVELS):
                count, height, width, _ = faces.shape
                stride = height * width if count > 1 else 0
                self.mipmaps.levels[texture, level] = start, width, height, stride
                self.mipmaps.texels[start : start + count * height * width] = faces.reshape(-1, 3)
                start += count * height * width
                faces = _halved(faces)
            self._ready[texture] = True

    def _faces(self, texture: int) -> np.ndarray:
        """(face, row, column, RGB). A cube map has six faces, or one that serves for all."""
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
def _halved(faces: np.ndarray) -> np.ndarray:
    """Bilinear, which is the mean of four texels where the size is even."""
    count, height, width, _ = faces.shape
    half = np.empty((count, max(height // 2, 1), max(width // 2, 1), 3), np.uint8)
    for face in range(count):
        for row in range(half.shape[1]):
            y0, y1, fy = neighbours((row + 0.5) / half.shape[1], height, False)
            for column in range(half.shape[2]):
                x0, x1, fx = neighbours((column + 0.5) / half.shape[2], width, False)
                for c in range(3):
                    low = lerp(faces[face, y0, x0, c], faces[face, y0, x1, c], fx)
                    high = lerp(faces[face, y1, x0, c], faces[face, y1, x1, c], fx)
                    half[face, row, column, c] = lerp(low, high, fy)
    return half


@inlined
def neighbours(coordinate: float, size: int, repeat: bool) -> tuple[int, int, int]:
    """The two texels about a coordinate, and the second one's weight in 256ths."""
    if repeat:
        coordinate -= math.floor(coordinate)
    if not 0 <= coordinate <= 1:  # also catches the NaN of a triangle seen edge-on
        coordinate = 1.0 if coordinate > 1 else 0.0
    fixed = int(coordinate * size * 256 + 0.5) - 128
    first, second = fixed >> 8, (fixed >> 8) + 1
    if first < 0:
        first = size - 1 if repeat else 0
    if second == size:
        second = 0 if repeat else size - 1
    return first, second, fixed & 255


@inlined
def lerp(a: int, b: int, weight: int) -> int:
    first, second = int(np.int64(a)), int(np.int64(b))
    return first + (((second - first) * weight + 128) >> 8)
