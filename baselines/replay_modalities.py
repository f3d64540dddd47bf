"""Masks, depth and the state are packed here for the replay buffer, and unpacked for a batch.

These modalities are what a method may train on beside RGB. A mask, or segmentation, labels each
pixel as scenery (0), robot (1) or object (2). `side` is a stored frame's height and width.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

IMAGE_MODALITIES = ("segmentation", "depth")
MODALITIES = (*IMAGE_MODALITIES, "state")
# A mask has three values, so a pixel takes two bits and a byte holds four pixels.
_BIT_OFFSETS = np.arange(0, 8, 2, dtype=np.uint8)


def columns(modalities: Sequence[str], side: int, state_size: int) -> list[tuple]:
    """Return the fields that a row of the replay needs for these modalities."""
    fields = {
        "segmentation": (np.uint8, (math.ceil(side * side / len(_BIT_OFFSETS)),)),
        "depth": (np.float16, (side, side)),
        "state": (np.float32, (state_size,)),
    }
    return [(name, *field) for name, field in fields.items() if name in modalities]


def packed(
    observation: Mapping[str, np.ndarray], modalities: Sequence[str], shrink: int
) -> dict[str, np.ndarray]:
    """Return what the replay keeps of an observation: the state, and each image's newest frame.

    Images come as (frames, height, width), and their height and width are divided by `shrink`.
    """
    kept = {}
    for name in modalities:
        value = observation[name]
        if name in IMAGE_MODALITIES:
            # The middle pixel of each square, since labels and distances cannot be averaged.
            value = value[-1, shrink // 2 :: shrink, shrink // 2 :: shrink]
        if name == "depth":
            value = value.clip(max=np.finfo(np.float16).max)
        if name == "segmentation":
            padded = np.pad(value.ravel(), (0, -value.size % len(_BIT_OFFSETS)))
            value = (padded.reshape(-1, len(_BIT_OFFSETS)) << _BIT_OFFSETS).sum(
                axis=1, dtype=np.uint8
            )
        kept[name] = value
    return kept


def unpacked_images(name: str, stored: np.ndarray, side: int) -> np.ndarray:
    """Undo `packed` for several rows of depth or segmentation, giving (rows, side, side)."""
    if name == "depth":
        return stored.astype(np.float32)
    pixels = ((stored[:, :, None] >> _BIT_OFFSETS) & 3).reshape(len(stored), -1)
    return np.ascontiguousarray(pixels[:, : side * side]).reshape(-1, side, side)
