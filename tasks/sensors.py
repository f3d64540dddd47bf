"""What an agent observes: how many frames, which modalities, and from which cameras."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from vigen import names
from vigen.errors import InputError
from vigen.tasks.arguments import checked_int
from vigen.tasks.spec import FRAME_STACK, TaskSpec

# Each modality, and its key in an observation.
KEYS = {
    "rgb": "pixels",
    "depth": "depth",
    "segmentation": "segmentation",
    "proprio": "joints",
    "eef": "eef",
    "state": "state",
}
IMAGES = ("rgb", "depth", "segmentation")
SCENERY, ROBOT, OBJECT = range(3)  # the values of a segmentation
_ALIASES = {"pixels": "rgb", "joints": "proprio", "mask": "segmentation", "seg": "segmentation"}
_MOST_FRAMES = 64


@dataclass(frozen=True)
class Sensors:
    """The make-up of an observation. The defaults are the benchmark's.

    `proprio` is the robot's joint angles, and `eef` the poses of its end effectors. A task with a
    `joint_size` always shows its joints, so `proprio` is left out of its `modalities`.
    """

    frame_stack: int = FRAME_STACK
    modalities: tuple[str, ...] = ("rgb",)
    cameras: tuple[str, ...] = ()  # empty means only the task's own camera

    @classmethod
    def of(
        cls, task: TaskSpec, frame_stack: Any = None, modalities: Any = None, cameras: Any = None
    ) -> Self:
        """Check a user's choices. The cameras are checked later, since only a model knows them."""
        asked = {
            names.resolve(word, KEYS, "modality", _ALIASES) for word in _split_words(modalities)
        }
        if not asked:
            asked = {"rgb"}
        if asked.isdisjoint(IMAGES):
            raise InputError(f"The modalities must include one of {', '.join(IMAGES)}.")
        if task.joint_size:
            asked.discard("proprio")
        sensors = cls(
            frame_stack=checked_int(
                "frame_stack", frame_stack, FRAME_STACK, low=1, high=_MOST_FRAMES
            ),
            modalities=tuple(modality for modality in KEYS if modality in asked),
            cameras=tuple(_split_words(cameras)),
        )
        # A task that needs a server is one of CARLA's.
        if task.needs_server and sensors.changed().keys() - {"frame_stack"}:
            raise InputError(f"{task.id} has one RGB camera. Leave modalities and cameras out.")
        return sensors

    def with_cameras_of(self, known: Iterable[str], own: str) -> Self:
        """Return a copy with the model's spelling of each camera. `own` is the task's camera."""
        choices = list(filter(None, known))
        cameras = tuple(dict.fromkeys(names.resolve(c, choices, "camera") for c in self.cameras))
        return replace(self, cameras=() if cameras == (own,) else cameras)

    def changed(self) -> dict[str, Any]:
        """Return the fields that differ from their defaults, as options of `vigen.make`.

        They are also part of the protocol, the recorded settings under which a score was measured.
        """
        defaults = vars(Sensors())
        changed = {}
        for name, value in vars(self).items():
            if value != defaults[name]:
                changed[name] = list(value) if isinstance(value, tuple) else value
        return changed

    @property
    def needs_model(self) -> bool:
        """Tell whether the observation's shapes are known only from the task's model."""
        return bool(self.cameras or set(self.modalities) - set(IMAGES))

    def image_keys(self) -> list[dict[str, str]]:
        """Return, for each camera, the observation's key of each of its modalities.

        The first camera's keys are plain, such as "pixels". The others' end in the camera's name.
        """
        suffixes = ["", *(f"_{camera}" for camera in self.cameras[1:])]
        images = [modality for modality in self.modalities if modality in IMAGES]
        return [{modality: KEYS[modality] + suffix for modality in images} for suffix in suffixes]

    def space(
        self, image_size: int, joint_size: int = 0, state_size: int = 0, eef_size: int = 0
    ) -> spaces.Space:
        """Return the observation space: a box for pixels alone, and otherwise a dict.

        Images are (channel, height, width), with the stacked frames along the first axis. A vector
        whose size is 0 is left out.
        """
        boxes: dict[str, spaces.Space] = {}
        for keys in self.image_keys():
            for modality, key in keys.items():
                boxes[key] = self._image_space(modality, image_size)
        for key, size in {"joints": joint_size, "eef": eef_size, "state": state_size}.items():
            if size:
                boxes[key] = spaces.Box(-np.inf, np.inf, (size,), np.float32)
        if list(boxes) == ["pixels"]:
            return boxes["pixels"]
        return spaces.Dict(boxes)

    def _image_space(self, modality: str, size: int) -> spaces.Box:
        if modality == "rgb":
            return spaces.Box(0, 255, (3 * self.frame_stack, size, size), np.uint8)
        if modality == "depth":
            return spaces.Box(0, np.inf, (self.frame_stack, size, size), np.float32)
        return spaces.Box(SCENERY, OBJECT, (self.frame_stack, size, size), np.uint8)


def _split_words(given: Any) -> list[str]:
    """Return the words of a list, or of text such as "rgb,depth"."""
    if given is None:
        return []
    items = given if isinstance(given, list | tuple | set) else [given]
    return [word for item in items for word in str(item).replace(",", " ").split()]
