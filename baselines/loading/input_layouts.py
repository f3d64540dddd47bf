"""Infer from the input shapes of another library's policy what it must be shown, and how."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vigen.baselines.agents import USE_A_FACTORY, Observation, named_parts
from vigen.errors import InputError

# The modality that gives each key of an observation.
_MODALITIES = {
    "pixels": "rgb",
    "joints": "proprio",
    "depth": "depth",
    "segmentation": "segmentation",
    "eef": "eef",
    "state": "state",
}


class InputLayout:
    """A layout maps our observations to a policy's inputs.

    A lone input is the pixels. Several inputs must have the names of our observation's keys.
    """

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """`shapes` has each input's shape, without the batch axis."""
        self._shapes = dict(shapes)
        self._keys = {name: "pixels" if len(shapes) == 1 else name for name in shapes}
        keys = set(self._keys.values())
        if "pixels" not in keys or not keys.issubset(_MODALITIES):
            raise InputError(
                f"its inputs are {', '.join(shapes)}. Several inputs must be pixels and any of "
                f"{', '.join([*_MODALITIES][1:])}. {USE_A_FACTORY}"
            )
        # `pixels` is the name of the policy's image input.
        [self.pixels] = [name for name, key in self._keys.items() if key == "pixels"]
        shape = shapes[self.pixels]
        self._channels_last = len(shape) > 2 and shape[-3] == shape[-2] != shape[-1]
        # Frames are stacked either along the channels, or along an axis of their own.
        *stack, channels, height, width = self._channels_first(shape)
        if height != width or channels % 3 or (stack and (len(stack), channels) != (1, 3)):
            raise InputError(
                f"it takes inputs of shape {shape}, which are no stack of square RGB frames. "
                + USE_A_FACTORY
            )
        self.image_size = height
        self.frame_stack = stack[0] if stack else channels // 3

    @property
    def options(self) -> dict[str, Any]:
        """Return the `vigen_options` by which the agent asks the task for these inputs."""
        modalities = [_MODALITIES[key] for key in self._keys.values()]
        return {"frame_stack": self.frame_stack, "modalities": modalities}

    def inputs(self, observation: Observation) -> dict[str, np.ndarray]:
        """Return the policy's inputs by name, with the pixels in the policy's own layout."""
        inputs = {name: named_parts(observation)[key] for name, key in self._keys.items()}
        frames = inputs[self.pixels].reshape(self._channels_first(self._shapes[self.pixels]))
        if self._channels_last:
            frames = np.moveaxis(frames, -3, -1)
        inputs[self.pixels] = frames
        return inputs

    def split(self, pixels: np.ndarray) -> list[np.ndarray]:
        """Return the frames of an input's pixels, oldest first, each in the input's own layout."""
        return np.split(pixels, self.frame_stack, self._stacking_axis)

    def join(self, frames: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(frames, self._stacking_axis)

    @property
    def _stacking_axis(self) -> int:
        return -1 if self._channels_last and len(self._shapes[self.pixels]) == 3 else 0

    def _channels_first(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        if len(shape) < 3:
            return 1, 0, 0  # no image; the constructor refuses this shape
        return (*shape[:-3], shape[-1], *shape[-3:-1]) if self._channels_last else shape
