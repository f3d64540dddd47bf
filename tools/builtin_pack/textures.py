"""Generated stand-ins for the paper's 40 photographed textures.

Each has about the mean colour, contrast and scale of detail of the photograph of its number, so
that a level is about as hard with either pack: 1-5 are plain, 6-25 patterned and 26-40 busy.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw
from scipy import ndimage, spatial

SIDE = 512
Random = np.random.Generator
# A painter takes a generator and a palette, (colour, RGB). It returns an image, (SIDE, SIDE, RGB).
# Colours run from 0 to 255.
Painter = Callable[[Random, np.ndarray], np.ndarray]
_Y, _X = np.mgrid[:SIDE, :SIDE] / SIDE


def parse_palette(colors: str) -> np.ndarray:
    return np.array([ImageColor.getrgb(color) for color in colors.split()], float)


def noise(random: Random, cycles: float, slope: float = 1.2, stretch: float = 1) -> np.ndarray:
    """Return tileable noise of unit variance, whose spectrum falls as 1/f**slope above `cycles`.

    It is (SIDE, SIDE). `cycles` is a frequency, in cycles across the image. A `stretch` above 1
    draws the features out vertically, and one below 1 horizontally.
    """
    fy, fx = np.meshgrid(*[np.fft.fftfreq(SIDE, 1 / SIDE)] * 2, indexing="ij")
    amplitude = (cycles**2 + fx**2 + (stretch * fy) ** 2) ** (-slope / 2)
    field = np.fft.ifft2(np.fft.fft2(random.normal(size=(SIDE, SIDE))) * amplitude).real
    return (field - field.mean()) / field.std()


def ramp(values: np.ndarray, palette: np.ndarray) -> np.ndarray:
    """Map values of about unit variance to colours along the palette."""
    stops = np.linspace(-1.7, 1.7, len(palette))
    return np.stack([np.interp(values, stops, channel) for channel in palette.T], axis=-1)


def roughened(random: Random, image: np.ndarray, amount: float, stretch: float = 1) -> np.ndarray:
    """Return the image with its brightness varied by noise, by about the share `amount`."""
    return image * (1 + amount * noise(random, 6, 1.1, stretch))[..., None]


def warped(random: Random, image: np.ndarray, pixels: float, cycles: float) -> np.ndarray:
    """Return the image displaced by smooth noise of about `pixels` pixels."""
    where = [SIDE * axis + pixels * noise(random, cycles, 3.5) for axis in (_Y, _X)]
    channels = np.moveaxis(np.atleast_3d(image), -1, 0)
    return np.dstack([ndimage.map_coordinates(c, where, order=1, mode="mirror") for c in channels])


def grain(cycles: float, stretch: float = 1, swirl: float = 0) -> Painter:
    """Paint cloth, plaster, wood and fur: `noise`, which is then warped by `swirl` pixels."""
    return lambda random, palette: warped(
        random, ramp(noise(random, cycles, 1.4, stretch), palette), swirl, 5
    )


def masonry(columns: int, rows: int, offset: float = 0, joint: float = 0.005) -> Painter:
    """Paint planks, bricks and tiles. The palette's first colour is the joints'.

    Each row is shifted by `offset` bricks from the last. `joint` is half a joint's width, as a
    share of the image's side.
    """

    def paint(random: Random, palette: np.ndarray) -> np.ndarray:
        row, down = np.divmod(_Y * rows, 1)
        column, across = np.divmod((_X * columns + offset * row) % columns, 1)
        shades = random.normal(size=(rows, columns))[row.astype(int), column.astype(int)]
        image = roughened(random, ramp(shades, palette[1:]), 0.13, max(columns / rows, 1))
        image[(down < 2 * joint * rows) | (across < 2 * joint * columns)] = palette[0]
        return warped(random, image, 1, 12)

    return paint


def cells(count: int, gap: float, swirl: float = 2) -> Painter:
    """Paint pebbles, cracks and caustics. The palette's first colour is the gaps'."""

    def paint(random: Random, palette: np.ndarray) -> np.ndarray:
        tree = spatial.KDTree(random.uniform(size=(count, 2)), boxsize=1)
        distances, nearest = tree.query(np.dstack([_Y, _X]), k=2)
        inside = np.tanh(np.diff(distances) * count**0.5 / gap)
        stones = roughened(
            random, ramp(random.normal(size=count)[nearest[..., 0]], palette[1:]), 0.1
        )
        return warped(random, palette[0] + inside * (stones - palette[0]), swirl, 6)

    return paint


def leaves(count: int, radius: float, length: float = 1, swirl: float = 0) -> Painter:
    """Paint overlapping shapes of many sizes: confetti, logs, splashes and brush strokes.

    They are ellipses, `length` times as long as wide. `radius` is a share of the image's side. The
    palette's first colour is the background's.
    """

    def paint(random: Random, palette: np.ndarray) -> np.ndarray:
        canvas = Image.new("RGB", (SIDE, SIDE), tuple(palette[0].astype(int)))
        pen = ImageDraw.Draw(canvas)
        angles = np.linspace(0, 2 * np.pi, 24)
        outline = np.cos(angles) * length + 1j * np.sin(angles)
        for size in sorted(radius * SIDE * random.lognormal(0, 0.45, count), reverse=True):
            turn = np.exp(1j * random.uniform(0, np.pi))
            points = complex(*random.uniform(0, SIDE, 2)) + size * turn * outline
            color = random.choice(palette[1:]) * random.uniform(0.75, 1.1)
            fill, edge = (tuple(np.minimum(color * k, 255).astype(int)) for k in (1, 0.6))
            pen.polygon([(p.real, p.imag) for p in points], fill, edge)
        return warped(random, roughened(random, np.asarray(canvas, float), 0.1), swirl, 4)

    return paint


def marble(bands: float, swirl: float = 30) -> Painter:
    """Paint marbling: contour bands of a field that has been stirred twice."""

    def paint(random: Random, palette: np.ndarray) -> np.ndarray:
        field = warped(random, warped(random, noise(random, 2, 2.6), swirl, 2), swirl / 4, 6)
        return ramp(1.9 * (2 * abs(field[..., 0] * bands % 2 - 1) - 1), palette)

    return paint


# The painter and the palette of textures 1 to 40.
RECIPES: list[tuple[Painter, str]] = [
    (grain(60), "#1c5fa5 #3781c2 #62a5dc"),
    (grain(20, 12, 4), "#151212 #352f2c #5e5046"),
    (grain(30), "#a05252 #be6d6d #dc8c8a"),
    (cells(40, 0.03), "#38363a #737174 #9d9a9c"),
    (grain(4, 0.15), "#3b7072 #568283 #7a9290"),
    (masonry(7, 1), "#40342c #8a7462 #b09c8a #c8c2ba"),
    (masonry(10, 1), "#1d3448 #4a7ea2 #6592ae #9aa8b4"),
    (cells(45, 0.07, 10), "#f4dce2 #84305e #9c5078"),
    (grain(12, 0.6, 6), "#aed0c2 #c8ded3 #e6f0e4"),
    (grain(25, 0.2, 4), "#e08c4c #edaa75 #f8d0aa"),
    (masonry(3, 9, 0.5, 0.008), "#a59c90 #b87058 #d49a7e #e0b49c"),
    (leaves(220, 0.055), "#222222 #4a3488 #9cc428 #dcdce0 #343434 #5c44a0"),
    (masonry(2, 3, 0.5, 0.003), "#68705c #1c281c #364230"),
    (masonry(3, 3, 0.4, 0.002), "#70808c #284458 #a0b8c4 #d4e0e4"),
    (leaves(14, 0.03), "#f3b5b1 #fffbe8 #fff0b0"),
    (leaves(420, 0.007, 4), "#596571 #2a3038 #a8b4c0"),
    (cells(260, 0.22), "#14181c #4c68a0 #8498b0 #a0a890 #e0d050"),
    (cells(380, 0.35), "#100810 #704058 #a07880 #7870a8 #f0d8d0"),
    (cells(70, 0.12), "#14121a #585068 #907c88 #c0a8a8"),
    (cells(330, 0.2), "#181410 #807058 #b09878 #d0c8c0"),
    (masonry(11, 14, 0.5, 0.003), "#706c6c #6c8488 #a88c8c #b0b0ac #c8d4cc"),
    (masonry(9, 9, 0, 0.012), "#8c7c6c #141210 #3c3630"),
    (leaves(160, 0.06, 1.4), "#201408 #4c3018 #80582c #a07844"),
    (leaves(75, 0.05), "#1c1008 #b07c48 #c08c54 #906038"),
    (masonry(10, 10, 0, 0.003), "#281c18 #302424 #a04c24 #907060 #c8b0a0"),
    (leaves(1500, 0.007), "#281e04 #c89c20 #f8e078 #80600c #c0c8d0"),
    (grain(45, 5, 22), "#6c5030 #b8986c #e8d4b0"),
    (grain(9, 7, 3), "#8c10a8 #b840cc #a070e4 #98b0f8"),
    (marble(1.3), "#b088c0 #e8a8d0 #f4dce8 #d0c8f0"),
    (marble(1.0), "#0c0a08 #241c14 #c06838 #302820 #90a8ac"),
    (leaves(1500, 0.018, 2.5, 14), "#404850 #c06080 #5080b8 #78a070 #d8c090 #806098"),
    (marble(0.6, 20), "#080810 #20b8d0 #101020 #6028c8 #e0b8f0"),
    (marble(0.5), "#242c34 #506068 #78888c #dcc4c0 #d8bcb8"),
    (leaves(260, 0.035, 3, 9), "#a02020 #e81810 #f8b010 #e0e0f8 #f0e8f0 #381438 #c84088"),
    (leaves(600, 0.011, 1, 3), "#101414 #e89888 #68b0a8 #e8e0e4 #c86870"),
    (marble(0.9), "#103c4c #2c7c90 #88b0b4 #e0d0c0 #b06848"),
    (leaves(650, 0.012, 6, 12), "#d8dcd0 #101410 #e8ece0 #287068 #b8c828 #c84820 #182818"),
    (leaves(130, 0.05, 3, 7), "#e8a010 #f8c808 #e83810 #107868 #281408 #f0e0b0"),
    (leaves(240, 0.05, 1.8, 12), "#402040 #d04810 #1050a0 #a01868 #186050 #e09010 #281830"),
    (leaves(60, 0.08, 2.5, 8), "#e86058 #f84068 #f89040 #208888 #484070 #e87880"),
]


@cache
def texture(number: int) -> np.ndarray:
    """Return texture 1 to 40, as RGB bytes."""
    painter, colors = RECIPES[number - 1]
    image = painter(np.random.default_rng(number), parse_palette(colors))
    return image.clip(0, 255).astype(np.uint8)
