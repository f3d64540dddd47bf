"""What an agent sees of a model: its cameras, drawn under a level's shifts."""

import copy
from collections.abc import Callable, Sequence

import numpy as np

from vigen.difficulty_presets.schema import Level
from vigen.tasks.engine import mujoco
from vigen.tasks.render import Renderer, View
from vigen.tasks.roles import Roles
from vigen.tasks.sensors import SCENERY
from vigen.tasks.shifts.base import ShiftContext
from vigen.tasks.shifts.checks import covered_surfaces
from vigen.tasks.shifts.randomizer import SceneRandomizer
from vigen.tasks.spec import TaskSpec

OpenRenderer = Callable[[mujoco.MjModel, View], Renderer]

_SET_BY_TASKS = ("geom_size", "site_size", "site_rgba")  # and drawn, without passing through MjData


class ObservationRenderer:
    """At an intensity other than 1, the lights, the camera and the sensor are scaled. The other
    factors have no size to scale, so the frame is mixed with one that is drawn without them."""

    def __init__(
        self,
        model: mujoco.MjModel,
        task: TaskSpec,
        level: Level,
        open_renderer: OpenRenderer,
        assets: str,
        cameras: Sequence[str] = (),
        image_size: int | None = None,
        modalities: Sequence[str] = ("rgb",),
        action_repeat: int | None = None,
    ) -> None:
        self._model, self._intensity = model, level.intensity
        self._unmixed = None
        self._colors = model.geom_rgba.copy()  # as they were when the twin last took them over
        if level.intensity != 1 and (scaled := _scaled_factors(level)) != level:
            twin = copy.copy(model)
            given = twin, task, scaled, open_renderer, assets, cameras, image_size
            self._unmixed = ObservationRenderer(*given, action_repeat=action_repeat)
        parts, size = task.simulation_class().parts(task.scene), image_size or task.image_size
        self._cameras = tuple(model.camera(name).id for name in cameras or [task.camera])
        self._modalities = modalities
        self._roles = Roles(model, parts) if "segmentation" in modalities else None
        view = View(
            self._cameras[0],
            size,
            size,
            parts.hidden_geom_groups,
            parts.coplanar_faces,
            parts.planes_from_below,
            shadowless_planes="screen" in covered_surfaces(level, task.scene),
            keeps_nearest=not {"depth", "segmentation"}.isdisjoint(modalities),
        )
        self.renderer = open_renderer(model, view)
        repeat = action_repeat or task.action_repeat_at(level)
        stage = ShiftContext(model, parts, self._cameras, self.renderer, size, repeat)
        self.randomizer = SceneRandomizer(stage, level, task.scene, assets)

    def start(self, seed: int, episode: int) -> None:
        self.randomizer.start(seed, episode)
        if self._unmixed:
            self._colors = self._model.geom_rgba.copy()
            self._unmixed.start(seed, episode)

    def advance(self) -> None:
        self.randomizer.advance()
        if self._unmixed:
            self._unmixed.advance()

    def observe(self, data: mujoco.MjData, camera: int) -> dict[str, np.ndarray]:
        """Each modality's planes, from the camera at this place among the viewer's."""
        planes = {"rgb": np.ascontiguousarray(self.draw(data, camera).transpose(2, 0, 1))}
        if "depth" in self._modalities:
            planes["depth"] = self.renderer.depth()[None]
        if self._roles:
            rows, geoms = self.renderer.shapes()
            labels = self._roles.labels(geoms["objtype"], geoms["objid"])
            planes["segmentation"] = np.append(labels, np.uint8(SCENERY)).take(rows)[None]
        return planes

    def draw(self, data: mujoco.MjData, camera: int = 0) -> np.ndarray:
        if not self._unmixed:
            return self._draw_alone(data, camera)
        for name in _SET_BY_TASKS:
            getattr(self._unmixed._model, name)[:] = getattr(self._model, name)
        # No shift colours a geom after the start, so the task did: Wipe takes its dirt away so.
        recolored = self._model.geom_rgba != self._colors
        self._unmixed._model.geom_rgba[recolored] = self._model.geom_rgba[recolored]
        self._colors = self._model.geom_rgba.copy()
        plain = self._unmixed.draw(data, camera).astype(np.float64)
        mixed = plain + self._intensity * (self._draw_alone(data, camera) - plain)
        return mixed.round().clip(0, 255).astype(np.uint8)

    def close(self) -> None:
        self.renderer.close()
        if self._unmixed:
            self._unmixed.close()

    def _draw_alone(self, data: mujoco.MjData, camera: int) -> np.ndarray:
        self.randomizer.pose(data)
        return self.randomizer.paint(self.renderer.render(data, self._cameras[camera]))


def _scaled_factors(level: Level) -> Level:
    without_spotlight = dict.fromkeys(("start", "step", "x_range"))
    light = level.light and level.light.model_copy(update=without_spotlight)
    return level.model_copy(
        update=dict.fromkeys(("color", "texture", "background")) | {"light": light}
    )
