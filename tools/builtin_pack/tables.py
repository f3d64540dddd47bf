"""Generated stand-ins for the textures of Adroit's table and the Unitree floor.

As in the paper, the easy ones are plain materials and the hard ones are busy or loud.
"""

import numpy as np
from PIL import Image, ImageDraw

from tools.builtin_pack.textures import (
    SIDE,
    Painter,
    Random,
    cells,
    grain,
    marble,
    masonry,
    noise,
    parse_palette,
    ramp,
    roughened,
)

_STORED_SIDE = 256  # pixels; a table never covers more than 100


def skyline(count: int, width: float, height: float, horizon: float) -> Painter:
    """Paint buildings with windows, the far ones first. The palette starts with two sky colours.

    `width` and `height` are a typical building's, and `horizon` is where the farthest stand,
    measured from the top. All three are shares of the image's side.
    """

    def paint(random: Random, palette: np.ndarray) -> np.ndarray:
        sky = ramp(noise(random, 2, 2, 3), palette[:2])
        canvas = Image.fromarray(sky.astype(np.uint8))
        pen = ImageDraw.Draw(canvas)
        for foot in np.linspace(horizon, 1.1, count) * SIDE:
            wide, tall = SIDE * np.array([width, height]) * random.lognormal(0, 0.45, 2)
            left = random.uniform(-wide, SIDE)
            color = random.choice(palette[2:]) * random.uniform(0.8, 1.1)
            wall, shade, glass = (
                tuple(np.minimum(color * k, 255).astype(int))
                for k in (1, 0.55, random.choice([0.3, 0.5, 1.5]))
            )
            pen.rectangle((left, foot - tall, left + 1.25 * wide, foot), shade)
            pen.rectangle((left, foot - tall, left + wide, foot), wall)
            for x in np.arange(left + 4, left + wide - 8, 13):
                for y in np.arange(foot - tall + 6, foot - 8, 15):
                    if random.uniform() < 0.6:
                        pen.rectangle((x, y, x + 6, y + 7), glass)
        return roughened(random, np.asarray(canvas, float), 0.07)

    return paint


def quarters(random: Random, palette: np.ndarray) -> np.ndarray:
    """Paint four flat colours in a frame, which has the palette's first."""
    image = palette[1:].reshape(2, 2, 3).repeat(SIDE // 2, 0).repeat(SIDE // 2, 1)
    image[:20] = image[-20:] = image[:, :20] = image[:, -20:] = palette[0]
    return image


def seam(random: Random, palette: np.ndarray) -> np.ndarray:
    """Paint a flat colour that one winding line crosses, as on a ball."""
    y, x = np.mgrid[:SIDE, :SIDE] / SIDE
    distance = abs(y - 0.5 - 0.33 * np.cos(2 * np.pi * x)) / np.hypot(1, 2 * np.sin(2 * np.pi * x))
    return palette[np.digitize(distance, [0.013, 0.022])]


def ripples(random: Random, palette: np.ndarray) -> np.ndarray:
    """Paint embossed foil, whose contrast is all within a pixel or two of the agent's view."""
    return ramp(np.gradient(noise(random, 45, 4, 0.8), axis=0) * 2.7, palette)


# Each texture's painter and palette, by difficulty and then by the texture's number.
RECIPES: dict[str, list[tuple[Painter, str]]] = {
    "easy": [
        (marble(0.35, 14), "#b8b4b0 #d8d6d2 #e0deda #e6e4e0"),
        (grain(8, 12), "#98999c #a8a9ac #babbbe"),
        (grain(10), "#7d7c7b #858483 #8d8c8b"),
        (grain(60), "#c4a082 #d3b092 #e2c0a2"),
        (grain(10, 0.1, 3), "#c8a878 #d6b88c #e2c8a0"),
        (grain(14, 0.08, 2), "#9c6840 #ad7950 #be8a60"),
        (grain(24, 0.1, 2), "#2e3a84 #404d98 #5260ac"),
        (masonry(4, 4, 0, 0.003), "#70645c #948878 #a09484"),
        (grain(70), "#484444 #7c7674 #b0a8a4"),
        (marble(0.25, 4), "#101010 #484848 #888888"),
    ],
    "hard": [
        (skyline(260, 0.1, 0.1, 0), "#584838 #786450 #c8a070 #e0d0b8 #7890c0 #a08060 #585058"),
        (skyline(70, 0.08, 0.2, 0.68), "#7098c4 #b4c0cc #405c78 #c8b8a4 #88888c #586058"),
        (skyline(22, 0.14, 0.33, 0.85), "#384c90 #6870ac #68304c #383060 #9078a0 #803848"),
        (ripples, "#101010 #828282 #f4f4f4"),
        (cells(330, 0.12, 3), "#8c8684 #989492 #ccc8c8 #fcfafa"),
        (quarters, "#202020 #00f0f8 #f800f0 #f8f000 #0808f8"),
        (grain(14, 12), "#2e0604 #340907 #3a0c0a"),
        (masonry(8, 24, 0.5, 0.004), "#787068 #60382c #744434"),
        (seam, "#e4e4e0 #888c60 #c4d408"),
        (grain(8, 0.15), "#4c2e14 #64401f #7c522c"),
    ],
}


def table(difficulty: str, number: int) -> Image.Image:
    painter, colors = RECIPES[difficulty][number]
    random = np.random.default_rng([3000, list(RECIPES).index(difficulty), number])
    pixels = painter(random, parse_palette(colors)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(pixels).reduce(SIDE // _STORED_SIDE)
