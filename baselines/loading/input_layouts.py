"""From the input shapes of another library's policy: what it must be shown, and how."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vigen.baselines.agents import USE_A_FACTORY, Observation, named_parts
from vigen.errors import InputError

_MODALITIES = {"pixels": "rgb", "joints": "proprio"} | {
    name: name for name in ("depth", "segmentation", "eef", "state")
}


class InputLayout:
    """A lone input is the pixels. Several must have the names of our observation's keys."""

    def __init__(self, shapes: Mapping[str, tuple[int, ...]]) -> None:
        """`shapes` are by input, without the batch."""
        self._shapes = dict(shapes)
        self._keys = {name: "pixels" if len(shapes) == 1 else name for name in shapes}
        if not {"pixels"} <= {*self._keys.values()} <= {*_MODALITIES}:
            raise InputError(
                f"its inputs are {', '.join(shapes)}. Several inputs must be pixels and any of "
                f"{', '.join([*_MODALITIES][1:])}. {USE_A_FACTORY}"
            )
        [self.pixels] = [name for name, key in self._keys.items() if key == "pixels"]
        shape = shapes[self.pixels]
        self._channels_last = len(shape) > 2 and shape[-3] == shape[-2] != shape[-1]
        *stack, channels, height, width = self._channels_first(shape)
        if height != width or channels % 3 or (stack and (len(stack), channels) != (1, 3)):
            raise InputError(
                f"it takes inputs of shape {shape}, which are no stack of square RGB frames. "
                + USE_A_FACTORY
            )
        self.image_size, self.frame_stack = height, stack[0] if stack else channels // 3

    @property
    def options(self) -> dict[str, Any]:
        """As an agent's `vigen_options`."""
        modalities = [_MODALITIES[key] for key in self._keys.values()]
        return {"frame_stack": self.frame_stack, "modalities": modalities}

    def inputs(self, observation: Observation) -> dict[str, np.ndarray]:
        inputs = {name: named_parts(observation)[key] for name, key in self._keys.items()}
        frames = inputs[self.pixels].reshape(self._channels_first(self._shapes[self.pixels]))
        return inputs | {
            self.pixels: np.moveaxis(frames, -3, -1) if self._channels_last else frames
        }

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
            return 1, 0, 0
        return (*shape[:-3], shape[-1], *shape[-3:-1]) if self._channels_last else shape
