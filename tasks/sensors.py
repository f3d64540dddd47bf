"""What an agent observes: how many frames, which modalities, and from which cameras."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from vigen import names
from vigen.errors import InputError
from vigen.tasks.arguments import whole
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
_OTHER_NAMES = {"pixels": "rgb", "joints": "proprio", "mask": "segmentation", "seg": "segmentation"}
_MOST_FRAMES = 64


@dataclass(frozen=True)
class Sensors:
    """The defaults are the benchmark's. A task that always shows its joints lists no `proprio`."""

    frame_stack: int = FRAME_STACK
    modalities: tuple[str, ...] = ("rgb",)
    cameras: tuple[str, ...] = ()  # none for the task's own alone

    @classmethod
    def of(
        cls, task: TaskSpec, frame_stack: Any = None, modalities: Any = None, cameras: Any = None
    ) -> Self:
        """Checked and in their usual order, but for the cameras, whose names only a model knows."""
        asked = {names.resolve(m, KEYS, "modality", _OTHER_NAMES) for m in _words(modalities)}
        chosen = [m for m in KEYS if m in (asked or {"rgb"})]
        if not set(chosen) & set(IMAGES):
            raise InputError(f"The modalities must include one of {', '.join(IMAGES)}.")
        sensors = cls(
            whole("frame_stack", frame_stack, FRAME_STACK, 1, _MOST_FRAMES),
            tuple(m for m in chosen if not (m == "proprio" and task.joint_size)),
            tuple(_words(cameras)),
        )
        if task.needs_server and sensors.changed().keys() - {"frame_stack"}:
            raise InputError(f"{task.id} has one RGB camera. Leave modalities and cameras out.")
        return sensors

    def with_cameras_of(self, known: Iterable[str], own: str) -> Self:
        """With the model's spelling of each camera. `own` is the one that the task would use."""
        choices = list(filter(None, known))
        cameras = tuple(dict.fromkeys(names.resolve(c, choices, "camera") for c in self.cameras))
        return replace(self, cameras=() if cameras == (own,) else cameras)

    def changed(self) -> dict[str, Any]:
        """What is not the default, as options of `vigen.make` and as parts of a protocol."""
        usual = vars(Sensors())
        changed = {name: value for name, value in vars(self).items() if value != usual[name]}
        return {name: list(v) if isinstance(v, tuple) else v for name, v in changed.items()}

    @property
    def needs_model(self) -> bool:
        """Whether only the task's model can tell the observation's shapes."""
        return bool(self.cameras or set(self.modalities) - set(IMAGES))

    def image_keys(self) -> list[dict[str, str]]:
        """For each camera, the key of each of its modalities."""
        suffixes = ["", *(f"_{camera}" for camera in self.cameras[1:])]
        return [{m: KEYS[m] + end for m in self.modalities if m in IMAGES} for end in suffixes]

    def space(
        self, image_size: int, joint_size: int = 0, state_size: int = 0, eef_size: int = 0
    ) -> spaces.Space:
        count, frame = self.frame_stack, (image_size, image_size)
        images = {
            "rgb": (0, 255, (3 * count, *frame), np.uint8),
            "depth": (0, np.inf, (count, *frame), np.float32),
            "segmentation": (SCENERY, OBJECT, (count, *frame), np.uint8),
        }
        boxes: dict[str, Any] = {
            k: images[m] for keys in self.image_keys() for m, k in keys.items()
        }
        for key, size in {"joints": joint_size, "eef": eef_size, "state": state_size}.items():
            boxes |= {key: (-np.inf, np.inf, (size,), np.float32)} if size else {}
        parts: dict[str, spaces.Space] = {key: spaces.Box(*box) for key, box in boxes.items()}
        return parts["pixels"] if [*parts] == ["pixels"] else spaces.Dict(parts)


def _words(given: Any) -> list[str]:
    """From a list, or from text such as "rgb,depth"."""
    listed = given if isinstance(given, list | tuple | set) else [given] * (given is not None)
    return [word for item in listed for word in str(item).replace(",", " ").split()]
