"""Hard clips 10 to 99: pans and zooms across stills of generated rooms.

They are shorter and smaller than the first ten, so that all hundred fit in the package.
"""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageFilter

from tools.builtin_pack import landscapes
from tools.builtin_pack.rooms import Room
from tools.builtin_pack.textures import Random, noise
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, open_renderer

SIDE = 84  # pixels: the agent's usual view, which then needs no resizing
SHOT_FRAMES = (84, 83, 83)  # the length of each of a clip's three shots
OUTDOOR_SHARE = 0.06  # one of the paper's first 16 clips is shot outdoors
_STILL_WIDTH, _STILL_HEIGHT = 480, 256  # pixels
_STILL_FOVY = 84  # degrees
_SUPERSAMPLING = 2
_HAZE = 0.04  # a lens lifts the blacks
_SHARPEN = ImageFilter.UnsharpMask(1, 50, 0)  # the paper's resizing has no low-pass filter


def clip(number: int) -> Iterator[np.ndarray]:
    random = np.random.default_rng(1000 + number)
    brightness = np.clip(random.normal(137, 22), 85, 180)  # as the paper's clips vary
    speed = random.uniform(0.15, 0.85)
    outdoors = random.uniform() < OUTDOOR_SHARE
    for frames in SHOT_FRAMES:
        if outdoors:
            yield from landscapes.shot(landscapes.GARDEN, random, frames)
        else:
            still = _photograph(_still(random), brightness + random.normal(0, 10), random)
            yield from _pan(still, frames, speed, random)


def _still(random: Random) -> np.ndarray:
    """Render one wide view of a new random room: (height, width, RGB)."""
    model = Room(random).spec.compile()
    data = mujoco.MjData(model)
    model.cam_fovy[0] = _STILL_FOVY
    model.cam_pos[0] = random.uniform([-0.9, -0.9, 1.1], [0.9, 0.9, 1.5])
    angles = np.array([random.uniform(0, 2 * np.pi), random.uniform(1.3, 1.5), 0])
    mujoco.mju_euler2Quat(model.cam_quat[0], angles, "zxz")
    mujoco.mj_forward(model, data)
    return open_renderer("portable", model, View(0, _STILL_WIDTH, _STILL_HEIGHT)).render(data)


def _photograph(still: np.ndarray, brightness: float, random: Random) -> Image.Image:
    """Add what a render lacks: uneven light, a warm cast and a camera's exposure."""
    light = 1 + 0.08 * noise(random, 3, 2.5)[:_STILL_HEIGHT, :_STILL_WIDTH, None]
    cast = 1 + random.normal(0.02, 0.04) * np.array([1, 0, -1])
    image = ((_HAZE + (1 - _HAZE) * still / 255) * light * cast).clip(0, 1)
    # Adjust the gamma until the mean is about `brightness`.
    for _ in range(3):
        image **= np.log(brightness / 255) / np.log(image.mean())
    return Image.fromarray((255 * image).astype(np.uint8))


def _pan(still: Image.Image, frames: int, speed: float, random: Random) -> Iterator[np.ndarray]:
    """Yield frames that turn and zoom about a fixed eye. Each is a homography of the still."""
    side = SIDE * _SUPERSAMPLING
    focal = _STILL_HEIGHT / 2 / np.tan(np.radians(_STILL_FOVY / 2))
    to_still = np.array([[focal, 0, still.width / 2], [0, focal, still.height / 2], [0, 0, 1]])
    widest_turn = random.choice([-1, 1]) * speed * 0.42  # rad, which keeps the view in the still
    first_zoom, last_zoom = random.uniform(0.52, 0.62, 2)  # tangent of half the field of view
    for t in np.linspace(0, 1, frames):
        turn = (2 * t - 1) * widest_turn
        zoom = first_zoom + t * (last_zoom - first_zoom)
        to_ray = np.array([[2 * zoom / side, 0, -zoom], [0, 2 * zoom / side, -zoom], [0, 0, 1]])
        cos, sin = np.cos(turn), np.sin(turn)
        matrix = to_still @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ to_ray
        view = still.transform(
            (side, side),
            Image.Transform.PERSPECTIVE,
            (matrix / matrix[2, 2]).ravel()[:8].tolist(),
            Image.Resampling.BILINEAR,
        )
        yield np.asarray(view.reduce(_SUPERSAMPLING).filter(_SHARPEN))
