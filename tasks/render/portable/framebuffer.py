"""Eight-bit colour at every sample: blend fragments into it, and average it into a picture.

A pixel has four samples, for anti-aliasing. `samples` is the framebuffer, (y, x, sample) with the
bottom row first, whereas `packet.samples` has a bit for each sample that a fragment covers. The
package's docstring defines fragment, packet and lanes.
"""

import numpy as np

from vigen import lanes
from vigen.compiled import inlined, stage
from vigen.lanes import WIDTH, Lanes
from vigen.tasks.render.portable.lighting import opacity
from vigen.tasks.render.portable.packets import covered
from vigen.tasks.render.portable.visibility import SAMPLES

_EVEN_BYTES = 0x00FF00FF00FF00FF
_ONE_EACH = 0x00010001  # a 1 in each of two numbers of 16 bits


def new_framebuffer(width: int, height: int) -> np.ndarray:
    """Return a black framebuffer. Each sample is an int32, with RGB from its lowest byte up."""
    return lanes.aligned((height, width, SAMPLES), np.int32)


@stage
def add(samples: np.ndarray, packets: np.ndarray) -> None:
    """Add each fragment's colour to the samples that it covers, up to 255 in each channel."""
    for packet in packets:
        if not lanes.bits(lanes.row(packet.color, 0) != 0):
            continue
        for lane in range(WIDTH):
            at = (packet.y[lane] * samples.shape[1] + packet.x[lane]) * SAMPLES
            _add_pixel(
                samples,
                at,
                lanes.where(covered(packet.samples[lane]), packet.color[lane], np.int32(0)),
            )


@stage
def add_image(samples: np.ndarray, image: np.ndarray) -> None:
    """Add another framebuffer, which holds the mirror's image, sample by sample."""
    for at in range(0, samples.size, SAMPLES):
        _add_pixel(samples, at, lanes.load(image, at, SAMPLES))


@inlined
def _add_pixel(samples: np.ndarray, at: int, words: Lanes) -> None:
    """Add four colours to the samples of the pixel that starts at `at`. Each byte stops at 255."""
    old = lanes.reinterpret(lanes.load(samples, at, SAMPLES), np.uint8)
    new = lanes.reinterpret(words, np.uint8)
    lanes.store(samples, at, lanes.reinterpret(old + min(new, 255 - old), np.int32))


@stage
def overlay(samples: np.ndarray, packets: np.ndarray, instances: np.ndarray) -> None:
    """Blend each fragment over the samples that it covers: alpha * new + (1 - alpha) * old."""
    for packet in packets:
        alpha = opacity(instances[packet.instance], packet)
        new = lanes.row(packet.color, 0)
        x, y = lanes.cast(lanes.row(packet.x, 0), np.int32), lanes.row(packet.y, 0)
        pixels = lanes.cast(y, np.int32) * samples.shape[1] + x
        for k in range(SAMPLES):
            old = lanes.gather(samples, k, pixels * SAMPLES)
            mixed = lanes.cast(0, np.int32)
            for shift in (0, 8, 16):  # red, green and blue
                total = (new >> shift & 255) * alpha + (old >> shift & 255) * (255 - alpha)
                mixed |= (total + 127) // 255 << shift
            for lane in range(WIDTH):
                if packet.samples[lane] >> k & 1:
                    samples[packet.y[lane], packet.x[lane], k] = mixed[lane]


@stage
def resolve(samples: np.ndarray, picture: np.ndarray) -> None:
    """Average each pixel's samples, and turn the picture upright."""
    for y in range(len(samples)):
        upright = picture[len(samples) - 1 - y]
        for x in range(samples.shape[1]):
            at = (y * samples.shape[1] + x) * SAMPLES
            # Two samples make one word. Every other byte is masked, which leaves room to add them.
            two = lanes.reinterpret(lanes.load(samples, at, SAMPLES), np.int64)
            first, second = two[0], two[1]
            red_blue = _mean((first & _EVEN_BYTES) + (second & _EVEN_BYTES))
            green = _mean((first >> 8 & _EVEN_BYTES) + (second >> 8 & _EVEN_BYTES))
            upright[x, 0], upright[x, 1], upright[x, 2] = red_blue, green, red_blue >> 16


@inlined
def _mean(sums: int) -> int:
    """Return the means of two channels, in bytes 0 and 2, with halves rounded to even.

    Each half of the word `sums` holds two samples' sums of those channels, 16 bits apiece.
    """
    total = sums + (sums >> 32)
    return (total + _ONE_EACH + (total >> 2 & _ONE_EACH)) >> 2
