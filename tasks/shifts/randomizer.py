"""Build the shifts that a level asks for, and run them in order.

Here `task` is the simulator's name for the task (`TaskSpec.scene`), and `pack` names the asset
pack, the set of textures and clips to use. A level's *scenes* are assignments of textures to
surfaces, of which each episode shows one. The *training scene* is the model with no shift.
"""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name

import numpy as np

from vigen.difficulty_presets import packs
from vigen.difficulty_presets.footage import checked_clips
from vigen.difficulty_presets.generated import GeneratedClip
from vigen.difficulty_presets.media import read_clip, read_smooth_clip
from vigen.difficulty_presets.palettes import read_palettes
from vigen.difficulty_presets.schema import STOCK_PREFIX, Background, Camera, Level, Texture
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
    "geom_rgba",
    "geom_matid",
    "geom_group",
    "site_group",
    "mat_rgba",
    "mat_texid",
    "mat_texrepeat",
    "mat_emission",
    "mat_specular",
    "mat_shininess",
    "mat_reflectance",
    "light_type",
    "light_mode",
    "light_castshadow",
    "light_diffuse",
    "light_ambient",
    "light_specular",
    "light_active",
    "light_dir",
    "light_dir0",
    "light_pos",
    "light_pos0",
    "light_poscom0",
    "cam_pos",
    "cam_pos0",
    "cam_poscom0",
    "cam_quat",
    "cam_mat0",
    "cam_fovy",
)


class SceneRandomizer:
    """All of a level's shifts. Each method calls the `Shift` method of that name on every one."""

    def __init__(self, context: ShiftContext, level: Level, task: str, pack: str) -> None:
        self._context = context
        self._carry_over = level.carry_over
        self._training_scene = {name: getattr(context.model, name).copy() for name in _APPEARANCE}
        # Only a surface that some episodes leave alone needs its texture restored. Any other is
        # never changed, or is overwritten in every episode.
        self._training_texels = {
            surface: texels_of(context, surface) for surface in level.sometimes_textured(task)
        }
        prefix = TRAINING_PREFIX if level.training else ""
        shifts = _build_shifts(context, level, task, pack)
        self._shifts = {prefix + purpose: shift for purpose, shift in shifts.items()}

    def start(self, seed: int, episode: int) -> None:
        """Restore the training scene, and then let each shift change it for this episode."""
        for name, values in self._training_scene.items():
            getattr(self._context.model, name)[:] = values
        for surface, texels in self._training_texels.items():
            set_texels(self._context, surface, texels)
        for purpose, shift in self._shifts.items():
            # Some levels keep tints and the spotlight's place from earlier episodes. Those are
            # replayed, so that an episode looks the same in whatever order episodes are run.
            if self._carry_over:
                for earlier in self._carry_over.earlier(episode):
                    shift.carry_over(random_stream(seed, earlier, purpose), self._carry_over.steps)
            shift.start(episode, random_stream(seed, episode, purpose))

    def advance(self) -> None:
        for shift in self._shifts.values():
            shift.advance()

    def pose(self, data: mujoco.MjData) -> None:
        # Place the cameras and lights from the model, which also undoes the last frame's `pose`.
        mujoco.mj_camlight(self._context.model, data)
        for shift in self._shifts.values():
            shift.pose(data)

    def paint(self, frame: np.ndarray) -> np.ndarray:
        for shift in self._shifts.values():
            frame = shift.paint(frame)
        return frame


