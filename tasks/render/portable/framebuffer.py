"""Eight-bit colour at every sample: blend fragments into it, and average it into a picture."""

import numpy as np

from vigen.tasks.compiled import leaf
from vigen.tasks.render.portable.visibility import SAMPLES

ADD, OVER = range(2)


def new_framebuffer(width: int, height: int) -> np.ndarray:
    return np.zeros((height, width, SAMPLES, 3), np.uint8)


@leaf
def blend(samples: np.ndarray, fragments: np.ndarray, mode: int) -> None:
    for fragment in fragments:
        pixel = samples[fragment.y, fragment.x]
        alpha = int(fragment.color[3] * 255 + 0.5)
        for channel in range(3):
            new = int(fragment.color[channel] * 255 + 0.5)
            for k in range(SAMPLES):
                old = int(pixel[k, channel])
                if mode == ADD:
                    value = min(old + new, 255)
                else:
                    value = (new * alpha + old * (255 - alpha) + 127) // 255
                pixel[k, channel] = value if fragment.samples >> k & 1 else old


@leaf
def resolve(samples: np.ndarray, picture: np.ndarray) -> None:
    """Average each pixel's samples, and turn the picture upright."""
    for y in range(len(samples)):
        upright = picture[len(samples) - 1 - y]
        for x in range(samples.shape[1]):
            for channel in range(3):
                total = 0
                for k in range(SAMPLES):
                    total += samples[y, x, k, channel]
                upright[x, channel] = (total + 1 + (total >> 2 & 1)) >> 2  # halves go to even
