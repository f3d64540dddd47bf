"""All of a level's shifts together, each episode starting from the training scene."""

import zlib
from pathlib import Path

import numpy as np

from vigen import names
from vigen.difficulty_presets import packs
from vigen.difficulty_presets.schema import STOCK_PREFIX, Level
from vigen.errors import InputError
from vigen.tasks.shifts.background import BackgroundShift
from vigen.tasks.shifts.base import Shift, Stage
from vigen.tasks.shifts.camera import CameraShift
from vigen.tasks.shifts.color import ColorShift
from vigen.tasks.shifts.light import LightShift
from vigen.tasks.shifts.texture import TextureShift
from vigen.tasks.simulation import SceneParts

# Every array of the model that a shift may write, apart from the spare textures.
_APPEARANCE = (
    "geom_rgba",
    "mat_texid",
    "light_type",
    "light_castshadow",
    "light_pos",
    "cam_pos",
    "cam_quat",
    "cam_fovy",
)


def random_stream(seed: int, episode: int, purpose: str) -> np.random.Generator:
    """A stream for each purpose, so that adding a factor changes no other draw."""
    key = (episode, zlib.crc32(purpose.encode()))
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def changed_surfaces(level: Level, task: str) -> tuple[str, ...]:
    textured = {surface for scene in level.scenes(task) for surface in scene}
    return tuple(sorted(textured.union(level.background.surfaces if level.background else ())))


def check_level(level: Level, task: str, parts: SceneParts) -> None:
    """Refuse a level that names what the task lacks: it would pass for an easier test."""
    if level.texture and task not in level.texture.scenes:
        raise InputError(f"Level '{level.name}' lists no scenes for '{task}' under texture.scenes.")
    used = {name for scene in level.scenes(task) for name in scene.values()}
    stock = sorted(name for name in used if name.startswith(STOCK_PREFIX))
    on_disk = [STOCK_PREFIX + path.stem for path in sorted(parts.stock_textures().glob("*.png"))]
    for kind, given, valid in (
        ("surface", changed_surfaces(level, task), parts.surfaces),
        ("arm", level.embodiment.arms if level.embodiment else (), parts.arms),
        ("texture", stock, on_disk),
    ):
        for name in given:
            spelling = names.resolve(name, valid, f"{kind} for {task} in level '{level.name}':")
            if spelling != name:
                raise InputError(
                    f"Level '{level.name}': write the {kind} '{name}' as '{spelling}'."
                )


class Scenery:
    def __init__(self, stage: Stage, level: Level, task: str, pack: str) -> None:
        self._model = stage.model
        self._training_scene = {name: getattr(stage.model, name).copy() for name in _APPEARANCE}
        self._shifts = _shifts(stage, level, task, pack)

    def start(self, seed: int, episode: int) -> None:
        for name, values in self._training_scene.items():
            getattr(self._model, name)[:] = values
        for factor, shift in self._shifts.items():
            shift.start(episode, random_stream(seed, episode, factor))

    def advance(self) -> None:
        for shift in self._shifts.values():
            shift.advance()

    def paint(self, frame: np.ndarray) -> np.ndarray:
        for shift in self._shifts.values():
            frame = shift.paint(frame)
        return frame


def _shifts(stage: Stage, level: Level, task: str, pack: str) -> dict[str, Shift]:
    files = packs.locate(pack, level.pack_files(task))
    shifts: dict[str, Shift] = {}
    if texture := level.texture:

        def path_of(name: str) -> Path:
            if in_pack := texture.pack_file(name):
                return files[in_pack]
            return stage.parts.stock_textures() / f"{name.removeprefix(STOCK_PREFIX)}.png"

        scenes = [{s: path_of(name) for s, name in scene.items()} for scene in level.scenes(task)]
        shifts["texture"] = TextureShift(stage, list(scenes))
    if level.color:
        shifts["color"] = ColorShift(stage, level.color)
    if level.light:
        shifts["light"] = LightShift(stage, level.light)
    if level.camera:
        shifts["camera"] = CameraShift(stage, level.camera)
    if background := level.background:
        clips = [files[background.pack_file(k)] for k in range(background.clips)]
        bgr = background.paper_clips_in_bgr and pack == "paper"
        shifts["background"] = BackgroundShift(stage, background.surfaces, clips, bgr)
    return shifts
