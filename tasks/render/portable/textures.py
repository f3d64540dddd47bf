"""Mip-mapped textures: their store, and OpenGL's trilinear look-up in 2D images and cube maps."""

import math
from typing import NamedTuple

import numpy as np

from vigen.tasks.compiled import inlined, kernel
from vigen.tasks.engine import mujoco
from vigen.tasks.render.portable.vector import Vector, dot, minus, plus, scaled

_LEVELS = 16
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
        room = 2 * model.tex_width.astype(np.int64) * model.tex_height + 6 * _LEVELS
        self._starts = np.concatenate([[0], np.cumsum(room)])
        self.mipmaps = Mipmaps(
            np.zeros((self._starts[-1], 3), np.uint8), np.zeros((model.ntex, _LEVELS), LEVEL)
        )
        self._ready = np.zeros(model.ntex + 1, bool)
        self._ready[-1] = True  # texture -1 is none

    def invalidate(self, texture: int) -> None:
        self._ready[texture] = False

    def prepare(self, textures: np.ndarray) -> None:
        for texture in set(textures[~self._ready[textures]].tolist()):
            faces, start = self._faces(texture), self._starts[texture]
            for level in range(_LEVELS):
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
            y0, y1, fy = _neighbours((row + 0.5) / half.shape[1], height, False)
            for column in range(half.shape[2]):
                x0, x1, fx = _neighbours((column + 0.5) / half.shape[2], width, False)
                for c in range(3):
                    low = _lerp(faces[face, y0, x0, c], faces[face, y0, x1, c], fx)
                    high = _lerp(faces[face, y1, x0, c], faces[face, y1, x1, c], fx)
                    half[face, row, column, c] = _lerp(low, high, fy)
    return half


@inlined
def sample(
    mipmaps: Mipmaps, texture: int, cube: bool, at: Vector, block: tuple[Vector, Vector, Vector]
) -> Vector:
    """RGB from 0 to 1. `block` holds the coordinates at a pixel, to its right, and above it."""
    face, (origin, right, above) = 0, block
    if cube:
        face = _cube_face(at)
        at = plus(_on_face(_on_cube(at), face), (0.5, 0.5, 0.0))
        origin, right, above = _on_cube(origin), _on_cube(right), _on_cube(above)
    base = mipmaps.levels[texture, 0]
    area = float(base.width) ** 2, float(base.height) ** 2, float(base.width) ** 2
    footprint = max(
        dot(_squares(minus(right, origin)), area), dot(_squares(minus(above, origin)), area)
    )
    detail = 0.5 * _coarse_log2(footprint) if footprint > 1 else 0.0
    level, share = divmod(int(256 * min(detail, _LEVELS - 2)), 256)
    red, green, blue = _bilinear(mipmaps, texture, level, face, at, not cube)
    if share:
        coarse = _bilinear(mipmaps, texture, level + 1, face, at, not cube)
        red, green = _lerp(red, coarse[0], share), _lerp(green, coarse[1], share)
        blue = _lerp(blue, coarse[2], share)
    return (red * (1 / 255), green * (1 / 255), blue * (1 / 255))


@inlined
def _squares(v: Vector) -> Vector:
    return v[0] * v[0], v[1] * v[1], v[2] * v[2]


@inlined
def _on_cube(direction: Vector) -> Vector:
    """Where a direction meets a cube of side 1."""
    return scaled(direction, 0.5 / max(abs(direction[0]), abs(direction[1]), abs(direction[2])))


@inlined
def _cube_face(direction: Vector) -> int:
    """+x, -x, +y, -y, +z or -z."""
    x, y, z = abs(direction[0]), abs(direction[1]), abs(direction[2])
    if z >= x and z >= y:
        return 4 + (direction[2] < 0)
    if y >= x:
        return 2 + (direction[1] < 0)
    return 0 + (direction[0] < 0)


@inlined
def _on_face(v: Vector, face: int) -> Vector:
    """A vector in a face's own axes: right, down and outward, as OpenGL defines them."""
    sign = -1.0 if face & 1 else 1.0
    if face < 2:
        return (-sign * v[2], -v[1], sign * v[0])
    if face < 4:
        return (v[0], sign * v[2], sign * v[1])
    return (sign * v[0], -v[1], sign * v[2])


@inlined
def _coarse_log2(value: float) -> float:
    """Exact at powers of two and linear between them, as graphics drivers take it."""
    bits = np.float64(value).view(np.int64)
    return bits * 2.0**-52 - 1023


@inlined
def _bilinear(
    mipmaps: Mipmaps, texture: int, level: int, face: int, at: Vector, repeat: bool
) -> tuple[int, int, int]:
    image, texels = mipmaps.levels[texture, level], mipmaps.texels
    x0, x1, fx = _neighbours(at[0], image.width, repeat)
    y0, y1, fy = _neighbours(at[1], image.height, repeat)
    start = image.start + face * image.face_stride
    low, high = start + y0 * image.width, start + y1 * image.width
    taps = np.uint64(low + x0), np.uint64(low + x1), np.uint64(high + x0), np.uint64(high + x1)
    return (
        _filtered(texels, taps, 0, fx, fy),
        _filtered(texels, taps, 1, fx, fy),
        _filtered(texels, taps, 2, fx, fy),
    )


@inlined
def _filtered(texels: np.ndarray, taps: tuple, channel: int, fx: int, fy: int) -> int:
    low = _lerp(texels[taps[0], channel], texels[taps[1], channel], fx)
    return _lerp(low, _lerp(texels[taps[2], channel], texels[taps[3], channel], fx), fy)


@inlined
def _neighbours(coordinate: float, size: int, repeat: bool) -> tuple[int, int, int]:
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
def _lerp(a: int, b: int, weight: int) -> int:
    first, second = int(np.int64(a)), int(np.int64(b))
    return first + (((second - first) * weight + 128) >> 8)