def _build_shifts(context: ShiftContext, level: Level, task: str, pack: str) -> dict[str, Shift]:
    """Return the level's shifts in the order in which they act.

    Each key is the purpose that seeds the shift's random stream, so to rename one changes pixels.
    """
    files = packs.locate(pack, level.pack_files(task))
    shifts: dict[str, Shift] = {}
    if level.color and level.color.palette:  # first, since a scene's textures cover it
        always_covered = covered_surfaces(level, task) - level.sometimes_textured(task)
        in_sight = sorted(set(level.color.parts) - always_covered)
        palettes = read_palettes(files[level.color.pack_file]) if level.color.pack_file else ()
        shifts["palette"] = PaletteShift(context, palettes, in_sight)
    if level.texture:
        scenes: list[Mapping[str, Path | None]] = [
            {
                surface: _texture_path(context, level.texture, name, files)
                for surface, name in scene.items()
            }
            for scene in level.scenes(task)
        ]
        shifts["texture"] = TextureShift(context, scenes)
    if level.color:
        shifts["color"] = ColorShift(context, level.color)
        if level.color.jitter:
            shifts["jitter"] = JitterShift(context, level.color.jitter)
        if level.color.drift:
            shifts["drift"] = ColorDrift(context, level.color.drift)
    if light := level.light:
        shifts["light"] = LightShift(context, light, level.intensity)
        if light.start and light.step and light.x_range:
            shifts["spotlight"] = SpotlightShift(context, light.start, light.step, light.x_range)
    if level.camera:
        shifts |= _build_camera_shifts(context, level.camera, task, level.intensity)
    if level.motion:
        for number in context.cameras:
            purpose = f"motion of {context.model.camera(number).name}"
            shifts[purpose] = MotionShift(number, level.motion, level.intensity)
    if background := level.background:
        bgr = background.paper_clips_in_bgr and pack == "paper" and bool(background.pack_files)
        kind = TextureClipShift if background.key == "none" else KeyedClipShift
        shifts["background"] = kind(context, background, task, _clip_opener(background, files), bgr)
    for name, added in level.shifts.items():
        shift_class = resolve_name(added.kind)
        settings = shift_class.Settings(**added.settings)
        shifts[f"plug-in {name}"] = shift_class(context.model, settings, level.intensity)
    if level.sensor:  # last, since all that is in the frame passes through the lens
        shifts["sensor"] = SensorShift(level.sensor, context.image_size, level.intensity)
    return shifts


def _build_camera_shifts(
    context: ShiftContext, camera: Camera, task: str, intensity: float
) -> dict[str, Shift]:
    shifts: dict[str, Shift] = {}
    for index, number in enumerate(context.cameras):  # each has draws of its own
        purpose = "camera" if index == 0 else f"camera {context.model.camera(number).name}"
        shifts[purpose] = CameraShift(context, number, camera, intensity)
        if camera.orbit:
            shifts[f"{purpose} orbit"] = CameraOrbit(context, number, camera.orbit * intensity)
        if camera.roll or camera.shift:
            shifts[f"{purpose} turn"] = TurnShift(
                number, roll=camera.roll, edge=camera.shift_for(task), intensity=intensity
            )
    return shifts


def _texture_path(
    context: ShiftContext, texture: Texture, name: str, files: dict[str, Path]
) -> Path | None:
    """Return a texture's file, or None if each episode generates it."""
    if name.startswith(STOCK_PREFIX):
        assert context.parts.stock_textures  # check_level has found the name there
        return context.parts.stock_textures() / f"{name.removeprefix(STOCK_PREFIX)}.png"
    pack_file = texture.pack_file(name)
    return files[pack_file] if pack_file else None


def _clip_opener(background: Background, files: dict[str, Path]) -> OpenClip:
    """Return the function that opens an episode's clip.

    The clips are the user's own (`footage`), or else the pack's. With neither, each is generated.
    """
    if background.footage:
        paths = checked_clips(background.footage)
    else:
        paths = [files[name] for name in background.pack_files]
    read = read_smooth_clip if background.footage or background.key == "none" else read_clip

    def open_clip(episode: int, random: np.random.Generator, size: int) -> Frames:
        if not paths:
            return GeneratedClip(random, size)
        number = random.integers(len(paths)) if background.play == "bounce" else episode
        return read(paths[number % len(paths)], size)

    return open_clip
