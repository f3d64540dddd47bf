"""Decode textures and clips, to the same bytes on every machine."""

import io
import threading
from functools import lru_cache
from pathlib import Path
from typing import cast

import av
import numpy as np
from PIL import Image

# ITU-R BT.601 at studio range, in 16-bit fixed point. FFmpeg's own conversion varies with the CPU.
_YUV_TO_RGB = np.array([[76309, 0, 104597], [76309, -25675, -53279], [76309, 132201, 0]], np.int32)
_YUV_ZERO = np.array([16, 128, 128], np.int32)


@lru_cache(maxsize=16)
def read_texture(path: Path, max_side: int) -> np.ndarray:
    """A square RGB image of at most `max_side` pixels a side. Read-only, since it is shared."""
    with Image.open(path) as file:
        image = file.convert("RGB")
    side = min(*image.size, max_side)
    return np.asarray(image.resize((side, side), Image.Resampling.BOX))


class Clip:
    """A looping clip. Frames are decoded on first use, so that an episode starts at once."""

    def __init__(self, path: Path, size: int) -> None:
        self._frames: list[np.ndarray] = []
        self._size = size
        self._decoding = threading.Lock()
        # From memory, since a forked process would share an open file's position.
        container = av.open(io.BytesIO(path.read_bytes()), "r")
        container.streams.video[0].thread_count = 1
        self._decoded = container.decode(video=0)

    def frame(self, step: int) -> np.ndarray:
        """(size, size, RGB). It is shared: do not change it."""
        with self._decoding:
            while step >= len(self._frames) and (frame := next(self._decoded, None)) is not None:
                self._frames.append(_resized_rgb(frame, self._size))
        return self._frames[step % len(self._frames)]


read_clip = lru_cache(maxsize=10)(Clip)


def _resized_rgb(frame: av.VideoFrame, size: int) -> np.ndarray:
    """Bilinear with no low-pass filter, as the paper's code resizes its clips."""
    luma, blue, red = (
        np.frombuffer(cast(bytes, plane), np.uint8).reshape(-1, plane.line_size)
        for plane in frame.reformat(format="yuv420p").planes
    )
    rows, row_weights = _taps(frame.height, size)
    columns, column_weights = _taps(frame.width, size)
    chroma = [plane[rows // 2][:, columns // 2] for plane in (blue, red)]
    yuv = np.stack([luma[rows][:, columns], *chroma]) - _YUV_ZERO[:, None, None]
    rgb = np.clip((np.einsum("cp,pyx->cyx", _YUV_TO_RGB, yuv) + 2**15) >> 16, 0, 255)
    rgb *= row_weights[:, None] * column_weights
    rgb = rgb[:, :size] + rgb[:, size:]
    return ((rgb[..., :size] + rgb[..., size:] + 2**15) >> 16).astype(np.uint8).transpose(1, 2, 0)


def _taps(length: int, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Each output pixel's lower neighbour, then each one's upper; and their weights in 256ths."""
    position = np.clip((2 * np.arange(size) + 1) * length * 128 // size - 128, 0, None)
    lower, fraction = np.divmod(position, 256)
    taps = np.minimum(np.concatenate([lower, lower + 1]), length - 1)
    return taps, np.concatenate([256 - fraction, fraction]).astype(np.int32)
