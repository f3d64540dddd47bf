"""Generated stand-ins for the paper's footage: a camera gliding through furnished rooms."""

import colorsys
from collections.abc import Iterator
from typing import Any

import numpy as np

from tools.builtin_pack.textures import RECIPES, Random, texture
from vigen.tasks.engine import mujoco
from vigen.tasks.render import View, open_renderer

SIDE = 128  # pixels
# The paper's clips have 500 frames, and cut between rooms.
SHOTS = 4
SHOT_FRAMES = 125
_HALF_WIDTH = 2.4  # m
_HEIGHT = 2.6  # m
_FLOORS = (2, 6, 14, 21, 23, 27)  # textures that pass for boards, tiles or carpet
_WHITE = (0.95, 0.95, 0.92)


def clip(number: int) -> Iterator[np.ndarray]:
    """Yield the frames of hard clip `number`, each (height, width, RGB), one room a shot."""
    random = np.random.default_rng(1000 + number)
    for _ in range(SHOTS):
        yield from _shot(Room(random).spec.compile(), random)


def _shot(model: mujoco.MjModel, random: Random) -> Iterator[np.ndarray]:
    data = mujoco.MjData(model)
    renderer = open_renderer("portable", model, View(0, SIDE, SIDE))
    start, end = random.uniform([-0.9, -0.9, 1.2], [0.9, 0.9, 1.6], (2, 3))
    heading = random.uniform(0, 2 * np.pi)
    pan = random.choice([-1, 1]) * random.uniform(0.2, 0.8)
    tilt = random.uniform(1.3, 1.5)
    exposure = random.uniform(0.8, 1.25)
    for t in np.linspace(0, 1, SHOT_FRAMES):
        model.cam_pos[0] = start + t * (end - start)
        mujoco.mju_euler2Quat(model.cam_quat[0], np.array([heading + t * pan, tilt, 0]), "zxz")
        mujoco.mj_forward(model, data)
        yield (renderer.render(data) * exposure).clip(0, 255).astype(np.uint8)


