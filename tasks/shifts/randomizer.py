"""All of a level's shifts together, each episode starting from the training scene."""

from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from vigen.difficulty_presets import packs
from vigen.difficulty_presets.footage import checked_clips
from vigen.difficulty_presets.generated import GeneratedClip
from vigen.difficulty_presets.media import read_clip, read_smooth_clip
from vigen.difficulty_presets.palettes import read_palettes
from vigen.difficulty_presets.schema import GENERATED, STOCK_PREFIX, Background, Level
from vigen.tasks.engine import mujoco
from vigen.tasks.shifts.background import Frames, KeyedClipShift, OpenClip, TextureClipShift
from vigen.tasks.shifts.base import Shift, ShiftContext
from vigen.tasks.shifts.camera import CameraShift
from vigen.tasks.shifts.checks import covered_surfaces
from vigen.tasks.shifts.color import ColorShift, JitterShift
from vigen.tasks.shifts.distractions import CameraOrbit, ColorDrift
from vigen.tasks.shifts.light import LightShift, SpotlightShift
from vigen.tasks.shifts.motion import MotionShift
from vigen.tasks.shifts.palette import PaletteShift
from vigen.tasks.shifts.sensor import SensorShift
from vigen.tasks.shifts.surfaces import set_texels, texels_of
from vigen.tasks.shifts.texture import TextureShift
from vigen.tasks.shifts.turn import TurnShift
from vigen.tasks.streams import TRAINING_PREFIX, random_stream

# Every array of the model that a shift may write, apart from the texels.
_APPEARANCE = (
    *("geom_rgba", "geom_matid", "geom_group", "site_group", "mat_rgba", "mat_texid"),
    *("light_type", "light_mode", "light_castshadow", "light_diffuse"),
    *("light_pos", "light_pos0", "light_poscom0"),
    *("cam_pos", "cam_pos0", "cam_poscom0", "cam_quat", "cam_mat0", "cam_fovy"),
)


class SceneRandomizer:
    def __init__(self, stage: ShiftContext, level: Level, task: str, pack: str) -> None:
        self._stage, self._carry_over = stage, level.carry_over
        self._training_scene = {name: getattr(stage.model, name).copy() for name in _APPEARANCE}
        # A shift writes any other surface whole at each start.
        self._training_texels = {s: texels_of(stage, s) for s in level.sometimes_textured(task)}
        prefix = TRAINING_PREFIX * level.training
        self._shifts = {prefix + p: each for p, each in _shifts(stage, level, task, pack).items()}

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

    def pose(self, data: mujoco.MjData) -> None:
        mujoco.mj_camlight(self._stage.model, data)
        for shift in self._shifts.values():
            shift.pose(data)

    def paint(self, frame: np.ndarray) -> np.ndarray:
        for shift in self._shifts.values():
            frame = shift.paint(frame)
        return frame


def _shifts(stage: ShiftContext, level: Level, task: str, pack: str) -> dict[str, Shift]:
    files = packs.locate(pack, level.pack_files(task))
    shifts: dict[str, Shift] = {}
    if level.color and level.color.palette:  # first, since a scene's textures cover it
        always_covered = covered_surfaces(level, task) - level.sometimes_textured(task)
        in_sight = sorted(set(level.color.parts) - always_covered)
        palettes = read_palettes(files[level.color.pack_file]) if level.color.pack_file else ()
        shifts["palette"] = PaletteShift(stage, palettes, in_sight)
    if texture := level.texture:

        def path_of(name: str) -> Path | None:
            if not name.startswith(STOCK_PREFIX):
                return files.get(texture.pack_file(name) or GENERATED)
            assert stage.parts.stock_textures  # check_level has found the name there
            return stage.parts.stock_textures() / f"{name.removeprefix(STOCK_PREFIX)}.png"

        scenes = [{s: path_of(name) for s, name in scene.items()} for scene in level.scenes(task)]
        shifts["texture"] = TextureShift(stage, list(scenes))
    if level.color:
        shifts["color"] = ColorShift(stage, level.color)
        if level.color.jitter:
            shifts["jitter"] = JitterShift(stage, level.color.jitter)
        if level.color.drift:
            shifts["drift"] = ColorDrift(stage, level.color.drift)
    if light := level.light:
        shifts["light"] = LightShift(stage, light, level.intensity)
        if light.start and light.step and light.x_range:
            shifts["spotlight"] = SpotlightShift(stage, light.start, light.step, light.x_range)
    if camera := level.camera:
        for place, number in enumerate(stage.cameras):  # each has draws of its own
            purpose = f"camera {stage.model.camera(number).name}" if place else "camera"
            shifts[purpose] = CameraShift(stage, number, camera, level.intensity)
            if camera.orbit:
                strength = camera.orbit * level.intensity
                shifts[f"{purpose} orbit"] = CameraOrbit(stage, number, strength)
            if camera.roll or camera.shift:
                turn = camera.roll, camera.shift_for(task), level.intensity
                shifts[f"{purpose} turn"] = TurnShift(number, *turn)
    if motion := level.motion:
        for number in stage.cameras:
            purpose = f"motion of {stage.model.camera(number).name}"
            shifts[purpose] = MotionShift(number, motion, level.intensity)
    if background := level.background:
        bgr = background.paper_clips_in_bgr and pack == "paper" and bool(background.pack_files)
        kind = TextureClipShift if background.key == "none" else KeyedClipShift
        shifts["background"] = kind(stage, background, task, _clips(background, files), bgr)
    for name, added in level.shifts.items():
        own = resolve_name(added.kind)
        shifts[f"plug-in {name}"] = own(
            stage.model, own.Settings(**added.settings), level.intensity
        )
    if level.sensor:  # last, since all that is in the frame passes through the lens
        shifts["sensor"] = SensorShift(level.sensor, stage.image_size, level.intensity)
    return shifts


def _clips(background: Background, files: dict[str, Path]) -> OpenClip:
    own = background.footage
    paths = checked_clips(own) if own else [files[name] for name in background.pack_files]
    read = read_smooth_clip if own or background.key == "none" else read_clip

    def open_clip(episode: int, random: np.random.Generator, size: int) -> Frames:
        if not paths:
            return GeneratedClip(random, size)
        number = random.integers(len(paths)) if background.play == "bounce" else episode
        return read(paths[number % len(paths)], size)

    return open_clip
