"""All of a level's shifts together, each episode starting from the training scene."""

from pathlib import Path

import numpy as np

from vigen.difficulty_presets import packs
from vigen.difficulty_presets.palettes import read_palettes
from vigen.difficulty_presets.schema import STOCK_PREFIX, Level
from vigen.tasks.shifts.background import BackgroundShift
from vigen.tasks.shifts.base import Shift, Stage
from vigen.tasks.shifts.camera import CameraShift
from vigen.tasks.shifts.checks import covered_surfaces
from vigen.tasks.shifts.color import ColorShift
from vigen.tasks.shifts.light import LightShift, SpotlightShift
from vigen.tasks.shifts.palette import PaletteShift
from vigen.tasks.shifts.surfaces import set_texels, texels_of
from vigen.tasks.shifts.texture import TextureShift
from vigen.tasks.streams import random_stream

# Every array of the model that a shift may write, apart from the texels.
_APPEARANCE = (
    *("geom_rgba", "geom_group", "mat_rgba", "mat_texid"),
    *("light_type", "light_mode", "light_castshadow", "light_diffuse"),
    *("light_pos", "light_pos0", "light_poscom0"),
    *("cam_pos", "cam_pos0", "cam_poscom0", "cam_quat", "cam_mat0", "cam_fovy"),
)


class Scenery:
    def __init__(self, stage: Stage, level: Level, task: str, pack: str) -> None:
        self._stage, self._carry_over = stage, level.carry_over
        self._training_scene = {name: getattr(stage.model, name).copy() for name in _APPEARANCE}
        # A shift writes any other surface whole at each start.
        self._training_texels = {s: texels_of(stage, s) for s in level.sometimes_textured(task)}
        self._shifts = _shifts(stage, level, task, pack)

    def start(self, seed: int, episode: int) -> None:
        for name, values in self._training_scene.items():
            getattr(self._stage.model, name)[:] = values
        for surface, texels in self._training_texels.items():
            set_texels(self._stage, surface, texels)
        for purpose, shift in self._shifts.items():
            if carried := self._carry_over:
                for earlier in carried.earlier(episode):
                    shift.carry_over(random_stream(seed, earlier, purpose), carried.steps)
            shift.start(episode, random_stream(seed, episode, purpose))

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
    if level.color and level.color.pack_file:  # first, since a scene's textures cover it
        always_covered = covered_surfaces(level, task) - level.sometimes_textured(task)
        in_sight = sorted(set(level.color.parts) - always_covered)
        palettes = read_palettes(files[level.color.pack_file])
        shifts["palette"] = PaletteShift(stage, palettes, in_sight)
    if texture := level.texture:

        def path_of(name: str) -> Path:
            if in_pack := texture.pack_file(name):
                return files[in_pack]
            assert stage.parts.stock_textures  # check_level has found the name there
            return stage.parts.stock_textures() / f"{name.removeprefix(STOCK_PREFIX)}.png"

        scenes = [{s: path_of(name) for s, name in scene.items()} for scene in level.scenes(task)]
        shifts["texture"] = TextureShift(stage, list(scenes))
    if level.color:
        shifts["color"] = ColorShift(stage, level.color)
    if light := level.light:
        shifts["light"] = LightShift(stage, light, level.intensity)
        if light.start and light.step and light.x_range:
            shifts["spotlight"] = SpotlightShift(stage, light.start, light.step, light.x_range)
    if level.camera:
        for place, number in enumerate(stage.cameras):  # each has draws of its own
            purpose = f"camera {stage.model.camera(number).name}" if place else "camera"
            shifts[purpose] = CameraShift(stage, number, level.camera, level.intensity)
    if background := level.background:
        clips = [files[background.pack_file(k)] for k in range(background.clips)]
        bgr = background.paper_clips_in_bgr and pack == "paper"
        shifts["background"] = BackgroundShift(stage, background, clips, bgr)
    return shifts
