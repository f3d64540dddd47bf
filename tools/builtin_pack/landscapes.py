"""Generated stand-ins for the easy clips: slow views of skies, clouds and hills.

The paper's first two are time-lapses of dark blue night skies, and so are ours.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from tools.builtin_pack.textures import SIDE as CANVAS
from tools.builtin_pack.textures import Random, noise, parse_palette, ramp

SIDE = 84  # pixels: the agent's usual view, which then needs no resizing
FRAMES = 250
_SUPERSAMPLING = 2
_VIEW = SIDE * _SUPERSAMPLING  # how much of the canvas is in view
_HEIGHT = np.arange(CANVAS)[:, None] / _VIEW * np.ones(CANVAS)  # 0 at the view's top, 1 at its foot


class Landscape(NamedTuple):
    sky: str  # colours, from the top down
    cloud: str
    cover: float  # the clouds' opacity
    land: str  # colours, from shade to light
    horizon: float  # from the top, in heights of the view
    stars: int = 0  # how many are scattered over the canvas
    pan: float = 0.15  # canvas pixels a frame, of the nearest hills


# The outdoor scene among the hard clips of `tours.py`.
GARDEN = Landscape("#88b0e0 #e0e8f0", "#ffffff", 0.8, "#182810 #608840 #c8d0a0", 0.35, pan=1)
EASY = [
    Landscape("#000820 #022034 #0c1828", "#4890b0", 0.28, "#04060c #10121c", 0.86, 7000, 0),
    Landscape("#000a24 #02142c #082c34", "#103858", 0.35, "#020408 #080c14", 0.98, 11000, 0),
    Landscape("#081428 #0c3440 #185048", "#38b088", 0.55, "#04080c #182430", 0.8, 4000, 0),
    Landscape("#3068b0 #a8c8e8", "#f4f4f8", 0.9, "#283848 #68788c #d8e0e8", 0.62),
    Landscape("#303060 #b06868 #f0b060", "#583850", 0.7, "#100c14 #382830", 0.75),
    Landscape("#1888c0 #0c5890 #063058", "#68c8e0", 0.35, "#08243c #286878", 0.8, 600),
    Landscape("#5890c8 #c8dce8", "#ffffff", 0.7, "#1c3818 #487830 #90a850", 0.55),
    Landscape("#586878 #a8b0b8", "#d8dce0", 0.8, "#142830 #305060 #7898a0", 0.6),
    Landscape("#7898b8 #d8d8c8", "#f0ece0", 0.5, "#201808 #885820 #d0a040", 0.35, pan=0.3),
    Landscape("#4878b8 #d0c8c0", "#f0e8e0", 0.5, "#583820 #a87048 #d8b080", 0.55),
    # Adroit's set shares the last seven of DMC-GB's ten, and has its own first three.
    Landscape("#2858a0 #88b8e0", "#ffffff", 1, "#184868 #3880a0 #a0d0d8", 0.7),
    Landscape("#90b0b8 #d0dcd0", "#e8f0e8", 0.6, "#0c200c #306028 #80a858", 0.3, pan=0.3),
    Landscape("#181840 #604878 #d88868", "#c88098", 0.5, "#080810 #202038", 0.78, 1200),
]


def clip(number: int) -> Iterator[np.ndarray]:
    """Return the frames of landscape `number` of `EASY`, each (height, width, RGB)."""
    return shot(EASY[number], np.random.default_rng([4000, number]), FRAMES)


def shot(scene: Landscape, random: Random, frames: int) -> Iterator[np.ndarray]:
    """Yield frames of layers that slide at their own speeds. The far ones are drawn first."""
    layers = [
        (_sky(scene, random), 0.7 if scene.stars else 0),
        (_clouds(scene, random), random.uniform(0.3, 0.7)),
        *((_hills(scene, near, random), scene.pan * (0.3 + 0.7 * near)) for near in (0, 0.5, 1)),
    ]
    direction = random.choice([-1, 1])
    for time in range(frames)[::direction]:
        view = Image.new("RGBA", (_VIEW, _VIEW))
        for layer, speed in layers:
            slide = (1, 0, speed * time, 0, 1, 0)
            view.alpha_composite(
                layer.transform(view.size, Image.Transform.AFFINE, slide, Image.Resampling.BILINEAR)
            )
        yield np.asarray(view.convert("RGB").reduce(_SUPERSAMPLING))


def _sky(scene: Landscape, random: Random) -> Image.Image:
    sky = ramp(3.4 * _HEIGHT / scene.horizon - 1.7, parse_palette(scene.sky))
    rows, columns = random.integers(CANVAS, size=(2, scene.stars))
    sky[rows, columns] += random.lognormal(4.2, 0.7, (scene.stars, 1))
    return _layer(sky, np.ones_like(_HEIGHT))


def _clouds(scene: Landscape, random: Random) -> Image.Image:
    shade = 1 + 0.08 * noise(random, 8, 1.6)[..., None]
    density = (0.3 + 0.5 * noise(random, 3, 1.7, 0.5)).clip(0, 1)
    return _layer(parse_palette(scene.cloud)[0] * shade, scene.cover * density)


def _hills(scene: Landscape, near: float, random: Random) -> Image.Image:
    """Paint one range of hills. `near` is 0 for the farthest and 1 for the nearest."""
    ridge = scene.horizon + 0.6 * near * (1 - scene.horizon) + 0.05 * noise(random, 3, 1.8)[0]
    ground = ramp(noise(random, 8, 1.6, 0.6), parse_palette(scene.land))
    haze = 0.25 * (1 - near)
    ground += haze * (parse_palette(scene.sky)[-1] - ground)
    return _layer(ground, ((_HEIGHT - ridge) * _VIEW).clip(0, 1))


def _layer(rgb: np.ndarray, opacity: np.ndarray) -> Image.Image:
    return Image.fromarray(np.dstack([rgb, 255 * opacity])[:_VIEW].clip(0, 255).astype(np.uint8))
