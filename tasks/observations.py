"""What an agent sees of a model: its cameras, drawn under a level's shifts.

A level is a test condition, and its shifts are the changes that it makes to the training scene. Its
intensity is 0 for the training scene and 1 for the level as written.
"""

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

# Tasks write these arrays of the model, and renderers read them there and not from MjData. So they
# are copied to the twin's model before each frame.
_SET_BY_TASKS = ("geom_size", "site_size", "site_rgba")


class ObservationRenderer:
    """Draws a model's cameras under a level's shifts.

    At an intensity other than 1, the changes to the lights, the camera and the sensor are scaled.
    Colours, textures, backgrounds and the spotlight have no size to scale. So a second
    `ObservationRenderer`, the twin, draws a copy of the model without them, and the frame is twin +
    intensity * (own - twin).
    """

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
        self._model = model
        self._intensity = level.intensity
        self._twin = None
        self._colors = model.geom_rgba.copy()  # as last seen, to notice which the task changes
        if level.intensity != 1:
            scalable = _keep_scalable_factors(level)
            if scalable != level:
                self._twin = ObservationRenderer(
                    copy.copy(model),
                    task,
                    scalable,
                    open_renderer,
                    assets,
                    cameras=cameras,
                    image_size=image_size,
                    action_repeat=action_repeat,
                )
        parts = task.simulation_class().parts(task.scene)
        size = image_size or task.image_size
        self._cameras = tuple(model.camera(name).id for name in cameras or [task.camera])
        self._modalities = modalities
        self._roles = Roles(model, parts) if "segmentation" in modalities else None
        view = View(
            camera=self._cameras[0],
            width=size,
            height=size,
            hidden_geom_groups=parts.hidden_geom_groups,
            coplanar_faces=parts.coplanar_faces,
            planes_from_below=parts.planes_from_below,
            shadowless_planes="screen" in covered_surfaces(level, task.scene),
            keeps_nearest="depth" in modalities or "segmentation" in modalities,
        )
        self.renderer = open_renderer(model, view)
        context = ShiftContext(
            model=model,
            parts=parts,
            cameras=self._cameras,
            renderer=self.renderer,
            image_size=size,
            action_repeat=action_repeat or task.action_repeat_at(level),
        )
        self.randomizer = SceneRandomizer(context, level, task.scene, assets)

    def start(self, seed: int, episode: int) -> None:
        """Sample the shifts of an episode."""
        self.randomizer.start(seed, episode)
        if self._twin:
            self._colors = self._model.geom_rgba.copy()
            self._twin.start(seed, episode)

    def advance(self) -> None:
        """Move the shifts that change over time, such as a video, on by one agent step."""
        self.randomizer.advance()
        if self._twin:
            self._twin.advance()

    def observe(self, data: mujoco.MjData, camera: int) -> dict[str, np.ndarray]:
        """Return each modality's image, channels first. `camera` is an index into `cameras`."""
        planes = {"rgb": np.ascontiguousarray(self.draw(data, camera).transpose(2, 0, 1))}
        if "depth" in self._modalities:
            planes["depth"] = self.renderer.depth()[None]
        if self._roles:
            # `rows` is (height, width), and indexes `geoms`. Each geom's label is scenery, robot or
            # object.
            rows, geoms = self.renderer.shapes()
            labels = self._roles.labels(geoms["objtype"], geoms["objid"])
            # A pixel that shows no shape has row -1, and so takes the appended label.
            planes["segmentation"] = np.append(labels, np.uint8(SCENERY)).take(rows)[None]
        return planes

    def draw(self, data: mujoco.MjData, camera: int = 0) -> np.ndarray:
        """Return a camera's frame: (height, width, RGB)."""
        if not self._twin:
            return self._draw_alone(data, camera)
        self._copy_changes_of_task(self._twin._model)
        plain = self._twin.draw(data, camera).astype(np.float64)
        mixed = plain + self._intensity * (self._draw_alone(data, camera) - plain)
        return mixed.round().clip(0, 255).astype(np.uint8)

    def close(self) -> None:
        self.renderer.close()
        if self._twin:
            self._twin.close()

    def _copy_changes_of_task(self, twin_model: mujoco.MjModel) -> None:
        for name in _SET_BY_TASKS:
            getattr(twin_model, name)[:] = getattr(self._model, name)
        # No shift colours a geom after the start, so the task did, as when Wipe removes its dirt.
        recolored = self._model.geom_rgba != self._colors
        twin_model.geom_rgba[recolored] = self._model.geom_rgba[recolored]
        self._colors = self._model.geom_rgba.copy()

    def _draw_alone(self, data: mujoco.MjData, camera: int) -> np.ndarray:
        self.randomizer.pose(data)
        return self.randomizer.paint(self.renderer.render(data, self._cameras[camera]))


def _keep_scalable_factors(level: Level) -> Level:
    """Return the level without its colours, textures, background and spotlight."""
    light = level.light
    if light:
        light = light.model_copy(update={"start": None, "step": None, "x_range": None})
    return level.model_copy(
        update={"color": None, "texture": None, "background": None, "light": light}
    )