class Room:
    """A random furnished room, as the MuJoCo model `spec`.

    The methods from `_window` to `_plant` each add one item to a wall, `x` metres along it.
    """

    def __init__(self, random: Random) -> None:
        self.random = random
        self.spec = spec = mujoco.MjSpec()
        spec.visual.quality.numquads = 8
        spec.visual.map.shadowscale = 0.9
        spec.visual.headlight.ambient = [0.3] * 3
        spec.visual.headlight.diffuse = [0.3] * 3
        spec.add_material(name="glow", emission=1)
        spec.worldbody.add_camera(fovy=random.uniform(55, 70))
        for shadows in (True, False):
            spec.worldbody.add_light(
                pos=[*random.uniform(-1.5, 1.5, 2), 2.5 if shadows else 0.8],
                dir=[*random.uniform(-0.5, 0.5, 2), -1 if shadows else 1],
                diffuse=self._color(0.3, 0.5, 0.9),
                cutoff=88,
                exponent=0.5,
                attenuation=[0.7, 0, 0.08],
                castshadow=shadows,
            )
        slab = (_HALF_WIDTH, _HALF_WIDTH, 0.01)
        floor = self._textured(random.choice(_FLOORS), 3)
        self._add(spec.worldbody, (0, 0, 0), slab, (1, 1, 1), floor)
        self._add(spec.worldbody, (0, 0, _HEIGHT), slab, _WHITE)
        paint = self._color(0.4, 0.55, 0.95)
        fittings = [self._window, self._picture, self._shelves, self._door]
        furniture = [self._sofa, self._table, self._plant]
        for quarter in range(4):
            wall = spec.worldbody.add_body(euler=[0, 0, 90 * quarter])
            wall = wall.add_body(pos=[0, _HALF_WIDTH, 0])  # x runs along it, -y into the room
            self._add(wall, (0, 0, _HEIGHT / 2), (_HALF_WIDTH, 0.01, _HEIGHT / 2), paint)
            self._add(wall, (0, 0, 0.06), (_HALF_WIDTH, 0.03, 0.06), _WHITE)
            for x in np.array([-1.5, 0, 1.5]) + random.uniform(-0.2, 0.2, 3):
                fittings[random.integers(len(fittings))](wall, x)
                furniture[random.integers(len(furniture))](wall, x)

    def _window(self, wall: Any, x: float) -> None:
        width, height = self.random.uniform(0.3, 0.6, 2)
        self._add(wall, (x, 0, 1.6), (width + 0.06, 0.03, height + 0.06), _WHITE)
        self._add(wall, (x, 0, 1.6), (width, 0.04, height), (0.9, 0.95, 1), "glow")
        self._add(wall, (x, 0, 1.6), (0.02, 0.05, height), (0.6, 0.6, 0.6))
        self._add(wall, (x, 0, 1.6), (width, 0.05, 0.015), (0.6, 0.6, 0.6))

    def _picture(self, wall: Any, x: float) -> None:
        width, height = self.random.uniform(0.15, 0.4, 2)
        canvas = self._textured(self.random.integers(len(RECIPES)) + 1, 1)
        self._add(wall, (x, 0, 1.7), (width + 0.04, 0.03, height + 0.04), self._color(0.5, 0, 0.4))
        self._add(wall, (x, 0, 1.7), (width, height, 0.04), (1, 1, 1), canvas, euler=[90, 0, 0])

    def _shelves(self, wall: Any, x: float) -> None:
        wood = self._color(0.6, 0.2, 0.9)
        for z in (1.1, 1.5, 1.9):
            self._add(wall, (x, -0.12, z), (0.5, 0.12, 0.02), wood)
            for along in self.random.uniform(-0.45, 0.45, 5):
                size = self.random.uniform(0.03, (0.07, 0.1, 0.15))
                self._add(wall, (x + along, -0.1, z + size[2]), size, self._color(0.7, 0.1, 1))

    def _door(self, wall: Any, x: float) -> None:
        self._add(wall, (x, 0, 1.05), (0.48, 0.03, 1.05), _WHITE)
        self._add(wall, (x, 0, 1), (0.4, 0.04, 1.02), self._color(0.6, 0.15, 0.9))

    def _sofa(self, wall: Any, x: float) -> None:
        cloth = self._color(0.45, 0.1, 1)
        depth = self.random.uniform(0.35, 0.6)
        self._add(wall, (x, -depth, 0.25), (0.6, depth, 0.22), cloth)
        self._add(wall, (x, -0.15, 0.6), (0.6, 0.1, 0.35), cloth)
        for along in (-0.3, 0.3):
            cushion = self._color(0.7, 0.3, 1)
            self._add(wall, (x + along, -0.35, 0.65), (0.24, 0.1, 0.2), cushion, kind="ELLIPSOID")

    def _table(self, wall: Any, x: float) -> None:
        wood = self._color(0.7, 0.08, 0.6)
        self._add(wall, (x, -0.35, 0.72), (0.5, 0.3, 0.05), wood)
        for along in (-0.45, 0.45):
            self._add(wall, (x + along, -0.35, 0.35), (0.03, 0.27, 0.35), wood)
        self._add(wall, (x, -0.3, 0.9), (0.025, 0.15, 0), wood, kind="CYLINDER")
        self._add(wall, (x, -0.3, 1.15), (0.13, 0.11, 0), (1, 0.8, 0.5), "glow", kind="CYLINDER")

    def _plant(self, wall: Any, x: float) -> None:
        self._add(wall, (x, -0.4, 0.2), (0.15, 0.2, 0), self._color(0.6, 0.2, 0.8), kind="CYLINDER")
        for _ in range(14):
            place = (x, -0.4, 0.75) + self.random.normal(size=3) * (0.12, 0.1, 0.2)
            green = self.random.uniform(0.5, 1.3) * np.array([0.2, 0.35, 0.15])
            turn = self.random.uniform(-70, 70, 3)
            self._add(wall, place, (0.06, 0.02, 0.2), green, kind="ELLIPSOID", euler=turn)

    def _color(self, saturation: float, darkest: float, brightest: float) -> tuple[float, ...]:
        """Return a random colour, most often in the warm hues of interiors."""
        is_warm = self.random.uniform() < 0.7
        hue = self.random.normal(0.08, 0.04) if is_warm else self.random.uniform()
        value = self.random.uniform(darkest, brightest)
        return colorsys.hsv_to_rgb(hue % 1, self.random.uniform(0, saturation), value)

    def _textured(self, number: int, repeat: int) -> str:
        """Add a material that shows one of the pack's textures, and return its name."""
        name = f"texture{len(self.spec.textures)}"
        image = texture(int(number))[::2, ::2]
        flat = mujoco.mjtTexture.mjTEXTURE_2D
        side = len(image)
        added = self.spec.add_texture(name=name, type=flat, width=side, height=side, nchannel=3)
        added.data = image.tobytes()
        material = self.spec.add_material(name=name, texrepeat=[repeat] * 2, specular=0.1)
        material.textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = name
        return name

    def _add(
        self, body: Any, pos: Any, size: Any, rgb: Any, material: str = "", **more: Any
    ) -> None:
        """Add a geom to `body`: a box unless `kind` says otherwise. `size` is in half-lengths."""
        kind = getattr(mujoco.mjtGeom, f"mjGEOM_{more.pop('kind', 'BOX')}")
        body.add_geom(type=kind, pos=pos, size=size, rgba=[*rgb, 1], material=material, **more)
